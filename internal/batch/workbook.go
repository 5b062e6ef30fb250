package batch

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/xuri/excelize/v2"
)

// maxWorkbook bounds a workbook once unzipped, since it is read whole. That is about 300,000 rows of five cells.
const maxWorkbook = 64 << 20

var errHidden = errors.New("the row is hidden, or filtered out: show it or delete it")

// eachInWorkbook reads the sheet that has the column of addresses, with its cells as Excel shows them.
func (s *Source) eachInWorkbook(f func(row) bool) error {
	// Excel shows a short date as the reader's own region writes it, which the file does not say.
	book, err := excelize.OpenFile(s.Path, excelize.Options{UnzipSizeLimit: maxWorkbook, UnzipXMLSizeLimit: maxWorkbook, ShortDatePattern: "yyyy-mm-dd"})
	if err != nil {
		return fmt.Errorf("%s cannot be read as an .xlsx workbook of up to 64 MB, unzipped and without a password (%w): save it as CSV", s.Path, err)
	}
	defer book.Close()
	sheet, err := s.chooseSheet(book)
	if err != nil {
		return fmt.Errorf("%s: %w", s.Path, err)
	}
	t, err := s.newTable(sheet.rows[sheet.header])
	if err != nil {
		return fmt.Errorf("%s:%d: %w", s.Path, sheet.header+1, err)
	}
	if err := sheet.fillMerged(book); err != nil {
		return fmt.Errorf("%s: %w", s.Path, err)
	}
	for i := sheet.header + 1; i < len(sheet.rows); i++ {
		cells := sheet.rows[i]
		if !hasText(cells) {
			continue
		}
		// Unlike a CSV file's, a row's cells never shift: those it lacks are empty, and those past the header are notes.
		cells = append(cells, make([]string, max(0, len(t.columns)-len(cells)))...)[:len(t.columns)]
		r := row{line: i + 1, err: errHidden}
		if visible, _ := book.GetRowVisible(sheet.name, r.line); visible { // the sheet has been read
			r.message, r.err = t.message(cells)
		}
		if !f(r) {
			break
		}
	}
	return nil
}

type sheet struct {
	name   string
	rows   [][]string
	header int // its row's index, or -1
}

func (s *Source) chooseSheet(book *excelize.File) (*sheet, error) {
	var chosen *sheet
	var widest []string
	names := slices.DeleteFunc(book.GetSheetList(), func(name string) bool {
		visible, _ := book.GetSheetVisible(name)
		return s.Sheet == "" && !visible || s.Sheet != "" && !strings.EqualFold(name, s.Sheet)
	})
	if len(names) == 0 {
		return nil, fmt.Errorf("no sheet is named %q among %.30q", s.Sheet, book.GetSheetList())
	}
	for _, name := range names {
		rows, err := book.GetRows(name)
		if err != nil {
			return nil, fmt.Errorf("sheet %q: %w", name, err)
		}
		for _, cells := range rows {
			for i := range cells {
				cells[i] = strings.TrimSpace(strings.ReplaceAll(cells[i], "\r\n", "\n"))
			}
		}
		head := rows[:min(len(rows), maxTitleLines)]
		for _, cells := range head {
			widest = wider(widest, cells)
		}
		header := slices.IndexFunc(head, s.isHeader)
		if header >= 0 && chosen != nil {
			return nil, fmt.Errorf("the sheets %q and %q both have a column %q: choose one with --sheet", chosen.name, name, cmp.Or(s.ToColumn, "to"))
		} else if header >= 0 {
			chosen = &sheet{name, rows, header}
		}
	}
	if chosen == nil {
		return nil, s.errNoHeader(widest)
	}
	return chosen, nil
}

// fillMerged gives a cell that spans several rows to each of them.
func (s *sheet) fillMerged(book *excelize.File) error {
	merged, err := book.GetMergeCells(s.name, true)
	for _, area := range merged {
		column, first, _ := excelize.CellNameToCoordinates(area.GetStartAxis())
		_, last, _ := excelize.CellNameToCoordinates(area.GetEndAxis())
		if first <= s.header+1 || first > len(s.rows) || column > len(s.rows[first-1]) {
			continue
		}
		for i := first; i < min(last, len(s.rows)); i++ {
			if cells := s.rows[i]; hasText(cells) {
				s.rows[i] = append(cells, make([]string, max(0, column-len(cells)))...)
				s.rows[i][column-1] = s.rows[first-1][column-1]
			}
		}
	}
	return err
}
