package batch

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/xuri/excelize/v2"

	"github.com/mailpool/mailpool/internal/mime/address"
)

// addressColumns are what lists of addresses, and other senders' exports, call that column.
var addressColumns = []string{"address", "email", "emailaddress", "to", "recipient", "邮箱", "邮箱地址"}

// AddressRow is one row of a list of addresses.
type AddressRow struct {
	Line    int
	Address string
	// Cells has the columns reason, list, since, detail, message and erased.
	Cells map[string]string
	// Exported is true if mailpool itself wrote the row.
	Exported bool
	// Err says why the row cannot be read.
	Err error
}

// Addresses calls f for each row of a table of addresses, or each line of JSON, until f returns false.
// Its error is about the file as a whole.
func (s *Source) Addresses(f func(AddressRow) bool) error {
	if s.hasExtension(".json", ".jsonl", ".ndjson") || s.startsAsJSON() {
		return s.addressesInJSON(f)
	}
	if !s.IsTable() {
		return fmt.Errorf("%s: the file's name must end in .csv, .txt, .xlsx or .json", s.Path)
	}
	s.ofAddresses, s.Common.Model = true, "any"
	s.Variables = []string{"reason", "list", "since", "detail", "message", "erased"}
	return s.each(func(r row) bool {
		found := AddressRow{Line: r.line, Address: append(r.message.To, "")[0], Err: r.err}
		params, _ := r.message.Params.(json.RawMessage)
		_ = json.Unmarshal(params, &found.Cells) // a bad row has none
		_, found.Exported = found.Cells["erased"]
		if found.Exported { // it has an apostrophe before what a spreadsheet would take for a formula
			found.Address = strings.TrimPrefix(found.Address, "'")
			for name, cell := range found.Cells {
				found.Cells[name] = strings.TrimPrefix(cell, "'")
			}
		}
		return f(found)
	})
}

// startsAsJSON recognises a command's output, under whatever name it was saved.
func (s *Source) startsAsJSON() bool {
	if s.isPipe() { // it can be read only once
		return !s.IsTable()
	}
	lines, err := s.openLines()
	if err != nil {
		return false
	}
	defer lines.close()
	first, _, _ := lines.next()
	return strings.HasPrefix(first, `{"`)
}

func (s *Source) addressesInJSON(f func(AddressRow) bool) error {
	lines, err := s.openLines()
	if err != nil {
		return err
	}
	defer lines.close()
	for {
		line, ok, err := lines.next()
		if !ok {
			return lines.scanner.Err()
		}
		if isBlank(line) && err == nil {
			continue
		}
		found := AddressRow{Line: lines.number, Err: err}
		if err == nil && json.Unmarshal([]byte(line), &found.Cells) != nil {
			found.Err = errors.New("each line must be one entry, as `suppress list --json` prints it")
		}
		found.Address, found.Exported = found.Cells["address"], found.Cells["since"] != ""
		if !f(found) {
			return nil
		}
	}
}

func isBareAddress(cell string) bool {
	a, err := address.Parse(cell)
	return err == nil && a.Name == "" && !strings.ContainsAny(cell, ",;|\t ")
}

// maxUnnamedColumns is how many cells a row may have in a list of addresses with no header.
const maxUnnamedColumns = 100

// namesForFirstRow returns a header for a list whose first row is already data, or nil.
// With two addresses in that row, nothing says which column is meant.
func (s *Source) namesForFirstRow(cells []string) []string {
	at := slices.IndexFunc(cells, isBareAddress)
	if at < 0 || slices.ContainsFunc(cells[at+1:], isBareAddress) {
		return nil
	}
	names := make([]string, max(len(cells), maxUnnamedColumns))
	names[at] = cmp.Or(s.ToColumn, "to")
	return names
}

// namesWithoutHeader is namesForFirstRow for the first lines of a CSV file. It also sets the separator.
// A title may have an address in it, so a header further down wins.
func (t *csvFile) namesWithoutHeader(s *Source, head []string) (names []string) {
	first := slices.IndexFunc(head, func(line string) bool { return strings.Trim(line, " ,;|\t") != "" })
	if !s.ofAddresses || first < 0 {
		return nil
	}
	widest := 0
	for _, separator := range separators {
		for _, line := range head[:min(len(head), maxTitleLines)] {
			cells, _ := t.parse(line, separator, true)
			if s.isHeader(cells) {
				return nil
			}
		}
		cells, _ := t.parse(head[first], separator, true)
		if found := s.namesForFirstRow(cells); found != nil && len(cells) > max(widest, 1) {
			names, widest, t.separator = found, len(cells), separator
		}
	}
	return names
}

// sheetWithoutHeader is namesForFirstRow for a workbook that has no header, and only one sheet to choose from.
func (s *Source) sheetWithoutHeader(book *excelize.File, sheets []string) (names []string) {
	if s.ofAddresses && len(sheets) == 1 {
		// An error has been met already, in the search for a header.
		_ = eachInSheet(book, sheets[0], func(_ int, cells []string, _ bool) bool {
			names = s.namesForFirstRow(cells)
			return !hasText(cells)
		})
	}
	return names
}
