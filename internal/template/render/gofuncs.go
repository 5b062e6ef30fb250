package render

import (
	"cmp"
	"errors"
	"fmt"
	htmltemplate "html/template"
	"math"
	"slices"
	"strconv"
	"strings"
	"sync"
	texttemplate "text/template"

	"github.com/mailpool/mailpool/freemarker"
	"github.com/mailpool/mailpool/internal/template/values"
)

// requiredName is the function through which every action prints.
const requiredName = "required"

// goFuncs returns the functions of a Go template, with the program's own on top.
func (v *version) goFuncs(loc locale) map[string]any {
	funcs := map[string]any{
		"number":   v.formatter(loc, `value?is_string?then(value?number, value)`),
		"date":     v.dateFormatter(loc, "date"),
		"time":     v.dateFormatter(loc, "time"),
		"datetime": v.dateFormatter(loc, "datetime"),
		"msg":      v.messageFunc(loc),
		"money":    v.moneyFunc(loc),

		"safeHTML": markTrusted[htmltemplate.HTML],
		"safeURL":  markTrusted[htmltemplate.URL],
		"safeCSS":  markTrusted[htmltemplate.CSS],

		// Go's own refuse to compare 100 with 99.5, and JSON sends both.
		"eq": func(a any, others ...any) bool {
			return slices.ContainsFunc(others, func(b any) bool { return equal(a, b) })
		},
		"ne": func(a, b any) bool { return !equal(a, b) },
		"lt": ordered(func(order int) bool { return order < 0 }),
		"le": ordered(func(order int) bool { return order <= 0 }),
		"gt": ordered(func(order int) bool { return order > 0 }),
		"ge": ordered(func(order int) bool { return order >= 0 }),

		// Go's own could double a string in a loop until memory ran out.
		"print":    bounded(fmt.Sprint),
		"println":  bounded(fmt.Sprintln),
		"html":     bounded(texttemplate.HTMLEscaper),
		"js":       bounded(texttemplate.JSEscaper),
		"urlquery": bounded(texttemplate.URLQueryEscaper),
		"printf": func(format string, args ...any) (string, error) {
			return bounded(func(args ...any) string { return sprintf(format, args) })(args...)
		},
	}
	for name, f := range v.funcs {
		funcs[name] = takingAnyNumber(f)
	}
	formatDate := v.formatter(loc, "value")
	funcs[requiredName] = func(value any) (any, error) {
		if _, ok := value.(values.Time); ok {
			return formatDate(value)
		}
		return required(value)
	}
	funcs[singleName] = refuseCollection
	funcs[markupName] = func(text string) htmltemplate.HTML { return htmltemplate.HTML(text) }
	return funcs
}

// markTrusted is safeHTML, safeURL or safeCSS, according to T.
func markTrusted[T ~string](value any) (T, error) {
	value, err := required(value)
	return T(fmt.Sprint(value)), err
}

// singleName is the function that each action's value goes through first, during a check.
const singleName = "_single"

// refuseCollection returns an error for a map or a list, which Go would print in its own syntax.
func refuseCollection(value any) (any, error) {
	switch value.(type) {
	case map[string]any, map[string]string, []any, []string:
		return nil, errors.New("this is a whole map or list, which is no text: print its members, or loop over it")
	}
	return value, nil
}

// required returns an error for a missing value, and otherwise the value in the form in which it is printed.
func required(value any) (any, error) {
	if fields, ok := value.(nullable); ok {
		value = fields[""]
	}
	if value == nil {
		return nil, errors.New("the value is missing or null")
	}
	// Go would print 25000000.0 as 2.5e+07.
	if f, ok := value.(float64); ok && !math.IsNaN(f) && !math.IsInf(f, 0) {
		return decimalText(strconv.FormatFloat(f, 'f', -1, 64)), nil
	}
	return value, nil
}

