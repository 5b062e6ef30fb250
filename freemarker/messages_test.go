package freemarker_test

import (
	"strings"
	"testing"

	"github.com/mailpool/mailpool/freemarker"
)

var bundles = files{
	"messages.properties": `# a comment
hello = Hello, {0}
base = only here
quotes = It''s '{0}' and {1}
total = {0} {0,number,integer} {0,number,0.00} {1,number,percent}
due = {0,date,long} {0,time,HH:mm}
items = {0,choice,0#nothing|1#one item|1<{0} items}
link = <a href="{0}">{1}</a>
long = one \
       two
broken = {0
`,
	"messages_de.properties":    "hello: Hallo, {0}\n",
	"messages_zh.properties":    "\ufeffhello=你好，{0}\r\nbase=中文\r\n",
	"messages_zh_TW.properties": `hello=\u59b3\u597d \ud83d\ude00 {0}`,
}

func renderWithBundles(config freemarker.Config, source, locale string) (string, error) {
	root := bundles.fs()
	root["t.ftl"] = files{"t.ftl": source}.fs()["t.ftl"]
	config.FS = root
	return renderFile(config, "t.ftl", locale, params{"at": march, "x": `"<&`})
}

func TestMessages(t *testing.T) {
	for _, c := range []struct{ locale, source, want string }{
		{"", `${msg("hello", "Ada")}`, "Hello, Ada"},
		{"de-AT", `${msg("hello", "Ada")} ${msg("base")}`, "Hallo, Ada only here"},
		{"zh_CN", `${msg("hello", "Ada")}`, "你好，Ada"},
		{"zh-Hant", `${msg("hello", "Ada")} ${msg("base")}`, "妳好 😀 Ada 中文"},
		{"fr", `${msg("long")}`, "one two"},
		{"", `<#setting locale="de">${msg("hello", 1)}`, "Hallo, 1"},
		{"", `${msg("quotes", "a")}`, "It's {0} and {1}"},
		{"de_DE", `${msg("total", 1234.5, 0.25)}`, "1.234,5 1.234 1234,50 25\u00a0%"},
		{"", `${msg("due", at)}`, "March 5, 2024 14:07"},
		{"", `<#list [0, 1, 2000] as n>${msg("items", n)};</#list>`, "nothing;one item;2,000 items;"},
		{"", `${msg("unknown")!"default"}`, "default"},
		{
			"",
			`<#ftl output_format="HTML">${msg("link", x, 1)}`,
			"&lt;a href=&quot;&quot;&lt;&amp;&quot;&gt;1&lt;/a&gt;",
		},
		{"", `<#ftl output_format="HTML">${msg("link", x?esc, x)}`, `<a href="&quot;&lt;&amp;">&quot;&lt;&amp;</a>`},
	} {
		if got, err := renderWithBundles(freemarker.Config{}, c.source, c.locale); err != nil || got != c.want {
			t.Errorf("%s in %q\n got %q, %v\nwant %q", c.source, c.locale, got, err, c.want)
		}
	}
}

func TestEscapeHTMLEscapesOnlyTheArgumentsOfAMessage(t *testing.T) {
	const want = `<a href="&quot;&lt;&amp;"><b></a>`
	if got, err := renderWithBundles(escaping, `${msg("link", x, "<b>")}`, ""); err != nil || got != want {
		t.Errorf("got %q, %v; want %q", got, err, want)
	}
}

func TestMessageErrors(t *testing.T) {
	for source, want := range map[string]string{
		`${msg("unknown")}`:      "no messages_*.properties file for the locale has this key",
		`${msg("broken")}`:       "the message is malformed",
		`${msg("hello", no)}`:    "no: is null or missing",
		`${msg("items", "two")}`: "expected a number",
	} {
		_, err := renderWithBundles(freemarker.Config{}, source, "")
		if err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%s: got %v, want %q", source, err, want)
		}
	}
}
