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

// A shape is what a model says of one place in its params: the default, and whether it is a date or HTML.
type shape struct {
	fallback       any
	isDate, isHTML bool
	members        map[string]*shape // "*" stands for each member or item
	defaults       []string          // the members that have a fallback, sorted
}

// newShape returns nil if the model says nothing.
func newShape(m config.Model) *shape {
	if len(m.Params)+len(m.DateParams)+len(m.HTMLParams) == 0 {
		return nil
	}
	root := &shape{}
	root.setDefault(m.Params)
	for _, path := range m.DateParams {
		root.at(strings.Split(path, ".")...).isDate = true
	}
	for _, path := range m.HTMLParams {
		root.at(strings.Split(path, ".")...).isHTML = true
	}
	return root
}

func (s *shape) at(path ...string) *shape {
	for _, name := range path {
		if s.members == nil {
			s.members = map[string]*shape{}
		}
		if s.members[name] == nil {
			s.members[name] = &shape{}
		}
		s = s.members[name]
	}
	return s
}

func (s *shape) setDefault(value any) {
	s.fallback = value
	members, _ := value.(map[string]any)
	s.defaults = slices.Sorted(maps.Keys(members))
	for name, member := range members {
		s.at(name).setDefault(member)
	}
}

// apply returns value in this shape. It copies only what lies on the shape's paths. s may be nil.
func (s *shape) apply(value any, zone *time.Location) (any, error) {
	if s == nil {
		return value, nil
	}
	if isNull(value) {
		value = s.fallback
	}
	switch {
	case value == nil || len(s.members) == 0 && !s.isDate && !s.isHTML:
		return value, nil
	case s.isDate:
		return toDate(opened(value), zone)
	case s.isHTML:
		return toHTML(opened(value))
	}
	switch v := opened(value).(type) {
	case *values.Object:
		for _, name := range s.defaults {
			v.Set(name, v.Values[name])
		}
		for _, name := range v.Names {
			member, err := s.applyTo(name, v.Values[name], zone)
			v.Values[name] = member
			if err != nil {
				return nil, err
			}
		}
		return v, nil
	case []any:
		if len(v) == 0 && len(s.defaults) > 0 { // PHP's empty object
			return s.apply(nil, zone)
		}
		for i, item := range v {
			var err error
			v[i], err = s.applyTo(strconv.Itoa(i), item, zone)
			if err != nil {
				return nil, err
			}
		}
		return v, nil
	}
	return value, nil
}

func (s *shape) applyTo(name string, value any, zone *time.Location) (_ any, err error) {
	value, err = s.members[name].apply(value, zone)
	if err == nil {
		value, err = s.members["*"].apply(value, zone)
	}
	if err != nil {
		return nil, fmt.Errorf(".%.40s%w", name, err)
	}
	return value, nil
}

// With returns params with one more member, in place of any by that name.
func With(params any, name string, value any) any {
	object := &values.Object{}
	if !isNull(params) {
		switch given := opened(params).(type) {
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

// opened returns a new Object or list for whatever holds members or items, and any other value bare.
func opened(value any) any {
	if raw, ok := value.(json.RawMessage); ok && gjson.ValidBytes(raw) {
		return openedJSON(gjson.ParseBytes(raw))
	}
	v, object := reflect.Indirect(reflect.ValueOf(value)), &values.Object{}
	if inner, ok := values.Nullable(v); ok {
		return inner
	}
	switch plain := v.Interface().(type) {
	case time.Time, values.Time, json.RawMessage:
		return plain
	case values.Object:
		return &values.Object{Names: slices.Clone(plain.Names), Values: maps.Clone(plain.Values)}
	case []byte:
		return string(plain)
	}
	switch marshaler, marshals := value.(json.Marshaler); {
	case marshals:
		if raw, err := marshaler.MarshalJSON(); err == nil {
			return opened(json.RawMessage(raw))
		}
	case v.Kind() == reflect.Struct:
		fields := values.FieldsOf(v.Type())
		for _, name := range fields.Names {
			object.Set(name, fields.Get(v, name))
		}
		return object
	case v.Kind() == reflect.Map:
		for key, member := range v.Seq2() {
			object.Set(fmt.Sprint(key), member.Interface())
		}
		slices.Sort(object.Names)
		return object
	case v.Kind() == reflect.Slice, v.Kind() == reflect.Array:
		list := make([]any, v.Len())
		for i := range list {
			list[i] = v.Index(i).Interface()
		}
		return list
	}
	return v.Interface()
}

func openedJSON(value gjson.Result) any {
	if !value.IsObject() && !value.IsArray() {
		return closedJSON(value)
	}
	object, list := &values.Object{}, []any{}
	for key, member := range value.ForEach {
		if value.IsObject() {
			object.Set(key.Str, closedJSON(member))
		} else {
			list = append(list, closedJSON(member))
		}
	}
	if value.IsObject() {
		return object
	}
	return list
}

func closedJSON(value gjson.Result) any {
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

// toDate returns an [values.Time], or nil for nothing.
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
	if m := yearFirst.FindStringSubmatch(text); m != nil {
		text = fmt.Sprintf("%s-%02s-%02s", m[1], m[2], m[3])
		if m[4] != "" {
			text += fmt.Sprintf(" %02s%s", m[4], m[5])
		}
	}
	if t, ok := values.ParseTime(text, zone); ok {
		return t, nil
	}
	switch n, ok := exactly(text); {
	case text == "": // an empty cell
		return nil, nil
	case !ok || !n.IsInt() || !n.Num().IsInt64():
		return nil, errNoDate
	case 1e8 < n.Num().Int64() && n.Num().Int64() < 4e9: // as seconds, 1973 to 2096
		return nil, errSeconds
	default:
		return toDate(time.UnixMilli(n.Num().Int64()), zone)
	}
}

func toHTML(value any) (any, error) {
	switch value.(type) {
	case *values.Object, []any:
		return nil, errNoText
	}
	if v := reflect.ValueOf(value); v.Kind() == reflect.String {
		return htmltemplate.HTML(v.String()), nil
	}
	return value, nil
}