// bounded wraps one of Go's printing functions, so that it refuses a missing value and a result over the limit.
func bounded(render func(...any) string) func(...any) (string, error) {
	return func(args ...any) (string, error) {
		if slices.Contains(args, nil) {
			_, err := required(nil)
			return "", err
		}
		text := render(args...)
		if len(text) <= maxOutput {
			return text, nil
		}
		return "", errOutputLimit
	}
}

// formatter returns a function that formats a value through FreeMarker, so that a model's locale, time zone and
// format keys mean the same in both languages. expression is the FreeMarker that converts the variable value.
func (v *version) formatter(loc locale, expression string) func(value any, pattern ...string) (string, error) {
	format := v.freeMarkerFunc(loc,
		`<#assign v = `+expression+`><#list patterns as p>${v?string(p)}<#else>${v}</#list>`)
	return func(value any, pattern ...string) (string, error) {
		value, err := required(value)
		if err != nil {
			return "", err
		}
		return format(map[string]any{"value": value, "patterns": append([]string{}, pattern...)})
	}
}

// dateFormatter is formatter for a kind of date. It also takes ISO 8601 text or milliseconds, since JSON has no dates.
func (v *version) dateFormatter(loc locale, kind string) func(value any, pattern ...string) (string, error) {
	format := v.formatter(loc, "value?is_string?then(value?datetime.iso, value)?"+kind)
	return func(value any, pattern ...string) (string, error) {
		value, err := required(value)
		if err != nil {
			return "", err
		}
		date, err := toDate(unpack(value), v.zone)
		if t, ok := date.(values.Time); ok {
			date = t.Time
		}
		if errors.Is(err, errSeconds) {
			return "", errors.New("this looks like seconds, but a date is given in milliseconds since 1970")
		}
		if date != nil {
			value = date
		}
		return format(value, pattern...)
	}
}

func (v *version) moneyFunc(loc locale) func(amount, code any) (string, error) {
	format := v.freeMarkerFunc(loc, `${money(amount, code)}`)
	return func(amount, code any) (string, error) {
		amount, amountErr := required(amount)
		code, codeErr := required(code)
		if err := cmp.Or(amountErr, codeErr); err != nil {
			return "", err
		}
		return format(map[string]any{"amount": amount, "code": code})
	}
}

func (v *version) messageFunc(loc locale) func(key string, args ...any) (string, error) {
	format := v.freeMarkerFunc(loc,
		`<#assign text = msg?with_args([key] + args)()!false><#if text?is_boolean><#stop></#if>${text}`)
	return func(key string, args ...any) (string, error) {
		text, err := format(map[string]any{"key": key, "args": append([]any{}, args...)})
		if err != nil && strings.HasSuffix(err.Error(), "stopped") {
			err = fmt.Errorf("no %s*%s file for %s has the key %s", v.formats.Messages, bundleExtension, loc, key)
		}
		return text, err
	}
}

// freeMarkerFunc returns a function that runs a piece of FreeMarker. Its errors and warnings leave out their
// place, since the place that matters is in the Go template.
func (v *version) freeMarkerFunc(loc locale, source string) func(params map[string]any) (string, error) {
	load := sync.OnceValues(func() (*freemarker.Template, error) {
		c := v.formats
		c.FS = v.files
		c.NoEscape = true
		c.Funcs = nil
		c.Warn = func(warning *freemarker.Error) { v.warnings.add(warning.Err.Error()) }
		engine, err := freemarker.New(c)
		if err != nil {
			return nil, err
		}
		return engine.Parse("function", source, string(loc))
	})
	return func(params map[string]any) (string, error) {
		t, err := load()
		if err != nil {
			return "", err
		}
		var out strings.Builder
		err = t.Execute(&out, params)
		located, ok := errors.AsType[*freemarker.Error](err)
		if ok &&
			!strings.HasSuffix(located.File, bundleExtension) {
			err = located.Err
		}
		return out.String(), err
	}
}
