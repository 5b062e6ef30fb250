package render

import (
	"encoding/json"
	"errors"
	"fmt"
	htmltemplate "html/template"
	"maps"
	"reflect"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/tidwall/gjson"

	"github.com/mailpool/mailpool/internal/config"
	"github.com/mailpool/mailpool/internal/template/values"
)

// paramRules is what a model's config says of one place in its params: the default, and whether it is a date or HTML.
type paramRules struct {
	fallback       any
	isDate, isHTML bool
	members        map[string]*paramRules // "*" stands for each member or item
	defaults       []string               // the members that have a fallback, sorted
}

// newParamRules returns the rules for all of a model's params, or nil if the config has none.
func newParamRules(model config.Model) *paramRules {
	if len(model.Params)+len(model.DateParams)+len(model.HTMLParams) == 0 {
		return nil
	}
	root := &paramRules{}
	root.setDefault(model.Params)
	for _, path := range model.DateParams {
		root.at(strings.Split(path, ".")...).isDate = true
	}
	for _, path := range model.HTMLParams {
		root.at(strings.Split(path, ".")...).isHTML = true
	}
	return root
}

// at returns the rules at a path, and creates them if need be.
func (r *paramRules) at(path ...string) *paramRules {
	for _, name := range path {
		if r.members == nil {
			r.members = map[string]*paramRules{}
		}
		if r.members[name] == nil {
			r.members[name] = &paramRules{}
		}
		r = r.members[name]
	}
	return r
}

func (r *paramRules) setDefault(value any) {
	r.fallback = value
	members, _ := value.(map[string]any)
	r.defaults = slices.Sorted(maps.Keys(members))
	for name, member := range members {
		r.at(name).setDefault(member)
	}
}

// apply returns value with the rules applied. It copies only what lies on the rules' paths. The rules may be nil.
func (r *paramRules) apply(value any, zone *time.Location) (any, error) {
	if r == nil {
		return value, nil
	}
	if isNull(value) {
		value = r.fallback
	}
	switch {
	case value == nil || len(r.members) == 0 && !r.isDate && !r.isHTML:
		return value, nil
	case r.isDate:
		return toDate(unpack(value), zone)
	case r.isHTML:
		return toHTML(unpack(value))
	}
	switch typed := unpack(value).(type) {
	case *values.Object:
		for _, name := range r.defaults {
			typed.Set(name, typed.Values[name])
		}
		for _, name := range typed.Names {
			member, err := r.applyTo(name, typed.Values[name], zone)
			typed.Values[name] = member
			if err != nil {
				return nil, err
			}
		}
		return typed, nil
	case []any:
		if len(typed) == 0 && len(r.defaults) > 0 { // PHP's empty object
			return r.apply(nil, zone)
		}
		for i, item := range typed {
			var err error
			typed[i], err = r.applyTo(strconv.Itoa(i), item, zone)
			if err != nil {
				return nil, err
			}
		}
		return typed, nil
	}
	return value, nil
}

// applyTo applies the rules for one member or item, and adds its name to the path in an error.
func (r *paramRules) applyTo(name string, value any, zone *time.Location) (_ any, err error) {
	value, err = r.members[name].apply(value, zone)
	if err == nil {
		value, err = r.members["*"].apply(value, zone)
	}
	if err != nil {
		return nil, fmt.Errorf(".%.40s%w", name, err)
	}
	return value, nil
}

// WithParam returns params with one more member, in place of any by that name.
func WithParam(params any, name string, value any) any {
	object := &values.Object{}
	if !isNull(params) {
		switch given := unpack(params).(type) {
		case *values.Object:
			object = given
		case []any:
			if len(given) > 0 { // PHP's empty object is a list
				return params
			}
		default:
			return params
		}
	}
	object.Set(name, value)
	return *object
}

func isNull(value any) bool {
	if raw, ok := value.(json.RawMessage); ok {
		return len(raw) == 0 || string(raw) == "null"
	}
	v := reflect.ValueOf(value)
	return !v.IsValid() || v.Kind() == reflect.Pointer && v.IsNil()
}

