package freemarker

import (
	"errors"
	"fmt"
	"strings"

	"github.com/mailpool/mailpool/freemarker/internal/decimal"
	"github.com/mailpool/mailpool/freemarker/internal/syntax"
)

// eval returns the value of e, or nil if it is missing.
func (r *run) eval(expr syntax.Expr) value {
	r.spend(1)
	switch expr := expr.(type) {
	case *syntax.Variable:
		return r.wrap(r.lookup(expr.Name), expr)
	case *syntax.Literal:
		if expr.IsHTML {
			r.reserve(len(expr.Value.(string)))
			return authorText(expr.Value.(string))
		}
		return expr.Value
	case *syntax.Dot:
		return r.member(r.evalRequired(expr.Target), expr.Name, expr)
	case *syntax.Index:
		return r.index(r.evalRequiredLazily(expr.Target), r.evalRequired(expr.Key), expr.Target, expr)
	case *syntax.Builtin:
		return materialize(r.evalBuiltin(expr))
	case *syntax.Call:
		return r.evalCall(expr)
	case *syntax.Paren:
		return r.eval(expr.Inner)
	case *syntax.Default:
		return r.evalDefault(expr)
	case *syntax.Exists:
		return r.evalOptional(expr.Target) != nil
	case *syntax.Unary:
		return r.evalUnary(expr)
	case *syntax.Binary:
		return r.evalBinary(expr)
	case *syntax.Interpolated:
		whole := operand{"", expr}
		for _, part := range expr.Parts {
			whole.value = r.concat(whole, r.operand(part))
		}
		return whole.value
	case *syntax.Range:
		return r.evalRange(expr)
	case *syntax.Sequence:
		items := r.newList(len(expr.Items))
		for _, item := range expr.Items {
			items = append(items, r.evalRequired(item))
		}
		return items
	case *syntax.Hash:
		r.spendEach(1+len(expr.Keys), 2)
		h := new(object)
		for i, key := range expr.Keys {
			h.set(r.evalText(key), r.evalRequired(expr.Values[i]))
		}
		return h
	case *syntax.Special:
		return r.evalSpecial(expr)
	case *syntax.Numerical:
		return r.evalNumerical(expr)
	}
	r.fail(expr, "a lambda can only be the argument of ?filter, ?map, ?take_while or ?drop_while")
	return nil
}

// javaVariables are the names that Java frameworks add to the data, each with what it would give access to.
var javaVariables = map[string]string{
	"JspTaglibs": "JSP tag libraries", "statics": "Java's static members", "Static": "Java's static members",
}

// evalRequired returns the value of e, which must not be missing.
func (r *run) evalRequired(expr syntax.Expr) value { return r.requirePresent(r.eval(expr), expr) }

// requirePresent returns v, the value of an expression, and fails if it is missing. With classic_compatible, a
// missing value is empty instead.
func (r *run) requirePresent(v value, expr syntax.Expr) value {
	switch {
	case v != nil:
		return v
	case r.isClassic:
		return emptyValue{lax: true}
	case isMessageCall(expr):
		r.check(expr, r.engine.errNoMessage())
	}
	if variable, ok := expr.(*syntax.Variable); ok && javaVariables[variable.Name] != "" {
		r.fail(expr, "%w (%w: %s)", errMissing, errors.ErrUnsupported, javaVariables[variable.Name])
	}
	r.check(expr, errMissing)
	return nil
}

func (r *run) evalAll(exprs []syntax.Expr) []any {
	values := make([]any, len(exprs))
	for i, expr := range exprs {
		values[i] = r.eval(expr)
	}
	return values
}

func (r *run) evalText(expr syntax.Expr) string   { return r.toText(r.evalRequired(expr), expr) }
func (r *run) evalNumber(expr syntax.Expr) number { return r.toNumber(r.evalRequired(expr), expr) }
func (r *run) evalBool(expr syntax.Expr) bool     { return r.toBool(r.evalRequired(expr), expr) }

func (r *run) toBool(val value, at syntax.Place) bool {
	truth, ok := asBool(val)
	if !ok && r.isClassic {
		return hasContent(val)
	}
	if !ok {
		r.failType(at, "a boolean", val)
	}
	return truth
}

// evalOptional evaluates the operand of !, ?? or a similar operator, and returns nil if it is missing. If the
// operand is in parentheses, any part of it may be missing.
func (r *run) evalOptional(expr syntax.Expr) (val value) {
	paren, ok := expr.(*syntax.Paren)
	switch {
	case !ok:
		return r.eval(expr)
	case isPath(paren.Inner):
		return r.evalPath(paren.Inner)
	}
	r.catchMissing(func() { val = r.eval(expr) })
	return val
}

// isPath reports whether an expression is only names and dots, as a.b.c is.
func isPath(expr syntax.Expr) bool {
	if dot, ok := expr.(*syntax.Dot); ok {
		return isPath(dot.Target)
	}
	return is[*syntax.Variable](expr)
}

// evalPath follows a.b.c, and returns nil at the first part that is missing. This is the usual operand of ! and
// ??, and is much faster without the panic that catchMissing needs.
func (r *run) evalPath(expr syntax.Expr) value {
	dot, ok := expr.(*syntax.Dot)
	if !ok {
		return r.eval(expr)
	}
	r.spend(1)
	target := r.evalPath(dot.Target)
	if target != nil {
		return r.member(target, dot.Name, dot)
	}
	return nil
}

