package css

import (
	"cmp"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/andybalholm/cascadia"
	"github.com/tdewolff/parse/v2/css"
	"golang.org/x/net/html"
)

// What each part of a selector adds to its specificity.
const (
	typeWeight  = 1
	classWeight = 1 << 10
	idWeight    = 1 << 20
)

// selector is one of a rule's list. Cascadia matches ids, attributes and escaped names. The
// rest is done here: it has no answer for a state such as :hover, and takes more
// than linear time over combinators and :nth-child.
type selector struct {
	text          string
	subject       *compound
	specificity   int
	pseudoElement bool

	rule     *rule
	promoted []bool // for each of the rule's declarations
}

// compound is what lies between two combinators.
type compound struct {
	tests []test
	// names are its type, .classes and #id.
	names      []string
	bits       uint64 // of those, which rule most elements out at once
	combinator byte   // that joins it to the one before
	before     *compound
	// byClient is set if mail clients add such an element around the mail.
	byClient bool
	reached  map[*element]match // see [compound.reachFar]
}

var (
	states = setOf(`link visited any-link hover active focus focus-within focus-visible target
		checked enabled disabled required optional valid invalid placeholder-shown open`)
	pseudoElements = setOf("before after first-line first-letter marker placeholder selection")
	clientMarkup   = regexp.MustCompile(`^(\[(data-ogs[bc]|data-outlook-cycle|owa)\b|#MessageViewBody$|` +
		`\.moz-text-html$)`)
)

// parseSelectors fails if any is not understood, since a client may then drop them all.
func parseSelectors(ts tokens, depth int) (list []*selector, ok bool) {
	for one := range ts.split(css.CommaToken) {
		s := &selector{text: one.String()}
		if depth > maxNesting || len(one) > maxSelector || one.isBroken() || !s.parse(one, depth) {
			return nil, false
		}
		list = append(list, s)
	}
	return list, true
}

func (s *selector) parse(ts tokens, depth int) (ok bool) {
	s.subject = &compound{}
	for len(ts) > 0 {
		c, n := s.subject, 1
		switch t := ts[0]; {
		case t.kind == css.WhitespaceToken && len(c.tests) == 0:
		case s.pseudoElement:
			return false
		case t.kind == css.WhitespaceToken:
			s.subject = &compound{before: c, combinator: ' '}
		case t.text == ">" || t.text == "+" || t.text == "~":
			if len(c.tests) > 0 {
				s.subject = &compound{before: c}
			} else if c.combinator != ' ' {
				return false
			}
			// Gmail turns the body into a div, and puts a u before it.
			s.subject.combinator = t.text[0]
			s.subject.byClient = t.text != ">" && slices.Equal(s.subject.before.names, []string{"u"})
		case t.kind == css.ColonToken:
			n = s.parsePseudo(ts, depth)
		default:
			n = s.parseSimple(ts)
		}
		if n == 0 {
			return false
		}
		ts = ts[n:]
	}
	return len(s.subject.tests) > 0
}

