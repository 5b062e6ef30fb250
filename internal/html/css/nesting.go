package css

import "slices"

// nesting builds the tree of a page whose tags nest as they are written, far faster than
// a browser's parser. It gives up at anything that such a parser would move, repeat or drop.
type nesting struct {
	page             *page
	root, head, body *element
	open             []openElement // the body's, or the head's until that starts
	inBody, tangled  bool
}

type openElement struct {
	*element
	kind kind
	// inside has paragraph and link, if this is one or is in one.
	inside kind
}

// kind is what the parsing rules of HTML say of an element.
type kind uint16

const (
	void kind = 1 << iota
	forHead
	block // it ends a paragraph
	paragraph
	link
	heading
	item
	tablePart
	holdsNoText
	unusual
)

var kinds = func() map[string]kind {
	byName := map[string]kind{"p": block | paragraph, "a": link, "li": block | item}
	for k, names := range map[kind]string{
		void:    "area base br embed hr img input link meta param source track wbr",
		forHead: "base link meta style title",
		block: `address article aside blockquote center details dialog dir div dl fieldset figcaption figure footer header hgroup
			hr main menu nav ol pre search section summary table ul h1 h2 h3 h4 h5 h6`,
		heading:     "h1 h2 h3 h4 h5 h6",
		tablePart:   "tbody td tfoot th thead tr",
		holdsNoText: "table tbody tfoot thead tr",
		unusual: `applet basefont bgsound body button caption col colgroup dd dt form frame frameset head html iframe image keygen listing
			marquee math nobr noembed noframes noscript object optgroup option plaintext rb rp rt rtc script select svg template textarea xmp`,
	} {
		for name := range setOf(names) {
			byName[name] |= k
		}
	}
	return byName
}()

func newNesting(p *page) *nesting {
	n := &nesting{page: p, root: p.addElement(nil, "html", nil)}
	n.head = p.addElement(n.root, "head", nil)
	n.body = p.addElement(n.root, "body", nil)
	n.open = []openElement{{element: n.head}}
	return n
}

func (n *nesting) top() openElement { return n.open[len(n.open)-1] }
func (n *nesting) pop()             { n.open = n.open[:len(n.open)-1] }

func (n *nesting) startBody() {
	if !n.inBody {
		n.inBody, n.tangled, n.open[0].element = true, n.tangled || len(n.open) > 1, n.body
	}
}

func (n *nesting) start(t *tag) {
	k := kinds[t.name]
	if n.tangled || !n.inBody && n.startFrame(t) {
		return
	} else if k&forHead == 0 {
		n.startBody()
	}
	if k&block != 0 && n.top().kind&paragraph != 0 && t.name != "table" { // there it depends on the doctype
		n.pop()
	}
	if k&item != 0 && n.top().kind&item != 0 {
		n.pop()
	}
	if t.name == "tr" && n.top().name == "table" {
		n.push("tbody", kinds["tbody"], nil)
	}
	n.tangled = n.tangled || !n.allows(t.name, k)
	if !n.tangled {
		n.push(t.name, k, t)
	}
}

// startFrame takes the html, head or body tag, if it comes where it should.
func (n *nesting) startFrame(t *tag) bool {
	for _, e := range []*element{n.root, n.head, n.body} {
		if t.name == e.name && e.tag == nil && (e == n.body || n.head.tag == nil && n.head.last == nil) {
			e.tag, t.element = t, e
			if e == n.body {
				n.startBody()
			}
			return true
		}
	}
	return false
}

func (n *nesting) allows(name string, k kind) bool {
	switch parent := n.top(); {
	case k&unusual != 0, len(n.open) > maxDepth:
		return false
	case k&tablePart == 0:
		return parent.kind&holdsNoText == 0 && (k&block == 0 || parent.inside&paragraph == 0) &&
			k&parent.inside&link == 0 && k&parent.kind&heading == 0 &&
			(k&item == 0 || parent.name == "ul" || parent.name == "ol")
	case name == "td" || name == "th":
		return parent.name == "tr"
	case name == "tr":
		return slices.Contains([]string{"tbody", "thead", "tfoot"}, parent.name)
	default:
		return parent.name == "table"
	}
}

func (n *nesting) push(name string, k kind, t *tag) {
	if e := n.page.addElement(n.top().element, name, t); k&void == 0 {
		n.open = append(n.open, openElement{e, k, n.top().inside | k&(paragraph|link)})
	}
}

func (n *nesting) end(name []byte) {
	for !n.tangled {
		switch top := n.top(); {
		case len(n.open) > 1 && top.name == string(name):
			n.pop()
			return
		case string(name) == "head" && len(n.open) == 1:
			n.tangled = n.head.tag == nil
			return
		case (string(name) == "body" || string(name) == "html") && len(n.open) == 1:
			n.startBody()
			return
		case top.kind&(paragraph|item) != 0 && kinds[string(name)]&(block|tablePart) != 0,
			top.tag == nil && top.name == "tbody":
			n.pop()
		default:
			n.tangled = true
		}
	}
}

func (n *nesting) text(blank bool) {
	if !blank && len(n.open) == 1 {
		n.startBody()
	}
	n.top().hasText = true
	n.tangled = n.tangled || !blank && n.top().kind&holdsNoText != 0
}

func (n *nesting) doctype(string) {}

func (n *nesting) finish() bool { return !n.tangled }
