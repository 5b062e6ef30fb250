package datefmt

import (
	"strconv"
	"strings"
	"time"
)

// reading is what the fields of a text have said so far.
type reading struct {
	rest   string
	values map[byte]int // by pattern letter
	zone   *time.Location
}

// Parse is as lenient as SimpleDateFormat: 30 February is in March, and text after the last
// field is ignored.
func (p *pattern) Parse(text string, zone *time.Location) (time.Time, bool) {
	r := reading{rest: text, values: map[byte]int{}, zone: zone}
	for i, f := range p.fields {
		var ok bool
		if f.letter != 0 {
			r.rest = strings.TrimLeft(r.rest, " \t")
		}
		switch long, short := p.names(f); {
		case f.letter == 0:
			r.rest, ok = strings.CutPrefix(r.rest, f.text)
		case f.isZone():
			r.zone, r.rest, ok = cutZone(r.rest, f, p.locale)
		case long != nil:
			ok = r.word(f, long) || r.word(f, short)
		default:
			ok = r.number(f, i+1 < len(p.fields) && p.isNumeric(p.fields[i+1]))
		}
		if !ok {
			return time.Time{}, false
		}
	}
	return p.instant(&r), true
}

func (p *pattern) isNumeric(f field) bool {
	words, _ := p.names(f)
	return f.letter != 0 && !f.isZone() && words == nil
}

// word reads the longest of the words that is there, in any case.
func (r *reading) word(f field, words []string) bool {
	length := 0
	for i, word := range words {
		if len(word) > length && hasPrefixFold(r.rest, word) {
			r.values[f.letter], length = i+f.firstValue(), len(word)
		}
	}
	r.rest = r.rest[length:]
	return length > 0
}

// number reads all the digits that are there or, if another number abuts, as many as f has letters.
func (r *reading) number(f field, abuts bool) bool {
	length := len(r.rest) - len(strings.TrimLeft(strings.TrimPrefix(r.rest, "-"), "0123456789"))
	if abuts {
		length = min(length, f.count)
	}
	n, err := strconv.ParseInt(r.rest[:length], 10, 32)
	if f.isYear() && f.count <= 2 && length == 2 && n >= 0 {
		// A year of two digits lies between 80 years ago and 20 years ahead.
		earliest := int64(time.Now().Year() - 80)
		n = earliest + (n-earliest%100+100)%100
	}
	r.values[f.letter], r.rest = int(n), r.rest[length:]
	return err == nil
}

// get returns the value of the first of the letters that was read, or fallback.
func (r *reading) get(letters string, fallback int) int {
	for _, letter := range []byte(letters) {
		if n, ok := r.values[letter]; ok {
			return n
		}
	}
	return fallback
}

func (p *pattern) instant(r *reading) time.Time {
	year, month, day := r.get("y", 1970), r.get("ML", 1), r.get("dD", 1)
	if r.get("G", 1) == 0 {
		year = 1 - year
	}
	if _, hasWeekYear := r.values['Y']; hasWeekYear || r.get("w", 0) != 0 {
		// The date is then by week and weekday, whatever month and day the text has.
		year, month = r.get("Y", year), 1
		inFirstWeek := time.Date(year, 1, p.locale.FirstWeekDays, 0, 0, 0, 0, time.UTC)
		first := int(p.locale.FirstWeekday)
		day = inFirstWeek.Day() - p.dayOfWeek(inFirstWeek) + 7*(r.get("w", 1)-1) + (r.get("Eu", first)-first+7)%7
	}
	hour := r.get("hK", 0)
	if r.get("h", 0) == 12 {
		hour = 0
	}
	hour = r.get("Hk", hour+12*r.get("a", 0))
	if r.get("k", 0) == 24 {
		hour = 0
	}
	t := wallClock(year, month, day, hour, r.get("m", 0), r.get("s", 0), r.zone)
	return t.Add(time.Duration(r.get("S", 0)) * time.Millisecond)
}

func hasPrefixFold(s, prefix string) bool {
	return len(s) >= len(prefix) && strings.EqualFold(s[:len(prefix)], prefix)
}
