package freemarker

import (
	"html"
	"regexp"
	"strings"
	"unicode/utf16"

	"github.com/mailpool/mailpool/freemarker/internal/javatext"
	"github.com/mailpool/mailpool/freemarker/internal/markup"
)

// truncateBuiltins holds ?truncate and its variants. In their names, c cuts at any character, w cuts only
// between words, and m allows markup as the terminator.
var truncateBuiltins = map[string]builtin{
	"truncate":     takingArgs(1, 3, truncate),
	"truncate_c":   takingArgs(1, 3, truncate),
	"truncate_w":   takingArgs(1, 3, truncate),
	"truncate_m":   takingArgs(1, 3, truncate),
	"truncate_c_m": takingArgs(1, 3, truncate),
	"truncate_w_m": takingArgs(1, 3, truncate),
}

var markupTerminator = markupText{format: markup.HTML, text: "<span class='truncateTerminator'>[&#8230;]</span>"}

func truncate(c *call) value {
	text := c.scannedText()
	limit := c.intArg(0)
	if limit < 0 {
		c.fail(c.args[0], "the length cannot be negative")
	}
	allowsMarkup := strings.HasSuffix(c.name, "_m")
	terminator := operand{value: pick[value](allowsMarkup, markupTerminator, "[...]"), at: c.at}
	if c.hasArg(1) {
		terminator = c.operand(c.args[1])
	}
	var visible string
	if m, ok := terminator.value.(markupText); ok && allowsMarkup {
		c.spend(len(m.text))
		visible = html.UnescapeString(htmlTag.ReplaceAllString(m.text, ""))
	} else {
		visible = c.toString(terminator.value, terminator.at)
	}
	reserved := c.length(visible)
	if c.hasArg(2) {
		reserved = c.intArg(2)
		if reserved < 0 {
			c.fail(c.args[2], "the length cannot be negative")
		}
	}
	if javatext.Len(text) <= limit {
		return c.escapedLike(c.target, text)
	}
	t := truncation{
		units:     utf16.Encode([]rune(javatext.Slice(text, 0, limit+1))),
		limit:     limit,
		room:      limit - reserved,
		dropsDots: strings.HasPrefix(visible, ".") || strings.HasPrefix(visible, "…"),
	}
	kept := t.cut(strings.TrimSuffix(c.name, "_m"), text)
	return c.concat(operand{c.escapedLike(c.target, kept), c.at}, terminator)
}

var htmlTag = regexp.MustCompile(`<[^>]*>`)

// truncation finds where to cut a text. A cut after a word is followed by a space.
type truncation struct {
	units     []uint16 // the text, as far as it matters
	limit     int
	room      int  // the limit less the terminator
	dropsDots bool // the terminator starts with a dot, so the text must not end with one
}

// cut returns the part of the text that the named built-in keeps.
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

// afterWord returns the greatest length that fits and ends a word, or 0 if that would be less than shortest.
func (t truncation) afterWord(shortest int) int {
	for length := t.room - 1; length >= shortest; length-- {
		if t.endsWord(length) {
			return length
		}
	}
	return 0
}

// anywhere returns the greatest length that fits, even if that cuts through a word.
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
