package css

import (
	"bytes"
	"strconv"

	"golang.org/x/net/html"
)

// maxFormats is how many elements such as b and font may be open as what they
// are. A browser repeats each of those in every block that follows.
const maxFormats = 4

var (
	formats = setOf("a b big code em font i nobr s small strike strong tt u")
	// alwaysEnd are end tags that mean something without a start tag.
	alwaysEnd = setOf("p br tbody tr h1 h2 h3 h4 h5 h6")
)

// outline is a page cut down to its structure, with each start tag numbered. From
// it a browser's parser builds the tree, at a cost that tangled HTML cannot raise.
type outline struct {
	page    *page
	source  []byte
	open    map[string]int // by name, as far as end tags tell
	formats int
}

func newOutline(p *page) *outline { return &outline{page: p, open: map[string]int{}} }

// standIn is put before the name of a format past the limit, to make it an ordinary element.
const standIn = "x-"

func (o *outline) start(t *tag) {
	name := t.name
	if formats[name] && o.formats == maxFormats {
		name = standIn + name
	} else if formats[name] {
		o.formats++
	}
	o.open[name]++
	o.source = strconv.AppendInt(append(append(append(o.source, '<'), name...), " n="...), int64(len(o.page.tags)), 10)
	if t.selfClosed {
		o.source = append(o.source, " /"...)
	}
	o.source = append(o.source, '>')
}

func (o *outline) end(text []byte) {
	name := string(text)
	switch {
	case formats[name] && o.open[standIn+name] > 0:
		name = standIn + name
	case o.open[name] == 0 && !alwaysEnd[name]:
		return
	case formats[name]:
		o.formats--
	}
	o.open[name] = max(o.open[name]-1, 0)
	o.source = append(append(append(o.source, "</"...), name...), '>')
}

func (o *outline) doctype(raw string) { o.source = append(o.source, raw...) }

func (o *outline) text(blank bool) {
	if !blank {
		o.source = append(o.source, 'x')
	} else if !bytes.HasSuffix(o.source, []byte("x")) {
		o.source = append(o.source, ' ')
	}
}

// finish fails for a page that is nested too deep.
func (o *outline) finish() bool {
	root, err := html.ParseWithOptions(bytes.NewReader(o.source), html.ParseOptionEnableScripting(false))
	if err == nil {
		o.addChildren(root, nil)
	}
	return err == nil
}

func (o *outline) addChildren(node *html.Node, parent *element) {
	for child := range node.ChildNodes() {
		switch child.Type {
		case html.TextNode:
			parent.hasText = true
		case html.ElementNode:
			name, t := child.Data, (*tag)(nil)
			for _, a := range child.Attr {
				if number, err := strconv.Atoi(a.Val); err == nil && a.Key == "n" && number < len(o.page.tags) {
					name, t = o.page.tags[number].name, o.page.tags[number]
				}
			}
			o.addChildren(child, o.page.addElement(parent, name, t))
		}
	}
}
