package numfmt

import (
	"strconv"
	"strings"
	"unicode/utf8"

	"github.com/mailpool/mailpool/freemarker/internal/decimal"
)

// Format returns n as text.
func (f *Format) Format(n decimal.Number) string {
	if n.IsNaN() {
		return f.nan
	}
	if f.multiplier != 1 {
		// Only an infinity or a number at the limit of length fails, and stays as it is.
		product, err := n.MulExact(decimal.Int(f.multiplier))
		if err == nil {
			n = product
		}
	}
	around := f.positive
	if n.Sign() < 0 {
		around = f.negative
	}
	out := append(make([]byte, 0, 64), around.prefix...)
	switch {
	case n.IsInf():
		out = append(out, f.infinity...)
	case f.exponentDigits > 0:
		out = f.appendScientific(out, n)
	default:
		out = f.appendFixed(out, n)
	}
	return string(append(out, around.suffix...))
}

func (f *Format) appendFixed(out []byte, n decimal.Number) []byte {
	whole, fraction := n.Round(f.maxDecimals, f.rounding).Digits()
	whole = zeros(f.minWhole-len(whole)) + whole
	fraction += zeros(f.minDecimals - len(fraction))
	if whole == "" && fraction == "" {
		whole = "0"
	}
	for f.groupSize > 0 && len(whole) > f.groupSize {
		group := (len(whole)-1)%f.groupSize + 1
		out = append(f.appendDigits(out, whole[:group]), f.grouping...)
		whole = whole[group:]
	}
	return f.appendAroundPoint(out, whole, fraction)
}

func (f *Format) appendScientific(out []byte, n decimal.Number) []byte {
	_, magnitude := significand(n)
	digits, carried := significand(n.Shift(-magnitude).Round(f.maxWhole+f.maxDecimals, f.rounding))
	magnitude += carried

	wholeDigits := f.minWhole
	step := f.maxWhole
	if step > 1 && step > f.minWhole {
		// In engineering notation the exponent is a multiple of step.
		wholeDigits = ((magnitude-1)%step+step)%step + 1
		if digits == "" {
			wholeDigits = 1
		}
	}
	exponent := magnitude - wholeDigits
	if digits == "" {
		exponent = 0
	}
	digits += zeros(max(wholeDigits, f.minWhole+f.minDecimals) - len(digits))
	out = append(f.appendAroundPoint(out, digits[:wholeDigits], digits[wholeDigits:]), f.exponent...)
	if exponent < 0 {
		out = append(out, f.minus...)
	}
	power := strconv.Itoa(max(exponent, -exponent))
	return f.appendDigits(out, zeros(f.exponentDigits-len(power))+power)
}

// significand returns digits and a magnitude such that |n| is 0.digits × 10^magnitude.
func significand(n decimal.Number) (digits string, magnitude int) {
	whole, fraction := n.Digits()
	digits = strings.TrimLeft(whole+fraction, "0")
	return strings.TrimRight(digits, "0"), len(digits) - len(fraction)
}

func (f *Format) appendAroundPoint(out []byte, whole, fraction string) []byte {
	out = f.appendDigits(out, whole)
	if fraction != "" || f.alwaysShowsPoint {
		out = append(out, f.point...)
	}
	return f.appendDigits(out, fraction)
}

func (f *Format) appendDigits(out []byte, digits string) []byte {
	for _, digit := range digits {
		out = utf8.AppendRune(out, f.zero+digit-'0')
	}
	return out
}

func zeros(n int) string { return strings.Repeat("0", max(n, 0)) }
