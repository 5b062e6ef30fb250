package resendapi

import (
	"encoding/json"
	"fmt"
	"net/http"
	"strings"
	"unsafe"

	"github.com/tidwall/gjson"

	"github.com/mailpool/mailpool/internal/engine/intake"
)

// parse checks a body, and decodes none of it. The result shares the body's memory, which may be tens of
// megabytes, so any string that is to outlive the request must be cloned.
func parse(body []byte) (gjson.Result, error) {
	if !json.Valid(body) {
		message := fmt.Sprintf("the body is not JSON: %v", json.Unmarshal(body, new(struct{})))
		return gjson.Result{}, &Error{StatusCode: http.StatusBadRequest, Name: ValidationError, Message: message}
	}
	return gjson.Parse(unsafe.String(unsafe.SliceData(body), len(body))), nil
}

// reader walks the JSON of one request. It counts the values that it visits, since each takes far more memory than
// its text. The bytes of an attachment are not among them, and a template's variables are counted by the engine.
type reader struct{ values int }

var errTooManyValues = &Error{
	StatusCode: http.StatusRequestEntityTooLarge,
	Name:       ValidationError,
	Message:    "the JSON has more than 250,000 values, besides the bytes of its attachments",
}

func (r *reader) count() error {
	r.values++
	if r.values > intake.MaxValues {
		return errTooManyValues
	}
	return nil
}

// object visits each field that is not null. path is the object's name in errors.
func (r *reader) object(path string, object gjson.Result, visit func(name string, value gjson.Result) error) error {
	if intake.IsEmptyList(object.Raw) {
		return nil
	}
	if !object.IsObject() {
		return invalid("%s must be an object", path)
	}
	seen := map[string]bool{}
	for key, value := range object.ForEach {
		if err := r.count(); err != nil {
			return err
		}
		if seen[key.Str] {
			return invalid("%s has the field %.40q twice", path, key.Str)
		}
		seen[key.Str] = true
		if value.Type == gjson.Null {
			continue
		}
		if err := visit(key.Str, value); err != nil {
			return err
		}
	}
	return nil
}

// list visits each item, with a path such as to[1].
func (r *reader) list(path string, list gjson.Result, visit func(path string, item gjson.Result) error) error {
	if !list.IsArray() {
		return invalid("%s must be a list", path)
	}
	index := 0
	for _, item := range list.ForEach {
		if err := r.count(); err != nil {
			return err
		}
		if err := visit(fmt.Sprintf("%s[%d]", path, index), item); err != nil {
			return err
		}
		index++
	}
	return nil
}

func readString(path string, value gjson.Result, into *string) error {
	if value.Type != gjson.String {
		return invalid("%.80s must be a string", path)
	}
	*into = strings.Clone(value.Str)
	return nil
}

// readScalar is readString, but also accepts a number or a boolean, as the text that was written.
func readScalar(path string, value gjson.Result, into *string) error {
	if value.Type != gjson.Number && !value.IsBool() {
		return readString(path, value, into)
	}
	*into = strings.Clone(value.Raw)
	return nil
}
