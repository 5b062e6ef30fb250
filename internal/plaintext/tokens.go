package plaintext

import (
	"bytes"
	stdhtml "html"

	"github.com/tdewolff/parse/v2"
	"github.com/tdewolff/parse/v2/html"
)

// The limits on the tags that a tokenizer remembers.
const (
	maxKnownTags  = 512
	maxKnownBytes = 1024
)

// tokenizer is tdewolff's lexer. That of x/net takes three times as long, and
// quadratic time after a tag with very many attributes.
//
// Mails from one template have nearly all their tags in common, so it knows
// those that it has read by their source, and passes over them.
type tokenizer struct {
	*html.Lexer
	input *parse.Input
	known map[string]*tag
	// raw is set where the lexer may take what looks like a tag as text.
	raw bool

	tag    tag    // the last that was lexed
	source []byte // of that
}

// tag is a start or end tag.
type tag struct {
	*kind
	attributes
	end  bool
	last appearance // of the last element that it started
}

// reset starts on another source, which it may change.
func (z *tokenizer) reset(source []byte) {
	z.input, z.raw = parse.NewInputBytes(source), false
	z.Lexer = html.NewLexer(z.input)
}

// next returns some text and the tag after it, of which either may be missing.
func (z *tokenizer) next() (text []byte, t *tag, more bool) {
	rest := z.input.Bytes()[z.input.Offset():]
	from := max(bytes.IndexByte(rest, '<'), 0)
	source := rest[from:min(from+maxKnownBytes, len(rest))]
	source = source[:bytes.IndexByte(source, '>')+1]
	if t = z.known[string(source)]; t != nil && !z.raw {
		z.input.Move(from + len(source))
		z.input.Skip()
		return rest[:from], t, true
	}

	z.source = append(z.source[:0], source...) // before the lexer changes its case
	token, text := z.lex(rest)
	switch z.raw = false; token {
	case html.TextToken:
		return text, nil, true
	case html.EndTagToken:
		z.tag = tag{kind: kindOf(text), end: true}
	case html.StartTagToken:
		if z.tag = (tag{kind: kindOf(text)}); !z.readAttributes(&z.tag.attributes) {
			return nil, nil, false
		}
		z.raw = z.tag.display == none || z.tag.keep != collapse
	default:
		return nil, nil, token != html.ErrorToken
	}
	read := len(rest) - (z.input.Len() - z.input.Offset())
	if t != nil || z.raw || read != len(source) {
		return nil, &z.tag, true
	}
	if z.known == nil || len(z.known) == maxKnownTags {
		z.known = map[string]*tag{}
	}
	t = new(z.tag)
	z.known[string(z.source)] = t
	return nil, t, true
}

// The lexer reads on from these starts to an end that a browser does not wait
// for, and which may never come.
var (
	xmlStarts     = [][]byte{[]byte("<svg"), []byte("<math"), []byte("<xml")}
	commentStarts = [][]byte{[]byte("<!-->"), []byte("<!--->"), []byte("<![CDATA[")}
)

// lex returns the token that rest starts with: its text, or the name of its tag.
func (z *tokenizer) lex(rest []byte) (html.TokenType, []byte) {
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
func (z *tokenizer) readAttributes(a *attributes) (ok bool) {
	for {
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
		return bytes.Clone(raw)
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

func kindOf(name []byte) *kind {
	if k := kinds[string(name)]; k != nil {
		return k
	}
	return unknown
}
