package render

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"reflect"
	"regexp"
	"slices"
	"unicode/utf8"

	"github.com/tidwall/gjson"

	"github.com/mailpool/mailpool/internal/template/values"
)

// plainParams turns params into what a Go template can read by the names that
// FreeMarker would use: structs and JSON objects become maps.
func plainParams(params any, nullFields bool) (any, error) {
	c := paramConverter{nullFields: nullFields}
	plain := c.convert(params)
	switch {
	case c.err != nil:
		return nil, fmt.Errorf("params: %w", c.err)
	case plain == nil:
		return map[string]any{}, nil
	}
	return plain, nil
}

var anyType = reflect.TypeFor[any]()

// paramConverter does the work of plainParams, within limits on depth and steps.
type paramConverter struct {
	path  []reference // the pointers and maps being converted, to cut cycles
	depth int
	steps int
	err   error
	// nullFields is set for a template that looks inside an sql.NullString. Any other gets its value.
	nullFields bool
}

// nullable holds the fields of an sql.NullString or a similar type, and its value under the key "".
type nullable map[string]any

// nullField matches the name of such a field in a template.
var nullField = regexp.MustCompile(`[\w)]\.(Valid|String|Int(16|32|64)|Float64|Bool|Byte|Time|V)\b|\.Valid\b`)

// A reference identifies a pointer or a map. It includes the type, because a struct shares its address with its
// first field.
type reference struct {
	to      reflect.Type
	address uintptr
}

func (c *paramConverter) convert(value any) any {
	switch typed := value.(type) {
	case nil, string, bool, int, int64, float64, []byte, []string, map[string]string:
		return typed
	case map[string]any:
		if isFlat(typed) {
			return typed
		}
	case json.Number:
		return fromJSON(typed)
	case values.Time:
		return typed
	case *values.Object:
		value = typed.Values
	case json.RawMessage:
		decoded, err := decodeJSON(typed)
		c.err = errors.Join(c.err, err)
		return decoded
	}
	c.steps++
	if c.depth >= maxDepth || c.steps > maxSteps/10 {
		c.err = errDepthLimit
	}
	if c.err != nil {
		return nil
	}
	c.depth++
	defer func() { c.depth-- }()
	return c.reflected(reflect.ValueOf(value))
}

// isFlat reports whether a map holds only simple values, as most params do. Such a map needs no copy.
func isFlat(object map[string]any) bool {
	for _, value := range object {
		switch value.(type) {
		case nil, string, bool, int, int64:
		default:
			return false
		}
	}
	return true
}

func (c *paramConverter) reflected(reflected reflect.Value) any {
	kind := reflected.Kind()
	if kind == reflect.Pointer || kind == reflect.Map {
		ref := reference{reflected.Type(), reflected.Pointer()}
		if kind == reflect.Pointer && reflected.IsNil() || slices.Contains(c.path, ref) {
			return nil
		}
		c.path = append(c.path, ref)
		defer func() { c.path = c.path[:len(c.path)-1] }()
	}
	inner := reflect.Indirect(reflected)
	switch {
	case printsItself(reflected, c.depth):
	case reflected.Kind() == reflect.Pointer:
		return c.convert(inner.Interface())
	case reflected.Kind() == reflect.Struct:
		fields := values.FieldsOf(reflected.Type())
		object := make(map[string]any, len(fields.Names))
		for _, name := range fields.Names {
			object[name] = c.convert(fields.Get(reflected, name))
		}
		value, ok := values.Nullable(reflected)
		if ok && c.nullFields {
			object[""] = c.convert(value)
			return nullable(object)
		}
		if ok {
			return c.convert(value)
		}
		return object
	case reflected.Kind() == reflect.Map && reflected.Type().Key().Kind() == reflect.String:
		object := make(map[string]any, reflected.Len())
		for key, element := range reflected.Seq2() {
			object[key.String()] = c.convert(element.Interface())
		}
		return object
	case reflected.Kind() == reflect.Map:
		object := reflect.MakeMap(reflect.MapOf(reflected.Type().Key(), anyType))
		for key, element := range reflected.Seq2() {
			plain := c.convert(element.Interface())
			object.SetMapIndex(key, reflect.ValueOf(&plain).Elem())
		}
		return object.Interface()
	case reflected.Kind() == reflect.Slice, reflected.Kind() == reflect.Array:
		list := make([]any, reflected.Len())
		for i := range list {
			list[i] = c.convert(reflected.Index(i).Interface())
		}
		return list
	}
	return reflected.Interface()
}

// printsItself is true of a time, a URL or a decimal, which keep their methods.
// A struct with json tags is data, even if it has a String method too.
func printsItself(v reflect.Value, depth int) bool {
	_, ok := reflect.TypeAssert[fmt.Stringer](v)
	if !ok || depth == 1 {
		return false
	}
	t := reflect.Indirect(v).Type()
	if t.Kind() == reflect.Struct {
		for field := range t.Fields() {
			if field.Tag.Get("json") != "" {
				return false
			}
		}
	}
	return true
}

func decodeJSON(raw json.RawMessage) (any, error) {
	if object, ok := flatObject(raw); ok {
		return object, nil
	}
	return decodeAnyJSON(raw)
}

// flatObject reads an object of texts and numbers, which most params are, without reflection.
func flatObject(raw json.RawMessage) (map[string]any, bool) {
	if !bytes.HasPrefix(raw, []byte("{")) || !json.Valid(raw) || !utf8.Valid(raw) {
		return nil, false
	}
	object := map[string]any{}
	for key, value := range gjson.ParseBytes(raw).ForEach {
		switch value.Type {
		case gjson.String:
			object[key.Str] = value.Str
		case gjson.Number:
			object[key.Str] = jsonNumber(value.Raw)
		default:
			return nil, false
		}
	}
	return object, true
}

func decodeAnyJSON(raw json.RawMessage) (value any, _ error) {
	decoder := json.NewDecoder(bytes.NewReader(raw))
	decoder.UseNumber()
	err := decoder.Decode(&value)
	if err != nil && !errors.Is(err, io.EOF) {
		return nil, err
	}
	end := decoder.InputOffset()
	if len(bytes.TrimSpace(raw[end:])) > 0 {
		return nil, fmt.Errorf("more follows the JSON value, after byte %d", end)
	}
	return fromJSON(value), nil
}

// fromJSON replaces each json.Number, which templates would take for a string.
func fromJSON(value any) any {
	switch typed := value.(type) {
	case json.Number:
		return jsonNumber(string(typed))
	case map[string]any:
		for key, element := range typed {
			typed[key] = fromJSON(element)
		}
	case []any:
		for i, element := range typed {
			typed[i] = fromJSON(element)
		}
	}
	return value
}
