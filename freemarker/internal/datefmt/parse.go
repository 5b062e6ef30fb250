package datefmt

import (
	"strconv"
	"strings"
	"time"
)

// scanner reads a text field by field, and holds the values that it has read so far.
type scanner struct {
	rest   string
	values map[byte]int // by pattern letter
	zone   *time.Location
}

// Parse is as lenient as SimpleDateFormat: 30 February is in March, and text after the last
// field is ignored.
func (p *pattern) Parse(text string, zone *time.Location) (time.Time, bool) {
	scan := scanner{rest: text, values: map[byte]int{}, zone: zone}
	for i, part := range p.fields {
		var ok bool
		if part.letter != 0 {
			scan.rest = strings.TrimLeft(scan.rest, " \t")
		}
		long, short := p.names(part)
		switch {
		case part.letter == 0:
			scan.rest, ok = strings.CutPrefix(scan.rest, part.text)
		case part.isZone():
			scan.zone, scan.rest, ok = cutZone(scan.rest, part, p.locale)
		case long != nil:
			ok = scan.word(part, long) || scan.word(part, short)
		default:
			ok = scan.number(part, i+1 < len(p.fields) && p.isNumeric(p.fields[i+1]))
		}
		if !ok {
			return time.Time{}, false
		}
	}
	return p.instant(&scan), true
}

func (p *pattern) isNumeric(f field) bool {
	words, _ := p.names(f)
	return f.letter != 0 && !f.isZone() && words == nil
}

// word reads the longest of the words that the text starts with, in any letter case.
func (s *scanner) word(f field, words []string) bool {
	length := 0
	for i, word := range words {
		if len(word) > length && hasPrefixFold(s.rest, word) {
			s.values[f.letter] = i + f.firstValue()
			length = len(word)
		}
	}
	s.rest = s.rest[length:]
	return length > 0
}

// number reads all the digits that follow. If another numeric field abuts this one, as in yyyyMMdd, it reads
// only as many digits as the field has letters.
func (s *scanner) number(part field, abuts bool) bool {
	length := len(s.rest) - len(strings.TrimLeft(strings.TrimPrefix(s.rest, "-"), "0123456789"))
	if abuts {
		length = min(length, part.count)
	}
	value, err := strconv.ParseInt(s.rest[:length], 10, 32)
	if part.isYear() && part.count <= 2 && length == 2 && value >= 0 {
		// A year of two digits lies between 80 years ago and 20 years ahead.
		earliest := int64(time.Now().Year() - 80)
		value = earliest + (value-earliest%100+100)%100
	}
	s.values[part.letter] = int(value)
	s.rest = s.rest[length:]
	return err == nil
}

// get returns the value of the first of the letters that was read, or fallback.
func (s *scanner) get(letters string, fallback int) int {
	for _, letter := range []byte(letters) {
		if n, ok := s.values[letter]; ok {
			return n
		}
	}
	return fallback
}

// instant combines the fields that were read. Those that the pattern lacks are as on 1 January 1970.
func (p *pattern) instant(scan *scanner) time.Time {
	year := scan.get("y", 1970)
	month := scan.get("ML", 1)
	day := scan.get("dD", 1)
	if scan.get("G", 1) == 0 {
		year = 1 - year
	}
	if _, hasWeekYear := scan.values['Y']; hasWeekYear || scan.get("w", 0) != 0 {
		// The date is then by week and weekday, whatever month and day the text has.
		year = scan.get("Y", year)
		month = 1
		inFirstWeek := time.Date(year, 1, p.locale.FirstWeekDays, 0, 0, 0, 0, time.UTC)
		first := int(p.locale.FirstWeekday)
		day = inFirstWeek.Day() - p.dayOfWeek(inFirstWeek) + 7*(scan.get("w", 1)-1) + (scan.get("Eu", first)-first+7)%7
	}
	hour := scan.get("hK", 0)
	if scan.get("h", 0) == 12 {
		hour = 0
	}
	hour = scan.get("Hk", hour+12*scan.get("a", 0))
	if scan.get("k", 0) == 24 {
		hour = 0
	}
	t := wallClock(year, month, day, hour, scan.get("m", 0), scan.get("s", 0), scan.zone)
	return t.Add(time.Duration(scan.get("S", 0)) * time.Millisecond)
}

func hasPrefixFold(s, prefix string) bool {
	return len(s) >= len(prefix) && strings.EqualFold(s[:len(prefix)], prefix)
}
