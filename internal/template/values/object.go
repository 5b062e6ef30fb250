package values

import "reflect"

// Object is a map that keeps its keys in order, as a struct or a JSON object does.
type Object struct {
	Names  []string
	Values map[string]any
}

// Set adds a member, or replaces it where it stands.
func (o *Object) Set(name string, value any) {
	if _, known := o.Values[name]; !known {
		o.Names = append(o.Names, name)
	}
	if o.Values == nil {
		o.Values = map[string]any{}
	}
	o.Values[name] = value
}

// Nullable reports whether v is an sql.NullString or its like, and returns its value or nil.
func Nullable(v reflect.Value) (value any, ok bool) {
	v = reflect.Indirect(v)
	isNullType := v.Kind() == reflect.Struct && v.Type().PkgPath() == "database/sql" &&
		v.NumField() == 2 && v.Type().Field(1).Name == "Valid"
	if !isNullType {
		return nil, false
	}
	if !v.Field(1).Bool() {
		return nil, true
	}
	return v.Field(0).Interface(), true
}
