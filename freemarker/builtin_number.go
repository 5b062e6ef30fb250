package freemarker

import (
	"slices"

	"github.com/mailpool/mailpool/freemarker/internal/decimal"
)

func ofNumber(apply func(n number) value) builtin {
	return plain(func(c *call) value { return apply(c.number()) })
}

var numberBuiltins = map[string]builtin{
	"abs":     ofNumber(func(n number) value { return pick(n.Sign() < 0, n.Neg(), n) }),
	"floor":   ofNumber(func(n number) value { return n.Round(0, decimal.Floor) }),
	"ceiling": ofNumber(func(n number) value { return n.Round(0, decimal.Ceiling) }),
	"round":   ofNumber(func(n number) value { return round(n) }),

	"byte":  ofNumber(func(n number) value { return integer(int(int8(n.Int64()))) }),
	"short": ofNumber(func(n number) value { return integer(int(int16(n.Int64()))) }),
	"int":   ofNumber(func(n number) value { return integer(int(int32(n.Int64()))) }),
	"long": plain(func(c *call) value {
		if d, ok := c.dateFromText(c.target).(date); ok {
			return decimal.Int(d.instant.UnixMilli())
		}
		return decimal.Int(c.number().Int64())
	}),
	"float":  ofNumber(func(n number) value { return decimal.Float(float64(float32(n.Float64())), 64) }),
	"double": ofNumber(func(n number) value { return decimal.Float(n.Float64(), 64) }),

	"is_infinite": ofNumber(func(n number) value { return n.IsInf() }),
	"is_nan":      ofNumber(func(n number) value { return n.IsNaN() }),

	"lower_abc": plain(func(c *call) value { return columnName(c, 'a') }),
	"upper_abc": plain(func(c *call) value { return columnName(c, 'A') }),
}

// round takes a half towards positive infinity.
func round(n number) number { return n.Round(0, pick(n.Sign() < 0, decimal.HalfDown, decimal.HalfUp)) }

// columnName counts as a spreadsheet names its columns: a, …, z, aa, ab.
func columnName(c *call, firstLetter byte) string {
	n := c.toInt(c.target, c.targetAt)
	if n < 1 || c.order(c.at, c.target, integer(n)) != 0 {
		c.fail(c.targetAt, "expected a whole number from 1")
	}
	var letters []byte
	for ; n > 0; n = (n - 1) / 26 {
		letters = append(letters, firstLetter+byte((n-1)%26))
	}
	slices.Reverse(letters)
	return string(letters)
}
