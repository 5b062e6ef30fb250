// Package decimal does arithmetic as FreeMarker does with Java's BigDecimal.
//
// The digits are cockroachdb/apd's work. This package adds what that library cannot be told to do:
// it rounds to a number of decimals, where apd rounds to a number of significant digits, it
// bounds the length of a number, and it keeps small integers off the heap.
package decimal

import (
	"cmp"
	"errors"
	"fmt"
	"math"
	"math/big"
	"strconv"
	"strings"

	"github.com/cockroachdb/apd/v3"
)

const (
	// MaxDigits limits a number's digits on either side of the point, and so the cost of arithmetic.
	MaxDigits = 1000

	// scale is how many decimals a product keeps at most, and a quotient at least.
	scale = 12
)

// Errors of parsing and arithmetic.
var (
	ErrTooLong      = fmt.Errorf("a number has more than %d digits", MaxDigits)
	ErrSyntax       = errors.New("not a number")
	ErrDivideByZero = errors.New("division by zero")
	ErrNotFinite    = errors.New("cannot calculate with infinity or NaN")
)

// Rounding is a way to drop digits.
type Rounding = apd.Rounder

// The roundings, named as in Java.
const (
	Up       = apd.RoundUp
	Down     = apd.RoundDown
	Ceiling  = apd.RoundCeiling
	Floor    = apd.RoundFloor
	HalfUp   = apd.RoundHalfUp
	HalfDown = apd.RoundHalfDown
	HalfEven = apd.RoundHalfEven
)

// Number is an immutable decimal number, an infinity or NaN. The zero value is 0.
type Number struct {
	small int64        // the value, when big is nil
	big   *apd.Decimal // never changed once set
}

// Int returns n as a Number.
func Int(n int64) Number { return Number{small: n} }

// Float returns the shortest decimal that rounds to f, a float of the given size in bits.
func Float(f float64, bits int) Number {
	switch {
	case math.IsNaN(f):
		return Number{big: &apd.Decimal{Form: apd.NaN}}
	case math.IsInf(f, 0):
		return Number{big: &apd.Decimal{Form: apd.Infinite, Negative: f < 0}}
	}
	n, _ := Parse(strconv.FormatFloat(f, 'f', -1, bits)) // no float is too long
	return n
}

// Parse reads a finite number such as -1.50 or 2e3.
func Parse(text string) (Number, error) {
	if len(text) > 2*MaxDigits+2 {
		return Number{}, ErrTooLong
	}
	mantissa := text
	exponent := int64(0)
	e := strings.IndexAny(text, "eE")
	if e >= 0 {
		var err error
		mantissa = text[:e]
		exponent, err = strconv.ParseInt(text[e+1:], 10, 16)
		if errors.Is(err, strconv.ErrSyntax) {
			return Number{}, ErrSyntax
		}
	}
	whole, fraction, _ := strings.Cut(mantissa, ".")
	if strings.ContainsAny(fraction, "+-") {
		return Number{}, ErrSyntax
	}
	exponent -= int64(len(fraction))
	digits := whole + fraction
	n, err := strconv.ParseInt(digits, 10, 64)
	if err == nil {
		if exponent == 0 {
			return Int(n), nil
		}
		return checked(apd.New(n, int32(exponent)))
	}
	coefficient, ok := new(apd.BigInt).SetString(digits, 10)
	if !ok {
		return Number{}, ErrSyntax
	}
	return checked(apd.NewWithBigInt(coefficient, int32(exponent)))
}

// checked returns a finite d as a Number, or ErrTooLong. The caller must not change d afterwards.
func checked(d *apd.Decimal) (Number, error) {
	if d.NumDigits()+int64(d.Exponent) > MaxDigits || d.Exponent < -MaxDigits {
		return Number{}, ErrTooLong
	}
	return fromDecimal(d), nil
}

// fromDecimal returns d as a Number, in the small form if it fits. The caller must not change d afterwards.
func fromDecimal(d *apd.Decimal) Number {
	if d.Exponent == 0 && d.Coeff.IsInt64() {
		return Int(int64(d.Sign()) * d.Coeff.Int64())
	}
	d.Negative = d.Negative && !d.IsZero()
	return Number{big: d}
}

func (n Number) decimal() *apd.Decimal {
	if n.big == nil {
		return apd.New(n.small, 0)
	}
	return n.big
}

// Cost estimates the steps that one operation on n takes. It is 0 for a small integer.
func (n Number) Cost() int {
	if n.big == nil {
		return 0
	}
	return 2 + n.big.Coeff.BitLen()/16 + int(max(n.big.Exponent, -n.big.Exponent))/4
}

// IsNaN reports whether n is NaN.
func (n Number) IsNaN() bool { return n.big != nil && n.big.Form == apd.NaN }

// IsInf reports whether n is an infinity.
func (n Number) IsInf() bool { return n.big != nil && n.big.Form == apd.Infinite }

func (n Number) isFinite() bool { return n.big == nil || n.big.Form == apd.Finite }

// Sign returns -1, 0 or 1.
func (n Number) Sign() int {
	if n.big == nil {
		return cmp.Compare(n.small, 0)
	}
	return n.big.Sign()
}

// Cmp returns -1, 0 or 1 as n is less than, equal to or greater than m.
func (n Number) Cmp(m Number) int {
	if n.big == nil && m.big == nil {
		return cmp.Compare(n.small, m.small)
	}
	return n.decimal().Cmp(m.decimal())
}

// Neg returns -n.
func (n Number) Neg() Number {
	if n.big == nil && n.small != math.MinInt64 {
		return Int(-n.small)
	}
	return Number{big: new(apd.Decimal).Neg(n.decimal())}
}

