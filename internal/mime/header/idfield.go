package header

import (
	"encoding/json"
	"fmt"
	"maps"
	"mime"
	"strings"
	"unicode"
	"unicode/utf16"
)

// IDField is the field in which a provider takes a message's id, to give it back in its reports.
type IDField struct {
	Name string
	// Key, if set, makes the value a JSON object that has the id under that key.
	Key string
	// Within, if set, is the key of an inner object that has Key.
	Within string
}

// Text returns the whole field, which replaces the mail's own fields of that name. own holds their values.
// It keeps those that are JSON objects, but never an id in them.
func (f *IDField) Text(id string, own []string) string {
	if f.Key == "" {
		return string(AppendText(nil, f.Name, id))
	}
	merged := mergeObjects(own)
	holder := merged
	if f.Within != "" {
		holder, _ = merged[f.Within].(map[string]any)
		if holder == nil {
			holder = map[string]any{}
		}
		merged[f.Within] = holder
	}
	maps.DeleteFunc(holder, func(key string, _ any) bool { return strings.EqualFold(key, f.Key) })
	holder[f.Key] = id
	return string(AppendText(nil, f.Name, foldableJSON(merged)))
}

// mergeObjects merges JSON objects. It leaves out a value that it cannot read, since a more lenient reader might
// find an id in it.
func mergeObjects(values []string) map[string]any {
	merged := map[string]any{}
	for _, value := range values {
		if !json.Valid([]byte(value)) {
			value, _ = new(mime.WordDecoder).DecodeHeader(value) // empty if it cannot be decoded
		}
		decoder := json.NewDecoder(strings.NewReader(value))
		decoder.UseNumber()
		var object map[string]any
		if decoder.Decode(&object) == nil {
			maps.Copy(merged, object)
		}
	}
	return merged
}

// foldableJSON returns one line of ASCII, with spaces between its tokens at which a long field can be folded.
func foldableJSON(object map[string]any) string {
	lines, _ := json.MarshalIndent(object, "", "") // it was decoded from JSON
	var text strings.Builder
	for _, r := range string(lines) {
		switch {
		case r == '\n':
			text.WriteByte(' ')
		case r < unicode.MaxASCII:
			text.WriteRune(r)
		default:
			for _, unit := range utf16.AppendRune(nil, r) {
				fmt.Fprintf(&text, `\u%04x`, unit)
			}
		}
	}
	// A string must not look like an encoded word, which a provider would decode into more JSON.
	return strings.ReplaceAll(text.String(), "=?", `=\u003f`)
}
