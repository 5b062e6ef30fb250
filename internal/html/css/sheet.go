package css

import (
	"slices"
	"strings"

	"github.com/tdewolff/parse/v2/css"
)

// maxNesting bounds at-rules, selectors and variables within one another.
const maxNesting = 16

const (
	maxSelector    = 256  // tokens
	maxNestedRules = 2000 // each repeats its parent's selector, so none is read in a sheet with more
)

// span is a part of the page's source.
type span struct{ from, to int }

// sheet is a style element.
type sheet struct {
	text span
	// conditions are at-rules that stand for what limits the whole sheet.
	conditions []string
	// forOutlook is set on one inside a comment, and ignored on one that its author keeps from us.
	forOutlook, ignored bool

	rules []*rule
	end   int // of its last whole statement
}

// inlinable is true of a sheet that every client obeys, and that may be edited.
func (s *sheet) inlinable() bool { return len(s.conditions) == 0 && !s.forOutlook && !s.ignored }

type rule struct {
	sheet        *sheet
	text         span
	conditions   []string // the at-rules around it, outermost first
	selectors    []*selector
	declarations []declaration
	// stays is set if the style attributes do not say all that it does.
	stays         bool
	setsVariables bool
}

func (r *rule) inlinable() bool { return r.sheet.inlinable() && len(r.conditions) == 0 }

// read takes in the rules that could compete with a style attribute. What it
// does not understand it passes over, and so that stays in the sheet.
func (s *sheet) read(ts tokens, conditions []string) {
	for len(ts) > 0 {
		if kind := ts[0].kind; kind == css.WhitespaceToken || kind == css.CDOToken || kind == css.CDCToken {
			ts = ts[1:]
			continue
		}
		from := s.text.from + ts[0].at
		atRule, ends := ts[0].kind == css.AtKeywordToken, []css.TokenType{css.LeftBraceToken}
		if atRule {
			ends = append(ends, css.SemicolonToken)
		}
		n := ts.find(ends...)
		if n == len(ts) {
			return
		}
		prelude, block := ts[:n].trim(), ts[n:n+ts[n].size]
		ts = ts[n+len(block):]
		text := span{from, s.text.from + block[len(block)-1].at + 1}
		if !atRule {
			s.add(&rule{sheet: s, text: text, conditions: conditions, stays: block[0].broken}, prelude, block.inside())
		} else if len(block) > 1 && len(conditions) < maxNesting && isCondition(prelude[0].text) {
			s.read(block.inside(), append(slices.Clip(conditions), prelude.String()))
		}
		if len(conditions) == 0 && !block[0].broken {
			s.end = text.to
		}
	}
}

func isCondition(atKeyword string) bool {
	return slices.Contains([]string{"@media", "@supports", "@container"}, strings.ToLower(atKeyword))
}

func (s *sheet) add(r *rule, prelude, block tokens) {
	selectors, ok := parseSelectors(prelude, 0)
	if !ok {
		return
	}
	var whole bool
	r.selectors = selectors
	r.declarations, whole = parseDeclarations(block)
	r.stays = r.stays || !whole || slices.ContainsFunc(r.declarations, func(d declaration) bool { return d.important })
	r.setsVariables = slices.ContainsFunc(r.declarations, func(d declaration) bool { return d.isVariable() })
	for _, one := range selectors {
		one.rule, one.promoted = r, make([]bool, len(r.declarations))
	}
	s.rules = append(s.rules, r)
	if !whole && len(prelude) <= maxSelector {
		s.addNested(r, prelude, block)
	}
}

// addNested takes in the rules inside another, which stays in the sheet.
func (s *sheet) addNested(outer *rule, selector, block tokens) {
	for ts := range block.split(css.SemicolonToken) {
		for n := ts.find(css.LeftBraceToken); n < len(ts); n = ts.find(css.LeftBraceToken) {
			prelude, inside := ts[:n].trim(), ts[n:n+ts[n].size]
			r := &rule{sheet: s, conditions: outer.conditions, stays: true}
			ts = ts[n+len(inside):]
			switch {
			case len(s.rules) > maxNestedRules,
				len(prelude) == 0 || len(prelude) > maxSelector || len(r.conditions) >= maxNesting:
			case isCondition(prelude[0].text):
				r.conditions = append(slices.Clip(r.conditions), prelude.String())
				s.add(r, selector, inside.inside())
			default:
				s.add(r, within(selector, prelude), inside.inside())
			}
		}
	}
}

// within writes a nested selector list by itself.
func within(outer, nested tokens) tokens {
	parent := ":is(" + outer.String() + ")"
	var list []string
	for one := range nested.split(css.CommaToken) {
		if text := one.String(); strings.Contains(text, "&") {
			list = append(list, strings.Replace(text, "&", parent, 2))
		} else {
			list = append(list, parent+" "+text)
		}
	}
	return tokenize(strings.Join(list[:min(len(list), 8)], ","))
}

type declaration struct {
	name, value string
	important   bool
	family      string
	// narrow is set if no other narrow property of its family sets what it does.
	narrow bool
}

func (d *declaration) String() string { return d.name + ":" + d.value }

func (d *declaration) isVariable() bool { return strings.HasPrefix(d.name, "--") }

// parseDeclarations reports whether they were all that the block holds.
func parseDeclarations(block tokens) (all []declaration, whole bool) {
	whole = true
	for ts := range block.split(css.SemicolonToken) {
		if d, ok := parseDeclaration(ts); ok {
			all = append(all, d)
		} else if len(ts) > 0 {
			whole = false
		}
	}
	return all, whole
}

func parseDeclaration(ts tokens) (d declaration, ok bool) {
	colon := ts.find(css.ColonToken)
	name := ts[:colon].trim()
	if colon == len(ts) || len(name) != 1 || ts.find(css.LeftBraceToken) < len(ts) || ts.isBroken() {
		return d, false
	}
	d.name = name[0].text
	switch name[0].kind {
	case css.IdentToken:
		d.name = strings.ToLower(d.name)
	case css.CustomPropertyNameToken:
	default:
		return d, false
	}
	value := ts[colon+1:].trim()
	if last := len(value) - 1; last > 0 && strings.EqualFold(value[last].text, "important") {
		if rest := value[:last].trim(); rest[len(rest)-1].text == "!" {
			value, d.important = rest[:len(rest)-1].trim(), true
		}
	}
	d.value = value.String()
	d.family, d.narrow = familyOf(d.name)
	return d, len(value) > 0
}

func (ts tokens) isBroken() bool {
	return slices.ContainsFunc(ts, func(t token) bool { return t.broken || t.text == `\` })
}
