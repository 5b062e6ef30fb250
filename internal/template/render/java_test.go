package render

import (
	"database/sql"
	"reflect"
	"strings"
	"testing"
	"time"
)

func ftl(text string) files { return files{"a.ftl": text} }

func TestDatesFromJSON(t *testing.T) {
	const keys = "time_zone: Asia/Shanghai"
	var examples []example
	for name, params := range map[string]any{
		"text":        raw(`{"d": "2024-03-05T14:07:09Z"}`),
		"Java's text": raw(`{"d": "2024-03-05T22:07:09+08:00[Asia/Shanghai]"}`),
		"local text":  raw(`{"d": "2024-03-05 22:07:09"}`), "milliseconds": raw(`{"d": 1709647629000}`),
		"a time": map[string]any{"d": time.UnixMilli(1709647629000)},
	} {
		for _, keys := range []string{keys, keys + ", date_params: [d]"} {
			examples = append(examples, example{
				name:   name,
				keys:   keys,
				params: params,
				files: ftl(
					`${d?string("yyyy-MM-dd HH:mm")}|${d?datetime}|${d?date?string.iso}|${d.format("dd.MM.uuuu")}|` +
						`${d?long?c}|${d?iso_utc}|${d?number_to_time}`,
				),
				want: "2024-03-05 22:07|Mar 5, 2024, 10:07:09 PM|2024-03-05|05.03.2024|1709647629000|" +
					"2024-03-05T14:07:09Z|10:07:09 PM",
			}, example{
				name: name + " in Go", keys: keys, params: params, want: "2024-03-05 22:07 Mar 5, 2024",
				files: files{"a.html": `{{datetime .d "yyyy-MM-dd HH:mm"}} {{date .d}}`},
			})
		}
	}
	try(t, append(examples, []example{
		{
			name:   "text stays text",
			files:  ftl(`${d} ${d?is_date?c} ${d[0..3]}`),
			params: raw(`{"d": "2024-03-05"}`),
			want:   "2024-03-05 false 2024",
		},
		{
			name:   "compared",
			files:  ftl(`${(a < .now)?c} ${(a < b)?c}`),
			params: raw(`{"a": "2024-03-05", "b": "2024-03-05T01:00"}`),
			want:   "true true",
		},
		{
			name:   "under another format",
			files:  ftl(`${d?date}`),
			keys:   "date_format: dd-MM-yyyy",
			params: raw(`{"d": "2024-03-05"}`),
			want:   "05-03-2024",
		},
		{
			name:   "seconds",
			files:  ftl("\n${d?string('yyyy-MM-dd')}"),
			params: raw(`{"d": 1709647629}`),
			fault:  []string{"a.ftl:2", "seconds"},
		},
		{name: "millimetres", files: ftl(`${n?string("0.0 mm")}`), params: raw(`{"n": 2}`), want: "2.0 mm"},
		{
			name:  "paths",
			keys:  keys + `, date_params: "items.*.at, order.paid, absent.at"`,
			files: ftl(`<#list items as i>${i.at!"-"};</#list><#list order as k, v>${k}=${v};</#list>`),
			params: raw(`{
				"items": [{"at": "2024-03-05"}, {"at": ""}, {"at": "0"}, {}],
				"order": {"z": 1, "paid": "09:30", "a": 2}
			}`),
			want: "Mar 5, 2024;-;Jan 1, 1970, 8:00:00 AM;-;z=1;paid=9:30:00 AM;a=2;",
		},
		{
			name:   "printed in Go",
			keys:   "date_params: '*', date_format: dd.MM.yyyy, time_zone: UTC",
			files:  files{"a.html": `{{.a}} {{.b.Year}} {{time .b "HH:mm"}}`},
			params: raw(`{"a": "2027年3月5日", "b": "2027/3/5 9:30"}`),
			want:   "05.03.2027 2027 09:30",
		},
		{
			name:   "no date",
			files:  ftl(`x`),
			keys:   "date_params: [items.*.at]",
			params: raw(`{"items": [{"at": "soon"}]}`),
			fault:  []string{"params.items.0.at is in date_params"},
		},
		{
			name:   "seconds by key",
			files:  ftl(`x`),
			keys:   "date_params: at",
			params: raw(`{"at": 1804260000}`),
			fault:  []string{"looks like seconds"},
		},
	}...))
}

