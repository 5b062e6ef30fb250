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
	maxNestedRules = 2000 // each repeats its parent's selector, so no more are read once a sheet has this many rules
)

// span is a part of the page's source.
type span struct{ from, to int }

// sheet is a style element.
type sheet struct {
	text span
	// conditions are at-rules that stand for what limits the whole sheet.
	conditions []string
	// forOutlook is set on a sheet inside a conditional comment. ignored is set on one whose author has asked,
	// with data-premailer="ignore", that it not be inlined.
	forOutlook, ignored bool

	rules []*rule
	end   int // where its last complete statement ends, and new rules can go
}

// inlinable is true of a sheet that every client obeys, and that may be edited.
func (s *sheet) inlinable() bool { return len(s.conditions) == 0 && !s.forOutlook && !s.ignored }

type rule struct {
	sheet        *sheet
	text         span
	conditions   []string // the at-rules around it, outermost first
	selectors    []*selector
	declarations []declaration
	// stays is set if the rule must stay in its sheet, because the style attributes do not say all that it does.
	stays         bool
	setsVariables bool
}

func (r *rule) inlinable() bool { return r.sheet.inlinable() && len(r.conditions) == 0 }

// read parses the rules that could compete with a style attribute. It skips what it does not understand, which
// therefore stays in the sheet.
func (s *sheet) read(ts tokens, conditions []string) {
	for len(ts) > 0 {
		kind := ts[0].kind
		if kind == css.WhitespaceToken || kind == css.CDOToken || kind == css.CDCToken {
			ts = ts[1:]
			continue
		}
		from := s.text.from + ts[0].at
		atRule := ts[0].kind == css.AtKeywordToken
		ends := []css.TokenType{css.LeftBraceToken}
		if atRule {
			ends = append(ends, css.SemicolonToken)
		}
		n := ts.find(ends...)
		if n == len(ts) {
			return
		}
		prelude := ts[:n].trim()
		block := ts[n : n+ts[n].size]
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

// add parses a rule's selectors and declarations, and adds the rule to the sheet if the selectors are understood.
func (s *sheet) add(added *rule, prelude, block tokens) {
	selectors, ok := parseSelectors(prelude, 0)
	if !ok {
		return
	}
	var whole bool
	added.selectors = selectors
	added.declarations, whole = parseDeclarations(block)
	hasImportant := slices.ContainsFunc(added.declarations, func(d declaration) bool { return d.important })
	added.stays = added.stays || !whole || hasImportant
	added.setsVariables = slices.ContainsFunc(added.declarations, func(d declaration) bool { return d.isVariable() })
	for _, one := range selectors {
		one.rule = added
		one.promoted = make([]bool, len(added.declarations))
	}
	s.rules = append(s.rules, added)
	if !whole && len(prelude) <= maxSelector {
		s.addNested(added, prelude, block)
	}
}

// addNested adds the rules that are nested inside another. The outer rule stays in the sheet.
func (s *sheet) addNested(outer *rule, selector, block tokens) {
	for ts := range block.split(css.SemicolonToken) {
		for n := ts.find(css.LeftBraceToken); n < len(ts); n = ts.find(css.LeftBraceToken) {
			prelude := ts[:n].trim()
			inside := ts[n : n+ts[n].size]
			nested := &rule{sheet: s, conditions: outer.conditions, stays: true}
			ts = ts[n+len(inside):]
			switch {
			case len(s.rules) > maxNestedRules,
				len(prelude) == 0 || len(prelude) > maxSelector || len(nested.conditions) >= maxNesting:
			case isCondition(prelude[0].text):
				nested.conditions = append(slices.Clip(nested.conditions), prelude.String())
				s.add(nested, selector, inside.inside())
			default:
				s.add(nested, unnestSelectors(selector, prelude), inside.inside())
			}
		}
	}
}

// unnestSelectors rewrites a nested list of selectors so that it needs no outer rule.
func unnestSelectors(outer, nested tokens) tokens {
	parent := ":is(" + outer.String() + ")"
	var list []string
	for one := range nested.split(css.CommaToken) {
		text := one.String()
		if strings.Contains(text, "&") {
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
	// narrow is set if the property is in the table of that name.
	narrow bool
}

func (d *declaration) String() string { return d.name + ":" + d.value }

func (d *declaration) isVariable() bool { return strings.HasPrefix(d.name, "--") }

// parseDeclarations returns a block's declarations, and whether the block holds nothing else.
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

func parseDeclaration(ts tokens) (decl declaration, ok bool) {
	colon := ts.find(css.ColonToken)
	name := ts[:colon].trim()
	if colon == len(ts) || len(name) != 1 || ts.find(css.LeftBraceToken) < len(ts) || ts.isBroken() {
		return decl, false
	}
	decl.name = name[0].text
	switch name[0].kind {
	case css.IdentToken:
		decl.name = strings.ToLower(decl.name)
	case css.CustomPropertyNameToken:
	default:
		return decl, false
	}
	value := ts[colon+1:].trim()
	last := len(value) - 1
	if last > 0 && strings.EqualFold(value[last].text, "important") {
		rest := value[:last].trim()
		if rest[len(rest)-1].text == "!" {
			value = rest[:len(rest)-1].trim()
			decl.important = true
		}
	}
	decl.value = value.String()
	decl.family, decl.narrow = familyOf(decl.name)
	return decl, len(value) > 0
}

func (ts tokens) isBroken() bool {
	return slices.ContainsFunc(ts, func(t token) bool { return t.broken || t.text == `\` })
}
