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

// maxCellLines is how far the end of a quoted cell is looked for.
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
	// A wrong encoding spoils some rows without a trace, so send none.
	var head []string
	for size := 0; size < headBytes; {
		line, ok, err := lines.next()
		if err != nil {
			return nil, fmt.Errorf("%s:%d: %w", s.Path, lines.number, err)
		} else if !ok {
			break
		}
		head, size = append(head, line), size+len(line)+1
	}
	lines.putBack(head)

	t := &csvFile{lines: lines, buffer: bufio.NewReader(nil)}
	var err error
	names := t.namesWithoutHeader(s, head)
	if names == nil {
		names, err = t.findHeader(s)
	}
	if err != nil {
		return nil, fmt.Errorf("%s: %w", s.Path, err)
	}
	t.table, err = s.newTable(names)
	if err != nil {
		return nil, fmt.Errorf("%s:%d: %w", s.Path, lines.number, err)
	}
	return t, nil
}

// findHeader reads up to the first line that has the column of addresses,
// whichever separator that takes.
func (t *csvFile) findHeader(s *Source) (names []string, _ error) {
	var widest []string
	for t.lines.number < maxTitleLines {
		line, ok, _ := t.lines.next()
		if !ok {
			break
		}
		a, err := address.Parse(strings.Trim(line, `" `))
		if s.ofAddresses && widest == nil && err == nil && a.Name == "" { // a plain list
			t.lines.putBack([]string{line})
			t.separator = '\t'
			return []string{cmp.Or(s.ToColumn, "to")}, nil
		}
		for _, separator := range separators {
			cells, more, err := t.record(line, separator)
			t.lines.putBack(more)
			if err != nil {
				cells, _ = t.parse(line, separator, true)
			}
			if len(cells) > len(names) && s.isHeader(cells) {
				names, t.separator = cells, separator
			}
			widest = wider(widest, cells)
		}
		if names != nil {
			_, _, _ = t.record(line, t.separator) // to pass over the rest of a wrapped heading
			return names, nil
		}
	}
	return nil, s.errNoHeader(widest)
}

func (t *csvFile) parse(record string, separator rune, lazyQuotes bool) ([]string, error) {
	if strings.Contains(record, `"`) {
		record = trimAroundQuotes(record, separator)
	}
	t.buffer.Reset(strings.NewReader(record))
	reader := csv.NewReader(t.buffer)
	reader.Comma, reader.LazyQuotes, reader.TrimLeadingSpace = separator, lazyQuotes, separator != '\t'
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
func (t *csvFile) record(line string, separator rune) (cells, more []string, err error) {
	cells, err = t.parse(line, separator, false)
	if errors.Is(err, csv.ErrBareQuote) {
		cells, err = t.parse(line, separator, true) // 5" disk
	}
	if !errors.Is(err, csv.ErrQuote) {
		return cells, nil, err
	}
	for quotes := strings.Count(line, `"`); quotes%2 == 1 && len(more) < maxCellLines; {
		next, ok, err := t.lines.next()
		if !ok {
			break
		}
		more, quotes = append(more, next), quotes+strings.Count(next, `"`)
		if err != nil {
			t.lines.putBack(more)
			return nil, nil, err
		}
	}
	cells, err = t.parse(line+"\n"+strings.Join(more, "\n"), separator, false)
	if err != nil {
		t.lines.putBack(more)
		return nil, nil, errQuote
	}
	return cells, more, nil
}

func (t *csvFile) next() (row, bool) {
	for {
		line, ok, err := t.lines.next()
		r := row{line: t.lines.number, err: err}
		if !ok || err != nil {
			return r, ok
		}
		if isBlank(line) {
			continue
		}
		cells, more, err := t.record(line, t.separator)
		switch {
		case err != nil:
			r.err = err
		case len(more) > 0 && t.holdsRows(append([]string{line}, more...)):
			// They may be rows, or somebody's text: neither reading is safe to send.
			r.err = fmt.Errorf("a quoted cell takes in what look like whole rows, so nothing up to line %d is sent: "+
				"remove the stray quotation mark or, if the cell is meant, send it from .xlsx", t.lines.number)
		case !hasText(cells):
			continue
		case hasText(cells[min(len(cells), len(t.columns)):]):
			r.err = fmt.Errorf("the row has %d cells and the header %d: quote a cell that holds %q",
				len(cells), len(t.columns), t.separator)
		default:
			r.message, r.err = t.message(cells)
		}
		return r, true
	}
}

// holdsRows is true if three of one record's lines would each be a whole row, or its last and one more.
func (t *csvFile) holdsRows(lines []string) bool {
	to, rows := slices.IndexFunc(t.columns, func(c column) bool { return c.field == "to" }), 0
	for i, line := range lines {
		cells := strings.Split(line, string(t.separator))
		if len(cells) <= to || len(cells) < min(2, len(t.columns)) {
			continue
		}
		if list, _ := address.ParseList(strings.Trim(cells[to], `" `)); len(list) > 0 {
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
		if cell := strings.TrimLeft(record, blanks); strings.HasPrefix(cell, `"`) {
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
