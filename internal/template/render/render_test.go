package render

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"reflect"
	"strings"
	"testing"
	"testing/fstest"

	"github.com/mailpool/mailpool/freemarker"
)

var rAndD = map[string]any{"x": "R&D"}

func TestEscaping(t *testing.T) {
	try(t, []example{
		{name: "html", files: files{"a.html": "{{.x}}"}, params: rAndD, want: "R&amp;D"},
		{name: "html, off", files: files{"a.html": "{{.x}}"}, keys: "escape: false", params: rAndD, want: "R&D"},
		{name: "html, by hand too", files: files{"a.html": "{{.x | html}}"}, params: rAndD, want: "R&amp;D"},
		{
			name:   "html, in a link",
			files:  files{"a.html": `<a href="/?q={{.x}}">`},
			params: rAndD,
			want:   `<a href="/?q=R%26D">`,
		},
		{name: "txt", files: files{"a.txt": "{{.x}}"}, params: rAndD, want: "R&D"},
		{name: "ftlh", files: files{"a.ftlh": "${x} ${x?no_esc}"}, params: rAndD, want: "R&amp;D R&D"},
		{
			name:   "ftl",
			files:  files{"a.ftl": "${x} ${x?html} <#escape v as v?html>${x}</#escape>"},
			params: rAndD,
			want:   "R&amp;D R&amp;D R&amp;D",
		},
		{name: "ftl, off", files: files{"a.ftl": "${x}"}, keys: "escape: false", params: rAndD, want: "R&D"},
		{
			name:   "ftl, plain text",
			files:  files{"a.ftl": "${x}"},
			keys:   "content_type: text/plain",
			params: rAndD,
			want:   "R&D",
		},
		{
			name:   "FreeMarker named html",
			files:  files{"a.html": "${x}"},
			keys:   "engine: freemarker",
			params: rAndD,
			want:   "R&amp;D",
		},
		{name: "an open attribute", files: files{"a.html": `<a href="{{.x}}`}, fault: []string{"a.html"}},
	})
}

func TestOutlookCommentsSurvive(t *testing.T) {
	const only = `<!--[if gte mso 9]><table title="{{.x}}"><![endif]-->`
	const allBut = `<!--[if !mso]><!--><p>{{.x}}</p><!--<![endif]-->`
	const allButSpaced = `<!--[if !mso]><!-- --><p>{{.x}}</p><!-- <![endif]-->`
	filled := func(text string) string { return strings.ReplaceAll(text, "{{.x}}", "R&amp;D") }
	try(t, []example{
		{name: "for Outlook", files: files{"a.html": only}, params: rAndD, want: filled(only)},
		{
			name:   "for the others",
			files:  files{"a.html": allBut + allButSpaced},
			params: rAndD,
			want:   filled(allBut + allButSpaced),
		},
		{
			name:  "in a loop",
			files: files{"a.html": "{{range 2}}<!--[if mso]><td><![endif]-->{{end}}"},
			want:  strings.Repeat("<!--[if mso]><td><![endif]-->", 2),
		},
		{name: "notes still go", files: files{"a.html": "a<!-- note -->b"}, want: "ab"},
		{name: "half of a pair", files: files{"a.html": "a<!-- note <![endif]-->b"}, want: "ab"},
	})
}

