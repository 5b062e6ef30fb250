// Package plaintext makes the text part of an HTML mail: what a reader sees,
// with its links. Mail is laid out in tables and hides its preview line, and the
// html2text packages run cells together and print what is hidden.
//
// It makes one pass over the tokens and builds no tree, since a browser's tree
// can be many thousand times the size of its source. Only a page whose style
// sheet hides something has its styles inlined first. That is slow, so with a cache
// the pass is made once, over the page's skeleton, and leaves a plan for each mail to follow.
package plaintext

import (
	"bytes"
	"strconv"
	"strings"
	"sync"

	"github.com/mailpool/mailpool/internal/html/css"
	"github.com/mailpool/mailpool/internal/html/markup"
)

const (
	// maxIndent keeps deeply nested lists from making the text quadratic.
	maxIndent = 4
	// maxPooled keeps one huge mail from pinning its buffers.
	maxPooled = 512 << 10
)

// converter turns one page into text. It is pooled, with its buffers and its memos.
type converter struct {
	writer
	source    []byte
	tokens    tokenizer
	recorder  *recorder   // nil unless a plan is being made
	open      []element   // from the root
	innermost [maxIDs]int // by id: the depth of an open element, or 0

	sheets    sheets
	verdicts  memo[sheets] // what each style sheet seen so far does to text
	face      uint64       // the face of the last text that was written
	lists     int          // how many lists are open
	fixedBy   int          // the depth of the element within which fixedGap holds
	cellFrom  int          // where the last cell that shares its line starts
	hiddenEnd int          // one more than where the last hidden text would have been
	grid      grid
}

var converters = sync.Pool{New: func() any { return new(converter) }}

// FromHTML returns the text of a page or a fragment.
func FromHTML(source string) string {
	var noCache *css.Cache
	return FromDocument(noCache.Open(source))
}

// FromDocument is [FromHTML] for a page whose styles may have been worked out before.
func FromDocument(page *css.Document) string {
	text, sheets := convert(page.Source(), noSheet)
	if sheets != hidingSheet {
		return text
	}
	plan, ok := page.Plan(planOf)
	if ok {
		return followPlan(plan, page)
	}
	flat, ok := css.Flatten(page.Source())
	if ok {
		text, _ = convert(flat, flattened)
	} else {
		text, _ = convert(page.Source(), unflattened)
	}
	return text
}

// convert returns the text of a page, and what it found out about the style sheets. It stops early at a sheet
// that hides text, unless known says that the sheets have been dealt with.
func convert(source string, known sheets) (string, sheets) {
	c := newConverter(source, known)
	defer c.release()
	c.convert()
	return string(c.buf), c.sheets
}

func newConverter(source string, known sheets) *converter {
	c := converters.Get().(*converter)
	*c = converter{
		writer:   writer{buf: c.buf[:0]},
		source:   append(append(c.source[:0], source...), 0)[:len(source)], // the lexer wants room for a NUL
		tokens:   c.tokens,
		sheets:   known,
		verdicts: c.verdicts,
		open:     append(c.open[:0], element{kind: unknown}),
	}
	return c
}

func (c *converter) release() {
	c.recorder = nil
	if len(c.source) <= maxPooled {
		converters.Put(c)
	}
}

func (c *converter) convert() {
	c.tokens.reset(c.source)
	for {
		text, current, more := c.tokens.next()
		if len(text) > 0 {
			c.recorder.text(c.top(), text)
			c.content(text)
		}
		switch {
		case c.sheets == hidingSheet: // the page is to be read again
			return
		case !more:
			c.closeFrom(0)
			return
		case current != nil && current.end:
			c.endTag(current.kind)
		case current != nil:
			c.startTag(current)
		}
	}
}

// content handles a text token: it examines a style sheet, skips hidden text, and writes the rest.
func (c *converter) content(text []byte) {
	elem := c.top()
	switch {
	case elem.id == idStyle:
		if c.sheets < hidingSheet {
			c.sheets = c.classifyCached(text)
		}
	case elem.gone:
	case elem.unreadable() && len(bytes.TrimSpace(text)) > 0:
		c.hiddenEnd = len(c.buf) + 1
		c.widenGap(numberGap)
	default:
		if elem.face != c.face {
			c.face = elem.face
			c.widenGap(numberGap)
		}
		c.writeText(markup.Text(text), elem.appearance.keep)
	}
}

