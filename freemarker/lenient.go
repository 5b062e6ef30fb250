package freemarker

import (
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"
	"unicode"

	"github.com/mailpool/mailpool/freemarker/internal/datefmt"
	"github.com/mailpool/mailpool/freemarker/internal/syntax"
	"github.com/mailpool/mailpool/internal/template/values"
)

// A Java program has dates where JSON has text and numbers. Under Config.Lenient, those stand in for them.

func dateOf(t values.Time) date {
	kind := pick(!t.HasClock, datefmt.Date, pick(t.HasDate, datefmt.DateTime, datefmt.Time))
	return date{t.Truncate(time.Millisecond), kind}
}

// dateFromText returns ISO 8601 text as a date, and any other value as it is.
func (r *run) dateFromText(v value) value {
	if text, ok := asString(v); ok && r.engine.config.Lenient {
		r.spend(20)
		if t, ok := values.ParseTime(text, r.zone); ok {
			return dateOf(t)
		}
	}
	return v
}

// leastMillis is in March 1973. A smaller number is more likely seconds, or no time at all.
const leastMillis = 100_000_000_000

var errMillis = errors.New("this number is taken for a date, in milliseconds")

// wantDate is dateFromText where nothing but a date makes sense, so that a number is one too.
func (r *run) wantDate(v value, at syntax.Place) value {
	n, ok := v.(number)
	if !ok || !r.engine.config.Lenient {
		return r.dateFromText(v)
	}
	if millis := n.Int64(); -leastMillis < millis && millis < leastMillis {
		r.fail(at,
			"expected a date, but this is a number too small for milliseconds: "+
				"for seconds, write (n * 1000)?number_to_datetime")
	}
	r.warn(at, errMillis)
	return dateOfMillis(n, datefmt.DateTime)
}

// isDatePattern is true of a format that Java would print, letter for letter, before a number.
func isDatePattern(format string) bool {
	if strings.Contains(format, "yy") || strings.Contains(format, "HH") {
		return true
	}
	return !strings.ContainsAny(format, "0#@") &&
		!slices.Contains([]string{"", "number", "currency", "percent", "computer", "c"}, format)
}

// comparableDates turns text into a date where the other value is one or, if they are to be ordered, can be.
func (r *run) comparableDates(a, b value, ordered bool) (value, value) {
	if is[date](a) == is[date](b) && (!ordered || !isString(a)) {
		return a, b
	}
	x, xOK := r.dateFromText(a).(date)
	y, yOK := r.dateFromText(b).(date)
	if !xOK || !yOK {
		return a, b
	}
	if x.kind != datefmt.Time && y.kind != datefmt.Time {
		x.kind = y.kind
	}
	return x, y
}

// formatMethod is d.format(pattern), which Java programs add for java.time's types.
func (c *call) formatMethod() value {
	c.arity(0, 1)
	d := c.date()
	if !c.has(0) {
		return c.toText(d, c.at)
	}
	return c.formatDate(d, strings.ReplaceAll(c.stringArg(0), "uuuu", "yyyy"), c.at)
}

// warn tells Config.Warn of each cause once in a run.
func (r *run) warn(at syntax.Place, cause error) {
	if r.engine.config.Warn != nil &&
		!slices.Contains(r.warned, warning{at.Where(), cause}) &&
		len(r.warned) < maxWarnings {
		r.warned = append(r.warned, warning{at.Where(), cause})
		r.engine.config.Warn(newFault(r.unit.File, at.Where(), cause).public())
	}
}

const maxWarnings = 20

type warning struct {
	at    syntax.Span
	cause error
}

// localeGap says what a locale lacks.
type localeGap struct{ locale, advice string }

func (g localeGap) Error() string { return fmt.Sprintf("the locale %s %s", g.locale, g.advice) }

const (
	noCurrency = `has no known currency, so ¤ is printed: put the symbol in the pattern, as in "$#,##0.00"`
	noDates    = `has no known names or order for dates, so English ones are used: ` +
		`give a pattern of digits, such as "dd/MM/yyyy"`
)

// dependsOnLocale is true of a date that was written in a style, or with a name in it.
func dependsOnLocale(format, text string) bool {
	if strings.HasPrefix(format, "iso") || strings.HasPrefix(format, "xs") {
		return false
	}
	style, _, _ := strings.Cut(format, "_")
	return slices.Contains([]string{"", "short", "medium", "long", "full"}, style) ||
		strings.ContainsFunc(text, func(c rune) bool { return unicode.IsLetter(c) && !strings.ContainsRune(format, c) })
}