func TestLayoutsAndIncludes(t *testing.T) {
	try(t, []example{
		{name: "Go layout", files: files{"a.html": "{{.x}}", "l.html": `<p>{{template "content" .}}</p>`},
			keys: "layout: l.html", params: rAndD, want: "<p>R&amp;D</p>"},
		{name: "Go blocks", files: files{
			"a.html": `{{define "title"}}mine{{end}}{{define "content"}}body{{end}}`,
			"l.html": `{{block "title" .}}no{{end}} {{block "content" .}}no{{end}} {{block "foot" .}}default{{end}}`,
		}, keys: "layout: l.html", want: "mine body default"},
		{name: "Go body fills a block", files: files{"a.html": "body", "l.html": `[{{block "content" .}}no{{end}}]`},
			keys: "layout: l.html", want: "[body]"},
		{
			name:  "Go empty body",
			files: files{"a.html": "", "l.html": `[{{template "content" .}}]`},
			keys:  "layout: l.html",
			want:  "[]",
		},
		{name: "Go includes", files: files{
			"a.html": `{{template "parts/b.html" .}}`, "parts/b.html": `{{template "c.html" .}}{{template "/d.html"}}`,
			"parts/c.html": "{{.x}}", "d.html": "!",
		}, params: rAndD, want: "R&amp;D!"},
		{
			name:  "Go missing include",
			files: files{"a.html": "\n{{template \"b.html\"}}"},
			fault: []string{"a.html:2", "b.html"},
		},
		{
			name:   "FreeMarker layout",
			files:  files{"a.ftlh": `<#assign title="T"><b>${x}</b>`, "l.ftlh": "${title}: ${content}"},
			keys:   "layout: l.ftlh",
			params: rAndD,
			want:   "T: <b>R&amp;D</b>",
		},
		{name: "FreeMarker layout, ftl", files: files{"a.ftl": "<b>${x}</b>", "l.ftl": "[${content}]"},
			keys: "layout: l.ftl", params: rAndD, want: "[<b>R&amp;D</b>]"},
		{name: "FreeMarker layout, no escape", files: files{"a.ftl": "<b>${x}</b>", "l.ftl": "[${content}]"},
			keys: "layout: l.ftl, escape: false", params: rAndD, want: "[<b>R&D</b>]"},
		{name: "FreeMarker layout, plain text", files: files{"a.ftl": "<${x}>", "l.ftl": "[${content}]"},
			keys: "layout: l.ftl, content_type: text/plain", params: rAndD, want: "[<R&D>]"},
		{
			name:  "FreeMarker missing include",
			files: files{"a.ftl": "\n<#include 'b.ftl'>"},
			fault: []string{"a.ftl:2", "b.ftl"},
		},
		{
			name:  "missing layout",
			files: files{"a.ftl": "x"},
			keys:  "layout: l.ftl",
			fault: []string{"l.ftl", "template_root"},
		},
	})
}

func TestSubjectAndTextAreNeverEscaped(t *testing.T) {
	for _, e := range []example{
		{files: files{"a.html": "{{.x}}", "t.txt": "{{.x}}"}, keys: `subject: "{{.x}}", text_template: t.txt`},
		{
			files: files{"a.html": "{{.x}}", "t.txt": "{{.x}}", "s.txt": bom + "{{.x}}\r\n"},
			keys:  "subject_template: s.txt, text_template: t.txt",
		},
		{files: files{"a.ftlh": "${x}", "t.txt": "${x}"}, keys: `subject: "${x}", text_template: t.txt`},
		{
			files: files{"a.ftlh": "${x}", "t.txt": "{{.x}}", "s.ftlh": "${x}\n"},
			keys:  "subject_template: s.ftlh, text_template: t.txt",
		},
	} {
		e.params = rAndD
		want := Output{Subject: "R&D", Body: "R&amp;D", Text: "R&D"}
		got, err := e.render(newSite(t, e.files))
		if !reflect.DeepEqual(got, want) {
			t.Errorf("%s: got %+v, %v", e.keys, got, err)
		}
	}
}

func TestBodyLeavesTheSubjectAlone(t *testing.T) {
	r := newSite(t, files{"a.html": "body"}).open(`template: a.html, subject: "{{.missing}}"`)
	out, err := r.Body(nil, "")
	if err != nil || !reflect.DeepEqual(out, Output{Body: "body"}) {
		t.Errorf("got %+v, %v", out, err)
	}
}

