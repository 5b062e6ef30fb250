package freemarker

import (
	"errors"
	"strings"

	"github.com/mailpool/mailpool/freemarker/internal/locale"
	"github.com/mailpool/mailpool/freemarker/internal/syntax"
)

// springFile is the file that templates import to get Spring's macros. In Java, Spring itself supplies it.
const springFile = "spring.ftl"

// springMacros returns Spring's macros for messages, and stubs that explain why the others do not exist.
func springMacros() goMap {
	unsupported := directive(func(r *run, site *syntax.MacroCall) flow {
		r.fail(site, "%w: of Spring's macros, only those for messages exist", errors.ErrUnsupported)
		return proceed
	})
	return goMap{
		"url": unsupported, "bind": unsupported, "theme": unsupported,

		"message":         springMacro("code"),
		"messageText":     springMacro("code", "text"),
		"messageArgs":     springMacro("code", "args"),
		"messageArgsText": springMacro("code", "args", "text"),
	}
}

func springMacro(params ...string) directive {
	return func(r *run, site *syntax.MacroCall) flow {
		given := map[string]syntax.Expr{}
		for i, arg := range site.Positional[:min(len(site.Positional), len(params))] {
			given[params[i]] = arg
		}
		for _, arg := range site.Named {
			given[arg.Name] = arg.Value
		}
		for _, name := range params {
			if given[name] == nil {
				r.fail(site, "the macro needs its parameter %s", name)
			}
		}
		c := &call{run: r, at: site, args: []syntax.Expr{given["code"]}}
		args := given["args"]
		if args != nil {
			c.args = append(c.args, r.constants(mustBe[sequence](r, r.evalRequired(args), args, "a sequence"), args)...)
		}
		// As in Spring, a message may hold markup. Its arguments are data.
		escapes := r.file.Format.IsMarkup() && !r.engine.config.NoEscape && !r.escapesLater
		text := c.message(escapes)
		if text == nil {
			if given["text"] == nil {
				r.check(site, r.engine.errNoMessage())
			}
			fallback := r.operand(given["text"])
			text = fallback.value
			if escapes {
				text = r.html(fallback)
			}
		}
		r.write(r.toText(text, site))
		return proceed
	}
}

// isSpring reports whether an import means Spring's own file. That is so if the root has no such file, or has a
// copy of Spring's, which could not work without Spring.
func (e *Engine) isSpring(base, path string, loc locale.Locale) bool {
	if !e.config.Lenient || strings.TrimPrefix(path, "/") != springFile {
		return false
	}
	file, err := e.load(resolve(base, path), loc, textFile)
	if err != nil {
		return isAbsent(err)
	}
	return strings.Contains(file.Body[0].(*syntax.Text).Text, "springMacroRequestContext")
}

// unimportedSpringMacro serves <@spring.message> where the Java program imported the file for its templates.
func (r *run) unimportedSpringMacro(callee syntax.Expr) (directive, bool) {
	name, ok := syntax.SpringMacro(callee)
	if !ok || r.lookup("spring") != nil {
		return nil, false
	}
	d, ok := r.engine.spring[name].(directive)
	return d, ok
}