func TestDefaultParams(t *testing.T) {
	const keys = `params: {shop: {name: Tea, zip: 01234}, vat: 0.19, year: "2027", open: true, tags: [a, b]}`
	type shop struct {
		Name string `json:"name"`
	}
	both := func(name string, params any, want string) []example {
		return []example{
			{
				name:   name,
				keys:   keys,
				params: params,
				want:   want,
				files:  ftl(`${shop.name} ${shop.zip} ${vat * 100} ${year}<#if open> ${tags[1]}</#if>`),
			},
			{
				name:   name + " in Go",
				keys:   keys,
				params: params,
				want:   strings.Replace(want, " 19", " 0.19", 1),
				files: files{
					"a.html": `{{.shop.name}} {{.shop.zip}} {{.vat}} {{.year}}{{if .open}} {{index .tags 1}}{{end}}`,
				},
			},
		}
	}
	try(t, both("none given", nil, "Tea 01234 19 2027 b"))
	try(t, both("JSON", raw(`{"shop": {"name": "Mine"}, "open": false, "year": null}`), "Mine 01234 19 2027"))
	try(t, both("a struct", &struct {
		Shop shop `json:"shop"`
	}{shop{"Mine"}}, "Mine 01234 19 2027 b"))
	try(t, both("PHP's JSON", raw(`{"shop": []}`), "Tea 01234 19 2027 b"))
	given := map[string]any{"shop": map[string]any{"name": "Mine"}}
	try(t, both("a map", given, "Mine 01234 19 2027 b"))
	if len(given) != 1 || len(given["shop"].(map[string]any)) != 1 {
		t.Errorf("the caller's params became %v", given)
	}
	try(t, []example{{name: "bad JSON", keys: keys, params: raw(`{"a": `), files: ftl("x"), fault: []string{"JSON"}}})
}

func TestMarkupInParams(t *testing.T) {
	params := raw(`{"note": "<b>a</b>", "rows": [{"x": "<i onclick=f()>b<script>c</script>"}]}`)
	const want = "<b>a</b> <i>b</i> &lt;i"
	try(t, []example{
		{
			name:   "ftl",
			keys:   "html_params: [note]",
			params: params,
			want:   want,
			files:  ftl(`${note} ${sanitize(rows[0].x)} ${rows[0].x[0..1]}`),
		},
		{
			name:   "ftlh",
			keys:   "html_params: [note]",
			params: params,
			want:   want,
			files:  files{"a.ftlh": `${note} ${sanitize(rows[0].x)} ${rows[0].x[0..1]}`},
		},
		{
			name:   "Go",
			keys:   "html_params: [note]",
			params: params,
			want:   want,
			files:  files{"a.html": `{{.note}} {{range .rows}}{{sanitize .x}} {{slice .x 0 2}}{{end}}`},
		},
		{
			name:   "a list",
			keys:   "html_params: [rows]",
			params: params,
			files:  ftl("x"),
			fault:  []string{"params.rows", ".*"},
		},
		{
			name:   "the standard directives escape once",
			params: params,
			want:   "&lt;p&gt;&lt;b&gt;a&lt;/b&gt; <p>&lt;b&gt;a&lt;/b&gt; &lt;b&gt;a&lt;/b&gt;",
			files: ftl(
				`<@html_escape><p>${note}<#assign kept>${note}</#assign></@html_escape> ` +
					`<@capture_output var="v"><p>${note}</@capture_output>${v} ${kept}`,
			),
		},
	})
}

