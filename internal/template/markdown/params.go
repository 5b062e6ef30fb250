package markdown

import (
	"errors"
	"regexp"
	"strconv"
	"strings"
)

// The marks around a value are Unicode noncharacters, which are meant for a program's own use.
const (
	textMark    = "\uFDD0"
	trustedMark = "\uFDD1"
	endMark     = "\uFDD2"
	// markPrefix is the two bytes with which all three start.
	markPrefix = "\xef\xb7"
)

var withoutMarks = strings.NewReplacer(textMark, "", trustedMark, "", endMark, "")

// Enclose marks a value that a template prints, so that it is never read as Markdown.
// Unless it is trusted, it is text that has been escaped for HTML.
func Enclose(html string, trusted bool) string {
	html = Literal(html)
	if trusted {
		return trustedMark + html + endMark
	}
	return textMark + html + endMark
}

func hasMark(text string) bool {
	return strings.Contains(text, markPrefix) &&
		(strings.Contains(text, textMark) || strings.Contains(text, trustedMark) || strings.Contains(text, endMark))
}

// Literal removes the marks that [Enclose] adds, so that no part of the text is taken for a param.
func Literal(text string) string {
	// To remove one mark could join the halves of another.
	for hasMark(text) {
		text = withoutMarks.Replace(text)
	}
	return text
}

// param is a value that a template has printed.
type param struct {
	html    string
	trusted bool
}

// A stand-in is a word of ASCII letters around the index of a param. It must look
// like any other word to the parser, even within a bare link, and like none that an author writes.
const standInStart, standInEnd = "xzqparam", "qzx"

var standInSyntax = regexp.MustCompile(standInStart + `([0-9]{1,8})` + standInEnd)

func standIn(index int) string { return standInStart + strconv.Itoa(index) + standInEnd }

var errCut = errors.New("the template cuts through a param in text that it has captured")

// takeParams appends a source's values to params, and puts a stand-in in the place of each.
func takeParams(source string, params []param) (skeleton string, _ []param, _ error) {
	var out strings.Builder
	out.Grow(len(source) + len(source)/8)
	// Values nest where ?replace has put one into another. The outermost is the param.
	depth, done := 0, 0
	trusted := false
	at := 0
	for {
		next := strings.Index(source[at:], markPrefix)
		if next < 0 {
			break
		}
		start := at + next
		at = start + len(markPrefix)
		mark := source[start:min(start+len(endMark), len(source))]
		switch mark {
		case textMark, trustedMark:
			if depth == 0 {
				out.WriteString(source[done:start])
				done = start + len(mark)
				trusted = mark == trustedMark
			}
			depth++
		case endMark:
			depth--
			if depth < 0 {
				return "", params, errCut
			}
			if depth == 0 {
				out.WriteString(standIn(len(params)))
				params = append(params, param{Literal(source[done:start]), trusted})
				done = start + len(mark)
			}
		}
	}
	if depth > 0 {
		return "", params, errCut
	}
	out.WriteString(source[done:])
	return out.String(), params, nil
}
