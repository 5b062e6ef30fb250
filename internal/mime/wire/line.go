package wire

import (
	"strings"
	"unicode"
	"unicode/utf8"
)

// OneLine turns each run of line breaks and control characters into one
// space, and trims the result.
func OneLine(text string) string {
	text = strings.ToValidUTF8(text, string(utf8.RuneError))
	if strings.ContainsFunc(text, isBreakOrControl) {
		text = strings.Join(strings.FieldsFunc(text, isBreakOrControl), " ")
	}
	return strings.TrimSpace(text)
}

func isBreakOrControl(r rune) bool {
	return unicode.IsControl(r) || r == '\u2028' || r == '\u2029'
}
