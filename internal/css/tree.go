package css

import (
	"bytes"
	"strconv"
	"strings"

	lexer "github.com/tdewolff/parse/v2/html"
	"golang.org/x/net/html"
	"golang.org/x/net/html/atom"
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
	text    []byte
	open    map[string]int // by name, as far as end tags tell
	formats int
}

// standIn is put before the name of a format past the limit, to make it an ordinary element.
const standIn = "x-"

func (o *outline) start(t *tag, number int) {
	name := t.name
	if formats[name] && o.formats == maxFormats {
		name = standIn + name
	} else if formats[name] {
		o.formats++
	}
	o.open[name]++
	o.text = strconv.AppendInt(append(append(append(o.text, '<'), name...), " n="...), int64(number), 10)
	if t.selfClosed {
		o.text = append(o.text, " /"...)
	}
	o.text = append(o.text, '>')
}

func (o *outline) end(name string) {
	switch {
	case formats[name] && o.open[standIn+name] > 0:
		name = standIn + name
	case o.open[name] == 0 && !alwaysEnd[name]:
		return
	case formats[name]:
		o.formats--
	}
	o.open[name] = max(o.open[name]-1, 0)
	o.text = append(append(append(o.text, "</"...), name...), '>')
}

// add takes any token but a start tag or a comment. o may be nil.
func (o *outline) add(kind lexer.TokenType, text []byte, raw string) {
	switch {
	case o == nil:
	case kind == lexer.EndTagToken:
		o.end(string(text))
	case kind == lexer.DoctypeToken:
		o.text = append(o.text, raw...)
	case bytes.HasSuffix(o.text, []byte("x")):
	case strings.Trim(raw, " \t\r\n\f\uFEFF") == "":
		o.text = append(o.text, ' ')
	default:
		o.text = append(o.text, 'x')
	}
}

type element struct {
	node                *html.Node
	tag                 *tag // nil if the source leaves it out, as it may tbody
	parent, previous    *element
	amongAll, amongType position

	matches *matches
	style   *style
}

// position is an element's among its siblings, from 1.
type position struct{ fromStart, fromEnd int }

// buildTree fails for a page that is nested over 512 deep.
func (p *page) buildTree(o *outline) (ok bool) {
	root, err := html.ParseWithOptions(bytes.NewReader(o.text), html.ParseOptionEnableScripting(false))
	if err == nil {
		p.addChildren(root, nil, &matches{})
	}
	return err == nil
}

func (p *page) addChildren(node *html.Node, parent *element, none *matches) {
	var last *element
	count, ofType := 0, map[string]int{}
	for child := range node.ChildNodes() {
		if child.Type != html.ElementNode {
			continue
		}
		last = p.addElement(&element{node: child, parent: parent, previous: last, matches: none})
		count++
		ofType[child.Data]++
		last.amongAll.fromStart, last.amongType.fromStart = count, ofType[child.Data]
		p.addChildren(child, last, none)
	}
	for e := last; e != nil; e = e.previous {
		e.amongAll.fromEnd, e.amongType.fromEnd = count+1-e.amongAll.fromStart, ofType[e.node.Data]+1-e.amongType.fromStart
	}
}

// addElement gives a node its real name and attributes.
func (p *page) addElement(e *element) *element {
	t := &tag{name: e.node.Data}
	for _, a := range e.node.Attr {
		if number, err := strconv.Atoi(a.Val); err == nil && a.Key == "n" && number < len(p.tags) {
			t, e.tag = p.tags[number], p.tags[number]
		}
	}
	if e.node.Data, e.node.DataAtom, e.node.Attr = t.name, atom.Lookup([]byte(t.name)), t.attributes; t.element == nil {
		t.element = e
	}
	for name := range t.names {
		if named := p.named[name]; p.budget.spend(1) && (len(named) == 0 || named[len(named)-1] != e) {
			p.named[name] = append(named, e)
		}
	}
	p.elements = append(p.elements, e)
	return e
}
