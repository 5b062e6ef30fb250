package plaintext

// The functions here keep the open elements as a browser's parser would, for
// mail leaves many end tags out. Each takes constant time for each element that it closes.

// maxDepth bounds the open elements. Browsers flatten a page far sooner.
const maxDepth = 4096

// element is one that is open.
type element struct {
	*kind
	look
	display display
	// outer is the next open element with its id, block the nearest block, and
	// scope the nearest part of a table. Each is a depth, and may be its own.
	outer, block, scope int
	// ended is set once its end tag has come, within a block that is still open.
	ended bool

	from   int    // where its text starts, with the gap before that
	href   []byte // of a link, as written
	number int    // of a list's next item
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
	e.outer, e.from = c.innermost[e.id], len(c.buf)
	c.enter(e, detail)
	c.innermost[e.id] = len(c.open)
	c.open = append(c.open, *e)
}

// pop closes the innermost element.
func (c *converter) pop() {
	e := c.top()
	c.leave(e)
	c.innermost[e.id], c.open = e.outer, c.open[:len(c.open)-1]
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

func (c *converter) startTag(t *tag) {
	k := t.kind
	c.closeImplied(k)
	if len(c.open) == maxDepth {
		c.closeFrom(maxDepth - 1)
	}
	depth, parent := len(c.open), c.top()
	e := element{kind: k, block: parent.block, scope: parent.scope}
	inherited := parent.look
	if c.sheets != flattened && (c.sheets != noSheet || t.hasClass) {
		inherited.tiny, inherited.color, inherited.background = false, 0, 0 // a style sheet may undo these
	}
	e.look, e.display = t.within(&inherited)
	if k.nesting >= block {
		e.block = depth
	}
	if k.nesting == tablePart {
		e.scope = depth
	}
	c.recorder.push(&e, t.detail)
	c.push(&e, t.detail)
	if k.nesting == void || t.selfClosed && (k.id == idSvg || k.id == idUnknown) {
		c.closeFrom(depth)
	}
}

// closeImplied closes the elements that one of kind k cannot lie in.
func (c *converter) closeImplied(k *kind) {
	if k.nesting == block || k.id == idTable {
		c.closeInScope(idP)
	}
	if k.nesting >= block {
		c.closeInScope(idSvg)
	}
	table := c.innermost[idTable]
	switch k.id {
	case idTable:
		if table > max(c.innermost[idCell], c.innermost[idCaption]) {
			c.closeFrom(table)
		}
	case idA, idOption:
		c.endTag(k)
	case idLi:
		if c.innermost[idLi] > c.list() {
			c.closeInScope(idLi)
		}
	case idTerm, idHeading:
		if c.open[c.top().block].id == k.id {
			c.closeInScope(k.id)
		}
	case idSection, idCaption, idRow, idCell:
		if table == 0 {
			c.startTag(impliedTag(kinds["table"]))
			table = c.innermost[idTable]
		}
		if k.id == idCell && c.innermost[idRow] < table {
			c.startTag(impliedTag(kinds["tr"]))
		}
		c.closeFrom(1 + max(table, c.holder(k)))
	}
}

// holder is the depth of what a part of a table belongs in.
func (c *converter) holder(k *kind) int {
	switch k.id {
	case idCell:
		return c.innermost[idRow]
	case idRow:
		return c.innermost[idSection]
	}
	return 0
}

// list is the depth of the innermost list.
func (c *converter) list() int { return max(c.innermost[idUl], c.innermost[idOl]) }

func (c *converter) endTag(k *kind) {
	switch depth, top := c.innermost[k.id], c.top(); {
	case k.id == idBr, k.id == idP && depth <= top.scope: // browsers make up the start tag
		c.startTag(impliedTag(k))
		c.closeInScope(k.id)
	case depth == 0:
	case k.nesting == tablePart:
		if depth >= c.innermost[idTable] {
			c.closeFrom(depth)
		}
	case k.nesting == block:
		c.closeInScope(k.id)
	case depth > top.block:
		c.closeFrom(depth)
	case k.nesting == format && depth > top.scope:
		c.open[depth].ended = true
	}
}
