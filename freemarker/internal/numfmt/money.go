package numfmt

import (
	"fmt"
	"slices"
	"strings"
	"unicode"
	"unicode/utf8"

	"golang.org/x/text/currency"
	"golang.org/x/text/language"
	"golang.org/x/text/message"

	"github.com/mailpool/mailpool/freemarker/internal/decimal"
	"github.com/mailpool/mailpool/freemarker/internal/locale"
)

// newerCurrencies are the codes of ISO 4217 that package currency does not know.
var newerCurrencies = strings.Fields("MRU SLE UYW VED VES XCG ZWG")

// currenciesByDecimals lists the currencies whose minor unit in ISO 4217 is not a hundredth.
// Package currency gives CLDR's digits instead, which would round away cents that a customer was charged.
var currenciesByDecimals = map[int][]string{
	0: strings.Fields("BIF CLP DJF GNF ISK JPY KMF KRW PYG RWF UGX UYI VND VUV XAF XOF XPF"),
	3: strings.Fields("BHD IQD JOD KWD LYD OMR TND"),
	4: strings.Fields("CLF UYW"),
}

// Money writes amounts of one currency in one locale. It is safe for concurrent use.
type Money struct{ format *Format }

// NewMoney returns the format of a currency in a locale. code is from ISO 4217, in any letter case.
func NewMoney(code string, loc locale.Locale) (Money, error) {
	upper := strings.ToUpper(code)
	symbol, known := currencySymbol(upper, loc)
	if !known {
		return Money{}, fmt.Errorf("%.20q is not the code of a currency, such as EUR or USD", code)
	}
	data := *loc.Data
	data.CurrencySymbol, data.CurrencyCode = symbol, upper
	loc.Data = &data
	result, err := compile(loc.CurrencyPattern, loc)
	if err != nil {
		return Money{}, err
	}
	result.minDecimals = decimalsOf(upper)
	result.maxDecimals = result.minDecimals
	result.positive = result.positive.spaced()
	result.negative = result.negative.spaced()
	return Money{result}, nil
}

// Format returns an amount as text. It rounds first, so that an amount that rounds to zero has no minus sign.
func (m Money) Format(amount decimal.Number) string {
	return m.format.Format(amount.Round(m.format.maxDecimals, m.format.rounding))
}

func currencySymbol(code string, loc locale.Locale) (symbol string, known bool) {
	unit, err := currency.ParseISO(code)
	switch {
	case err != nil || unit == currency.XXX:
		return code, slices.Contains(newerCurrencies, code)
	case code == loc.CurrencyCode && !loc.Borrowed:
		return loc.CurrencySymbol, true
	}
	tag := language.English
	if !loc.Borrowed {
		tag = language.Make(loc.WithScript())
	}
	return message.NewPrinter(tag).Sprint(currency.Symbol(unit)), true
}

func decimalsOf(code string) int {
	for decimals, codes := range currenciesByDecimals {
		if slices.Contains(codes, code) {
			return decimals
		}
	}
	return 2
}

// spaced keeps a symbol that is made of letters from touching the digits, as CLDR does: CHF 5.00, but $5.00.
func (a affixes) spaced() affixes {
	const noBreakSpace = "\u00a0"
	last, _ := utf8.DecodeLastRuneInString(a.prefix)
	if unicode.IsLetter(last) {
		a.prefix += noBreakSpace
	}
	first, _ := utf8.DecodeRuneInString(a.suffix)
	if unicode.IsLetter(first) {
		a.suffix = noBreakSpace + a.suffix
	}
	return a
}
