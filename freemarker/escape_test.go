package freemarker_test

import (
	"html/template"
	"math/rand/v2"
	"strings"
	"testing"

	"github.com/mailpool/mailpool/freemarker"
)

var escaping = freemarker.Config{EscapeHTML: true}

func TestEscapeHTMLEscapesDataOnce(t *testing.T) {
	const once = "&lt;a&amp;b&gt;"
	outputs{
		`${x}`:                                  once,
		`${x?html}${x?xhtml}${x?xml}${x?esc}`:   strings.Repeat(once, 4),
		`${x?html?html}`:                        once,
		`${x?html?trim}`:                        once,
		`${"${x?html}"}`:                        once,
		`${x?html + x}`:                         once + once,
		`${[x?html, x]?join("")}`:               once + once,
		`<#escape v as v?html>${x}</#escape>`:   once,
		`<#escape v as v?trim>${x}</#escape>`:   once,
		`<#assign c>${x}</#assign>${c}`:         once,
		`<#assign c>${x}</#assign>${c?html}`:    once,
		`<#macro m v>${v}</#macro><@m x?html/>`: once,
		`${x?html?url}`:                         "%3Ca%26b%3E",

		`${x?replace("&", "&amp;")?replace("<", "&lt;")?replace(">", "&gt;")}`: once,

		`${x?no_esc}`:                     "<a&b>",
		`<#noautoesc>${x}</#noautoesc>`:   "<a&b>",
		`<#ftl output_format="JSON">${x}`: "<a&b>",
		`${trusted}`:                      "<hr>",

		`<#escape v as v?html><#noescape>${x}</#noescape></#escape>`: "<a&b>",
	}.check(t, escaping, params{"x": "<a&b>", "trusted": template.HTML("<hr>")})
}

func TestEscapeHTMLLeavesTheAuthorsMarkup(t *testing.T) {
	outputs{
		`${missing!"&nbsp;"}`:                               "&nbsp;",
		`${"<b>" + x + "</b>"}`:                             "<b>a&amp;b;c</b>",
		`${"<b>${x}</b>"}`:                                  "<b>a&amp;b;c</b>",
		`${x?replace(";", "<br>")}`:                         "a&amp;b<br>c",
		`${x?replace("(&.)", "<i>$1</i>", "r")}`:            "a<i>&amp;b</i>;c",
		`${"<b>NAME</b>"?replace("NAME", x)}`:               "<b>a&amp;b;c</b>",
		`${x?split(";")?join("<br>")}`:                      "a&amp;b<br>c",
		`${true?string("<b>", "")}${true?then("<i>", "")}`:  "<b><i>",
		`<#assign a = 'id="1"'><#assign a += x>${a?string}`: `id="1"a&amp;b;c`,
		`<#macro m v="<hr>">${v}</#macro><@m/>`:             "<hr>",
		`${"<b>"?html} ${"<b>"?esc}`:                        "&lt;b&gt; &lt;b&gt;",
		`${("<" + x)?length} ${(x == "a&b" + ";c")?c}`:      "6 true",
		`<#outputformat "HTML">${"<b>"}</#outputformat>`:    "&lt;b&gt;",
	}.check(t, escaping, params{"x": "a&b;c"})
}

// However strings are combined, the only markup that comes out is the author's.
func TestEscapeHTMLLetsNoDataThrough(t *testing.T) {
	shapes := []string{
		`(A + B)`, `A?replace("a", B)`, `A?replace("(.)", "<$1>", "r")`, `A?replace(B, "<")`, `[A, B]?join("<")`,
		`["a", "b"]?join(A)`, `A?html`, `A?trim`, `A?upper_case`, `A?left_pad(40, B + "a")`, `A?truncate(4, B)`,
		`A?ensure_ends_with(B)`, `A?ensure_starts_with("z", B)`, `A?keep_after("a")`, `A?split("a")?join(B)`,
		`A[0..*3]`, `true?string(A, B)`, `msg("m", A, B)`, `[A]?map("<a>"?ensure_ends_with)[0]`, `A?js_string`,
	}
	operands := []string{"x", "captured", `"<a>"`, `"a"`}
	random := rand.New(rand.NewPCG(1, 2))
	var expression func(depth int) string
	expression = func(depth int) string {
		if depth == 0 {
			return operands[random.IntN(len(operands))]
		}
		return strings.NewReplacer("A", expression(depth-1), "B", expression(depth-1)).
			Replace(shapes[random.IntN(len(shapes))])
	}
	for i := range 1500 {
		source := "<#assign captured><a>${x}</#assign>${" + expression(1+i%3) + "}"
		config := escaping
		config.FS = files{"t.ftl": source, "messages.properties": "m=<a>{0}<a>{1}"}.fs()
		if got, err := renderFile(config, "t.ftl", "", params{"x": `"a"`}); err != nil || strings.Contains(got, `"`) {
			t.Fatalf("%s\ngot %q, %v", source, got, err)
		}
	}
}

func TestNoEscape(t *testing.T) {
	for _, config := range []freemarker.Config{{NoEscape: true}, {NoEscape: true, EscapeHTML: true}} {
		outputs{
			`${x}`: "<&>",
			`<#assign c>${x}</#assign>${c + x + "<"}`:                        "<&><&><",
			`<#ftl output_format="HTML">${x} ${x?no_esc}`:                    "<&> <&>",
			`<#ftl output_format="HTML"><#assign c>${x}</#assign>${c + x}`:   "<&><&>",
			`<#outputformat "XML"><#autoesc>${x}</#autoesc></#outputformat>`: "<&>",
			`${x?html}`: "&lt;&amp;&gt;",
		}.check(t, config, params{"x": "<&>"})
	}
}
