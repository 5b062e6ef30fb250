package freemarker

import (
	"cmp"
	"encoding"
	"encoding/json"
	"fmt"
	"html/template"
	"maps"
	"math/big"
	"reflect"
	"slices"
	"strconv"
	"time"

	"github.com/cockroachdb/apd/v3"

	"github.com/mailpool/mailpool/freemarker/internal/datefmt"
	"github.com/mailpool/mailpool/freemarker/internal/decimal"
	"github.com/mailpool/mailpool/freemarker/internal/syntax"
	"github.com/mailpool/mailpool/internal/template/values"
)

// wrap turns Go data into a value, without copying collections. A value is returned as it is.
func (r *run) wrap(data any, at syntax.Place) value {
	switch typed := data.(type) {
	case nil, string, bool, number, date, markupText, escaped, authored, *macro, *match, function, directive, opaque:
		return data
	case int:
		return integer(typed)
	case int64:
		return decimal.Int(typed)
	case float64:
		return decimal.Float(typed, 64)
	case json.Number:
		return r.parseNumber(string(typed), at)
	case map[string]any:
		return goMap(typed)
	case []any:
		return list(typed)
	case json.RawMessage:
		return r.decode(typed, at)
	case time.Time:
		return date{typed.Truncate(time.Millisecond), datefmt.DateTime}
	case values.Time:
		return dateOf(typed)
	case *values.Object:
		return orderedMap{typed}
	case template.HTML:
		// Empty HTML is not enclosed, since it must still count as having no content.
		if typed == "" {
			return escaped("")
		}
		return escaped(r.enclose(string(typed), true))
	case sequence, hash:
		return data
	}
	return r.wrapReflected(reflect.ValueOf(data), at)
}

func (r *run) parseNumber(digits string, at syntax.Place) number {
	n, err := decimal.Parse(digits)
	r.check(at, err)
	r.spend(n.Cost())
	return n
}

func (r *run) wrapReflected(reflected reflect.Value, at syntax.Place) value {
	if reflected.Kind() == reflect.Pointer && reflected.IsNil() {
		return nil
	}
	if reflected.Type().NumMethod() > 0 || reflected.Kind() == reflect.Struct {
		if marshaled, ok := r.wrapMarshaler(reflected, at); ok {
			return marshaled
		}
	}
	switch reflected.Kind() {
	case reflect.String:
		return reflected.String()
	case reflect.Bool:
		return reflected.Bool()
	case reflect.Int, reflect.Int8, reflect.Int16, reflect.Int32, reflect.Int64:
		return decimal.Int(reflected.Int())
	case reflect.Uint, reflect.Uint8, reflect.Uint16, reflect.Uint32, reflect.Uint64:
		return r.parseNumber(strconv.FormatUint(reflected.Uint(), 10), at)
	case reflect.Float32, reflect.Float64:
		return decimal.Float(reflected.Float(), reflected.Type().Bits())
	case reflect.Slice, reflect.Array:
		if bytes, ok := reflected.Interface().([]byte); ok {
			r.spend(len(bytes) / bytesPerStep)
			return string(bytes)
		}
		return goSlice{reflected}
	case reflect.Map:
		return &reflectedMap{Value: reflected}
	case reflect.Struct:
		return goStruct{reflected, values.FieldsOf(reflected.Type())}
	case reflect.Pointer:
		if reflected.Elem().Kind() == reflect.Struct {
			return goStruct{reflected, values.FieldsOf(reflected.Type().Elem())}
		}
		defer func(depth int) { r.depth = depth }(r.depth)
		r.descend() // a pointer can lead to itself
		return r.wrap(reflected.Elem().Interface(), at)
	case reflect.Func:
		if reflected.IsNil() {
			return nil
		}
		f, err := goFunction(reflected.Interface())
		r.check(at, err)
		return f
	}
	return opaque{reflected.Type()}
}

