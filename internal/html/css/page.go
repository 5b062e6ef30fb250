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
	arena  *arena

	sheets   []*sheet
	tags     []*tag // the start tags, in the source's order
	elements []*element
	// outlookNames holds the types, .classes and #ids of the elements inside conditional comments.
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

func (a *arena) newPage(source string) *page {
	steps := min(leastSteps+stepsPerByte*len(source), mostSteps)
	likelyTags := min(strings.Count(source, "<")*2/3, maxTags)
	return &page{
		source:       source,
		budget:       budget(steps),
		arena:        a,
		tags:         make([]*tag, 0, likelyTags),
		elements:     make([]*element, 0, likelyTags),
		outlookNames: map[string]bool{},
	}
}

// readPage builds a page's tree, with the simple builder if that can. It returns nil for a page past the limits.
func (a *arena) readPage(source string) *page {
	page := a.newPage(source)
	whole := span{0, len(source)}
	simple := newSimpleBuilder(page)
	if !page.scan(whole, simple) {
		return nil
	}
	if simple.finish() {
		return page
	}
	a.reset()
	page = a.newPage(source)
	full := newOutlineBuilder(page)
	if page.scan(whole, full) && full.finish() {
		return page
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

	// element is the first element that the tag starts. There may be more: a browser repeats a tag that is left open.
	element *element
	// readOnly is set if the tag starts several elements that need different styles, so that it cannot be edited.
	readOnly bool
}

func (t *tag) attribute(name string) (value string, ok bool) {
	for _, a := range t.attributes {
		if a.Key == name {
			return a.Val, true
		}
	}
	return "", false
}

// names yields the names by which selectors can find a tag's element: its type, its #id and its .classes.
func (t *tag) names(yield func(string) bool) {
	if !yield(t.name) {
		return
	}
	id, _ := t.attribute("id")
	if id != "" && !yield("#"+id) {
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

// scan reads a part of the source, and gives its tokens to a builder. The builder is nil for the inside of a
// conditional comment, from which only sheets and names are taken. It fails for a page that is past the limits.
func (p *page) scan(part span, out builder) (ok bool) {
	tokenizer := markup.NewTokenizer(append(make([]byte, 0, part.to-part.from+1), p.source[part.from:part.to]...))
	offset := func() int { return part.from + tokenizer.Offset() }
	var open *sheet
	revealed := 0 // how many conditional comments are open whose content all clients but Outlook show
	for len(p.tags) <= maxTags && p.budget.spend(1) {
		from := offset()
		kind, text := tokenizer.Next()
		raw := p.source[from:offset()]
		if open != nil && kind == lexer.TextToken {
			open.text.to = offset()
		}
		open = nil
		switch kind {
		case lexer.ErrorToken:
			return true
		case lexer.StartTagToken:
			tag := p.readTag(&tokenizer, p.textAt(from+1, text), offset)
			if tag == nil {
				return true
			}
			if tag.name == "style" {
				open = p.addSheet(tag, offset(), revealed > 0, out == nil)
			}
			p.addTag(tag, out)
		case lexer.CommentToken:
			start := conditionStart(raw)
			ends := bytes.Contains(text, []byte("[endif]"))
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
			passToken(out, kind, text, raw)
		}
	}
	return false
}

// passToken gives the builder, if there is one, an end tag, a doctype or a text.
func passToken(out builder, kind lexer.TokenType, text []byte, raw string) {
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

// textAt returns text as a string. It allocates nothing if the source has the same bytes at the offset.
func (p *page) textAt(offset int, text []byte) string {
	same := p.source[offset:min(offset+len(text), len(p.source))]
	if same == string(text) {
		return same
	}
	return string(text)
}

func (p *page) addTag(startTag *tag, out builder) {
	if out != nil {
		out.start(startTag)
		p.tags = append(p.tags, startTag)
		return
	}
	for name := range startTag.names {
		p.outlookNames[name] = true
	}
}

// readTag reads the attributes of a start tag. It returns nil if the tag never ends.
func (p *page) readTag(z *markup.Tokenizer, name string, offset func() int) *tag {
	tag := &p.arena.tags.take(1)[0]
	tag.name = name
	tag.end = offset()
	tag.attributes = p.arena.attributes.peek(maxAttributes)[:0]
	var ok bool
	tag.selfClosed, ok = z.Attributes(func(name, raw []byte) {
		var at *span
		switch string(name) {
		case "style":
			at = &tag.style
		case "width":
			at = &tag.width
		case "height":
			at = &tag.height
		}
		if at != nil && at.to == 0 {
			*at = span{offset() - len(raw), offset()}
		}
		if len(tag.attributes) < maxAttributes {
			value := p.source[offset()-len(raw) : offset()]
			if len(value) >= 2 && value[0] == '"' && !strings.Contains(value, "&") {
				value = value[1 : len(value)-1]
			} else {
				value = string(markup.Value(raw))
			}
			tag.attributes = append(tag.attributes, html.Attribute{Key: p.textAt(tag.end+1, name), Val: value})
		}
		if len(raw) > 0 { // a new attribute cannot go after "a=", where it would become the value of a
			tag.end = offset()
		}
	})
	p.arena.attributes.take(len(tag.attributes))
	if !ok {
		return nil
	}
	return tag
}

// addSheet adds the sheet of a style tag, whose text starts at from. It returns nil if that is not CSS.
func (p *page) addSheet(startTag *tag, from int, notForOutlook, forOutlook bool) *sheet {
	kind, _ := startTag.attribute("type")
	if kind != "" && !strings.EqualFold(kind, "text/css") {
		return nil
	}
	mark, _ := startTag.attribute("data-premailer")
	added := &sheet{text: span{from, from}, end: from, forOutlook: forOutlook, ignored: mark == "ignore"}
	media, _ := startTag.attribute("media")
	if media != "" && !strings.EqualFold(strings.TrimSpace(media), "all") {
		added.conditions = []string{"@media " + media}
	} else if notForOutlook {
		added.conditions = []string{"@media all"} // Outlook passes over every at-rule
	}
	p.sheets = append(p.sheets, added)
	return added
}
