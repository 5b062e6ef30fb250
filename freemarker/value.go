package freemarker

import (
	"fmt"
	"iter"
	"slices"
	"time"

	"github.com/mailpool/mailpool/freemarker/internal/datefmt"
	"github.com/mailpool/mailpool/freemarker/internal/decimal"
	"github.com/mailpool/mailpool/freemarker/internal/markup"
	"github.com/mailpool/mailpool/freemarker/internal/syntax"
)

// value is what an expression yields: nil for a missing value, a string, a bool, or one of the types and
// interfaces in this file. A few values can be used as more than one type; asString and asBool know which.
type value = any

type number = decimal.Number

type date struct {
	instant time.Time
	kind    datefmt.Kind
}

// sequence and hash hold Go data as it came. It becomes a value, through wrap, when it is read.
type sequence interface {
	size() int
	at(index int) any
}

type hash interface {
	size() int
	get(key string) any
	keys() []string
}

// markupText is text that is already in a markup format, and so is not escaped again.
type markupText struct {
	format markup.Format
	text   string
	// unescaped is what text was made from, if it has no markup but escapes. Only then can it
	// be printed in another format.
	unescaped *string
}

// function is a function written in Go.
type function func(c *call) value

// directive is a macro written in Go.
type directive func(r *run, site *syntax.MacroCall) flow

// emptyValue is the result of x! for a missing x. It is an empty string, an empty sequence and an empty hash at
// once. The result of x?if_exists is lax as well: it also serves as false, and can be called.
type emptyValue struct{ lax bool }

func (emptyValue) size() int      { return 0 }
func (emptyValue) at(int) any     { return nil }
func (emptyValue) get(string) any { return nil }
func (emptyValue) keys() []string { return nil }

type list []any

func (l list) size() int        { return len(l) }
func (l list) at(index int) any { return l[index] }

// object is a hash that keeps its keys in order.
type object struct {
	entries []entry
	index   map[string]int // only once there are too many entries to scan

	isNamespace bool // only then may a template change it
}

type entry struct {
	key   string
	value any
}

func (o *object) size() int { return len(o.entries) }

func (o *object) find(key string) int {
	if o.index == nil {
		return slices.IndexFunc(o.entries, func(e entry) bool { return e.key == key })
	}
	if i, ok := o.index[key]; ok {
		return i
	}
	return -1
}

func (o *object) get(key string) any {
	i := o.find(key)
	if i >= 0 {
		return o.entries[i].value
	}
	return nil
}

func (o *object) set(key string, v any) {
	i := o.find(key)
	if i >= 0 {
		o.entries[i].value = v
		return
	}
	o.entries = append(o.entries, entry{key, v})
	if o.index == nil && len(o.entries) > 16 {
		o.index = map[string]int{}
	}
	for i := len(o.index); o.index != nil && i < len(o.entries); i++ {
		o.index[o.entries[i].key] = i
	}
}

func (o *object) keys() []string {
	keys := make([]string, len(o.entries))
	for i, e := range o.entries {
		keys[i] = e.key
	}
	return keys
}

func integer(n int) value { return decimal.Int(int64(n)) }

func asString(v value) (string, bool) {
	switch val := v.(type) {
	case string:
		return val, true
	case escaped:
		return string(val), true
	case authored:
		return val.text, true
	case *match:
		return val.text(), true
	case localeObject:
		return val.Name, true
	case emptyValue:
		return "", true
	}
	return "", false
}

func asBool(v value) (b, ok bool) {
	switch val := v.(type) {
	case bool:
		return val, true
	case *matches:
		return val.whole != nil, true
	case emptyValue:
		return false, val.lax
	}
	return false, false
}

func is[T any](v value) bool {
	_, ok := v.(T)
	return ok
}

func isString(v value) bool {
	_, ok := asString(v)
	return ok
}

// describe names the type of a value for a message.
func describe(v value) string {
	switch val := v.(type) {
	case nil:
		return "null"
	case string, escaped, authored, *match, emptyValue:
		return "a string"
	case bool:
		return "a boolean"
	case number:
		return "a number"
	case date:
		return "a " + val.kind.String()
	case markupText:
		return val.format.String() + " markup"
	case sequence:
		return "a sequence"
	case hash:
		return "a hash"
	case *macro:
		if !val.IsFunction {
			return "a macro"
		}
	case directive:
		return "a macro"
	case opaque:
		return fmt.Sprintf("a Go %s", val.Type)
	}
	return "a function"
}

// failType stops the run because a value is missing, or is not of the type that want names.
func (r *run) failType(at syntax.Place, want string, got value) {
	if got == nil {
		r.check(at, errMissing)
	}
	r.fail(at, "expected %s, but this is %s", want, describe(got))
}

// mustBe returns v as a T. If v is something else it fails at the given place, with want as the name of T.
func mustBe[T any](r *run, v value, at syntax.Place, want string) T {
	t, ok := v.(T)
	if !ok {
		r.failType(at, want, v)
	}
	return t
}

func (r *run) toString(v value, at syntax.Place) string {
	s, ok := asString(v)
	if !ok {
		r.failType(at, "a string", v)
	}
	r.spend(len(s) / bytesPerStep)
	return s
}

func (r *run) toNumber(v value, at syntax.Place) number {
	n := mustBe[number](r, v, at, "a number")
	r.spend(n.Cost())
	return n
}

// toInt drops the fraction and wraps at 32 bits, as Java does for indexes and lengths.
func (r *run) toInt(v value, at syntax.Place) int { return int(int32(r.toNumber(v, at).Int64())) }

// items yields the items of s, at a step each.
func (r *run) items(s sequence, at syntax.Place) iter.Seq2[int, value] {
	return func(yield func(int, value) bool) {
		for i := range s.size() {
			r.spend(1)
			if !yield(i, r.wrap(s.at(i), at)) {
				return
			}
		}
	}
}

// newList spends the steps for the memory of a list, and then makes it.
func (r *run) newList(capacity int) list {
	r.spendEach(capacity, 2)
	return make(list, 0, capacity)
}

// appendItems appends count items of s, starting at from and going by step. It does not convert them to values.
func appendItems(l list, s sequence, from, count, step int) list {
	for i := range count {
		l = append(l, s.at(from+i*step))
	}
	return l
}

func (r *run) keys(h hash) []string {
	r.spendEach(h.size(), 4)
	return h.keys()
}