func TestEncodings(t *testing.T) {
	gbk := func(text string) string { return encode(t, "GBK", text) }
	try(t, []example{
		{
			name:   "a second byte that is a brace",
			files:  files{"a.html": gbk("調{{.x}}")},
			keys:   "encoding: GBK",
			params: rAndD,
			want:   "調R&amp;D",
		},
		{name: "Go layout and include", files: files{
			"a.html": gbk(`甲{{template "b.html"}}`), "b.html": gbk("乙"), "l.html": gbk(`丙{{template "content" .}}`),
		}, keys: "encoding: gb2312, layout: l.html", want: "丙甲乙"},
		{name: "FreeMarker layout and include", files: files{
			"a.ftl": gbk(`甲<#include "b.ftl">`), "b.ftl": gbk("乙"), "l.ftl": gbk("丙${content}"),
		}, keys: "encoding: GBK, layout: l.ftl", want: "丙甲乙"},
		{name: "bundles in either", files: files{
			"a.ftl": `${msg("a")}${msg("b")}`, "messages.properties": gbk("a=您好"), "messages_en.properties": "b=世界",
		}, keys: "encoding: GBK", want: "您好世界"},
		{name: "declared in the file", files: files{"a.ftl": gbk(`<#ftl encoding="GBK">您好`)}, want: "您好"},
		{name: "Big5", files: files{"a.html": encode(t, "Big5", "許功蓋")}, keys: "encoding: big5", want: "許功蓋"},
		{
			name:  "UTF-16",
			files: files{"a.html": "\xff\xfe" + encode(t, "UTF-16LE", "您好")},
			keys:  "encoding: UTF-16",
			want:  "您好",
		},
		{
			name:  "Notepad, Go",
			files: files{"a.html": bom + "a\r\n{{template \"b.html\"}}", "b.html": bom + "b"},
			want:  "a\r\nb",
		},
		{
			name:  "Notepad, FreeMarker",
			files: files{"a.ftl": bom + "<#ftl>\r\n<#include 'b.ftl'>", "b.ftl": bom + "b"},
			want:  "b",
		},
		{name: "Notepad's UTF-8 among GBK", files: files{"a.html": bom + "您好"}, keys: "encoding: GBK", want: "您好"},
		{name: "GBK as UTF-8", files: files{"a.html": gbk("ok\n您好")}, fault: []string{"a.html:2", "encoding"}},
		{
			name:  "GBK include as UTF-8",
			files: files{"a.ftl": "<#include 'b.ftl'>", "b.ftl": gbk("\n\n您好")},
			fault: []string{"b.ftl:3", "encoding"},
		},
		{
			name:  "GBK translation as UTF-8",
			files: files{"a.html": "ok", "a_zh.html": gbk("您好")},
			fault: []string{"a_zh.html:1", "encoding"},
		},
		{
			name:  "UTF-8 as GBK",
			files: files{"a.html": "\n您好啊\n"},
			keys:  "encoding: GBK",
			fault: []string{"a.html:2", "encoding"},
		},
		{
			name:  "UTF-16 as UTF-8",
			files: files{"a.html": encode(t, "UTF-16LE", "hello")},
			fault: []string{"a.html:1", "encoding"},
		},
	})
}

func TestLocalePicksTheTranslation(t *testing.T) {
	for ext, include := range map[string]string{".html": `{{template "b.html"}}`, ".ftlh": `<#include "b.ftlh">`} {
		r := newSite(t, files{
			"a" + ext: "en " + include, "a_zh" + ext: "zh " + include, "a_zh_TW" + ext: "tw " + include,
			"b" + ext: "en", "b_zh_CN" + ext: "cn", "s.txt": "Hello", "s_zh.txt": "您好",
		}).open("subject_template: s.txt, template: a" + ext)
		for tag, want := range map[string]Output{
			"": {Subject: "Hello", Body: "en en"}, "fr": {Subject: "Hello", Body: "en en"},
			"zh": {Subject: "您好", Body: "zh en"}, "zh-CN": {Subject: "您好", Body: "zh cn"},
			"ZH_cn":      {Subject: "您好", Body: "zh cn"},
			"zh-Hans-CN": {Subject: "您好", Body: "zh cn"}, "zh-Hant": {Subject: "您好", Body: "tw en"},
		} {
			got, err := r.Render(nil, tag)
			if !reflect.DeepEqual(got, want) {
				t.Errorf("%s in %q: got %+v, %v; want %+v", ext, tag, got, err, want)
			}
		}
		for _, tag := range []string{"../a", "zh/CN", "english", strings.Repeat("zh-", 40)} {
			_, err := r.Render(nil, tag)
			if !errors.Is(err, ErrLocale) {
				t.Errorf("%q: got %v", tag, err)
			}
		}
	}
}

func TestStrangeLocalesAreNotAllKept(t *testing.T) {
	r := newSite(t, files{"a.ftl": "en"}).open("template: a.ftl")
	for i := range 3 * maxTranslations {
		wantBody(t, r, nil, fmt.Sprintf("en-US-v%d", i), "en")
	}
	n := len(*r.current.Load().byTag.Load())
	if n > maxTranslations || len(r.cache.files) != 1 {
		t.Errorf("kept %d translations and %d files", n, len(r.cache.files))
	}
}

