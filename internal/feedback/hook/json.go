package hook

import (
	"encoding/json"
	"strconv"
)

// object is a JSON object whose keys must match exactly. A struct's fields would match in any letter case, so that a
// sender's own metadata, which SendGrid mixes into its events, could stand in for the provider's fields.
type object map[string]any

func decodeObject(body []byte) (object, error) {
	var o object
	if json.Unmarshal(body, &o) != nil {
		return nil, ErrMalformed
	}
	return o, nil
}

// child returns an inner object, which is empty if there is none.
func (o object) child(key string) object {
	inner, _ := o[key].(map[string]any)
	return inner
}

// list returns an array's items, or none.
func (o object) list(key string) []any {
	items, _ := o[key].([]any)
	return items
}

// text returns a string or a number as text, or else "". Providers send some fields as either.
func (o object) text(key string) string {
	switch value := o[key].(type) {
	case string:
		return value
	case float64:
		return strconv.FormatFloat(value, 'f', -1, 64)
	default:
		return ""
	}
}

// texts returns the strings of an array.
func (o object) texts(key string) (texts []string) {
	for _, item := range o.list(key) {
		text, _ := item.(string)
		texts = append(texts, text)
	}
	return texts
}