// unpack returns a new *values.Object or []any, which the caller may change, for a value that has members or
// items. Those are not unpacked themselves. Any other value is returned without its pointer or wrapper.
func unpack(value any) any {
	if raw, ok := value.(json.RawMessage); ok && gjson.ValidBytes(raw) {
		return unpackJSON(gjson.ParseBytes(raw))
	}
	reflected := reflect.Indirect(reflect.ValueOf(value))
	object := &values.Object{}
	if inner, ok := values.Nullable(reflected); ok {
		return inner
	}
	switch plain := reflected.Interface().(type) {
	case time.Time, values.Time, json.RawMessage:
		return plain
	case values.Object:
		return &values.Object{Names: slices.Clone(plain.Names), Values: maps.Clone(plain.Values)}
	case []byte:
		return string(plain)
	}
	marshaler, marshals := value.(json.Marshaler)
	switch {
	case marshals:
		raw, err := marshaler.MarshalJSON()
		if err == nil {
			return unpack(json.RawMessage(raw))
		}
	case reflected.Kind() == reflect.Struct:
		fields := values.FieldsOf(reflected.Type())
		for _, name := range fields.Names {
			object.Set(name, fields.Get(reflected, name))
		}
		return object
	case reflected.Kind() == reflect.Map:
		for key, member := range reflected.Seq2() {
			object.Set(fmt.Sprint(key), member.Interface())
		}
		slices.Sort(object.Names)
		return object
	case reflected.Kind() == reflect.Slice, reflected.Kind() == reflect.Array:
		list := make([]any, reflected.Len())
		for i := range list {
			list[i] = reflected.Index(i).Interface()
		}
		return list
	}
	return reflected.Interface()
}

// unpackJSON is unpack for parsed JSON.
func unpackJSON(value gjson.Result) any {
	if !value.IsObject() && !value.IsArray() {
		return jsonValue(value)
	}
	object := &values.Object{}
	list := []any{}
	for key, member := range value.ForEach {
		if value.IsObject() {
			object.Set(key.Str, jsonValue(member))
		} else {
			list = append(list, jsonValue(member))
		}
	}
	if value.IsObject() {
		return object
	}
	return list
}

// jsonValue returns a JSON value as Go data, but leaves an object or an array as raw JSON.
func jsonValue(value gjson.Result) any {
	switch value.Type {
	case gjson.Number:
		return json.Number(value.Raw)
	case gjson.JSON:
		return json.RawMessage(value.Raw)
	}
	return value.Value()
}

// These errors follow the param's path.
var (
	errNoDate = errors.New(" is in date_params, but is neither ISO 8601 text, such as 2027-01-31T09:00:00+08:00, " +
		"nor milliseconds since 1970")
	errSeconds = errors.New(" is in date_params, which takes milliseconds since 1970, but looks like seconds")
	errNoText  = errors.New(" is in html_params, but is not text: " +
		"for each of its items or members, end the path with .*")
)

// yearFirst matches the other ways in which a spreadsheet shows a date that cannot be misread.
var yearFirst = regexp.MustCompile(`^(\d{4})[-/.年](\d\d?)[-/.月](\d\d?)日?(?: (\d\d?)(:\d\d(?::\d\d)?))?$`)

// toDate converts a param to a [values.Time]. It returns nil for a param that is null or empty.
func toDate(value any, zone *time.Location) (any, error) {
	switch v := value.(type) {
	case nil, values.Time:
		return value, nil
	case time.Time:
		return values.Time{Time: v.In(zone), HasDate: true, HasClock: true}, nil
	case *values.Object, []any:
		return nil, errNoDate
	}
	text := strings.TrimSpace(fmt.Sprint(value))
	m := yearFirst.FindStringSubmatch(text)
	if m != nil {
		text = fmt.Sprintf("%s-%02s-%02s", m[1], m[2], m[3])
		if m[4] != "" {
			text += fmt.Sprintf(" %02s%s", m[4], m[5])
		}
	}
	if t, ok := values.ParseTime(text, zone); ok {
		return t, nil
	}
	number, ok := exactNumber(text)
	switch {
	case text == "": // an empty cell
		return nil, nil
	case !ok || !number.IsInt() || !number.Num().IsInt64():
		return nil, errNoDate
	case 1e8 < number.Num().Int64() && number.Num().Int64() < 4e9: // as seconds, 1973 to 2096
		return nil, errSeconds
	default:
		return toDate(time.UnixMilli(number.Num().Int64()), zone)
	}
}

func toHTML(value any) (any, error) {
	switch value.(type) {
	case *values.Object, []any:
		return nil, errNoText
	}
	v := reflect.ValueOf(value)
	if v.Kind() == reflect.String {
		return htmltemplate.HTML(v.String()), nil
	}
	return value, nil
}
