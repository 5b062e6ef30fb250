package freemarker

import (
	"math"
	"strings"
	"unicode"
	"unicode/utf8"

	"golang.org/x/text/cases"
	"golang.org/x/text/language"

	"github.com/mailpool/mailpool/freemarker/internal/decimal"
	"github.com/mailpool/mailpool/freemarker/internal/javatext"
)

// rewriting makes a built-in of a function from text to text.
func rewriting(rewrite func(string) string) builtin {
	return plain(func(c *call) value { return c.like(c.target, rewrite(c.scannedText())) })
}

// against makes a built-in of a function of the text and one string argument.
func against(apply func(c *call, text, arg string) value) builtin {
	return taking(1, 1, func(c *call) value { return apply(c, c.text(), c.stringArg(0)) })
}

var stringBuiltins = map[string]builtin{
	"length":       plain(func(c *call) value { return integer(c.length(c.text())) }),
	"trim":         rewriting(javatext.Trim),
	"upper_case":   plain(func(c *call) value { return c.like(c.target, upper(c.scannedText(), c.locale.Language)) }),
	"lower_case":   plain(func(c *call) value { return c.like(c.target, lower(c.scannedText(), c.locale.Language)) }),
	"c_upper_case": rewriting(func(s string) string { return upper(s, "en") }),
	"c_lower_case": rewriting(func(s string) string { return lower(s, "en") }),
	"cap_first":    rewriting(func(s string) string { return changeFirst(s, unicode.ToUpper) }),
	"uncap_first":  rewriting(func(s string) string { return changeFirst(s, unicode.ToLower) }),
	"capitalize":   plain(capitalize),
	"chop_linebreak": rewriting(func(s string) string {
		return strings.TrimSuffix(strings.TrimSuffix(s, "\n"), "\r")
	}),

	"contains":    against(func(_ *call, s, arg string) value { return strings.Contains(s, arg) }),
	"starts_with": against(func(_ *call, s, arg string) value { return strings.HasPrefix(s, arg) }),
	"ends_with":   against(func(_ *call, s, arg string) value { return strings.HasSuffix(s, arg) }),
	"remove_beginning": against(func(c *call, s, arg string) value {
		return c.like(c.target, strings.TrimPrefix(s, arg))
	}),
	"remove_ending": against(func(c *call, s, arg string) value { return c.like(c.target, strings.TrimSuffix(s, arg)) }),
	"ensure_ends_with": taking(1, 1, func(c *call) value {
		s, suffix, result := c.blend(c.insertedArg(0))
		return c.like(result, strings.TrimSuffix(s, suffix)+suffix)
	}),
	"ensure_starts_with": taking(1, 3, ensureStartsWith),

	"index_of":      taking(1, 2, indexOf),
	"last_index_of": taking(1, 2, lastIndexOf),
	"substring": taking(1, 2, func(c *call) value {
		if c.has(1) {
			return c.substring(c.target, c.intArg(0), c.intArg(1), c.at)
		}
		return c.substring(c.target, c.intArg(0), c.length(c.text()), c.at)
	}),
	"left_pad":  taking(1, 2, pad),
	"right_pad": taking(1, 2, pad),
	"word_list": plain(func(c *call) value {
		return c.listOfParts(strings.FieldsFuncSeq(c.scannedText(), isWordBreak))
	}),

	"number":    plain(parseNumber),
	"boolean":   plain(parseBoolean),
	"eval_json": plain(func(c *call) value { c.spend(len(c.text())); return c.parseJSON([]byte(c.text()), c.at) }),
}

// hasSimpleCase reports whether each character of s changes case alone, to one other character.
func hasSimpleCase(s, lang string) bool {
	return lang != "tr" && lang != "az" && !strings.ContainsFunc(s, func(c rune) bool { return c >= utf8.RuneSelf })
}

func upper(s, lang string) string {
	if hasSimpleCase(s, lang) {
		return strings.ToUpper(s)
	}
	return cases.Upper(caseRules(lang)).String(s)
}

func lower(s, lang string) string {
	if hasSimpleCase(s, lang) {
		return strings.ToLower(s)
	}
	return cases.Lower(caseRules(lang)).String(s)
}

func caseRules(lang string) language.Tag {
	return pick(lang == "tr" || lang == "az", language.Turkish, language.Und)
}

// changeFirst changes the first character that is not white space.
func changeFirst(s string, change func(rune) rune) string {
	word := strings.TrimLeftFunc(s, javatext.IsWhitespace)
	first, size := utf8.DecodeRuneInString(word)
	if change(first) == first {
		return s
	}
	return s[:len(s)-len(word)] + string(change(first)) + word[size:]
}

func isWordBreak(c rune) bool { return strings.ContainsRune(" \t\n\r\f", c) }

func capitalize(c *call) value {
	var out strings.Builder
	for s := c.scannedText(); s != ""; {
		_, first := utf8.DecodeRuneInString(s)
		end := strings.IndexFunc(s, isWordBreak)
		end = max(first, pick(end < 0, len(s), end))
		c.spend(2)
		out.WriteString(upper(s[:first], "en"))
		out.WriteString(lower(s[first:end], "en"))
		s = s[end:]
	}
	return c.like(c.target, out.String())
}

func indexOf(c *call) value {
	s, wanted, from := c.scannedText(), c.stringArg(0), 0
	if c.has(1) {
		from = javatext.Offset(s, c.intArg(1))
	}
	i := strings.Index(s[from:], wanted)
	if i < 0 {
		return integer(-1)
	}
	return integer(javatext.Len(s[:from+i]))
}

func lastIndexOf(c *call) value {
	s, wanted := c.scannedText(), c.stringArg(0)
	if c.has(1) {
		from := c.intArg(1)
		if from < 0 {
			return integer(-1)
		}
		s = s[:min(len(s), javatext.Offset(s, from)+len(wanted))]
	}
	i := strings.LastIndex(s, wanted)
	if i < 0 {
		return integer(-1)
	}
	return integer(javatext.Len(s[:i]))
}

func pad(c *call) value {
	width, filler := c.intArg(0), operand{value: " ", at: c.at}
	if c.has(1) {
		filler = c.insertedArg(1)
	}
	s, fill, result := c.blend(filler)
	if fill == "" {
		c.fail(c.at, "the padding cannot be empty")
	}
	length := c.length(s)
	if length >= width {
		return c.like(result, s)
	}
	// The filler is laid across the whole width, and the text over one end of it.
	repeats := (width-1)/javatext.Len(fill) + 1
	c.fits(width)
	c.spendEach(repeats/4+1, len(fill))
	background := strings.Repeat(fill, repeats)
	if c.name == "left_pad" {
		return c.like(result, javatext.Slice(background, 0, width-length)+s)
	}
	return c.like(result, s+javatext.Slice(background, length, width))
}

var specialNumbers = map[string]float64{
	"INF": math.Inf(1), "Infinity": math.Inf(1), "-INF": math.Inf(-1), "-Infinity": math.Inf(-1), "NaN": math.NaN(),
}

func parseNumber(c *call) value {
	if is[number](c.target) {
		return c.target
	}
	s := c.scannedText()
	if f, ok := specialNumbers[s]; ok {
		return decimal.Float(f, 64)
	}
	return c.parseNumber(s, c.at)
}

func parseBoolean(c *call) value {
	if is[bool](c.target) {
		return c.target
	}
	switch s := c.text(); {
	case s == "true", c.booleans != nil && s == c.booleans[0]:
		return true
	case s == "false", c.booleans != nil && s == c.booleans[1]:
		return false
	}
	c.fail(c.at, `the string is neither "true" nor "false"`)
	return nil
}
