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

// jsonNumber converts the text of a JSON number to an int, a decimalZero or a decimalText.
func jsonNumber(text string) any {
	// Java writes a double of 12.5 million as 1.25E7, which is no way to show a price.
	if strings.ContainsAny(text, "eE") {
		if n, ok := exactNumber(text); ok {
			places, _ := n.FloatPrec()
			text = n.FloatString(places)
		}
	}
	n, err := strconv.Atoi(text)
	if err == nil {
		return n
	}
	places, ok := strings.CutPrefix(text, "0.")
	if ok && strings.Trim(places, "0") == "" {
		return make(decimalZero, 0, len(places))
	}
	return decimalText(text)
}

// decimalText is a number that is not an int. It prints as it was written.
type decimalText string

func (d decimalText) MarshalJSON() ([]byte, error) { return []byte(d), nil }

// Format makes the number work with printf's numeric verbs, as well as with those for text.
func (d decimalText) Format(f fmt.State, verb rune) {
	var value any = string(d)
	if verb != 'v' && verb != 's' && verb != 'q' {
		n, ok := exactNumber(d)
		if ok && verb == 'd' && n.IsInt() {
			value = n.Num()
		} else if ok {
			value = new(big.Float).SetPrec(256).SetRat(n)
		}
	}
	fmt.Fprintf(f, fmt.FormatString(f, verb), value)
}

// decimalZero is a number such as 0.00. It is an empty slice, so that {{if}} finds it false, and its capacity
// is the number of its decimal places.
type decimalZero []struct{}

func (z decimalZero) digits() decimalText           { return decimalText("0." + strings.Repeat("0", cap(z))) }
func (z decimalZero) MarshalJSON() ([]byte, error)  { return z.digits().MarshalJSON() }
func (z decimalZero) Format(f fmt.State, verb rune) { z.digits().Format(f, verb) }

// flexibleInt is an int that printf can also print as a fraction or as text.
type flexibleInt int

func (w flexibleInt) Format(f fmt.State, verb rune) {
	if strings.ContainsRune("eEfFgGs", verb) {
		decimalText(strconv.Itoa(int(w))).Format(f, verb)
	} else {
		fmt.Fprintf(f, fmt.FormatString(f, verb), int(w))
	}
}

func sprintf(format string, args []any) string {
	for i, arg := range args {
		if n, ok := arg.(int); ok {
			args[i] = flexibleInt(n)
		}
	}
	return fmt.Sprintf(format, args...)
}

// takingAnyNumber wraps a program's function so that a parameter of a number type takes any number that fits
// it, as it does in FreeMarker. Likewise, a time.Time parameter takes a param from date_params.
func takingAnyNumber(f any) any {
	fn := reflect.ValueOf(f)
	if fn.Kind() != reflect.Func {
		return f // for the template package to refuse
	}
	funcType := fn.Type()
	params := slices.Collect(funcType.Ins())
	for i, param := range params {
		sample := reflect.Zero(param)
		isNumber := sample.CanInt() || sample.CanUint() || sample.CanFloat()
		if isNumber || param == reflect.TypeFor[time.Time]() {
			params[i] = anyType
		}
	}
	call := fn.Call
	if funcType.IsVariadic() {
		call = fn.CallSlice
	}
	signature := reflect.FuncOf(params, slices.Collect(funcType.Outs()), funcType.IsVariadic())
	return reflect.MakeFunc(signature, func(args []reflect.Value) []reflect.Value {
		for i, arg := range args {
			if params[i] != funcType.In(i) {
				args[i] = convertArgument(funcType.In(i), arg.Interface())
			}
		}
		return call(args)
	}).Interface()
}

// convertArgument converts a value to the type of a parameter. It panics if the value does not fit, which a
// template reports as the call's error.
func convertArgument(paramType reflect.Type, value any) reflect.Value {
	if date, ok := value.(values.Time); ok {
		value = date.Time
	}
	if reflect.TypeOf(value) == paramType {
		return reflect.ValueOf(value)
	}
	target := reflect.New(paramType)
	text, err := json.Marshal(value)
	if value == nil || err != nil || json.Unmarshal(text, target.Interface()) != nil {
		panic(fmt.Errorf("the function takes a Go %s, which cannot hold this value", paramType))
	}
	return target.Elem()
}

func equal(a, b any) bool {
	order, err := compare(a, b)
	if err == nil {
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
	x, aIsNumber := exactNumber(a)
	y, bIsNumber := exactNumber(b)
	if !aIsNumber || !bIsNumber {
		return 0, fmt.Errorf("cannot compare %T with %T", a, b)
	}
	return x.Cmp(y), nil
}

func isText(value any) bool {
	_, isNumber := value.(decimalText)
	return !isNumber && reflect.ValueOf(value).Kind() == reflect.String
}

// decimalSyntax bounds the exponent, which would otherwise be raised in full.
var decimalSyntax = lazyregexp.New(`^[-+]?\d{1,200}(\.\d{1,200})?([eE][-+]?\d{1,3})?$`)

// exactNumber returns any kind of number, or the text of one, as a fraction. It reports false for anything else.
func exactNumber(value any) (*big.Rat, bool) {
	if _, ok := value.(decimalZero); ok {
		return new(big.Rat), true
	}
	reflected := reflect.ValueOf(value)
	switch {
	case reflected.CanInt():
		return new(big.Rat).SetInt64(reflected.Int()), true
	case reflected.CanUint():
		return new(big.Rat).SetUint64(reflected.Uint()), true
	case reflected.CanFloat():
		return exactNumber(fmt.Sprint(reflected.Float()))
	case reflected.Kind() == reflect.String && decimalSyntax().MatchString(reflected.String()):
		return new(big.Rat).SetString(reflected.String())
	}
	return nil, false
}
