package css

import (
	"strings"

	"github.com/tdewolff/parse/v2/css"
)

// variables are the custom properties that an element sets, and those that it inherits.
type variables struct {
	values    map[string]string
	inherited *variables
}

// with returns v itself if the declarations, the weakest first, set none.
func (v *variables) with(declarations []*declaration) *variables {
	own := &variables{values: map[string]string{}, inherited: v}
	for _, d := range declarations {
		if d.isVariable() && d.value != "inherit" && d.value != "unset" {
			own.values[d.name] = d.value
		} else {
			delete(own.values, d.name)
		}
	}
	if len(own.values) == 0 {
		return v
	}
	return own
}

// resolver replaces var(), which Gmail and Outlook lack.
type resolver struct {
	budget *budget
	// keep leaves each var() in place, with its value as the fallback.
	keep bool
}

func (r resolver) resolve(value string, v *variables, depth int) (_ string, ok bool) {
	if depth > maxNesting || !r.budget.spend(len(value)+1) {
		return "", false
	}
	var out strings.Builder
	for ts := tokenize(value); len(ts) > 0; {
		text, n := ts[0].text, 1
		if ts[0].kind == css.FunctionToken && strings.EqualFold(text, "var(") {
			text, ok = r.reference(ts.inside(), v, depth)
			if !ok {
				return "", false
			}
			n = ts[0].size
			if n < len(ts) && !strings.ContainsAny(ts[n].text[:1], " \t\r\n,)/") {
				text += " " // the next token must not run into the value
			}
		}
		out.WriteString(text)
		ts = ts[n:]
	}
	return out.String(), true
}

// reference resolves the arguments of one var().
func (r resolver) reference(arguments tokens, v *variables, depth int) (value string, ok bool) {
	comma := arguments.find(css.CommaToken)
	name, owner := arguments[:comma].trim().String(), v
	for owner != nil && owner.values[name] == "" && r.budget.spend(1) {
		owner = owner.inherited
	}
	if owner != nil && owner.values[name] != "initial" {
		value, ok = r.resolve(owner.values[name], owner, depth+1)
	}
	if !ok && comma < len(arguments) {
		value, ok = r.resolve(arguments[comma+1:].trim().String(), v, depth+1)
	}
	if r.keep {
		value = "var(" + name + "," + value + ")"
	}
	return value, ok
}