// catchMissing calls f, and returns the fault if f needs a value that is missing. Any other fault goes on up.
func (r *run) catchMissing(f func()) *fault {
	caught := r.attempt(f)
	if caught != nil && !errors.Is(caught.err, errMissing) {
		panic(caught)
	}
	return caught
}

func (r *run) evalDefault(expr *syntax.Default) value {
	v := r.evalOptional(expr.Target)
	if v != nil {
		return v
	}
	if expr.Fallback == nil {
		return emptyValue{}
	}
	return r.eval(expr.Fallback)
}

func (r *run) member(target value, name string, expr *syntax.Dot) value {
	return r.wrap(mustBe[hash](r, target, expr.Target, "a hash").get(name), expr)
}

func (r *run) evalCall(expr *syntax.Call) value {
	if dot, ok := expr.Callee.(*syntax.Dot); ok {
		return r.evalMethodCall(expr, dot)
	}
	if r.callsBuiltinMoney(expr) {
		return (&call{run: r, at: expr, args: expr.Args}).money()
	}
	return r.apply(r.evalRequired(expr.Callee), expr.Args, expr.Callee, expr)
}

// apply calls a function.
func (r *run) apply(callee value, args []syntax.Expr, calleeAt, at syntax.Place) value {
	switch target := callee.(type) {
	case function:
		return target(&call{run: r, at: at, args: args})
	case *macro:
		if target.IsFunction {
			return r.callFunction(target, r.evalAll(args), at)
		}
	case emptyValue:
		if target.lax {
			return target
		}
	}
	r.failType(calleeAt, "a function", callee)
	return nil
}

func (r *run) evalNumerical(expr *syntax.Numerical) value {
	pattern := "0"
	if expr.MaxDecimals > 0 {
		pattern += "." + strings.Repeat("0", expr.MinDecimals) + strings.Repeat("#", expr.MaxDecimals-expr.MinDecimals)
	}
	return r.formatNumber(r.evalNumber(expr.Value), r.numberFormatter(pattern, expr))
}

func (r *run) evalUnary(expr *syntax.Unary) value {
	switch expr.Op {
	case syntax.Not:
		return !r.evalBool(expr.Operand)
	case syntax.Minus:
		return r.evalNumber(expr.Operand).Neg()
	}
	return r.evalNumber(expr.Operand)
}

func (r *run) evalBinary(expr *syntax.Binary) value {
	switch expr.Op {
	case syntax.And:
		return r.evalBool(expr.Left) && r.evalBool(expr.Right)
	case syntax.Or:
		return r.evalBool(expr.Left) || r.evalBool(expr.Right)
	case syntax.Equals:
		return r.equal(expr, r.evalRequired(expr.Left), r.evalRequired(expr.Right))
	case syntax.NotEquals:
		return !r.equal(expr, r.evalRequired(expr.Left), r.evalRequired(expr.Right))
	case syntax.Less:
		return r.order(expr, r.evalRequired(expr.Left), r.evalRequired(expr.Right)) < 0
	case syntax.LessOrEqual:
		return r.order(expr, r.evalRequired(expr.Left), r.evalRequired(expr.Right)) <= 0
	case syntax.Greater:
		return r.order(expr, r.evalRequired(expr.Left), r.evalRequired(expr.Right)) > 0
	case syntax.GreaterOrEqual:
		return r.order(expr, r.evalRequired(expr.Left), r.evalRequired(expr.Right)) >= 0
	case syntax.Plus:
		return r.add(expr, r.operand(expr.Left), r.operand(expr.Right))
	}
	return r.calculate(expr, expr.Op, r.evalNumber(expr.Left), r.evalNumber(expr.Right))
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
func (r *run) compare(at syntax.Place, left, right value) (order int, ok bool) {
	if is[number](left) && is[number](right) {
		x, y := r.toNumber(left, at), r.toNumber(right, at)
		if x.IsNaN() || y.IsNaN() {
			r.check(at, decimal.ErrNotFinite)
		}
		return x.Cmp(y), true
	}
	leftDate, rightDate := r.comparableDates(left, right, false)
	if is[date](leftDate) && is[date](rightDate) {
		x, y := leftDate.(date), rightDate.(date)
		if x.kind != y.kind {
			r.check(at, incomparable(leftDate, rightDate))
		}
		return x.instant.Compare(y.instant), true
	}
	if isString(left) && isString(right) {
		return strings.Compare(r.disclose(r.toString(left, at)), r.disclose(r.toString(right, at))), true
	}
	x, xOK := asBool(left)
	y, yOK := asBool(right)
	return pick(x == y, 0, 1), xOK && yOK
}

func incomparable(a, b value) error {
	return fmt.Errorf("cannot compare %s with %s", describe(a), describe(b))
}

func (r *run) equal(at syntax.Place, left, right value) bool {
	order, ok := r.compare(at, left, right)
	if !ok && r.isClassic {
		return r.toText(left, at) == r.toText(right, at)
	}
	if !ok {
		r.check(at, incomparable(left, right))
	}
	return order == 0
}

// order compares two numbers or two dates, and fails for anything else.
func (r *run) order(at syntax.Place, left, right value) int {
	left, right = r.comparableDates(left, right, true)
	order, ok := r.compare(at, left, right)
	if !ok {
		r.check(at, incomparable(left, right))
	}
	if !is[number](left) && !is[date](left) {
		r.fail(at, "only numbers and dates have an order, and this is %s", describe(left))
	}
	return order
}
