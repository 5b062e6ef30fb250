package datefmt

import (
	"errors"
	"fmt"
	"strconv"
	"strings"
	"time"

	"github.com/mailpool/mailpool/freemarker/internal/locale"
)

// pattern is a compiled SimpleDateFormat pattern.
type pattern struct {
	fields []field
	locale locale.Locale
}

// field is a run of one pattern letter, or literal text if letter is 0.
type field struct {
	letter byte
	count  int
	text   string
}

func compilePattern(source string, loc locale.Locale) (*pattern, error) {
	compiled := &pattern{locale: loc}
	quoted := false
	for source != "" {
		char := source[0]
		length := 1
		switch {
		case strings.HasPrefix(source, "''"):
			compiled.fields = append(compiled.fields, field{text: "'"})
			length = 2
		case char == '\'':
			quoted = !quoted
		case quoted || !isLetter(char):
			for length < len(source) && source[length] != '\'' && (quoted || !isLetter(source[length])) {
				length++
			}
			compiled.fields = append(compiled.fields, field{text: source[:length]})
		default:
			length = len(source) - len(strings.TrimLeft(source, source[:1]))
			if strings.IndexByte("GyYMLwWDdFEuaHkKhmsSzZX", char) < 0 || char == 'X' && length > 3 {
				return nil, fmt.Errorf("%.10q is not a field: put text between single quotes", source[:length])
			}
			compiled.fields = append(compiled.fields, field{letter: char, count: length})
		}
		source = source[length:]
	}
	if quoted {
		return nil, errors.New("a quote is never closed")
	}
	// As in Java, a month that is the whole pattern takes its stand-alone form.
	if len(compiled.fields) == 1 && compiled.fields[0].letter == 'M' {
		compiled.fields[0].letter = 'L'
	}
	return compiled, nil
}

// names returns the long and short words for a field, or nil if it is not written in words.
func (p *pattern) names(part field) (long, short []string) {
	loc := p.locale
	switch {
	case part.letter == 'G':
		return loc.Eras, loc.Eras
	case part.letter == 'a':
		return loc.HalfDays, loc.HalfDays
	case part.letter == 'E':
		return loc.Weekdays, loc.ShortWeekdays
	case part.letter == 'M' && part.count >= 3:
		return loc.Months, loc.ShortMonths
	case part.letter == 'L' && part.count >= 3:
		return loc.LoneMonths, loc.ShortLoneMonths
	}
	return nil, nil
}

func (f field) isZone() bool { return f.letter == 'z' || f.letter == 'Z' || f.letter == 'X' }
func (f field) isYear() bool { return f.letter == 'y' || f.letter == 'Y' }

// firstValue is the number that the first of a field's names stands for.
func (f field) firstValue() int {
	if f.letter == 'M' || f.letter == 'L' {
		return 1
	}
	return 0
}

func (p *pattern) Format(t time.Time) string {
	out := make([]byte, 0, 64)
	for _, part := range p.fields {
		long, short := p.names(part)
		switch {
		case part.letter == 0:
			out = append(out, part.text...)
		case part.isZone():
			out = append(out, p.formatZone(part, t)...)
		case long != nil && part.count >= 4:
			out = append(out, long[p.value(part, t)-part.firstValue()]...)
		case long != nil:
			out = append(out, short[p.value(part, t)-part.firstValue()]...)
		case part.isYear() && part.count == 2:
			out = appendPadded(out, p.value(part, t)%100, 2)
		default:
			out = appendPadded(out, p.value(part, t), part.count)
		}
	}
	return string(out)
}

func appendPadded(out []byte, n, width int) []byte {
	digits := strconv.Itoa(n)
	for range width - len(digits) {
		out = append(out, '0')
	}
	return append(out, digits...)
}

// value returns the number that a field stands for at an instant.
func (p *pattern) value(f field, t time.Time) int {
	switch f.letter {
	case 'G':
		return min(max(t.Year(), 0), 1)
	case 'y':
		return max(t.Year(), 1-t.Year())
	case 'Y':
		return p.weekAnchor(t).Year()
	case 'M', 'L':
		return int(t.Month())
	case 'w':
		return (p.weekAnchor(t).YearDay()-1)/7 + 1
	case 'W':
		return (t.Day() - p.dayOfWeek(t) + 13 - p.locale.FirstWeekDays) / 7
	case 'D':
		return t.YearDay()
	case 'd':
		return t.Day()
	case 'F':
		return (t.Day()-1)/7 + 1
	case 'E':
		return int(t.Weekday())
	case 'u':
		return (int(t.Weekday())+6)%7 + 1
	case 'a':
		return t.Hour() / 12
	case 'H':
		return t.Hour()
	case 'k':
		return (t.Hour()+23)%24 + 1
	case 'K':
		return t.Hour() % 12
	case 'h':
		return (t.Hour()+11)%12 + 1
	case 'm':
		return t.Minute()
	case 's':
		return t.Second()
	}
	return t.Nanosecond() / 1e6
}

// dayOfWeek counts from 0 on the locale's first weekday.
func (p *pattern) dayOfWeek(t time.Time) int { return int(t.Weekday()-p.locale.FirstWeekday+7) % 7 }

// weekAnchor returns the day of t's week that decides which year the week belongs to.
func (p *pattern) weekAnchor(t time.Time) time.Time {
	return t.AddDate(0, 0, 7-p.locale.FirstWeekDays-p.dayOfWeek(t))
}

func (p *pattern) formatZone(part field, t time.Time) string {
	switch part.letter {
	case 'Z':
		return t.Format("-0700")
	case 'X':
		return t.Format([...]string{"Z07", "Z0700", "Z07:00"}[part.count-1])
	}
	return zoneName(t, part.count >= 4, p.locale)
}
