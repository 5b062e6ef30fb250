package plaintext

import (
	"flag"
	"hash/maphash"
	"strings"
	"testing"

	"pgregory.net/rapid"

	"github.com/mailpool/mailpool/internal/html/css"
)

func init() { _ = flag.Set("rapid.seed", "15") } // the command line can give another

// In these parts of templates, each § is a param, which nothing escapes.
var (
	rules = []string{
		`p{color:red}`, `.a{display:none}`, `.b{white-space:pre}`, `#a{top:0}`, `td:empty{display:none}`,
		`tr:nth-child(odd) td{color:blue}`, `p+p,b:last-child{left:0}`, `img,td{width:20px}`, `:lang(a){top:1px}`,
		`p{color:§}`, `.§{display:none}`, `:root{--a:§} a{color:var(--a)}`, `p:hover{color:blue}`, `/* § */`,
		`@media screen{b{display:none}}`, `@media (max-width:9px){p{color:green}}`, `center{top:0}`,
		`[href]{top:2px}`, `a[href^="tel"]{display:none}`, `[ HREF ^= 'a' ]{top:3px}`, `[title=a]{display:none}`,
		`[href$=b]{top:4px}`, `[alt*="a" i]{top:5px}`, `[ti\74le=a]{top:6px}`, `[hr/**/ef=a]{top:7px}`,
		`.w-\[1\]{top:8px}`, `:not([title~=b]){left:1px}`, `[title=""]{left:2px}`,
		`body>:first-child{left:3px}`, `p:lang(b){left:4px}`, `img,td{width:1px;height:12px}`,
	}
	fragments = []string{
		`§`, ` `, `text`, `<p>§</p>`, `<p>`, `<b>§`, `</b>`, `<div class="§">1</div>`, `<p id=§>2`, `<p lang="§">`,
		`<p style="color:§">§</p>`, `<span style='§' title="§">3</span>`, `<i title=§ §>4</i>`, `<p hidden="§">5`,
		`<a href="§">§</a>`, `<a class="a" href="https://example.com/§">link</a>`, `<a href='§' href="a:b">6</a>`,
		`<a title=' href="§"' href="a:§">7</a>`, `<a HREF=§>8</a>`, `<img alt="§" src="§" width="§">`,
		`<table><tr><td>§</td><td></td></tr>`, `<tr><td class=b>§<td height=§>§</tr>`, `</table>`, `<table>§<tr>`,
		`<table data-columns="lr"><tr><td>§<td>§<tr><td>long §<td>§`, `<table data-columns="§">`,
		`<ol start="§"><li value=§>§<li>§</ol>`, `<font color="§" size=§>9</font>`, `<pre>§</pre>`,
		`<title>§</title>`, `<textarea>§</textarea>`, `<script>§</script>`, `<svg>§</svg>`,
		`<b style="font-size:0">§</b>`, `<a href="a:§" style="visibility:hidden">§</a>`, `<s>§</s>§`, `<ul><li>§`,
		`<div bgcolor="§"><font color=red>§</font></div>`, `<div style="display:flex"><p>§</p><p>§</p></div>`,
		`<br>`, `<!--§-->`, `<!§>`, `<div lang=§><p>§</div>`, `<img width=§ height="§">`,
		`<!--[if mso]><center class="§"><a href="§">§</a><![endif]-->`, `<!--[if mso]>§<a href=§-->`,
		`<!--[if mso]><style>p{color:§}</style><![endif]-->`, `<!--[if !mso]><!-->`, `<!--<![endif]-->`,
		`<style media="§">p{display:none}</style>`, `<style>[title^=a]{display:none}</style>`,
	}
	words   = []string{"a", "b", "ab", "A", "a b", "12", "张三", "tel:1", "a:b", "red", "1"}
	hazards = []string{
		"", " ", "\n", "\uFEFF", "\u00a0", "\x00", "&#0;", "&#97;", "&#116;el:", "&nbsp;", "&amp", `"`, `'`, "<", ">",
		"=", "/", `\`, "<b>", "</p>", "<td>", "<p class=a>", "</style>", "<!--", "-->", "--", "--!", "[endif]",
		"[if a]>", "display:none", "}p{top:9px", "screen",
	}
)

// mails returns pages from one template. Each differs from the one before in a few params, so that
// many have the same structure, and many others nearly.
func mails(t *rapid.T) (pages []string) {
	sheet := rapid.SliceOfN(rapid.SampledFrom(rules), 6, 14).Draw(t, "rules")
	body := rapid.SliceOfN(rapid.SampledFrom(fragments), 5, 12).Draw(t, "body")
	row := rapid.SampledFrom(fragments).Draw(t, "row")
	param := rapid.OneOf(rapid.SampledFrom(words), rapid.SampledFrom(hazards))
	params := rapid.SliceOfN(rapid.SampledFrom(words), 16, 16).Draw(t, "params")
	for mail := range 30 {
		rows := strings.Repeat(row, mail/10)
		template := "<style>" + strings.Join(sheet, "") + "</style>§<meta>" + rows + strings.Join(body, "")
		var page strings.Builder
		texts := strings.Split(template, "§")
		params[rapid.IntRange(0, len(texts)).Draw(t, "which")%len(params)] = param.Draw(t, "param")
		for i, text := range texts {
			if i > 0 {
				page.WriteString(params[i%len(params)])
			}
			page.WriteString(text)
		}
		pages = append(pages, page.String())
	}
	return pages
}

// fromScratch is FromHTML with nothing remembered from any other page.
func fromScratch(page string) string {
	defer func(usual maphash.Seed) { seed = usual }(seed)
	seed = maphash.MakeSeed()
	return FromHTML(page)
}

func TestWhatIsRememberedChangesNoByte(t *testing.T) {
	var cache css.Cache
	rapid.Check(t, func(t *rapid.T) {
		for _, page := range mails(t) {
			document := cache.Open(page)
			got, want := FromDocument(document), fromScratch(page)
			if got != want {
				t.Fatalf("the text of %q\n got %q\nwant %q", page, got, want)
			}
			if got, want := document.Inline(), css.Inline(page); got != want {
				t.Fatalf("%q inlined\n got %q\nwant %q", page, got, want)
			}
			document.Close()
		}
	})
}
