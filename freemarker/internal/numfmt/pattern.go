// Package numfmt formats numbers as Java's DecimalFormat does.
package numfmt

import (
	"cmp"
	"errors"
	"fmt"
	"regexp"
	"strconv"
	"strings"
	"unicode/utf8"

	"github.com/mailpool/mailpool/freemarker/internal/decimal"
	"github.com/mailpool/mailpool/freemarker/internal/locale"
)

// Format is a compiled pattern. It is safe for concurrent use.
type Format struct {
	positive, negative affixes

	minWhole, maxWhole       int // maxWhole only matters with an exponent
	minDecimals, maxDecimals int
	groupSize                int
	exponentDigits           int
	alwaysShowsPoint         bool

	multiplier int64
	rounding   decimal.Rounding
	symbols
}

// affixes are the texts before and after a number's digits.
type affixes struct{ prefix, suffix string }

type symbols struct {
	point, grouping, minus, exponent string
	percent, perMille, infinity, nan string
	currencySymbol, currencyCode     string
	zero                             rune
}

// Computer is the format of ?c.
var Computer = &Format{
	negative: affixes{prefix: "-"}, minWhole: 1, maxDecimals: 16, multiplier: 1, rounding: decimal.HalfEven,
	symbols: symbols{point: ".", infinity: "INF", nan: "NaN", zero: '0'},
}

// New compiles a value of the number_format setting: number, currency, percent, computer or a
// pattern, which may have FreeMarker's options after a second semicolon.
func New(format string, loc locale.Locale) (*Format, error) {
	pattern := format
	switch format {
	case "computer":
		return Computer, nil
	case "number":
		pattern = "#,##0.###"
	case "":
		pattern = ",##0." + strings.Repeat("#", 340)
	case "currency":
		pattern = loc.CurrencyPattern
	case "percent":
		pattern = loc.PercentPattern
	}
	result, err := compile(pattern, loc)
	if err != nil {
		return nil, fmt.Errorf("bad number format %.60q: %w", format, err)
	}
	if format == "" {
		result.minWhole = 0 // which no pattern with optional decimals can say
	}
	return result, nil
}

func compile(pattern string, loc locale.Locale) (*Format, error) {
	if len(pattern) > 1 && pattern[0] == '@' && strings.ToLower(pattern[1:2]) != strings.ToUpper(pattern[1:2]) {
		return nil, fmt.Errorf("%w: custom formats are Java code", errors.ErrUnsupported)
	}
	result := &Format{multiplier: 1, rounding: decimal.HalfEven, symbols: symbols{
		point: loc.Decimal, grouping: loc.Grouping, minus: loc.Minus, exponent: loc.Exponent,
		percent: "%", perMille: "‰", infinity: "∞", nan: "NaN",
		currencySymbol: loc.CurrencySymbol, currencyCode: loc.CurrencyCode, zero: '0',
	}}
	if strings.Contains(pattern, "¤") {
		result.point, result.grouping = loc.MoneyDecimal, loc.MoneyGrouping
	}
	positive, rest := cutSection(pattern)
	negative, options := cutSection(rest)
	multiplier, err := result.applyOptions(options)
	if err != nil {
		return nil, err
	}
	var digits string
	result.positive, digits, err = result.split(positive)
	if err != nil {
		return nil, err
	}
	multiplier = cmp.Or(multiplier, result.multiplier)
	result.multiplier = 1
	result.negative, _, err = result.split(negative)
	if err != nil {
		return nil, err
	}
	if negative == "" || result.negative == result.positive {
		result.negative = affixes{result.minus + result.positive.prefix, result.positive.suffix}
	}
	result.multiplier = multiplier
	return result, result.applyDigits(digits)
}

// cutSection cuts at the first semicolon that is not quoted.
func cutSection(pattern string) (section, rest string) {
	quoted := false
	for i, c := range pattern {
		quoted = quoted != (c == '\'')
		if c == ';' && !quoted {
			return pattern[:i], pattern[i+1:]
		}
	}
	return pattern, ""
}

// split separates the digits of a section from the text around them. A % or a ‰ in that text sets f.multiplier.
func (f *Format) split(section string) (around affixes, digits string, err error) {
	var prefix, suffix, body strings.Builder
	affix := &prefix
	quoted := false
	afterDigit := false
	for section != "" {
		char, size := utf8.DecodeRuneInString(section)
		isDigit := !quoted && (strings.ContainsRune("#0,.", char) || char == 'E' && afterDigit)
		switch {
		case isDigit:
			body.WriteRune(char)
			affix = &suffix
		case strings.HasPrefix(section, "''"):
			affix.WriteByte('\'')
			size = 2
		case char == '\'':
			quoted = !quoted
		case quoted:
			affix.WriteRune(char)
		case strings.HasPrefix(section, "¤¤"):
			affix.WriteString(f.currencyCode)
			size *= 2
		case char == '¤':
			affix.WriteString(f.currencySymbol)
		case char == '-':
			affix.WriteString(f.minus)
		case (char == '%' || char == '‰') && f.multiplier != 1:
			return around, "", errors.New("it has more than one % or ‰")
		case char == '%':
			affix.WriteString(f.percent)
			f.multiplier = 100
		case char == '‰':
			affix.WriteString(f.perMille)
			f.multiplier = 1000
		default:
			affix.WriteRune(char)
		}
		section = section[size:]
		afterDigit = isDigit
	}
	if quoted {
		return around, "", errors.New("a quote is never closed")
	}
	return affixes{prefix.String(), suffix.String()}, body.String(), nil
}