// Add returns n + m.
func (n Number) Add(m Number) (Number, error) {
	sum := n.small + m.small
	overflows := (sum > n.small) != (m.small > 0)
	if n.big == nil && m.big == nil && !overflows {
		return Int(sum), nil
	}
	return exactly(apd.BaseContext.Add, n, m)
}

// Sub returns n - m.
func (n Number) Sub(m Number) (Number, error) { return n.Add(m.Neg()) }

// Mul returns n × m, rounded to 12 decimals.
func (n Number) Mul(m Number) (Number, error) {
	if n.big == nil && m.big == nil && n.small == int64(int32(n.small)) && m.small == int64(int32(m.small)) {
		return Int(n.small * m.small), nil
	}
	product, err := n.MulExact(m)
	return product.Round(scale, HalfUp), err
}

// MulExact returns n × m.
func (n Number) MulExact(m Number) (Number, error) { return exactly(apd.BaseContext.Mul, n, m) }

// exactly applies one of apd's operations without rounding.
func exactly(op func(d, x, y *apd.Decimal) (apd.Condition, error), n, m Number) (Number, error) {
	if !n.isFinite() || !m.isFinite() {
		return Number{}, ErrNotFinite
	}
	d := new(apd.Decimal)
	if _, err := op(d, n.decimal(), m.decimal()); err != nil {
		return Number{}, err
	}
	return checked(d)
}

// Div returns n ÷ m, rounded to 12 decimals, or to those of the operand that has more.
func (n Number) Div(m Number) (Number, error) {
	switch {
	case !n.isFinite() || !m.isFinite():
		return Number{}, ErrNotFinite
	case m.Sign() == 0:
		return Number{}, ErrDivideByZero
	case n.big == nil && m.big == nil && m.small > 0 && n.small%m.small == 0:
		return Int(n.small / m.small), nil
	}
	x, y := n.decimal(), m.decimal()
	exponent := min(-scale, x.Exponent, y.Exponent)
	dividend, divisor := &x.Coeff, &y.Coeff
	shift := x.Exponent - y.Exponent - exponent
	if shift >= 0 {
		dividend = new(apd.BigInt).Mul(dividend, powerOfTen(shift))
	} else {
		divisor = new(apd.BigInt).Mul(divisor, powerOfTen(-shift))
	}
	return checked(quotient(dividend, divisor, x.Negative != y.Negative, exponent, HalfUp))
}

// Mod returns the remainder of dividing the whole parts of n and m.
func (n Number) Mod(m Number) (Number, error) {
	if m.Int64() == 0 {
		return Number{}, ErrDivideByZero
	}
	return Int(n.Int64() % m.Int64()), nil
}

// Round returns n with at most the given number of decimals.
func (n Number) Round(decimals int, how Rounding) Number {
	if n.big == nil || !n.isFinite() || int(-n.big.Exponent) <= decimals {
		return n
	}
	divisor := powerOfTen(-n.big.Exponent - int32(decimals))
	return fromDecimal(quotient(&n.big.Coeff, divisor, n.big.Negative, int32(-decimals), how))
}

// Shift returns a finite n × 10^places.
func (n Number) Shift(places int) Number {
	d := new(apd.Decimal).Set(n.decimal())
	d.Exponent += int32(places)
	return fromDecimal(d)
}

// quotient divides two coefficients, and rounds the result to a whole coefficient with the given sign and exponent.
func quotient(dividend, divisor *apd.BigInt, negative bool, exponent int32, how Rounding) *apd.Decimal {
	result := &apd.Decimal{Negative: negative, Exponent: exponent}
	var remainder apd.BigInt
	result.Coeff.QuoRem(dividend, divisor, &remainder)
	if remainder.Sign() != 0 && how.ShouldAddOne(&result.Coeff, negative, remainder.Lsh(&remainder, 1).Cmp(divisor)) {
		result.Coeff.Add(&result.Coeff, apd.NewBigInt(1))
	}
	return result
}

func powerOfTen(n int32) *apd.BigInt {
	if n <= 18 {
		return apd.NewBigInt(int64(math.Pow10(int(n))))
	}
	return new(apd.BigInt).Exp(apd.NewBigInt(10), apd.NewBigInt(int64(n)), nil)
}

// Int64 drops the fraction and keeps the low 64 bits, as Java's longValue does.
func (n Number) Int64() int64 {
	if n.big == nil {
		return n.small
	}
	n = n.Round(0, Down)
	if n.big == nil || !n.isFinite() {
		return n.small
	}
	whole := new(apd.BigInt).Mul(&n.big.Coeff, powerOfTen(n.big.Exponent)).MathBigInt()
	low := whole.And(whole, new(big.Int).SetUint64(math.MaxUint64)).Uint64()
	return int64(n.Sign()) * int64(low)
}

// Float64 returns the nearest float.
func (n Number) Float64() float64 {
	f, _ := n.decimal().Float64() // out of range is an infinity, as in Java
	return f
}

// Digits returns the digits of a finite n before and after the point, without leading or
// trailing zeros. Both are empty for 0.
func (n Number) Digits() (whole, fraction string) {
	whole, fraction, _ = strings.Cut(n.String(), ".")
	return strings.TrimLeft(whole, "-0"), strings.TrimRight(fraction, "0")
}

// String returns every digit of n, with no exponent.
func (n Number) String() string {
	if n.big == nil {
		return strconv.FormatInt(n.small, 10)
	}
	return n.big.Text('f')
}
