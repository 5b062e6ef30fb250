package render

import (
	"bytes"
	"errors"
	"flag"
	htmltemplate "html/template"
	"image"
	"image/png"
	"slices"
	"strings"
	"testing"

	"golang.org/x/net/html"
	"pgregory.net/rapid"

	"github.com/mailpool/mailpool/freemarker"
)

func init() { _ = flag.Set("rapid.seed", "15") } // the command line can give another

func picture(width, height int) string {
	var file bytes.Buffer
	_ = png.Encode(&file, image.NewGray(image.Rect(0, 0, width, height))) // a Buffer never fails
	return file.String()
}

func mustLoad(s *site, keys string) *Renderer {
	s.Helper()
	r, err := s.load(keys)
	if err != nil {
		s.Fatal(err)
	}
	return r
}

func wantInBody(t *testing.T, r *Renderer, params any, locale string, pieces ...string) Output {
	t.Helper()
	out, err := r.Render(params, locale)
	if err != nil {
		t.Fatal(err)
	}
	for _, piece := range pieces {
		if !strings.Contains(out.Body, piece) {
			t.Errorf("want %s in\n%s", piece, out.Body)
		}
	}
	return out
}

// everyPlace prints @a and @b in each place that Markdown has.
const everyPlace = `---
preview: @a
---
@a
# @b
@a
===
**@a** and _@b_, ~~@a~~@b

- @a
  1. @b

> @a

| @a | @b |
|---|---|
| @b | [@a](https://example.com/@b?c=@a "@b") |

[@a](https://example.com/)

` + "`@a`\n\n```\n@b\n```" + `

![@a](https://example.com/@b.png) https://example.com/@a <b title="@b">@a</b>

<div>
@b
</div>
`

// elementsOf lists a page's tags with the names of their attributes, as a browser reads them, but for line breaks.
func elementsOf(page string) (elements []string) {
	document, _ := html.Parse(strings.NewReader(page)) // a Reader never fails
	for n := range document.Descendants() {
		if n.Type != html.ElementNode || n.Data == "br" {
			continue
		}
		element := strings.Repeat(" ", len(slices.Collect(n.Ancestors()))) + n.Data
		for _, attribute := range n.Attr {
			element += " " + attribute.Key
		}
		elements = append(elements, element)
	}
	return elements
}

