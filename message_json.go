package mailpool

import (
	"encoding/base64"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"time"
	"unicode/utf8"

	"github.com/tidwall/gjson"

	"github.com/mailpool/mailpool/internal/engine/intake"
	"github.com/mailpool/mailpool/internal/template/values"
)

// UnmarshalJSON reads the shape that batch files and the HTTP API use.
// Addresses may be a string or a list, and an unknown or repeated key is an error.
// Params is left as a [json.RawMessage], which keeps key order and every digit.
func (m *Message) UnmarshalJSON(data []byte) error {
	if err := intake.CheckJSON(data); err != nil {
		return err
	}
	if !json.Valid(data) {
		return intake.Invalid("not JSON: %w", json.Unmarshal(data, new(struct{})))
	}
	if !utf8.Valid(data) {
		return intake.Invalid("JSON must be UTF-8")
	}
	// This uses gjson because a batch decodes every row, and decoding by reflection takes longer than rendering.
	object := gjson.ParseBytes(data)
	if object.Type == gjson.Null {
		return nil // by the convention of encoding/json, null changes nothing
	}
	if !object.IsObject() {
		return intake.Invalid("a message is a JSON object")
	}
	seen := make([]string, 0, 16)
	for key, value := range object.ForEach {
		name := strings.ToLower(key.Str)
		if slices.Contains(seen, name) {
			return intake.Invalid("the key %q is given twice", name)
		}
		seen = append(seen, name)
		if err := m.setField(name, value); err != nil {
			return intake.Invalid("%w", err)
		}
	}
	return nil
}

// setField decodes one member of a message's JSON object.
func (m *Message) setField(key string, value gjson.Result) error {
	takesObject := key == "params" || key == "headers" || key == "metadata"
	if takesObject && intake.IsEmptyList(value.Raw) {
		return nil
	}
	switch key {
	case "model":
		return decodeText(key, value, &m.Model)
	case "to":
		return decodeList(key, value, &m.To)
	case "cc":
		return decodeList(key, value, &m.Cc)
	case "bcc":
		return decodeList(key, value, &m.Bcc)
	case "reply_to":
		var addresses []string
		err := decodeList(key, value, &addresses)
		m.ReplyTo = strings.Join(addresses, ", ")
		return err
	case "params":
		if value.IsObject() {
			m.Params = json.RawMessage(value.Raw)
		} else if value.Type != gjson.Null {
			return errors.New("params must be an object")
		}
		return nil
	case "content":
		return decodeText(key, value, &m.Content)
	case "fixed":
		return decode(key, value, &m.Fixed)
	case "subject":
		return decodeText(key, value, &m.Subject)
	case "locale":
		return decodeText(key, value, &m.Locale)
	case "time_zone":
		return decodeText(key, value, &m.TimeZone)
	case "headers":
		return decodeTexts(key, value, &m.Headers)
	case "attachments":
		return decode(key, value, &m.Attachments)
	case "send_at":
		return decodeTime(key, value, &m.SendAt)
	case "expires_at":
		return decodeTime(key, value, &m.ExpiresAt)
	case "key":
		return decodeID(key, value, &m.Key)
	case "replace":
		return decode(key, value, &m.Replace)
	case "tags":
		return decodeIDs(key, value, &m.Tags)
	case "metadata":
		return decodeTexts(key, value, &m.Metadata)
	case "text":
		return decodeText(key, value, &m.Text)
	case "content_type":
		return decodeText(key, value, &m.ContentType)
	case "from":
		return decodeText(key, value, &m.From)
	case "from_name":
		return decodeText(key, value, &m.FromName)
	case "message_id":
		return decodeText(key, value, &m.MessageID)
	case "raw":
		return decode(key, value, &m.Raw)
	default:
		return fmt.Errorf("unknown field %.40q", key)
	}
}

func decodeText(key string, value gjson.Result, into *string) error {
	if value.Type != gjson.String {
		return decode(key, value, new(string))
	}
	*into = strings.Clone(value.Str) // or a status would keep the whole JSON alive
	return nil
}

