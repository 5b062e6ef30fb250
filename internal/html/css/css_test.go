package css

import (
	"fmt"
	"regexp"
	"runtime"
	"strings"
	"testing"
)

// The browser tests compare far more pages with what Chromium makes of them.
func TestInline(t *testing.T) {
	for name, c := range map[string]struct{ sheet, body, wantSheet, wantBody string }{
		"specificity": {
			`*{font-size:14px} h1{font-size:32px}`,
			`<h1>a</h1>`,
			`*{font-size:14px}`,
			`<h1 style="font-size:32px">a</h1>`,
		},
		"order, and the attribute last": {
			`.b{color:red} .a{color:blue;margin:0} p{margin:1px}`, `<P CLASS='a b' style = 'top:0;' >`,
			``, `<P CLASS='a b' style = 'color:blue;margin:0;top:0;' >`,
		},
		"a state that lost": {
			`a:link{color:#06c} #pay{color:#fff;background:#06c}`, `<a id=pay>`,
			`a:link{color:#06c}`, `<a id=pay style="color:#fff;background:#06c">`,
		},
		"a condition that won for some": {
			`p{color:#000} @media (prefers-color-scheme:dark){p{color:#fff}} #x{color:red}`,
			`<p><p id=x><p style="color:blue">`,
			" @media (prefers-color-scheme:dark){p{color:#fff}}\n" +
				"@media (prefers-color-scheme:dark){p{color:#fff !important}}\n#x{color:red !important}",
			`<p style="color:#000"><p id=x style="color:red"><p style="color:blue;color:blue !important">`,
		},
		"important on either side": {
			`p{display:block!important;color:red!important}`, `<p style="display:none!important;color:blue">`,
			`p{display:block!important;color:red!important}`, `<p style="display:none!important;color:blue;color:red">`,
		},
		"fallbacks": {
			`p{background:#06c;background:linear-gradient(red,blue);color:red} .a{color:oklch(1 0 0)}`, `<p class=a>`,
			``, `<p class=a style="background:#06c;background:linear-gradient(red,blue);color:red;color:oklch(1 0 0)">`,
		},
		"variables": {
			`:root{--brand:#06c} ` +
				`p{background:var(--brand);color:var(--no,red);top:var(--no);margin:var(--no,1px)var(--no,2px)}`,
			`<p>`,
			`:root{--brand:#06c}`, `<p style="background:#06c;color:red;top:var(--no);margin:1px 2px">`,
		},
		"variables that vary": {
			`:root{--a:red} @media print{:root{--a:blue}} p{color:var(--a)}`, `<p>`,
			`:root{--a:red} @media print{:root{--a:blue}}`, `<p style="color:red;color:var(--a,red)">`,
		},
		"what clients add": {
			`a[x-apple-data-detectors]{color:inherit!important} [data-ogsc] p{color:#fff} #outlook a{padding:0} ` +
				`p{color:#000} a{top:0}`,
			`<p><a>`,
			"a[x-apple-data-detectors]{color:inherit!important} [data-ogsc] p{color:#fff} #outlook a{padding:0} " +
				"a{top:0}\n[data-ogsc] p{color:#fff !important}",
			`<p style="color:#000"><a style="top:0">`,
		},
		"Gmail's markup": {
			`.g{top:0} u + .body .g{top:1px} .body{left:0} u~#b{left:1px}`, `<body class=body id=b><p class=g>`,
			" u + .body .g{top:1px} u~#b{left:1px}\nu + .body .g{top:1px !important}\nu~#b{left:1px !important}",
			`<body class=body id=b style="left:0"><p class=g style="top:0">`,
		},
		"nested rules": {
			`p{top:0;@media print{top:1px} &:hover{top:2px} b{left:0}}`, `<p><b>`,
			"p{top:0;@media print{top:1px} &:hover{top:2px} b{left:0}}\n@media print{p{top:1px !important}}\n" +
				":is(p):hover{top:2px !important}",
			`<p style="top:0"><b style="left:0">`,
		},
		"what only Outlook reads": {
			`.a{top:0} .b{top:0}`, `<!--[if mso]><center class=a>&lt;b&gt;Tom</center><![endif]--><p class="a b">`,
			`.a{top:0}`, `<!--[if mso]><center class=a>&lt;b&gt;Tom</center><![endif]--><p class="a b" style="top:0">`,
		},
		"a sheet for Outlook alone": {
			`p{top:0}`, `<!--[if mso]><style>p{top:1px;left:0}</style><![endif]--><p>`,
			``, "<!--[if mso]><style>p{top:1px;left:0}\np{top:1px !important}</style><![endif]--><p style=\"top:0\">",
		},
		"sheets that are left alone": {
			`p{top:0}`,
			`<!--[if !mso]><!--><style>p{top:1px}</style><!--<![endif]--><style data-premailer="ignore">p{left:0}` +
				`</style><p>`,
			"\n@media all{p{top:1px !important}}",
			`<!--[if !mso]><!--><style>p{top:1px}</style><!--<![endif]--><style data-premailer="ignore">p{left:0}` +
				`</style><p style="top:0">`,
		},
		"what is not understood": {
			`@import url(a.css); @font-face{font-family:A} /* } */ p,p:-x{top:0} p{*zoom:1;left:0} ` +
				`p::before{top:0} @keyframes k{from{top:0}}`,
			`<p>`,
			`@import url(a.css); @font-face{font-family:A} /* } */ p,p:-x{top:0} p{*zoom:1;left:0} ` +
				`p::before{top:0} @keyframes k{from{top:0}}`,
			`<p style="left:0">`,
		},
		"a sheet that is cut short": {
			`b{top:0} p{left:0;content:"a`,
			`<p><b>`,
			` p{left:0;content:"a`,
			`<p style="left:0"><b style="top:0">`,
		},
		"sizes for Outlook": {
			`td,div,img{width:600px;height:0} .a{height:auto} .b{width:50%}`,
			`<div><img class=a width=1200 height=400><img class=b /><table><td width=5>`,
			``, `<div style="width:600px;height:0">` +
				`<img class=a width=1200 height=400 style="width:600px;height:auto">` +
				`<img class=b style="height:0;width:50%" height="0" /><table>` +
				`<td width="600" style="width:600px;height:0" height="0">`,
		},
		"quotes": {
			`p{font-family:"微软雅黑"} b{content:"a'&<"}`, `<p style><p style=top:0><b><p style=''>`,
			``,
			`<p style="font-family:'微软雅黑'"><p style="font-family:'微软雅黑';top:0">` +
				`<b style="content:&#34;a'&amp;&lt;&#34;"><p style='font-family:"微软雅黑"'>`,
		},
		"a tag that a browser repeats": {`.a b{top:0}`, `<p class=a><b>1<p>2`, `.a b{top:0}`, `<p class=a><b>1<p>2`},
	} {
		t.Run(name, func(t *testing.T) {
			got, want := Inline("<style>"+c.sheet+"</style>"+c.body), "<style>"+c.wantSheet+"</style>"+c.wantBody
			if got != want {
				t.Errorf("got\n%s\nwant\n%s", got, want)
			}
		})
	}
}

