package markdown

import (
	"errors"
	"fmt"
	"html"
	"strings"
	"testing"
)

// printed is a param as a template prints it.
func printed(value string) string { return Enclose(html.EscapeString(value), false) }

func convert(t *testing.T, body string) string {
	t.Helper()
	page, _, err := new(Converter).Append(nil, Mail{Body: body, Unframed: true})
	if err != nil {
		t.Fatal(err)
	}
	return string(page)
}

func TestWhatIsWrittenArrivesAs(t *testing.T) {
	for name, c := range map[string]struct{ source, want string }{
		"a line break":       {"one\ntwo", "one<br>\ntwo"},
		"a button":           {"[Pay](https://example.com/)", `<td class="button"`},
		"a link among words": {"Please [pay](https://example.com/)", `class="link"`},
		"a link in a list":   {"- [a](https://example.com/)\n\n- b", `class="link"`},
		"a bare link": {
			"https://example.com/" + printed("a b"),
			`href="https://example.com/a%20b" class="link"`,
		},
		"a one-time code":    {"`" + printed("481516") + "`", `line-height:40px">481516</td>`},
		"a panel":            {"> Note", `<td class="panel"`},
		"a table":            {"| a |\n|---|", `overflow-x:auto"><table`},
		"indented text":      {"    Hello *you*", "Hello <em>you</em></p>"},
		"an indented list":   {"# A\n    - one\n    - two", "<li style=\"margin:0 0 6px\">two</li>"},
		"indented rows":      {"| a |\n|---|\n      | b |", ">b</td>"},
		"Chinese bold":       {"**注意：**请付款，**「这」**好", "<strong>注意：</strong>请付款，<strong>「这」</strong>好"},
		"strikethrough":      {"~~旧价。~~新", "<del>旧价。</del>新"},
		"the author's HTML":  {`<div title='a'>b</div>`, `<div title='a'>b</div>`},
		"a param's lines":    {printed("a\r\nb\nc"), "a<br>b<br>c</p>"},
		"an empty param":     {"**" + printed("") + "**", "<strong></strong>"},
		"a param in a query": {"a [b](/?q=" + printed("x&y z") + "&r=1)", `href="/?q=x%26y%20z&amp;r=1"`},
		"a param as a link": {
			"a [b](" + printed(`https://example.com/?a=1&b="`) + ")",
			`href="https://example.com/?a=1&amp;b=%22"`,
		},
		"a longer query":       {"[b](" + printed("/?a=1") + "&q=" + printed("x&y") + ")", `href="/?a=1&amp;q=x%26y"`},
		"a param as alt text":  {"![" + printed("a\"\nb") + "](https://example.com/a.png)", `alt="a&#34; b"`},
		"trusted blocks":       {"a\n\n" + Enclose("<ul><li>*b*</li></ul>", true), "</p>\n<ul><li>*b*</li></ul>"},
		"trusted words":        {Enclose("<b>a</b>", true), paragraphStart + "<b>a</b></p>"},
		"a param for Outlook":  {`<!--[if mso]><a href="` + printed("/a b") + `"><![endif]-->`, `href="/a%20b"`},
		"a param in a comment": {"<!-- " + printed("--") + "> -->", "<!-- > -->"},
	} {
		got := convert(t, c.source)
		if !strings.Contains(got, c.want) {
			t.Errorf("%s: want %s in\n%s", name, c.want, got)
		}
	}
}

func TestAParamIsRefusedWhereItCouldDoHarm(t *testing.T) {
	for _, source := range []string{
		"[a](" + printed(" JavaScript:alert(1)") + ")",
		"[a](" + printed("java") + printed("script:alert(1)") + ")",
		"[a](" + printed("javascript") + ":alert)",
		"[a](" + Enclose("javascript", true) + ":alert)",
		"[a]\n\n[a]: " + printed("javascript:alert(1)"),
		`<a href="` + printed("javascript:alert(1)") + `">a</a>`,
		"<" + printed("script") + ">",
		"<a " + printed("onclick") + `="a">`,
		"<a href=" + printed("a onclick=b") + ">",
		`<a onclick="` + printed("a") + `">`,
		"<script>" + printed("a") + "</script>",
		`<b style="color:` + printed("red;background:url(//example.com)") + `">`,
	} {
		_, _, err := new(Converter).Append(nil, Mail{Body: source})
		if _, refused := errors.AsType[*ParamError](err); !refused {
			t.Errorf("%s: %v", source, err)
		}
	}
}

func TestAnyColourCanBeRead(t *testing.T) {
	contrast := func(a, b string) float64 {
		first, _ := parseColor(a)
		second, _ := parseColor(b)
		return first.contrast(second)
	}
	for n := range 4096 {
		p, err := NewPalette(fmt.Sprintf("#%03x", n))
		worst := min(contrast(p.button, p.label), contrast(p.link, panelColor), contrast(p.link, sheetColor),
			contrast(p.darkLink, darkPanelColor), contrast(p.darkLink, darkPageColor))
		if err != nil || worst < minContrast {
			t.Fatalf("#%03x gives %+v, with a contrast of %.2f: %v", n, p, worst, err)
		}
	}
}

func TestWhatIsRememberedIsBoundedAndHasNoParam(t *testing.T) {
	c := Converter{Cache: true}
	for rows := range 300 {
		if _, _, err := c.Append(nil, Mail{Body: strings.Repeat("- "+printed("secret")+"\n", rows)}); err != nil {
			t.Fatal(err)
		}
	}
	if len(c.forms) == 0 || len(c.forms) == 300 || c.formsBytes > maxCachedBytes {
		t.Errorf("%d forms take %d bytes", len(c.forms), c.formsBytes)
	}
	for s, f := range c.forms {
		if strings.Contains(fmt.Sprint(s, *f), "secret") {
			t.Fatal("a param is remembered")
		}
	}
}

func TestLimits(t *testing.T) {
	for name, source := range map[string]string{
		"long":        strings.Repeat("a", maxSource+1),
		"deep":        strings.Repeat(">", 150) + "a",
		"deeper":      strings.Repeat("- ", 100_000) + "a",
		"links":       strings.Repeat("[a](", 100_000),
		"definitions": strings.Repeat("[a]: b\n", 100_000),
		"swollen":     "[a]: /" + strings.Repeat("b", 20_000) + "\n\n" + strings.Repeat("[a] ", 1000),
	} {
		_, _, err := new(Converter).Append(nil, Mail{Body: source})
		if !errors.Is(err, ErrLimit) {
			t.Errorf("%s: %v", name, err)
		}
	}
}

// BenchmarkTangled shows that the time for Markdown that no author would write grows with its size.
func BenchmarkTangled(b *testing.B) {
	for _, piece := range []string{
		"[a](", "[", "*a ", "*_", "`a ``", "> ", "- ", "<a ", "|a", "a\n", "[a]: b\n", "a@b ", "![[]()",
	} {
		for _, size := range []int{10_000, 100_000} {
			b.Run(fmt.Sprintf("%q/%d", piece, size), func(b *testing.B) {
				source := strings.Repeat(piece, size/len(piece))
				for b.Loop() {
					_, _, _ = new(Converter).Append(nil, Mail{Body: source})
				}
			})
		}
	}
}
