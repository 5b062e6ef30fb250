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
	t := fn.Type()
	canFail := t.NumOut() > 0 && t.Out(t.NumOut()-1) == errorType
	if t.NumOut() > 2 || t.NumOut() == 2 && !canFail {
		return nil, errors.New("it must return a value, an error, or a value and an error")
	}
	return func(c *call) value {
		args := c.goArgs(t)
		var results []reflect.Value
		c.foreign(c.at, func() { results = fn.Call(args) })
		if canFail {
			err, _ := results[len(results)-1].Interface().(error)
			c.check(c.at, err)
			results = results[:len(results)-1]
		}
		if len(results) == 0 {
			return nothing{}
		}
		return c.made(c.wrap(results[0].Interface(), c.at))
	}, nil
}

// foreign runs the program's own code, whose panic must not end the program.
func (r *run) foreign(at syntax.Place, f func()) {
	r.spend(10)
	defer func() {
		if p := recover(); p != nil {
			r.fail(at, "the Go code panicked: %v", p)
		}
	}()
	f()
}

func (c *call) goArgs(t reflect.Type) []reflect.Value {
	fixed, most := t.NumIn(), t.NumIn()
	if t.IsVariadic() {
		fixed, most = fixed-1, unlimited
	}
	c.arity(fixed, most)
	args := make([]reflect.Value, len(c.args))
	for i, arg := range c.args {
		param := t.In(min(i, t.NumIn()-1))
		if i >= fixed {
			param = param.Elem()
		}
		args[i] = c.toGo(c.eval(arg), param, arg)
	}
	return args
}

// toGo converts a value to a parameter's type: directly if it can, or else as encoding/json would.
func (r *run) toGo(v value, t reflect.Type, at syntax.Place) reflect.Value {
	if v == nil {
		if k := t.Kind(); k != reflect.Pointer && k != reflect.Interface && k != reflect.Slice && k != reflect.Map {
			r.check(at, errMissing)
		}
		return reflect.Zero(t)
	}
	natural := reflect.ValueOf(r.export(v, at, naturalNumber))
	switch {
	case natural.Type().AssignableTo(t):
		return natural
	case natural.Kind() == reflect.Pointer && natural.Type().Elem() == t:
		return natural.Elem()
	}
	exact := r.export(v, at, func(n number) any { return exactNumber(n) })
	target := reflect.New(t)
	var text []byte
	var err error
	r.foreign(at, func() {
		text, err = json.Marshal(exact)
		if err == nil {
			err = json.Unmarshal(text, target.Interface())
		}
	})
	r.spend(len(text))
	if err != nil {
		r.fail(at, "the function takes a Go %s, which cannot hold this (%s)", t, describe(v))
	}
	return target.Elem()
}

// naturalNumber is what a parameter of type any receives: an int if that holds n, or a float64.
func naturalNumber(n number) any {
	if whole := int(n.Int64()); !n.IsNaN() && n.Cmp(decimal.Int(int64(whole))) == 0 {
		return whole
	}
	return n.Float64()
}

// exactNumber keeps every digit, but no zeros after the point that would keep it from being an integer.
func exactNumber(n number) json.Number {
	_, fraction := n.Digits()
	return json.Number(n.Round(len(fraction), decimal.Down).String())
}

// export returns the plain Go form of a value. Structs and typed collections go back as they came.
func (r *run) export(v value, at syntax.Place, exportNumber func(number) any) any {
	defer func(depth int) { r.depth = depth }(r.depth)
	r.descend()
	if isString(v) {
		return r.toString(v, at)
	}
	switch v := v.(type) {
	case nil, bool:
		return v
	case number:
		return exportNumber(r.toNumber(v, at))
	case date:
		return v.instant.In(r.zone)
	case markupText:
		return r.toString(v.text, at)
	case goMap:
		return map[string]any(v)
	case interface{ Interface() any }:
		return v.Interface()
	case sequence:
		items := r.newList(v.size())
		for _, item := range r.items(v, at) {
			items = append(items, r.export(item, at, exportNumber))
		}
		return []any(items)
	case hash:
		members := map[string]any{}
		for _, key := range r.keys(v) {
			members[key] = r.export(r.wrap(v.get(key), at), at, exportNumber)
		}
		return members
	}
	r.mismatch(at, "data for a Go function", v)
	return nil
}
