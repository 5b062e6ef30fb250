package css

import (
	"cmp"
	"slices"
)

// verdict says whether a selector applies to an element. With maybe, only the client can tell. The order lets
// min serve as "and", and max as "or".
type verdict int8

const (
	no verdict = iota
	maybe
	yes
)

// elementTest is one condition of a selector, such as a class or :first-child.
type elementTest func(*element, *budget) verdict

func always(m verdict) elementTest { return func(*element, *budget) verdict { return m } }

func matchIf(matches bool) verdict {
	if matches {
		return yes
	}
	return no
}

// budget is the number of steps that a page may still take. It is negative once the page has taken too many.
type budget int

// spend takes steps from the budget, and reports whether there were enough.
func (b *budget) spend(steps int) bool {
	*b -= budget(steps)
	return *b >= 0
}

// match tests an element against a compound, and its ancestors or siblings against the compounds before that.
func (c *compound) match(elem *element, steps *budget) verdict {
	if elem == nil || !steps.spend(len(c.tests)) || elem.bits&c.bits != c.bits {
		return no
	}
	result := yes
	for _, test := range c.tests {
		result = min(result, test(elem, steps))
		if result == no {
			return no
		}
	}
	if c.byClient && elem.name == "body" && (c.combinator == '+' || c.combinator == '~') {
		return maybe
	}
	switch c.combinator {
	case '>':
		return min(result, c.before.match(elem.parent, steps))
	case '+':
		return min(result, c.before.match(elem.previous, steps))
	case ' ':
		return min(result, c.before.matchAlong(elem, func(e *element) *element { return e.parent }, steps))
	case '~':
		return min(result, c.before.matchAlong(elem, func(e *element) *element { return e.previous }, steps))
	}
	return result
}

// matchAlong returns the best match among the elements that next leads to: ancestors or earlier siblings. Most
// such walks are short, and cheaper to repeat than to remember.
func (c *compound) matchAlong(elem *element, next func(*element) *element, remaining *budget) (best verdict) {
	for steps := 0; c.before == nil && steps < maxShortWalk && next(elem) != nil; steps++ {
		elem = next(elem)
		best = max(best, c.match(elem, remaining))
		if best == yes {
			return yes
		}
	}
	return max(best, c.matchAlongCached(elem, next, remaining))
}

// maxShortWalk is how many elements matchAlong tries before it starts to remember answers.
const maxShortWalk = 16

// matchAlongCached is matchAlong for a long walk. It remembers each answer, so that no element is tried twice.
func (c *compound) matchAlongCached(elem *element, next func(*element) *element, steps *budget) verdict {
	elem = next(elem)
	if elem == nil {
		return min(maybe, matchIf(c.byClient))
	}
	result, known := c.cachedMatches[elem]
	if known {
		return result
	}
	result = c.match(elem, steps)
	if result != yes && steps.spend(1) {
		result = max(result, c.matchAlongCached(elem, next, steps))
	}
	if c.cachedMatches == nil {
		c.cachedMatches = map[*element]verdict{}
	}
	c.cachedMatches[elem] = result
	return result
}

// matchList is a linked list of the selectors that apply to an element, the strongest first. Elements to which
// the same selectors apply share one list.
type matchList struct {
	selector *selector
	// certain is set if the rule applies in every client, and may be inlined.
	certain bool
	weaker  *matchList

	lastCertain, lastUncertain *matchList // the lists that with last made from this one, for reuse
	// lastStyle is the style of the last element with this list, which the next one probably shares.
	lastStyle *style
}

// with returns the list with a stronger selector in front.
func (m *matchList) with(sel *selector, certain bool) *matchList {
	last := &m.lastUncertain
	if certain {
		last = &m.lastCertain
	}
	if *last == nil || (*last).selector != sel {
		*last = &matchList{selector: sel, certain: certain, weaker: m}
	}
	return *last
}

// matchAll gives each element its matches, and finds the rules that must stay.
func (p *page) matchAll() {
	var selectors []*selector
	for _, sheet := range p.sheets {
		for _, r := range sheet.rules {
			selectors = append(selectors, r.selectors...)
		}
	}
	slices.SortStableFunc(selectors, func(a, b *selector) int { return cmp.Compare(a.specificity, b.specificity) })
	byName := p.index(selectors)
	none := &matchList{}
	for _, e := range p.elements {
		e.matches = none
	}
	for _, sel := range selectors {
		found := false
		for _, e := range p.candidates(sel.subject, byName) {
			verdict := sel.subject.match(e, &p.budget)
			if verdict != no {
				found = true
				e.matches = e.matches.with(sel, verdict == yes && sel.rule.inlinable())
				p.variablesVary = p.variablesVary || !e.matches.certain && sel.rule.setsVariables
			} else if p.budget < 0 {
				return
			}
		}
		sel.rule.stays = sel.rule.stays || !found || !sel.rule.inlinable() || p.mayMatchAddedMarkup(sel)
		for c := sel.subject; c != nil; c = c.before {
			c.cachedMatches = nil
		}
	}
}

// candidates returns the elements that are worth testing against a selector: those with its subject's rarest name.
func (p *page) candidates(subject *compound, byName map[string]*nameEntry) []*element {
	for c := subject; c != nil && !c.byClient; c = c.before {
		if slices.ContainsFunc(c.names, func(name string) bool { return len(byName[name].elements) == 0 }) {
			return nil
		}
	}
	fewest := p.elements
	for _, name := range subject.names {
		if len(byName[name].elements) < len(fewest) {
			fewest = byName[name].elements
		}
	}
	return fewest
}

// mayMatchAddedMarkup is true if a selector could also apply to a link that a client
// adds, or through markup that only Outlook reads.
func (p *page) mayMatchAddedMarkup(sel *selector) bool {
	for c := sel.subject; c != nil; c = c.before {
		if slices.ContainsFunc(c.names, func(name string) bool { return p.outlookNames[name] }) {
			return true
		}
	}
	return !slices.ContainsFunc(sel.subject.names, func(name string) bool {
		return name != "a" && name != "span"
	})
}
