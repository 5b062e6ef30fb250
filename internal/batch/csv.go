package batch

import (
	"bufio"
	"cmp"
	"encoding/csv"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/mailpool/mailpool/internal/mime/address"
)

// maxCellLines is how many lines are searched for the end of a quoted cell.
const maxCellLines = 1000

var separators = []rune{',', ';', '\t', '|'}

// csvFile reads a table as a spreadsheet saves it.
type csvFile struct {
	*table
	lines     *lines
	separator rune
	buffer    *bufio.Reader
}

func (s *Source) openCSV(lines *lines) (*csvFile, error) {
	// A wrong encoding garbles some rows in ways that cannot be detected. So if any of the first lines cannot be
	// decoded, the whole file is refused.
	var head []string
	for size := 0; size < headBytes; {
		line, ok, err := lines.next()
		if err != nil {
			return nil, fmt.Errorf("%s:%d: %w", s.Path, lines.number, err)
		}
		if !ok {
			break
		}
		head = append(head, line)
		size += len(line) + 1
	}
	lines.putBack(head)

	file := &csvFile{lines: lines, buffer: bufio.NewReader(nil)}
	var err error
	names := file.namesWithoutHeader(s, head)
	if names == nil {
		names, err = file.findHeader(s)
	}
	if err != nil {
		return nil, fmt.Errorf("%s: %w", s.Path, err)
	}
	file.table, err = s.newTable(names)
	if err != nil {
		return nil, fmt.Errorf("%s:%d: %w", s.Path, lines.number, err)
	}
	return file, nil
}

// findHeader reads up to the first line that has the column of addresses under any separator, and sets that separator.
func (c *csvFile) findHeader(s *Source) (names []string, _ error) {
	var widest []string
	for c.lines.number < maxTitleLines {
		line, ok, _ := c.lines.next()
		if !ok {
			break
		}
		mailbox, err := address.Parse(strings.Trim(line, `" `))
		isPlainList := s.isAddressList && widest == nil && err == nil && mailbox.Name == ""
		if isPlainList {
			c.lines.putBack([]string{line})
			c.separator = '\t'
			return []string{cmp.Or(s.ToColumn, "to")}, nil
		}
		for _, separator := range separators {
			cells, more, err := c.record(line, separator)
			c.lines.putBack(more)
			if err != nil {
				cells, _ = c.parse(line, separator, true)
			}
			if len(cells) > len(names) && s.isHeader(cells) {
				names = cells
				c.separator = separator
			}
			widest = wider(widest, cells)
		}
		if names != nil {
			_, _, _ = c.record(line, c.separator) // this skips the rest of a header that spans lines
			return names, nil
		}
	}
	return nil, s.errNoHeader(widest)
}

func (c *csvFile) parse(record string, separator rune, lazyQuotes bool) ([]string, error) {
	if strings.Contains(record, `"`) {
		record = trimAroundQuotes(record, separator)
	}
	c.buffer.Reset(strings.NewReader(record))
	reader := csv.NewReader(c.buffer)
	reader.Comma = separator
	reader.LazyQuotes = lazyQuotes
	reader.TrimLeadingSpace = separator != '\t'
	cells, err := reader.Read()
	for i := range cells {
		cells[i] = strings.TrimSpace(cells[i])
	}
	return cells, err
}

var errQuote = errors.New(`a quotation mark is not closed, or is followed by more text; ` +
	`inside a quoted cell, write it twice`)

// record parses the row that starts with line, and returns the further lines
// that it took. The parser is given one row at a time so that a stray quotation
// mark cannot swallow the rows below.
func (c *csvFile) record(line string, separator rune) (cells, more []string, err error) {
	cells, err = c.parse(line, separator, false)
	if errors.Is(err, csv.ErrBareQuote) {
		cells, err = c.parse(line, separator, true) // a quotation mark within an unquoted cell, as in: 5" disk
	}
	if !errors.Is(err, csv.ErrQuote) {
		return cells, nil, err
	}
	for quotes := strings.Count(line, `"`); quotes%2 == 1 && len(more) < maxCellLines; {
		next, ok, err := c.lines.next()
		if !ok {
			break
		}
		more = append(more, next)
		quotes += strings.Count(next, `"`)
		if err != nil {
			c.lines.putBack(more)
			return nil, nil, err
		}
	}
	cells, err = c.parse(line+"\n"+strings.Join(more, "\n"), separator, false)
	if err != nil {
		c.lines.putBack(more)
		return nil, nil, errQuote
	}
	return cells, more, nil
}

func (c *csvFile) next() (row, bool) {
	for {
		line, ok, err := c.lines.next()
		r := row{line: c.lines.number, err: err}
		if !ok || err != nil {
			return r, ok
		}
		if isBlank(line) {
			continue
		}
		cells, more, err := c.record(line, c.separator)
		switch {
		case err != nil:
			r.err = err
		case len(more) > 0 && c.holdsRows(append([]string{line}, more...)):
			// The lines may be rows, or one cell's text. Neither reading is safe to send.
			r.err = fmt.Errorf("a quoted cell takes in what look like whole rows, so nothing up to line %d is sent: "+
				"remove the stray quotation mark or, if the cell is meant, send it from .xlsx", c.lines.number)
		case !hasText(cells):
			continue
		case hasText(cells[min(len(cells), len(c.columns)):]):
			r.err = fmt.Errorf("the row has %d cells and the header %d: quote a cell that holds %q",
				len(cells), len(c.columns), c.separator)
		default:
			r.message, r.err = c.message(cells)
		}
		return r, true
	}
}

// holdsRows reports whether the lines of one record look like separate rows: either three of them have an address in
// the column of addresses, or the last one and one other do.
func (c *csvFile) holdsRows(lines []string) bool {
	toColumn := slices.IndexFunc(c.columns, func(col column) bool { return col.field == "to" })
	rows := 0
	for i, line := range lines {
		cells := strings.Split(line, string(c.separator))
		if len(cells) <= toColumn || len(cells) < min(2, len(c.columns)) {
			continue
		}
		list, _ := address.ParseList(strings.Trim(cells[toColumn], `" `))
		if len(list) > 0 {
			rows++
			if i == len(lines)-1 {
				rows++
			}
		}
	}
	return rows >= 3
}

// trimAroundQuotes drops the blanks between a quoted cell and its separators, which the parser refuses.
func trimAroundQuotes(record string, separator rune) string {
	blanks := strings.ReplaceAll(" \t\u00a0\u3000", string(separator), "")
	var out strings.Builder
	for more := true; more; {
		cell := strings.TrimLeft(record, blanks)
		if strings.HasPrefix(cell, `"`) {
			end := 0
			for strings.HasPrefix(cell[end:], `"`) { // a doubled mark closes and opens again
				closing := strings.IndexByte(cell[end+1:], '"')
				if closing < 0 {
					return out.String() + cell
				}
				end += closing + 2
			}
			out.WriteString(cell[:end])
			record = cell[end:]
			if strings.HasPrefix(strings.TrimLeft(record, blanks)+string(separator), string(separator)) {
				record = strings.TrimLeft(record, blanks)
			}
		}
		var text string
		text, record, more = strings.Cut(record, string(separator))
		if more {
			text += string(separator)
		}
		out.WriteString(text)
	}
	return out.String()
}
