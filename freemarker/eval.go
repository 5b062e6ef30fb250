package freemarker

import (
	"errors"
	"fmt"
	"strings"

	"github.com/mailpool/mailpool/freemarker/internal/decimal"
	"github.com/mailpool/mailpool/freemarker/internal/syntax"
)

// eval returns the value of e, or nil if it is missing.
func (r *run) eval(e syntax.Expr) value {
	r.spend(1)
	switch e := e.(type) {
	case *syntax.Variable:
		return r.wrap(r.lookup(e.Name), e)
	case *syntax.Literal:
		if e.IsHTML {
			r.reserve(len(e.Value.(string)))
			return own(e.Value.(string))
		}
		return e.Value
	case *syntax.Dot:
		return r.member(r.need(e.Target), e.Name, e)
	case *syntax.Index:
		return r.index(r.needLazily(e.Target), r.need(e.Key), e.Target, e)
	case *syntax.Builtin:
		return settled(r.evalBuiltin(e))
	case *syntax.Call:
		return r.evalCall(e)
	case *syntax.Paren:
		return r.eval(e.Inner)
	case *syntax.Default:
		return r.evalDefault(e)
	case *syntax.Exists:
		return r.evalOptional(e.Target) != nil
	case *syntax.Unary:
		return r.evalUnary(e)
	case *syntax.Binary:
		return r.evalBinary(e)
	case *syntax.Interpolated:
		whole := operand{"", e}
		for _, part := range e.Parts {
			whole.value = r.concat(whole, r.operand(part))
		}
		return whole.value
	case *syntax.Range:
		return r.evalRange(e)
	case *syntax.Sequence:
		items := r.newList(len(e.Items))
		for _, item := range e.Items {
			items = append(items, r.need(item))
		}
		return items
	case *syntax.Hash:
		r.spendEach(1+len(e.Keys), 2)
		h := new(object)
		for i, key := range e.Keys {
			h.set(r.evalText(key), r.need(e.Values[i]))
		}
		return h
	case *syntax.Special:
		return r.evalSpecial(e)
	case *syntax.Numerical:
		return r.evalNumerical(e)
	}
	r.fail(e, "a lambda can only be the argument of ?filter, ?map, ?take_while or ?drop_while")
	return nil
}

// javaVariables are those that Java frameworks add to the data.
var javaVariables = map[string]string{
	"JspTaglibs": "JSP tag libraries", "statics": "Java's static members", "Static": "Java's static members",
}

// need returns the value of e, which must not be missing.
func (r *run) need(e syntax.Expr) value { return r.present(r.eval(e), e) }

func (r *run) present(v value, e syntax.Expr) value {
	switch {
	case v != nil:
		return v
	case r.isClassic:
		return nothing{lax: true}
	case isMessageCall(e):
		r.check(e, r.engine.errNoMessage())
	}
	if variable, ok := e.(*syntax.Variable); ok && javaVariables[variable.Name] != "" {
		r.fail(e, "%w (%w: %s)", errMissing, errors.ErrUnsupported, javaVariables[variable.Name])
	}
	r.check(e, errMissing)
	return nil
}

func (r *run) evalAll(exprs []syntax.Expr) []any {
	values := make([]any, len(exprs))
	for i, e := range exprs {
		values[i] = r.eval(e)
	}
	return values
}

func (r *run) evalText(e syntax.Expr) string   { return r.toText(r.need(e), e) }
func (r *run) evalNumber(e syntax.Expr) number { return r.toNumber(r.need(e), e) }
func (r *run) evalBool(e syntax.Expr) bool     { return r.toBool(r.need(e), e) }

func (r *run) toBool(v value, at syntax.Place) bool {
	b, ok := asBool(v)
	if !ok && r.isClassic {
		return hasContent(v)
	}
	if !ok {
		r.mismatch(at, "a boolean", v)
	}
	return b
}

// evalOptional evaluates the operand of !, ?? and their like. If that is in parentheses,
// anything in it may be missing.
func (r *run) evalOptional(e syntax.Expr) (v value) {
	paren, ok := e.(*syntax.Paren)
	switch {
	case !ok:
		return r.eval(e)
	case isPath(paren.Inner):
		return r.evalPath(paren.Inner)
	}
	r.forgiveMissing(func() { v = r.eval(e) })
	return v
}

func isPath(e syntax.Expr) bool {
	if dot, ok := e.(*syntax.Dot); ok {
		return isPath(dot.Target)
	}
	return is[*syntax.Variable](e)
}

// evalPath follows a.b.c as far as it goes. That is the usual operand, and much faster without a panic.
func (r *run) evalPath(e syntax.Expr) value {
	dot, ok := e.(*syntax.Dot)
	if !ok {
		return r.eval(e)
	}
	r.spend(1)
	if target := r.evalPath(dot.Target); target != nil {
		return r.member(target, dot.Name, dot)
	}
	return nil
}

// forgiveMissing calls f, and returns the fault if f needs something that is missing.
func (r *run) forgiveMissing(f func()) *fault {
	caught := r.attempt(f)
	if caught != nil && !errors.Is(caught.err, errMissing) {
		panic(caught)
	}
	return caught
}

func (r *run) evalDefault(e *syntax.Default) value {
	if v := r.evalOptional(e.Target); v != nil {
		return v
	}
	if e.Fallback == nil {
		return nothing{}
	}
	return r.eval(e.Fallback)
}

