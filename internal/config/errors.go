package config

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"
)

// Error is one fault in a configuration. It never holds a secret.
type Error struct {
	// File and Line are zero for a Config built in Go.
	File string
	Line int
	// Section is what Key belongs to, such as `model "welcome"`. It is empty
	// at the top level.
	Section string
	// Key is dotted where it is nested: "retry.attempts".
	Key     string
	Message string
}

func (e *Error) Error() string {
	place := e.File
	if e.Line > 0 {
		place += ":" + strconv.Itoa(e.Line)
	}
	parts := []string{place, e.Section, e.Key, e.Message}
	return strings.Join(slices.DeleteFunc(parts, func(s string) bool { return s == "" }), ": ")
}

// report gathers the faults of one configuration, and knows where in the file
// each part of it was written.
type report struct {
	file     string
	faults   []*Error
	sections map[sectionID]*section
	// rehearsal is true if the config is only to be rehearsed, and so needs no secrets.
	rehearsal bool
}

// sectionID identifies a section by its kind and its place in the list. The zero ID is the top level.
type sectionID struct {
	kind  string
	index int
}

// section is the top level of a configuration, its defaults, or one item of a list, such as a server or a model.
type section struct {
	report *report
	label  string
	line   int
	lines  map[string]int  // the line of each key that the file gives
	faulty map[string]bool // keys for which a fault has been reported

	isDefaults  bool     // no key is required here, and only a model can tell whether a key has an effect
	inherited   []string // the keys that a model takes from the defaults
	ineffective []string // the keys that have no effect
}

func newReport(file string) *report {
	return &report{file: file, sections: map[sectionID]*section{}}
}

func (r *report) top() *section { return r.section("", 0, "") }

func (r *report) defaults() *section {
	s := r.section("defaults", 0, "")
	s.label = "defaults"
	s.isDefaults = true
	return s
}

// section returns the section of a kind at an index, which it creates at first use.
func (r *report) section(kind string, index int, name string) *section {
	id := sectionID{kind, index}
	if known, ok := r.sections[id]; ok {
		return known
	}
	s := &section{report: r, lines: map[string]int{}, faulty: map[string]bool{}}
	if name != "" {
		s.label = fmt.Sprintf("%s %q", kind, name)
	} else if kind != "" {
		s.label = fmt.Sprintf("%s %d", kind, index+1)
	}
	r.sections[id] = s
	return s
}

// err joins the faults in the order of their lines.
func (r *report) err() error {
	slices.SortStableFunc(r.faults, func(a, b *Error) int { return cmp.Compare(a.Line, b.Line) })
	errs := make([]error, len(r.faults))
	for i, fault := range r.faults {
		errs[i] = fault
	}
	return errors.Join(errs...)
}

func (s *section) errorAt(line int, key, format string, args ...any) *Error {
	return &Error{File: s.report.file, Line: line, Section: s.label, Key: key, Message: fmt.Sprintf(format, args...)}
}

func (s *section) failAt(line int, key, format string, args ...any) {
	s.faulty[key] = true
	parent, _, _ := strings.Cut(key, ".")
	if slices.Contains(s.inherited, key) || slices.Contains(s.inherited, parent) {
		key += " (from defaults)"
	}
	s.report.faults = append(s.report.faults, s.errorAt(line, key, format, args...))
}

// fail reports a fault in key, unless one is known already: a value that could
// not be read is not also missing.
func (s *section) fail(key, format string, args ...any) {
	parent, _, _ := strings.Cut(key, ".")
	if !s.faulty[key] && !s.faulty[parent] {
		s.failAt(cmp.Or(s.lines[key], s.lines[parent], s.line), key, format, args...)
	}
}

// failNoEffect reports a key that has no effect on a model. In the defaults that is no fault: a model on which the
// key has no effect just does not inherit it.
func (s *section) failNoEffect(key, format string, args ...any) {
	if !s.isDefaults {
		s.ineffective = append(s.ineffective, key)
		s.fail(key, format, args...)
	}
}

// hint suggests the choice nearest to a mistyped word, or else lists them all.
func hint(word string, choices []string) string {
	near := nearest(word, choices)
	if near != "" {
		return fmt.Sprintf("did you mean %q?", near)
	}
	return "choose from " + strings.Join(choices, ", ")
}

// nearest returns the choice of which word is probably a misspelling, or "" if there is none.
func nearest(word string, choices []string) string {
	fold := strings.NewReplacer("_", "", "-", "")
	typed := []rune(fold.Replace(strings.ToLower(word)))
	best := ""
	limit := min(max(len(typed)/3, 1), 3)
	for _, choice := range choices {
		d := editDistance(typed, []rune(fold.Replace(strings.ToLower(choice))))
		if d <= limit {
			best = choice
			limit = d - 1
		}
	}
	return best
}

// editDistance counts the insertions, deletions, changes and swaps of neighbours that turn a into b.
func editDistance(a, b []rune) int {
	var twoAbove, above []int
	for i := range len(a) + 1 {
		row := make([]int, len(b)+1)
		for j := range row {
			switch {
			case i == 0 || j == 0:
				row[j] = i + j
			case a[i-1] == b[j-1]:
				row[j] = above[j-1]
			case i > 1 && j > 1 && a[i-1] == b[j-2] && a[i-2] == b[j-1]:
				row[j] = 1 + min(above[j], row[j-1], twoAbove[j-2])
			default:
				row[j] = 1 + min(above[j], row[j-1], above[j-1])
			}
		}
		twoAbove, above = above, row
	}
	return above[len(b)]
}

// failMissingSecret reports a secret that is missing, except in a rehearsal. A program may take the secret from a
// variable that is not set in its tests.
func (s *section) failMissingSecret(key, message string) {
	if !s.report.rehearsal {
		s.fail(key, "%s", message)
	}
}