// decodeID reads a string, or a number such as an order's, which becomes the text that was written.
func decodeID(key string, value gjson.Result, into *string) error {
	if value.Type != gjson.Number {
		return decodeText(key, value, into)
	}
	*into = strings.Clone(value.Raw)
	return nil
}

// decodeIDs reads a list of strings or numbers, or a single one.
func decodeIDs(key string, value gjson.Result, into *[]string) error {
	*into = nil
	for _, item := range value.Array() {
		var id string
		if err := decodeID(key, item, &id); err != nil {
			return err
		}
		*into = append(*into, id)
	}
	return nil
}

func decodeTime(key string, value gjson.Result, into *time.Time) error {
	if value.Type == gjson.Number {
		return decodeMillis(key, value.Raw, into)
	}
	var text string
	err := decodeText(key, value, &text)
	if text == "" {
		return err
	}
	if strings.Trim(text, "0123456789") == "" { // some encoders quote every long number
		return decodeMillis(key, text, into)
	}
	at, ok := values.ParseTime(text, time.UTC)
	*into = at.Time
	if !ok || !at.HasDate || !at.HasZone {
		return fmt.Errorf("%s %.40q is not a time with a zone, such as 2027-01-01T09:00:00+08:00", key, text)
	}
	return nil
}

// minMillis and maxMillis bound a time in milliseconds to the years from 1973 to 5138. A time given in seconds by
// mistake is below that range. If it were accepted, a scheduled mail would be sent at once.
const minMillis, maxMillis = 100_000_000_000, 100_000_000_000_000

func decodeMillis(key, number string, into *time.Time) error {
	millis, err := strconv.ParseFloat(number, 64) // Python's time() * 1000 has a fraction, and Gson writes 1.8E12
	if err != nil || millis < minMillis || millis >= maxMillis {
		return fmt.Errorf("%s %.40s is neither milliseconds since 1970, such as 1798765200000, "+
			"nor a time with a zone, such as 2027-01-01T09:00:00+08:00", key, number)
	}
	*into = time.UnixMilli(int64(millis)).UTC()
	return nil
}

// decodeTexts reads an object of strings. A number or a boolean in it becomes the text that was written.
func decodeTexts(key string, value gjson.Result, into *map[string]string) error {
	if !value.IsObject() {
		return decode(key, value, into)
	}
	if *into == nil {
		*into = map[string]string{}
	}
	for name, item := range value.ForEach {
		text := item.Str
		switch item.Type {
		case gjson.JSON:
			return fmt.Errorf("%s %.40q must be a string, a number or a boolean", key, name.Str)
		case gjson.Number, gjson.True, gjson.False:
			text = item.Raw
		case gjson.String, gjson.Null:
		}
		(*into)[strings.Clone(name.Str)] = strings.Clone(text)
	}
	return nil
}

func decodeList(key string, value gjson.Result, into *[]string) error {
	if value.Type != gjson.String {
		return decode(key, value, into)
	}
	*into = []string{strings.Clone(value.Str)}
	return nil
}

// decode reads a value with encoding/json, and words the errors for someone who wrote JSON, not Go.
func decode[T any](key string, value gjson.Result, into *T) error {
	decoder := json.NewDecoder(strings.NewReader(value.Raw))
	decoder.DisallowUnknownFields()
	err := decoder.Decode(into)
	if mismatch, ok := errors.AsType[*json.UnmarshalTypeError](err); ok {
		return fmt.Errorf("%s cannot be a JSON %s", strings.TrimSuffix(key+"."+mismatch.Field, "."), mismatch.Value)
	}
	if _, ok := errors.AsType[base64.CorruptInputError](err); ok {
		what := strings.Replace(key, "attachments", "an attachment's content", 1)
		return fmt.Errorf("%s is not base64: %w", what, err)
	}
	return err
}
