package css

import (
	"slices"
	"strings"
)

// style is the cascade of the elements that have the same matches, style attribute and variables.
type style struct {
	key     styleKey
	entries []entry       // the weakest first, leaving !important aside
	own     []declaration // the attribute's
	// before and after go around those in the attribute.
	before, after []*declaration
	variables     *variables
	// guarded are those of own that a promoted entry must not beat. If !important would make them beat too much,
	// they go in a rule instead, which finds its elements by a mark.
	guarded []*declaration
	mark    string
	written *written // for the last tag
}

// entry is a declaration that reaches an element through a selector.
type entry struct {
	*declaration
	selector *selector
	promoted *bool
	// sure is set if it always applies, and inlined if it is in the attribute.
	sure, inlined bool
}

type styleKey struct {
	matches   *matches
	own       string
	inherited *variables
	editable  bool
}

// unseen elements get no style attribute.
var unseen = setOf("head title meta link base style script")

// cascade gives each element its style, and returns the distinct ones.
func (p *page) cascade() (styles []*style) {
	for _, e := range p.elements {
		if e.tag != nil && e.tag.element.matches != e.matches {
			e.tag.fixed = true
		}
	}
	known := map[styleKey]*style{}
	for _, e := range p.elements {
		key := styleKey{matches: e.matches}
		if e.tag != nil {
			key.own, _ = e.tag.attribute("style")
			key.editable = !e.tag.fixed && !unseen[e.tag.name]
		}
		if e.parent != nil {
			key.inherited = e.parent.style.variables
		}
		e.style = e.matches.lastStyle
		if e.style == nil || e.style.key != key {
			e.style = known[key]
		}
		if e.style == nil {
			e.style = p.newStyle(key)
			known[key], styles = e.style, append(styles, e.style)
		}
		e.matches.lastStyle = e.style
	}
	return styles
}

func (p *page) newStyle(key styleKey) *style {
	s := &style{key: key, variables: key.inherited}
	if key.matches.selector == nil && !strings.Contains(key.own, "--") || !p.budget.spend(tokenCost*len(key.own)) {
		return s
	}
	own := tokenize(key.own)
	s.own, _ = parseDeclarations(own)
	editable := key.editable && !own.isBroken() && strings.Count(key.own, "/*") <= strings.Count(key.own, "*/")
	for m := key.matches; m.selector != nil && p.budget.spend(entryCost*len(m.selector.promoted)+1); m = m.weaker {
		r := m.selector.rule
		r.stays = r.stays || !m.sure || !editable
		for i := range slices.Backward(r.declarations) {
			s.entries = append(s.entries, entry{
				declaration: &r.declarations[i],
				selector:    m.selector,
				promoted:    &m.selector.promoted[i],
				sure:        m.sure,
			})
		}
	}
	slices.Reverse(s.entries)
	s.variables = s.variables.with(slices.Concat(s.sure(false), s.owned(false), s.sure(true), s.owned(true)))
	if editable {
		p.inline(s)
	}
	return s
}

func (s *style) sure(important bool) (list []*declaration) {
	for _, e := range s.entries {
		if e.sure && e.important == important {
			list = append(list, e.declaration)
		}
	}
	return list
}

func (s *style) owned(important bool) (list []*declaration) {
	for i := range s.own {
		if s.own[i].important == important {
			list = append(list, &s.own[i])
		}
	}
	return list
}

// inline chooses what goes in the attribute, the strongest first: all but what a plain value overrides.
// A rule's !important is left off, since Outlook would drop the declaration; the rule stays, and still has it.
func (p *page) inline(s *style) {
	overrides := map[string][]entry{}
	admit := func(e entry) bool {
		p.budget.spend(len(overrides[e.name]))
		for _, stronger := range overrides[e.name] {
			sameRule := stronger.selector != nil && e.selector != nil && stronger.selector.rule == e.selector.rule
			if stronger.value == e.value || !sameRule && stronger.isPlain() {
				return false
			}
		}
		overrides[e.name] = append(overrides[e.name], e)
		return true
	}
	take := func(important bool) (taken []*declaration) {
		for _, d := range s.owned(important) {
			overrides[d.name] = append(overrides[d.name], entry{declaration: d})
		}
		for i, e := range slices.Backward(s.entries) {
			if !e.sure || e.important != important {
				continue
			}
			for _, e.declaration = range p.forms(e.declaration, s.variables) {
				if admit(e) {
					taken, s.entries[i].inlined = append(taken, e.declaration), true
				}
			}
		}
		slices.Reverse(taken)
		return taken
	}
	s.after = take(true)
	s.before = take(false)
}

// forms returns how a declaration is written in an attribute, the strongest first.
func (p *page) forms(d *declaration, v *variables) []*declaration {
	if d.isVariable() || !strings.Contains(strings.ToLower(d.value), "var(") {
		return []*declaration{d}
	}
	resolved, live := *d, *d
	resolved.value, _ = resolver{budget: &p.budget}.resolve(d.value, v, 0)
	if strings.TrimSpace(resolved.value) == "" {
		return []*declaration{d}
	} else if !p.variablesVary {
		return []*declaration{&resolved}
	}
	live.value, _ = resolver{budget: &p.budget, keep: true}.resolve(d.value, v, 0)
	return []*declaration{&live, &resolved}
}
