package sanitize

import (
	"slices"
	"strings"
	"testing"

	"golang.org/x/net/html"
)

var cleaned = map[string]string{
	`<P CLASS=x onclick="a()">Hi <b>Tom</b> &amp; 1 < 2<br/>`: "" +
		`<p>Hi <b>Tom</b> &amp; 1 &lt; 2<br></p>`,
	`a<script>if (1<2) "</p>"</script><style>p{}</style><!-- c -->b<svg><a>c</a></svg>`: `ab`,
	`<a href="https://example.com/?a=1&copy=2" href=x style="top:0">x</a>`: "" +
		`<a href="https://example.com/?a=1&amp;copy=2">x</a>`,
	`<a href="jav&#x09;ascript:a()">x</a><a href=" JavaScript:a()">y`: `<a>x</a><a>y</a>`,
	`<img src=cid:logo alt='"><b>' onerror=a()><img src="data:image/svg+xml,x">`: "" +
		`<img src="cid:logo" alt="&#34;&gt;&lt;b&gt;"><img>`,
	`</td></tr></table></div><td>a<form><input>b</form>`: `ab`,
	`<table><tr><td><i>a</table><ul><li>b<li>c`: "" +
		`<table><tr><td><i>a</i></td></tr></table><ul><li>b</li><li>c</li></ul>`,
	`<!--[if mso]><b>a</b><![endif]-->b<a href="x`: `b`,
}

func TestHTML(t *testing.T) {
	for source, want := range cleaned {
		got := HTML(source)
		if got != want {
			t.Errorf("%s\n got %s\nwant %s", source, got, want)
		}
	}
}

func FuzzABrowserFindsOnlyWhatIsKept(f *testing.F) {
	for source := range cleaned {
		f.Add(source)
	}
	f.Fuzz(func(t *testing.T, source string) {
		page, err := html.Parse(strings.NewReader(HTML(source)))
		if err != nil {
			t.Fatal(err)
		}
		for node := range page.Descendants() {
			attributes, ok := allowedElements[node.Data]
			if !ok && node.Type != html.TextNode && !slices.Contains([]string{"html", "head", "body"}, node.Data) {
				t.Fatalf("found %q", node.Data)
			}
			for _, a := range node.Attr {
				if !slices.Contains(slices.Concat(attributes, globalAttributes), a.Key) ||
					(a.Key == "href" || a.Key == "src") && CheckURL(a.Val) != nil {
					t.Fatalf("found %s=%q", a.Key, a.Val)
				}
			}
		}
	})
}

func TestValues(t *testing.T) {
	for url, want := range map[string]bool{
		"tel:+15550100": true, "cid:logo": true, "weixin://dl/business": true,
		"data:image/png;base64,AA": true, "/a:b": true, "?at=9:00": true,
		"JavaScript:a()": false, "java\tscript:a()": false, "data:text/html,a": false,
		"data:image/svg+xml,a": false, "file:///a": false, `C:\a`: false,
		`\\files.example.com\a`: false, "%5C%5cfiles.example.com": false,
	} {
		isHarmless := CheckURL(url) == nil
		if isHarmless != want {
			t.Errorf("%q: want %v", url, want)
		}
	}
	for value, want := range map[string]bool{
		"rgb(1 2 3 / 50%)": true,
		"linear-gradient(90deg,rgba(0,0,0,.5), #fff)": true, `"微软雅黑", 'A B', serif`: true, "var(--a)": true,
		"url(a)": false, "expression(rgb(1))": false, "xrgb(1)": false, "red;top:0": false,
		"rgb(1": false, `"a`: false, "a/*": false, `'</style>'`: false,
	} {
		if IsHarmlessCSS(value) != want {
			t.Errorf("%q: want %v", value, want)
		}
	}
}
