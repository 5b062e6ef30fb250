package bounce

import (
	"regexp"
	"regexp/syntax"
	"slices"
	"strings"
	"sync"

	"github.com/mailpool/mailpool/internal/lazyregexp"
)

// anyOf returns a regexp that matches any of the patterns. It is compiled at first use, since most programs never
// meet a bounce.
func anyOf(patterns ...string) func() *regexp.Regexp {
	return lazyregexp.New(strings.Join(patterns, "|"))
}

// phrases are the many ways in which servers say one thing. As one regexp, each would be tried
// at every letter of a reply. So they are kept apart, and one is tried only if the reply has its words.
type phrases []phrase

type phrase struct {
	parsed   func() *syntax.Regexp
	compiled func() *regexp.Regexp
}

func phrasesOf(patterns ...string) (all phrases) {
	for _, pattern := range patterns {
		parsed := sync.OnceValue(func() *syntax.Regexp {
			tree, err := syntax.Parse(pattern, syntax.Perl)
			if err != nil {
				panic(err) // the patterns are constants
			}
			return tree
		})
		all = append(all, phrase{parsed: parsed, compiled: lazyregexp.New(pattern)})
	}
	return all
}

// occurIn reports whether any of the phrases matches a text.
func (all phrases) occurIn(text string) bool {
	return slices.ContainsFunc(all, func(p phrase) bool {
		return hasLiterals(text, p.parsed()) && p.compiled().MatchString(text)
	})
}

// hasLiterals is a quick test of whether pattern could match text. It is false only if text lacks a literal that
// pattern requires.
func hasLiterals(text string, pattern *syntax.Regexp) bool {
	has := func(part *syntax.Regexp) bool { return hasLiterals(text, part) }
	lacks := func(part *syntax.Regexp) bool { return !hasLiterals(text, part) }
	switch pattern.Op {
	case syntax.OpLiteral:
		return pattern.Flags&syntax.FoldCase != 0 || strings.Contains(text, string(pattern.Rune))
	case syntax.OpConcat, syntax.OpCapture, syntax.OpPlus:
		return !slices.ContainsFunc(pattern.Sub, lacks)
	case syntax.OpAlternate:
		return slices.ContainsFunc(pattern.Sub, has)
	default:
		return true
	}
}
