package spreadsheet

import (
	"encoding/csv"
	"slices"
	"strings"
	"testing"
)

func TestCellsStayText(t *testing.T) {
	formulas := []string{"=1+1", "+1", "-1", "@SUM(A1)", " =1", "\t1", "\u200b=1", "＝1", "\n=1"}
	plain := []string{"", "ada@example.com", "a=b", `say "hi", then`, "two\nlines", "订单"}
	var out strings.Builder
	w := NewWriter(&out)
	w.Row(slices.Concat(formulas, plain)...)
	if err := w.Flush(); err != nil {
		t.Fatal(err)
	}
	for i := range formulas {
		formulas[i] = "'" + formulas[i]
	}
	if got, err := csv.NewReader(strings.NewReader(out.String())).
		Read(); err != nil ||
		!slices.Equal(got, slices.Concat(formulas, plain)) {
		t.Errorf("read back %q, %v", got, err)
	}
}
