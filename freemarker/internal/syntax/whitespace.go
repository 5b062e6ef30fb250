package syntax

import (
	"iter"
	"strings"

	"github.com/mailpool/mailpool/freemarker/internal/javatext"
)

// FreeMarker removes the indentation and the line break of a line that holds only tags. It
// judges that from the tree, not from the lines: each text looks at the leaves before and after
// it that share its first or last line, as they are after the edits made so far. The result
// has corners that no simpler rule reproduces, so this file takes the same steps in the same order.

// layout is a node's place among the lines and among its neighbours.
type layout struct {
	firstLine, lastLine int
	startsLine          bool
	vanishesIfEmpty     bool
	parent, prev, next  Node
}

// trim is <#t>, <#lt>, <#rt> or, with neither side set, <#nt>. None is left in a File.
type trim struct {
	Element
	left, right bool
}

// stripper removes the white space that FreeMarker does not print.
type stripper struct {
	root      Node
	strip     bool
	trimLines map[int]bool
}

// stripWhitespace applies the trim directives and, if strip is set, white-space stripping.
func stripWhitespace(root Node, strip bool, trimLines map[int]bool) {
	body := root.element().Body
	if len(body) == 1 && is[*Text](body[0]) {
		return // a file of text alone is kept, even if it is blank
	}
	link(root)
	s := stripper{root, strip, trimLines}
	s.visit(root)
}

// link sets the parent and the siblings of every node below parent.
func link(parent Node) {
	var prev Node
	for _, node := range parent.element().Body {
		node.element().parent, node.element().prev = parent, prev
		if prev != nil {
			prev.element().next = node
		}
		link(node)
		prev = node
	}
}

func (s *stripper) visit(node Node) {
	if text, ok := node.(*Text); ok {
		s.stripText(text)
		return
	}
	element := node.element()
	for _, child := range element.Body {
		s.visit(child)
	}
	kept := element.Body[:0]
	for _, child := range element.Body {
		if s.isIgnorable(child, s.strip) {
			unlink(child.element())
		} else {
			kept = append(kept, child)
		}
	}
	element.Body = kept
	if _, ok := node.(*If); ok && len(kept) == 1 {
		kept[0].element().lastLine = element.lastLine
	}
}

func unlink(e *Element) {
	if e.prev != nil {
		e.prev.element().next = e.next
	}
	if e.next != nil {
		e.next.element().prev = e.prev
	}
}

// isIgnorable reports whether n can be dropped, as blank text between definitions can.
func (s *stripper) isIgnorable(node Node, strip bool) bool {
	switch node := node.(type) {
	case *trim:
		return true
	case *Block:
		return node.vanishesIfEmpty && len(node.Body) == 0
	case *Compress:
		return len(node.Body) == 0
	case *Text:
		if node.Text == "" {
			return true
		}
		return strip && s.isSilent(node, node.prev) && s.isSilent(node, node.next) && isBlank(node.Text)
	}
	return false
}

// isSilent reports whether a neighbour of text is a definition, a comment or the file's edge.
func (s *stripper) isSilent(text *Text, neighbour Node) bool {
	switch neighbour.(type) {
	case *Macro, *Assign, *Assignments, *Setting, *Import, *Comment:
		return true
	}
	return neighbour == nil && text.parent == s.root
}

func (s *stripper) stripText(node *Text) {
	if node.Text == "" {
		return
	}
	endIsSettled := s.trimLines[node.lastLine] && s.applyLeftTrim(node)
	startIsSettled := s.trimLines[node.firstLine] && s.applyRightTrim(node)
	if !s.strip || node.Text == "" || node.parent == s.root && node.prev == nil {
		return
	}
	from, to := 0, len(node.Text)
	start := lastLineStart(node.Text)
	if !endIsSettled && (start > 0 || node.startsLine) &&
		isBlank(node.Text[start:]) && !s.anyPrints(after(node), firstLine) {
		to = start
	}
	length := firstLineLength(node.Text)
	if !startIsSettled && length > 0 &&
		isBlank(node.Text[:length]) && !s.anyPrints(before(node), lastLine) {
		from = length
		node.firstLine++
		node.startsLine = true
	}
	node.Text = node.Text[from:to]
}

