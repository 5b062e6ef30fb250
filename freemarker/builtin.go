package freemarker

import (
	"maps"
	"math"
	"sync"

	"github.com/mailpool/mailpool/freemarker/internal/markup"
	"github.com/mailpool/mailpool/freemarker/internal/syntax"
)

// unlimited is the most arguments of what takes any number.
const unlimited = math.MaxInt

// builtin is what stands after a question mark.
type builtin struct {
	apply       func(c *call) value
	least, most int // arguments

	forgives  bool // its target may be missing
	streams   bool // its target may be a lazy
	needsLoop bool // its target is the name of a loop variable, and is not evaluated
}

// plain is a built-in without arguments.
func plain(apply func(c *call) value) builtin { return builtin{apply: apply} }

func taking(least, most int, apply func(c *call) value) builtin {
	return builtin{apply: apply, least: least, most: most}
}

var allBuiltins = sync.OnceValue(func() map[string]builtin {
	all := map[string]builtin{}
	for _, subject := range []map[string]builtin{
		stringBuiltins, searchBuiltins, truncateBuiltins, escapeBuiltins, numberBuiltins, dateBuiltins, isoBuiltins(),
		sequenceBuiltins, lazyBuiltins, loopBuiltins, missingBuiltins, typeBuiltins, generalBuiltins,
	} {
		maps.Copy(all, subject)
	}
	return all
})

const (
	needsJava = "needs Java objects"
	runsData  = "would run data as code"
	needsXML  = "is for XML documents"
)

var unsupportedBuiltins = map[string]string{
	"new": needsJava, "api": needsJava, "eval": runsData, "interpret": runsData,
	"ancestors": needsXML, "children": needsXML, "parent": needsXML, "root": needsXML, "node_name": needsXML,
	"node_type": needsXML, "node_namespace": needsXML, "next_sibling": needsXML, "previous_sibling": needsXML,
}

// call is the use of a built-in, a method or a Go function. Arguments are evaluated when asked for.
type call struct {
	*run
	at   syntax.Place
	args []syntax.Expr

	// These are not set for a function.
	name     string
	target   value
	targetAt syntax.Expr
	format   markup.Format
	isKeyed  bool // the argument was written .key or [key]
}

func (r *run) evalBuiltin(e *syntax.Builtin) value {
	b := r.engine.builtins[e.Name]
	c := &call{run: r, at: e, args: e.Args, name: e.Name, targetAt: e.Target, format: e.Format, isKeyed: e.Keyed}
	switch {
	case b.needsLoop:
		return c.applyBuiltin(b)
	case b.forgives:
		c.target = r.evalOptional(e.Target)
	case b.streams:
		c.target = r.needLazily(e.Target)
	default:
		c.target = r.need(e.Target)
	}
	if !e.Called && b.least > 0 {
		return c.awaitingArguments(b)
	}
	if e.Called && b.most == 0 {
		// The parentheses are not the built-in's, so they call its result.
		c.args = nil
		return r.apply(c.applyBuiltin(b), e.Args, e, e)
	}
	return c.applyBuiltin(b)
}

// awaitingArguments returns a built-in and its target as a function, as in ?filter(name?contains).
func (c *call) awaitingArguments(b builtin) function {
	c.target = settled(c.target)
	return func(site *call) value {
		whole := *c
		whole.at, whole.args, whole.targetAt = site.at, site.args, constant(c.target, site.at)
		return settled(whole.applyBuiltin(b))
	}
}

func (c *call) applyBuiltin(b builtin) value {
	c.discloseTarget()
	c.spend(2)
	c.arity(b.least, b.most)
	return c.made(b.apply(c))
}

// made accounts for a result that may be a new string.
func (c *call) made(v value) value {
	if s, ok := asString(v); ok {
		c.reserve(len(s))
	}
	return v
}

func (c *call) arity(least, most int) {
	switch n := len(c.args); {
	case least <= n && n <= most:
	case least == most:
		c.fail(c.at, "expected %d argument(s), but got %d", least, n)
	case n < least:
		c.fail(c.at, "expected at least %d argument(s), but got %d", least, n)
	default:
		c.fail(c.at, "expected at most %d argument(s), but got %d", most, n)
	}
}

// The target, as one type or another.

func (c *call) number() number     { return c.toNumber(c.target, c.targetAt) }
func (c *call) sequence() sequence { return to[sequence](c.run, c.target, c.targetAt, "a sequence") }
func (c *call) hash() hash         { return to[hash](c.run, c.target, c.targetAt, "a hash") }
func (c *call) text() string       { return c.toText(c.target, c.targetAt) }

// scannedText is the target's text for a built-in that decodes each character, which is slower than copying.
func (c *call) scannedText() string {
	s := c.text()
	c.spend(len(s) / 4)
	return s
}

// The arguments.

func (c *call) has(i int) bool         { return i < len(c.args) }
func (c *call) arg(i int) value        { return c.need(c.args[i]) }
func (c *call) stringArg(i int) string { return c.toString(c.arg(i), c.args[i]) }
func (c *call) textArg(i int) string   { return c.evalText(c.args[i]) }
func (c *call) intArg(i int) int       { return c.toInt(c.arg(i), c.args[i]) }

// insertedArg is a string argument that becomes part of the result, and so must be as escaped as the target is.
func (c *call) insertedArg(i int) operand {
	arg := c.operand(c.args[i])
	c.toString(arg.value, arg.at)
	return arg
}

// coercedArg is an insertedArg that may also be a number or a date.
func (c *call) coercedArg(i int) operand {
	arg := c.operand(c.args[i])
	if !isString(arg.value) {
		arg.value = c.toText(arg.value, arg.at)
	}
	return arg
}

// blend returns the text of the target and of what is to be inserted into it, and the value
// whose type the result must have: if either is escaped, both are.
func (c *call) blend(inserted operand) (text, insert string, result value) {
	if !is[escaped](c.target) && !is[escaped](inserted.value) {
		return c.text(), c.toText(inserted.value, inserted.at), ""
	}
	return c.html(operand{value: c.target, at: c.targetAt}), c.html(inserted), escaped("")
}
