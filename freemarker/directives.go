package freemarker

import (
	"strings"

	"github.com/mailpool/mailpool/freemarker/internal/markup"
	"github.com/mailpool/mailpool/freemarker/internal/syntax"
)

// htmlEscapeReplacer does the work of html_escape. Unlike ?html, it leaves an apostrophe as it is.
var htmlEscapeReplacer = strings.NewReplacer("<", "&lt;", ">", "&gt;", "&", "&amp;", `"`, "&quot;")

// standardDirectives are the directives that FreeMarker gives every template. Data with the same name hides one.
var standardDirectives = map[string]directive{
	"compress":           compressDirective,
	"html_escape":        escapingDirective(htmlEscapeReplacer.Replace),
	"xml_escape":         escapingDirective(markup.XML.Escape),
	"normalize_newlines": normalizeNewlines,
	"capture_output":     captureOutput,
}

func compressDirective(r *run, site *syntax.MacroCall) flow {
	singleLine := false
	for _, arg := range site.Named {
		if arg.Name == "single_line" || arg.Name == "singleLine" {
			singleLine = r.evalBool(arg.Value)
		}
	}
	return r.execCompress(site.Body, singleLine)
}

func escapingDirective(escape func(string) string) directive {
	return func(r *run, site *syntax.MacroCall) flow {
		text, outcome := r.captureAs(site.Body, true)
		r.write(escape(text))
		return outcome
	}
}

var lineEnds = strings.NewReplacer("\r\n", "\n", "\r", "\n")

// normalizeNewlines ends each line with a line feed, and drops the first if it is empty.
func normalizeNewlines(r *run, site *syntax.MacroCall) flow {
	text, outcome := r.capture(site.Body)
	text = strings.TrimPrefix(lineEnds.Replace(text), "\n")
	if text != "" {
		r.write(strings.TrimSuffix(text, "\n") + "\n")
	}
	return outcome
}

// captureOutput is <@capture_output>, the forerunner of <#assign name>…</#assign>.
func captureOutput(r *run, site *syntax.MacroCall) flow {
	var target syntax.Target
	for _, arg := range site.Named {
		if scope, ok := syntax.CaptureScopes[arg.Name]; ok {
			target.Name = r.evalText(arg.Value)
			target.Scope = scope
		} else if arg.Name == "namespace" {
			target.In = arg.Value
		}
	}
	if target.Name == "" || target.Scope == syntax.Local && r.invocation == nil {
		r.fail(site, "name the variable with var, global or, in a macro, local")
	}
	format := pick(r.file.Format == markup.LegacyHTML, markup.LegacyHTML, markup.Undefined)
	return r.execCapture(&syntax.Capture{Element: site.Element, Target: target, Format: format})
}
