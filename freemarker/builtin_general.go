package freemarker

import (
	"slices"
	"strings"

	"github.com/mailpool/mailpool/freemarker/internal/datefmt"
	"github.com/mailpool/mailpool/freemarker/internal/javatext"
	"github.com/mailpool/mailpool/freemarker/internal/numfmt"
	"github.com/mailpool/mailpool/freemarker/internal/syntax"
)

var generalBuiltins = map[string]builtin{
	"string": takingArgs(0, 2, formatTarget),
	"c":      noArgs(computerText),
	"cn": {allowsMissing: true, apply: func(c *call) value {
		if c.target == nil {
			return "null"
		}
		return computerText(c)
	}},
	"then": takingArgs(2, 2, func(c *call) value {
		return c.arg(pick(c.toBool(c.target, c.targetAt), 0, 1))
	}),
	"switch":         takingArgs(2, unlimited, switchValue),
	"with_args":      takingArgs(1, 1, withArgs),
	"with_args_last": takingArgs(1, 1, withArgs),
	"namespace": noArgs(func(c *call) value {
		return mustBe[*macro](c.run, c.target, c.targetAt, "a macro or a function").namespace
	}),
	"absolute_template_name": takingArgs(0, 1, func(c *call) value {
		base := c.file.name
		if c.hasArg(0) {
			base = resolve(base, c.stringArg(0))
		}
		return "/" + resolve(base, c.scannedText())
	}),
}

// formatTarget is ?string.
func formatTarget(c *call) value {
	if c.isKeyed {
		key := c.arg(0)
		if !isString(key) {
			c.args = nil
			c.isKeyed = false
			return c.index(formatTarget(c), key, c.at, c.at)
		}
		return formatTargetWith(c, c.toString(key, c.at))
	}
	truth, isBool := asBool(c.target)
	switch {
	case isBool && c.hasArg(0):
		c.checkArgCount(2, 2)
		return c.coercedArg(pick(truth, 0, 1)).value
	case isBool && c.booleans == nil:
		return pick(truth, "true", "false")
	case c.hasArg(0):
		c.checkArgCount(1, 1)
		return formatTargetWith(c, c.textArg(0))
	case is[authored](c.target):
		return c.target
	}
	return c.escapedLike(c.target, c.text())
}

// formatTargetWith formats the target, a number or a date, with a pattern or a style.
func formatTargetWith(c *call, format string) value {
	if !is[number](c.target) || isDatePattern(format) {
		c.target = c.coerceToDate(c.target, c.targetAt)
	}
	switch v := c.target.(type) {
	case number:
		return c.formatNumber(v, c.numberFormatter(format, c.at))
	case date:
		return c.formatDate(v, format, c.at)
	case string:
		c.fail(c.targetAt, "a string takes no format: first convert it, as with ?number or ?datetime.iso")
	}
	c.failType(c.targetAt, "a number or a date", c.target)
	return nil
}

// computerText is ?c, which writes a number or a boolean for a program to read.
func computerText(c *call) value {
	if b, ok := asBool(c.target); ok {
		return pick(b, "true", "false")
	}
	return c.formatNumber(mustBe[number](c.run, c.target, c.targetAt, "a number or a boolean"), numfmt.Computer)
}

// switchValue is ?switch(case1, result1, case2, result2, …, default).
func switchValue(c *call) value {
	for i := 0; c.hasArg(i + 1); i += 2 {
		if c.equal(c.at, c.target, c.arg(i)) {
			return c.arg(i + 1)
		}
	}
	if len(c.args)%2 == 0 {
		c.fail(c.at, "no case matches, and there is no default")
	}
	return c.arg(len(c.args) - 1)
}

// allowingMissing makes a built-in whose target may be missing, in which case apply is given nil.
func allowingMissing(apply func(v value) value) builtin {
	return builtin{allowsMissing: true, apply: func(c *call) value { return apply(c.target) }}
}

// nullIfEmpty makes a built-in that trims a string and turns an empty result into a missing value.
func nullIfEmpty(trim func(string) string, keepsTrimmed bool) builtin {
	return builtin{allowsMissing: true, apply: func(c *call) value {
		if c.target == nil {
			return nil
		}
		trimmed := trim(c.toString(c.target, c.targetAt))
		if trimmed == "" {
			return nil
		}
		return pick(keepsTrimmed, c.escapedLike(c.target, trimmed), c.target)
	}}
}

