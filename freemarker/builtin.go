package freemarker

import (
	"maps"
	"math"
	"sync"

	"github.com/mailpool/mailpool/freemarker/internal/markup"
	"github.com/mailpool/mailpool/freemarker/internal/syntax"
)

// unlimited is the maxArgs of a built-in or a function that takes any number of arguments.
const unlimited = math.MaxInt

// builtin is an operation that a template writes after a question mark, as in name?upper_case.
// The value before the question mark is its target.
type builtin struct {
	apply            func(c *call) value
	minArgs, maxArgs int

	allowsMissing bool // the target may be missing
	allowsLazy    bool // the target may be a lazySequence
	needsLoop     bool // the target is the name of a loop variable, and is not evaluated
}

// noArgs makes a built-in that takes no arguments.
func noArgs(apply func(c *call) value) builtin { return builtin{apply: apply} }

// takingArgs makes a built-in that takes from minArgs to maxArgs arguments.
func takingArgs(minArgs, maxArgs int, apply func(c *call) value) builtin {
	return builtin{apply: apply, minArgs: minArgs, maxArgs: maxArgs}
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

// The reasons for which a built-in is not supported.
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

func (r *run) evalBuiltin(expr *syntax.Builtin) value {
	definition := r.engine.builtins[expr.Name]
	c := &call{
		run:      r,
		at:       expr,
		args:     expr.Args,
		name:     expr.Name,
		targetAt: expr.Target,
		format:   expr.Format,
		isKeyed:  expr.Keyed,
	}
	switch {
	case definition.needsLoop:
		return c.applyBuiltin(definition)
	case definition.allowsMissing:
		c.target = r.evalOptional(expr.Target)
	case definition.allowsLazy:
		c.target = r.evalRequiredLazily(expr.Target)
	default:
		c.target = r.evalRequired(expr.Target)
	}
	if !expr.Called && definition.minArgs > 0 {
		return c.awaitingArguments(definition)
	}
	if expr.Called && definition.maxArgs == 0 {
		// The parentheses are not the built-in's, so they call its result.
		c.args = nil
		return r.apply(c.applyBuiltin(definition), expr.Args, expr, expr)
	}
	return c.applyBuiltin(definition)
}

// awaitingArguments returns a built-in and its target as a function, as in ?filter(name?contains).
func (c *call) awaitingArguments(b builtin) function {
	c.target = materialize(c.target)
	return func(site *call) value {
		whole := *c
		whole.at = site.at
		whole.args = site.args
		whole.targetAt = constant(c.target, site.at)
		return materialize(whole.applyBuiltin(b))
	}
}

func (c *call) applyBuiltin(b builtin) value {
	c.discloseTarget()
	c.spend(2)
	c.checkArgCount(b.minArgs, b.maxArgs)
	return c.chargeResult(b.apply(c))
}

// chargeResult charges a result against the limits if it is a string, since that may be newly allocated.
func (c *call) chargeResult(v value) value {
	if s, ok := asString(v); ok {
		c.reserve(len(s))
	}
	return v
}

// checkArgCount fails unless the call has from minArgs to maxArgs arguments.
func (c *call) checkArgCount(minArgs, maxArgs int) {
	count := len(c.args)
	switch {
	case minArgs <= count && count <= maxArgs:
	case minArgs == maxArgs:
		c.fail(c.at, "expected %d argument(s), but got %d", minArgs, count)
	case count < minArgs:
		c.fail(c.at, "expected at least %d argument(s), but got %d", minArgs, count)
	default:
		c.fail(c.at, "expected at most %d argument(s), but got %d", maxArgs, count)
	}
}

// These methods return the target as one type, and fail if it has another.

func (c *call) number() number { return c.toNumber(c.target, c.targetAt) }
func (c *call) sequence() sequence {
	return mustBe[sequence](c.run, c.target, c.targetAt, "a sequence")
}
func (c *call) hash() hash   { return mustBe[hash](c.run, c.target, c.targetAt, "a hash") }
func (c *call) text() string { return c.toText(c.target, c.targetAt) }

// scannedText is the target's text for a built-in that decodes each character, which is slower than copying.
func (c *call) scannedText() string {
	s := c.text()
	c.spend(len(s) / 4)
	return s
}

// These methods evaluate the argument at an index.

func (c *call) hasArg(i int) bool      { return i < len(c.args) }
func (c *call) arg(i int) value        { return c.evalRequired(c.args[i]) }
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

// targetAndInsert returns the text of the target, and that of a value to be inserted into it. If either is
// escaped, both come back escaped. Pass result to escapedLike, to give the combined text the right type.
func (c *call) targetAndInsert(inserted operand) (text, insert string, result value) {
	if !is[escaped](c.target) && !is[escaped](inserted.value) {
		return c.text(), c.toText(inserted.value, inserted.at), ""
	}
	return c.html(operand{value: c.target, at: c.targetAt}), c.html(inserted), escaped("")
}
