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
func New(format string, l locale.Locale) (*Format, error) {
	pattern := format
	switch format {
	case "computer":
		return Computer, nil
	case "number":
		pattern = "#,##0.###"
	case "":
		pattern = ",##0." + strings.Repeat("#", 340)
	case "currency":
		pattern = l.CurrencyPattern
	case "percent":
		pattern = l.PercentPattern
	}
	f, err := compile(pattern, l)
	if err != nil {
		return nil, fmt.Errorf("bad number format %.60q: %w", format, err)
	}
	if format == "" {
		f.minWhole = 0 // which no pattern with optional decimals can say
	}
	return f, nil
}

func compile(pattern string, l locale.Locale) (*Format, error) {
	if len(pattern) > 1 && pattern[0] == '@' && strings.ToLower(pattern[1:2]) != strings.ToUpper(pattern[1:2]) {
		return nil, fmt.Errorf("%w: custom formats are Java code", errors.ErrUnsupported)
	}
	f := &Format{multiplier: 1, rounding: decimal.HalfEven, symbols: symbols{
		point: l.Decimal, grouping: l.Grouping, minus: l.Minus, exponent: l.Exponent,
		percent: "%", perMille: "‰", infinity: "∞", nan: "NaN",
		currencySymbol: l.CurrencySymbol, currencyCode: l.CurrencyCode, zero: '0',
	}}
	if strings.Contains(pattern, "¤") {
		f.point, f.grouping = l.MoneyDecimal, l.MoneyGrouping
	}
	positive, rest := cutSection(pattern)
	negative, options := cutSection(rest)
	multiplier, err := f.applyOptions(options)
	if err != nil {
		return nil, err
	}
	var digits string
	f.positive, digits, err = f.split(positive)
	if err != nil {
		return nil, err
	}
	multiplier = cmp.Or(multiplier, f.multiplier)
	f.multiplier = 1
	f.negative, _, err = f.split(negative)
	if err != nil {
		return nil, err
	}
	if negative == "" || f.negative == f.positive {
		f.negative = affixes{f.minus + f.positive.prefix, f.positive.suffix}
	}
	f.multiplier = multiplier
	return f, f.applyDigits(digits)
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

// split parts the digits of a section from the text around them.
func (f *Format) split(section string) (a affixes, digits string, err error) {
	var prefix, suffix, body strings.Builder
	affix, quoted, afterDigit := &prefix, false, false
	for section != "" {
		c, size := utf8.DecodeRuneInString(section)
		isDigit := !quoted && (strings.ContainsRune("#0,.", c) || c == 'E' && afterDigit)
		switch {
		case isDigit:
			body.WriteRune(c)
			affix = &suffix
		case strings.HasPrefix(section, "''"):
			affix.WriteByte('\'')
			size = 2
		case c == '\'':
			quoted = !quoted
		case quoted:
			affix.WriteRune(c)
		case strings.HasPrefix(section, "¤¤"):
			affix.WriteString(f.currencyCode)
			size *= 2
		case c == '¤':
			affix.WriteString(f.currencySymbol)
		case c == '-':
			affix.WriteString(f.minus)
		case (c == '%' || c == '‰') && f.multiplier != 1:
			return a, "", errors.New("it has more than one % or ‰")
		case c == '%':
			affix.WriteString(f.percent)
			f.multiplier = 100
		case c == '‰':
			affix.WriteString(f.perMille)
			f.multiplier = 1000
		default:
			affix.WriteRune(c)
		}
		section, afterDigit = section[size:], isDigit
	}
	if quoted {
		return a, "", errors.New("a quote is never closed")
	}
	return affixes{prefix.String(), suffix.String()}, body.String(), nil
}

var digitsPattern = regexp.MustCompile(`^(?:#*0*(?:\.#*)?|#*0*\.0+#*)$`)

func (f *Format) applyDigits(digits string) error {
	digits, exponent, hasExponent := strings.Cut(digits, "E")
	whole, _, _ := strings.Cut(digits, ".")
	if comma := strings.LastIndexByte(digits, ','); comma >= 0 {
		f.groupSize = len(whole) - comma - 1
		if f.groupSize <= 0 {
			return errors.New("a comma must have digits after it, before the point")
		}
	}
	digits = strings.ReplaceAll(digits, ",", "")
	if !digitsPattern.MatchString(digits) || hasExponent && (exponent == "" || strings.Trim(exponent, "0") != "") {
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
		if quote := value[:1]; len(value) > 1 && (quote == "'" || quote == `"`) {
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
