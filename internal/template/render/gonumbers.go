package render

import (
	"encoding/json"
	"fmt"
	"math/big"
	"reflect"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/mailpool/mailpool/internal/lazyregexp"
	"github.com/mailpool/mailpool/internal/template/values"
)

// JSON has one kind of number and Go's templates have many. What follows lets a
// template treat 100 and 99.50 alike, and lose no digit of either.

func jsonNumber(text string) any {
	// Java writes a double of 12.5 million as 1.25E7, which is no way to show a price.
	if strings.ContainsAny(text, "eE") {
		if n, ok := exactly(text); ok {
			places, _ := n.FloatPrec()
			text = n.FloatString(places)
		}
	}
	if n, err := strconv.Atoi(text); err == nil {
		return n
	}
	if places, ok := strings.CutPrefix(text, "0."); ok && strings.Trim(places, "0") == "" {
		return make(zero, 0, len(places))
	}
	return digits(text)
}

// digits is a number that is no int. It prints as it was written.
type digits string

func (d digits) MarshalJSON() ([]byte, error) { return []byte(d), nil }

// Format serves printf's verbs for numbers too.
func (d digits) Format(f fmt.State, verb rune) {
	var value any = string(d)
	if verb != 'v' && verb != 's' && verb != 'q' {
		if n, ok := exactly(d); ok && verb == 'd' && n.IsInt() {
			value = n.Num()
		} else if ok {
			value = new(big.Float).SetPrec(256).SetRat(n)
		}
	}
	fmt.Fprintf(f, fmt.FormatString(f, verb), value)
}

// zero is a number such as 0.00. It is empty, so that {{if}} finds it false,
// and its capacity is its decimal places.
type zero []struct{}

func (z zero) digits() digits                { return digits("0." + strings.Repeat("0", cap(z))) }
func (z zero) MarshalJSON() ([]byte, error)  { return z.digits().MarshalJSON() }
func (z zero) Format(f fmt.State, verb rune) { z.digits().Format(f, verb) }

// whole is an int that printf can also print as a fraction or as text.
type whole int

func (w whole) Format(f fmt.State, verb rune) {
	if strings.ContainsRune("eEfFgGs", verb) {
		digits(strconv.Itoa(int(w))).Format(f, verb)
	} else {
		fmt.Fprintf(f, fmt.FormatString(f, verb), int(w))
	}
}

func sprintf(format string, args []any) string {
	for i, arg := range args {
		if n, ok := arg.(int); ok {
			args[i] = whole(n)
		}
	}
	return fmt.Sprintf(format, args...)
}

// takingAnyNumber wraps a program's function so that a parameter of a number
// type takes any number that fits it, as it does in FreeMarker, and a time one of date_params.
func takingAnyNumber(f any) any {
	fn := reflect.ValueOf(f)
	if fn.Kind() != reflect.Func {
		return f // for the template package to refuse
	}
	t := fn.Type()
	params := slices.Collect(t.Ins())
	for i, param := range params {
		if v := reflect.Zero(param); v.CanInt() ||
			v.CanUint() ||
			v.CanFloat() ||
			param == reflect.TypeFor[time.Time]() {
			params[i] = anyType
		}
	}
	call := fn.Call
	if t.IsVariadic() {
		call = fn.CallSlice
	}
	signature := reflect.FuncOf(params, slices.Collect(t.Outs()), t.IsVariadic())
	return reflect.MakeFunc(signature, func(args []reflect.Value) []reflect.Value {
		for i, arg := range args {
			if params[i] != t.In(i) {
				args[i] = numberAs(t.In(i), arg.Interface())
			}
		}
		return call(args)
	}).Interface()
}

// numberAs panics if the value does not fit, which a template reports as the call's error.
func numberAs(t reflect.Type, value any) reflect.Value {
	if date, ok := value.(values.Time); ok {
		value = date.Time
	}
	if reflect.TypeOf(value) == t {
		return reflect.ValueOf(value)
	}
	target := reflect.New(t)
	if text, err := json.Marshal(value); value == nil || err != nil || json.Unmarshal(text, target.Interface()) != nil {
		panic(fmt.Errorf("the function takes a Go %s, which cannot hold this value", t))
	}
	return target.Elem()
}

func equal(a, b any) bool {
	if order, err := compare(a, b); err == nil {
		return order == 0
	}
	return reflect.DeepEqual(a, b)
}

func ordered(holds func(order int) bool) func(a, b any) (bool, error) {
	return func(a, b any) (bool, error) {
		order, err := compare(a, b)
		return holds(order), err
	}
}

// compare orders two texts, or two numbers, of which one may be text from a CSV file.
func compare(a, b any) (int, error) {
	if isText(a) && isText(b) {
		return strings.Compare(reflect.ValueOf(a).String(), reflect.ValueOf(b).String()), nil
	}
	x, aIsNumber := exactly(a)
	y, bIsNumber := exactly(b)
	if !aIsNumber || !bIsNumber {
		return 0, fmt.Errorf("cannot compare %T with %T", a, b)
	}
	return x.Cmp(y), nil
}

func isText(value any) bool {
	_, isNumber := value.(digits)
	return !isNumber && reflect.ValueOf(value).Kind() == reflect.String
}

// decimalSyntax bounds the exponent, which would otherwise be raised in full.
var decimalSyntax = lazyregexp.New(`^[-+]?\d{1,200}(\.\d{1,200})?([eE][-+]?\d{1,3})?$`)

func exactly(value any) (*big.Rat, bool) {
	if _, ok := value.(zero); ok {
		return new(big.Rat), true
	}
	switch v := reflect.ValueOf(value); {
	case v.CanInt():
		return new(big.Rat).SetInt64(v.Int()), true
	case v.CanUint():
		return new(big.Rat).SetUint64(v.Uint()), true
	case v.CanFloat():
		return exactly(fmt.Sprint(v.Float()))
	case v.Kind() == reflect.String && decimalSyntax().MatchString(v.String()):
		return new(big.Rat).SetString(v.String())
	}
	return nil, false
}
