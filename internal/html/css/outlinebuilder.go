package css

import (
	"bytes"
	"strconv"

	"golang.org/x/net/html"
)

// maxFormats bounds the formatting elements, such as b and font, that may be open at once. A browser repeats
// each open one in every block that follows, so any more are given to the parser as ordinary elements.
const maxFormats = 4

var (
	formats = setOf("a b big code em font i nobr s small strike strong tt u")
	// alwaysEnd are end tags that mean something without a start tag.
	alwaysEnd = setOf("p br tbody tr h1 h2 h3 h4 h5 h6")
)

// outlineBuilder builds the tree of any page, with a browser's parser. It gives the parser only an outline: the
// page's structure, with each start tag numbered. So badly nested HTML cannot make the parse costly.
type outlineBuilder struct {
	page    *page
	source  []byte
	open    map[string]int // how many elements of each name are open, as far as end tags tell
	formats int            // how many formatting elements are open
}

func newOutlineBuilder(p *page) *outlineBuilder {
	return &outlineBuilder{page: p, open: map[string]int{}}
}

// ordinaryPrefix is put before the name of a formatting element past the limit, to make it an ordinary element.
const ordinaryPrefix = "x-"

func (o *outlineBuilder) start(startTag *tag) {
	name := startTag.name
	if formats[name] && o.formats == maxFormats {
		name = ordinaryPrefix + name
	} else if formats[name] {
		o.formats++
	}
	o.open[name]++
	o.source = append(o.source, '<')
	o.source = append(o.source, name...)
	o.source = append(o.source, " n="...)
	o.source = strconv.AppendInt(o.source, int64(len(o.page.tags)), 10)
	if startTag.selfClosed {
		o.source = append(o.source, " /"...)
	}
	o.source = append(o.source, '>')
}

func (o *outlineBuilder) end(text []byte) {
	name := string(text)
	switch {
	case formats[name] && o.open[ordinaryPrefix+name] > 0:
		name = ordinaryPrefix + name
	case o.open[name] == 0 && !alwaysEnd[name]:
		return
	case formats[name]:
		o.formats--
	}
	o.open[name] = max(o.open[name]-1, 0)
	o.source = append(o.source, "</"...)
	o.source = append(o.source, name...)
	o.source = append(o.source, '>')
}

func (o *outlineBuilder) doctype(raw string) { o.source = append(o.source, raw...) }

func (o *outlineBuilder) text(blank bool) {
	if !blank {
		o.source = append(o.source, 'x')
	} else if !bytes.HasSuffix(o.source, []byte("x")) {
		o.source = append(o.source, ' ')
	}
}

// finish parses the outline, and adds its elements to the page. It fails for a page that is nested too deep.
func (o *outlineBuilder) finish() bool {
	root, err := html.ParseWithOptions(bytes.NewReader(o.source), html.ParseOptionEnableScripting(false))
	if err == nil {
		o.addChildren(root, nil)
	}
	return err == nil
}

func (o *outlineBuilder) addChildren(node *html.Node, parent *element) {
	for child := range node.ChildNodes() {
		switch child.Type {
		case html.TextNode:
			parent.hasText = true
		case html.ElementNode:
			name := child.Data
			var startTag *tag
			for _, a := range child.Attr {
				number, err := strconv.Atoi(a.Val)
				if err == nil && a.Key == "n" && number < len(o.page.tags) {
					name = o.page.tags[number].name
					startTag = o.page.tags[number]
				}
			}
			o.addChildren(child, o.page.addElement(parent, name, startTag))
		}
	}
}
