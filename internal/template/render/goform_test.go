package render

import (
	htmltemplate "html/template"
	"strings"
	"testing"
)

func TestAFormPrintsWhatHTMLTemplateWould(t *testing.T) {
	values := []any{
		"",
		"张三",
		"A-1.b_c~",
		"\xff",
		"\uFDD0",
		"\u2028",
		"javascript:x",
		"%41",
		-7,
		htmltemplate.HTML("<b>"),
	}
	for b := range 256 {
		values = append(values, string([]byte{'a', byte(b)}))
	}
	for text, isForm := range map[string]bool{
		"<p>{{.a.b}}<!-- note --> < {{.a.b}}</p>": true,
		"<title>{{.a.b}}</title>":                 true,
		`<p title="{{.a.b}}">`:                    true,
		`<a href="{{.a.b}}">`:                     true,
		`<a href="/{{.a.b}}?q={{.a.b}}">`:         true,
		"<p title={{.a.b}}>":                      false,
		`<p style="color:{{.a.b}}">`:              false,
		"<script>{{.a.b}}</script>":               false,
		"{{.a.b | urlquery}}":                     false,
		"{{$x := .a.b}}{{$x}}":                    false,
	} {
		r := newSite(t, files{"a.html": text}).open("template: a.html")
		f := r.current.Load().standard.body.(goTemplate).form
		_, filled := f.fill(nil, map[string]any{"a": map[string]any{"b": "x"}})
		if filled != isForm {
			t.Errorf("%s: filled as a form: %v", text, filled)
		}
		reference := htmltemplate.Must(htmltemplate.New("").Parse(text))
		for _, value := range values {
			params := map[string]any{"a": map[string]any{"b": value}}
			var want strings.Builder
			if err := reference.Execute(&want, params); err != nil {
				t.Fatal(err)
			}
			if !strings.Contains(want.String(), refusal) {
				wantBody(t, r, params, "", want.String())
			}
		}
	}
}

func TestAFormKeepsToTheOutputLimit(t *testing.T) {
	try(t, []example{
		{
			files: files{
				"a.html": "{{.x}}{{.x}}!",
			},
			params: map[string]any{"x": strings.Repeat("x", maxOutput/2)},
			fault:  []string{"10 MB"},
		},
	})
}

func TestAFormPrintsALinkAsHTMLTemplateWould(t *testing.T) {
	const text = `<a href="{{.link}}">`
	r := newSite(t, files{"a.html": text}).open("template: a.html")
	f := r.current.Load().standard.body.(goTemplate).form
	if _, filled := f.fill(nil, map[string]any{"link": "https://example.com/a?b=c"}); !filled {
		t.Error("a usual link is not filled in as a form")
	}
	reference := htmltemplate.Must(htmltemplate.New("").Parse(text))
	for b := range 256 {
		params := map[string]any{"link": "https://example.com/" + string([]byte{byte(b)})}
		var want strings.Builder
		if err := reference.Execute(&want, params); err != nil {
			t.Fatal(err)
		}
		wantBody(t, r, params, "", want.String())
	}
}