func (r *run) member(target value, name string, e *syntax.Dot) value {
	return r.wrap(to[hash](r, target, e.Target, "a hash").get(name), e)
}

func (r *run) evalCall(e *syntax.Call) value {
	if dot, ok := e.Callee.(*syntax.Dot); ok {
		return r.evalMethodCall(e, dot)
	}
	if r.callsOurMoney(e) {
		return (&call{run: r, at: e, args: e.Args}).money()
	}
	return r.apply(r.need(e.Callee), e.Args, e.Callee, e)
}

// apply calls a function.
func (r *run) apply(callee value, args []syntax.Expr, calleeAt, at syntax.Place) value {
	switch f := callee.(type) {
	case function:
		return f(&call{run: r, at: at, args: args})
	case *macro:
		if f.IsFunction {
			return r.callFunction(f, r.evalAll(args), at)
		}
	case nothing:
		if f.lax {
			return f
		}
	}
	r.mismatch(calleeAt, "a function", callee)
	return nil
}

func (r *run) evalNumerical(e *syntax.Numerical) value {
	pattern := "0"
	if e.MaxDecimals > 0 {
		pattern += "." + strings.Repeat("0", e.MinDecimals) + strings.Repeat("#", e.MaxDecimals-e.MinDecimals)
	}
	return r.formatNumber(r.evalNumber(e.Value), r.numberFormatter(pattern, e))
}

func (r *run) evalUnary(e *syntax.Unary) value {
	switch e.Op {
	case syntax.Not:
		return !r.evalBool(e.Operand)
	case syntax.Minus:
		return r.evalNumber(e.Operand).Neg()
	}
	return r.evalNumber(e.Operand)
}

func (r *run) evalBinary(e *syntax.Binary) value {
	switch e.Op {
	case syntax.And:
		return r.evalBool(e.Left) && r.evalBool(e.Right)
	case syntax.Or:
		return r.evalBool(e.Left) || r.evalBool(e.Right)
	case syntax.Equals:
		return r.equal(e, r.need(e.Left), r.need(e.Right))
	case syntax.NotEquals:
		return !r.equal(e, r.need(e.Left), r.need(e.Right))
	case syntax.Less:
		return r.order(e, r.need(e.Left), r.need(e.Right)) < 0
	case syntax.LessOrEqual:
		return r.order(e, r.need(e.Left), r.need(e.Right)) <= 0
	case syntax.Greater:
		return r.order(e, r.need(e.Left), r.need(e.Right)) > 0
	case syntax.GreaterOrEqual:
		return r.order(e, r.need(e.Left), r.need(e.Right)) >= 0
	case syntax.Plus:
		return r.add(e, r.operand(e.Left), r.operand(e.Right))
	}
	return r.calculate(e, e.Op, r.evalNumber(e.Left), r.evalNumber(e.Right))
}

var arithmetic = [...]func(a, b number) (number, error){
	syntax.Plus: decimal.Number.Add, syntax.Increment: decimal.Number.Add, syntax.Minus: decimal.Number.Sub,
	syntax.Times: decimal.Number.Mul, syntax.Divide: decimal.Number.Div, syntax.Modulo: decimal.Number.Mod,
}

func (r *run) calculate(at syntax.Place, op syntax.Op, a, b number) number {
	result, err := arithmetic[op](a, b)
	r.check(at, err)
	r.spend(a.Cost() + b.Cost() + result.Cost())
	return result
}

// compare orders two values of one type. Strings and booleans are only equal or not.
func (r *run) compare(at syntax.Place, a, b value) (order int, ok bool) {
	if is[number](a) && is[number](b) {
		x, y := r.toNumber(a, at), r.toNumber(b, at)
		if x.IsNaN() || y.IsNaN() {
			r.check(at, decimal.ErrNotFinite)
		}
		return x.Cmp(y), true
	}
	if a, b := r.comparableDates(a, b, false); is[date](a) && is[date](b) {
		x, y := a.(date), b.(date)
		if x.kind != y.kind {
			r.check(at, incomparable(a, b))
		}
		return x.instant.Compare(y.instant), true
	}
	if isString(a) && isString(b) {
		return strings.Compare(r.disclose(r.toString(a, at)), r.disclose(r.toString(b, at))), true
	}
	x, xOK := asBool(a)
	y, yOK := asBool(b)
	return pick(x == y, 0, 1), xOK && yOK
}

func incomparable(a, b value) error {
	return fmt.Errorf("cannot compare %s with %s", describe(a), describe(b))
}

func (r *run) equal(at syntax.Place, a, b value) bool {
	order, ok := r.compare(at, a, b)
	if !ok && r.isClassic {
		return r.toText(a, at) == r.toText(b, at)
	}
	if !ok {
		r.check(at, incomparable(a, b))
	}
	return order == 0
}

func (r *run) order(at syntax.Place, a, b value) int {
	a, b = r.comparableDates(a, b, true)
	order, ok := r.compare(at, a, b)
	if !ok {
		r.check(at, incomparable(a, b))
	}
	if !is[number](a) && !is[date](a) {
		r.fail(at, "only numbers and dates have an order, and this is %s", describe(a))
	}
	return order
}
