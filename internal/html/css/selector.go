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

// selector is one selector of a rule's list. The cascadia library matches ids, attributes and escaped names.
// The rest is done here, because cascadia has no answer for a state such as :hover, and takes more than linear
// time over combinators and :nth-child.
type selector struct {
	text          string
	subject       *compound // the last compound, which the styled element itself must match
	specificity   int
	pseudoElement bool

	rule     *rule
	promoted []bool // for each of the rule's declarations
}

// compound is what lies between two combinators.
type compound struct {
	tests []elementTest
	// names are its type, .classes and #id.
	names      []string
	bits       uint64 // the bits of those names, which rule most elements out at once
	combinator byte   // what joins it to the compound before
	before     *compound
	// byClient is set if mail clients add such an element around the mail.
	byClient      bool
	cachedMatches map[*element]verdict // see [compound.matchAlongCached]
}

var (
	states = setOf(`link visited any-link hover active focus focus-within focus-visible target
		checked enabled disabled required optional valid invalid placeholder-shown open`)
	pseudoElements = setOf("before after first-line first-letter marker placeholder selection")
	// clientMarkup matches the attributes, ids and classes that mail clients add around a mail.
	clientMarkup = regexp.MustCompile(`^(\[(data-ogs[bc]|data-outlook-cycle|owa)\b|#MessageViewBody$|` +
		`\.moz-text-html$)`)
)

// parseSelectors parses a list of selectors. It fails if any is not understood, since a client may then drop all.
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
		current := s.subject
		taken := 1
		tok := ts[0]
		switch {
		case tok.kind == css.WhitespaceToken && len(current.tests) == 0:
		case s.pseudoElement:
			return false
		case tok.kind == css.WhitespaceToken:
			s.subject = &compound{before: current, combinator: ' '}
		case tok.text == ">" || tok.text == "+" || tok.text == "~":
			if len(current.tests) > 0 {
				s.subject = &compound{before: current}
			} else if current.combinator != ' ' {
				return false
			}
			// Gmail turns the body into a div, and puts a u before it.
			s.subject.combinator = tok.text[0]
			s.subject.byClient = tok.text != ">" && slices.Equal(s.subject.before.names, []string{"u"})
		case tok.kind == css.ColonToken:
			taken = s.parsePseudo(ts, depth)
		default:
			taken = s.parseSimple(ts)
		}
		if taken == 0 {
			return false
		}
		ts = ts[taken:]
	}
	return len(s.subject.tests) > 0
}

