package render

import (
	"fmt"
	"strings"
	"testing"
)

func TestMistakesInLinksAndTags(t *testing.T) {
	for _, test := range []struct{ text, want string }{
		{"[![Logo](https://example.com/a.png)](www.example.com)", "1 bad_link"},
		{`[Shop \[new\]](www.example.com)`, "1 bad_link"},
		{"[Shop [new]](www.example.com)", "1 bad_link"},
		{"[Our\nshop](www.example.com)", "1 bad_link"},
		{"[Shop][s]\n\n[S]: www.example.com", "3 bad_link"},
		{"[Shop](https:example.com)", "1 bad_link"},
		{"[Shop](https://example.com’)", "1 bad_link"},
		{"[商店]（https://example.com）", "1 open_link"},
		{"---\nsubject: For {name}\n---\n[Shop](shop)", "2 look_alike, 4 bad_link"},

		{"---\nsubject: [Tea](new) for <a friend\n---\nHello", ""},
		{"[Shop][s]\n\n[s]: https://example.com", ""},
		{"[Shop](https://example.com (Our shop))", ""},
		{"[Summer](https://example.com/L’été)", ""},
		{`\[Shop](soon), [Shop\](soon) and \<a b`, ""},
		{"[a\n\nb](c) and [茶]（绿茶）", ""},
		{`<img alt="its src=here" data-src="a" src="https://example.com/a.png">`, ""},
		{`<img src="data:image/svg+xml,<svg/>">`, ""},
	} {
		r := newSite(t, files{"a.md": test.text}).open("template: a.md")
		var got []string
		for _, m := range r.Mistakes("", []string{"name"}) {
			got = append(got, fmt.Sprint(m.Line, " ", m.Kind))
		}
		if strings.Join(got, ", ") != test.want {
			t.Errorf("%q: got %q, want %q", test.text, got, test.want)
		}
	}
}
