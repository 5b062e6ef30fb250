package content_test

import (
	"strings"
	"testing"

	"golang.org/x/text/encoding/simplifiedchinese"
)

func TestBadEditsNeverGoLive(t *testing.T) {
	oldInGBK, err := simplifiedchinese.GBK.NewEncoder().String("旧")
	if err != nil {
		t.Fatal(err)
	}
	const models = `
  - {name: news, subject: "News for ${name}", template: news.ftlh}
  - {name: old, subject: Old, template: old.ftl, encoding: GBK}
  - {name: plain, subject: Plain, template: plain.html, layout: frame.html}`
	ed := newEditor(t, models, texts{
		"news.ftlh":              "<p>${msg('hello', name)}</p><#include 'parts/${kind}.ftlh'><#include 'footer.ftlh'>",
		"parts/tea.ftlh":         "Tea",
		"parts/cake.ftlh":        "Cake<#include '/sign.ftlh'>",
		"sign.ftlh":              "!",
		"footer.ftlh":            "<p>Bye</p><#macro box><#nested></#macro>",
		"frame.html":             `{{template "content" .}}`,
		"messages.properties":    "# words\nhello=Hello, {0}\nbye=Bye",
		"messages_zh.properties": "hello=你好，{0}",
		"old.ftl":                oldInGBK,
		"plain.html":             "<p>{{.user.city}}</p>",
		"params/news.json":       `{"name": "Ada", "kind": "tea"}`,
	})
	for _, test := range []struct {
		item, text string
		line       int
		kind       string
	}{
		{item: "news.ftlh", text: "Hi\n${name", line: 2, kind: "unclosed"},
		{item: "news.ftlh", text: "Hi\n<#if true>\nx", line: 2, kind: "unclosed"},
		{item: "news.ftlh", text: "Hi\n\n${nam3}", line: 3, kind: "missing_param"},
		{item: "news.ftlh", text: " \n", line: 1, kind: "empty"},
		{item: "news.ftlh", text: "<#if false>\n${msg('helo')}</#if>", line: 2, kind: "missing_message"},
		{item: "news.ftlh", text: "<#macro m><@m/></#macro><@m/>", line: 1, kind: "endless"},
		{item: "news.ftlh", text: "Hi<#if kind == 'pie'>\n${cod3}</#if>${note!}", line: 2, kind: "missing_param"},
		{item: "news.ftlh", text: "<#-- nothing -->", line: 1, kind: "no_body"},
		{item: "footer.ftlh", text: "\n<#macro box></#macro>", line: 2, kind: "no_body"},
		{item: "frame.html", text: "<p>nothing</p>", line: 1, kind: "no_body"},
		{item: "news_de.ftlh", text: "${1/0}", line: 1},
		{item: "model:news:subject", text: "${nam3}", line: 1, kind: "missing_param"},
		{item: "footer.ftlh", text: "\n${name?no_such}", line: 2},
		{item: "footer.ftlh", text: "\n<#include 'gone.ftlh'>", line: 2, kind: "missing_file"},
		{item: "parts/cake.ftlh", text: "\n<#if>", line: 2},
		{item: "messages.properties", text: "bye=Bye\nhelo=Hello, {0}", line: 2, kind: "missing_message"},
		{item: "messages_zh.properties", text: "\nhello=你好，{0", line: 2},
		{item: "messages.properties", text: "bye=Bye\nhello=\\u12", line: 2},
		{item: "old.ftl", text: "旧\n🍵", line: 2, kind: "encoding"},
		{item: "plain.html", text: "\n{{if .a}}", line: 2, kind: "unclosed"},
		{item: "plain.html", text: "\n{{nope .a}}", line: 2, kind: "missing_function"},
		{item: "plain.html", text: "\n{{index \"a\" 9}}", line: 2},
		{item: "plain.html", text: `{{define "m"}}{{template "m"}}{{end}}{{template "m"}}`, line: 1, kind: "endless"},
	} {
		// The change to sign.ftlh is sound, and must not get the blame.
		fault := ed.faultIn(texts{test.item: test.text, "sign.ftlh": "?"})
		if fault.File != test.item || fault.Line != test.line || fault.Kind != test.kind {
			t.Errorf("%s as %q: %#v", test.item, test.text, fault)
		}
	}

	ed.writeFile("params/news.json", "{\n,}")
	fault := ed.faultIn(texts{"news.ftlh": "Fine"})
	if fault.File != "params/news.json" || fault.Line != 2 {
		t.Errorf("with a broken sample: %#v", fault)
	}
	if version := ed.workspace().Version(); version != 0 {
		t.Errorf("there is a version %d", version)
	}
}

func TestAMarkdownMailWithOnlyItsSubjectIsNotPublished(t *testing.T) {
	fault := newBrandedEditor(t).faultIn(texts{"news.md": "---\nsubject: News\n---\n"})
	if !strings.Contains(fault.Message, "would be empty") {
		t.Errorf("the refusal says %q", fault.Message)
	}
}

func TestBrokenLinksAndMarkupAreNotPublished(t *testing.T) {
	ed := newBrandedEditor(t)
	for _, test := range []struct{ item, line, kind string }{
		{"old.ftlh", `<a href="https://example.com>Shop</a> <a href="https://example.com">Help</a>`, "open_tag"},
		{"old.ftlh", `<a href=“https://example.com”>Shop</a>`, "bad_link"},
		{"old.ftlh", `<a href="https://example.com”>Shop</a>`, "open_tag"},
		{"old.ftlh", `<#if false><a href="www.example.com">Shop</a></#if>`, "bad_link"},
		{"old.ftlh", `<p Hello</p>`, "open_tag"},
		{"old.ftlh", `<img src="cid:banner">`, "unattached"},
		{"old.ftlh", `<p>${coupon</p><p>${name}</p>`, "unclosed"},
		{"plain.html", `<a href="shop">Shop</a>`, "bad_link"},
		{"news.md", `[Shop](www.example.com)`, "bad_link"},
		{"news.md", `[Shop](https://)`, "bad_link"},
		{"news.md", `[Shop](https://example.com`, "open_link"},
		{"news.md", `[商店]（https://example.com）`, "open_link"},
		{"news.md", `![](cid:banner)`, "unattached"},
		{"news.md", `![](banner.png)`, "missing_image"},
		{"news.md", "Use ${coupon today.\n\nBye", "unclosed"},
	} {
		fault := ed.faultIn(texts{test.item: "Hi\n" + test.line})
		if fault.File != test.item || fault.Line != 2 || fault.Kind != test.kind || fault.About == "" {
			t.Errorf("%s: %#v", test.line, fault)
		}
	}
}

func TestMarkupThatOnlyLooksBrokenIsPublished(t *testing.T) {
	err := newBrandedEditor(t).publish(texts{
		"plain.html": `<a href="{{.code}}" {{if eq .code "a"}}class="a"{{end}}>{{.code}}</a>`,
		"old.ftlh": `<a href="${name}" <#if (1 > 0)>class="a"</#if> title='a > b'>1 < 2</a>` +
			`<a href="mailto:a@example.com"><a href="#top"><a href="tel:+1">` +
			`<img src='cid:seal'><!--[if mso]><p <![endif]-->`,
		"news.md": newsText + "a <b, <https://example.com>, `[a](b)`, [a](${name} \"b\"), " +
			"[c](https://example.com/a_(b))",
	})
	if err != nil {
		t.Error(err)
	}
}
