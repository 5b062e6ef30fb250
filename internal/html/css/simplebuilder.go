package css

import "slices"

// simpleBuilder builds the tree of a page whose tags nest as they are written, far faster than a browser's
// parser. It gives up at anything that such a parser would move, repeat or drop.
type simpleBuilder struct {
	page             *page
	root, head, body *element
	open             []openElement // starts with the head, which the body replaces once that has begun
	inBody, gaveUp   bool
}

type openElement struct {
	*element
	kind kind
	// inside has the bit paragraph if the element is a paragraph or lies in one, and likewise the bit link.
	inside kind
}

// kind is a set of bits that say how the parsing rules of HTML treat an element.
type kind uint16

const (
	void    kind = 1 << iota // has no content and no end tag
	forHead                  // may stand in the head
	block                    // ends an open paragraph
	paragraph
	link
	heading
	item
	tablePart
	holdsNoText // a browser moves text out of it
	unusual     // has rules of its own, which only a full parser knows
)

var kinds = func() map[string]kind {
	byName := map[string]kind{"p": block | paragraph, "a": link, "li": block | item}
	for traits, names := range map[kind]string{
		void:    "area base br embed hr img input link meta param source track wbr",
		forHead: "base link meta style title",
		block: `address article aside blockquote center details dialog dir div dl fieldset figcaption figure footer
			header hgroup hr main menu nav ol pre search section summary table ul h1 h2 h3 h4 h5 h6`,
		heading:     "h1 h2 h3 h4 h5 h6",
		tablePart:   "tbody td tfoot th thead tr",
		holdsNoText: "table tbody tfoot thead tr",
		unusual: `applet basefont bgsound body button caption col colgroup dd dt form frame frameset head html iframe
			image keygen listing marquee math nobr noembed noframes noscript object optgroup option plaintext rb rp
			rt rtc script select svg template textarea xmp`,
	} {
		for name := range setOf(names) {
			byName[name] |= traits
		}
	}
	return byName
}()

func newSimpleBuilder(p *page) *simpleBuilder {
	builder := &simpleBuilder{page: p, root: p.addElement(nil, "html", nil)}
	builder.head = p.addElement(builder.root, "head", nil)
	builder.body = p.addElement(builder.root, "body", nil)
	builder.open = []openElement{{element: builder.head}}
	return builder
}

func (b *simpleBuilder) top() openElement { return b.open[len(b.open)-1] }
func (b *simpleBuilder) pop()             { b.open = b.open[:len(b.open)-1] }

func (b *simpleBuilder) startBody() {
	if !b.inBody {
		b.inBody = true
		b.gaveUp = b.gaveUp || len(b.open) > 1
		b.open[0].element = b.body
	}
}

func (b *simpleBuilder) start(startTag *tag) {
	traits := kinds[startTag.name]
	if b.gaveUp || !b.inBody && b.startOuterElement(startTag) {
		return
	}
	if traits&forHead == 0 {
		b.startBody()
	}
	// Whether a table ends a paragraph depends on the doctype, so that is left to the full parser.
	if traits&block != 0 && b.top().kind&paragraph != 0 && startTag.name != "table" {
		b.pop()
	}
	if traits&item != 0 && b.top().kind&item != 0 {
		b.pop()
	}
	if startTag.name == "tr" && b.top().name == "table" {
		b.push("tbody", kinds["tbody"], nil)
	}
	b.gaveUp = b.gaveUp || !b.allows(startTag.name, traits)
	if !b.gaveUp {
		b.push(startTag.name, traits, startTag)
	}
}

// startOuterElement handles the html, head or body tag. It reports false for any other, or one that is misplaced.
func (b *simpleBuilder) startOuterElement(t *tag) bool {
	for _, e := range []*element{b.root, b.head, b.body} {
		if t.name == e.name && e.tag == nil && (e == b.body || b.head.tag == nil && b.head.last == nil) {
			e.tag = t
			t.element = e
			if e == b.body {
				b.startBody()
			}
			return true
		}
	}
	return false
}

// allows reports whether a browser would leave an element where it is written, inside the innermost open one.
func (b *simpleBuilder) allows(name string, traits kind) bool {
	parent := b.top()
	switch {
	case traits&unusual != 0, len(b.open) > maxDepth:
		return false
	case traits&tablePart == 0:
		blockInParagraph := traits&block != 0 && parent.inside&paragraph != 0
		linkInLink := traits&parent.inside&link != 0
		headingInHeading := traits&parent.kind&heading != 0
		strayItem := traits&item != 0 && parent.name != "ul" && parent.name != "ol"
		return parent.kind&holdsNoText == 0 && !blockInParagraph && !linkInLink && !headingInHeading && !strayItem
	case name == "td" || name == "th":
		return parent.name == "tr"
	case name == "tr":
		return slices.Contains([]string{"tbody", "thead", "tfoot"}, parent.name)
	default:
		return parent.name == "table"
	}
}

func (b *simpleBuilder) push(name string, k kind, t *tag) {
	e := b.page.addElement(b.top().element, name, t)
	if k&void == 0 {
		b.open = append(b.open, openElement{e, k, b.top().inside | k&(paragraph|link)})
	}
}

func (b *simpleBuilder) end(name []byte) {
	for !b.gaveUp {
		top := b.top()
		switch {
		case len(b.open) > 1 && top.name == string(name):
			b.pop()
			return
		case string(name) == "head" && len(b.open) == 1:
			b.gaveUp = b.head.tag == nil
			return
		case (string(name) == "body" || string(name) == "html") && len(b.open) == 1:
			b.startBody()
			return
		case top.kind&(paragraph|item) != 0 && kinds[string(name)]&(block|tablePart) != 0,
			top.tag == nil && top.name == "tbody":
			b.pop()
		default:
			b.gaveUp = true
		}
	}
}

func (b *simpleBuilder) text(blank bool) {
	if !blank && len(b.open) == 1 {
		b.startBody()
	}
	b.top().hasText = true
	b.gaveUp = b.gaveUp || !blank && b.top().kind&holdsNoText != 0
}

func (b *simpleBuilder) doctype(string) {}

func (b *simpleBuilder) finish() bool { return !b.gaveUp }
