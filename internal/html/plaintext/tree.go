package plaintext

// The functions here track the open elements as a browser's parser would, because mail leaves many end tags out.
// Each takes constant time for each element that it closes.

// maxDepth bounds the open elements. Browsers flatten a page far sooner.
const maxDepth = 4096

// element is an element that is open.
type element struct {
	*kind
	appearance
	display display
	// These are depths. outer is that of the next open element with the same id. block is that of the nearest
	// block, and scope that of the nearest part of a table; either may be this element itself.
	outer, block, scope int
	// ended is set once its end tag has come, within a block that is still open.
	ended bool

	from   int    // where its text starts, with the gap before that
	href   []byte // for a link, its target as written
	number int    // for a list, the number of its next item
}

func (c *converter) top() *element { return &c.open[len(c.open)-1] }

// closeFrom closes the element at a depth, and all within it.
func (c *converter) closeFrom(depth int) {
	for len(c.open) > max(depth, 1) || c.top().ended {
		c.recorder.pop(c.top())
		c.pop()
	}
}

// push opens an element, with the detail of its tag.
func (c *converter) push(e *element, detail []byte) {
	e.outer = c.innermost[e.id]
	e.from = len(c.buf)
	c.enter(e, detail)
	c.innermost[e.id] = len(c.open)
	c.open = append(c.open, *e)
}

// pop closes the innermost element.
func (c *converter) pop() {
	e := c.top()
	c.leave(e)
	c.innermost[e.id] = e.outer
	c.open = c.open[:len(c.open)-1]
}

// closeInScope closes the innermost element with an id, unless it lies outside the present table cell.
func (c *converter) closeInScope(id int) bool {
	depth := c.innermost[id]
	if depth > c.top().scope {
		c.closeFrom(depth)
		return true
	}
	return false
}

func (c *converter) startTag(current *tag) {
	elemKind := current.kind
	c.closeImplied(elemKind)
	if len(c.open) == maxDepth {
		c.closeFrom(maxDepth - 1)
	}
	depth := len(c.open)
	parent := c.top()
	elem := element{kind: elemKind, block: parent.block, scope: parent.scope}
	inherited := parent.appearance
	if c.sheets != flattened && (c.sheets != noSheet || current.hasClass) {
		inherited.tiny = false
		inherited.color = 0
		inherited.background = 0 // a style sheet may undo these
	}
	elem.appearance, elem.display = current.appearanceIn(&inherited)
	if elemKind.nesting >= block {
		elem.block = depth
	}
	if elemKind.nesting == tablePart {
		elem.scope = depth
	}
	c.recorder.push(&elem, current.detail)
	c.push(&elem, current.detail)
	if elemKind.nesting == void || current.selfClosed && (elemKind.id == idSvg || elemKind.id == idUnknown) {
		c.closeFrom(depth)
	}
}

// closeImplied closes the elements that one of kind k cannot lie in.
func (c *converter) closeImplied(elemKind *kind) {
	if elemKind.nesting == block || elemKind.id == idTable {
		c.closeInScope(idP)
	}
	if elemKind.nesting >= block {
		c.closeInScope(idSvg)
	}
	table := c.innermost[idTable]
	switch elemKind.id {
	case idTable:
		if table > max(c.innermost[idCell], c.innermost[idCaption]) {
			c.closeFrom(table)
		}
	case idA, idOption:
		c.endTag(elemKind)
	case idLi:
		if c.innermost[idLi] > c.listDepth() {
			c.closeInScope(idLi)
		}
	case idTerm, idHeading:
		if c.open[c.top().block].id == elemKind.id {
			c.closeInScope(elemKind.id)
		}
	case idSection, idCaption, idRow, idCell:
		if table == 0 {
			c.startTag(impliedTag(kinds["table"]))
			table = c.innermost[idTable]
		}
		if elemKind.id == idCell && c.innermost[idRow] < table {
			c.startTag(impliedTag(kinds["tr"]))
		}
		c.closeFrom(1 + max(table, c.holderDepth(elemKind)))
	}
}

// holderDepth returns the depth of the element that a cell or a row belongs in, or 0.
func (c *converter) holderDepth(k *kind) int {
	switch k.id {
	case idCell:
		return c.innermost[idRow]
	case idRow:
		return c.innermost[idSection]
	}
	return 0
}

// listDepth returns the depth of the innermost list, or 0.
func (c *converter) listDepth() int { return max(c.innermost[idUl], c.innermost[idOl]) }

func (c *converter) endTag(elemKind *kind) {
	depth := c.innermost[elemKind.id]
	top := c.top()
	switch {
	case elemKind.id == idBr, elemKind.id == idP && depth <= top.scope: // browsers make up the start tag
		c.startTag(impliedTag(elemKind))
		c.closeInScope(elemKind.id)
	case depth == 0:
	case elemKind.nesting == tablePart:
		if depth >= c.innermost[idTable] {
			c.closeFrom(depth)
		}
	case elemKind.nesting == block:
		c.closeInScope(elemKind.id)
	case depth > top.block:
		c.closeFrom(depth)
	case elemKind.nesting == format && depth > top.scope:
		c.open[depth].ended = true
	}
}
