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
func (e *version) goFuncs(l locale) map[string]any {
	funcs := map[string]any{
		"number":   e.formatter(l, `value?is_string?then(value?number, value)`),
		"date":     e.dateFormatter(l, "date"),
		"time":     e.dateFormatter(l, "time"),
		"datetime": e.dateFormatter(l, "datetime"),
		"msg":      e.messageFunc(l),
		"money":    e.moneyFunc(l),

		"safeHTML": trusting[htmltemplate.HTML],
		"safeURL":  trusting[htmltemplate.URL],
		"safeCSS":  trusting[htmltemplate.CSS],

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
	for name, f := range e.funcs {
		funcs[name] = takingAnyNumber(f)
	}
	formatDate := e.formatter(l, "value")
	funcs[requiredName] = func(value any) (any, error) {
		if _, ok := value.(values.Time); ok {
			return formatDate(value)
		}
		return required(value)
	}
	funcs[singleName] = single
	funcs[markupName] = func(text string) htmltemplate.HTML { return htmltemplate.HTML(text) }
	return funcs
}

func trusting[T ~string](value any) (T, error) {
	value, err := required(value)
	return T(fmt.Sprint(value)), err
}

// singleName is the function through which an action's value goes first, on trial.
const singleName = "_single"

func single(value any) (any, error) {
	switch value.(type) {
	case map[string]any, map[string]string, []any, []string:
		return nil, errors.New("this is a whole map or list, which is no text: print its members, or loop over it")
	}
	return value, nil
}

func required(value any) (any, error) {
	if fields, ok := value.(nullable); ok {
		value = fields[""]
	}
	if value == nil {
		return nil, errors.New("the value is missing or null")
	}
	// Go would print 25000000.0 as 2.5e+07.
	if f, ok := value.(float64); ok && !math.IsNaN(f) && !math.IsInf(f, 0) {
		return digits(strconv.FormatFloat(f, 'f', -1, 64)), nil
	}
	return value, nil
}

func bounded(f func(...any) string) func(...any) (string, error) {
	return func(args ...any) (string, error) {
		if slices.Contains(args, nil) {
			_, err := required(nil)
			return "", err
		}
		if text := f(args...); len(text) <= maxOutput {
			return text, nil
		}
		return "", errOutputLimit
	}
}

// formatter borrows FreeMarker's formats, so that a model's locale, time zone
// and format keys mean the same in both languages. v is an expression of value.
func (e *version) formatter(l locale, v string) func(value any, pattern ...string) (string, error) {
	format := e.borrow(l, `<#assign v = `+v+`><#list patterns as p>${v?string(p)}<#else>${v}</#list>`)
	return func(value any, pattern ...string) (string, error) {
		value, err := required(value)
		if err != nil {
			return "", err
		}
		return format(map[string]any{"value": value, "patterns": append([]string{}, pattern...)})
	}
}

// dateFormatter takes ISO 8601 text or milliseconds too, which is all that JSON has.
func (e *version) dateFormatter(l locale, kind string) func(value any, pattern ...string) (string, error) {
	format := e.formatter(l, "value?is_string?then(value?datetime.iso, value)?"+kind)
	return func(value any, pattern ...string) (string, error) {
		value, err := required(value)
		if err != nil {
			return "", err
		}
		date, err := toDate(opened(value), e.zone)
		if t, ok := date.(values.Time); ok {
			date = t.Time
		}
		if errors.Is(err, errSeconds) {
			return "", errors.New("this looks like seconds, but a date is given in milliseconds since 1970")
		} else if date != nil {
			value = date
		}
		return format(value, pattern...)
	}
}

func (e *version) moneyFunc(l locale) func(amount, code any) (string, error) {
	format := e.borrow(l, `${money(amount, code)}`)
	return func(amount, code any) (string, error) {
		amount, amountErr := required(amount)
		code, codeErr := required(code)
		if err := cmp.Or(amountErr, codeErr); err != nil {
			return "", err
		}
		return format(map[string]any{"amount": amount, "code": code})
	}
}

func (e *version) messageFunc(l locale) func(key string, args ...any) (string, error) {
	format := e.borrow(l,
		`<#assign text = msg?with_args([key] + args)()!false><#if text?is_boolean><#stop></#if>${text}`)
	return func(key string, args ...any) (string, error) {
		text, err := format(map[string]any{"key": key, "args": append([]any{}, args...)})
		if err != nil && strings.HasSuffix(err.Error(), "stopped") {
			err = fmt.Errorf("no %s*%s file for %s has the key %s", e.formats.Messages, bundleExtension, l, key)
		}
		return text, err
	}
}

// borrow returns a function that runs a piece of FreeMarker. Its errors and warnings
// leave out their place, since the one that matters is in the Go template.
func (e *version) borrow(l locale, source string) func(params map[string]any) (string, error) {
	load := sync.OnceValues(func() (*freemarker.Template, error) {
		c := e.formats
		c.FS, c.NoEscape, c.Funcs = e.files, true, nil
		c.Warn = func(warning *freemarker.Error) { e.warnings.add(warning.Err.Error()) }
		engine, err := freemarker.New(c)
		if err != nil {
			return nil, err
		}
		return engine.Parse("function", source, string(l))
	})
	return func(params map[string]any) (string, error) {
		t, err := load()
		if err != nil {
			return "", err
		}
		var out strings.Builder
		err = t.Execute(&out, params)
		if located, ok := errors.AsType[*freemarker.Error](err); ok &&
			!strings.HasSuffix(located.File, bundleExtension) {
			err = located.Err
		}
		return out.String(), err
	}
}
