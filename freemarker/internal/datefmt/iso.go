package datefmt

import (
	"cmp"
	"fmt"
	"regexp"
	"strconv"
	"strings"
	"time"
)

// ISO is the ISO 8601 format, or XML Schema's variant of it.
type ISO struct {
	Kind      Kind
	Accuracy  string // "h", "m", "s", "ms", or "" for as many milliseconds as there are
	NoZone    bool
	UTC       bool
	xmlSchema bool
}

// compileISO reads a format such as iso, iso_m_nz or "xs u".
func compileISO(format string, kind Kind) (Format, error) {
	words := strings.FieldsFunc(format, func(c rune) bool { return c == '_' || c == ' ' })
	iso := ISO{Kind: kind, xmlSchema: words[0] == "xs"}
	for i, word := range words {
		switch {
		case i == 0 && (word == "iso" || word == "xs"), word == "fz":
		case word == "s", word == "ms", (word == "h" || word == "m") && !iso.xmlSchema:
			iso.Accuracy = word
		case word == "nz":
			iso.NoZone = true
		case word == "u", word == "fu":
			iso.UTC = true
		default:
			return nil, fmt.Errorf("%.10q is not one of its options", word)
		}
	}
	return iso, nil
}

var clockLayouts = map[string]string{"h": "15", "m": "15:04", "s": "15:04:05", "ms": "15:04:05.000", "": "15:04:05.999"}

// Format writes t in its own zone, or in UTC.
func (f ISO) Format(t time.Time) string {
	if f.UTC {
		t = t.UTC()
	}
	layout := clockLayouts[f.Accuracy]
	switch f.Kind {
	case Date:
		layout = time.DateOnly
	case DateTime:
		layout = time.DateOnly + "T" + layout
	}
	_, offset := t.Zone()
	switch {
	case f.NoZone, f.Kind == Date && !f.xmlSchema:
	case offset%60 != 0:
		layout += "Z07:00:00"
	default:
		layout += "Z07:00"
	}
	return t.Format(layout)
}

// isoPatterns and xmlSchemaPatterns hold, by Kind, the forms that Parse accepts. Every pattern has the same
// groups: year, month, day, hour, minute, second, fraction and zone.
var isoPatterns, xmlSchemaPatterns = func() (iso, xmlSchema [3][]*regexp.Regexp) {
	add := func(to *[3][]*regexp.Regexp, date, clock, zone, zoneOfDate string) {
		to[DateTime] = append(to[DateTime], regexp.MustCompile("^"+date+"T"+clock+zone+"$"))
		to[Date] = append(to[Date], regexp.MustCompile("^"+date+"()()()()"+zoneOfDate+"$"))
		to[Time] = append(to[Time], regexp.MustCompile("^()()()"+clock+zone+"$"))
	}
	add(&iso, `(-?\d{4,9})-(\d\d)-(\d\d)`, `(\d\d)(?::(\d\d)(?::(\d\d)(?:[.,](\d+))?)?)?`, `(Z|[-+]\d\d(?::\d\d)?)?`,
		"()")
	add(&iso, `(-?\d{4,9}?)(\d\d)(\d\d)`, `(\d\d)(?:(\d\d)(?:(\d\d)(?:[.,](\d+))?)?)?`, `(Z|[-+]\d\d(?:\d\d)?)?`, "()")
	add(&xmlSchema, `(-?\d{1,9})-(\d\d)-(\d\d)`, `(\d\d):(\d\d):(\d\d)(?:\.(\d+))?`, `(Z|[-+]\d\d:\d\d)?`,
		`(Z|[-+]\d\d:\d\d)?`)
	return iso, xmlSchema
}()

// Parse is strict: the whole text must be a real date or time.
func (f ISO) Parse(text string, zone *time.Location) (time.Time, bool) {
	patterns := isoPatterns
	if f.xmlSchema {
		patterns = xmlSchemaPatterns
	}
	if f.UTC {
		zone = time.UTC
	}
	for _, pattern := range patterns[f.Kind] {
		groups := pattern.FindStringSubmatch(text)
		if groups != nil {
			return isoInstant(groups[1:], zone)
		}
	}
	return time.Time{}, false
}

// isoInstant converts the groups of a match to an instant. It fails for a date or a time that does not exist.
func isoInstant(groups []string, zone *time.Location) (t time.Time, ok bool) {
	number := func(s, fallback string) int {
		n, _ := strconv.Atoi(cmp.Or(s, fallback))
		return n
	}
	year := number(groups[0], "1970")
	month := number(groups[1], "1")
	day := number(groups[2], "1")
	hour := number(groups[3], "0")
	minute := number(groups[4], "0")
	second := number(groups[5], "0")
	millisecond := number((groups[6] + "000")[:3], "0")
	if groups[7] == "Z" {
		zone = time.UTC
	} else if groups[7] != "" {
		zone, _, ok = cutOffset(groups[7])
		if !ok {
			return t, false
		}
	}
	midnight := time.Date(year, time.Month(month), day, 0, 0, 0, 0, time.UTC)
	isEndOfDay := hour == 24 && minute+second+millisecond == 0
	isRealDate := int(midnight.Month()) == month && midnight.Day() == day
	isRealTime := (hour <= 23 || isEndOfDay) && minute <= 59 && second <= 60
	if !isRealDate || !isRealTime {
		return t, false
	}
	wholeSeconds := wallClock(year, month, day, hour, minute, second, zone)
	return wholeSeconds.Add(time.Duration(millisecond) * time.Millisecond), true
}
