package freemarker

import (
	"strings"
	"time"

	"github.com/mailpool/mailpool/freemarker/internal/datefmt"
)

var dateBuiltins = map[string]builtin{
	"date":     toKind(datefmt.Date),
	"time":     toKind(datefmt.Time),
	"datetime": toKind(datefmt.DateTime),

	// A date here always has a kind, so these three have nothing to change.
	"date_if_unknown":     noArgs(func(c *call) value { return c.date() }),
	"time_if_unknown":     noArgs(func(c *call) value { return c.date() }),
	"datetime_if_unknown": noArgs(func(c *call) value { return c.date() }),

	"number_to_date":     fromMillis(datefmt.Date),
	"number_to_time":     fromMillis(datefmt.Time),
	"number_to_datetime": fromMillis(datefmt.DateTime),
}

func (c *call) date() date {
	return mustBe[date](c.run, c.coerceToDate(c.target, c.targetAt), c.targetAt, "a date")
}

func fromMillis(kind datefmt.Kind) builtin {
	return noArgs(func(c *call) value {
		if d, ok := c.dateFromText(c.target).(date); ok && c.engine.config.Lenient {
			return date{d.instant, kind}
		}
		return dateOfMillis(c.number(), kind)
	})
}

func dateOfMillis(n number, kind datefmt.Kind) date {
	return date{time.UnixMilli(round(n).Int64()), kind}
}

// toKind makes ?date, ?time and ?datetime, which parse a string or narrow a date-time. A format
// is ignored for a date, so that one template serves both a time.Time and its JSON.
func toKind(kind datefmt.Kind) builtin {
	return takingArgs(0, 1, func(c *call) value {
		if d, ok := c.target.(date); ok {
			if d.kind != kind && d.kind != datefmt.DateTime {
				c.fail(c.at, "a %s cannot become a %s", d.kind, kind)
			}
			return date{d.instant, kind}
		}
		format := c.dateFormats[kind]
		if c.hasArg(0) {
			format = c.stringArg(0)
		}
		text := c.text()
		c.spend(20 + len(text) + 10*len(format))
		instant, ok := c.dateFormatter(format, kind, c.at).Parse(text, c.zone)
		// A setting such as dd-MM-yyyy would read 2027-01-02 as the 2,027th day of a month.
		mayMisreadISO := !c.hasArg(0) && strings.ContainsAny(format[:min(1, len(format))], "dM")
		if !ok || mayMisreadISO {
			d, isDate := c.coerceToDate(c.target, c.targetAt).(date)
			if isDate && (d.kind != datefmt.Time || kind == datefmt.Time) {
				instant = d.instant
				ok = true
			}
		}
		switch {
		case !ok && format == "":
			c.fail(c.at, `the string is not a %s in the locale's format: name one, as in ?%s.iso or ?%s("dd/MM/yyyy")`,
				kind, c.name, c.name)
		case !ok:
			c.fail(c.at, "the string is not a %s in the format %.60q", kind, format)
		}
		return date{instant, kind}
	})
}

// isoBuiltins returns ?iso, ?iso_utc and ?iso_local, each with every accuracy, with and without the zone.
func isoBuiltins() map[string]builtin {
	all := map[string]builtin{}
	for accuracyName, accuracy := range map[string]string{"": "s", "_h": "h", "_m": "m", "_ms": ""} {
		for zoneName, noZone := range map[string]bool{"": false, "_nz": true} {
			format := func(c *call, zone *time.Location) value {
				d := c.date()
				return datefmt.ISO{Kind: d.kind, Accuracy: accuracy, NoZone: noZone}.Format(d.instant.In(zone))
			}
			suffix := accuracyName + zoneName
			all["iso_utc"+suffix] = noArgs(func(c *call) value { return format(c, time.UTC) })
			all["iso_local"+suffix] = noArgs(func(c *call) value { return format(c, c.zone) })
			all["iso"+suffix] = takingArgs(1, 1, func(c *call) value {
				zone, ok := c.findZone(c.stringArg(0))
				if !ok {
					c.fail(c.args[0], "this is not a known time zone")
				}
				return format(c, zone)
			})
		}
	}
	return all
}
