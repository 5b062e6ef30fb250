package freemarker

import (
	"slices"
	"strings"

	"github.com/mailpool/mailpool/freemarker/internal/decimal"
	"github.com/mailpool/mailpool/freemarker/internal/numfmt"
	"github.com/mailpool/mailpool/freemarker/internal/syntax"
)

// moneyName is the name of the function money, and a likely name for data too. So the function is not a
// variable: it exists only in a call, and money!0 or money?? still ask about the data.
const moneyName = "money"

// callsBuiltinMoney reports whether a call is to the engine's own money, and not to a function of that name
// that the program or a template has defined.
func (r *run) callsBuiltinMoney(expr *syntax.Call) bool {
	callee, ok := expr.Callee.(*syntax.Variable)
	if !ok || callee.Name != moneyName {
		return false
	}
	v := r.lookup(moneyName)
	return !is[function](v) && !is[*macro](v)
}

// isMoneyCallee reports whether a read of a variable is really the name in a call money(…).
func isMoneyCallee(read syntax.Use, uses []syntax.Use) bool {
	return read.Name == moneyName && slices.ContainsFunc(uses, func(use syntax.Use) bool {
		return use.Kind == syntax.Calls && use.Name == moneyName && use.Start == read.Start
	})
}

type moneyKey struct{ code, locale string }

// money is money(amount, code).
func (c *call) money() value {
	c.checkArgCount(2, 2)
	amount := c.toDecimal(c.arg(0), c.args[0])
	code := c.textArg(1)
	key := moneyKey{code, c.locale.Name}
	format, err := compileCached(c.run, &c.engine.moneyFormats, key, code, func() (numfmt.Money, error) {
		return numfmt.NewMoney(code, c.locale)
	})
	c.check(c.args[1], err)
	text := format.Format(amount)
	c.spend(len(text) / 4)
	return text
}

// toDecimal takes a finite number, or the text of one, which is how a CSV file and many APIs give it.
func (r *run) toDecimal(val value, at syntax.Place) number {
	if isString(val) {
		text := r.toString(val, at)
		r.spend(len(text) / 4)
		parsed, err := decimal.Parse(strings.TrimSpace(text))
		if err != nil {
			r.fail(at, "expected a number such as 1200.50, but this is %.40q", text)
		}
		val = parsed
	}
	n := r.toNumber(val, at)
	if n.IsNaN() || n.IsInf() {
		r.fail(at, "expected a finite number, but this is %s", n)
	}
	return n
}