// parseSimple parses a type, class, id or attribute selector. It returns how many tokens it took, or 0 for none.
func (s *selector) parseSimple(ts tokens) (taken int) {
	current := s.subject
	weight := classWeight
	taken = ts[0].size
	switch {
	case ts[0].text == "*" && len(current.tests) == 0:
		weight = 0
	case ts[0].kind == css.IdentToken && len(current.tests) == 0:
		weight = typeWeight
	case ts[0].kind == css.HashToken && !strings.ContainsAny(ts[0].text[1:2], "0123456789"):
		weight = idWeight
	case ts[0].text == "." && len(ts) > 1 && ts[1].kind == css.IdentToken:
		taken = 2
	case ts[0].kind != css.LeftBracketToken:
		return 0
	}
	text := ts[:taken].String()
	if weight == typeWeight {
		text = strings.ToLower(text)
	}
	if !strings.ContainsAny(text, `*[\`) {
		current.names = append(current.names, text)
	}
	current.byClient = current.byClient || clientMarkup.MatchString(text)
	return s.add(simpleTest(text, weight), weight, taken)
}

// simpleTest returns the test for a simple selector. Nearly all are a type or a class, which are tested
// directly. The others go to cascadia.
func simpleTest(text string, weight int) elementTest {
	class, isClass := strings.CutPrefix(text, ".")
	switch {
	case strings.Contains(text, `\`):
	case weight == typeWeight:
		return func(e *element, _ *budget) verdict { return matchIf(e.name == text) }
	case isClass:
		return func(e *element, b *budget) verdict {
			return matchIf(b.spend(len(e.classes)/8) && slices.Contains(e.classes, class))
		}
	}
	return byCascadia(text)
}

// add adds a test to the current compound, and returns the number of tokens that it is given. If the test is
// nil, it returns 0 for a failure.
func (s *selector) add(t elementTest, weight, taken int) int {
	if t == nil {
		return 0
	}
	s.subject.tests = append(s.subject.tests, t)
	s.specificity += weight
	return taken
}

func byCascadia(text string) elementTest {
	simple, err := cascadia.Parse(text)
	if err != nil {
		return nil
	}
	node := &html.Node{Type: html.ElementNode}
	return func(e *element, _ *budget) verdict {
		node.Data = e.name
		node.Attr = nil
		if e.tag != nil {
			node.Attr = e.tag.attributes
		}
		return matchIf(simple.Match(node))
	}
}

// inLanguage makes the test for :lang(). It applies own to the nearest element that has a lang attribute.
func inLanguage(own elementTest) elementTest {
	if own == nil {
		return nil
	}
	return func(e *element, b *budget) verdict {
		for ; e != nil && b.spend(1); e = e.parent {
			isLang := func(a html.Attribute) bool { return a.Key == "lang" }
			if e.tag != nil && slices.ContainsFunc(e.tag.attributes, isLang) {
				return own(e, b)
			}
		}
		return no
	}
}

// parsePseudo parses a pseudo-class or a pseudo-element. It returns how many tokens it took, or 0 for a failure.
func (s *selector) parsePseudo(ts tokens, depth int) (taken int) {
	colons := 1
	if len(ts) > 1 && ts[1].kind == css.ColonToken {
		colons = 2
	}
	if len(ts) == colons {
		return 0
	}
	name := strings.ToLower(ts[colons].text)
	taken = colons + ts[colons].size
	if pseudoElements[name] && depth == 0 {
		s.pseudoElement = true
		return s.add(always(no), typeWeight, taken)
	}
	if colons == 2 {
		return 0
	}
	switch name {
	case "root":
		isRoot := func(e *element, _ *budget) verdict { return matchIf(e.parent == nil) }
		return s.add(isRoot, classWeight, taken)
	case "lang(":
		return s.add(inLanguage(byCascadia(ts[:taken].String())), classWeight, taken)
	case "empty":
		isEmpty := func(e *element, _ *budget) verdict { return matchIf(e.last == nil && !e.hasText) }
		return s.add(isEmpty, classWeight, taken)
	case "not(", "is(", "where(", "has(":
		t, weight := logical(name, ts[1:].inside(), depth+1)
		return s.add(t, weight, taken)
	}
	if states[name] {
		return s.add(always(maybe), classWeight, taken)
	}
	if ts[1].kind == css.FunctionToken {
		return s.add(positional(name, ts[1:].inside().String()), classWeight, taken)
	}
	return s.add(positional(name, ""), classWeight, taken)
}

// logical returns the test and the specificity of :not(), :is(), :where() or :has(). The test is nil for a failure.
func logical(name string, arguments tokens, depth int) (_ elementTest, weight int) {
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
	anyOf := func(e *element, b *budget) (best verdict) {
		for _, s := range list {
			best = max(best, s.subject.match(e, b))
		}
		return best
	}
	switch name {
	case "not(":
		return func(e *element, b *budget) verdict { return yes - anyOf(e, b) }, weight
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
func positional(name, formula string) elementTest {
	groups := positionName.FindStringSubmatch(name)
	if groups == nil {
		return nil
	}
	which := groups[1] + groups[3]
	ofType := groups[2]+groups[4] != ""
	step := 0
	offset := 1
	ok := true
	if groups[3] != "" {
		step, offset, ok = parseFormula(formula)
	}
	if !ok {
		return nil
	}
	fits := func(n int) bool { return n == offset || step != 0 && (n-offset)%step == 0 && (n-offset)/step > 0 }
	return func(e *element, _ *budget) verdict {
		e.findPositions()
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

// parseFormula reads the an+b of :nth-child() and its kin, as a step and an offset.
func parseFormula(text string) (step, offset int, ok bool) {
	text = strings.NewReplacer(" ", "", "odd", "2n+1", "even", "2n").Replace(strings.ToLower(text))
	groups := anPlusB.FindStringSubmatch(text)
	if groups == nil {
		return 0, 0, false
	}
	if groups[4] == "" {
		step, _ = strconv.Atoi(groups[1] + cmp.Or(groups[2], "1"))
	}
	offset, _ = strconv.Atoi(cmp.Or(groups[3], groups[4], "0"))
	return step, offset, true
}
