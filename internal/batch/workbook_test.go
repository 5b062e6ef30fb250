package batch

import (
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
	"github.com/xuri/excelize/v2"
)

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

func TestAWorkbookIsReadAsExcelShowsIt(t *testing.T) {
	book := excelize.NewFile()
	defer book.Close()
	do := func(err error) { must(0, err) }
	must(book.NewSheet("客户"))
	for cell, row := range map[string][]any{
		"A1": {"Customers"}, "A3": {"To", "Name", "Order No"},
		"A4": {"a@example.com", "Ada", 7, "a note"},
		"A6": {" b@example.com", nil, 1234.5},
		"A7": {"c@example.com", "Hidden"},
		"A8": {"d@example.com", 13800138000, time.Date(2027, 3, 5, 0, 0, 0, 0, time.UTC)},
		"A9": {"e@example.com", 123456789012345, 46451},
	} {
		do(book.SetSheetRow("客户", cell, &row))
	}
	for cell, style := range map[string]excelize.Style{
		"C4": {CustomNumFmt: new("000")},
		"C6": {NumFmt: 4},
		"C8": {NumFmt: 14},
		"B9": {Font: &excelize.Font{Bold: true}},
		"C9": {NumFmt: 31},
	} {
		do(book.SetCellStyle("客户", cell, cell, must(book.NewStyle(&style))))
	}
	do(book.MergeCell("客户", "B4", "B6"))
	do(book.SetRowVisible("客户", 7, false))

	got, err := readRows(t, Source{Path: "a.XLSX", Locale: "zh-CN"}, must(book.WriteToBuffer()).String())
	want := []string{
		`a@example.com {"name":"Ada","orderNo":"007"}`,
		`b@example.com {"name":"Ada","orderNo":"1,234.50"}`,
		"bad line 7",
		`d@example.com {"name":"13800138000","orderNo":"2027-03-05"}`,
		`e@example.com {"name":"123456789012345","orderNo":"2027年3月5日"}`,
	}
	diff := cmp.Diff(want, got)
	if err != nil || diff != "" {
		t.Error(err, diff)
	}

	saved := Source{Path: save(t, filepath.Join(t.TempDir(), "a.xlsx"), must(book.WriteToBuffer()).String())}
	n := saved.countLines()
	if n != 9 {
		t.Errorf("counted %d rows", n)
	}

	do(book.SetSheetCol("Sheet1", "A1", &[]string{"to", "z@example.com"}))
	text := must(book.WriteToBuffer()).String()
	rows, err := readRows(t, Source{Path: "a.xlsx", Sheet: "sheet1"}, text)
	if err != nil || len(rows) != 1 {
		t.Error(rows, err)
	}
	for want, c := range map[string]struct{ sheet, text string }{
		"--sheet":           {"", text},
		"no sheet is named": {"x", text},
		"save it as CSV":    {"", "to\n"},
	} {
		got, err := readRows(t, Source{Path: "a.xlsx", Sheet: c.sheet}, c.text)
		if got != nil || err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, %v; want %q", got, err, want)
		}
	}
	script := uncalculated.FindAllString(`<c r="B2"><f>A1</f><v /></c><c r="B3" t="str"><f>""</f><v></v></c>`, -1)
	if len(script) != 1 {
		t.Errorf("formulas without a result: %q", script)
	}
}

func TestTablesAsPeopleTypeThem(t *testing.T) {
	for text, want := range map[string][]string{
		"to , name\n \"a@example.com\" ,\t\"A, \"\"B\"\"\" \n":                {`a@example.com {"name":"A, \"B\""}`},
		"to,备注,备注\na@example.com,1,2\n":                                       {`a@example.com {"备注":"1"}`},
		"to,name\na@example.com,\"Ada\nb@example.com,Bo\nc@example.com,5\"\n": {"bad line 2"},
		"name,to\n\"Ada,a@example.com\n5\",c@example.com\n":                   {"bad line 2"},
		"to,name\na@example.com,\"Ask\nb@example.com, sales\nThanks\"\n": {
			`a@example.com {"name":"Ask\nb@example.com, sales\nThanks"}`,
		},
		"name,to\n\"Ada,\nof b@example.com\",a@example.com\n": {`a@example.com {"name":"Ada,\nof b@example.com"}`},
	} {
		got, err := readRows(t, Source{Path: "a.csv"}, text)
		diff := cmp.Diff(want, got)
		if err != nil || diff != "" {
			t.Error(text, err, diff)
		}
	}
	got, err := readRows(t, Source{Path: "a.csv", Encoding: "GBK"},
		"to,name\na@example.com,\xc1\xf5\xfe\x9f\x95\x34\xb2\x35\n")
	if err != nil || len(got) != 1 || !strings.Contains(got[0], "刘䶮𠮷") {
		t.Error(got, err)
	}
}