func TestFormatsMeanTheSameInBothLanguages(t *testing.T) {
	const keys = `time_zone: Asia/Shanghai, locale: de-DE, number_format: "#,##0.00", date_format: d. MMMM, ` +
		`time_format: "HH:mm", datetime_format: yyyy-MM-dd HH`
	const want = "1.234,50|26. Dezember|04:30|2026-12-26 04|1234"
	params := raw(`{"n": 1234.5, "t": "2026-12-25T20:30:00Z"}`)
	try(t, []example{
		{name: "Go", keys: keys, params: params, want: want,
			files: files{"a.html": `{{number .n}}|{{date .t}}|{{time .t}}|{{datetime .t}}|{{number .n "0"}}`}},
		{name: "FreeMarker", keys: keys, params: params, want: want,
			files: files{"a.ftl": `<#assign d = t?datetime.iso>${n}|${d?date}|${d?time}|${d}|${n?string("0")}`}},
		{
			name:   "a date alone",
			keys:   keys,
			params: raw(`{"t": "2026-12-25"}`),
			files:  files{"a.html": "{{date .t}}"},
			want:   "25. Dezember",
		},
		{
			name:   "no date",
			params: raw(`{"t": "soon"}`),
			files:  files{"a.html": "{{date .t}}"},
			fault:  []string{"a.html:1", "not a date"},
		},
	})
}

func TestEmbeddedFilesAndFuncs(t *testing.T) {
	s := newSite(t, nil)
	s.Root, s.Funcs = "mail", map[string]any{"shout": strings.ToUpper}
	s.FS = fstest.MapFS{
		"mail/a.html": {Data: []byte(`{{template "/b.html"}}`)}, "mail/b.html": {Data: []byte(`{{shout "go"}}`)},
		"mail/a.ftl": {Data: []byte(`<#include "/b.ftl">`)}, "mail/b.ftl": {Data: []byte(`${shout("fm")}`)},
	}
	wantBody(t, s.open("template: mail/a.html"), nil, "", "GO")
	wantBody(t, s.open("template: ./mail/a.ftl"), nil, "", "FM")
}

func TestIncludesStayUnderTheRoot(t *testing.T) {
	s := newSite(t, files{"private.txt": "private", "other/private.txt": "private", "mail/open.txt": "open"})
	s.Root = "mail"
	for link, target := range map[string]string{
		"file.txt":   "../private.txt",
		"folder":     "../other",
		"inside.txt": "open.txt",
	} {
		if err := os.Symlink(target, filepath.Join(s.Dir, "mail", link)); err != nil {
			t.Skip("no symbolic links here:", err)
		}
	}
	for name, allowed := range map[string]bool{
		"open.txt": true, "inside.txt": true, "../private.txt": false,
		"/../private.txt": false, `..\private.txt`: false,
		"file.txt": false, "folder/private.txt": false, filepath.Join(s.Dir, "private.txt"): false,
	} {
		s.save(files{"mail/a.html": fmt.Sprintf("{{template %q}}", name), "mail/a.ftl": "<#include name>"})
		for _, keys := range []string{"template: mail/a.html", "template: mail/a.ftl"} {
			out, err := example{keys: keys, params: map[string]any{"name": name}}.render(s)
			if allowed != (err == nil) || allowed != (out.Body == "open") {
				t.Errorf("%s including %s: got %q, %v", keys, name, out.Body, err)
			}
		}
	}
}

func TestLimits(t *testing.T) {
	for name, f := range map[string]files{
		"Go output":            {"a.html": "{{range 1000000}}" + strings.Repeat("x", 1000) + "{{end}}"},
		"Go doubling":          {"a.txt": `{{$s := "x"}}{{range 99}}{{$s = print $s $s}}{{end}}`},
		"Go depth":             {"a.html": `{{define "r"}}{{template "r"}}{{end}}{{template "r"}}`},
		"FreeMarker output":    {"a.ftl": "<#list 1..1000000 as i>" + strings.Repeat("x", 1000) + "</#list>"},
		"FreeMarker recursion": {"a.ftl": `<#include "a.ftl">`},
	} {
		_, err := (example{files: f}).render(newSite(t, f))
		if !errors.Is(err, freemarker.ErrLimit) {
			t.Errorf("%s: got %v", name, err)
		}
	}
}