// wrapMarshaler reads a type that knows how to write itself as encoding/json would.
func (r *run) wrapMarshaler(reflected reflect.Value, at syntax.Place) (value, bool) {
	if reflected.Kind() == reflect.Struct && reflect.PointerTo(reflected.Type()).NumMethod() > 0 {
		pointer := reflect.New(reflected.Type())
		pointer.Elem().Set(reflected)
		reflected = pointer
	}
	var text []byte
	var err error
	switch data := reflected.Interface().(type) {
	case *time.Time:
		return r.wrap(*data, at), true
	case *json.Number:
		return r.wrap(*data, at), true
	case *big.Rat:
		return r.calculate(at, syntax.Divide, r.parseNumber(data.Num().String(), at),
			r.parseNumber(data.Denom().String(), at)), true
	case *big.Int, *apd.Decimal:
		return r.parseNumber(fmt.Sprint(data), at), true
	case *big.Float:
		return r.parseNumber(data.Text('g', -1), at), true
	case json.Marshaler:
		r.callGo(at, func() { text, err = data.MarshalJSON() })
		r.check(at, err)
		return r.parseJSON(text, at), true
	case encoding.TextMarshaler:
		r.callGo(at, func() { text, err = data.MarshalText() })
		r.check(at, err)
		return string(text), true
	}
	return nil, false
}

// opaque is Go data that a template can do nothing with, such as a channel.
type opaque struct{ reflect.Type }

// goMap is a hash that lists its keys in sorted order.
type goMap map[string]any

func (m goMap) size() int          { return len(m) }
func (m goMap) get(key string) any { return m[key] }
func (m goMap) keys() []string     { return slices.Sorted(maps.Keys(m)) }

// orderedMap is a hash that lists its keys in the order in which they were given.
type orderedMap struct{ *values.Object }

func (m orderedMap) size() int          { return len(m.Names) }
func (m orderedMap) get(key string) any { return m.Values[key] }
func (m orderedMap) keys() []string     { return m.Names }

// goSlice is a slice or an array of any type, as a sequence.
type goSlice struct{ reflect.Value }

func (s goSlice) size() int        { return s.Len() }
func (s goSlice) at(index int) any { return s.Index(index).Interface() }

// goStruct is a struct, or a pointer to one, as a hash of its exported fields.
type goStruct struct {
	reflect.Value
	fields *values.Fields
}

func (s goStruct) size() int          { return len(s.fields.Names) }
func (s goStruct) keys() []string     { return s.fields.Names }
func (s goStruct) get(key string) any { return s.fields.Get(s.Value, key) }

// reflectedMap is a map of any other type. Keys that are not strings are known by their text.
type reflectedMap struct {
	reflect.Value
	sorted *object // made when first needed
}

func (m *reflectedMap) size() int      { return m.Len() }
func (m *reflectedMap) keys() []string { return m.entries().keys() }

func (m *reflectedMap) get(key string) any {
	if m.Type().Key().Kind() != reflect.String {
		return m.entries().get(key)
	}
	v := m.MapIndex(reflect.ValueOf(key).Convert(m.Type().Key()))
	if v.IsValid() {
		return v.Interface()
	}
	return nil
}

func (m *reflectedMap) entries() *object {
	if m.sorted == nil {
		keys := m.MapKeys()
		slices.SortFunc(keys, compareKeys)
		m.sorted = new(object)
		for _, key := range keys {
			v := m.MapIndex(key)
			if v.IsValid() { // a key that is NaN finds no value
				m.sorted.set(keyText(key), v.Interface())
			}
		}
	}
	return m.sorted
}

func keyText(key reflect.Value) string {
	if key.Kind() == reflect.String {
		return key.String()
	}
	return fmt.Sprint(key)
}

func compareKeys(a, b reflect.Value) int {
	switch {
	case a.CanInt():
		return cmp.Compare(a.Int(), b.Int())
	case a.CanUint():
		return cmp.Compare(a.Uint(), b.Uint())
	}
	return cmp.Compare(keyText(a), keyText(b))
}
