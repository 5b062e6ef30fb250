package plaintext

import (
	"bytes"
	"slices"

	"github.com/tdewolff/parse/v2/html"

	"github.com/mailpool/mailpool/internal/html/markup"
)

// maxKnownBytes is the length of the longest tag that a tokenizer remembers.
const maxKnownBytes = 1024

// tokenizer caches the tags that it has read, and skips the lexer when it meets one again. Mails from one
// template have nearly all their tags in common, except for the targets of links.
type tokenizer struct {
	markup.Tokenizer
	known memo[*tagInfo]
	// raw is set where the lexer may take what looks like a tag as text.
	raw bool

	tag     tag     // the last tag that was read
	tagInfo tagInfo // that of the last tag that went through the lexer
	buffer  []byte  // for a link without its target
}

// tagInfo is what is cached of a tag. It has none of the tag's text.
type tagInfo struct {
	*kind
	end, selfClosed, hasClass bool
	cached                    bool
	detailFrom, detailTo      int // in the tag's source
	appearances               []cachedAppearance
}

// tag is a start or end tag, in its place.
type tag struct {
	*tagInfo
	source []byte
	// detail is the value, as written, of the attribute that [details] names.
	detail []byte
}

// details has, by an element's id, the one attribute that goes into the text.
var details = [maxIDs]string{idA: "href", idImg: "alt", idOl: "start", idLi: "value", idTable: columnsAttribute}

// impliedTag returns a start tag that the source leaves out.
func impliedTag(k *kind) *tag { return &tag{tagInfo: &tagInfo{kind: k}} }

// reset starts on another source, which it may change.
func (z *tokenizer) reset(source []byte) {
	z.Tokenizer = markup.NewTokenizer(source)
	z.raw = false
}

// next returns some text and the tag after it, of which either may be missing.
// The capacity of the text, and of the tag's detail, reaches exactly to the page's end.
func (z *tokenizer) next() (text []byte, current *tag, more bool) {
	rest := slices.Clip(z.Rest())
	from := 0
	if len(rest) > 0 && rest[0] != '<' {
		from = max(bytes.IndexByte(rest, '<'), 0)
	}
	source := rest[from:min(from+maxKnownBytes, len(rest))]
	source = source[:bytes.IndexByte(source, '>')+1]
	key, href := z.tagKey(source)
	known := z.known[key]
	current = &z.tag
	if known != nil && !z.raw {
		z.Skip(from + len(source))
		current.tagInfo = known
		current.source = source
		current.detail = href
		if href == nil {
			current.detail = source[known.detailFrom:known.detailTo]
		}
		return rest[:from], current, true
	}

	token, text := z.Next()
	z.raw = false
	switch token {
	case html.TextToken:
		return rest[:len(text)], nil, true
	case html.EndTagToken:
		z.tagInfo = tagInfo{kind: kindOf(text), end: true}
	case html.StartTagToken:
		z.tagInfo = tagInfo{kind: kindOf(text)}
		if !z.readAttributes(len(rest)) {
			return nil, nil, false
		}
		z.raw = z.tagInfo.display == none || z.tagInfo.keep != collapse
	default:
		return nil, nil, token != html.ErrorToken
	}
	*current = tag{&z.tagInfo, rest[:len(rest)-len(z.Rest())], rest[z.tagInfo.detailFrom:z.tagInfo.detailTo]}
	hrefIsDetail := href == nil || len(current.detail) > 0 && &current.detail[0] == &href[0]
	if known == nil && !z.raw && len(current.source) == len(source) && hrefIsDetail {
		current.tagInfo = new(z.tagInfo)
		current.cached = true
		z.known.put(key, current.tagInfo)
	}
	return nil, current, true
}

// tagKey returns the key of a tag in the cache. It leaves out what seems to be a link's target, and returns
// that too, with its quotes.
func (z *tokenizer) tagKey(source []byte) (key uint64, href []byte) {
	if !bytes.HasPrefix(source, []byte("<a ")) {
		return keyOf(source), nil
	}
	_, after, _ := bytes.Cut(source, []byte(` href="`))
	length := bytes.IndexByte(after, '"')
	if length < 0 {
		return keyOf(source), nil
	}
	from := len(source) - len(after)
	z.buffer = append(z.buffer[:0], source[:from]...)
	z.buffer = append(z.buffer, after[length:]...)
	return keyOf(z.buffer), source[from-1 : from+length+1]
}

// readAttributes completes z.tagInfo for a tag that starts beforeEnd bytes before the page's end. It fails if
// the tag never ends.
func (z *tokenizer) readAttributes(beforeEnd int) (ok bool) {
	s := &z.tagInfo
	s.selfClosed, ok = z.Attributes(func(name, raw []byte) {
		s.hasClass = s.hasClass || string(name) == "class"
		if len(name) > 0 && string(name) == details[s.id] && s.detailTo == 0 { // the first of a name counts
			s.detailTo = beforeEnd - len(z.Rest())
			s.detailFrom = s.detailTo - len(raw)
		}
	})
	return ok
}

// attributes holds the attributes of a tag that matter to its appearance. One that is absent is nil.
type attributes struct {
	style, class, hidden, open []byte
	width, height, size        []byte
	color, bgcolor, background []byte
}

// read parses the source of a start tag.
func (a *attributes) read(source []byte) {
	if !bytes.ContainsAny(source, " \t\r\n\f") {
		return
	}
	z := markup.NewTokenizer(slices.Clip(source))
	z.Next()
	z.Attributes(func(name, raw []byte) {
		field := a.field(name)
		if field != nil && *field == nil { // the first of a name counts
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
	k := kinds[string(name)]
	if k != nil {
		return k
	}
	return unknown
}
