// Package spreadsheet writes CSV that is safe to open in a spreadsheet.
package spreadsheet

import (
	"encoding/csv"
	"io"
	"strings"
	"unicode"
)

// BOM is the byte order mark with which a file must start, or Excel would read it in the system's own encoding.
const BOM = "\uFEFF"

// Writer writes rows whose cells stay text.
type Writer struct{ csv *csv.Writer }

// NewWriter returns a writer that buffers until Flush.
func NewWriter(w io.Writer) Writer { return Writer{csv.NewWriter(w)} }

// Row writes one row. It puts an apostrophe before each cell that would be taken for a formula.
func (w Writer) Row(cells ...string) {
	for i, cell := range cells {
		trimmed := strings.TrimLeftFunc(cell, isBlank)
		if strings.IndexAny(trimmed, "=+-@＝＋－＠") == 0 || strings.IndexAny(cell, "\t\r\n") == 0 {
			cells[i] = "'" + cell
		}
	}
	_ = w.csv.Write(cells) // Flush returns the error
}

func isBlank(r rune) bool { return unicode.IsSpace(r) || !unicode.IsPrint(r) }

// Flush writes what is buffered, and returns the first error that any write has met.
func (w Writer) Flush() error {
	w.csv.Flush()
	return w.csv.Error()
}
