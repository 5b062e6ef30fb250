package css

import (
	"cmp"
	"slices"
)

// match says whether a selector applies to an element. With maybe, only the client can tell.
type match int8

const (
	no match = iota
	maybe
	yes
)

type test func(*element, *budget) match

func always(m match) test { return func(*element, *budget) match { return m } }

func matchIf(matches bool) match {
	if matches {
		return yes
	}
	return no
}

// budget is the steps that a page may yet take.
type budget int

// spend reports whether there were enough.
func (b *budget) spend(steps int) bool {
	*b -= budget(steps)
	return *b >= 0
}

// match tries a compound, and those before it.
func (c *compound) match(e *element, b *budget) match {
	if e == nil || !b.spend(len(c.tests)) || e.bits&c.bits != c.bits {
		return no
	}
	m := yes
	for _, test := range c.tests {
		m = min(m, test(e, b))
		if m == no {
			return no
		}
	}
	if c.byClient && e.name == "body" && (c.combinator == '+' || c.combinator == '~') {
		return maybe
	}
	switch c.combinator {
	case '>':
		return min(m, c.before.match(e.parent, b))
	case '+':
		return min(m, c.before.match(e.previous, b))
	case ' ':
		return min(m, c.before.reach(e, func(e *element) *element { return e.parent }, b))
	case '~':
		return min(m, c.before.reach(e, func(e *element) *element { return e.previous }, b))
	}
	return m
}

// reach returns the best match among an element's ancestors or earlier siblings.
// Most ways are short, and cheaper to walk again than to remember.
func (c *compound) reach(e *element, next func(*element) *element, b *budget) (best match) {
	for steps := 0; c.before == nil && steps < shortWay && next(e) != nil; steps++ {
		e = next(e)
		best = max(best, c.match(e, b))
		if best == yes {
			return yes
		}
	}
	return max(best, c.reachFar(e, next, b))
}

const shortWay = 16

// reachFar remembers each answer, so that no way is walked twice.
func (c *compound) reachFar(e *element, next func(*element) *element, b *budget) match {
	e = next(e)
	if e == nil {
		return min(maybe, matchIf(c.byClient))
	}
	m, known := c.reached[e]
	if known {
		return m
	}
	m = c.match(e, b)
	if m != yes && b.spend(1) {
		m = max(m, c.reachFar(e, next, b))
	}
	if c.reached == nil {
		c.reached = map[*element]match{}
	}
	c.reached[e] = m
	return m
}

// matches is a list of the selectors that apply to an element, the strongest
// first. Elements to which the same ones apply share it.
type matches struct {
	selector *selector
	// sure is set if the rule applies in every client, and may be inlined.
	sure   bool
	weaker *matches

	lastSure, lastUnsure *matches // made from this one
	lastStyle            *style   // that an element with these got, and the next most likely gets
}

func (m *matches) with(s *selector, sure bool) *matches {
	last := &m.lastUnsure
	if sure {
		last = &m.lastSure
	}
	if *last == nil || (*last).selector != s {
		*last = &matches{selector: s, sure: sure, weaker: m}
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
	byName, none := p.index(selectors), &matches{}
	for _, e := range p.elements {
		e.matches = none
	}
	for _, s := range selectors {
		found := false
		for _, e := range p.candidates(s.subject, byName) {
			if m := s.subject.match(e, &p.budget); m != no {
				e.matches, found = e.matches.with(s, m == yes && s.rule.inlinable()), true
				p.variablesVary = p.variablesVary || !e.matches.sure && s.rule.setsVariables
			} else if p.budget < 0 {
				return
			}
		}
		s.rule.stays = s.rule.stays || !found || !s.rule.inlinable() || p.mayMatchUnseen(s)
		for c := s.subject; c != nil; c = c.before {
			c.reached = nil
		}
	}
}

func (p *page) candidates(subject *compound, byName map[string]*named) []*element {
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

// mayMatchUnseen is true if a selector could also apply to a link that a client
// adds, or through markup that only Outlook reads.
func (p *page) mayMatchUnseen(s *selector) bool {
	for c := s.subject; c != nil; c = c.before {
		if slices.ContainsFunc(c.names, func(name string) bool { return p.outlookNames[name] }) {
			return true
		}
	}
	return !slices.ContainsFunc(s.subject.names, func(name string) bool {
		return name != "a" && name != "span"
	})
}