var digitsPattern = regexp.MustCompile(`^(?:#*0*(?:\.#*)?|#*0*\.0+#*)$`)

// applyDigits reads the part of a pattern that lays out the digits, such as #,##0.00.
func (f *Format) applyDigits(digits string) error {
	digits, exponent, hasExponent := strings.Cut(digits, "E")
	whole, _, _ := strings.Cut(digits, ".")
	comma := strings.LastIndexByte(digits, ',')
	if comma >= 0 {
		f.groupSize = len(whole) - comma - 1
		if f.groupSize <= 0 {
			return errors.New("a comma must have digits after it, before the point")
		}
	}
	digits = strings.ReplaceAll(digits, ",", "")
	badExponent := hasExponent && (exponent == "" || strings.Trim(exponent, "0") != "")
	if !digitsPattern.MatchString(digits) || badExponent {
		return errors.New("its digits must go as in #,##0.0# or 0.0#E0")
	}
	whole, fraction, hasPoint := strings.Cut(digits, ".")
	f.minWhole, f.maxWhole = strings.Count(whole, "0"), len(whole)
	f.minDecimals, f.maxDecimals = strings.Count(fraction, "0"), len(fraction)
	f.exponentDigits = len(exponent)
	f.alwaysShowsPoint = hasPoint && (whole == "" || fraction == "")
	// With a point and no 0, the # next to the point counts as one.
	switch {
	case !hasPoint || strings.Contains(digits, "0"):
	case whole != "":
		f.minWhole = 1
	case fraction != "":
		f.minDecimals = 1
	}
	return nil
}

var (
	optionPattern = regexp.MustCompile(`^\s*(\w+)\s*=\s*('(?:[^']|'')*'|"(?:[^"]|"")*"|[^\s,]+)\s*,?\s*`)

	roundings = map[string]decimal.Rounding{
		"up": decimal.Up, "down": decimal.Down, "ceiling": decimal.Ceiling, "floor": decimal.Floor,
		"halfUp": decimal.HalfUp, "halfDown": decimal.HalfDown, "halfEven": decimal.HalfEven,
	}

	currencySymbols = map[string]string{
		"USD": "$",
		"EUR": "€",
		"GBP": "£",
		"JPY": "¥",
		"CNY": "CN¥",
		"KRW": "₩",
		"INR": "₹",
	}
)

// applyOptions reads options such as roundingMode=halfUp. It returns the multiplier, or 0.
func (f *Format) applyOptions(options string) (multiplier int64, err error) {
	texts := map[string]*string{
		"decimalSeparator": &f.point, "monetaryDecimalSeparator": &f.point, "groupingSeparator": &f.grouping,
		"exponentSeparator": &f.exponent, "minusSign": &f.minus, "infinity": &f.infinity, "nan": &f.nan,
		"percent": &f.percent, "perMill": &f.perMille, "currencySymbol": &f.currencySymbol,
	}
	for strings.TrimSpace(options) != "" {
		match := optionPattern.FindStringSubmatch(options)
		if match == nil {
			return 0, errors.New("its options must be written name=value")
		}
		name, value := match[1], match[2]
		quote := value[:1]
		if len(value) > 1 && (quote == "'" || quote == `"`) {
			value = strings.ReplaceAll(value[1:len(value)-1], quote+quote, quote)
		}
		switch {
		case texts[name] != nil && len(value) <= 40:
			*texts[name] = value
		case name == "roundingMode" && roundings[value] != "":
			f.rounding = roundings[value]
		case name == "zeroDigit" && utf8.RuneCountInString(value) == 1:
			f.zero, _ = utf8.DecodeRuneInString(value)
		case name == "currencyCode" && len(value) == 3:
			if value != f.currencyCode && !strings.Contains(options, "currencySymbol") {
				f.currencySymbol = cmp.Or(currencySymbols[value], value)
			}
			f.currencyCode = value
		case name == "multiplier" || name == "multipier": // FreeMarker accepts both
			multiplier, err = strconv.ParseInt(value, 10, 32)
			if err != nil {
				return 0, err
			}
		default:
			return 0, fmt.Errorf("%s=%.40s is not a known option", name, value)
		}
		options = options[len(match[0]):]
	}
	return multiplier, nil
}