func TestTextInAnAttributeStaysText(t *testing.T) {
	const sheet = `<style>p{font-family:a} p:hover{font-family:b} p:focus{font-family:c!important}</style>`
	got := Inline(sheet + `<p><p style="font-family:'&lt;/style&gt;&lt;b&gt;'">`)
	if !strings.Contains(got, "--own-") || strings.Count(got, "</style>") != 1 {
		t.Error(got)
	}
}

func TestAFaultLeavesThePageAsItIs(t *testing.T) {
	const source = "<style>p{top:0}</style><p>"
	got, ok := inline(source, func(*sheet) { panic("fault") })
	if got != source || ok {
		t.Errorf("got %s, %v", got, ok)
	}
}

// tangled are pages of about 100 bytes for each n.
var tangled = map[string]func(n int) string{
	"rows": func(n int) string {
		const sheet = `<style>tr:nth-child(odd) td,tr:nth-last-of-type(3n) b,.a~tr td{color:red}</style>`
		const text = "A line of ordinary length that says what was bought, and what it cost"
		return sheet + "<table>" + strings.Repeat("<tr><td>"+text+"</td><td><b>9</b></td></tr>", n)
	},
	"unclosed formats": func(n int) string {
		unclosed := strings.Repeat("<b id=1><i>", min(n, 200))
		return "<style>p{top:0}</style><div>" + unclosed + "</div>" + strings.Repeat("<p>x</p>", 12*n)
	},
	"deep": func(n int) string {
		nest := strings.Repeat("<div><b>", 200) + strings.Repeat("</b></div>", 200)
		return "<style>p div div div div div b,b{top:0}</style>" + strings.Repeat(nest, n/36)
	},
	"many rules": func(n int) string {
		var sheet, body strings.Builder
		for i := range n {
			fmt.Fprintf(&sheet, ".c%d{color:red} .c%[1]d:hover{color:blue} div .c%[1]d{top:0}", i)
			fmt.Fprintf(&body, `<p class="c%d">A line of text</p>`, i)
		}
		return "<style>" + sheet.String() + "</style><div>" + body.String()
	},
	"nested rules": func(n int) string {
		return "<style>p{top:0}" + strings.Repeat("a ", 100) + "{" + strings.Repeat("b{}", 30*n) + "}</style><p>"
	},
	"stray end tags": func(n int) string { return "<style>p{top:0}</style><p>" + strings.Repeat("x</q>", 20*n) },
}