func TestASilentGoLoopSpendsSteps(t *testing.T) {
	r := newSite(t, files{"a.html": "{{range .n}}{{end}}"}).open("template: a.html")
	for n, want := range map[int]error{900: nil, 1100: errStepLimit} {
		// The run starts near the limit, because ten million steps are slow under the race detector.
		late := &run{params: map[string]any{"n": n}, steps: maxSteps - 1000}
		err := r.current.Load().standard.body.execute(late)
		if !errors.Is(err, want) {
			t.Errorf("%d turns: got %v, want %v", n, err, want)
		}
	}
}

func TestInspect(t *testing.T) {
	for name, f := range map[string]files{
		"a.html": {
			"a.html": "" +
				`{{.name}}{{range .items}}{{.price}}{{$.unit}}{{end}}{{index . "coupon"}}{{template "b.html" .}}`,
			"a_zh.html": "{{.title}}", "b.html": "${{.shop.total}}", "a_old.html": "{{.unused}}",
		},
		"a.ftl": {
			"a.ftl":    `${name}<#list items as i>${i.price}${unit}</#list>${coupon!}<#include "b.ftl">`,
			"a_zh.ftl": "${title}", "b.ftl": "${shop.total}", "a_old.ftl": "${unused}",
		},
	} {
		want := Inspection{
			Variables: []string{"coupon", "items", "name", "shop", "title", "unit"},
			Locales:   []string{"zh"},
		}
		got := newSite(t, f).open("template: " + name).Inspect()
		if !reflect.DeepEqual(got, want) {
			t.Errorf("%s: got %+v", name, got)
		}
	}
}

func TestInspectWarns(t *testing.T) {
	s := newSite(t, files{"utf8.html": "您好", "java.html": "\n<#if a>${a}</#if>", "a.html": "", "a.ftl": ""})
	for keys, want := range map[string]string{
		"template: utf8.html, encoding: GBK":           "utf8.html looks like UTF-8",
		"template: java.html":                          "java.html:2: <#if is FreeMarker syntax",
		`template: a.html, subject: "${a}"`:            "${a} is FreeMarker syntax",
		`template: a.ftl, subject: "{{.a}}"`:           "{{.a}} is Go syntax",
		`content: x, subject: "${a}"`:                  "sent as it is",
		`template: a.ftl, content: x, subject: "${a}"`: "its subject needs params",
	} {
		got := s.open(keys).Inspect().Warnings
		if len(got) != 1 || !strings.Contains(got[0], want) {
			t.Errorf("%s: got %q, want %q", keys, got, want)
		}
	}
}

func TestFileRendersAsJavaWould(t *testing.T) {
	s := newSite(t, files{"a.ftl": bom + `${x}<#include "/b.ftlh">`, "b.ftlh": "${x}", "a.txt": "{{.x}}"})
	for name, want := range map[string][2]string{
		"a.ftl": {bom + "R&DR&amp;D", "text/html"},
		"a.txt": {"R&D", "text/plain"},
	} {
		body, contentType, err := File(filepath.Join(s.Dir, name), rAndD, "", "", "")
		if [2]string{body, contentType} != want {
			t.Errorf("%s: got %q, %q, %v", name, body, contentType, err)
		}
	}
}

func TestFileDoesNotTakeThymeleafForFreeMarker(t *testing.T) {
	s := newSite(t, files{"a.html": `<p th:text="${x}">`})
	_, _, err := File(filepath.Join(s.Dir, "a.html"), rAndD, "", "", "")
	wantFault(t, err, "a.html:1", "Thymeleaf")
}

func BenchmarkRender(b *testing.B) {
	const line = `<p style="color:#444">A line of ordinary length, about what was bought and its price. 商品说明。</p>`
	filler := strings.Repeat(line+"\n", 28)
	s := newSite(b, files{
		"a.html": "<h1>{{.name}}</h1>{{.order}} {{.order}}" + filler +
			`<a href="https://example.com/{{.order}}">Track</a>`,
		"a.ftlh": "<h1>${name}</h1>${order} ${order}" + filler + `<a href="https://example.com/${order}">Track</a>`,
	})
	for _, name := range []string{"a.html", "a.ftlh"} {
		r := s.open("template: " + name)
		for kind, params := range map[string]any{
			"json": raw(`{"name": "张三", "order": "1042"}`), "map": map[string]any{"name": "张三", "order": "1042"},
		} {
			b.Run(name+"/"+kind, func(b *testing.B) {
				b.ReportAllocs()
				for b.Loop() {
					if _, err := r.Render(params, ""); err != nil {
						b.Fatal(err)
					}
				}
			})
		}
	}
}
