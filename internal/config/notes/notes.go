// Package notes holds what mailpool learns about a config as it reads and resolves it.
//
// Notes must travel with a value while a program copies and edits it, so they are part of the public types
// in package config. Users have no need of them, so each such type embeds a [Holder] under an unexported
// name, and only [Of] reaches it.
//
// Copies of a value share what its notes refer to. Replace a note, and never change it in place.
package notes

import (
	"errors"
	"slices"
)

// Holder gives notes of type T to the struct that embeds it. It adds no exported field or method.
type Holder[T any] struct{ value T }

func (h *Holder[T]) notes() *T { return &h.value }

// Of returns the notes of a struct that embeds a [Holder], to be read or written.
func Of[T any](owner interface{ notes() *T }) *T { return owner.notes() }

// Config holds the notes on a whole config.
type Config struct {
	Unset Placeholders
	// Private lists the files that no template may read.
	Private []string
	// MimicsDurable is true in a rehearsal of a config with a durable store, whose defaults it keeps.
	MimicsDurable bool
	// Narrowed is true if some models have been taken out, so that a webhook may name one that is absent.
	Narrowed bool
	// RecordsBounces is true if the config had a use for hard bounces before it was narrowed.
	RecordsBounces bool
}

// Server holds the notes on a server.
type Server struct {
	Unset   Placeholders
	Derived *Derived
}

// Model holds the notes on a model.
type Model struct {
	Derived *Derived
	// Emptied lists the keys that were given as false, zero or empty, and so do not take the config's defaults.
	Emptied []string
	// OwnBrand lists the keys of the brand that the model sets, and so does not take from the config's.
	OwnBrand []string
}

// Endpoint holds the notes on a webhook or a mailbox.
type Endpoint struct{ Unset Placeholders }

// Token holds the notes on a token.
type Token struct {
	// Fault names the unset variable for which the token was left empty.
	Fault error
}

// Derived records the defaults that were worked out for one server or model. When the value is resolved
// again, that tells a default, which must follow the other keys, from a choice, which must stay.
type Derived struct{ Fields []DerivedField }

// DerivedField is one field that resolving has changed from Given to Value.
type DerivedField struct {
	// Index is the field's place, as reflect.Value.FieldByIndex takes it.
	Index        []int
	Given, Value any
}

// Placeholder is a credential left as it was written, because a variable in it is unset.
// It stops applying when its field is given another value.
type Placeholder struct {
	Written string
	Fault   error
}

// Placeholders lists the placeholders in one section of a config.
type Placeholders []Placeholder

// Holds reports whether value is one of the placeholders.
func (p Placeholders) Holds(value string) bool { return p.Err(value) != nil }

// Err returns the faults of the placeholders that are among values.
func (p Placeholders) Err(values ...string) error {
	var errs []error
	for _, placeholder := range p {
		if slices.Contains(values, placeholder.Written) {
			errs = append(errs, placeholder.Fault)
		}
	}
	return errors.Join(errs...)
}
