// Package regex matches the regular expressions of java.util.regex.
//
// Templates use look-around and back-references, which the standard library lacks and which
// need backtracking. A backtracking match can take for ever, so each is given a budget of steps,
// which comes out of the template's own. The backtracking libraries for Go speak other dialects
// (.NET's, JavaScript's) and stop by the clock if at all, so that a template would pass on an
// idle machine and fail on a busy one.
package regex

import (
	"errors"
	"unicode/utf8"
)

// maxDepth bounds the recursion of a match, which grows with each repetition of a group.
const maxDepth = 20_000

// ErrBudget says that a match was given up as too costly.
var ErrBudget = errors.New("the regular expression takes too many steps")

// Flags change how a pattern matches.
type Flags uint8

// The flags, which a pattern can also set with (?imsx).
const (
	IgnoreCase Flags = 1 << iota
	Multiline
	DotAll
	Comments
	unicodeClasses
)

// Regexp is a compiled pattern. It is safe for concurrent use.
type Regexp struct {
	start  matcher
	groups int // with group 0, the whole match
	loops  int
	names  map[string]int
}

// GroupNamed returns the number of (?<name>…), or -1.
func (re *Regexp) GroupNamed(name string) int {
	if group, ok := re.names[name]; ok {
		return group
	}
	return -1
}

// Match holds the start and end offset of each group, or -1 twice for one that took no part.
type Match []int

// Find returns the first match at or after an offset, or nil. It takes its steps off *budget.
func (re *Regexp) Find(text string, from int, budget *int) (Match, error) {
	m := re.newMachine(text, budget)
	for from <= len(text) && *budget >= 0 {
		if m.matchAt(re, from) {
			return m.groups, nil
		}
		_, size := utf8.DecodeRuneInString(text[from:])
		from += max(size, 1)
	}
	return nil, m.err()
}

// MatchWhole returns the match that spans all of text, or nil. It takes its steps off *budget.
func (re *Regexp) MatchWhole(text string, budget *int) (Match, error) {
	m := re.newMachine(text, budget)
	m.mustReachEnd = true
	if m.matchAt(re, 0) {
		return m.groups, nil
	}
	return nil, m.err()
}

// machine is the state of one search.
type machine struct {
	text         string
	groups       Match
	opened       []int // where each group that is being matched began
	loops        []loopState
	anchor       int // where a look-behind must end, or where an atomic group ended
	mustReachEnd bool
	budget       *int
	depth        int
}

type loopState struct{ count, lastStart int }

func (re *Regexp) newMachine(text string, budget *int) *machine {
	*budget -= re.groups + re.loops
	m := &machine{
		text: text, budget: budget,
		groups: make(Match, 2*re.groups), opened: make([]int, re.groups), loops: make([]loopState, re.loops),
	}
	for i := range m.groups {
		m.groups[i] = -1
	}
	return m
}

func (m *machine) matchAt(re *Regexp, at int) bool {
	m.groups[0] = at
	return m.try(re.start, at) && *m.budget >= 0
}

// try runs a matcher, at the cost of a step. Once the budget is spent, nothing matches.
func (m *machine) try(next matcher, at int) bool {
	*m.budget--
	if m.depth == maxDepth {
		*m.budget = -1
	}
	if *m.budget < 0 {
		return false
	}
	m.depth++
	matched := next(m, at)
	m.depth--
	return matched
}

func (m *machine) err() error {
	if *m.budget < 0 {
		return ErrBudget
	}
	return nil
}
