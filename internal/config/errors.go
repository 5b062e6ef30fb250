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

// sectionID names the nth server, model or token. The zero ID is the top level.
type sectionID struct {
	kind  string
	index int
}

// section is the top level of a configuration, or one server, model or token.
type section struct {
	report *report
	label  string
	line   int
	lines  map[string]int  // of the keys that the file gives
	faulty map[string]bool // keys that have been reported

	isDefaults bool     // no key is required here, and only a model can tell whether one has an effect
	inherited  []string // the keys that a model takes from the defaults
	idle       []string // the keys that have no effect
}

func newReport(file string) *report {
	return &report{file: file, sections: map[sectionID]*section{}}
}

func (r *report) top() *section { return r.section("", 0, "") }

func (r *report) defaults() *section {
	s := r.section("defaults", 0, "")
	s.label, s.isDefaults = "defaults", true
	return s
}

func (r *report) section(kind string, index int, name string) *section {
	id := sectionID{kind, index}
	if s := r.sections[id]; s != nil {
		return s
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

// failIdle reports a key that has no effect on a model. A default of that kind is left out instead.
func (s *section) failIdle(key, format string, args ...any) {
	if !s.isDefaults {
		s.idle = append(s.idle, key)
		s.fail(key, format, args...)
	}
}

// hint suggests the choice nearest to a mistyped word, or else lists them all.
func hint(word string, choices []string) string {
	if near := nearest(word, choices); near != "" {
		return fmt.Sprintf("did you mean %q?", near)
	}
	return "choose from " + strings.Join(choices, ", ")
}

// nearest returns the choice that word is probably a slip for, if there is one.
func nearest(word string, choices []string) string {
	fold := strings.NewReplacer("_", "", "-", "")
	typed := []rune(fold.Replace(strings.ToLower(word)))
	best, limit := "", min(max(len(typed)/3, 1), 3)
	for _, choice := range choices {
		if d := distance(typed, []rune(fold.Replace(strings.ToLower(choice)))); d <= limit {
			best, limit = choice, d-1
		}
	}
	return best
}

// distance counts the insertions, deletions, changes and swaps from a to b.
func distance(a, b []rune) int {
	var before, above []int
	for i := range len(a) + 1 {
		row := make([]int, len(b)+1)
		for j := range row {
			switch {
			case i == 0 || j == 0:
				row[j] = i + j
			case a[i-1] == b[j-1]:
				row[j] = above[j-1]
			case i > 1 && j > 1 && a[i-1] == b[j-2] && a[i-2] == b[j-1]:
				row[j] = 1 + min(above[j], row[j-1], before[j-2])
			default:
				row[j] = 1 + min(above[j], row[j-1], above[j-1])
			}
		}
		before, above = above, row
	}
	return above[len(b)]
}

// failWithoutSecret is fail for a secret that is missing. A program may take that from a variable which its tests lack.
func (s *section) failWithoutSecret(key, message string) {
	if !s.report.rehearsal {
		s.fail(key, "%s", message)
	}
}
