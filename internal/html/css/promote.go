package css

import (
	"slices"
	"strconv"
	"strings"
)

// An attribute beats every ordinary rule. So a declaration that stays in the sheet,
// and beat one that is now inlined, is promoted: repeated as !important. That
// must not let it beat what it lost to, which is kept above it in three ways.
//
//   - A stronger ordinary declaration is promoted too.
//   - One in the author's own attribute is guarded: repeated as !important there.
//   - One that was !important already is raised: repeated with a higher specificity.

// promote decides which declarations are promoted and guarded. It returns one declaration of each family whose
// !important declarations must be raised.
func (p *page) promote(styles []*style) (raised []*declaration) {
	for again := true; again && p.budget >= 0; {
		again = false
		for _, s := range styles {
			again = s.promote(&p.budget) || again
		}
	}
	raise := func(d *declaration) {
		if !slices.ContainsFunc(raised, d.related) {
			raised = append(raised, d)
		}
	}
	for i, style := range styles {
		for _, candidate := range style.entries {
			if !*candidate.promoted {
				continue
			}
			cost := len(style.entries) + len(style.own)*len(style.own) + len(raised)
			if p.budget.spend(cost) && style.guard(candidate, i) {
				raise(candidate.declaration)
			}
		}
		if style.mark != "" {
			for _, d := range style.guarded {
				raise(d)
			}
		}
	}
	return raised
}

// promote marks the entries of one style that must be promoted, and reports whether it marked any new one.
// Styles share those marks, so one style's can call for more in another.
func (s *style) promote(b *budget) (changed bool) {
	var promoted, inlined []*declaration // so far
	for _, candidate := range s.entries {
		if candidate.important || !b.spend(1+len(promoted)) || !candidate.certain && !b.spend(len(inlined)) {
			continue
		}
		if !*candidate.promoted &&
			(slices.ContainsFunc(promoted, candidate.overlaps) ||
				!candidate.certain && slices.ContainsFunc(inlined, candidate.overlaps)) {
			*candidate.promoted, changed = true, true
		}
		if *candidate.promoted {
			promoted = append(promoted, candidate.declaration)
		} else if candidate.inlined {
			inlined = append(inlined, candidate.declaration)
		}
	}
	return changed
}

// guard keeps the attribute's own declarations above a promoted entry. It
// reports whether the !important ones in the entry's family must be raised.
func (s *style) guard(promoted entry, number int) (raise bool) {
	contested, outranked := false, false
	for i := range s.own {
		d := &s.own[i]
		contested = contested || !d.important && d.overlaps(promoted.declaration)
		outranked = outranked || d.important && d.related(promoted.declaration)
	}
	for _, e := range s.entries {
		if e.important && e.related(promoted.declaration) {
			outranked = true
			raise = raise || e.overlaps(promoted.declaration) && e.selector.specificity <= promoted.selector.specificity
		}
	}
	if !contested {
		return raise
	}
	s.guarded = slices.DeleteFunc(s.ownDeclarations(false), func(d *declaration) bool {
		return !d.related(promoted.declaration) && !slices.Contains(s.guarded, d)
	})
	if outranked {
		s.mark = "--own-" + strconv.Itoa(number) + ":"
	}
	return raise
}

// repeatedRules returns the rules to add to each sheet. A sheet that is only for Outlook gets the repeats of
// its own rules, and the last inlinable sheet gets all the others.
func (p *page) repeatedRules(styles []*style, raised []*declaration) map[*sheet]*strings.Builder {
	var host *sheet
	ids := 0
	for _, s := range p.sheets {
		if s.inlinable() {
			host = s
		}
		for _, r := range s.rules {
			for _, one := range r.selectors {
				ids = max(ids, one.specificity/idWeight)
			}
		}
	}
	aboveAll := strings.Repeat(":not(#_)", ids+1) // matches anything, and counts as an id each time
	added := map[*sheet]*strings.Builder{host: {}}
	for _, sheet := range p.sheets {
		out := added[host]
		if sheet.forOutlook {
			out = new(strings.Builder)
			added[sheet] = out
		}
		for _, r := range sheet.rules {
			for _, one := range r.selectors {
				promoted, raise := r.toRepeat(one, raised)
				p.writeRule(out, r, one.text, promoted)
				p.writeRule(out, r, one.text+aboveAll+":not(#_)", raise)
			}
		}
	}
	for _, s := range styles {
		if s.mark != "" {
			p.writeRule(added[host], &rule{sheet: host}, `[style*="`+s.mark+`"]`+aboveAll, s.guarded)
		}
	}
	return added
}

// toRepeat returns the rule's declarations that must be repeated for one of its selectors.
func (r *rule) toRepeat(s *selector, families []*declaration) (promoted, raised []*declaration) {
	for i := range r.declarations {
		d := &r.declarations[i]
		if s.promoted[i] {
			promoted = append(promoted, d)
		} else if d.important && !s.pseudoElement && slices.ContainsFunc(families, d.related) {
			raised = append(raised, d)
		}
	}
	return promoted, raised
}

// writeRule writes declarations as !important, under the conditions of r.
func (p *page) writeRule(out *strings.Builder, r *rule, selector string, declarations []*declaration) {
	if len(declarations) == 0 || p.budget < 0 {
		return
	}
	conditions := slices.Concat(r.sheet.conditions, r.conditions)
	closing := strings.Repeat("}", len(conditions)+1)
	text := strings.Join(append(conditions, selector, join(declarations, " !important")), "{") + closing
	p.budget.spend(len(text))
	out.WriteString("\n" + strings.ReplaceAll(text, "</", `<\/`)) // an attribute's text must not end the element
}

func join(declarations []*declaration, suffix string) string {
	var text strings.Builder
	for i, d := range declarations {
		if i > 0 {
			text.WriteByte(';')
		}
		text.WriteString(d.String() + suffix)
	}
	return text.String()
}
