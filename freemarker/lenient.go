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

// A Java program passes dates where JSON can only pass text and numbers. Under Config.Lenient, such text and
// numbers are accepted as dates.

func dateOf(t values.Time) date {
	kind := pick(!t.HasClock, datefmt.Date, pick(t.HasDate, datefmt.DateTime, datefmt.Time))
	return date{t.Truncate(time.Millisecond), kind}
}

// dateFromText converts ISO 8601 text to a date, under Config.Lenient. It returns any other value as it is.
func (r *run) dateFromText(val value) value {
	text, ok := asString(val)
	if ok && r.engine.config.Lenient {
		r.spend(20)
		if t, ok := values.ParseTime(text, r.zone); ok {
			return dateOf(t)
		}
	}
	return val
}

// leastMillis is a time in March 1973. A smaller number is more likely to be seconds, or not a time at all.
const leastMillis = 100_000_000_000

var errMillis = errors.New("this number is taken for a date, in milliseconds")

// coerceToDate is dateFromText for a place where only a date makes sense. There a number is taken as milliseconds.
func (r *run) coerceToDate(v value, at syntax.Place) value {
	amount, ok := v.(number)
	if !ok || !r.engine.config.Lenient {
		return r.dateFromText(v)
	}
	millis := amount.Int64()
	if -leastMillis < millis && millis < leastMillis {
		r.fail(at,
			"expected a date, but this is a number too small for milliseconds: "+
				"for seconds, write (n * 1000)?number_to_datetime")
	}
	r.warn(at, errMillis)
	return dateOfMillis(amount, datefmt.DateTime)
}

// isDatePattern reports whether a format must have been meant for a date. Applied to a number, Java would just
// print its letters before the digits.
func isDatePattern(format string) bool {
	if strings.Contains(format, "yy") || strings.Contains(format, "HH") {
		return true
	}
	return !strings.ContainsAny(format, "0#@") &&
		!slices.Contains([]string{"", "number", "currency", "percent", "computer", "c"}, format)
}

// comparableDates converts text to a date if it is compared with a date. If the comparison is ordered, as < is,
// it also converts two texts that are both dates. Otherwise it returns the values as they are.
func (r *run) comparableDates(left, right value, ordered bool) (value, value) {
	if is[date](left) == is[date](right) && (!ordered || !isString(left)) {
		return left, right
	}
	leftDate, leftOK := r.dateFromText(left).(date)
	rightDate, rightOK := r.dateFromText(right).(date)
	if !leftOK || !rightOK {
		return left, right
	}
	if leftDate.kind != datefmt.Time && rightDate.kind != datefmt.Time {
		leftDate.kind = rightDate.kind
	}
	return leftDate, rightDate
}

// formatMethod is d.format(pattern), which Java programs add for java.time's types.
func (c *call) formatMethod() value {
	c.checkArgCount(0, 1)
	d := c.date()
	if !c.hasArg(0) {
		return c.toText(d, c.at)
	}
	return c.formatDate(d, strings.ReplaceAll(c.stringArg(0), "uuuu", "yyyy"), c.at)
}

// warn tells Config.Warn of a likely mistake, once in a run for each place and cause.
func (r *run) warn(at syntax.Place, cause error) {
	if r.engine.config.Warn == nil || len(r.warned) >= maxWarnings {
		return
	}
	current := warning{at.Where(), cause}
	if slices.Contains(r.warned, current) {
		return
	}
	r.warned = append(r.warned, current)
	r.engine.config.Warn(newFault(r.file.File, current.at, cause).toError())
}

const maxWarnings = 20

type warning struct {
	at    syntax.Span
	cause error
}

// localeGap is a warning that the locale lacks some data, with advice on how to do without it.
type localeGap struct{ locale, advice string }

func (g localeGap) Error() string { return fmt.Sprintf("the locale %s %s", g.locale, g.advice) }

const (
	noCurrency = `has no known currency, so ¤ is printed: put the symbol in the pattern, as in "$#,##0.00"`
	noDates    = `has no known names or order for dates, so English ones are used: ` +
		`give a pattern of digits, such as "dd/MM/yyyy"`
)

// dependsOnLocale reports whether a formatted date would read differently in another locale. That is so if its
// format is a style such as "short", or if the text has the name of a month or a weekday in it.
func dependsOnLocale(format, text string) bool {
	if strings.HasPrefix(format, "iso") || strings.HasPrefix(format, "xs") {
		return false
	}
	style, _, _ := strings.Cut(format, "_")
	return slices.Contains([]string{"", "short", "medium", "long", "full"}, style) ||
		strings.ContainsFunc(text, func(c rune) bool { return unicode.IsLetter(c) && !strings.ContainsRune(format, c) })
}
