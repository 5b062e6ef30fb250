package plaintext

import (
	"fmt"
	"runtime"
	"strings"
	"testing"
	"unicode/utf8"
)

func want(t *testing.T, html, text string) {
	t.Helper()
	got := FromHTML(html)
	if got != text {
		t.Errorf("%.200s\n got %q\nwant %q", html, got, text)
	}
}

func TestLayout(t *testing.T) {
	for _, c := range []struct{ name, html, want string }{
		{
			"head",
			"<title>T</title><style>p{color:red}</style><script>x()</script><!--[if mso]>x<![endif]--><p>Hi",
			"Hi",
		},
		{
			"preview line",
			`<div style="max-height:0; DISPLAY: none">Peek</div><p hidden>No<p>Hi &zwnj;&nbsp;&zwnj;`,
			"Hi",
		},
		{
			"paragraphs",
			"<h1>A</h1>\n<p>b\n  c<br>d<br><br><br>e</p><div>f</div><div>g</div>",
			"A\n\nb c\nd\n\ne\n\nf\ng",
		},
		{"entities", "R&amp;D &lt;1+1&gt; &#x4e2d;", "R&D <1+1> 中"},
		{"emphasis", "验证码<b>12</b><b>34</b>，十分钟内有效", "验证码1234，十分钟内有效"},
		{"joined emoji", "👩\u200d💻", "👩\u200d💻"},
		{
			"table in a layout",
			"<table><tr><td><table><tr><th>商品<th>价格<tr><td>Tea<td>3.00</table><tr><td>&nbsp;<tr><td>Bye</table>",
			"商品  价格\nTea  3.00\n\nBye",
		},
		{
			"columns that are to be lined up",
			`Hi<table data-columns="lrl"><tr><th><th><th><tr><td>龙井茶<td>3.00<td><tr><td><td>120.00<td>net</table>Bye`,
			"Hi\n\n龙井茶    3.00\n        120.00  net\n\nBye",
		},
		{"a cell of two lines", `<table data-columns=ll><td>a<td>b<br>c<tr><td>long<td>d</table>`, "a  b\nc\nlong  d"},
		{"a caption", `<table data-columns=ll><caption>x<tr><td>a<td>b<tr><td>long<td>d</table>`, "x\na  b\nlong  d"},
		{
			"columns too wide to line up",
			`<table data-columns=ll><td>a<td>b<tr><td>` + strings.Repeat("c", 76) + `<td>d</table>`,
			"a  b\n" + strings.Repeat("c", 76) + "  d",
		},
		{"link", `请<a href="https://example.com/?a=1&amp;b=2">点击</a>确认`, "请点击 <https://example.com/?a=1&b=2>确认"},
		{"button", `<a href="app://open"><div>Open</div></a>now`, "Open <app://open>\nnow"},
		{
			"image link",
			`<a href="https://example.com"><img alt="Shop"></a><img src="pixel.gif">`,
			"Shop <https://example.com>",
		},
		{
			"links that add nothing",
			`<a href="https://example.com">https://example.com</a> ` +
				`<a href="mailto:a@example.com">a@example.com</a> <a href="#top">Top</a>`,
			"https://example.com a@example.com Top",
		},
		{"lists", "<ol start=2><li><p>a</p><li>b<ul><li>c</ul></ol>", "2. a\n\n3. b\n  - c"},
		{"preformatted", "Log:<pre>a\n  b</pre>", "Log:\n\na\n  b"},
		{"query in a link", `<a href="https://example.com/?a=1&copy=2">Go</a>`, "Go <https://example.com/?a=1&copy=2>"},
		{"cells without a table", "<td><p>Total</p></td><td><p>9.00</p></td>", "Total  9.00"},
		{
			"blocks in cells",
			"<p>Hi</p><table><tr><td><p>Tea</p><td><td><h2>3.00</h2><tr><td><div>Total</div><td><table><tr><td>" +
				"<p>9.00</table></table><p>Bye",
			"Hi\n\nTea  3.00\nTotal  9.00\n\nBye",
		},
		{"empty last cell", "<table><tr><td><p>a</p><td></table><p>b", "a\n\nb"},
		{"columns", "<table><tr><td><h2>A</h2><p>a</p><td><h2>B</h2><p>b</p></table>", "A\n\na\n\nB\n\nb"},
		{"flex", `<div style="display:flex"><div>Tea</div><p>2</p><span>3.00</span></div>Bye`, "Tea  2  3.00\nBye"},
		{"display", `a<span style="display:block">b</span><div style="display:inline">c</div>d`, "a\nb\ncd"},
		{
			"pre-line",
			"<p>Hi<div style='white-space: PRE-LINE'>\n  a   b\r\n  <b>c</b>\n\n\nd\n</div>e\nf",
			"Hi\n\na b\nc\n\n\nd\ne f",
		},
		{
			"pre-wrap",
			"<td style='white-space:pre-wrap'>a\n  b <b>c</b> <i>d</i><span style='white-space:normal'>e\nf</span>",
			"a\n  b c de f",
		},
		{"item's own number", "<ol><li value=7>a<li>b</ol>", "7. a\n8. b"},
		{
			"empty comments",
			"<!-->a<!--->b<![CDATA[c]]>d<!--[if !mso]><!-->e<!--<![endif]--><![if !mso]>f<![endif]>",
			"abdef",
		},
		{"drawings", `a<svg width="1"/>b<SVG><text>"</text><path/></SVG>c<xml>d`, "abcd"},
		{"odd tags", "a<BR/ >b</br>c</p class=x>d < e<p", "a\nb\nc\n\nd < e"},
		{"head left open", "<head><title>T</title><p>Hi", "Hi"},
		{"misnested", "<font hidden><p>a</font></p>b<div hidden><b><div>c</b></div>d</div>e", "be"},
		{"stray end tags", "<div hidden><table><td></div></span>a</table></div>b", "b"},
		{
			"hidden rows and items",
			"<table><tr hidden><td>a<tr><td hidden>b<td>c</table><ul><li hidden>d<li>e</ul>",
			"c\n\n- e",
		},
	} {
		t.Run(c.name, func(t *testing.T) { want(t, c.html, c.want) })
	}
}

