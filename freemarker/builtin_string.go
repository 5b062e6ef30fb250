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

// textBuiltin makes a built-in of a function from text to text.
func textBuiltin(rewrite func(string) string) builtin {
	return noArgs(func(c *call) value { return c.escapedLike(c.target, rewrite(c.scannedText())) })
}

// withStringArg makes a built-in of a function of the text and one string argument.
func withStringArg(apply func(c *call, text, arg string) value) builtin {
	return takingArgs(1, 1, func(c *call) value { return apply(c, c.text(), c.stringArg(0)) })
}

var stringBuiltins = map[string]builtin{
	"length": noArgs(func(c *call) value { return integer(c.length(c.text())) }),
	"trim":   textBuiltin(javatext.Trim),
	"upper_case": noArgs(func(c *call) value {
		return c.escapedLike(c.target, upper(c.scannedText(), c.locale.Language))
	}),
	"lower_case": noArgs(func(c *call) value {
		return c.escapedLike(c.target, lower(c.scannedText(), c.locale.Language))
	}),
	"c_upper_case": textBuiltin(func(s string) string { return upper(s, "en") }),
	"c_lower_case": textBuiltin(func(s string) string { return lower(s, "en") }),
	"cap_first":    textBuiltin(func(s string) string { return changeFirst(s, unicode.ToUpper) }),
	"uncap_first":  textBuiltin(func(s string) string { return changeFirst(s, unicode.ToLower) }),
	"capitalize":   noArgs(capitalize),
	"chop_linebreak": textBuiltin(func(s string) string {
		return strings.TrimSuffix(strings.TrimSuffix(s, "\n"), "\r")
	}),

	"contains":    withStringArg(func(_ *call, s, arg string) value { return strings.Contains(s, arg) }),
	"starts_with": withStringArg(func(_ *call, s, arg string) value { return strings.HasPrefix(s, arg) }),
	"ends_with":   withStringArg(func(_ *call, s, arg string) value { return strings.HasSuffix(s, arg) }),
	"remove_beginning": withStringArg(func(c *call, s, arg string) value {
		return c.escapedLike(c.target, strings.TrimPrefix(s, arg))
	}),
	"remove_ending": withStringArg(func(c *call, s, arg string) value {
		return c.escapedLike(c.target, strings.TrimSuffix(s, arg))
	}),
	"ensure_ends_with": takingArgs(1, 1, func(c *call) value {
		s, suffix, result := c.targetAndInsert(c.insertedArg(0))
		return c.escapedLike(result, strings.TrimSuffix(s, suffix)+suffix)
	}),
	"ensure_starts_with": takingArgs(1, 3, ensureStartsWith),

	"index_of":      takingArgs(1, 2, indexOf),
	"last_index_of": takingArgs(1, 2, lastIndexOf),
	"substring": takingArgs(1, 2, func(c *call) value {
		if c.hasArg(1) {
			return c.substring(c.target, c.intArg(0), c.intArg(1), c.at)
		}
		return c.substring(c.target, c.intArg(0), c.length(c.text()), c.at)
	}),
	"left_pad":  takingArgs(1, 2, pad),
	"right_pad": takingArgs(1, 2, pad),
	"word_list": noArgs(func(c *call) value {
		return c.listOfParts(strings.FieldsFuncSeq(c.scannedText(), isWordBreak))
	}),

	"number":  noArgs(parseNumber),
	"boolean": noArgs(parseBoolean),
	"eval_json": noArgs(func(c *call) value {
		c.spend(len(c.text()))
		return c.parseJSON([]byte(c.text()), c.at)
	}),
}

// hasSimpleCase reports whether the case of s can be changed one character at a time. That is so for ASCII,
// except in Turkish and Azerbaijani, which have a dotted and a dotless i.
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
func changeFirst(text string, change func(rune) rune) string {
	word := strings.TrimLeftFunc(text, javatext.IsWhitespace)
	first, size := utf8.DecodeRuneInString(word)
	if change(first) == first {
		return text
	}
	return text[:len(text)-len(word)] + string(change(first)) + word[size:]
}

func isWordBreak(c rune) bool { return strings.ContainsRune(" \t\n\r\f", c) }

func capitalize(c *call) value {
	var out strings.Builder
	for text := c.scannedText(); text != ""; {
		_, first := utf8.DecodeRuneInString(text)
		end := strings.IndexFunc(text, isWordBreak)
		end = max(first, pick(end < 0, len(text), end))
		c.spend(2)
		out.WriteString(upper(text[:first], "en"))
		out.WriteString(lower(text[first:end], "en"))
		text = text[end:]
	}
	return c.escapedLike(c.target, out.String())
}

func indexOf(c *call) value {
	text := c.scannedText()
	wanted := c.stringArg(0)
	from := 0
	if c.hasArg(1) {
		from = javatext.Offset(text, c.intArg(1))
	}
	i := strings.Index(text[from:], wanted)
	if i < 0 {
		return integer(-1)
	}
	return integer(javatext.Len(text[:from+i]))
}

func lastIndexOf(c *call) value {
	text, wanted := c.scannedText(), c.stringArg(0)
	if c.hasArg(1) {
		from := c.intArg(1)
		if from < 0 {
			return integer(-1)
		}
		text = text[:min(len(text), javatext.Offset(text, from)+len(wanted))]
	}
	i := strings.LastIndex(text, wanted)
	if i < 0 {
		return integer(-1)
	}
	return integer(javatext.Len(text[:i]))
}

// pad is ?left_pad and ?right_pad.
func pad(c *call) value {
	width := c.intArg(0)
	filler := operand{value: " ", at: c.at}
	if c.hasArg(1) {
		filler = c.insertedArg(1)
	}
	text, fill, result := c.targetAndInsert(filler)
	if fill == "" {
		c.fail(c.at, "the padding cannot be empty")
	}
	length := c.length(text)
	if length >= width {
		return c.escapedLike(result, text)
	}
	// The filler is laid across the whole width, and the text over one end of it.
	repeats := (width-1)/javatext.Len(fill) + 1
	c.checkSize(width)
	c.spendEach(repeats/4+1, len(fill))
	background := strings.Repeat(fill, repeats)
	if c.name == "left_pad" {
		return c.escapedLike(result, javatext.Slice(background, 0, width-length)+text)
	}
	return c.escapedLike(result, text+javatext.Slice(background, length, width))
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
	s := c.text()
	switch {
	case s == "true", c.booleans != nil && s == c.booleans[0]:
		return true
	case s == "false", c.booleans != nil && s == c.booleans[1]:
		return false
	}
	c.fail(c.at, `the string is neither "true" nor "false"`)
	return nil
}
