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

// Parse splits a MessageFormat pattern into its parts. Two apostrophes stand for one, and a lone apostrophe
// starts or ends literal text. If icu is set, a lone one starts literal text only before a brace, as in ICU.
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
			parts = append(parts, Part{IsCount: true})
			pattern = rest[1:]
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
		parts = append(parts, argument)
		pattern = rest[end+1:]
	}
}

// unquoteUntil returns the text before the first unquoted stop character, and the rest.
func unquoteUntil(source, stops string, icu bool) (text, rest string) {
	var out strings.Builder
	for quoted := false; source != ""; {
		char, size := utf8.DecodeRuneInString(source)
		switch {
		case strings.HasPrefix(source, "''"):
			out.WriteRune(char)
			size = 2
		case char == '\'' && (quoted || startsQuote(source[1:], stops, icu)):
			quoted = !quoted
		case !quoted && strings.ContainsRune(stops, char):
			return out.String(), source
		default:
			out.WriteRune(char)
		}
		source = source[size:]
	}
	return out.String(), ""
}

// startsQuote reports whether a lone apostrophe that is followed by next starts literal text.
func startsQuote(next, stops string, icu bool) bool {
	return !icu || strings.IndexAny(next[:min(1, len(next))], "{}"+stops) == 0
}

// closingBrace finds the end of the argument that s starts with. An apostrophe may also quote one of quotable.
func closingBrace(source, quotable string, icu bool) int {
	depth := 0
	quoted := false
	for i := 0; i < len(source); i++ {
		char := source[i]
		switch {
		case strings.HasPrefix(source[i:], "''"):
			i++
		case char == '\'' && (quoted || startsQuote(source[i+1:], quotable, icu)):
			quoted = !quoted
		case char == '{' && !quoted:
			depth++
		case char == '}' && !quoted:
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
	position, err := strconv.Atoi(index)
	if err != nil || position < 0 {
		return Part{}, fmt.Errorf("{%.40s} does not start with the number of an argument", source)
	}
	kind = strings.ToLower(strings.TrimSpace(kind))
	switch kind {
	case "", "number", "date", "time", "choice":
		return Part{IsArgument: true, Index: position, Type: kind, Style: style}, nil
	case "plural":
		cases, err := parsePlural(style, icu)
		return Part{IsArgument: true, Index: position, Type: kind, Style: style, Plural: cases}, err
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
