package freemarker

import (
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/mailpool/mailpool/freemarker/internal/locale"
	"github.com/mailpool/mailpool/freemarker/internal/syntax"
)

// scope holds the variables of a loop, a lambda or the body of a macro call.
type scope struct {
	outer  *scope
	names  []string
	values []value
	loop   *loop // nil unless this is the scope of a loop

	hidesOuter bool // a null here hides an outer variable of that name; set only for a lambda
}

// get returns a variable of this scope, or nil. A loop with the variable x also has x_index and x_has_next.
func (s *scope) get(name string) value {
	i := slices.Index(s.names, name)
	if i >= 0 {
		return s.values[i]
	}
	if s.loop != nil && len(s.names) > 0 {
		suffix, ok := strings.CutPrefix(name, s.names[0])
		switch {
		case ok && suffix == "_index":
			return integer(s.loop.index)
		case ok && suffix == "_has_next":
			return s.loop.hasNext
		}
	}
	return nil
}

// lookup finds a variable from the inside out.
func (r *run) lookup(name string) any {
	for s := r.scope; s != nil; s = s.outer {
		v := s.get(name)
		if v != nil || s.hidesOuter && s.names[0] == name {
			return v
		}
		r.spend(1 + len(s.names)/8)
	}
	if r.invocation != nil {
		v := r.invocation.locals.get(name)
		if v != nil {
			return v
		}
	}
	v := r.namespace.get(name)
	if v != nil {
		return v
	}
	return r.lookupGlobal(name)
}

func (r *run) lookupGlobal(name string) any {
	v := r.globals.get(name)
	if v != nil {
		return v
	}
	return r.lookupData(name)
}

func (r *run) lookupData(name string) any {
	v := r.data.get(name)
	if v != nil {
		return v
	}
	return r.engine.shared[name]
}

// variableView is a hash such as .vars or .globals. A key is looked up as a variable, but only the keys of the
// embedded hash are listed.
type variableView struct {
	hash
	lookup func(name string) any
}

func (v variableView) get(name string) any { return v.lookup(name) }

// localeObject stands for a java.util.Locale: a string that also has the properties of one.
type localeObject locale.Locale

func (l localeObject) size() int      { return len(l.keys()) }
func (l localeObject) keys() []string { return []string{"language", "country"} }

func (l localeObject) get(key string) any {
	return goMap{
		"language":      l.Language,
		"country":       l.Country,
		"toLanguageTag": strings.ReplaceAll(l.Name, "_", "-"),
	}[key]
}

// version is the release of Apache FreeMarker whose behaviour this package has.
const version = "2.3.31"

var specialNames = []string{
	"args", "caller_template_name", "current_template_name", "data_model", "error", "get_optional_template",
	"globals", "incompatible_improvements", "lang", "locale", "locale_object", "locals", "main",
	"main_template_name", "namespace", "now", "output_encoding", "template_name", "time_zone",
	"url_escaping_charset", "vars", "version",
}

func checkSpecialName(name string) error {
	switch {
	case name == "node" || name == "current_node" || name == "pass":
		return fmt.Errorf("%w: .%s is for XML documents", errors.ErrUnsupported, name)
	case !slices.Contains(specialNames, name):
		return fmt.Errorf("there is no special variable .%s", name)
	}
	return nil
}

func (r *run) evalSpecial(expr *syntax.Special) value {
	switch expr.Name {
	case "now":
		return r.wrap(time.Now(), expr)
	case "locale":
		return r.locale.Name
	case "locale_object":
		return localeObject(r.locale)
	case "lang":
		return r.locale.Language
	case "time_zone":
		return r.zone.String()
	case "output_encoding":
		return r.outputEncoding
	case "url_escaping_charset":
		return pick[value](r.urlCharset != "", r.urlCharset, nil)
	case "version", "incompatible_improvements":
		return version
	case "main_template_name", "template_name":
		return r.template.main.name
	case "current_template_name":
		return r.file.name
	case "get_optional_template":
		return function(optionalTemplate)
	case "main":
		return &r.main
	case "namespace":
		return r.namespace
	case "vars":
		return variableView{emptyValue{}, r.lookup}
	case "globals":
		return variableView{&r.globals, r.lookupGlobal}
	case "data_model":
		return variableView{r.data, r.lookupData}
	case "error":
		if r.recovering == nil {
			r.fail(expr, "there is no error outside <#recover>")
		}
		r.spend(r.recovering.span.End / bytesPerStep)
		return r.recovering.toError().Error()
	}
	return r.evalMacroSpecial(expr)
}

// evalMacroSpecial evaluates .locals, .args and .caller_template_name.
func (r *run) evalMacroSpecial(expr *syntax.Special) value {
	switch {
	case r.invocation == nil && expr.Name == "locals":
		return nil
	case r.invocation == nil:
		r.fail(expr, "this must be inside a macro or function")
	case expr.Name == "locals":
		return &r.invocation.locals
	case expr.Name == "args":
		return r.invocation.args
	}
	return r.invocation.caller.file.name
}