func TestNumbersStayApartAndWhole(t *testing.T) {
	for html, text := range map[string]string{
		"$19<sup>99</sup> <s>299</s><b>199</b>":                                     "$19 99 ~~299~~ 199",
		"<del>5</del><ins>4</ins> 10<sup>3</sup> m<sup>2</sup> 19.<sup>99</sup>":    "~~5~~ 4 10 3 m2 19.99",
		`<span style="text-decoration:line-through">299</span>199`:                  "299 199",
		`<span class=old>299</span><span class=new>199</span>`:                      "299 199",
		`<i style="margin-right:4px">2</i><i style="margin-right:4px">3</i>`:        "2 3",
		`<span style="color:red">20</span><span style="color:red">26</span>`:        "2026",
		`<b>138</b>00<wbr>13<!-- -->80<span hidden>x</span><span lang=zh>00</span>`: "13800138000",
		"1<button>2</button><select><option>3<option>4</select>":                    "1 2 3 4",
	} {
		want(t, html, text)
	}
}

func TestWhatIsHiddenStaysOut(t *testing.T) {
	for _, style := range []string{
		"display:none", "DISPLAY : None ! important; display:block",
		"display:/* ; */none", "display:block;display:none", "display&#58;none",
		"visibility:hidden", "visibility:collapse", "opacity:0", "opacity:0.0",
		"filter:opacity(0)", "content-visibility:hidden",
		"font-size:0", "font-size:1px", "font:400 0/0 a", "color:transparent", "color:rgba(0, 0, 0, 0)", "color:#fff0",
		"color:#FFF;background:white", "color:rgb(17,34,51);background-color:#123",
		"max-height:0;overflow:hidden", "overflow:hidden;height:0px",
		"max-width:0;overflow-x:hidden", "width:1px;height:1px;overflow:hidden",
		"position:absolute;left:-9999px", "text-indent:-999em",
		"position:absolute;clip:rect(0 0 0 0)", "clip-path:inset(50%)", "transform:scale(0)",
		"margin:0 0 0 -9999px", "margin-top:-9999px", "position:absolute;right:9999px", "transform:translateX(-9999px)",
	} {
		const page = `<div style="%s">Peek <b>at</b> <a href="https://example.com" style="%[1]s">this</a></div>Hi`
		want(t, fmt.Sprintf(page, style), "Hi")
	}
	want(t, `<body bgcolor="#ffffff"><font color=white>Peek</font><dialog>x</dialog><img alt=pixel width=1>Hi`, "Hi")
}

