package batch

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strings"

	"github.com/xuri/excelize/v2"
)

// maxWorkbook bounds a workbook once unzipped, since that is held in memory.
const maxWorkbook = 64 << 20

func (s *Source) openWorkbook() (*excelize.File, error) {
	region := regionOf(s.Locale)
	options := region.options()
	options.UnzipSizeLimit = maxWorkbook
	options.UnzipXMLSizeLimit = maxWorkbook
	book, err := excelize.OpenFile(s.Path, options)
	if err != nil {
		return nil, err
	}
	defineFormats(book, region.formats())
	return book, nil
}

var errHidden = errors.New("the row is hidden, or filtered out: show it or delete it")

// eachInWorkbook reads the sheet that has the column of addresses.
func (s *Source) eachInWorkbook(visit func(row) bool) error {
	book, err := s.openWorkbook()
	if err != nil {
		return fmt.Errorf("%s cannot be read as an .xlsx workbook of up to 64 MB, "+
			"unzipped and without a password (%w): save it as CSV", s.Path, err)
	}
	defer book.Close()
	formulas := findInSheets(book, "</f>", uncalculated)
	if formulas != nil {
		return fmt.Errorf("%s: the formula in %s has no result yet: open the workbook in Excel, and save it",
			s.Path, formulas[0][1])
	}
	name, header, names, err := s.chooseSheet(book)
	if err != nil {
		return fmt.Errorf("%s: %w", s.Path, err)
	}
	columns, err := s.newTable(names)
	if err != nil {
		return fmt.Errorf("%s:%d: %w", s.Path, header, err)
	}
	merged, err := mergedBelow(book, name, header)
	if err == nil {
		err = eachInSheet(book, name, func(line int, cells []string, hidden bool) bool {
			// A workbook's cells never shift, as a CSV file's can. So a missing cell is simply empty, and one
			// beyond the header's last column is somebody's note.
			cells = cells[:min(len(cells), len(names))]
			if line <= header || !hasText(cells) {
				return true
			}
			cells = append(cells, make([]string, len(names)-len(cells))...)
			r := row{line: line, err: errHidden}
			merged.fill(line, cells)
			if !hidden {
				r.message, r.err = columns.message(cells)
			}
			return visit(r)
		})
	}
	if err != nil {
		return fmt.Errorf("%s: %w", s.Path, err)
	}
	return nil
}

// countRows counts the sheet's rows without reading their cells. It ignores errors, which the run will report.
func (s *Source) countRows() (n int) {
	book, err := s.openWorkbook()
	if err != nil {
		return 0
	}
	defer book.Close()
	name, _, _, _ := s.chooseSheet(book)
	rows, err := book.Rows(name)
	if err != nil {
		return 0
	}
	defer rows.Close()
	for rows.Next() {
		n++
	}
	return n
}

// chooseSheet returns a sheet, and the line and cells of its header.
func (s *Source) chooseSheet(book *excelize.File) (chosen string, header int, names []string, _ error) {
	var widest []string
	sheets := slices.DeleteFunc(book.GetSheetList(), func(name string) bool {
		if s.Sheet != "" {
			return !strings.EqualFold(name, s.Sheet)
		}
		visible, _ := book.GetSheetVisible(name)
		return !visible
	})
	if len(sheets) == 0 {
		return "", 0, nil, fmt.Errorf("no sheet is named %q among %.30q", s.Sheet, book.GetSheetList())
	}
	for _, name := range sheets {
		earlier := chosen
		err := eachInSheet(book, name, func(line int, cells []string, _ bool) bool {
			widest = wider(widest, cells)
			if s.isHeader(cells) {
				chosen = name
				header = line
				names = cells
			}
			return chosen != name && line < maxTitleLines
		})
		if err != nil {
			return "", 0, nil, err
		}
		if earlier != "" && chosen != earlier {
			return "", 0, nil, fmt.Errorf("the sheets %q and %q both have a column %q: choose one with --sheet",
				earlier, name, cmp.Or(s.ToColumn, "to"))
		}
	}
	if chosen == "" {
		names = s.sheetWithoutHeader(book, sheets)
		if names != nil {
			return sheets[0], 0, names, nil
		}
		return "", 0, nil, s.errNoHeader(widest)
	}
	return chosen, header, names, nil
}

