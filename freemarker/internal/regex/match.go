package regex

import (
	"slices"
	"strings"
	"unicode"
	"unicode/utf8"
)

// matcher reports whether the rest of the pattern matches from an offset.
type matcher func(m *machine, at int) bool

// piece is a part of a pattern, which becomes a matcher once it is told what follows it.
type piece func(next matcher) matcher

// set is a set of characters.
type set func(c rune) bool

// accept is the matcher that follows a whole pattern. It records where the match ends.
func accept(m *machine, at int) bool {
	m.groups[1] = at
	return at == len(m.text) || !m.mustReachEnd
}

func sequence(pieces []piece) piece {
	return func(next matcher) matcher {
		for _, p := range slices.Backward(pieces) {
			next = p(next)
		}
		return next
	}
}

func alternation(options []piece) piece {
	return func(next matcher) matcher {
		var matchers []matcher
		for _, option := range options {
			matchers = append(matchers, option(next))
		}
		return func(m *machine, at int) bool {
			return slices.ContainsFunc(matchers, func(option matcher) bool { return m.try(option, at) })
		}
	}
}

// countedSet is a set, with the steps that it takes to look a character up in it.
type countedSet struct {
	has  set
	cost int
}

// width returns the size of the character at an offset if it is in the set, or else 0.
func (s countedSet) width(m *machine, at int) int {
	*m.budget -= s.cost
	c, size := utf8.DecodeRuneInString(m.text[at:])
	if *m.budget >= 0 && s.has(c) {
		return size
	}
	return 0
}

func (s countedSet) one(next matcher) matcher {
	return func(m *machine, at int) bool {
		size := s.width(m, at)
		return size > 0 && m.try(next, at+size)
	}
}

// greedy repeats a set without recursion, so that .* can cross any length of text.
func (s countedSet) greedy(least, most int) piece {
	return func(next matcher) matcher {
		return func(m *machine, at int) bool {
			count := 0
			for ; count < most; count++ {
				size := s.width(m, at)
				if size == 0 {
					break
				}
				at += size
				*m.budget--
			}
			for ; count >= least; count-- {
				if m.try(next, at) {
					return true
				}
				_, size := utf8.DecodeLastRuneInString(m.text[:at])
				at -= size
			}
			return false
		}
	}
}

// lazy repeats a set as few times as it can, without recursion.
func (s countedSet) lazy(least, most int) piece {
	return func(next matcher) matcher {
		return func(m *machine, at int) bool {
			for count := 0; count < least || !m.try(next, at); count++ {
				size := s.width(m, at)
				*m.budget--
				if size == 0 || count == most {
					return false
				}
				at += size
			}
			return true
		}
	}
}

// repetition repeats any piece, counting in the machine's loop of the given number.
func repetition(body piece, loop, least, most int, isLazy bool) piece {
	return func(next matcher) matcher {
		var again matcher
		decide := func(m *machine, at int) bool {
			state := m.loops[loop]
			repeat := func() bool {
				m.loops[loop] = loopState{state.count + 1, at}
				matched := m.try(again, at)
				m.loops[loop] = state
				return matched
			}
			switch {
			case at == state.lastStart || state.count == most: // an empty round would repeat for ever
				return m.try(next, at)
			case state.count < least:
				return repeat()
			case isLazy:
				return m.try(next, at) || repeat()
			}
			return repeat() || m.try(next, at)
		}
		again = body(decide)
		return func(m *machine, at int) bool {
			outer := m.loops[loop]
			m.loops[loop] = loopState{lastStart: -1}
			matched := m.try(decide, at)
			m.loops[loop] = outer
			return matched
		}
	}
}

func capture(body piece, group int) piece {
	return func(next matcher) matcher {
		inside := body(func(m *machine, at int) bool {
			start, end := m.groups[2*group], m.groups[2*group+1]
			m.groups[2*group] = m.opened[group]
			m.groups[2*group+1] = at
			if m.try(next, at) {
				return true
			}
			m.groups[2*group], m.groups[2*group+1] = start, end
			return false
		})
		return func(m *machine, at int) bool {
			outer := m.opened[group]
			m.opened[group] = at
			matched := m.try(inside, at)
			m.opened[group] = outer
			return matched
		}
	}
}

func backReference(group int, ignoreCase bool) piece {
	return func(next matcher) matcher {
		return func(m *machine, at int) bool {
			if 2*group >= len(m.groups) || m.groups[2*group] < 0 {
				return false
			}
			want := m.text[m.groups[2*group]:m.groups[2*group+1]]
			got := m.text[at:min(at+len(want), len(m.text))]
			*m.budget -= len(got) / 8
			return (got == want || ignoreCase && strings.EqualFold(got, want)) && m.try(next, at+len(got))
		}
	}
}

// atomic matches its body once, and never backtracks into it.
func atomic(body piece) piece {
	return func(next matcher) matcher {
		inside := body(func(m *machine, at int) bool {
			m.anchor = at
			return true
		})
		return func(m *machine, at int) bool {
			outer := m.anchor
			matched := m.try(inside, at)
			at, m.anchor = m.anchor, outer
			return matched && m.try(next, at)
		}
	}
}

// assertion goes on, without consuming anything, where a test gives the wanted answer.
func assertion(test matcher, want bool) piece {
	return func(next matcher) matcher {
		return func(m *machine, at int) bool { return m.try(test, at) == want && m.try(next, at) }
	}
}

func lookAhead(body piece) matcher { return body(func(*machine, int) bool { return true }) }

// lookBehind matches if the body ends at the offset. It tries each start up to reach characters before that.
func lookBehind(body piece, reach int) matcher {
	inside := body(func(m *machine, at int) bool { return at == m.anchor })
	return func(m *machine, at int) bool {
		defer func(outer int) { m.anchor = outer }(m.anchor)
		m.anchor = at
		for back := 0; !m.try(inside, at); back++ {
			if back == reach || at == 0 || *m.budget < 0 {
				return false
			}
			_, size := utf8.DecodeLastRuneInString(m.text[:at])
			at -= size
		}
		return true
	}
}

func atStart(_ *machine, at int) bool { return at == 0 }
func atEnd(m *machine, at int) bool   { return at == len(m.text) }

func withinCRLF(m *machine, at int) bool { return at > 0 && strings.HasPrefix(m.text[at-1:], "\r\n") }

func atLineStart(m *machine, at int) bool {
	before, _ := utf8.DecodeLastRuneInString(m.text[:at])
	return !atEnd(m, at) && (at == 0 || isLineBreak(before) && !withinCRLF(m, at))
}

func atLineEnd(m *machine, at int) bool {
	after, _ := utf8.DecodeRuneInString(m.text[at:])
	return atEnd(m, at) || isLineBreak(after) && !withinCRLF(m, at)
}

func atLastLineEnd(m *machine, at int) bool {
	_, size := utf8.DecodeRuneInString(m.text[at:])
	return atLineEnd(m, at) && (atEnd(m, at+size) || m.text[at:] == "\r\n")
}

func atWordEdge(m *machine, at int) bool {
	before, _ := utf8.DecodeLastRuneInString(m.text[:at])
	after, _ := utf8.DecodeRuneInString(m.text[at:])
	return isWordChar(before) != isWordChar(after)
}

func isWordChar(c rune) bool  { return c == '_' || unicode.IsLetter(c) || unicode.IsDigit(c) }
func isLineBreak(c rune) bool { return strings.ContainsRune("\n\r\u0085\u2028\u2029", c) }
