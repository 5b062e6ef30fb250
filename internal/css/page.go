package css

import (
	"bytes"
	"regexp"
	"strings"

	lexer "github.com/tdewolff/parse/v2/html"
	"golang.org/x/net/html"

	"github.com/mailpool/mailpool/internal/markup"
)

// page is a mail's HTML, as far as styles are concerned.
type page struct {
	source string
	budget budget

	sheets   []*sheet
	tags     []*tag // the start tags, in the source's order
	elements []*element
	named    map[string][]*element // by type, .class and #id
	// outlookNames are those of the elements inside conditional comments.
	outlookNames map[string]bool
	// variablesVary is set if some variable depends on the client.
	variablesVary bool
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

// conditionStart matches the start of a conditional comment, of either kind.
var conditionStart = regexp.MustCompile(`^<!(--)?\s*\[if\b[^>]*>`)

// scan reads a part of the source. Without an outline to write, that is the inside of a comment.
func (p *page) scan(part span, out *outline) (ok bool) {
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
		switch open = nil; kind {
		case lexer.ErrorToken:
			return true
		case lexer.StartTagToken:
			t := readTag(z, string(text), offset)
			if t == nil {
				return true
			} else if t.name == "style" {
				open = p.addSheet(t, offset(), revealed > 0, out == nil)
			}
			p.addTag(t, out)
		case lexer.CommentToken:
			start, ends := conditionStart.FindString(raw), bytes.Contains(text, []byte("[endif]"))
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
			out.add(kind, text, raw)
		}
	}
	return false
}

func (p *page) addTag(t *tag, out *outline) {
	if out != nil {
		out.start(t, len(p.tags))
		p.tags = append(p.tags, t)
		return
	}
	for name := range t.names {
		p.outlookNames[name] = true
	}
}

// readTag returns nil if the tag never ends.
func readTag(z markup.Tokenizer, name string, offset func() int) *tag {
	t, ok := &tag{name: name, end: offset()}, false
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
			t.attributes = append(t.attributes, html.Attribute{Key: string(name), Val: string(markup.Value(raw))})
		}
		if len(raw) > 0 { // after "a=", what followed would be its value
			t.end = offset()
		}
	})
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
