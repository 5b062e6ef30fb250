package config

import (
	"reflect"
	"slices"

	"github.com/mailpool/mailpool/internal/config/notes"
)

// derivedIn returns the fields that resolving has derived, by comparing a struct with its resolved
// form. The result refers to parts of both. A field is derived if it was zero and has been filled in,
// or if it has become zero, as a lifted cap does. One that was only respelled is still the user's choice.
//
// It uses reflection, so that a default added later needs no line here.
func derivedIn[T any](given, resolved T) *notes.Derived {
	d := new(notes.Derived)
	compareFields(d, nil, reflect.ValueOf(given), reflect.ValueOf(resolved))
	return d
}

func compareFields(d *notes.Derived, index []int, given, resolved reflect.Value) {
	switch {
	case !given.CanInterface(): // an unexported field, such as the notes
	case given.Kind() == reflect.Struct:
		for i := range given.NumField() {
			compareFields(d, append(slices.Clip(index), i), given.Field(i), resolved.Field(i))
		}
	case given.IsZero() != resolved.IsZero():
		field := notes.DerivedField{Index: index, Given: given.Interface(), Value: resolved.Interface()}
		d.Fields = append(d.Fields, field)
	}
}

// undoDerived puts back what was given, in each derived field of *object that nobody has edited since.
func undoDerived(d *notes.Derived, object any) {
	if d == nil {
		return
	}
	for _, f := range d.Fields {
		field := reflect.ValueOf(object).Elem().FieldByIndex(f.Index)
		if reflect.DeepEqual(field.Interface(), f.Value) {
			field.Set(reflect.ValueOf(f.Given))
		}
	}
}

// asGiven returns a copy of c without the values that an earlier Resolve derived.
func asGiven(c Config) Config {
	c = Clone(c)
	for i := range c.Servers {
		s := &c.Servers[i]
		undoDerived(notes.Of(s).Derived, s)
	}
	for i := range c.Models {
		model := &c.Models[i]
		servers := model.Servers
		keepSwitchedOff(model)
		undoDerived(notes.Of(model).Derived, model)
		// A model's server is derived only where there is just one. If another has been added, keep the derived one.
		if len(c.Servers) > 1 && len(c.Defaults.Servers) == 0 {
			model.Servers = servers
		}
	}
	return c
}
