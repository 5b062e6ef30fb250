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

type converter struct {
	writer
	source    []byte
	tokens    tokenizer
	recorder  *recorder   // nil unless a plan is being made
	open      []element   // from the root
	innermost [maxIDs]int // by id: the depth of an open element, or 0

	sheets    sheets
	verdicts  memo[sheets]
	face      uint64 // of the last text
	lists     int    // that are open
	fixedBy   int    // the depth of the element within which fixedGap holds
	cellFrom  int    // where the last cell that shares its line starts
	hiddenEnd int    // one more than where the last hidden text would have been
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
		return follow(plan, page)
	}
	flat, ok := css.Flatten(page.Source())
	if ok {
		text, _ = convert(flat, flattened)
	} else {
		text, _ = convert(page.Source(), unflattened)
	}
	return text
}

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
		text, t, more := c.tokens.next()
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
		case t != nil && t.end:
			c.endTag(t.kind)
		case t != nil:
			c.startTag(t)
		}
	}
}

func (c *converter) content(text []byte) {
	switch e := c.top(); {
	case e.id == idStyle:
		if c.sheets < hidingSheet {
			c.sheets = c.judge(text)
		}
	case e.gone:
	case e.unreadable() && len(bytes.TrimSpace(text)) > 0:
		c.hiddenEnd = len(c.buf) + 1
		c.widen(numberGap)
	default:
		if e.face != c.face {
			c.face = e.face
			c.widen(numberGap)
		}
		c.text(markup.Text(text), e.look.keep)
	}
}

// enter writes what starts an element, which is not yet among the open ones.
func (c *converter) enter(e *element, detail []byte) {
	if e.gone {
		return
	}
	if e.id == idUl || e.id == idOl {
		c.lists++
		if c.lists > 1 && e.display == paragraph {
			e.display = line
		}
		e.number = integer(detail, 1)
	}
	c.widen(gapAround[e.display])
	if e.display == cell {
		c.joinRow()
	}
	switch e.id {
	case idBr:
		c.lineBreak()
	case idImg:
		if !e.invisible {
			c.words(markup.Value(detail))
		}
	case idA:
		e.href = detail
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
	if r := c.top(); r.from < len(c.buf) && c.lineFrom <= r.from {
		c.fixedGap, c.fixedBy, c.cellFrom = cellGap, len(c.open)-1, len(c.buf)
	}
}

func (c *converter) markItem(value []byte) {
	list := &c.open[c.list()]
	indent := strings.Repeat("  ", min(max(c.lists-1, 0), maxIndent))
	if list.id == idOl {
		list.number = integer(value, list.number) + 1
		c.marker = indent + strconv.Itoa(list.number-1) + ". "
	} else {
		c.marker = indent + "- "
	}
}

func integer(raw []byte, otherwise int) int {
	if n, err := strconv.ParseInt(string(bytes.TrimSpace(markup.Value(raw))), 10, 32); err == nil {
		return int(n)
	}
	return otherwise
}

// leave writes what ends the innermost element.
func (c *converter) leave(e *element) {
	if e.gone {
		return
	}
	depth := len(c.open) - 1
	if c.fixedBy == depth {
		c.fixedGap = noGap
	}
	switch e.id {
	case idA:
		c.link(e)
	case idLi:
		c.marker = ""
	case idUl, idOl:
		c.lists--
	case idDel, idS, idStrike:
		c.endStrike()
	case idCell:
		if c.grid.depth != 0 && c.grid.depth == c.innermost[idTable] {
			c.grid.cells = append(c.grid.cells, span{e.from, len(c.buf)})
		}
	case idTable:
		if c.grid.depth == depth {
			c.alignColumns(e.from)
			c.grid = grid{}
		}
	}
	c.widen(gapAround[e.display])
	if e.id == idRow && c.lineFrom <= e.from && e.from < c.cellFrom && c.cellFrom < len(c.buf) {
		c.fixedGap, c.fixedBy = lineGap, depth-1 // the next row follows at once
	}
}

// link puts the target in angle brackets (RFC 3986 appendix C), which keep a
// client from taking the Chinese text after it as part of the URL.
func (c *converter) link(e *element) {
	label, target := bytes.TrimSpace(c.buf[e.from:]), bytes.TrimSpace(markup.Value(e.href))
	label = bytes.TrimSuffix(bytes.TrimPrefix(label, []byte(strikeMark)), []byte(strikeMark))
	scheme, rest, _ := bytes.Cut(target, []byte(":"))
	switch strings.ToLower(string(scheme)) {
	case "javascript", "data", "cid":
		return
	}
	shown := bytes.Equal(label, target) || bytes.Equal(label, rest)
	hidden := len(label) == 0 && (e.invisible || c.hiddenEnd > e.from && e.unreadable())
	if len(rest) == 0 || shown || hidden {
		return
	}
	after := c.writer
	if len(label) > 0 {
		c.gap, c.fixedGap, c.newlines = noGap, noGap, 0
	}
	c.widen(wordGap)
	if bytes.ContainsAny(target, "\r\n\t ") {
		target = []byte(urlBreaks.Replace(string(target)))
	}
	c.visible([]byte("<"))
	c.buf = append(append(c.buf, target...), '>')
	if len(label) > 0 {
		c.gap, c.fixedGap, c.newlines = after.gap, after.fixedGap, after.newlines
	}
}

// urlBreaks treats blanks inside a URL as a browser does.
var urlBreaks = strings.NewReplacer("\r", "", "\n", "", "\t", "", " ", "%20")
