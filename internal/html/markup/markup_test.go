package markup

import (
	"bytes"
	"flag"
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/tdewolff/parse/v2"
	"github.com/tdewolff/parse/v2/html"
	"pgregory.net/rapid"
)

func init() { _ = flag.Set("rapid.seed", "15") } // the command line can give another

func TestShortCutsReadWhatTheLexerWould(t *testing.T) {
	pieces := rapid.SliceOfN(rapid.SampledFrom([]string{
		"<p", "<a", "<B", "<title", "<style", "<script", "<plaintext", ">", ">", "/>", "</p>", "</title>", "</style>",
		"</script>", "</P>", "</p ", "</", "<", ` a="b"`, ` a="`, ` A="b>"`, ` a='b'`, ` a=b`, ` a`, ` ="b"`, `"`, "=",
		" ", "\n", "\x00", "text", "<!-- ", "-->",
	}), 20, 60)
	rapid.Check(t, func(t *rapid.T) {
		source := strings.Join(pieces.Draw(t, "pieces"), "")
		got, want := byTokenizer(source), byLexer(source)
		if !slices.Equal(got, want) {
			t.Fatalf("%q\n got %q\nwant %q", source, got, want)
		}
	})
}

func byTokenizer(source string) (tokens []string) {
	z := NewTokenizer([]byte(source))
	for {
		kind, text := z.Next()
		if kind == html.ErrorToken {
			return tokens
		}
		tokens = append(tokens, fmt.Sprint(kind, string(text), z.Offset()))
		if kind == html.StartTagToken {
			z.Attributes(func(name, raw []byte) {
				tokens = append(tokens, fmt.Sprint(string(name), "=", string(raw), z.Offset()))
			})
		}
	}
}

func byLexer(source string) (tokens []string) {
	input := parse.NewInputString(source)
	lexer := html.NewLexer(input)
	for {
		kind, _ := lexer.Next()
		text := lexer.Text()
		switch kind {
		case html.ErrorToken:
			return tokens
		case html.AttributeToken:
			tokens = append(tokens, fmt.Sprint(string(text), "=", string(lexer.AttrVal()), input.Offset()))
		case html.StartTagToken, html.EndTagToken:
			end := bytes.IndexAny(text, " \n\x00/")
			if end >= 0 {
				text = text[:end]
			}
			fallthrough
		case html.TextToken, html.CommentToken:
			tokens = append(tokens, fmt.Sprint(kind, string(text), input.Offset()))
		}
	}
}
