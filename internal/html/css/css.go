// Package css moves a mail's style sheets into style attributes, for clients that drop the sheets.
//
// Each element keeps the style that the cascade gave it, in every client: what
// depends on the client stays in its sheet, and still wins where it won. Only
// style attributes, the text of style elements, and the width and height that
// Outlook needs are edited. All other bytes stay.
//
// A [Cache] spares doing that again for each mail from one template.
package css

import (
	"cmp"
	"regexp"
	"slices"
	"strings"
)

// A page past these limits is left as it is, which keeps time and memory in proportion to its size.
const (
	maxTags       = 100_000
	maxDepth      = 500
	maxAttributes = 64 // selectors do not see the attributes of a tag beyond these

	// A page has a budget of leastSteps, and stepsPerByte for each of its bytes, up to mostSteps.
	leastSteps, stepsPerByte, mostSteps = 500_000, 50, 30_000_000
	// Memory is paid for in steps too: tokenCost for a byte of CSS, and entryCost for a declaration in a cascade.
	tokenCost, entryCost = 16, 8
)

// Inline returns the page with its styles inlined.
func Inline(source string) string {
	inlined, _ := inline(source, forClients)
	return inlined
}

// Flatten inlines all that a desktop browser would apply, for code that reads only style attributes. It reports
// false, and returns the source as it is, for a page that is past the limits.
func Flatten(source string) (string, bool) { return inline(source, forDesktop) }

// forClients leaves a sheet's conditions for each client to judge.
func forClients(*sheet) {}

// forDesktop lifts the conditions that hold in any desktop browser.
func forDesktop(s *sheet) {
	s.ignored = false
	s.conditions = slices.DeleteFunc(s.conditions, anyScreen.MatchString)
	for _, r := range s.rules {
		r.conditions = slices.DeleteFunc(slices.Clone(r.conditions), anyScreen.MatchString)
	}
}

var anyScreen = regexp.MustCompile(`(?i)^@media\s+(only\s+)?(all|screen)\s*(,|$)`)

func inline(source string, adjust func(*sheet)) (inlined string, ok bool) {
	return new(arena).inline(source, adjust)
}

func (a *arena) inline(source string, adjust func(*sheet)) (inlined string, ok bool) {
	// This runs in a worker, where a panic would end the program. It is better to send the mail without inlining.
	defer func() {
		if recover() != nil {
			inlined = source
			ok = false
		}
	}()
	return a.rewrite(source, adjust)
}

// rewrite inlines a page, after adjust has been applied to each of its sheets. It fails if it passes a limit.
func (a *arena) rewrite(source string, adjust func(*sheet)) (_ string, ok bool) {
	page := a.readPage(source)
	if page == nil {
		return source, false
	}
	for _, s := range page.sheets {
		if page.budget.spend(tokenCost * (s.text.to - s.text.from)) {
			s.read(tokenize(source[s.text.from:s.text.to]), nil)
			adjust(s)
		}
	}
	if !slices.ContainsFunc(page.sheets, (*sheet).inlinable) {
		return source, true
	}
	page.matchAll()
	styles := page.cascade()
	raised := page.promote(styles)
	edits := page.sheetEdits(styles, raised)
	edits = page.tagEdits(edits)
	if page.budget < 0 {
		return source, false
	}
	return apply(source, edits), true
}

// edit replaces a part of the source.
type edit struct {
	span
	text string
}

func apply(source string, edits []edit) string {
	slices.SortStableFunc(edits, func(a, b edit) int { return cmp.Compare(a.from, b.from) })
	size, copied := len(source), 0
	for _, e := range edits {
		size += len(e.text)
	}
	var out strings.Builder
	out.Grow(size)
	for _, e := range edits {
		out.WriteString(source[copied:e.from])
		out.WriteString(e.text)
		copied = e.to
	}
	out.WriteString(source[copied:])
	return out.String()
}