// eachInSheet calls visit with each row's cells as Excel shows them, until it returns false.
func eachInSheet(book *excelize.File, sheet string, visit func(line int, cells []string, hidden bool) bool) error {
	shown, err := book.Rows(sheet)
	if err != nil {
		return err
	}
	defer shown.Close()
	raw, err := book.Rows(sheet)
	if err != nil {
		return err
	}
	defer raw.Close()
	rawLine := 0
	for line := 1; shown.Next(); line++ {
		hidden := shown.GetRowOpts().Hidden
		cells, err := shown.Columns()
		var values []string
		mayBeRounded := func(cell string) bool { return strings.Contains(cell, "E+") || rounded.MatchString(cell) }
		if err == nil && slices.ContainsFunc(cells, mayBeRounded) {
			for rawLine < line && raw.Next() {
				rawLine++
			}
			values, err = raw.Columns(excelize.Options{RawCellValue: true})
		}
		if err != nil {
			return fmt.Errorf("sheet %q, row %d: %w", sheet, line, err)
		}
		for i, cell := range cells {
			if i < len(values) {
				cell = correctNumber(cell, values[i])
			}
			cell = shortenMoment(cell)
			cells[i] = strings.TrimSpace(strings.ReplaceAll(cell, "\r\n", "\n"))
		}
		if !visit(line, cells, hidden) {
			break
		}
	}
	return shown.Error()
}

var (
	// uncalculated matches a formula as a script writes it, with no result.
	uncalculated = regexp.MustCompile(`<c r="([A-Z]+\d+)"(?: s="\d+")?><f>[^<]*</f>(?:<v ?/>|<v></v>)?</c>`)
	mergedArea   = regexp.MustCompile(`mergeCell ref="[A-Z]+(\d+):[A-Z]+(\d+)"`)
)

// findInSheets returns the matches of pattern in the XML of each sheet that contains sign.
// To ask excelize would load every cell at once.
func findInSheets(book *excelize.File, sign string, pattern *regexp.Regexp) (found [][][]byte) {
	for path, content := range book.Pkg.Range {
		xml, _ := content.([]byte)
		if strings.Contains(fmt.Sprint(path), "worksheets/") && bytes.Contains(xml, []byte(sign)) {
			found = append(found, pattern.FindAllSubmatch(xml, -1)...)
		}
	}
	return found
}

// merges are the cells that span several rows.
type merges struct {
	starting map[int][]merge // by their first line
	open     []merge
}

type merge struct {
	column, last int
	text         string
}

func mergedBelow(book *excelize.File, sheet string, header int) (*merges, error) {
	m := &merges{starting: map[int][]merge{}}
	spansCells := func(area [][]byte) bool { return !bytes.Equal(area[1], area[2]) }
	if !slices.ContainsFunc(findInSheets(book, "mergeCell ", mergedArea), spansCells) {
		return m, nil
	}
	areas, err := book.GetMergeCells(sheet, true)
	for _, area := range areas {
		column, first, _ := excelize.CellNameToCoordinates(area.GetStartAxis())
		_, last, _ := excelize.CellNameToCoordinates(area.GetEndAxis())
		if first > header {
			m.starting[first] = append(m.starting[first], merge{column: column - 1, last: last})
		}
	}
	return m, err
}

// fill gives a row the text of the merged cells that reach down to it. Rows must come in order.
func (m *merges) fill(line int, cells []string) {
	m.open = slices.DeleteFunc(m.open, func(area merge) bool { return area.last < line })
	for _, area := range m.open {
		cells[area.column] = area.text
	}
	for _, area := range m.starting[line] {
		if area.column < len(cells) {
			m.open = append(m.open, merge{area.column, area.last, cells[area.column]})
		}
	}
}
