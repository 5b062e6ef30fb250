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

// isNoTrim reports whether the directive is <#nt>, which exempts its line from stripping.
func (t *trim) isNoTrim() bool { return !t.left && !t.right }

// stripper removes the white space that FreeMarker does not print.
type stripper struct {
	root      Node
	strip     bool         // false if only the trim directives apply
	trimLines map[int]bool // the lines that have a trim directive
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
	// FreeMarker replaces an <#if> that has one branch with that branch, which then ends on the line of </#if>.
	if is[*If](node) && len(kept) == 1 {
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

// isIgnorable reports whether node can be dropped, as blank text between definitions can.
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
	// The end of a text is the left side of the next tag's line, and its start is the right side of the last tag's.
	var endHasDirective, startHasDirective bool
	if s.trimLines[node.lastLine] {
		endHasDirective = s.applyLeftTrim(node)
	}
	if s.trimLines[node.firstLine] {
		startHasDirective = s.applyRightTrim(node)
	}
	startsFile := node.parent == s.root && node.prev == nil // FreeMarker never strips that text
	if !s.strip || node.Text == "" || startsFile {
		return
	}
	from, to := 0, len(node.Text)
	start := lastLineStart(node.Text)
	endsWithIndent := (start > 0 || node.startsLine) && isBlank(node.Text[start:])
	if !endHasDirective && endsWithIndent && !s.anyPrints(after(node), firstLineOf) {
		to = start
	}
	length := firstLineLength(node.Text)
	startsWithBreak := length > 0 && isBlank(node.Text[:length])
	if !startHasDirective && startsWithBreak && !s.anyPrints(before(node), lastLineOf) {
		from = length
		node.firstLine++
		node.startsLine = true
	}
	node.Text = node.Text[from:to]
}

// applyLeftTrim obeys the <#t> and <#lt> on the text's last line. It reports whether one of those, or
// <#nt>, is there.
func (s *stripper) applyLeftTrim(node *Text) (found bool) {
	for leaf := range after(node) {
		if directive, ok := leaf.(*trim); ok && (directive.left || directive.isNoTrim()) {
			found = true
			start := lastLineStart(node.Text)
			if directive.left && (start > 0 || node.startsLine) {
				node.Text = node.Text[:start] + strings.TrimLeftFunc(node.Text[start:], javatext.IsWhitespace)
			}
		}
	}
	return found
}

// applyRightTrim obeys the <#t> and <#rt> on the text's first line. It reports whether one of those,
// or <#nt>, is there.
func (s *stripper) applyRightTrim(node *Text) (found bool) {
	for leaf := range before(node) {
		directive, ok := leaf.(*trim)
		if ok && directive.isNoTrim() {
			found = true
		}
		if !ok || !directive.right {
			continue
		}
		found = true
		length := firstLineLength(node.Text)
		if length == 0 {
			return false // as FreeMarker does for a text without a line break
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

// isIndentUnwanted reports whether the line on which the text ends prints nothing or is trimmed.
func (s *stripper) isIndentUnwanted(node *Text) bool {
	unwanted := true
	for leaf := range after(node) {
		if directive, ok := leaf.(*trim); ok && directive.left {
			return true
		}
		// FreeMarker looks at the far end of the leaf here, though the near one would make more sense.
		unwanted = unwanted && !s.prints(leaf, lastLineOf)
	}
	return unwanted
}

// edgeLine returns a text's first or last line, and whether that is the whole text.
type edgeLine func(text string) (line string, whole bool)

func firstLineOf(text string) (string, bool) {
	length := firstLineLength(text)
	if length > 0 {
		return text[:length], false
	}
	return text, true
}

func lastLineOf(text string) (string, bool) {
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
		// Even blanks count if they are a whole text, such as those between two tags on one line.
		counts := whole || strings.TrimFunc(line, javatext.IsWhitespace) != ""
		// FreeMarker asks this as if stripping were on, even when only the trim directives apply.
		return counts && !s.isIgnorable(leaf, true)
	}
	return false
}

// before yields the leaves that end on the text's first line, nearest first.
func before(node *Text) iter.Seq[Node] {
	return func(yield func(Node) bool) {
		leaf := adjacentLeaf(node, false)
		for leaf != nil && leaf.element().lastLine == node.firstLine && yield(leaf) {
			leaf = adjacentLeaf(leaf, false)
		}
	}
}

// after yields the leaves that start on the text's last line, nearest first.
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

// outermostLeaf returns the first or last leaf in node. It does not enter a body that prints somewhere else.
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