// enter writes what starts an element, which is not yet among the open ones.
func (c *converter) enter(elem *element, detail []byte) {
	if elem.gone {
		return
	}
	if elem.id == idUl || elem.id == idOl {
		c.lists++
		if c.lists > 1 && elem.display == paragraph {
			elem.display = line
		}
		elem.number = integer(detail, 1)
	}
	c.widenGap(gapAround[elem.display])
	if elem.display == cell {
		c.joinRow()
	}
	switch elem.id {
	case idBr:
		c.lineBreak()
	case idImg:
		if !elem.invisible {
			c.writeWords(markup.Value(detail))
		}
	case idA:
		elem.href = detail
	case idLi:
		c.markItem(detail)
	case idDel, idS, idStrike:
		c.startStrike()
	case idTable:
		sides := markup.Value(detail)
		if len(sides) > 0 {
			c.grid = grid{depth: len(c.open), sides: sides}
		}
	}
}

// joinRow keeps a row on one line, whatever blocks its cells hold, unless one
// of them has several lines itself.
func (c *converter) joinRow() {
	r := c.top()
	if r.from < len(c.buf) && c.lineFrom <= r.from {
		c.fixedGap = cellGap
		c.fixedBy = len(c.open) - 1
		c.cellFrom = len(c.buf)
	}
}

// markItem sets the bullet or the number that goes before the text of a list item.
func (c *converter) markItem(value []byte) {
	list := &c.open[c.listDepth()]
	indent := strings.Repeat("  ", min(max(c.lists-1, 0), maxIndent))
	if list.id == idOl {
		list.number = integer(value, list.number) + 1
		c.marker = indent + strconv.Itoa(list.number-1) + ". "
	} else {
		c.marker = indent + "- "
	}
}

func integer(raw []byte, otherwise int) int {
	n, err := strconv.ParseInt(string(bytes.TrimSpace(markup.Value(raw))), 10, 32)
	if err == nil {
		return int(n)
	}
	return otherwise
}

// leave writes what ends the innermost element.
func (c *converter) leave(elem *element) {
	if elem.gone {
		return
	}
	depth := len(c.open) - 1
	if c.fixedBy == depth {
		c.fixedGap = noGap
	}
	switch elem.id {
	case idA:
		c.link(elem)
	case idLi:
		c.marker = ""
	case idUl, idOl:
		c.lists--
	case idDel, idS, idStrike:
		c.endStrike()
	case idCell:
		if c.grid.depth != 0 && c.grid.depth == c.innermost[idTable] {
			c.grid.cells = append(c.grid.cells, span{elem.from, len(c.buf)})
		}
	case idTable:
		if c.grid.depth == depth {
			c.alignColumns(elem.from)
			c.grid = grid{}
		}
	}
	c.widenGap(gapAround[elem.display])
	if elem.id == idRow && c.lineFrom <= elem.from && elem.from < c.cellFrom && c.cellFrom < len(c.buf) {
		c.fixedGap = lineGap
		c.fixedBy = depth - 1 // the next row follows at once
	}
}

// link writes a link's target after its label, unless the label shows it already. The target is in angle
// brackets (RFC 3986 appendix C), which keep a client from taking Chinese text after it as part of the URL.
func (c *converter) link(elem *element) {
	label := bytes.TrimSpace(c.buf[elem.from:])
	target := bytes.TrimSpace(markup.Value(elem.href))
	label = bytes.TrimSuffix(bytes.TrimPrefix(label, []byte(strikeMark)), []byte(strikeMark))
	scheme, rest, _ := bytes.Cut(target, []byte(":"))
	switch strings.ToLower(string(scheme)) {
	case "javascript", "data", "cid":
		return
	}
	shown := bytes.Equal(label, target) || bytes.Equal(label, rest)
	hidden := len(label) == 0 && (elem.invisible || c.hiddenEnd > elem.from && elem.unreadable())
	if len(rest) == 0 || shown || hidden {
		return
	}
	after := c.writer
	if len(label) > 0 {
		c.gap = noGap
		c.fixedGap = noGap
		c.newlines = 0
	}
	c.widenGap(wordGap)
	if bytes.ContainsAny(target, "\r\n\t ") {
		target = []byte(urlBreaks.Replace(string(target)))
	}
	c.writeVisible([]byte("<"))
	c.buf = append(c.buf, target...)
	c.buf = append(c.buf, '>')
	if len(label) > 0 {
		c.gap = after.gap
		c.fixedGap = after.fixedGap
		c.newlines = after.newlines
	}
}

// urlBreaks treats blanks inside a URL as a browser does.
var urlBreaks = strings.NewReplacer("\r", "", "\n", "", "\t", "", " ", "%20")
