package plaintext

import (
	"bytes"

	"github.com/tdewolff/parse/v2/html"

	"github.com/mailpool/mailpool/internal/html/markup"
)

// The limits on the tags that a tokenizer remembers.
const (
	maxKnownTags  = 512
	maxKnownBytes = 1024
)

// tokenizer knows the tags that it has read by their source, and passes over
// them: mails from one template have nearly all their tags in common.
type tokenizer struct {
	markup.Tokenizer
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
	z.Tokenizer, z.raw = markup.NewTokenizer(source), false
}

// next returns some text and the tag after it, of which either may be missing.
func (z *tokenizer) next() (text []byte, t *tag, more bool) {
	rest := z.Rest()
	from := max(bytes.IndexByte(rest, '<'), 0)
	source := rest[from:min(from+maxKnownBytes, len(rest))]
	source = source[:bytes.IndexByte(source, '>')+1]
	t = z.known[string(source)]
	if t != nil && !z.raw {
		z.Skip(from + len(source))
		return rest[:from], t, true
	}

	z.source = append(z.source[:0], source...) // before the lexer changes its case
	token, text := z.Next()
	z.raw = false
	switch token {
	case html.TextToken:
		return text, nil, true
	case html.EndTagToken:
		z.tag = tag{kind: kindOf(text), end: true}
	case html.StartTagToken:
		z.tag = (tag{kind: kindOf(text)})
		if !z.tag.read(z.Tokenizer) {
			return nil, nil, false
		}
		z.raw = z.tag.display == none || z.tag.keep != collapse
	default:
		return nil, nil, token != html.ErrorToken
	}
	read := len(rest) - len(z.Rest())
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

// attributes are those of a tag that matter to its text. One that is absent is nil.
type attributes struct {
	style, class, hidden, open []byte
	href, alt, start, value    []byte
	width, height, size        []byte
	color, bgcolor, background []byte
	selfClosed                 bool
}

func (a *attributes) read(z markup.Tokenizer) (ok bool) {
	a.selfClosed, ok = z.Attributes(func(name, raw []byte) {
		if field := a.field(name); field != nil && *field == nil { // the first of a name counts
			*field = markup.Value(raw)
		}
	})
	return ok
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

func kindOf(name []byte) *kind {
	if k := kinds[string(name)]; k != nil {
		return k
	}
	return unknown
}
