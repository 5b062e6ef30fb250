package css

import (
	"slices"
	"strings"
)

// style is the outcome of the cascade. Elements share one if they have the same matching selectors, the same style
// attribute and the same inherited variables.
type style struct {
	key     styleKey
	entries []entry       // from the sheets, the weakest first, leaving !important aside
	own     []declaration // from the element's own style attribute
	// before and after are the inlined declarations, which go before and after the attribute's own.
	before, after []*declaration
	variables     *variables
	// guarded are the attribute's own declarations that a promoted entry must not beat. They are repeated in the
	// attribute as !important. If that would make them beat too much, they go in a rule instead, which finds its
	// elements by mark, a custom property that is added to the attribute.
	guarded []*declaration
	mark    string
	written *styleText // the result for the last tag, which the next one can probably reuse
}

// entry is a declaration that reaches an element through a selector.
type entry struct {
	*declaration
	selector *selector
	promoted *bool
	// certain is set if the declaration applies in every client. inlined is set once it is put in the attribute.
	certain, inlined bool
}

type styleKey struct {
	matches   *matchList
	own       string
	inherited *variables
	editable  bool
}

// neverStyled are the elements that are not displayed, and so get no style attribute.
var neverStyled = setOf("head title meta link base style script")

// cascade gives each element its style, and returns the distinct ones.
func (p *page) cascade() (styles []*style) {
	for _, e := range p.elements {
		if e.tag != nil && e.tag.element.matches != e.matches {
			e.tag.readOnly = true
		}
	}
	known := map[styleKey]*style{}
	for _, elem := range p.elements {
		key := styleKey{matches: elem.matches}
		if elem.tag != nil {
			key.own, _ = elem.tag.attribute("style")
			key.editable = !elem.tag.readOnly && !neverStyled[elem.tag.name]
		}
		if elem.parent != nil {
			key.inherited = elem.parent.style.variables
		}
		elem.style = elem.matches.lastStyle
		if elem.style == nil || elem.style.key != key {
			elem.style = known[key]
		}
		if elem.style == nil {
			elem.style = p.newStyle(key)
			known[key] = elem.style
			styles = append(styles, elem.style)
		}
		elem.matches.lastStyle = elem.style
	}
	return styles
}

// newStyle works out the cascade for a key, and marks the rules that must stay in their sheet because of it.
func (p *page) newStyle(key styleKey) *style {
	computed := &style{key: key, variables: key.inherited}
	hasNothingToDo := key.matches.selector == nil && !strings.Contains(key.own, "--")
	if hasNothingToDo || !p.budget.spend(tokenCost*len(key.own)) {
		return computed
	}
	own := tokenize(key.own)
	computed.own, _ = parseDeclarations(own)
	// An open bracket, string or comment in the attribute would swallow what is added after it.
	editable := key.editable && !own.isBroken() && strings.Count(key.own, "/*") <= strings.Count(key.own, "*/")
	for list := key.matches; list.selector != nil; list = list.weaker {
		if !p.budget.spend(entryCost*len(list.selector.promoted) + 1) {
			break
		}
		r := list.selector.rule
		r.stays = r.stays || !list.certain || !editable
		for i := range slices.Backward(r.declarations) {
			computed.entries = append(computed.entries, entry{
				declaration: &r.declarations[i],
				selector:    list.selector,
				promoted:    &list.selector.promoted[i],
				certain:     list.certain,
			})
		}
	}
	slices.Reverse(computed.entries)
	weakestFirst := slices.Concat(
		computed.certainDeclarations(false), computed.ownDeclarations(false),
		computed.certainDeclarations(true), computed.ownDeclarations(true),
	)
	computed.variables = computed.variables.with(weakestFirst)
	if editable {
		p.inline(computed)
	}
	return computed
}

// certainDeclarations returns the sheets' declarations that apply in every client, either !important or not.
func (s *style) certainDeclarations(important bool) (list []*declaration) {
	for _, e := range s.entries {
		if e.certain && e.important == important {
			list = append(list, e.declaration)
		}
	}
	return list
}

// ownDeclarations returns the declarations of the element's own attribute, either !important or not.
func (s *style) ownDeclarations(important bool) (list []*declaration) {
	for i := range s.own {
		if s.own[i].important == important {
			list = append(list, &s.own[i])
		}
	}
	return list
}

// inline chooses the declarations that go in the attribute. It goes from the strongest to the weakest, and
// leaves out those that a value which every client understands has overridden.
//
// A rule's !important is left off, since Outlook would drop the declaration. The rule stays in its sheet, and
// still has it there.
func (p *page) inline(computed *style) {
	overrides := map[string][]entry{}
	admit := func(candidate entry) bool {
		p.budget.spend(len(overrides[candidate.name]))
		for _, stronger := range overrides[candidate.name] {
			sameRule := stronger.selector != nil && candidate.selector != nil &&
				stronger.selector.rule == candidate.selector.rule
			if stronger.value == candidate.value || !sameRule && stronger.isPlain() {
				return false
			}
		}
		overrides[candidate.name] = append(overrides[candidate.name], candidate)
		return true
	}
	take := func(important bool) (taken []*declaration) {
		for _, d := range computed.ownDeclarations(important) {
			overrides[d.name] = append(overrides[d.name], entry{declaration: d})
		}
		for i, candidate := range slices.Backward(computed.entries) {
			if !candidate.certain || candidate.important != important {
				continue
			}
			for _, candidate.declaration = range p.inlineForms(candidate.declaration, computed.variables) {
				if admit(candidate) {
					taken = append(taken, candidate.declaration)
					computed.entries[i].inlined = true
				}
			}
		}
		slices.Reverse(taken)
		return taken
	}
	computed.after = take(true)
	computed.before = take(false)
}

// inlineForms returns the declarations by which d is written in an attribute, the strongest first. A var() is
// replaced by its value. If variables depend on the client, a form that keeps the var() is given too.
func (p *page) inlineForms(decl *declaration, vars *variables) []*declaration {
	if decl.isVariable() || !strings.Contains(strings.ToLower(decl.value), "var(") {
		return []*declaration{decl}
	}
	resolved, live := *decl, *decl
	resolved.value, _ = resolver{budget: &p.budget}.resolve(decl.value, vars, 0)
	if strings.TrimSpace(resolved.value) == "" {
		return []*declaration{decl}
	}
	if !p.variablesVary {
		return []*declaration{&resolved}
	}
	live.value, _ = resolver{budget: &p.budget, keep: true}.resolve(decl.value, vars, 0)
	return []*declaration{&live, &resolved}
}
