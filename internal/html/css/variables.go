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

// with returns the variables of an element that inherits v and has these declarations, the weakest first. That
// is v itself if they set no variable.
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

// resolve replaces each var() in a value. It fails if one has neither a value nor a fallback, or passes a limit.
func (r resolver) resolve(value string, vars *variables, depth int) (_ string, ok bool) {
	if depth > maxNesting || !r.budget.spend(len(value)+1) {
		return "", false
	}
	var out strings.Builder
	for ts := tokenize(value); len(ts) > 0; {
		text := ts[0].text
		taken := 1
		if ts[0].kind == css.FunctionToken && strings.EqualFold(text, "var(") {
			text, ok = r.reference(ts.inside(), vars, depth)
			if !ok {
				return "", false
			}
			taken = ts[0].size
			if taken < len(ts) && !strings.ContainsAny(ts[taken].text[:1], " \t\r\n,)/") {
				text += " " // the next token must not run into the value
			}
		}
		out.WriteString(text)
		ts = ts[taken:]
	}
	return out.String(), true
}

// reference resolves the arguments of one var().
func (r resolver) reference(arguments tokens, vars *variables, depth int) (value string, ok bool) {
	comma := arguments.find(css.CommaToken)
	name := arguments[:comma].trim().String()
	owner := vars
	for owner != nil && owner.values[name] == "" && r.budget.spend(1) {
		owner = owner.inherited
	}
	if owner != nil && owner.values[name] != "initial" {
		value, ok = r.resolve(owner.values[name], owner, depth+1)
	}
	if !ok && comma < len(arguments) {
		value, ok = r.resolve(arguments[comma+1:].trim().String(), vars, depth+1)
	}
	if r.keep {
		value = "var(" + name + "," + value + ")"
	}
	return value, ok
}
