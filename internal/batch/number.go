package batch

import (
	"math"
	"math/big"
	"regexp"
	"strconv"
	"strings"
)

var (
	wholeNumber = regexp.MustCompile(`^-?\d{1,15}$`)
	// rounded matches an amount or a percentage, and captures its digits.
	rounded = regexp.MustCompile(`^[^\d@]*(?:(\d[\d,]*\.\d+)[^\d@]*|(\d[\d,]*) ?%\)?)$`)
)

// correctNumber returns a cell's text as Excel shows it, given excelize's text and the stored value.
func correctNumber(shown, value string) string {
	if strings.Contains(shown, "E+") && wholeNumber.MatchString(value) {
		return value // as in a column that is wide enough
	}
	match := rounded.FindStringSubmatch(shown)
	number, err := strconv.ParseFloat(value, 64)
	if match == nil || err != nil {
		return shown
	}
	if strings.Contains(shown, "%") {
		number *= 100
	}
	// Excel rounds 15 decimal digits, and a half upwards. excelize rounds the binary value, so 1.005 gives 1.00.
	digits := match[1] + match[2]
	whole, fraction, _ := strings.Cut(strings.ReplaceAll(digits, ",", ""), ".")
	half, _ := new(big.Rat).SetString(whole + "." + fraction + "5") // the pattern makes it a number
	decimal := strconv.FormatFloat(math.Abs(number), 'g', 15, 64)
	exact, ok := new(big.Rat).SetString(decimal)
	if !ok || exact.Cmp(half) != 0 {
		return shown
	}
	return strings.Replace(shown, digits, increment(digits), 1)
}

// increment adds one in the last place, and leaves the separators where they are.
func increment(digits string) string {
	text := []byte(digits)
	for i := len(text) - 1; i >= 0; i-- {
		switch text[i] {
		case '.', ',':
		case '9':
			text[i] = '0'
		default:
			text[i]++
			return string(text)
		}
	}
	return "1" + string(text)
}
