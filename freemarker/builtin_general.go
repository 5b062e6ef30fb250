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
	"string": taking(0, 2, formatted),
	"c":      plain(computerText),
	"cn": {forgives: true, apply: func(c *call) value {
		if c.target == nil {
			return "null"
		}
		return computerText(c)
	}},
	"then": taking(2, 2, func(c *call) value {
		return c.arg(pick(c.toBool(c.target, c.targetAt), 0, 1))
	}),
	"switch":         taking(2, unlimited, switchValue),
	"with_args":      taking(1, 1, withArgs),
	"with_args_last": taking(1, 1, withArgs),
	"namespace": plain(func(c *call) value {
		return to[*macro](c.run, c.target, c.targetAt, "a macro or a function").namespace
	}),
	"absolute_template_name": taking(0, 1, func(c *call) value {
		base := c.unit.name
		if c.has(0) {
			base = resolve(base, c.stringArg(0))
		}
		return "/" + resolve(base, c.scannedText())
	}),
}

// formatted is ?string.
func formatted(c *call) value {
	if c.isKeyed {
		key := c.arg(0)
		if !isString(key) {
			c.args, c.isKeyed = nil, false
			return c.index(formatted(c), key, c.at, c.at)
		}
		return formattedBy(c, c.toString(key, c.at))
	}
	b, isBool := asBool(c.target)
	switch {
	case isBool && c.has(0):
		c.arity(2, 2)
		return c.coercedArg(pick(b, 0, 1)).value
	case isBool && c.booleans == nil:
		return pick(b, "true", "false")
	case c.has(0):
		c.arity(1, 1)
		return formattedBy(c, c.textArg(0))
	case is[authored](c.target):
		return c.target
	}
	return c.like(c.target, c.text())
}

func formattedBy(c *call, format string) value {
	if !is[number](c.target) || isDatePattern(format) {
		c.target = c.wantDate(c.target, c.targetAt)
	}
	switch v := c.target.(type) {
	case number:
		return c.formatNumber(v, c.numberFormatter(format, c.at))
	case date:
		return c.formatDate(v, format, c.at)
	case string:
		c.fail(c.targetAt, "a string takes no format: first convert it, as with ?number or ?datetime.iso")
	}
	c.mismatch(c.targetAt, "a number or a date", c.target)
	return nil
}

func computerText(c *call) value {
	if b, ok := asBool(c.target); ok {
		return pick(b, "true", "false")
	}
	return c.formatNumber(to[number](c.run, c.target, c.targetAt, "a number or a boolean"), numfmt.Computer)
}

func switchValue(c *call) value {
	for i := 0; c.has(i + 1); i += 2 {
		if c.equal(c.at, c.target, c.arg(i)) {
			return c.arg(i + 1)
		}
	}
	if len(c.args)%2 == 0 {
		c.fail(c.at, "no case matches, and there is no default")
	}
	return c.arg(len(c.args) - 1)
}

func forgiving(apply func(v value) value) builtin {
	return builtin{forgives: true, apply: func(c *call) value { return apply(c.target) }}
}

// nullIfEmpty makes a built-in that trims a string and turns an empty result into a missing value.
func nullIfEmpty(trim func(string) string, keepsTrimmed bool) builtin {
	return builtin{forgives: true, apply: func(c *call) value {
		if c.target == nil {
			return nil
		}
		trimmed := trim(c.toString(c.target, c.targetAt))
		if trimmed == "" {
			return nil
		}
		return pick(keepsTrimmed, c.like(c.target, trimmed), c.target)
	}}
}

var missingBuiltins = map[string]builtin{
	"exists":      forgiving(func(v value) value { return v != nil }),
	"has_content": forgiving(func(v value) value { return hasContent(v) }),
	"if_exists":   forgiving(func(v value) value { return pick[value](v != nil, v, nothing{lax: true}) }),
	"default": {forgives: true, least: 1, most: unlimited, apply: func(c *call) value {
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

func hasContent(v value) bool {
	switch v := v.(type) {
	case nil, *macro, function, directive:
		return false
	case collection:
		return v.size() > 0
	case markupText:
		return v.text != ""
	}
	s, ok := asString(v)
	return !ok || s != ""
}

func typeTest(test func(v value) bool) builtin {
	return plain(func(c *call) value { return test(c.target) })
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

func ofLoop(apply func(l *loop) value) builtin {
	return builtin{needsLoop: true, apply: func(c *call) value { return apply(c.loop()) }}
}

func (c *call) loop() *loop {
	name := c.targetAt.(*syntax.Variable).Name
	return c.findLoop(c.at, func(s *scope) bool { return slices.Contains(s.names, name) })
}

var loopBuiltins = map[string]builtin{
	"index":           ofLoop(func(l *loop) value { return integer(l.index) }),
	"counter":         ofLoop(func(l *loop) value { return integer(l.index + 1) }),
	"has_next":        ofLoop(func(l *loop) value { return l.hasNext }),
	"is_first":        ofLoop(func(l *loop) value { return l.index == 0 }),
	"is_last":         ofLoop(func(l *loop) value { return !l.hasNext }),
	"is_odd_item":     ofLoop(func(l *loop) value { return l.index%2 == 0 }),
	"is_even_item":    ofLoop(func(l *loop) value { return l.index%2 == 1 }),
	"item_parity":     ofLoop(func(l *loop) value { return pick(l.index%2 == 0, "odd", "even") }),
	"item_parity_cap": ofLoop(func(l *loop) value { return pick(l.index%2 == 0, "Odd", "Even") }),
	"item_cycle": {needsLoop: true, least: 1, most: unlimited, apply: func(c *call) value {
		return c.eval(c.args[c.loop().index%len(c.args)])
	}},
}
