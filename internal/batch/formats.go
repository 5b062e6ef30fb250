package batch

import (
	"regexp"
	"strings"
	"unicode"
	"unicode/utf8"

	"github.com/xuri/excelize/v2"
	"golang.org/x/text/currency"
	"golang.org/x/text/language"
	"golang.org/x/text/message"
	"golang.org/x/text/width"
)

// A workbook names a built-in format only by its number, and Excel shows many of those as the reader's region
// writes them. Number 55 is a time of day in China, and a month in Japan. The file does not say where it is from,
// so the locale decides. Where that has no such format, the cell is shown in ISO 8601.

const (
	isoDate = "yyyy-mm-dd"
	isoTime = "hh:mm:ss"
	// isoMoment is for a format that is a date in some regions, and a time in others. See shortenMoment.
	isoMoment = `"` + momentMark + `"` + isoDate + " " + isoTime
	// momentMark is a character for private use, which no cell starts with by itself.
	momentMark = "\uE000"
)

type region struct {
	tag      language.Tag
	language string
	culture  excelize.CultureName // unknown, unless it is Chinese or Japanese
}

// regionOf returns the region of a locale such as ja-JP or zh_CN.
func regionOf(locale string) region {
	// Java writes a script after a #. If a tag is partly wrong, language.Make keeps what it can of it.
	locale, _, _ = strings.Cut(locale, "_#")
	tag := language.Make(locale)
	if tag == language.Und {
		tag = language.AmericanEnglish
	}
	base, _ := tag.Base()
	script, _ := tag.Script()
	r := region{tag: tag, language: base.String()}
	switch {
	case r.language == "zh" && script.String() == "Hant":
		r.culture = excelize.CultureNameZhTW
	case r.language == "zh":
		r.culture = excelize.CultureNameZhCN
	case r.language == "ja":
		r.culture = excelize.CultureNameJaJP
	}
	return r
}

// options returns the patterns for the formats that stand for the system's short date, long date and time.
func (r region) options() excelize.Options {
	options := excelize.Options{ShortDatePattern: isoDate, CultureInfo: r.culture}
	switch r.language {
	case "en": // the file has an English pattern for these
	case "zh", "ja":
		options.LongDatePattern = `yyyy"年"m"月"d"日"`
	case "ko":
		options.LongDatePattern = `yyyy"년" m"월" d"일"`
	default:
		options.LongDatePattern = isoDate
		options.LongTimePattern = isoTime
	}
	return options
}

// formats returns, by number, the codes of the built-in formats that excelize lacks, or gets wrong for this region.
func (r region) formats() map[int]string {
	codes := map[int]string{}
	define := func(code string, numbers ...int) {
		for _, number := range numbers {
			codes[number] = code
		}
	}
	define(r.money("#,##0"), 5, 6, 42)
	define(r.money("#,##0.00"), 7, 8, 44)

	// These are Thai.
	define("0", 59)
	define("0.00", 60)
	define("#,##0", 61)
	define("#,##0.00", 62)
	define("0%", 67)
	define("0.00%", 68)
	define("# ?/?", 69)
	define("# ??/??", 70)
	define(isoDate, 71, 72, 73, 81)
	define("yyyy-mm", 74)
	define("hh:mm", 75)
	define(isoTime, 76)
	define(isoDate+" hh:mm", 77)
	define("mm:ss", 78)
	define("[h]:mm:ss", 79)
	define("mm:ss.0", 80)

	if r.culture != excelize.CultureNameUnknown {
		return codes
	}
	if r.language == "ko" { // excelize's Korean would count every year from 2333 BC
		define(`yyyy"年" mm"月" dd"日"`, 27, 36, 50, 57)
		define("mm-dd", 28, 29, 51, 54, 58)
		define(isoDate, 30, 34, 35, 52, 53, 55, 56)
		define(`yyyy"년" mm"월" dd"일"`, 31)
		define(`h"시" mm"분"`, 32)
		define(`h"시" mm"분" ss"초"`, 33)
		return codes
	}
	define(isoDate, 27, 28, 29, 30, 31, 36, 50, 51, 54, 57, 58)
	define("hh:mm", 32)
	define(isoTime, 33)
	define(isoMoment, 34, 35, 52, 53, 55, 56)
	if r.language != "en" { // these name the month
		define(isoDate, 15, 16)
		define("yyyy-mm", 17)
	}
	return codes
}

// money puts the symbol of the region's currency before a number's format.
func (r region) money(number string) string {
	unit, _ := currency.FromTag(r.tag)
	symbol := width.Fold.String(message.NewPrinter(r.tag).Sprint(currency.Symbol(unit)))
	last, _ := utf8.DecodeLastRuneInString(symbol)
	if unicode.IsLetter(last) {
		symbol += " "
	}
	amount := `"` + symbol + `"` + number
	if unit == currency.USD {
		return amount + `;\(` + amount + `\)`
	}
	return amount + `;\-` + amount
}

// defineFormats adds format codes to an open workbook. A code that the file defines itself comes first, and so wins.
func defineFormats(book *excelize.File, codes map[int]string) {
	if book.Styles == nil {
		return
	}
	if book.Styles.NumFmts == nil {
		book.Styles.NumFmts = newLike(book.Styles.NumFmts)
	}
	formats := book.Styles.NumFmts
	for number, code := range codes {
		format := newElement(formats.NumFmt)
		format.NumFmtID = number
		format.FormatCode = code
		formats.NumFmt = append(formats.NumFmt, format)
	}
}

// newLike and newElement make values of excelize's types, whose fields are exported but whose names are not.
func newLike[T any](*T) *T      { return new(T) }
func newElement[T any]([]*T) *T { return new(T) }

// dayZero matches the date of a cell that holds only a time, in both of Excel's calendars.
var dayZero = regexp.MustCompile(`^(?:1899-12-3[01]|1900-01-00|1904-01-01) `)

// shortenMoment shortens a cell in the format isoMoment: to its date at midnight, or to its time if it has no date.
func shortenMoment(cell string) string {
	moment, marked := strings.CutPrefix(cell, momentMark)
	if !marked {
		return cell
	}
	return strings.TrimSuffix(dayZero.ReplaceAllString(moment, ""), " 00:00:00")
}
