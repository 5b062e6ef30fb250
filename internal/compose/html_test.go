package compose

import (
	"strings"
	"testing"
)

func TestInlineCSS(t *testing.T) {
	got := inlineCSS(`<!doctype html><style>
		@import url("https://example.com/a.css");
		@font-face { font-family: Brand; src: url(https://example.com/a.woff2) }
		/* a comment } */
		p { color: red; font-family: "微软雅黑", serif }
		.note { color: blue }
		a:hover { color: green }
		@keyframes spin { from { opacity: 0 } to { opacity: 1 } }
		@media (max-width: 600px) { .note { font-size: 20px } }
		</style><!--[if mso]>Outlook<![endif]--><p class="note" style="margin:0">你好</p>`)
	for _, want := range []string{
		`<p class="note" style="font-family:&#34;微软雅黑&#34;, serif;color:blue;margin:0">你好</p>`,
		`@import url("https://example.com/a.css");`,
		"@font-face { font-family: Brand; src: url(https://example.com/a.woff2) }",
		"@keyframes spin { from { opacity: 0 } to { opacity: 1 } }",
		"@media (max-width: 600px)", "font-size: 20px !important", "a:hover",
		"<!DOCTYPE html>", "<!--[if mso]>Outlook<![endif]-->",
	} {
		if !strings.Contains(got, want) {
			t.Errorf("want %s in\n%s", want, got)
		}
	}
}

func TestHTMLThatCannotBeImprovedIsSentAsItIs(t *testing.T) {
	for _, body := range []string{
		"<p>No styles</p>",
		"<style>p { color: red</style><p>Hi</p>",
		`<style>p { content: "a }</style><p>Hi</p>`,
		"<style>p { color: red }</style>" + strings.Repeat("<div>", 2000) + "Hi",
	} {
		e := newEntry()
		e.Mail.Body, e.Mail.InlineCSS, e.Mail.AutoText = body, true, true
		_, leaves := readParts(t, build(t, e, Options{}))
		expect(t, "html", leaves[len(leaves)-1].content, body)
	}
}

func FuzzInlineCSSKeepsTheText(f *testing.F) {
	f.Add(`@media print { p { a: b } } p > a[b="c"], .d:not(e) { f: url(g) !important; } @page { h: i }`)
	f.Fuzz(func(t *testing.T, sheet string) {
		if strings.Contains(sheet, "<") {
			t.Skip("may end the style element")
		}
		if got := inlineCSS("<style>" + sheet + "</style><p>kept</p>"); !strings.Contains(got, ">kept</p>") {
			t.Errorf("got %s", got)
		}
	})
}
