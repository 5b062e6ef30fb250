// Package values shows params to both template languages alike. A struct has the
// names that encoding/json would give its fields, and a date is read as programs
// write it in JSON.
package values

import (
	"cmp"
	"reflect"
	"slices"
	"strings"
	"sync"
)

// Fields are the fields of one struct type that templates can read.
type Fields struct {
	// Names are in the order of declaration.
	Names []string
	paths map[string][]int
}

var fieldsByType sync.Map

// FieldsOf returns the fields of a struct type.
func FieldsOf(structType reflect.Type) *Fields {
	if known, ok := fieldsByType.Load(structType); ok {
		return known.(*Fields)
	}
	f := &Fields{paths: map[string][]int{}}
	f.collect(structType, nil, nil)
	fieldsByType.Store(structType, f)
	return f
}

// Get returns a field of v, a struct or a pointer to one. It is nil if there
// is no such field, or if it lies behind a nil embedded pointer.
func (f *Fields) Get(v reflect.Value, name string) any {
	if path, ok := f.paths[name]; ok {
		field, err := reflect.Indirect(v).FieldByIndexErr(path)
		if err == nil {
			return field.Interface()
		}
	}
	return nil
}

// collect adds the fields of a struct type, with those of the structs that it embeds. prefix is the index path
// to the struct, and enclosing holds the types on that path, to stop at a cycle.
func (f *Fields) collect(structType reflect.Type, prefix []int, enclosing []reflect.Type) {
	if slices.Contains(enclosing, structType) {
		return
	}
	for field := range structType.Fields() {
		path := slices.Concat(prefix, field.Index)
		tag := field.Tag.Get("json")
		name, _, _ := strings.Cut(tag, ",")
		inner := field.Type
		if inner.Kind() == reflect.Pointer {
			inner = inner.Elem()
		}
		switch {
		case tag == "-":
		case field.Anonymous && name == "" && inner.Kind() == reflect.Struct:
			f.collect(inner, path, append(enclosing, structType))
		case field.IsExported():
			f.add(cmp.Or(name, field.Name), path)
		}
	}
}

// add lets the less deeply embedded of two fields with one name win.
func (f *Fields) add(name string, path []int) {
	known, ok := f.paths[name]
	if !ok {
		f.Names = append(f.Names, name)
	}
	if !ok || len(path) < len(known) {
		f.paths[name] = path
	}
}
