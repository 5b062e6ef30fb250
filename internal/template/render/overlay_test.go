package render

import (
	"slices"
	"strings"
	"testing"
	"testing/fstest"

	"github.com/mailpool/mailpool/internal/config"
)

func inMemory(tb testing.TB, model config.Model, namesAndTexts ...string) *Renderer {
	tb.Helper()
	files := fstest.MapFS{}
	for pair := range slices.Chunk(namesAndTexts, 2) {
		files[pair[0]] = &fstest.MapFile{Data: []byte(pair[1])}
	}
	model.Template, model.ContentType, model.Engine = namesAndTexts[0], "text/html", config.EngineGo
	if hasFreeMarkerExtension(model.Template) {
		model.Engine = config.EngineFreeMarker
	}
	r, err := New(model, Options{FS: files})
	if err != nil {
		tb.Fatal(err)
	}
	return r
}

func TestMadeUpParamsFit(t *testing.T) {
	for text, want := range map[string]string{
		`{{.user.city}} {{number .n}} {{datetime .when}} {{.sum | number}}`: "" +
			"city 3 Jan 15, 2027, 9:30:00 AM 3",
		`{{range $i, $x := .lines}}{{$x.name}}{{.size.unit}}{{$.shop}}{{if gt .n 1}}s{{end}}{{end}}`: "nameunitshops",
		`{{define "row"}}{{.a.b}}{{$.c}}{{end}}{{with .w}}{{template "row" .}}{{end}}{{index .l 0}}`: "bcl",
		`{{$u := .user}}{{$u.name}} {{printf "%.2f" .x}} {{.fixed}}`:                                 "name 3.00 given",
		`${user.city} ${n?string("0.00")} ${when?string("yyyy")} ${day?date} ${a * b} ${user.getId()}`: "" +
			"city 3.00 2027 Jan 15, 2027 9 id",
		`<#list order.lines as l>${l.name}<#list l.tags as t>${t}</#list></#list> ${order.no?c}`: "nametags 3",
		`<#if vip && (n > 1)>V</#if>${on?then("y", "n")}${tags?join(",")} ${l[0].x} ${fixed}`:    "Vytags x given",
		`<#macro row r>${r.z}</#macro><@row r=first/><#assign u = user>${u.name} <a href="${url}">`: "" +
			`zname <a href="https://example.com/">`,
		`<#list pairs as k, v>${k}=${v}</#list> ${paid} ${msg("m.n")!} m.n ${m}`: "" +
			"key=key Jan 15, 2027, 9:30:00 AM  m.n m",
	} {
		model := config.Model{Params: map[string]any{"fixed": "given"}, DateParams: []string{"paid"}, TimeZone: "UTC"}
		name := "a.ftlh"
		if strings.HasPrefix(text, "{{") {
			name = "a.html"
		}
		r := inMemory(t, model, name, text)
		out, err := r.Render(r.SampleParams(model), "")
		if err != nil || out.Body != want {
			t.Errorf("%s with %s: %q, %v; want %q", text, r.SampleParams(model), out.Body, err, want)
		}
	}
}

func TestComputedIncludes(t *testing.T) {
	for include, want := range map[string]string{
		`<#include "/p/${a}.ftl">`:                            "p/x.ftl p/y/z.ftl sign.txt",
		`<#import "../p/y/" + a.b!"z" as i>`:                  "p/y/z.ftl",
		`<#include page>`:                                     "p/x.ftl p/y/z.ftl sign.txt",
		`<#macro m f><#include f></#macro><@m "/notes.txt"/>`: "notes.txt p/x.ftl p/y/z.ftl sign.txt",
		`<#include "/sign.txt">`:                              "",
	} {
		r := inMemory(t, config.Model{},
			"m/a.ftl", include,
			"p/x.ftl", `<#include "/sign.txt">`,
			"p/y/z.ftl", "z",
			"p/other.ftl", "o",
			"sign.txt", "s",
			".git/x.ftl", "g",
			"notes.txt", "n",
		)
		files, _ := r.DynamicIncludes(Anywhere, func(file string) bool { return file == "p/other.ftl" })
		got := strings.Join(slices.DeleteFunc(files, func(file string) bool { return file == "m/a.ftl" }), " ")
		if got != want {
			t.Errorf("%s reaches %q, want %q", include, got, want)
		}
	}
}

func TestASlowLoopInAnOverlayIsStopped(t *testing.T) {
	t.Parallel()
	r, err := inMemory(t, config.Model{}, "a.html", "a").Overlaid(Overlay{
		Texts: map[string]string{
			"a.html": `{{range 9000000}}{{$x := printf "%999999d" 1}}{{end}}`,
		},
		MayRead: func(string) bool { return true },
	})
	if err == nil {
		_, err = r.Render(nil, "")
	}
	wantFault(t, err, errTimeLimit.Error())
}
