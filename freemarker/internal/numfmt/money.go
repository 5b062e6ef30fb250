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

// NewMoney takes a code of ISO 4217, in any letter case.
func NewMoney(code string, l locale.Locale) (Money, error) {
	upper := strings.ToUpper(code)
	symbol, known := currencySymbol(upper, l)
	if !known {
		return Money{}, fmt.Errorf("%.20q is not the code of a currency, such as EUR or USD", code)
	}
	data := *l.Data
	data.CurrencySymbol, data.CurrencyCode = symbol, upper
	l.Data = &data
	f, err := compile(l.CurrencyPattern, l)
	if err != nil {
		return Money{}, err
	}
	f.minDecimals = decimalsOf(upper)
	f.maxDecimals = f.minDecimals
	f.positive = f.positive.spaced()
	f.negative = f.negative.spaced()
	return Money{f}, nil
}

// Format rounds first, so that an amount which rounds to nothing has no minus sign.
func (m Money) Format(amount decimal.Number) string {
	return m.format.Format(amount.Round(m.format.maxDecimals, m.format.rounding))
}

func currencySymbol(code string, l locale.Locale) (symbol string, known bool) {
	unit, err := currency.ParseISO(code)
	switch {
	case err != nil || unit == currency.XXX:
		return code, slices.Contains(newerCurrencies, code)
	case code == l.CurrencyCode && !l.Borrowed:
		return l.CurrencySymbol, true
	}
	tag := language.English
	if !l.Borrowed {
		tag = language.Make(l.WithScript())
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
	if last, _ := utf8.DecodeLastRuneInString(a.prefix); unicode.IsLetter(last) {
		a.prefix += noBreakSpace
	}
	if first, _ := utf8.DecodeRuneInString(a.suffix); unicode.IsLetter(first) {
		a.suffix = noBreakSpace + a.suffix
	}
	return a
}