// parseSimple returns how many tokens it took, which is none if they are no simple selector.
func (s *selector) parseSimple(ts tokens) (n int) {
	c, weight := s.subject, classWeight
	n = ts[0].size
	switch {
	case ts[0].text == "*" && len(c.tests) == 0:
		weight = 0
	case ts[0].kind == css.IdentToken && len(c.tests) == 0:
		weight = typeWeight
	case ts[0].kind == css.HashToken && !strings.ContainsAny(ts[0].text[1:2], "0123456789"):
		weight = idWeight
	case ts[0].text == "." && len(ts) > 1 && ts[1].kind == css.IdentToken:
		n = 2
	case ts[0].kind != css.LeftBracketToken:
		return 0
	}
	text := ts[:n].String()
	if weight == typeWeight {
		text = strings.ToLower(text)
	}
	if !strings.ContainsAny(text, `*[\`) {
		c.names = append(c.names, text)
	}
	c.byClient = c.byClient || clientMarkup.MatchString(text)
	return s.add(simpleTest(text, weight), weight, n)
}

// simpleTest answers itself for a type or a class, which nearly all selectors are made of.
func simpleTest(text string, weight int) test {
	switch class, isClass := strings.CutPrefix(text, "."); {
	case strings.Contains(text, `\`):
	case weight == typeWeight:
		return func(e *element, _ *budget) match { return matchIf(e.name == text) }
	case isClass:
		return func(e *element, b *budget) match {
			return matchIf(b.spend(len(e.classes)/8) && slices.Contains(e.classes, class))
		}
	}
	return byCascadia(text)
}

// add passes n on if there is a test.
func (s *selector) add(t test, weight, n int) int {
	if t == nil {
		return 0
	}
	s.subject.tests = append(s.subject.tests, t)
	s.specificity += weight
	return n
}

func byCascadia(text string) test {
	simple, err := cascadia.Parse(text)
	if err != nil {
		return nil
	}
	node := &html.Node{Type: html.ElementNode}
	return func(e *element, _ *budget) match {
		node.Data, node.Attr = e.name, nil
		if e.tag != nil {
			node.Attr = e.tag.attributes
		}
		return matchIf(simple.Match(node))
	}
}

// inLanguage tries the nearest element that names its language.
func inLanguage(own test) test {
	if own == nil {
		return nil
	}
	return func(e *element, b *budget) match {
		for ; e != nil && b.spend(1); e = e.parent {
			isLang := func(a html.Attribute) bool { return a.Key == "lang" }
			if e.tag != nil && slices.ContainsFunc(e.tag.attributes, isLang) {
				return own(e, b)
			}
		}
		return no
	}
}

func (s *selector) parsePseudo(ts tokens, depth int) (n int) {
	colons := 1
	if len(ts) > 1 && ts[1].kind == css.ColonToken {
		colons = 2
	}
	if len(ts) == colons {
		return 0
	}
	name, n := strings.ToLower(ts[colons].text), colons+ts[colons].size
	if pseudoElements[name] && depth == 0 {
		s.pseudoElement = true
		return s.add(always(no), typeWeight, n)
	} else if colons == 2 {
		return 0
	}
	switch name {
	case "root":
		return s.add(func(e *element, _ *budget) match { return matchIf(e.parent == nil) }, classWeight, n)
	case "lang(":
		return s.add(inLanguage(byCascadia(ts[:n].String())), classWeight, n)
	case "empty":
		return s.add(func(e *element, _ *budget) match { return matchIf(e.last == nil && !e.hasText) }, classWeight, n)
	case "not(", "is(", "where(", "has(":
		t, weight := logical(name, ts[1:].inside(), depth+1)
		return s.add(t, weight, n)
	}
	if states[name] {
		return s.add(always(maybe), classWeight, n)
	} else if ts[1].kind == css.FunctionToken {
		return s.add(positional(name, ts[1:].inside().String()), classWeight, n)
	}
	return s.add(positional(name, ""), classWeight, n)
}

func logical(name string, arguments tokens, depth int) (_ test, weight int) {
	arguments = arguments.trim()
	if name == "has(" && len(arguments) > 0 && strings.Contains(">+~", arguments[0].text) {
		arguments = arguments[1:]
	}
	list, ok := parseSelectors(arguments, depth)
	if !ok {
		return nil, 0
	}
	for _, s := range list {
		weight = max(weight, s.specificity)
	}
	anyOf := func(e *element, b *budget) (best match) {
		for _, s := range list {
			best = max(best, s.subject.match(e, b))
		}
		return best
	}
	switch name {
	case "not(":
		return func(e *element, b *budget) match { return yes - anyOf(e, b) }, weight
	case "has(": // left to the client, since few have it
		return always(maybe), weight
	case "where(":
		return anyOf, 0
	}
	return anyOf, weight
}

var (
	positionName = regexp.MustCompile(`^(?:(first|last|only)-(?:child|(of-type))|` +
		`(nth|nth-last)-(?:child|(of-type))\()$`)
	anPlusB = regexp.MustCompile(`^(?:([+-]?)(\d{0,6})n([+-]\d{1,6})?|([+-]?\d{1,6}))$`)
)

// positional returns the test for :first-child, :nth-of-type and their kin, or nil.
func positional(name, formula string) test {
	m := positionName.FindStringSubmatch(name)
	if m == nil {
		return nil
	}
	which, ofType := m[1]+m[3], m[2]+m[4] != ""
	step, offset, ok := 0, 1, true
	if m[3] != "" {
		step, offset, ok = parseFormula(formula)
	}
	if !ok {
		return nil
	}
	fits := func(n int) bool { return n == offset || step != 0 && (n-offset)%step == 0 && (n-offset)/step > 0 }
	return func(e *element, _ *budget) match {
		e.place()
		at := e.amongAll
		if ofType {
			at = e.amongType
		}
		switch which {
		case "first", "nth":
			return matchIf(fits(int(at.fromStart)))
		case "last", "nth-last":
			return matchIf(fits(int(at.fromEnd)))
		}
		return matchIf(at == position{1, 1})
	}
}

func parseFormula(text string) (step, offset int, ok bool) {
	text = strings.NewReplacer(" ", "", "odd", "2n+1", "even", "2n").Replace(strings.ToLower(text))
	m := anPlusB.FindStringSubmatch(text)
	if m == nil {
		return 0, 0, false
	}
	if m[4] == "" {
		step, _ = strconv.Atoi(m[1] + cmp.Or(m[2], "1"))
	}
	offset, _ = strconv.Atoi(cmp.Or(m[3], m[4], "0"))
	return step, offset, true
}
