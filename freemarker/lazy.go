package freemarker

import (
	"math"

	"github.com/mailpool/mailpool/freemarker/internal/syntax"
)

var lazyBuiltins = map[string]builtin{
	"filter":     allowingLazy(takingArgs(1, 1, filter)),
	"map":        allowingLazy(takingArgs(1, 1, mapItems)),
	"take_while": allowingLazy(takingArgs(1, 1, takeWhile)),
	"drop_while": allowingLazy(takingArgs(1, 1, dropWhile)),
}

// allowingLazy marks a built-in that may need only the start of its target.
func allowingLazy(b builtin) builtin {
	b.allowsLazy = true
	return b
}

// lazySequence is the result of ?filter, ?map, ?take_while or ?drop_while. Its items are worked out as they are
// needed, so its source can be endless. It is only given to an operation that reads it at once, and is never
// stored in a variable.
type lazySequence struct {
	found list
	next  func() (value, bool) // nil once it has ended
}

// prefix returns the first count items, or all if there are fewer.
func (l *lazySequence) prefix(count int) list {
	for len(l.found) < count && l.next != nil {
		item, ok := l.next()
		if ok {
			l.found = append(l.found, item)
		} else {
			l.next = nil
		}
	}
	return l.found[:min(count, len(l.found))]
}

func (l *lazySequence) size() int        { return len(l.prefix(math.MaxInt)) }
func (l *lazySequence) at(index int) any { return l.prefix(index + 1)[index] }

// hasIndex reports whether a collection has an item at an index. It works out no later item of a lazySequence.
func hasIndex(c collection, index int) bool {
	if l, ok := c.(*lazySequence); ok {
		return index >= 0 && len(l.prefix(index+1)) > index
	}
	return index >= 0 && index < c.size()
}

// materialize turns a lazySequence into a list of all its items. It returns any other value as it is.
func materialize(v value) value {
	if l, ok := v.(*lazySequence); ok {
		return l.prefix(math.MaxInt)
	}
	return v
}

// evalRequiredLazily is evalRequired for a caller that can take a lazySequence.
func (r *run) evalRequiredLazily(expr syntax.Expr) value {
	switch expr := expr.(type) {
	case *syntax.Paren:
		return r.evalRequiredLazily(expr.Inner)
	case *syntax.Builtin:
		return r.requirePresent(r.evalBuiltin(expr), expr)
	}
	return r.evalRequired(expr)
}

// cursor returns a function that reads the target's next item.
func (c *call) cursor() func() (value, bool) {
	items := c.sequence()
	index := -1
	return func() (value, bool) {
		c.spend(3)
		index++
		if !hasIndex(items, index) {
			return nil, false
		}
		return c.wrap(items.at(index), c.at), true
	}
}

// callback returns the argument, a lambda or a function, as a Go function of an item.
func (c *call) callback() func(item value) value {
	if lambda, ok := c.args[0].(*syntax.Lambda); ok {
		s := &scope{outer: c.scope, names: []string{lambda.Param}, values: make([]value, 1), hidesOuter: true}
		return func(item value) value {
			reader := c.scope
			c.scope = s
			s.values[0] = item
			result := c.eval(lambda.Body)
			c.scope = reader
			return result
		}
	}
	f := c.arg(0)
	if !is[function](f) && !is[*macro](f) {
		c.failType(c.args[0], "a lambda or a function", f)
	}
	return func(item value) value {
		return c.apply(f, []syntax.Expr{constant(item, c.at)}, c.args[0], c.at)
	}
}

// constant is an expression for a value that is known already.
func constant(v value, at syntax.Place) syntax.Expr {
	return &syntax.Literal{Term: syntax.Term{Span: at.Where()}, Value: v}
}

// predicate is callback for an argument that must return a boolean.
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

// filterBy returns the target's items that pass a test.
func (c *call) filterBy(test func(item value) bool) value {
	next := c.cursor()
	return &lazySequence{next: func() (value, bool) {
		for {
			item, ok := next()
			if !ok || test(item) {
				return item, ok
			}
		}
	}}
}

func filter(c *call) value { return c.filterBy(c.predicate()) }

func dropWhile(c *call) value {
	accepts := c.predicate()
	dropping := true
	return c.filterBy(func(item value) bool {
		dropping = dropping && accepts(item)
		return !dropping
	})
}

func takeWhile(c *call) value {
	next := c.cursor()
	accepts := c.predicate()
	return &lazySequence{next: func() (value, bool) {
		item, ok := next()
		return item, ok && accepts(item)
	}}
}

func mapItems(c *call) value {
	next := c.cursor()
	transform := c.callback()
	return &lazySequence{next: func() (value, bool) {
		item, ok := next()
		if !ok {
			return nil, false
		}
		item = transform(item)
		if item == nil {
			c.fail(c.args[0], "this must return a value for every item, but returned null")
		}
		return item, true
	}}
}
