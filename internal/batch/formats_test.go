package batch

import (
	"fmt"
	"slices"
	"testing"

	"github.com/xuri/excelize/v2"
)

func TestBuiltInFormatsFollowTheLocale(t *testing.T) {
	const march5, afternoon = 46451, 0.5625
	const systemDate = -1
	for _, c := range []struct {
		locale string
		format int
		value  float64
		want   string
	}{
		{"ja-JP", 55, march5, "2027年3月"},
		{"ja_JP", 56, march5, "3月5日"},
		{"ja", 58, march5, "令和9年3月5日"},
		{"zh-CN", 55, afternoon, "下午1时30分"},
		{"zh_CN_#Hans", 57, march5, "2027年3月"},
		{"zh-TW", 28, march5, "116年3月5日"},
		{"ko-KR", 55, march5, "2027-03-05"},
		{"ko-KR", 14, march5, "2027-03-05"},
		{"ja-JP", 14, march5, "2027-03-05"},
		{"zh-TW", 14, march5, "2027-03-05"},
		{"zh-TW", 31, march5, "2027年3月5日"},
		{"", 31, march5, "2027-03-05"},
		{"de-DE", 55, march5, "2027-03-05"},
		{"de-DE", 55, afternoon, "13:30:00"},
		{"de-DE", 56, march5 + afternoon, "2027-03-05 13:30:00"},
		{"de-DE", 15, march5, "2027-03-05"},
		{"en-GB", 15, march5, "5-Mar-27"},
		{"th-TH", 71, march5, "2027-03-05"},
		{"zh-CN", systemDate, march5, "2027年3月5日"},
		{"fr-FR", systemDate, march5, "2027-03-05"},
		{"", 7, 1234.5, "$1,234.50"},
		{"en-US", 8, -1234.5, "($1,234.50)"},
		{"ja-JP", 5, 1234, "¥1,234"},
		{"ja-JP", 6, -1234, "-¥1,234"},
		{"zh-CN", 7, 1.005, "¥1.01"},
		{"en-GB", 44, 1234.5, "£1,234.50"},
		{"de", 7, 12, "€12.00"},
		{"de-CH", 7, 12, "CHF 12.00"},
	} {
		book := excelize.NewFile()
		must(0, book.SetSheetRow("Sheet1", "A1", &[]any{"to", "name"}))
		must(0, book.SetSheetRow("Sheet1", "A2", &[]any{"a@example.com", c.value}))
		style := must(book.NewStyle(&excelize.Style{CustomNumFmt: new(`[$-F800]dddd\,\ mmmm\ dd\,\ yyyy`)}))
		if c.format != systemDate { // the library would not write every number
			book.Styles.CellXfs.Xf[style].NumFmtID = &c.format
			book.Styles.NumFmts = nil
		}
		must(0, book.SetCellStyle("Sheet1", "B2", "B2", style))
		got, err := readRows(t, Source{Path: "a.xlsx", Locale: c.locale}, must(book.WriteToBuffer()).String())
		want := []string{fmt.Sprintf(`a@example.com {"name":"%s"}`, c.want)}
		if err != nil || !slices.Equal(got, want) {
			t.Errorf("format %d in %q: got %q, want %q; error: %v", c.format, c.locale, got, c.want, err)
		}
		must(0, book.Close())
	}
}
