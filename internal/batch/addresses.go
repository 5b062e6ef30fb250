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

// addressColumns are the usual names of the column of addresses, in lists and in other mail services' exports.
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

// Addresses calls visit for each row of a table of addresses, or each line of JSON, until visit returns false.
// The error is about the file as a whole.
func (s *Source) Addresses(visit func(AddressRow) bool) error {
	if s.hasExtension(".json", ".jsonl", ".ndjson") || s.startsAsJSON() {
		return s.addressesInJSON(visit)
	}
	if !s.IsTable() {
		return fmt.Errorf("%s: the file's name must end in .csv, .txt, .xlsx or .json", s.Path)
	}
	s.isAddressList = true
	s.Common.Model = "any" // each requires a model, though no mail is made
	s.Variables = []string{"reason", "list", "since", "detail", "message", "erased"}
	return s.each(func(r row) bool {
		found := AddressRow{Line: r.line, Err: r.err}
		if len(r.message.To) > 0 {
			found.Address = r.message.To[0]
		}
		params, _ := r.message.Params.(json.RawMessage)
		_ = json.Unmarshal(params, &found.Cells) // a bad row has no params
		_, found.Exported = found.Cells["erased"]
		if found.Exported { // an export puts an apostrophe before any cell that looks like a formula
			found.Address = strings.TrimPrefix(found.Address, "'")
			for name, cell := range found.Cells {
				found.Cells[name] = strings.TrimPrefix(cell, "'")
			}
		}
		return visit(found)
	})
}

// startsAsJSON reports whether the file looks like the output of "suppress list --json", whatever its name.
func (s *Source) startsAsJSON() bool {
	if s.isPipe() { // a pipe can be read only once, so its name must decide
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

func (s *Source) addressesInJSON(visit func(AddressRow) bool) error {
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
		found.Address = found.Cells["address"]
		found.Exported = found.Cells["since"] != ""
		if !visit(found) {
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

// namesForFirstRow makes up a header for a list whose first row is already data. It returns nil unless that row has
// exactly one address, since with two, nothing says which column is meant.
func (s *Source) namesForFirstRow(cells []string) []string {
	at := slices.IndexFunc(cells, isBareAddress)
	if at < 0 || slices.ContainsFunc(cells[at+1:], isBareAddress) {
		return nil
	}
	names := make([]string, max(len(cells), maxUnnamedColumns))
	names[at] = cmp.Or(s.ToColumn, "to")
	return names
}

// namesWithoutHeader makes up a header for a CSV list of addresses that has none, and sets the separator. head is
// the file's first lines. It returns nil if any of them is a header, since a title above that may contain an address.
func (c *csvFile) namesWithoutHeader(s *Source, head []string) (names []string) {
	first := slices.IndexFunc(head, func(line string) bool { return strings.Trim(line, " ,;|\t") != "" })
	if !s.isAddressList || first < 0 {
		return nil
	}
	widest := 0
	for _, separator := range separators {
		for _, line := range head[:min(len(head), maxTitleLines)] {
			cells, _ := c.parse(line, separator, true)
			if s.isHeader(cells) {
				return nil
			}
		}
		cells, _ := c.parse(head[first], separator, true)
		found := s.namesForFirstRow(cells)
		if found != nil && len(cells) > max(widest, 1) {
			names = found
			widest = len(cells)
			c.separator = separator
		}
	}
	return names
}

// sheetWithoutHeader makes up a header for a workbook of addresses that has none, if it has only one sheet.
func (s *Source) sheetWithoutHeader(book *excelize.File, sheets []string) (names []string) {
	if s.isAddressList && len(sheets) == 1 {
		// The search for a header has already reported any error.
		_ = eachInSheet(book, sheets[0], func(_ int, cells []string, _ bool) bool {
			names = s.namesForFirstRow(cells)
			return !hasText(cells)
		})
	}
	return names
}
