package config

import (
	"reflect"
	"slices"
)

// derived records what [Resolve] worked out for one server or model. It travels
// with the value, through copies and renames, so that the next Resolve can tell
// a default, which must follow the other keys, from a choice, which must stay.
//
// It goes by reflection, so that a default added later needs no line here.
type derived struct{ fields []derivedField }

type derivedField struct {
	index        []int
	given, value any
}

// derivedIn compares a struct with its resolved form, of which it keeps parts.
// A field is derived if it was zero and has been filled in, or if it has become
// zero, as a lifted cap does. One that was only respelled is still a choice.
func derivedIn[T any](given, resolved T) *derived {
	d := new(derived)
	d.compare(nil, reflect.ValueOf(given), reflect.ValueOf(resolved))
	return d
}

func (d *derived) compare(index []int, given, resolved reflect.Value) {
	switch {
	case !given.CanInterface():
	case given.Kind() == reflect.Struct:
		for i := range given.NumField() {
			d.compare(append(slices.Clip(index), i), given.Field(i), resolved.Field(i))
		}
	case given.IsZero() != resolved.IsZero():
		d.fields = append(d.fields, derivedField{index, given.Interface(), resolved.Interface()})
	}
}

// undo puts back what was given, in each derived field of *object that nobody has edited since.
func (d *derived) undo(object any) {
	if d == nil {
		return
	}
	for _, f := range d.fields {
		if field := reflect.ValueOf(object).Elem().FieldByIndex(f.index); reflect.DeepEqual(field.Interface(), f.value) {
			field.Set(reflect.ValueOf(f.given))
		}
	}
}

// asGiven returns a copy of c without the values that an earlier Resolve derived.
func asGiven(c Config) Config {
	c = Clone(c)
	for i := range c.Servers {
		c.Servers[i].derived.undo(&c.Servers[i])
	}
	for i := range c.Models {
		m := &c.Models[i]
		servers := m.Servers
		m.derived.undo(m)
		// "The only server" cannot be derived once another has joined it.
		if len(c.Servers) > 1 {
			m.Servers = servers
		}
	}
	return c
}