// applyLeftTrim obeys the <#t> and <#lt> on n's last line. It reports whether one of those, or
// <#nt>, is there.
func (s *stripper) applyLeftTrim(node *Text) (found bool) {
	for leaf := range after(node) {
		if directive, ok := leaf.(*trim); ok && (directive.left || !directive.right) {
			found = true
			start := lastLineStart(node.Text)
			if directive.left && (start > 0 || node.startsLine) {
				node.Text = node.Text[:start] + strings.TrimLeftFunc(node.Text[start:], javatext.IsWhitespace)
			}
		}
	}
	return found
}

// applyRightTrim obeys the <#t> and <#rt> on n's first line. It reports whether one of those,
// or <#nt>, is there.
func (s *stripper) applyRightTrim(node *Text) (found bool) {
	for leaf := range before(node) {
		directive, ok := leaf.(*trim)
		if !ok || directive.left && !directive.right {
			continue
		}
		found = true
		if !directive.right {
			continue
		}
		length := firstLineLength(node.Text)
		if length == 0 {
			return false
		}
		line, rest := node.Text[:length], node.Text[length:]
		if isBlank(line) {
			node.Text = rest
			node.startsLine = true
			node.firstLine++
			break
		}
		if isBlank(rest) && s.isIndentUnwanted(node) {
			rest = ""
		}
		node.Text = strings.TrimRightFunc(line, javatext.IsWhitespace) + rest
	}
	return found
}

// isIndentUnwanted reports whether the line on which n ends prints nothing or is trimmed.
func (s *stripper) isIndentUnwanted(node *Text) bool {
	unwanted := true
	for leaf := range after(node) {
		if directive, ok := leaf.(*trim); ok && directive.left {
			return true
		}
		unwanted = unwanted && !s.prints(leaf, lastLine)
	}
	return unwanted
}

// edgeLine returns a text's first or last line, and whether that is the whole text.
type edgeLine func(text string) (line string, whole bool)

func firstLine(text string) (string, bool) {
	length := firstLineLength(text)
	if length > 0 {
		return text[:length], false
	}
	return text, true
}

func lastLine(text string) (string, bool) {
	start := lastLineStart(text)
	return text[start:], start == 0
}

func (s *stripper) anyPrints(leaves iter.Seq[Node], near edgeLine) bool {
	for leaf := range leaves {
		if s.prints(leaf, near) {
			return true
		}
	}
	return false
}

// prints reports whether leaf counts as content of the line that its near edge is on.
func (s *stripper) prints(leaf Node, near edgeLine) bool {
	switch leaf := leaf.(type) {
	case *Interpolation:
		return true
	case *Text:
		line, whole := near(leaf.Text)
		return (whole || strings.TrimFunc(line, javatext.IsWhitespace) != "") && !s.isIgnorable(leaf, true)
	}
	return false
}

// before yields the leaves that end on n's first line, nearest first.
func before(node *Text) iter.Seq[Node] {
	return func(yield func(Node) bool) {
		leaf := adjacentLeaf(node, false)
		for leaf != nil && leaf.element().lastLine == node.firstLine && yield(leaf) {
			leaf = adjacentLeaf(leaf, false)
		}
	}
}

// after yields the leaves that start on n's last line, nearest first.
func after(node *Text) iter.Seq[Node] {
	return func(yield func(Node) bool) {
		leaf := adjacentLeaf(node, true)
		for leaf != nil && leaf.element().firstLine == node.lastLine && yield(leaf) {
			leaf = adjacentLeaf(leaf, true)
		}
	}
}

func adjacentLeaf(node Node, forward bool) Node {
	for ; node != nil; node = node.element().parent {
		sibling := node.element().prev
		if forward {
			sibling = node.element().next
		}
		if sibling != nil {
			return outermostLeaf(sibling, forward)
		}
	}
	return nil
}

// outermostLeaf returns the first or last leaf in n. A body that does not print where it stands is not entered.
func outermostLeaf(node Node, first bool) Node {
	switch node.(type) {
	case *Macro, *Capture:
		return node
	}
	body := node.element().Body
	switch {
	case len(body) == 0:
		return node
	case first:
		return outermostLeaf(body[0], first)
	default:
		return outermostLeaf(body[len(body)-1], first)
	}
}

func isBlank(s string) bool { return javatext.Trim(s) == "" }

// firstLineLength counts the line break too, and is 0 if there is none.
func firstLineLength(s string) int {
	i := strings.IndexAny(s, "\r\n")
	if i >= 0 && strings.HasPrefix(s[i:], "\r\n") {
		i++
	}
	return i + 1
}

func lastLineStart(s string) int { return strings.LastIndexAny(s, "\r\n") + 1 }
