package css

import (
	"bytes"
	"strings"

	lexer "github.com/tdewolff/parse/v2/html"
	"golang.org/x/net/html"

	"github.com/mailpool/mailpool/internal/html/markup"
)

// page is a mail's HTML, as far as styles are concerned.
type page struct {
	source string
	budget budget
	memory *memory

	sheets   []*sheet
	tags     []*tag // the start tags, in the source's order
	elements []*element
	// outlookNames are those of the elements inside conditional comments.
	outlookNames map[string]bool
	// variablesVary is set if some variable depends on the client.
	variablesVary bool
}

// A builder makes a page's elements from its tokens.
type builder interface {
	doctype(raw string)
	start(*tag)
	end(name []byte)
	text(blank bool)
	finish() (ok bool)
}

func (m *memory) newPage(source string) *page {
	steps := min(leastSteps+stepsPerByte*len(source), mostSteps)
	likelyTags := min(strings.Count(source, "<")*2/3, maxTags)
	return &page{
		source:       source,
		budget:       budget(steps),
		memory:       m,
		tags:         make([]*tag, 0, likelyTags),
		elements:     make([]*element, 0, likelyTags),
		outlookNames: map[string]bool{},
	}
}

// readPage returns nil for a page that is past the limits.
func (m *memory) readPage(source string) *page {
	p, whole := m.newPage(source), span{0, len(source)}
	if b := newNesting(p); !p.scan(whole, b) {
		return nil
	} else if b.finish() {
		return p
	}
	m.reset()
	p = m.newPage(source)
	if b := newOutline(p); p.scan(whole, b) && b.finish() {
		return p
	}
	return nil
}

// tag is a start tag in the source.
type tag struct {
	name       string
	attributes []html.Attribute
	selfClosed bool
	// end is where a new attribute goes.
	end int
	// These are the values as written, with their quotes. One that is absent is zero.
	style, width, height span

	element *element // the first that it starts; a browser repeats a tag that is left open
	// fixed is set if no one style suits all that it starts.
	fixed bool
}

func (t *tag) attribute(name string) (value string, ok bool) {
	for _, a := range t.attributes {
		if a.Key == name {
			return a.Val, true
		}
	}
	return "", false
}

// names yields what selectors call a tag's element.
func (t *tag) names(yield func(string) bool) {
	if id, _ := t.attribute("id"); !yield(t.name) || id != "" && !yield("#"+id) {
		return
	}
	classes, _ := t.attribute("class")
	for class := range strings.FieldsSeq(classes) {
		if !yield("." + class) {
			return
		}
	}
}

// conditionStart returns the start of a conditional comment of either kind, or "" for any other comment.
func conditionStart(comment string) string {
	rest, isDeclaration := strings.CutPrefix(comment, "<!")
	rest, isCondition := strings.CutPrefix(strings.TrimLeft(strings.TrimPrefix(rest, "--"), " \t\r\n\f"), "[if")
	end := strings.IndexByte(rest, '>')
	if !isDeclaration || !isCondition || end < 0 || isWordByte(rest[0]) {
		return ""
	}
	return comment[:len(comment)-len(rest)+end+1]
}

func isWordByte(c byte) bool {
	return 'a' <= c|0x20 && c|0x20 <= 'z' || '0' <= c && c <= '9' || c == '_'
}

// scan reads a part of the source. Without a builder, that is the inside of a comment.
func (p *page) scan(part span, out builder) (ok bool) {
	z := markup.NewTokenizer(append(make([]byte, 0, part.to-part.from+1), p.source[part.from:part.to]...))
	offset := func() int { return part.from + z.Offset() }
	var open *sheet
	for revealed := 0; len(p.tags) <= maxTags && p.budget.spend(1); {
		from := offset()
		kind, text := z.Next()
		raw := p.source[from:offset()]
		if open != nil && kind == lexer.TextToken {
			open.text.to = offset()
		}
		open = nil
		switch kind {
		case lexer.ErrorToken:
			return true
		case lexer.StartTagToken:
			t := p.readTag(&z, p.textAt(from+1, text), offset)
			if t == nil {
				return true
			} else if t.name == "style" {
				open = p.addSheet(t, offset(), revealed > 0, out == nil)
			}
			p.addTag(t, out)
		case lexer.CommentToken:
			start, ends := conditionStart(raw), bytes.Contains(text, []byte("[endif]"))
			switch {
			case out == nil:
			case start != "" && ends:
				p.scan(span{from + len(start), offset()}, nil)
			case start != "":
				revealed++
			case ends:
				revealed = max(revealed-1, 0)
			}
		default:
			pass(out, kind, text, raw)
		}
	}
	return false
}

func pass(out builder, kind lexer.TokenType, text []byte, raw string) {
	switch {
	case out == nil:
	case kind == lexer.EndTagToken:
		out.end(text)
	case kind == lexer.DoctypeToken:
		out.doctype(raw)
	default:
		out.text(isWhiteSpace(raw))
	}
}

func isWhiteSpace(text string) bool {
	for _, c := range []byte(strings.TrimPrefix(text, "\uFEFF")) {
		if c != ' ' && c != '\t' && c != '\r' && c != '\n' && c != '\f' {
			return false
		}
	}
	return true
}

// textAt returns text as a string, which needs no memory if the source has it there.
func (p *page) textAt(offset int, text []byte) string {
	if same := p.source[offset:min(offset+len(text), len(p.source))]; same == string(text) {
		return same
	}
	return string(text)
}

func (p *page) addTag(t *tag, out builder) {
	if out != nil {
		out.start(t)
		p.tags = append(p.tags, t)
		return
	}
	for name := range t.names {
		p.outlookNames[name] = true
	}
}

// readTag returns nil if the tag never ends.
func (p *page) readTag(z *markup.Tokenizer, name string, offset func() int) *tag {
	t := &p.memory.tags.take(1)[0]
	t.name, t.end, t.attributes = name, offset(), p.memory.attributes.room(maxAttributes)[:0]
	var ok bool
	t.selfClosed, ok = z.Attributes(func(name, raw []byte) {
		var at *span
		switch string(name) {
		case "style":
			at = &t.style
		case "width":
			at = &t.width
		case "height":
			at = &t.height
		}
		if at != nil && at.to == 0 {
			*at = span{offset() - len(raw), offset()}
		}
		if len(t.attributes) < maxAttributes {
			value := p.source[offset()-len(raw) : offset()]
			if len(value) >= 2 && value[0] == '"' && !strings.Contains(value, "&") {
				value = value[1 : len(value)-1]
			} else {
				value = string(markup.Value(raw))
			}
			t.attributes = append(t.attributes, html.Attribute{Key: p.textAt(t.end+1, name), Val: value})
		}
		if len(raw) > 0 { // after "a=", what followed would be its value
			t.end = offset()
		}
	})
	p.memory.attributes.take(len(t.attributes))
	if !ok {
		return nil
	}
	return t
}

func (p *page) addSheet(t *tag, from int, notForOutlook, forOutlook bool) *sheet {
	if kind, _ := t.attribute("type"); kind != "" && !strings.EqualFold(kind, "text/css") {
		return nil
	}
	mark, _ := t.attribute("data-premailer")
	s := &sheet{text: span{from, from}, end: from, forOutlook: forOutlook, ignored: mark == "ignore"}
	if media, _ := t.attribute("media"); media != "" && !strings.EqualFold(strings.TrimSpace(media), "all") {
		s.conditions = []string{"@media " + media}
	} else if notForOutlook {
		s.conditions = []string{"@media all"} // Outlook passes over every at-rule
	}
	p.sheets = append(p.sheets, s)
	return s
}