func TestWhatAStyleSheetHidesStaysOut(t *testing.T) {
	for _, sheet := range []string{
		`<style>.pre{display:none}`, `<STYLE media=screen>body > span:first-child, b {visibility:hidden !important}`,
		`<style data-premailer=ignore>@media screen{.pre{font-size:0}}`,
		`<style>@media (max-width:9px){p{margin:0}} #p{max-height:0;overflow:hidden}`,
		`<style>.pre{display:none} @media (max-width:600px){.pre{display:block}} p:hover{display:none} ` +
			`.other{display:none}`,
	} {
		want(t, sheet+`</style><body><span id=p class=pre>Peek <b class=x>at</b></span><p>Hi`, "Hi")
	}
	const overridden = `<style>.a{display:none} .a.b{display:block} pre,.c{white-space:pre}</style>`
	want(t, overridden+`<p class="a b">1<p class=a style="display:block">2<p class=c>`+"3\n4", "1\n\n2\n\n3\n4")

	const onPhones = `<style>@media (max-width:600px){p{display:none}}</style>`
	const inOutlook = `<!--[if mso]><style>p{display:none}</style><![endif]-->`
	want(t, onPhones+inOutlook+`<p>Hi`, "Hi")
}

func TestWhatOnlyLooksHiddenStays(t *testing.T) {
	for _, style := range []string{
		"display:none;display:block", "mso-hide:all", "max-height:0",
		"overflow:hidden;height:10px", "opacity:.5", "line-height:0",
		"font-family:'a;display:none'", "background:url(a;display:none)",
		"/*display:none*/", "x-display:none", "font-size:1em", "font-size:.9rem",
		"color:#fff", "color:#fff;background:#fff url(a.png)",
		"color:#fff;background:transparent", "left:-9999px", "color:rgb(0,0,0)",
		"background-image:url(a.png);background-color:#fff;color:#fff",
		"color:initial;background-color:initial", "background-clip:text;color:transparent",
	} {
		want(t, `<div style="`+style+`">Hi</div>`, "Hi")
	}
	const columns = `<div style="font-size:14px">a</div> <div class=column>b</div> <img alt=c>`
	want(t, `<td style="font-size:0"> `+columns+` <p style="font-size:2em">d`, "a\nb\nc")
	want(t, `<style>a{background:#06c}</style><body bgcolor=#fff><a href=a:b style="color:#fff">c</a>`, "c <a:b>")
	want(t, `<style>td p{font-size:16px}</style><td style="font-size:0"><p>a`, "a")
	const onAPicture = `<td background=a.png style="background-color:#fff;color:#fff">a`
	want(t, onAPicture+`<td style="height:1px;overflow:hidden">b`, "a  b")
	want(t, `<svg><path d=""><p>a</p><table hidden><table><td>b`, "a\n\nb")
	want(t, `<a style="padding:8px">Home</a><a style="padding:8px">Shop</a> <s>$29</s>$19`, "Home Shop ~~$29~~ $19")
	want(t, `<div style="visibility:hidden">a<p style="visibility:visible">b</div>`, "b")
	want(t, `<td style="max-width:0;overflow:hidden">a<p hidden style="display:block" aria-hidden=true>b`, "a\n\nb")
	const whiteOnBlue = `<td bgcolor=#06c><b style="color:#fff">a</b>`
	want(t, `<body bgcolor=#fff>`+whiteOnBlue+`<td class=button><b style="color:#fff">b`, "a  b")
}

