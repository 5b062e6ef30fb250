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

// value is what an expression yields: nil for a missing value, a string, a bool, or one of the
// types and interfaces in this file. A few values are of several types at once, which the as…
// functions know.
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

// nothing is the result of x! for a missing x: an empty string, sequence and hash. That of
// x?if_exists is lax, which makes it false as well.
type nothing struct{ lax bool }

func (nothing) size() int      { return 0 }
func (nothing) at(int) any     { return nil }
func (nothing) get(string) any { return nil }
func (nothing) keys() []string { return nil }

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
	if i := o.find(key); i >= 0 {
		return o.entries[i].value
	}
	return nil
}

func (o *object) set(key string, v any) {
	if i := o.find(key); i >= 0 {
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
	switch v := v.(type) {
	case string:
		return v, true
	case escaped:
		return string(v), true
	case authored:
		return v.text, true
	case *match:
		return v.text(), true
	case localeObject:
		return v.Name, true
	case nothing:
		return "", true
	}
	return "", false
}

func asBool(v value) (b, ok bool) {
	switch v := v.(type) {
	case bool:
		return v, true
	case *matches:
		return v.whole != nil, true
	case nothing:
		return false, v.lax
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
	switch v := v.(type) {
	case nil:
		return "null"
	case string, escaped, authored, *match, nothing:
		return "a string"
	case bool:
		return "a boolean"
	case number:
		return "a number"
	case date:
		return "a " + v.kind.String()
	case markupText:
		return v.format.String() + " markup"
	case sequence:
		return "a sequence"
	case hash:
		return "a hash"
	case *macro:
		if !v.IsFunction {
			return "a macro"
		}
	case directive:
		return "a macro"
	case opaque:
		return fmt.Sprintf("a Go %s", v.Type)
	}
	return "a function"
}

func (r *run) mismatch(at syntax.Place, want string, got value) {
	if got == nil {
		r.check(at, errMissing)
	}
	r.fail(at, "expected %s, but this is %s", want, describe(got))
}

// to returns v, which came from at, as the T that want names.
func to[T any](r *run, v value, at syntax.Place, want string) T {
	t, ok := v.(T)
	if !ok {
		r.mismatch(at, want, v)
	}
	return t
}

func (r *run) toString(v value, at syntax.Place) string {
	s, ok := asString(v)
	if !ok {
		r.mismatch(at, "a string", v)
	}
	r.spend(len(s) / bytesPerStep)
	return s
}

func (r *run) toNumber(v value, at syntax.Place) number {
	n := to[number](r, v, at, "a number")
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

// newList pays for the memory of a list before making it.
func (r *run) newList(capacity int) list {
	r.spendEach(capacity, 2)
	return make(list, 0, capacity)
}

// appendItems appends count items of s, from an index and in a direction, without reading them.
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
