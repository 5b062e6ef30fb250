package plaintext

import (
	"bytes"
	stdhtml "html"

	"github.com/tdewolff/parse/v2"
	"github.com/tdewolff/parse/v2/html"
)

// tokenizer is tdewolff's lexer. That of x/net takes three times as long, and
// quadratic time after a tag with very many attributes.
type tokenizer struct {
	*html.Lexer
	input *parse.Input
}

// newTokenizer may change source.
func newTokenizer(source []byte) tokenizer {
	input := parse.NewInputBytes(source)
	return tokenizer{html.NewLexer(input), input}
}

// The lexer reads on from these starts to an end that a browser does not wait
// for, and which may never come.
var (
	xmlStarts     = [][]byte{[]byte("<svg"), []byte("<math"), []byte("<xml")}
	commentStarts = [][]byte{[]byte("<!-->"), []byte("<!--->"), []byte("<![CDATA[")}
)

// next returns the next token outside a tag: its text, or the name of its tag.
func (z tokenizer) next() (html.TokenType, []byte) {
	rest := z.input.Bytes()[z.input.Offset():]
	disguised, was := 0, byte(0)
	switch {
	case hasAnyPrefix(rest, xmlStarts):
		disguised, was, rest[1] = 1, rest[1]|0x20, 'q' // as an ordinary tag
	case hasAnyPrefix(rest, commentStarts):
		disguised, was, rest[2] = 2, rest[2], '?' // as a comment that ends at the first >
	}
	kind, _ := z.Next()
	if disguised > 0 {
		rest[disguised] = was
	}
	text := z.Text()
	if kind == html.StartTagToken || kind == html.EndTagToken {
		for i, c := range text {
			if c <= ' ' || c == '/' {
				return kind, text[:i]
			}
		}
	}
	return kind, text
}

func hasAnyPrefix(text []byte, prefixes [][]byte) bool {
	for _, prefix := range prefixes {
		if len(text) >= len(prefix) && text[1]|0x20 == prefix[1] && bytes.EqualFold(text[:len(prefix)], prefix) {
			return true
		}
	}
	return false
}

// attributes are those of a tag that matter to its text. One that is absent is nil.
type attributes struct {
	style, class, hidden, open []byte
	href, alt, start, value    []byte
	width, height, size        []byte
	color, bgcolor, background []byte
	selfClosed                 bool
}

// readAttributes reads the rest of a start tag. ok is false if that never ends.
func (z tokenizer) readAttributes(a *attributes) (ok bool) {
	for *a = (attributes{}); ; {
		kind, _ := z.Next()
		if kind != html.AttributeToken {
			a.selfClosed = kind == html.StartTagVoidToken
			return kind != html.ErrorToken
		}
		if field := a.field(z.AttrKey()); field != nil && *field == nil { // the first of a name counts
			*field = attributeValue(z.AttrVal())
		}
	}
}

func (a *attributes) field(name []byte) *[]byte {
	switch string(name) {
	case "style":
		return &a.style
	case "class":
		return &a.class
	case "hidden":
		return &a.hidden
	case "open":
		return &a.open
	case "href":
		return &a.href
	case "alt":
		return &a.alt
	case "start":
		return &a.start
	case "value":
		return &a.value
	case "width":
		return &a.width
	case "height":
		return &a.height
	case "size":
		return &a.size
	case "color":
		return &a.color
	case "bgcolor":
		return &a.bgcolor
	case "background":
		return &a.background
	}
	return nil
}

func attributeValue(raw []byte) []byte {
	switch {
	case len(raw) == 0:
		return []byte{}
	case len(raw) >= 2 && (raw[0] == '"' || raw[0] == '\''):
		raw = raw[1 : len(raw)-1]
	}
	if bytes.IndexByte(raw, '&') < 0 {
		return raw
	}
	// Here a reference needs its semicolon, or "?a=1&copy=2" would have a © in it.
	value := make([]byte, 0, len(raw))
	for piece := range bytes.SplitAfterSeq(raw, []byte(";")) {
		at := bytes.LastIndexByte(piece, '&')
		if at < 0 || piece[len(piece)-1] != ';' || bytes.ContainsAny(piece[at:], "= ") {
			at = len(piece)
		}
		value = append(append(value, piece[:at]...), unescape(piece[at:])...)
	}
	return value
}

func unescape(text []byte) []byte {
	if bytes.IndexByte(text, '&') < 0 {
		return text
	}
	return []byte(stdhtml.UnescapeString(string(text)))
}
