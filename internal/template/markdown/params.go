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
	// To remove one mark could join the halves of another.
	for hasMark(html) {
		html = withoutMarks.Replace(html)
	}
	if trusted {
		return trustedMark + html + endMark
	}
	return textMark + html + endMark
}

func hasMark(text string) bool {
	return strings.Contains(text, markPrefix) &&
		(strings.Contains(text, textMark) || strings.Contains(text, trustedMark) || strings.Contains(text, endMark))
}

// Literal prepares Markdown that comes from no template, and so has no params.
func Literal(source string) string {
	return strings.TrimSuffix(strings.TrimPrefix(Enclose(source, false), textMark), endMark)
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
	for {
		before, after, found := strings.Cut(source, endMark)
		if !found {
			break
		}
		text, value, isText := strings.Cut(before, textMark)
		isTrusted := false
		if !isText {
			text, value, isTrusted = strings.Cut(before, trustedMark)
		}
		if !isText && !isTrusted || hasMark(text) || hasMark(value) {
			return "", params, errCut
		}
		out.WriteString(text)
		out.WriteString(standIn(len(params)))
		params = append(params, param{value, isTrusted})
		source = after
	}
	if hasMark(source) {
		return "", params, errCut
	}
	out.WriteString(source)
	return out.String(), params, nil
}