func TestMessages(t *testing.T) {
	with := func(name, text string) files {
		return files{
			name: text,
			"i18n/mail.properties": "hi = We're glad you came, {0}\nquoted = '{0}' is ''{0}''\n" +
				"bold = <b>{0}</b>\nn = {0,choice,1#it's one|1<they're {0}}",
			"i18n/mail_de.properties": "hi = Hallo {0}\nonly = nur",
			"i18n/mail_fr.properties": "hi = L'ami {0}",
		}
	}
	const keys = "messages: i18n/mail, locale: de, escape: false"
	try(t, []example{
		{
			name:   "apostrophes",
			keys:   keys,
			locale: "en",
			files:  with("a.ftl", `${msg("hi", "Ada")}|${msg("quoted", "x")}|${msg("n", 1)}|${msg("n", 2)}`),
			want:   "We're glad you came, Ada|{0} is 'x'|it's one|they're 2",
		},
		{
			name:   "fallback",
			keys:   keys,
			locale: "fr",
			files:  with("a.ftl", `${msg("hi", 1)} ${msg("bold", 1)} ${msg("only")}`),
			want:   "L'ami 1 <b>1</b> nur",
		},
		{
			name:  "with_args",
			keys:  keys,
			files: with("a.ftl", `${msg?with_args(["hi"])("A")} ${msg?with_args_last(["B"])("hi")}`),
			want:  "Hallo A Hallo B",
		},
		{
			name:   "in Go",
			keys:   "messages: i18n/mail",
			locale: "de",
			files:  with("a.html", `{{msg "hi" "<A>"}}`),
			want:   "Hallo &lt;A&gt;",
		},
		{
			name:  "missing in Go",
			keys:  keys,
			files: with("a.html", `{{msg "no"}}`),
			fault: []string{"a.html:1", "the key no"},
		},
		{
			name:  "Spring's, unimported",
			keys:  keys,
			files: with("a.ftl", `<@spring.message "only"/> <@spring.messageText "no", "text"/> ${spring!"-"}`),
			want:  "nur text -",
		},
		{name: "Spring's, imported", keys: keys, want: "<b>&lt;i&gt;</b>", params: raw(`{"x": "<i>"}`),
			files: with("a.ftlh", `<#import "/spring.ftl" as s><@s.messageArgs code="bold" args=[x]/>`)},
		{
			name:  "Spring's, missing",
			keys:  keys,
			files: with("a.ftl", "\n<@spring.message 'no'/>"),
			fault: []string{"a.ftl:2", "i18n/mail_*"},
		},
		{
			name:  "no such files",
			keys:  "messages: i18n/mial",
			files: with("a.ftl", "x"),
			fault: []string{"i18n/mial.properties"},
		},
	})

	s := newSite(t, files{
		"templates/a.ftl":        `${msg("hi")}`,
		"messages.properties":    "hi = hi",
		"messages_de.properties": "hi = Hallo",
	})
	s.Root = "templates"
	wantBody(t, s.open("template: templates/a.ftl, messages: messages"), nil, "de", "Hallo")
}

func TestFreeMarkerSettings(t *testing.T) {
	s := newSite(t, files{
		"a.ftl": "[@ui.b]${yes}${absent}[/@ui.b]", "page.ftl": "(${content})",
		"lib/ui.ftl": "[#macro b]<b>[#nested]</b>[/#macro]", "top.ftl": "top [#assign shop = 'Tea']",
	})
	r := s.open(`template: a.ftl, layout: page.ftl, subject: "From ${shop}",
  auto_import: {ui: lib/ui.ftl}, auto_include: top.ftl,
  classic_compatible: true, tag_syntax: square_bracket`)
	out, err := r.Render(raw(`{"yes": true}`), "")
	if !reflect.DeepEqual(out, Output{Subject: "From Tea", Body: "top (<b>true</b>)"}) {
		t.Errorf("got %+v, %v", out, err)
	}
	try(t, []example{
		{
			name:   "boolean_format",
			files:  ftl("${b}"),
			keys:   `boolean_format: "yes,no"`,
			params: raw(`{"b": false}`),
			want:   "no",
		},
		{
			name:  "a missing import",
			files: ftl("x"),
			keys:  "auto_import: no.ftl as no",
			fault: []string{"auto_import", "no.ftl"},
		},
	})
}

func TestTheReadersScript(t *testing.T) {
	for _, ext := range []string{".ftl", ".html"} {
		scripts := files{"a" + ext: "en", "a_zh" + ext: "简", "a_zh_Hant" + ext: "繁"}
		regions := files{"a" + ext: "en", "a_zh" + ext: "简", "a_zh_TW" + ext: "繁"}
		byScript := newSite(t, scripts).open("template: a" + ext)
		byRegion := newSite(t, regions).open("template: a" + ext)
		for tag, want := range map[string]string{
			"zh-Hant":    "繁",
			"zh-HK":      "繁",
			"zh_TW":      "繁",
			"zh-Hant-CN": "繁",
			"zh-Hans-TW": "简",
			"zh":         "简",
			"zh-SG":      "简",
		} {
			wantBody(t, byScript, nil, tag, want)
			wantBody(t, byRegion, nil, tag, want)
		}
	}
}

