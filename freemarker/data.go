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
	switch v := data.(type) {
	case nil, string, bool, number, date, markupText, escaped, authored, *macro, *match, function, directive, opaque:
		return data
	case int:
		return integer(v)
	case int64:
		return decimal.Int(v)
	case float64:
		return decimal.Float(v, 64)
	case json.Number:
		return r.parseNumber(string(v), at)
	case map[string]any:
		return goMap(v)
	case []any:
		return list(v)
	case json.RawMessage:
		return r.decode(v, at)
	case time.Time:
		return date{v.Truncate(time.Millisecond), datefmt.DateTime}
	case values.Time:
		return dateOf(v)
	case *values.Object:
		return orderedMap{v}
	case template.HTML:
		if v == "" { // it must still count as having no content
			return escaped("")
		}
		return escaped(r.enclose(string(v), true))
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

func (r *run) wrapReflected(v reflect.Value, at syntax.Place) value {
	if v.Kind() == reflect.Pointer && v.IsNil() {
		return nil
	}
	if v.Type().NumMethod() > 0 || v.Kind() == reflect.Struct {
		if marshaled, ok := r.wrapMarshaler(v, at); ok {
			return marshaled
		}
	}
	switch v.Kind() {
	case reflect.String:
		return v.String()
	case reflect.Bool:
		return v.Bool()
	case reflect.Int, reflect.Int8, reflect.Int16, reflect.Int32, reflect.Int64:
		return decimal.Int(v.Int())
	case reflect.Uint, reflect.Uint8, reflect.Uint16, reflect.Uint32, reflect.Uint64:
		return r.parseNumber(strconv.FormatUint(v.Uint(), 10), at)
	case reflect.Float32, reflect.Float64:
		return decimal.Float(v.Float(), v.Type().Bits())
	case reflect.Slice, reflect.Array:
		if bytes, ok := v.Interface().([]byte); ok {
			r.spend(len(bytes) / bytesPerStep)
			return string(bytes)
		}
		return goSlice{v}
	case reflect.Map:
		return &reflectedMap{Value: v}
	case reflect.Struct:
		return goStruct{v, values.FieldsOf(v.Type())}
	case reflect.Pointer:
		if v.Elem().Kind() == reflect.Struct {
			return goStruct{v, values.FieldsOf(v.Type().Elem())}
		}
		defer func(depth int) { r.depth = depth }(r.depth)
		r.descend() // a pointer can lead to itself
		return r.wrap(v.Elem().Interface(), at)
	case reflect.Func:
		if v.IsNil() {
			return nil
		}
		f, err := goFunction(v.Interface())
		r.check(at, err)
		return f
	}
	return opaque{v.Type()}
}

// wrapMarshaler reads a type that knows how to write itself as encoding/json would.
func (r *run) wrapMarshaler(v reflect.Value, at syntax.Place) (value, bool) {
	if v.Kind() == reflect.Struct && reflect.PointerTo(v.Type()).NumMethod() > 0 {
		pointer := reflect.New(v.Type())
		pointer.Elem().Set(v)
		v = pointer
	}
	var text []byte
	var err error
	switch data := v.Interface().(type) {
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
		r.foreign(at, func() { text, err = data.MarshalJSON() })
		r.check(at, err)
		return r.parseJSON(text, at), true
	case encoding.TextMarshaler:
		r.foreign(at, func() { text, err = data.MarshalText() })
		r.check(at, err)
		return string(text), true
	}
	return nil, false
}

// opaque is Go data that a template can do nothing with, such as a channel.
type opaque struct{ reflect.Type }

type goMap map[string]any

func (m goMap) size() int          { return len(m) }
func (m goMap) get(key string) any { return m[key] }
func (m goMap) keys() []string     { return slices.Sorted(maps.Keys(m)) }

type orderedMap struct{ *values.Object }

func (m orderedMap) size() int          { return len(m.Names) }
func (m orderedMap) get(key string) any { return m.Values[key] }
func (m orderedMap) keys() []string     { return m.Names }

type goSlice struct{ reflect.Value }

func (s goSlice) size() int        { return s.Len() }
func (s goSlice) at(index int) any { return s.Index(index).Interface() }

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
	if v := m.MapIndex(reflect.ValueOf(key).Convert(m.Type().Key())); v.IsValid() {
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
			if v := m.MapIndex(key); v.IsValid() { // it is not for NaN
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