var missingBuiltins = map[string]builtin{
	"exists":      allowingMissing(func(v value) value { return v != nil }),
	"has_content": allowingMissing(func(v value) value { return hasContent(v) }),
	"if_exists":   allowingMissing(func(v value) value { return pick[value](v != nil, v, emptyValue{lax: true}) }),
	"default": {allowsMissing: true, minArgs: 1, maxArgs: unlimited, apply: func(c *call) value {
		for _, v := range append([]value{c.target}, c.evalAll(c.args)...) {
			if v != nil {
				return v
			}
		}
		return nil
	}},
	"empty_to_null": nullIfEmpty(func(s string) string { return s }, false),
	"blank_to_null": nullIfEmpty(strings.TrimSpace, false),
	"trim_to_null":  nullIfEmpty(javatext.Trim, true),
}

func hasContent(val value) bool {
	switch val := val.(type) {
	case nil, *macro, function, directive:
		return false
	case collection:
		return val.size() > 0
	case markupText:
		return val.text != ""
	}
	s, ok := asString(val)
	return !ok || s != ""
}

func typeTest(test func(v value) bool) builtin {
	return noArgs(func(c *call) value { return test(c.target) })
}

func isKind(kind datefmt.Kind) builtin {
	return typeTest(func(v value) bool { return is[date](v) && v.(date).kind == kind })
}

func never(value) bool         { return false }
func isDirective(v value) bool { return is[*macro](v) || is[directive](v) }

var typeBuiltins = map[string]builtin{
	"is_string":            typeTest(isString),
	"is_number":            typeTest(is[number]),
	"is_boolean":           typeTest(func(v value) bool { _, ok := asBool(v); return ok }),
	"is_date":              typeTest(is[date]),
	"is_date_like":         typeTest(is[date]),
	"is_date_only":         isKind(datefmt.Date),
	"is_time":              isKind(datefmt.Time),
	"is_datetime":          isKind(datefmt.DateTime),
	"is_unknown_date_like": typeTest(never),
	"is_sequence":          typeTest(is[sequence]),
	"is_indexable":         typeTest(is[sequence]),
	"is_enumerable":        typeTest(is[sequence]),
	"is_collection":        typeTest(never),
	"is_collection_ex":     typeTest(never),
	"is_hash":              typeTest(is[hash]),
	"is_hash_ex":           typeTest(is[hash]),
	"is_method":            typeTest(is[function]),
	"is_macro":             typeTest(is[*macro]),
	"is_transform":         typeTest(is[directive]),
	"is_directive":         typeTest(isDirective),
	"is_markup_output":     typeTest(func(v value) bool { return is[markupText](v) || is[escaped](v) }),
	"is_node":              typeTest(never),
	"has_api":              typeTest(never),
}

// loopBuiltin makes a built-in whose target is a loop variable, as in item?index.
func loopBuiltin(apply func(l *loop) value) builtin {
	return builtin{needsLoop: true, apply: func(c *call) value { return apply(c.loop()) }}
}

// loop returns the running loop whose variable is the target.
func (c *call) loop() *loop {
	name := c.targetAt.(*syntax.Variable).Name
	return c.findLoop(c.at, func(s *scope) bool { return slices.Contains(s.names, name) })
}

var loopBuiltins = map[string]builtin{
	"index":           loopBuiltin(func(l *loop) value { return integer(l.index) }),
	"counter":         loopBuiltin(func(l *loop) value { return integer(l.index + 1) }),
	"has_next":        loopBuiltin(func(l *loop) value { return l.hasNext }),
	"is_first":        loopBuiltin(func(l *loop) value { return l.index == 0 }),
	"is_last":         loopBuiltin(func(l *loop) value { return !l.hasNext }),
	"is_odd_item":     loopBuiltin(func(l *loop) value { return l.index%2 == 0 }),
	"is_even_item":    loopBuiltin(func(l *loop) value { return l.index%2 == 1 }),
	"item_parity":     loopBuiltin(func(l *loop) value { return pick(l.index%2 == 0, "odd", "even") }),
	"item_parity_cap": loopBuiltin(func(l *loop) value { return pick(l.index%2 == 0, "Odd", "Even") }),
	"item_cycle": {needsLoop: true, minArgs: 1, maxArgs: unlimited, apply: func(c *call) value {
		return c.eval(c.args[c.loop().index%len(c.args)])
	}},
}
