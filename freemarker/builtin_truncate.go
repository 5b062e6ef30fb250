package freemarker

import (
	"html"
	"regexp"
	"strings"
	"unicode/utf16"

	"github.com/mailpool/mailpool/freemarker/internal/javatext"
	"github.com/mailpool/mailpool/freemarker/internal/markup"
)

// In the names, c cuts at any character, w between words only, and m allows markup as the terminator.
var truncateBuiltins = map[string]builtin{
	"truncate":     taking(1, 3, truncate),
	"truncate_c":   taking(1, 3, truncate),
	"truncate_w":   taking(1, 3, truncate),
	"truncate_m":   taking(1, 3, truncate),
	"truncate_c_m": taking(1, 3, truncate),
	"truncate_w_m": taking(1, 3, truncate),
}

var markupTerminator = markupText{format: markup.HTML, text: "<span class='truncateTerminator'>[&#8230;]</span>"}

func truncate(c *call) value {
	text, limit := c.scannedText(), c.intArg(0)
	if limit < 0 {
		c.fail(c.args[0], "the length cannot be negative")
	}
	allowsMarkup := strings.HasSuffix(c.name, "_m")
	terminator := operand{value: pick[value](allowsMarkup, markupTerminator, "[...]"), at: c.at}
	if c.has(1) {
		terminator = c.operand(c.args[1])
	}
	var visible string
	if m, ok := terminator.value.(markupText); ok && allowsMarkup {
		c.spend(len(m.text))
		visible = html.UnescapeString(tags.ReplaceAllString(m.text, ""))
	} else {
		visible = c.toString(terminator.value, terminator.at)
	}
	reserved := c.length(visible)
	if c.has(2) {
		reserved = c.intArg(2)
		if reserved < 0 {
			c.fail(c.args[2], "the length cannot be negative")
		}
	}
	if javatext.Len(text) <= limit {
		return c.like(c.target, text)
	}
	t := truncation{
		units: utf16.Encode([]rune(javatext.Slice(text, 0, limit+1))), limit: limit, room: limit - reserved,
		dropsDots: strings.HasPrefix(visible, ".") || strings.HasPrefix(visible, "…"),
	}
	kept := t.cut(strings.TrimSuffix(c.name, "_m"), text)
	return c.concat(operand{c.like(c.target, kept), c.at}, terminator)
}

var tags = regexp.MustCompile(`<[^>]*>`)

// truncation finds where to cut a text. A cut after a word is followed by a space.
type truncation struct {
	units     []uint16 // the text, as far as it matters
	limit     int
	room      int  // the limit less the terminator
	dropsDots bool // the terminator starts with one, so the text must not end with one
}

func (t truncation) cut(name, text string) string {
	length := 0
	switch name {
	case "truncate_w":
		length = t.afterWord(1)
	case "truncate":
		// A word boundary will do if the result is at least three quarters of the limit.
		length = t.afterWord(max(1, (3*t.limit+3)/4-(t.limit-t.room)-1))
	}
	if length == 0 && name != "truncate_w" {
		length = t.anywhere()
	}
	if length > 0 && t.endsWord(length) {
		return javatext.Slice(text, 0, length) + " "
	}
	return javatext.Slice(text, 0, length)
}

func (t truncation) isSpace(i int) bool { return javatext.IsWhitespace(rune(t.units[i])) }
func (t truncation) isDot(i int) bool   { return t.units[i] == '.' || t.units[i] == '…' }

func (t truncation) endsWord(length int) bool { return !t.isSpace(length-1) && t.isSpace(length) }

func (t truncation) afterWord(shortest int) int {
	for length := t.room - 1; length >= shortest; length-- {
		if t.endsWord(length) {
			return length
		}
	}
	return 0
}

func (t truncation) anywhere() int {
	length := max(t.room, 0)
	if length > 0 && t.endsWord(length) {
		length-- // there is no room for the space
	}
	for length > 0 && (t.isSpace(length-1) || t.dropsDots && t.isDot(length-1) && !t.endsWord(length)) {
		length--
	}
	return length
}
