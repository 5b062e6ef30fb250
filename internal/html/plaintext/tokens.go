package plaintext

import (
	"bytes"
	"slices"

	"github.com/tdewolff/parse/v2/html"

	"github.com/mailpool/mailpool/internal/html/markup"
)

// maxKnownBytes is the length of the longest tag that a tokenizer remembers.
const maxKnownBytes = 1024

// tokenizer knows the tags that it has read, and passes over them: mails from
// one template have nearly all their tags in common, but for where links lead.
type tokenizer struct {
	markup.Tokenizer
	known memo[*shape]
	// raw is set where the lexer may take what looks like a tag as text.
	raw bool

	tag    tag    // the last that was read
	shape  shape  // of the last that was lexed
	buffer []byte // for a link without its target
}

// shape is what is remembered of a tag. It has none of the tag's text.
type shape struct {
	*kind
	end, selfClosed, hasClass bool
	remembered                bool
	detailFrom, detailTo      int // in the tag's source
	appearances               []appearance
}

// tag is a start or end tag, in its place.
type tag struct {
	*shape
	source []byte
	// detail is the value, as written, of the attribute that [details] names.
	detail []byte
}

// details has, by an element's id, the one attribute that goes into the text.
var details = [maxIDs]string{idA: "href", idImg: "alt", idOl: "start", idLi: "value", idTable: columnsAttribute}

// impliedTag returns a start tag that the source leaves out.
func impliedTag(k *kind) *tag { return &tag{shape: &shape{kind: k}} }

// reset starts on another source, which it may change.
func (z *tokenizer) reset(source []byte) {
	z.Tokenizer, z.raw = markup.NewTokenizer(source), false
}

// next returns some text and the tag after it, of which either may be missing.
// The capacity of the text, and of the tag's detail, reaches exactly to the page's end.
func (z *tokenizer) next() (text []byte, t *tag, more bool) {
	rest := slices.Clip(z.Rest())
	from := 0
	if len(rest) > 0 && rest[0] != '<' {
		from = max(bytes.IndexByte(rest, '<'), 0)
	}
	source := rest[from:min(from+maxKnownBytes, len(rest))]
	source = source[:bytes.IndexByte(source, '>')+1]
	key, href := z.keyOf(source)
	known := z.known[key]
	t = &z.tag
	if known != nil && !z.raw {
		z.Skip(from + len(source))
		t.shape, t.source, t.detail = known, source, href
		if href == nil {
			t.detail = source[known.detailFrom:known.detailTo]
		}
		return rest[:from], t, true
	}

	token, text := z.Next()
	z.raw = false
	switch token {
	case html.TextToken:
		return rest[:len(text)], nil, true
	case html.EndTagToken:
		z.shape = shape{kind: kindOf(text), end: true}
	case html.StartTagToken:
		z.shape = shape{kind: kindOf(text)}
		if !z.readAttributes(len(rest)) {
			return nil, nil, false
		}
		z.raw = z.shape.display == none || z.shape.keep != collapse
	default:
		return nil, nil, token != html.ErrorToken
	}
	*t = tag{&z.shape, rest[:len(rest)-len(z.Rest())], rest[z.shape.detailFrom:z.shape.detailTo]}
	hrefIsDetail := href == nil || len(t.detail) > 0 && &t.detail[0] == &href[0]
	if known == nil && !z.raw && len(t.source) == len(source) && hrefIsDetail {
		t.shape = new(z.shape)
		t.remembered = true
		z.known.put(key, t.shape)
	}
	return nil, t, true
}

// keyOf leaves out what seems to be a link's target, which it returns with its quotes.
func (z *tokenizer) keyOf(source []byte) (key uint64, href []byte) {
	if !bytes.HasPrefix(source, []byte("<a ")) {
		return keyOf(source), nil
	}
	_, after, _ := bytes.Cut(source, []byte(` href="`))
	length := bytes.IndexByte(after, '"')
	if length < 0 {
		return keyOf(source), nil
	}
	from := len(source) - len(after)
	z.buffer = append(append(z.buffer[:0], source[:from]...), after[length:]...)
	return keyOf(z.buffer), source[from-1 : from+length+1]
}

// readAttributes completes the shape of a tag that starts so many bytes before the page's end.
// It fails if the tag never ends.
func (z *tokenizer) readAttributes(beforeEnd int) (ok bool) {
	s := &z.shape
	s.selfClosed, ok = z.Attributes(func(name, raw []byte) {
		s.hasClass = s.hasClass || string(name) == "class"
		if len(name) > 0 && string(name) == details[s.id] && s.detailTo == 0 { // the first of a name counts
			s.detailTo = beforeEnd - len(z.Rest())
			s.detailFrom = s.detailTo - len(raw)
		}
	})
	return ok
}

// attributes are those of a tag that matter to its look. One that is absent is nil.
type attributes struct {
	style, class, hidden, open []byte
	width, height, size        []byte
	color, bgcolor, background []byte
}

// read takes in the source of a start tag.
func (a *attributes) read(source []byte) {
	if !bytes.ContainsAny(source, " \t\r\n\f") {
		return
	}
	z := markup.NewTokenizer(slices.Clip(source))
	z.Next()
	z.Attributes(func(name, raw []byte) {
		if field := a.field(name); field != nil && *field == nil { // the first of a name counts
			*field = markup.Value(raw)
		}
	})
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
