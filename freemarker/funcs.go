package freemarker

import (
	"encoding/json"
	"errors"
	"fmt"
	"reflect"

	"github.com/mailpool/mailpool/freemarker/internal/decimal"
	"github.com/mailpool/mailpool/freemarker/internal/syntax"
)

var errorType = reflect.TypeFor[error]()

// goFunction makes a Go function callable from templates.
func goFunction(f any) (function, error) {
	fn := reflect.ValueOf(f)
	if fn.Kind() != reflect.Func || fn.IsNil() {
		return nil, fmt.Errorf("a %T is not a function that can be called", f)
	}
	signature := fn.Type()
	canFail := signature.NumOut() > 0 && signature.Out(signature.NumOut()-1) == errorType
	if signature.NumOut() > 2 || signature.NumOut() == 2 && !canFail {
		return nil, errors.New("it must return a value, an error, or a value and an error")
	}
	return func(c *call) value {
		args := c.goArgs(signature)
		var results []reflect.Value
		c.callGo(c.at, func() { results = fn.Call(args) })
		if canFail {
			err, _ := results[len(results)-1].Interface().(error)
			c.check(c.at, err)
			results = results[:len(results)-1]
		}
		if len(results) == 0 {
			return emptyValue{}
		}
		return c.chargeResult(c.wrap(results[0].Interface(), c.at))
	}, nil
}

// callGo runs code that the program has supplied, and turns a panic in it into a fault.
func (r *run) callGo(at syntax.Place, f func()) {
	r.spend(10)
	defer func() {
		p := recover()
		if p != nil {
			r.fail(at, "the Go code panicked: %v", p)
		}
	}()
	f()
}

// goArgs evaluates the arguments, and converts each to the type that a Go function wants.
func (c *call) goArgs(signature reflect.Type) []reflect.Value {
	fixed, maxArgs := signature.NumIn(), signature.NumIn()
	if signature.IsVariadic() {
		fixed = fixed - 1
		maxArgs = unlimited
	}
	c.checkArgCount(fixed, maxArgs)
	args := make([]reflect.Value, len(c.args))
	for i, arg := range c.args {
		param := signature.In(min(i, signature.NumIn()-1))
		if i >= fixed {
			param = param.Elem()
		}
		args[i] = c.toGo(c.eval(arg), param, arg)
	}
	return args
}

// toGo converts a value to a parameter's type: directly if it can, or else as encoding/json would.
func (r *run) toGo(val value, paramType reflect.Type, at syntax.Place) reflect.Value {
	if val == nil {
		kind := paramType.Kind()
		canBeNil := kind == reflect.Pointer || kind == reflect.Interface || kind == reflect.Slice || kind == reflect.Map
		if !canBeNil {
			r.check(at, errMissing)
		}
		return reflect.Zero(paramType)
	}
	natural := reflect.ValueOf(r.export(val, at, naturalNumber))
	switch {
	case natural.Type().AssignableTo(paramType):
		return natural
	case natural.Kind() == reflect.Pointer && natural.Type().Elem() == paramType:
		return natural.Elem()
	}
	exact := r.export(val, at, func(n number) any { return exactNumber(n) })
	target := reflect.New(paramType)
	var text []byte
	var err error
	r.callGo(at, func() {
		text, err = json.Marshal(exact)
		if err == nil {
			err = json.Unmarshal(text, target.Interface())
		}
	})
	r.spend(len(text))
	if err != nil {
		r.fail(at, "the function takes a Go %s, which cannot hold this (%s)", paramType, describe(val))
	}
	return target.Elem()
}

// naturalNumber is what a parameter of type any receives: an int if that holds n, or a float64.
func naturalNumber(n number) any {
	whole := int(n.Int64())
	if !n.IsNaN() && n.Cmp(decimal.Int(int64(whole))) == 0 {
		return whole
	}
	return n.Float64()
}

// exactNumber keeps every digit of n, except for trailing zeros after the point: JSON would not put 2.0 in an int.
func exactNumber(n number) json.Number {
	_, fraction := n.Digits()
	return json.Number(n.Round(len(fraction), decimal.Down).String())
}

// export returns the plain Go form of a value. Structs and typed collections go back as they came.
func (r *run) export(val value, at syntax.Place, exportNumber func(number) any) any {
	defer func(depth int) { r.depth = depth }(r.depth)
	r.descend()
	if isString(val) {
		return r.toString(val, at)
	}
	switch val := val.(type) {
	case nil, bool:
		return val
	case number:
		return exportNumber(r.toNumber(val, at))
	case date:
		return val.instant.In(r.zone)
	case markupText:
		return r.toString(val.text, at)
	case goMap:
		return map[string]any(val)
	case interface{ Interface() any }:
		return val.Interface()
	case sequence:
		items := r.newList(val.size())
		for _, item := range r.items(val, at) {
			items = append(items, r.export(item, at, exportNumber))
		}
		return []any(items)
	case hash:
		members := map[string]any{}
		for _, key := range r.keys(val) {
			members[key] = r.export(r.wrap(val.get(key), at), at, exportNumber)
		}
		return members
	}
	r.failType(at, "data for a Go function", val)
	return nil
}