func TestAParamIsText(t *testing.T) {
	pieces := []string{
		"*",
		"**",
		"_",
		"`",
		"```",
		"~~",
		"[",
		"]",
		"(",
		")",
		"](https://example.net)",
		"![",
		"|",
		"\n",
		"\n\n",
		"\r",
		"    ",
		"# ",
		"- ",
		"1. ",
		"> ",
		"---",
		"===",
		"<",
		">",
		"<b>",
		"</div>",
		"<!--",
		"&",
		"&lt;",
		`"`,
		"'",
		`\`,
		" ",
		"a",
		"https://example.net",
		"www.example.net",
		"eve@example.net",
		"\uFDD0",
		"\uFDD1",
		"\uFDD2",
		"\xef\xb7",
		"\x90",
		"xzqparam0qzx",
		"${a}",
		"{{.a}}",
		"\x00",
		"。",
	}
	value := rapid.Custom(func(t *rapid.T) string {
		return strings.Join(rapid.SliceOfN(rapid.SampledFrom(pieces), 0, 6).Draw(t, "pieces"), "")
	})
	const macro = `<#macro same><#nested></#macro><#assign captured>${b}</#assign>` + "\n"
	for name, c := range map[string]struct{ keys, a, b, start string }{
		"FreeMarker":      {"", "${a}", "${b}", ""},
		"its other paths": {"", `${msg("just", a)}`, "<@same>${captured?trim}</@same>", macro},
		"its strings":     {"", `${(a + "")?html}`, `${(captured + " ")[0..]}`, macro},
		"Go":              {", engine: go", "{{.a}}", `{{printf "%s" .b}}`, ""},
	} {
		t.Run(name, func(t *testing.T) {
			front, body, _ := strings.Cut(everyPlace, "\n---\n")
			text := strings.NewReplacer("@a", c.a, "@b", c.b).Replace(front + "\n---\n" + c.start + body)
			s := newSite(t, files{"a.md": text, "messages.properties": "just={0}"})
			r := mustLoad(s, "template: a.md"+c.keys)
			want := elementsOf(wantInBody(t, r, map[string]any{"a": "plain", "b": "words"}, "").Body)
			rapid.Check(t, func(t *rapid.T) {
				// A preview of only white space is left out, and an empty argument of a message is no word.
				out, err := r.Render(map[string]any{"a": value.Draw(t, "a") + "a", "b": value.Draw(t, "b")}, "")
				got := elementsOf(out.Body)
				if err != nil || !slices.Equal(got, want) {
					t.Fatalf("%v\n got %q\nwant %q", err, got, want)
				}
			})
		})
	}
}

func TestAMarkdownFileIsAWholeMail(t *testing.T) {
	s := newSite(t, files{
		"a.md":    "\uFEFF---\r\nSubject: Order #7: ${name} & co\r\npreview: \"For ${name}\"\r\n---\r\nHello\r\n",
		"a_zh.md": "---\nsubject：订单 ${name}\n---\n你好",
	})
	r := mustLoad(s, "template: a.md")
	params := map[string]any{"name": "<Ada>"}
	out := wantInBody(t, r, params, "", "For &lt;Ada&gt;", "Hello</p>")
	if out.Subject != "Order #7: <Ada> & co" {
		t.Errorf("the subject is %q", out.Subject)
	}
	if out := wantInBody(t, r, params, "zh-CN", `lang="zh-CN"`, "你好</p>"); out.Subject != "订单 <Ada>" {
		t.Errorf("the subject is %q", out.Subject)
	}
	wantInBody(t, r, params, "ar", `dir="rtl"`)
	got := r.Inspect().Variables
	if !slices.Equal(got, []string{"name"}) {
		t.Errorf("the variables are %q", got)
	}
}

func TestLoopsMayStandAroundRows(t *testing.T) {
	for keys, rows := range map[string]string{
		"": "<#list rows as row>\n    <#if row != ''>\n    | ${row} |\n    </#if>\n</#list>\n",
		", engine: go": "{{range .rows}}\r\n    {{/** each **/}}\n" +
			"    {{$r := .}}{{if $r}}\n    {{template \"row\" $r}}\n    {{end}}\n{{end}}\n" +
			"{{define \"row\"}}\n| {{.}} |\n{{end}}\n",
	} {
		r := mustLoad(newSite(t, files{"a.md": "| Tea |\n|---|\n" + rows + "| Total |\n"}), "template: a.md"+keys)
		wantInBody(t, r, raw(`{"rows": ["a|b", "", "c"]}`), "", ">a|b</td>", ">c</td>", ">Total</td>")
	}
}

func TestAnErrorNamesTheAuthorsLine(t *testing.T) {
	for _, c := range []struct{ text, keys, want string }{
		{"---\nsubject: Hi ${missing}\n---\n", "", "a.md:2:15"},
		{"---\nsubject: Hi\n---\n\n${missing}", "", "a.md:5:3"},
		{"---\nsubject: Hi\n---\n\n[Go](${link})", "", `a.md:5:6: ${link}: a link that starts with "javascript:"`},
		{"{{if true}}\n{{end}}\n[Go]({{.link}})", ", engine: go", "a.md:3:"},
		{"---\ntitle: Hi\n---\n", "", "a.md:2: only subject and preview"},
		{"---\nsubject: Hi\n\n# Hello", "", "a.md:4: this line is neither"},
		{"\n![Tea](tea.png)", "", "a.md:2: the image tea.png: file does not exist"},
		{"![Key](key.pem)", "", "a.md:1: the image key.pem: it is not a PNG"},
		{"![Key](key.png)", "", "a.md:1: the image key.png: it is not a PNG"},
		{"![Key](../key.png)", "", "not a path under template_root"},
	} {
		s := newSite(t, files{"a.md": c.text, "key.pem": "secret", "key.png": "secret"})
		r, err := s.load("template: a.md" + c.keys)
		if err == nil {
			_, err = r.Render(map[string]any{"link": "javascript:a"}, "")
		}
		wantFault(t, err, c.want)
	}

	r := mustLoad(newSite(t, files{"a.md": "<#list 1..300000 as i>word </#list>"}), "template: a.md")
	_, err := r.Render(nil, "")
	if !errors.Is(err, freemarker.ErrLimit) {
		t.Errorf("too much Markdown gave %v", err)
	}
}

func TestOnlyAPathThatIsWrittenOutNamesAFile(t *testing.T) {
	s := newSite(t, files{
		"mail/a.md":       "![Tea](tea.png) <#if more>![Cup](/cup.png)</#if> ![P](${path}) `![No](none.png)`",
		"mail/tea.png":    picture(900, 300),
		"cup.png":         picture(20, 20),
		"mail/secret.png": picture(1, 1),
	})
	r := mustLoad(s, "template: mail/a.md")
	out := wantInBody(t, r, map[string]any{"more": false, "path": "secret.png"}, "", `width="536"`, `src="secret.png"`)
	if len(out.Files) != 1 || out.Files[0].Filename != "tea.png" ||
		!strings.Contains(out.Body, "cid:"+out.Files[0].CID) {
		t.Errorf("the mail carries %+v", out.Files)
	}
	out = wantInBody(t, r, map[string]any{"more": true, "path": "tea.png"}, "", `src="tea.png"`)
	if len(out.Files) != 2 {
		t.Errorf("the mail carries %+v", out.Files)
	}
	if out, err := r.Content("![Tea](tea.png) ![Cup](/cup.png)", nil, ""); err != nil || len(out.Files) > 0 {
		t.Errorf("a message's content carries %+v: %v", out.Files, err)
	}
}

func TestTrustedHTMLInMarkdown(t *testing.T) {
	for keys, text := range map[string]string{
		"":             "${note}\n\n${sanitize(comment)} ${given}",
		", engine: go": "{{.note}}\n\n{{sanitize .comment}} {{.given}}",
	} {
		r := mustLoad(newSite(t, files{"a.md": text}), "template: a.md, html_params: note"+keys)
		params := map[string]any{
			"note":    "<div>*a*\n\n    b</div>",
			"comment": "<b>_c_</b><script>d</script>",
			"given":   htmltemplate.HTML("<i>*</i>*"),
		}
		wantInBody(t, r, params, "", "\n<div>*a*\n\n    b</div>", "<b>_c_</b> <i>*</i>*</p>")
	}
}

func TestTheBrand(t *testing.T) {
	s := newSite(t, files{
		"a.md": "[Go](https://example.com/)", "logo.png": picture(300, 100),
		"footer.md": "From ${brand.name}", "footer_zh.md": "来自 ${brand.name}",
	})
	s.UnsubscribeParam = "leave"
	r := mustLoad(s, `template: a.md, brand: {name: Tea & Co, url: "https://example.com/", logo: logo.png, `+
		`color: "#1a7f5a", footer: footer.md}`)
	out := wantInBody(t, r, map[string]any{"leave": "https://example.com/u"}, "zh",
		`alt="Tea &amp; Co" width="120" height="40"`, "background:#1a7f5a", "来自 Tea &amp; Co", ">退订</a>")
	if len(out.Files) != 1 || len(r.Inspect().Variables) > 0 {
		t.Errorf("it carries %+v, and reads %q", out.Files, r.Inspect().Variables)
	}

	out = wantInBody(t, r, raw(`{"brand": {"name": "*B*", "color": "#fe0", "logo": "https://example.net/b.png"}}`), "",
		`src="https://example.net/b.png"`, "background:#ffee00", "color:#000000", "From *B*")
	if len(out.Files) > 0 {
		t.Errorf("it carries %+v", out.Files)
	}
	wantInBody(t, mustLoad(s, "template: a.md, brand: {name: Tea}"), raw(`{"brand": "a word"}`), "", ">Tea</td>")
	type color string
	wantInBody(t, r, map[string]any{"brand": map[string]color{"color": "#f00"}}, "", "background:#ff0000")
	for key, value := range map[string]any{"logo": "logo.png", "color": "red;top:0", "url": "javascript:a", "name": 7} {
		_, err := r.Render(map[string]any{"brand": map[string]any{key: value}}, "")
		wantFault(t, err, "params.brand."+key)
	}
}

func TestALayoutReplacesTheFrame(t *testing.T) {
	for name, layout := range map[string]string{
		"l.ftlh": "<main>${content}</main>${name}", "l.html": `<main>{{template "content" .}}</main>{{.name}}`,
	} {
		r := mustLoad(newSite(t, files{"a.md": "*${name}*", name: layout}), "template: a.md, layout: "+name)
		const want = `<main><p style="margin:0 0 16px"><em>&lt;</em></p>` + "\n</main>&lt;"
		wantBody(t, r, map[string]any{"name": "<"}, "", want)
		if err := r.DroppedBody(nil); err != nil {
			t.Error(err)
		}
	}
}

func TestAGoTemplateOfHTMLMayStillBeNamedMD(t *testing.T) {
	r := mustLoad(newSite(t, files{"a.md": "<p>*{{.a}}*</p>"}), "template: a.md, engine: go, content_type: text/html")
	wantBody(t, r, map[string]any{"a": "<"}, "", "<p>*&lt;*</p>")
}

func TestWhatTheAuthorEscapesIsNotEscapedAgain(t *testing.T) {
	for _, c := range []struct{ text, keys, want string }{
		{"[Go](/?q=${q?url})", "", `href="/?q=*a*%20%26"`},
		{`<#assign link = "/?q=" + q?url?replace("%20", "+")>[Go](${link})`, "", `href="/?q=*a*+%26"`},
		{"${q?url}", "", ">*a*%20%26</p>"},
		{"[Go](/?q={{.q | urlquery}})", ", engine: go", `href="/?q=%2Aa%2A+%26"`},
		{"{{html .q}}", ", engine: go", ">*a* &amp;</p>"},
	} {
		r := mustLoad(newSite(t, files{"a.md": c.text}), "template: a.md"+c.keys)
		wantInBody(t, r, map[string]any{"q": "*a* &"}, "", c.want)
	}
}

func TestEveryWayToWriteAnImage(t *testing.T) {
	for text, want := range map[string]int{
		"![Tea](tea(1).png)":                 1,
		"![Tea][t]\n\n[t]: <tea(1).png>":     1,
		"> ![Tea][t]\n>\n> [t]: tea(1).png":  1,
		"~~~\n![No](none.png)\n~~~":          0,
		`\![No](none.png)`:                   0,
		"![No](<#if true>/a<#else>/b</#if>)": 0,
	} {
		r := mustLoad(newSite(t, files{"a.md": text, "tea(1).png": picture(1, 1)}), "template: a.md")
		out := wantInBody(t, r, nil, "")
		if len(out.Files) != want {
			t.Errorf("%q carries %d files", text, len(out.Files))
		}
	}
}

func TestCapturedTextIsAnOrdinaryString(t *testing.T) {
	const captures = "<#assign word>${w}</#assign><#assign none>${e}</#assign><#assign both>**b** ${x}</#assign>"
	for expression, want := range map[string]string{
		`(word == "ab")?c`:                 "true",
		`none?has_content?c`:               "false",
		`word?length`:                      "2",
		`word?url`:                         "ab",
		`word?cap_first`:                   "Ab",
		`word?starts_with("a")?c`:          "true",
		`word[1]`:                          "b",
		`both?trim`:                        "<strong>b</strong> *a*",
		`both?replace("a", w)`:             "<strong>b</strong> *ab*",
		`both?replace("[^ -~]", "", "r")`:  "**b** *a*",
		`word?replace("[^a-z]", "-", "r")`: "ab",
	} {
		r := mustLoad(newSite(t, files{"a.md": captures + "${" + expression + "}"}), "template: a.md")
		wantInBody(t, r, map[string]any{"w": "ab", "e": "", "x": "*a*"}, "", `16px">`+want+"</p>")
	}
}

func TestAChangedImageLogoOrFooterIsTakenUp(t *testing.T) {
	s := newSite(t, files{
		"a.md":     "![Tea](tea.png)",
		"tea.png":  picture(9, 9),
		"logo.png": picture(8, 8),
		"f.md":     "Old",
	})
	r := mustLoad(s, "template: a.md, brand: {logo: logo.png, footer: f.md}")
	wantInBody(t, r, nil, "", `width="9"`, `width="8"`, "Old")
	for want, change := range map[string]files{
		`width="300"`: {"tea.png": picture(300, 200)},
		`width="120"`: {"logo.png": picture(120, 40)},
		"A new one":   {"f.md": "A new one"},
	} {
		s.save(change)
		settle(r)
		wantInBody(t, r, nil, "", want)
	}
}