// hopeless are such pages that would cost the square of their size, or more.
var hopeless = map[string]func(n int) string{
	"too deep": func(n int) string { return "<style>div{top:0}</style>" + strings.Repeat("<div>", 20*n) },
	"all against all": func(n int) string {
		return "<style>" + strings.Repeat("p{top:0}", 6*n) + "</style>" + strings.Repeat("<p>", 16*n)
	},
	"one long value": func(n int) string {
		return "<style>p{a:" + strings.Repeat("b", 50*n) + "}</style>" + strings.Repeat("<p>", 16*n)
	},
	"doubling variables": func(int) string {
		var sheet strings.Builder
		for i := range 15 {
			fmt.Fprintf(&sheet, "--v%d:%s;", i, strings.Repeat(fmt.Sprintf("var(--v%d)", i+1), 9))
		}
		return "<style>p{" + sheet.String() + "--v15:x;top:var(--v0)}</style><p>"
	},
}

func TestCostIsInProportion(t *testing.T) {
	allocated := func(page string) (bytes uint64, inlined bool) {
		var before, after runtime.MemStats
		runtime.ReadMemStats(&before)
		inlined = Inline(page) != page
		runtime.ReadMemStats(&after)
		return after.TotalAlloc - before.TotalAlloc, inlined
	}
	check := func(pages map[string]func(int) string, wantInlined bool) {
		for name, page := range pages {
			small, _ := allocated(page(200))
			large, inlined := allocated(page(2000))
			if large > 15*small || inlined != wantInlined {
				t.Errorf("%s: %d bytes, then %d; inlined: %v", name, small, large, inlined)
			}
		}
	}
	check(tangled, true)
	check(hopeless, false)
}

func BenchmarkTangled(b *testing.B) {
	for _, pages := range []map[string]func(int) string{tangled, hopeless} {
		for name, page := range pages {
			for _, n := range []int{500, 5000} {
				b.Run(fmt.Sprint(name, "/", n/10, "KB"), func(b *testing.B) {
					source := page(n)
					b.ReportAllocs()
					for b.Loop() {
						Inline(source)
					}
				})
			}
		}
	}
}

func FuzzOnlyStylesChange(f *testing.F) {
	const seedCSS = `@media print { p { a: b } } ` +
		`p > a[b="c"], .d:not(e), b:nth-child(2n+1) { f: url(g) !important; --h: var(--h) } ` +
		`@page { h: i } p{a:c}`
	f.Add(seedCSS, "<p class=d><b>")
	styles := regexp.MustCompile(` (style|width|height)="[^"]*"`)
	f.Fuzz(func(t *testing.T, rules, body string) {
		source := "<style>" + rules + "</style>" + body
		got, _ := rewrite(source, func(*sheet) {}) // so that a panic shows
		lower := strings.ToLower(rules + body)
		if strings.Contains(rules, "<") || regexp.MustCompile("style|width|height").MatchString(lower) {
			return
		}
		_, rest, _ := strings.Cut(got, "</style>")
		if styles.ReplaceAllString(rest, "") != body {
			t.Errorf("got %s", got)
		}
	})
}
