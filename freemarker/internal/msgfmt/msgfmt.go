// Package msgfmt reads the patterns of Java's MessageFormat and ChoiceFormat, and ICU's plural.
package msgfmt

import (
	"errors"
	"fmt"
	"strconv"
	"strings"
	"unicode/utf8"
)

// Part is literal text or, if IsArgument, a placeholder {Index,Type,Style}.
type Part struct {
	Text       string
	IsArgument bool
	Index      int
	Type       string // "", "number", "date", "time", "choice" or "plural"
	Style      string
	Plural     *Plural // Style as it was read, if Type is "plural"
	IsCount    bool    // the part is a # in a plural's case
}

var errUnclosed = errors.New("a { is never closed")

// Parse splits a MessageFormat pattern. In it, two apostrophes stand for one, and a lone one
// starts or ends literal text. By ICU's rule it starts that only before a brace.
func Parse(pattern string, icu bool) ([]Part, error) { return parse(pattern, "{", icu) }

// ParseCase is Parse for a case of a plural, where # stands for the count.
func ParseCase(pattern string, icu bool) ([]Part, error) { return parse(pattern, "{#", icu) }

func parse(pattern, stops string, icu bool) ([]Part, error) {
	var parts []Part
	for {
		text, rest := unquoteUntil(pattern, stops, icu)
		parts = append(parts, Part{Text: text})
		if rest == "" {
			return parts, nil
		}
		if rest[0] == '#' {
			parts, pattern = append(parts, Part{IsCount: true}), rest[1:]
			continue
		}
		quotable := "|"
		if pluralStart.MatchString(rest) {
			quotable = "|#"
		}
		end := closingBrace(rest, quotable, icu)
		if end < 0 {
			return nil, errUnclosed
		}
		argument, err := parseArgument(rest[1:end], icu)
		if err != nil {
			return nil, err
		}
		parts, pattern = append(parts, argument), rest[end+1:]
	}
}

// unquoteUntil returns the text before the first unquoted stop character, and the rest.
func unquoteUntil(s, stops string, icu bool) (text, rest string) {
	var out strings.Builder
	for quoted := false; s != ""; {
		c, size := utf8.DecodeRuneInString(s)
		switch {
		case strings.HasPrefix(s, "''"):
			out.WriteRune(c)
			size = 2
		case c == '\'' && (quoted || startsQuote(s[1:], stops, icu)):
			quoted = !quoted
		case !quoted && strings.ContainsRune(stops, c):
			return out.String(), s
		default:
			out.WriteRune(c)
		}
		s = s[size:]
	}
	return out.String(), ""
}

func startsQuote(next, stops string, icu bool) bool {
	return !icu || strings.IndexAny(next[:min(1, len(next))], "{}"+stops) == 0
}

// closingBrace finds the end of the argument that s starts with. An apostrophe may also quote one of quotable.
func closingBrace(s, quotable string, icu bool) int {
	depth, quoted := 0, false
	for i := 0; i < len(s); i++ {
		switch c := s[i]; {
		case strings.HasPrefix(s[i:], "''"):
			i++
		case c == '\'' && (quoted || startsQuote(s[i+1:], quotable, icu)):
			quoted = !quoted
		case c == '{' && !quoted:
			depth++
		case c == '}' && !quoted:
			depth--
			if depth == 0 {
				return i
			}
		}
	}
	return -1
}

func parseArgument(source string, icu bool) (Part, error) {
	index, rest, _ := strings.Cut(source, ",")
	kind, style, _ := strings.Cut(rest, ",")
	n, err := strconv.Atoi(index)
	if err != nil || n < 0 {
		return Part{}, fmt.Errorf("{%.40s} does not start with the number of an argument", source)
	}
	kind = strings.ToLower(strings.TrimSpace(kind))
	switch kind {
	case "", "number", "date", "time", "choice":
		return Part{IsArgument: true, Index: n, Type: kind, Style: style}, nil
	case "plural":
		cases, err := parsePlural(style, icu)
		return Part{IsArgument: true, Index: n, Type: kind, Style: style, Plural: cases}, err
	}
	return Part{}, fmt.Errorf("{%.40s} is not a number, date, time, choice or plural", source)
}

// Choose returns the text that a pattern such as "0#none|1#one|1<many" has for n.
func Choose(pattern string, n float64, icu bool) (string, error) {
	var chosen string
	for first := true; strings.TrimSpace(pattern) != ""; first = false {
		number, rest := unquoteUntil(pattern, "#<≤", icu)
		limit, err := strconv.ParseFloat(strings.Replace(strings.TrimSpace(number), "∞", "Inf", 1), 64)
		if err != nil || rest == "" {
			return "", errors.New("a choice must be written as in 0#none|1#one|1<many")
		}
		relation, size := utf8.DecodeRuneInString(rest)
		source := rest[size:]
		text, rest := unquoteUntil(source, "|", icu)
		if first || n > limit || n == limit && relation != '<' {
			// ICU reads the apostrophes of a nested message once, and Java twice.
			chosen = text
			if icu && strings.Contains(text, "{") {
				chosen = source[:len(source)-len(rest)]
			}
		}
		pattern = strings.TrimPrefix(rest, "|")
	}
	return chosen, nil
}
