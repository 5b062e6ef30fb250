package freemarker

import (
	"math"

	"github.com/mailpool/mailpool/freemarker/internal/syntax"
)

var lazyBuiltins = map[string]builtin{
	"filter":     streaming(taking(1, 1, filter)),
	"map":        streaming(taking(1, 1, mapItems)),
	"take_while": streaming(taking(1, 1, takeWhile)),
	"drop_while": streaming(taking(1, 1, dropWhile)),
}

// streaming marks a built-in that may need only the start of its target.
func streaming(b builtin) builtin {
	b.streams = true
	return b
}

// lazy is the result of ?filter and its like, whose items are worked out as they are needed, so
// that the source can be endless. It goes only to what reads it at once, never into a variable.
type lazy struct {
	found list
	next  func() (value, bool) // nil once it has ended
}

// prefix returns the first count items, or all if there are fewer.
func (l *lazy) prefix(count int) list {
	for len(l.found) < count && l.next != nil {
		if item, ok := l.next(); ok {
			l.found = append(l.found, item)
		} else {
			l.next = nil
		}
	}
	return l.found[:min(count, len(l.found))]
}

func (l *lazy) size() int        { return len(l.prefix(math.MaxInt)) }
func (l *lazy) at(index int) any { return l.prefix(index + 1)[index] }

// reaches reports whether a collection has an item at an index, and looks no further.
func reaches(c collection, index int) bool {
	if l, ok := c.(*lazy); ok {
		return index >= 0 && len(l.prefix(index+1)) > index
	}
	return index >= 0 && index < c.size()
}

// settled returns v, with all its items worked out if it is lazy.
func settled(v value) value {
	if l, ok := v.(*lazy); ok {
		return l.prefix(math.MaxInt)
	}
	return v
}

// needLazily is need for a caller that can take a lazy.
func (r *run) needLazily(e syntax.Expr) value {
	switch e := e.(type) {
	case *syntax.Paren:
		return r.needLazily(e.Inner)
	case *syntax.Builtin:
		return r.present(r.evalBuiltin(e), e)
	}
	return r.need(e)
}

// cursor returns a function that reads the target's next item.
func (c *call) cursor() func() (value, bool) {
	s, index := c.sequence(), -1
	return func() (value, bool) {
		c.spend(3)
		index++
		if !reaches(s, index) {
			return nil, false
		}
		return c.wrap(s.at(index), c.at), true
	}
}

// callback returns the argument, a lambda or a function, as a Go function of an item.
func (c *call) callback() func(item value) value {
	if lambda, ok := c.args[0].(*syntax.Lambda); ok {
		s := &scope{outer: c.scope, names: []string{lambda.Param}, values: make([]value, 1), hidesOuter: true}
		return func(item value) value {
			reader := c.scope
			c.scope, s.values[0] = s, item
			result := c.eval(lambda.Body)
			c.scope = reader
			return result
		}
	}
	f := c.arg(0)
	if !is[function](f) && !is[*macro](f) {
		c.mismatch(c.args[0], "a lambda or a function", f)
	}
	return func(item value) value {
		return c.apply(f, []syntax.Expr{constant(item, c.at)}, c.args[0], c.at)
	}
}

// constant is an expression for a value that is known already.
func constant(v value, at syntax.Place) syntax.Expr {
	return &syntax.Literal{Term: syntax.Term{Span: at.Where()}, Value: v}
}

func (c *call) predicate() func(item value) bool {
	f := c.callback()
	return func(item value) bool {
		result := f(item)
		b, ok := asBool(result)
		if !ok {
			c.fail(c.args[0], "this must return a boolean, but returned %s", describe(result))
		}
		return b
	}
}

// keeping returns the target's items that pass a test.
func (c *call) keeping(test func(item value) bool) value {
	next := c.cursor()
	return &lazy{next: func() (value, bool) {
		for {
			if item, ok := next(); !ok || test(item) {
				return item, ok
			}
		}
	}}
}

func filter(c *call) value { return c.keeping(c.predicate()) }

func dropWhile(c *call) value {
	accepts, dropping := c.predicate(), true
	return c.keeping(func(item value) bool {
		dropping = dropping && accepts(item)
		return !dropping
	})
}

func takeWhile(c *call) value {
	next, accepts := c.cursor(), c.predicate()
	return &lazy{next: func() (value, bool) {
		item, ok := next()
		return item, ok && accepts(item)
	}}
}

func mapItems(c *call) value {
	next, f := c.cursor(), c.callback()
	return &lazy{next: func() (value, bool) {
		item, ok := next()
		if !ok {
			return nil, false
		}
		item = f(item)
		if item == nil {
			c.fail(c.args[0], "this must return a value for every item, but returned null")
		}
		return item, true
	}}
}