func TestGoNeverSendsItsRefusal(t *testing.T) {
	page := func(text, value, want string, fault ...string) example {
		return example{
			name:   text + value,
			files:  files{"a.html": text},
			params: map[string]any{"v": value},
			want:   want,
			fault:  fault,
		}
	}
	try(t, []example{
		page(`<a href="{{.v}}">`, "tel:+15550100", `<a href="tel:&#43;15550100">`),
		page(`<img src="{{.v}}">`, "cid:logo", `<img src="cid:logo">`),
		page(`<img src="{{.v}}">`, "data:image/png;base64,AA==", `<img src="data:image/png;base64,AA==">`),
		page(`<a href="{{.v}}">`, `myapp://a?b="c"`, `<a href="myapp://a?b=%22c%22">`),
		page("\n"+`<a href="{{.v}}">`, " JavaScript:secret()", "", "a.html:2", `"JavaScript:"`, "safeURL"),
		page(`<a href="{{safeURL .v}}">`, "file:///a", `<a href="file:///a">`),
		page(`<p style="color:{{.v}}">`, "rgb(1, 2, 3)", `<p style="color:rgb(1, 2, 3)">`),
		page(`<style>p{font-family:{{.v}}}</style>`, `"A B", serif`, `<style>p{font-family:"A B", serif}</style>`),
		page(`<p style="color:{{.v}}">`, "red;background:url(a)", "", "a.html:1", "safeCSS"),
		page(`<p style="{{safeCSS .v}}">`, "top:0;left:0", `<p style="top:0;left:0">`),
		page(`<p {{.v}}="a">`, "onclick", "", "a.html:1", "attribute"),
		page(`<p title={{.v}}>`, "", `<p title="">`),
		page(`<img srcset="{{.v}}">`, "https://example.com/a?b&c 2x",
			`<img srcset="https://example.com/a?b&amp;c 2x">`),
		page(`<img srcset="{{.v}}">`, "javascript:a 2x", "", "a.html:1"),
		page(`{{.v}} {{safeHTML "<b>"}}`, "ZgotmplZ", "ZgotmplZ <b>"),
		page(`<img srcset="{{.v}}">`, `cid:a 1x, cid:"b 2x`, `<img srcset="cid:a 1x, cid:&#34;b 2x">`),
		page(`<?xml version="1.0"?><![IF !mso]>{{.v}}<![ENDIF]>`, "<",
			`<?xml version="1.0"?><![IF !mso]>&lt;<![ENDIF]>`),
		page(`<![if !mso]>{{.v}}<![endif]><!--[if mso]>b<![endif]-->`, "<",
			`<![if !mso]>&lt;<![endif]><!--[if mso]>b<![endif]-->`),
	})
}

func TestNullableParams(t *testing.T) {
	params := map[string]any{
		"s":    sql.NullString{String: "x", Valid: true},
		"n":    &sql.Null[int]{V: 7, Valid: true},
		"none": sql.NullString{},
	}
	try(t, []example{
		{
			name:   "values",
			params: params,
			files:  files{"a.html": `{{.s}} {{number .n}} {{or .none "-"}}`},
			want:   "x 7 -",
		},
		{
			name:   "fields",
			params: params,
			files:  files{"a.html": `{{.s.String}} {{.s}} {{.none.Valid}}`},
			want:   "x x false",
		},
		{name: "null", params: params, files: files{"a.html": `{{.none}}`}, fault: []string{"null"}},
		{name: "FreeMarker", params: params, files: ftl(`${s} ${n} ${s.String}`), want: "x 7 x"},
	})
}

func TestWhatIsLeftOpenIsNamed(t *testing.T) {
	for text, want := range map[string]string{
		`<a href="{{.u}}>go</a>`:   "a.html:2: the tag <a> has a quote",
		`<!-- {{.u}}`:              "a.html:2: this <!-- has no -->",
		`<STYLE>p{}`:               "a.html:2: this <style> has no </style>",
		"{{range .u}}\n\n\n":       "a.html:2: {{range .u}} has no {{end}}",
		`{{if .u}}<a b="{{end}}">`: "a.html:2",
	} {
		s := newSite(t, files{"a.html": "<p>\n" + text, "page.html": `<p>{{template "content" .}}<p class="b">`})
		_, err := s.load("template: a.html, layout: page.html")
		wantFault(t, err, want)
		if err != nil && strings.Contains(err.Error(), "state") {
			t.Error(err)
		}
	}
}