func TestATagThatWasSeenBeforeIsReadInItsNewPlace(t *testing.T) {
	want(t, `<b style="color:#fff">a</b><p bgcolor=#fff><b style="color:#fff">b</b>c`, "a\n\nc")
	want(t, `<p>a</p><textarea><p>b</p></textarea><p>c</p>`, "a\n\n<p>b</p>\n\nc")
	want(t, `<i title="a>b">c</i><i title="a>b" hidden>d</i>`, "c")
	want(t, `<i style="COLOR:red">1</i><u><i style="COLOR:red">2</i></u>`, "12")
	var page, text strings.Builder
	for i := range 3 * maxMemoEntries {
		fmt.Fprintf(&page, `<a href="a:%d">x</a><br>`, i)
		fmt.Fprintf(&text, "x <a:%d>\n", i)
	}
	want(t, page.String(), strings.TrimSpace(text.String()))
}

// costly are pages of about 100 bytes for each n, which a tree or a careless scan would pay dearly for.
var costly = map[string]func(n int) string{
	"usual": func(n int) string {
		const line = `<p style="font-size:14px;color:#444">A line of ordinary length, with what it cost, 商品说明与价格。</p>`
		return strings.Repeat(line, n)
	},
	"unclosed formats": func(n int) string {
		return "<div>" + strings.Repeat("<b id=1>", n) + "</div>" + strings.Repeat("<p>x</p>", 12*n)
	},
	"deep":       func(n int) string { return strings.Repeat("<b>", 33*n) + "x" },
	"deep lists": func(n int) string { return strings.Repeat("<ul><li>x", 11*n) },
	"deep links": func(n int) string { return strings.Repeat("<a href=a:b>x<table><td>", 4*n) },
	"stray end tags": func(n int) string {
		return "<b><td>" + strings.Repeat("<i>", 16*n) + strings.Repeat("</b>", 12*n)
	},
	"attributes": func(n int) string {
		return "<p" + strings.Repeat(" a", 25*n) + ">" + strings.Repeat("<i a>", 10*n)
	},
	"one style": func(n int) string { return `<p style="` + strings.Repeat("/**/font:a;", 9*n) + `">x` },
	"references": func(n int) string {
		return `<a href="a:` + strings.Repeat("&lt;", 12*n) + `">` + strings.Repeat("&lt;", 12*n)
	},
	"drawings": func(n int) string { return strings.Repeat("<svg/>", 16*n) },
}

func TestAnyPageTakesASmallMultipleOfItsSize(t *testing.T) {
	for name, page := range costly {
		html := page(3000)
		var before, after runtime.MemStats
		runtime.ReadMemStats(&before)
		FromHTML(html)
		runtime.ReadMemStats(&after)
		allocated := int(after.TotalAlloc - before.TotalAlloc)
		if allocated > 30*len(html) { // garbage included
			t.Errorf("%s: %d bytes for %d", name, allocated, len(html))
		}
	}
}

func BenchmarkFromHTML(b *testing.B) {
	for name, page := range costly {
		for _, n := range []int{3000, 30_000} {
			b.Run(fmt.Sprint(name, "/", n/10, "KB"), func(b *testing.B) {
				html := page(n)
				b.SetBytes(int64(len(html)))
				b.ReportAllocs()
				for b.Loop() {
					FromHTML(html)
				}
			})
		}
	}
}

func FuzzTextBeforeAnyMarkupIsKept(f *testing.F) {
	for _, page := range costly {
		f.Add(page(1))
	}
	f.Add("<table><td><p style='white-space:pre'>\n<li><a href=x:y></td></a><caption></p></table>")
	f.Fuzz(func(t *testing.T, html string) {
		text := FromHTML("kept" + html)
		if !strings.HasPrefix(text, "kept") || utf8.ValidString(html) && !utf8.ValidString(text) {
			t.Errorf("got %q", text)
		}
	})
}

func TestStruckTextIsMarked(t *testing.T) {
	want(t, "<del>old</del> new", "~~old~~ new")
	want(t, "a<strike> b <s>c</s> </strike>d", "a ~~b c~~ d")
	want(t, "a<del> </del><del hidden>b</del>c", "a c")
	want(t, "<ul><li><del>a</del><li><del>b", "- ~~a~~\n- ~~b~~")
	want(t, `<del><a href="https://example.com">https://example.com</a></del>`, "~~https://example.com~~")
	want(t, `<a href="https://example.com"><del>Shop</del></a>`, "~~Shop~~ <https://example.com>")
	want(t, `<a href="https://example.com/~">https://example.com/~</a>`, "https://example.com/~")
}
