// Package markup reads HTML as tokens that know their place in the source, so
// that a page can be edited without being written anew.
package markup

import (
	"bytes"
	stdhtml "html"

	"github.com/tdewolff/parse/v2"
	"github.com/tdewolff/parse/v2/html"
)

// Tokenizer reads HTML with tdewolff's lexer. The lexer of x/net takes three times as long, and quadratic time
// after a tag with very many attributes.
type Tokenizer struct {
	lexer *html.Lexer
	input *parse.Input
	// afterStartTag is set where the lexer may take even an end tag as text, as it does in a title.
	afterStartTag bool
}

// NewTokenizer returns a tokenizer for source. It may change the letter case in source, and it copies source
// unless that has the capacity for one more byte.
func NewTokenizer(source []byte) Tokenizer {
	input := parse.NewInputBytes(source)
	return Tokenizer{lexer: html.NewLexer(input), input: input}
}

// Offset returns the number of bytes that have been read.
func (z *Tokenizer) Offset() int { return z.input.Offset() }

// Rest returns the bytes that have not been read yet.
func (z *Tokenizer) Rest() []byte { return z.input.Bytes()[z.Offset():] }

// Skip passes over a number of bytes, which must be whole tokens.
func (z *Tokenizer) Skip(bytes int) {
	z.input.Move(bytes)
	z.input.Skip()
}

// After one of these, the lexer reads on to an end that a browser does not wait for, and that may never come.
// So Next changes one byte while the lexer reads the token, to disguise it as something ordinary.
var (
	xmlStarts     = [][]byte{[]byte("<svg"), []byte("<math"), []byte("<xml")}
	commentStarts = [][]byte{[]byte("<!-->"), []byte("<!--->"), []byte("<![CDATA[")}
)

// Next returns the next token outside a tag: its text, or the name of its tag.
// After a start tag, call [Tokenizer.Attributes].
func (z *Tokenizer) Next() (html.TokenType, []byte) {
	rest := z.Rest()
	name := usualEndTag(rest)
	if name != nil && !z.afterStartTag {
		z.Skip(len("</") + len(name) + len(">"))
		return html.EndTagToken, name
	}
	disguised := 0 // the index of the byte that is changed, or 0
	var was byte
	switch {
	case len(rest) > 0 && rest[0] != '<':
		z.input.Move(max(bytes.IndexByte(rest, '<'), 0)) // the lexer would go there a byte at a time
	case len(rest) < 2 || !mayNeedDisguise(rest[1]):
	case hasAnyPrefix(rest, xmlStarts):
		disguised = 1
		was = rest[1] | 0x20
		rest[1] = 'q' // which makes it an ordinary tag
	case hasAnyPrefix(rest, commentStarts):
		disguised = 2
		was = rest[2]
		rest[2] = '?' // which makes it a comment that ends at the first >
	}
	kind, _ := z.lexer.Next()
	z.afterStartTag = kind == html.StartTagToken
	if disguised > 0 {
		rest[disguised] = was
	}
	text := z.lexer.Text()
	if kind == html.StartTagToken || kind == html.EndTagToken {
		for i, c := range text {
			if c <= ' ' || c == '/' {
				return kind, text[:i]
			}
		}
	}
	return kind, text
}

// usualEndTag returns the name in a plain end tag such as </td>, faster than the lexer. For anything else it is nil.
func usualEndTag(text []byte) (name []byte) {
	if len(text) < len("</a>") || text[0] != '<' || text[1] != '/' {
		return nil
	}
	end := 2 + lowerCaseLength(text[2:])
	if end == 2 || end == len(text) || text[end] != '>' {
		return nil
	}
	return text[2:end]
}

func lowerCaseLength(text []byte) (n int) {
	for n < len(text) && 'a' <= text[n] && text[n] <= 'z' {
		n++
	}
	return n
}

// mayNeedDisguise is a quick test of a token's second byte, for whether it can be in xmlStarts or commentStarts.
func mayNeedDisguise(c byte) bool { return c == '!' || c|0x20 == 's' || c|0x20 == 'm' || c|0x20 == 'x' }

func hasAnyPrefix(text []byte, prefixes [][]byte) bool {
	for _, prefix := range prefixes {
		if len(text) >= len(prefix) && text[1]|0x20 == prefix[1] && bytes.EqualFold(text[:len(prefix)], prefix) {
			return true
		}
	}
	return false
}

// Attributes reads the rest of a start tag. Each value is as written, quotes and
// all, and ends at the present offset. ok is false if the tag never ends.
func (z *Tokenizer) Attributes(each func(name, raw []byte)) (selfClosed, ok bool) {
	for {
		name, raw := usualAttribute(z.Rest())
		if raw != nil {
			z.Skip(len(" ") + len(name) + len("=") + len(raw))
			each(name, raw)
			continue
		}
		kind, _ := z.lexer.Next()
		if kind != html.AttributeToken {
			return kind == html.StartTagVoidToken, kind != html.ErrorToken
		}
		each(z.lexer.AttrKey(), z.lexer.AttrVal())
	}
}

// usualAttribute reads ` name="value"`, several times as fast as the lexer. For any other form it returns nil.
func usualAttribute(text []byte) (name, raw []byte) {
	if len(text) == 0 || text[0] != ' ' {
		return nil, nil
	}
	end := 1 + lowerCaseLength(text[1:])
	if end+1 >= len(text) || text[end] != '=' || text[end+1] != '"' {
		return nil, nil
	}
	length := bytes.IndexByte(text[end+2:], '"')
	if length < 0 {
		return nil, nil
	}
	return text[1:end], text[end+1 : end+length+3]
}

// Value decodes an attribute's raw value, without its quotes, into memory of its own. The result is never nil.
func Value(raw []byte) []byte {
	if len(raw) >= 2 && (raw[0] == '"' || raw[0] == '\'') {
		raw = raw[1 : len(raw)-1]
	}
	value := make([]byte, 0, len(raw))
	if bytes.IndexByte(raw, '&') < 0 {
		return append(value, raw...)
	}
	// Here a reference needs its semicolon, or "?a=1&copy=2" would have a © in it.
	for piece := range bytes.SplitAfterSeq(raw, []byte(";")) {
		at := bytes.LastIndexByte(piece, '&')
		if at < 0 || piece[len(piece)-1] != ';' || bytes.ContainsAny(piece[at:], "= ") {
			at = len(piece)
		}
		value = append(value, piece[:at]...)
		value = append(value, Text(piece[at:])...)
	}
	return value
}

// Text decodes the character references in a text token. If there are none, it returns raw itself.
func Text(raw []byte) []byte {
	if bytes.IndexByte(raw, '&') < 0 {
		return raw
	}
	return []byte(stdhtml.UnescapeString(string(raw)))
}
