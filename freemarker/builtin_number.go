package freemarker

import (
	"slices"

	"github.com/mailpool/mailpool/freemarker/internal/decimal"
)

func numberBuiltin(apply func(n number) value) builtin {
	return noArgs(func(c *call) value { return apply(c.number()) })
}

var numberBuiltins = map[string]builtin{
	"abs":     numberBuiltin(func(n number) value { return pick(n.Sign() < 0, n.Neg(), n) }),
	"floor":   numberBuiltin(func(n number) value { return n.Round(0, decimal.Floor) }),
	"ceiling": numberBuiltin(func(n number) value { return n.Round(0, decimal.Ceiling) }),
	"round":   numberBuiltin(func(n number) value { return round(n) }),

	"byte":  numberBuiltin(func(n number) value { return integer(int(int8(n.Int64()))) }),
	"short": numberBuiltin(func(n number) value { return integer(int(int16(n.Int64()))) }),
	"int":   numberBuiltin(func(n number) value { return integer(int(int32(n.Int64()))) }),
	"long": noArgs(func(c *call) value {
		if d, ok := c.dateFromText(c.target).(date); ok {
			return decimal.Int(d.instant.UnixMilli())
		}
		return decimal.Int(c.number().Int64())
	}),
	"float":  numberBuiltin(func(n number) value { return decimal.Float(float64(float32(n.Float64())), 64) }),
	"double": numberBuiltin(func(n number) value { return decimal.Float(n.Float64(), 64) }),

	"is_infinite": numberBuiltin(func(n number) value { return n.IsInf() }),
	"is_nan":      numberBuiltin(func(n number) value { return n.IsNaN() }),

	"lower_abc": noArgs(func(c *call) value { return columnName(c, 'a') }),
	"upper_abc": noArgs(func(c *call) value { return columnName(c, 'A') }),
}

// round rounds to a whole number. As in Java, a half goes towards positive infinity.
func round(n number) number { return n.Round(0, pick(n.Sign() < 0, decimal.HalfDown, decimal.HalfUp)) }

// columnName counts as a spreadsheet names its columns: a, …, z, aa, ab.
func columnName(c *call, firstLetter byte) string {
	column := c.toInt(c.target, c.targetAt)
	if column < 1 || c.order(c.at, c.target, integer(column)) != 0 {
		c.fail(c.targetAt, "expected a whole number from 1")
	}
	var letters []byte
	for ; column > 0; column = (column - 1) / 26 {
		letters = append(letters, firstLetter+byte((column-1)%26))
	}
	slices.Reverse(letters)
	return string(letters)
}
