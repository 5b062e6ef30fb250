package plaintext

import (
	"bytes"
	"slices"
	"unicode"

	"golang.org/x/text/width"
)

const (
	// columnsAttribute asks for a table's columns to be lined up. It has a letter for each: l for left or r for right.
	// A table must ask, because most of those in mail only lay the page out.
	columnsAttribute = "data-columns"
	// maxTableWidth is what a client shows without breaking a line (RFC 5322 section 2.1.1).
	maxTableWidth = 78
)

// grid is the open table whose columns are to be lined up.
type grid struct {
	depth int    // of the table, or 0 if there is none
	sides []byte // l or r for each column
	cells []span // row after row
}

// span is a stretch of the text that has been written.
type span struct{ from, to int }

// columnWidths returns the width of each column of the table whose text starts at from. It returns nil if the
// table is too wide, or its text is anything but one line of cells for each row.
func (c *converter) columnWidths(from int) []int {
	columns := len(c.grid.sides)
	if len(c.grid.cells) <= columns || len(c.grid.cells)%columns != 0 {
		return nil
	}
	widths := make([]int, columns)
	tableWidth := len(gapText[cellGap]) * (columns - 1)
	end := from
	for i, cell := range c.grid.cells {
		text := bytes.TrimSpace(c.buf[cell.from:cell.to])
		growth := max(displayWidth(text)-widths[i%columns], 0)
		widths[i%columns] += growth
		tableWidth += growth
		if tableWidth > maxTableWidth || cell.from != end || bytes.Contains(text, []byte("\n")) {
			return nil
		}
		end = cell.to
	}
	if end != len(c.buf) {
		return nil
	}
	return widths
}

// alignColumns writes the table that starts at from again, with its cells padded.
func (c *converter) alignColumns(from int) {
	widths := c.columnWidths(from)
	if widths == nil {
		return
	}
	written := slices.Clone(c.buf[from:])
	texts := make([][]byte, len(c.grid.cells))
	for i, cell := range c.grid.cells {
		texts[i] = bytes.TrimSpace(written[cell.from-from : cell.to-from])
	}
	gapBefore := written[:len(written)-len(bytes.TrimLeft(written, " \n"))]
	c.buf = c.buf[:from]
	for row := range slices.Chunk(texts, len(widths)) {
		if !slices.ContainsFunc(row, func(text []byte) bool { return len(text) > 0 }) {
			continue
		}
		c.lineFrom = len(c.buf)
		c.buf = append(c.buf, gapBefore...)
		c.writeRow(row, widths)
		gapBefore = []byte("\n")
	}
}

func (c *converter) writeRow(row [][]byte, widths []int) {
	spaces := 0 // owed before the next text, so that none ends the line
	for column, text := range row {
		padding := widths[column] - displayWidth(text)
		if c.grid.sides[column] == 'r' {
			spaces += padding
			padding = 0
		}
		if len(text) > 0 {
			c.buf = append(c.buf, bytes.Repeat([]byte(" "), spaces)...)
			c.buf = append(c.buf, text...)
			spaces = 0
		}
		spaces += padding + len(gapText[cellGap])
	}
}

// displayWidth returns how many columns a text takes in a font of fixed width.
func displayWidth(text []byte) (columns int) {
	for _, r := range string(text) {
		kind := width.LookupRune(r).Kind()
		switch {
		case unicode.In(r, unicode.Mn, unicode.Me, unicode.Cf): // accents and invisible characters
		case kind == width.EastAsianWide || kind == width.EastAsianFullwidth:
			columns += 2
		default:
			columns++
		}
	}
	return columns
}
