package render

import (
	"encoding/json"
	"strings"
	"testing"
)

func TestCheck(t *testing.T) {
	const messages = "messages.properties"
	for name, c := range map[string]struct {
		files        files
		keys, sample string
		want         []string // a piece of each warning
	}{
		"sound": {
			files: files{
				"a.ftl": "" +
					`${msg("a")}${msg("b")!""}${d?date}${x!}<#if f??>${f()}</#if><time datetime="${d}">${sanitize(h)}`,
				messages: "a=a",
			},
			sample: `{"d": "2027-01-01T09:00Z", "h": "<b>a</b>"}`,
		},
		"missing params": {
			files:  ftl("${a}\n${b}${c}"),
			sample: `{"c": 1}`,
			want:   []string{"a.ftl:1:3: a: is null", "a.ftl:2:3: b: is null"},
		},
		"missing params in Go": {
			files:  files{"a.html": "{{.a}}{{.b}}"},
			sample: `{}`,
			want:   []string{`key "a"`, `key "b"`},
		},
		"in one locale": {
			files:  files{"a.ftl": "${a}", "a_de.ftl": "${b}"},
			sample: `{"a": 1}`,
			want:   []string{"in de: a_de.ftl:1:3: b"},
		},
		"a function": {
			files:  ftl("${price(1)}<#if false><@button/></#if>"),
			sample: `{}`,
			want:   []string{"price(1): neither", "button: neither"},
		},
		"a key": {
			files: files{
				"a.ftl":                  `${msg("a")}<#if false><@spring.message "b"/></#if>`,
				"messages_en.properties": "c=c",
			},
			want: []string{"en_US has the key a", "en_US has the key b", "en has the key a", "en has the key b"},
		},
		"a key in Go": {
			files: files{"a.html": `{{if false}}{{msg "a"}}{{end}}`},
			want:  []string{"a.html:1: no messages*.properties"},
		},
		"milliseconds": {
			files:  ftl(`<#list rows as r>${r.at?date}</#list>`),
			sample: `{"id": 1709647629001, "rows": [{"at": 1709647629000}]}`,
			want:   []string{"list rows.*.at in date_params"},
		},
		"ISO text": {
			files:  ftl(`${at}`),
			sample: `{"at": "2027-01-01T09:00:00+08:00"}`,
			want:   []string{"at is printed as ISO 8601 text: list it in date_params"},
		},
		"markup": {
			files:  ftl(`${a}${b}`),
			keys:   ", html_params: b",
			sample: `{"a": "<a href=x>y</a>", "b": "<a>z</a>"}`,
			want:   []string{"a holds markup"},
		},
		"a whole map": {
			files:  files{"a.html": "{{.m}}"},
			sample: `{"m": {"a": 1}}`,
			want:   []string{"a.html:1:2: .m: this is a whole map"},
		},
		"a layout without the body": {
			files: files{"a.ftl": "<#assign t = 1>a", "l.ftl": "${t}"},
			keys:  ", layout: l.ftl",
			want:  []string{"l.ftl never prints"},
		},
		"a layout without the body in Go": {
			files: files{"a.html": "a", "l.html": "l"},
			keys:  ", layout: l.html",
			want:  []string{"l.html never prints"},
		},
		"a body of definitions": {
			files: files{"a.ftl": "<#assign t>a</#assign>", "l.ftl": "${t}"},
			keys:  ", layout: l.ftl",
		},
		"a body of definitions in Go": {
			files: files{"a.html": `{{define "t"}}a{{end}}`, "l.html": `{{template "t"}}`},
			keys:  ", layout: l.html",
		},
		"an open comment": {
			files: files{"a.html": "<!-- a", "l.html": `{{template "content"}}<!-- b -->`},
			keys:  ", layout: l.html",
			want:  []string{"a.html:1: this <!--"},
		},
		"Velocity":         {files: files{"a.html": "#if($paid)a"}, want: []string{"a.html:1: #if($paid is Velocity"}},
		"Go in FreeMarker": {files: files{"a.ftl": "\n{{.name}}"}, want: []string{"a.ftl:2: {{.name}} is Go syntax"}},
		"Thymeleaf": {
			files: files{"a.html": "\n" + `<html xmlns:th="a">`},
			want:  []string{"a.html:2: xmlns:th= is Thymeleaf"},
		},
		"FreeMarker": {files: files{"a.html": "${topic}"}, want: []string{"is FreeMarker syntax"}},
		"a locale without data": {
			files: files{
				"a.ftl":    `${1?string.currency} ${.now?string("MMMM")} ${.now?string("dd/MM/yyyy")}`,
				"a_he.ftl": `<#include "b.ftl">`,
				"b.ftl":    `${1?string.currency}${.now?date}`,
			},
			want: []string{"he has no known currency", "he has no known names"},
		},
		"sound in Go": {
			files:  files{"a.html": `<script type="application/ld+json">{{.m}}</script>{{/* {{msg "a"}} */}}(msg "b")`},
			sample: `{"m": {"a": 1}}`,
		},
		"bare milliseconds": {
			files:  ftl(`${at}`),
			sample: `{"at": 1709647629000}`,
			want:   []string{"at looks like a time"},
		},
		"markup in a message": {
			files: files{"a.html": `{{msg "a"}}`, messages: "a=<b>a</b>"},
			want:  []string{"messages.properties:1: the reader will see </b>"},
		},
		"an elision": {
			files: files{"a.ftl": `${msg("a", 1)}${msg("b", 1)}${msg("c")}`, messages: "a=l'{0}\nb=l''{0}\nc={name}"},
			want:  []string{`msg("a", 1): in this message`},
		},
		"a currency in Go": {
			files: files{"a.html": `{{number 1 "currency"}}`},
			keys:  ", locale: zh",
			want:  []string{"zh has no known currency"},
		},
	} {
		t.Run(name, func(t *testing.T) {
			template := "a.ftl"
			if c.files[template] == "" {
				template = "a.html"
			}
			var sample json.RawMessage
			if c.sample != "" {
				sample = raw(c.sample)
			}
			r := newSite(t, c.files).open("template: " + template + c.keys)
			found, _ := r.Check(sample)
			found = append(r.Inspect().Warnings, found...)
			for i, warning := range found {
				if len(found) != len(c.want) || !strings.Contains(warning, c.want[i]) {
					t.Fatalf("got\n%s\nwant %q", strings.Join(found, "\n"), c.want)
				}
			}
			if len(found) < len(c.want) {
				t.Errorf("no warning, want %q", c.want)
			}
		})
	}
}

func TestASendWarnsOnceOfALocaleWithoutData(t *testing.T) {
	s := newSite(t, ftl(`${.now?date}`))
	r := s.open("template: a.ftl")
	for range 3 {
		if _, err := r.Render(nil, "th"); err != nil {
			t.Fatal(err)
		}
	}
	log := s.log.String()
	if strings.Count(log, "the locale th") != 1 {
		t.Error(log)
	}
}
