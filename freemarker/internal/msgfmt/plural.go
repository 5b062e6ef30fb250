package msgfmt

import (
	"errors"
	"fmt"
	"regexp"
	"strconv"
	"strings"

	"golang.org/x/text/feature/plural"
	"golang.org/x/text/language"

	"github.com/mailpool/mailpool/freemarker/internal/decimal"
)

// Plural is the style of an argument such as {0, plural, offset:1 =0 {nobody} one {# guest} other {# guests}}.
type Plural struct {
	offset decimal.Number
	exact  []exactCase
	forms  map[plural.Form]string
}

type exactCase struct {
	number  decimal.Number
	message string
}

var pluralForms = map[string]plural.Form{
	"zero": plural.Zero, "one": plural.One, "two": plural.Two,
	"few": plural.Few, "many": plural.Many, "other": plural.Other,
}

var (
	pluralStart  = regexp.MustCompile(`^\{\d+,\s*(?i:plural)\s*,`)
	pluralOffset = regexp.MustCompile(`^\s*offset:\s*([^\s={]*)`)
)

func parsePlural(style string, icu bool) (*Plural, error) {
	cases := &Plural{forms: map[plural.Form]string{}}
	match := pluralOffset.FindStringSubmatch(style)
	if match != nil {
		offset, err := parseFinite(match[1])
		if err != nil {
			return nil, err
		}
		cases.offset = offset
		style = style[len(match[0]):]
	}
	for strings.TrimSpace(style) != "" {
		start := strings.IndexByte(style, '{')
		if start < 0 {
			return nil, errors.New("a plural must be written as in {0, plural, one {# day} other {# days}}")
		}
		length := closingBrace(style[start:], "|#", icu)
		if length < 0 {
			return nil, errUnclosed
		}
		if err := cases.addCase(strings.TrimSpace(style[:start]), style[start+1:start+length]); err != nil {
			return nil, err
		}
		style = style[start+length+1:]
	}
	if _, ok := cases.forms[plural.Other]; !ok {
		return nil, errors.New("a plural needs the case other {…}")
	}
	return cases, nil
}

func (p *Plural) addCase(selector, message string) error {
	if digits, ok := strings.CutPrefix(selector, "="); ok {
		number, err := parseFinite(digits)
		p.exact = append(p.exact, exactCase{number, message})
		return err
	}
	form, ok := pluralForms[selector]
	if !ok {
		return fmt.Errorf("the case %.40q of a plural is not zero, one, two, few, many, other or such as =0", selector)
	}
	if _, again := p.forms[form]; again {
		return fmt.Errorf("a plural has the case %s twice", selector)
	}
	p.forms[form] = message
	return nil
}

func parseFinite(text string) (decimal.Number, error) {
	n, err := decimal.Parse(text)
	if err != nil || n.IsNaN() || n.IsInf() {
		return n, fmt.Errorf("%.40q in a plural is not a number", text)
	}
	return n, nil
}

// shownDecimals is how many decimals # prints at most. The form must agree with what is printed.
const shownDecimals = 3

// Choose returns the message for n in a locale, for [ParseCase], and the count that # stands for in it.
// As in ICU, an exact case is compared with n, and the others with n less the offset.
func (p *Plural) Choose(n decimal.Number, locale string) (message string, count decimal.Number, err error) {
	count, err = n.Sub(p.offset)
	if err != nil {
		return "", count, err
	}
	for _, c := range p.exact {
		if c.number.Cmp(n) == 0 {
			return c.message, count, nil
		}
	}
	whole, fraction := count.Round(shownDecimals, decimal.HalfEven).Digits()
	decimals, digits := len(fraction), pluralOperand(fraction)
	form := plural.Cardinal.MatchPlural(language.Make(locale), pluralOperand(whole), decimals, decimals, digits, digits)
	if message, ok := p.forms[form]; ok {
		return message, count, nil
	}
	return p.forms[plural.Other], count, nil
}

// pluralOperand converts digits to the int that the plural rules take. It shortens a long number to one that
// every rule treats alike: that is still large, and ends in the same digits.
func pluralOperand(digits string) int {
	const kept = 7
	if len(digits) > kept {
		digits = "1" + digits[len(digits)-kept:]
	}
	n, _ := strconv.Atoi(digits) // an empty string gives 0, as it should
	return n
}
