package render

import (
	"errors"
	"fmt"
	htmltemplate "html/template"
	"maps"
	"regexp"
	"slices"
	"strings"

	"github.com/mailpool/mailpool/internal/lazyregexp"
)

// Go's packages notice that something was left open only where the text ends. These functions find where it began.

var (
	goAction  = regexp.MustCompile(`(?s)\{\{(?:-?\s*/\*.*?\*/\s*-?|.*?)\}\}`)
	blockWord = lazyregexp.New(`^\{\{-?\s*(if|range|with|define|block|end)\b`)
	markStart = lazyregexp.New(`<!--|<[a-zA-Z][a-zA-Z\d:-]*`)
	restOfTag = lazyregexp.New(`^(?:[\s/]*[^\s"'<>=/]+(?:\s*=\s*(?:"[^"]*"|'[^']*'|[^\s"'<>]+))?)*[\s/]*>`)
)

// explainParseError names the block that has no end.
func explainParseError(file, text string, err error) error {
	if !strings.HasSuffix(err.Error(), "unexpected EOF") {
		return err
	}
	var open [][]int
	for _, at := range goAction.FindAllStringIndex(text, -1) {
		word := blockWord().FindStringSubmatch(text[at[0]:at[1]])
		if word != nil && word[1] != "end" {
			open = append(open, at)
		} else if word != nil && len(open) > 0 {
			open = open[:len(open)-1]
		}
	}
	if len(open) == 0 {
		return err
	}
	at := open[len(open)-1]
	return fmt.Errorf("%s:%d: %.60s has no {{end}}, or a block inside it has none",
		file, lineAt(text, at[0]), text[at[0]:at[1]])
}

// explainEscapeError names the markup that is left open. It tries the part's own file first.
func (s *goSet) explainEscapeError(err *htmltemplate.Error) error {
	files := slices.Sorted(maps.Keys(s.sources))
	for _, file := range slices.Insert(files, 0, s.ownFile) {
		if open := leftOpen(file, s.sources[file]); open != nil {
			return open
		}
	}
	// What follows is the escaper's state, as Go prints a struct.
	err.Description, _, _ = strings.Cut(err.Description, ": {state")
	if err.ErrorCode == htmltemplate.ErrBranchEnd || err.ErrorCode == htmltemplate.ErrRangeLoopReentry {
		err.Description += ": close each tag and quote in the branch that opens it"
	}
	return err
}

// leftOpen returns an error for the first tag, quote, comment or style that a Go template does not close.
func leftOpen(file, source string) error {
	lower := strings.ToLower(goAction.ReplaceAllStringFunc(source, func(action string) string {
		return "x" + strings.Repeat("\n", strings.Count(action, "\n"))
	}))
	rest := lower
	for {
		at := markStart().FindStringIndex(rest)
		if at == nil {
			return nil
		}
		start := rest[at[0]:at[1]]
		end := ""
		offset := len(lower) - len(rest) + at[0]
		fail := func(fault string) error { return fmt.Errorf("%s:%d: %s", file, lineAt(lower, offset), fault) }
		rest = rest[at[1]:]
		switch start {
		case "<!--":
			end = "-->"
		case "<style", "<script", "<title", "<textarea":
			end = "</" + start[1:]
		default:
			tag := restOfTag().FindString(rest)
			if tag == "" {
				return fail("the tag " + start + "> has a quote that is not closed, or no >")
			}
			rest = rest[len(tag):]
		}
		var closed bool
		_, rest, closed = strings.Cut(rest, end)
		if !closed && start == "<!--" {
			return fail("this <!-- has no -->")
		}
		if !closed {
			return fail("this " + start + "> has no " + end + ">")
		}
	}
}

// internalCall matches how Go's errors show a function that mailpool or html/template added to the template.
var internalCall = lazyregexp.New(`executing "[^"]*" at <(?:_html_template_\w+|` +
	`(?:required|_single) \((.*)\))>: error calling \w+: `)

// withoutInternals rewrites an error so that it names no function that the author did not write.
func withoutInternals(err error) error {
	if err == nil {
		return nil
	}
	m := internalCall().FindStringSubmatch(err.Error())
	if m == nil {
		return err
	}
	return errors.New(strings.Replace(err.Error(), m[0], strings.TrimPrefix(m[1]+": ", ": "), 1))
}
