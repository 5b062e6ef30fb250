package values

import (
	"cmp"
	"strings"
	"time"

	"github.com/mailpool/mailpool/internal/lazyregexp"
)

// Time is an instant, and which of its parts were written.
type Time struct {
	time.Time
	HasDate, HasClock, HasZone bool
}

// syntax allows what Java does: no seconds, an offset without its colon, and a region after it.
var syntax = lazyregexp.New(`^(\d{4}-\d\d-\d\d)?` +
	`(?:(?:^|[T ])(\d\d:\d\d)(:\d\d(?:[.,]\d{1,9})?)?(?: ?(Z|[-+]\d\d(?::?\d\d)?)(?:\[[A-Z\d/_+:-]+\])?)?)?$`)

// ParseTime reads a date, a time of day or both, which are in zone unless the text has an offset.
// As in Java, a time that the zone's clocks skip moves forward by the length of the gap.
func ParseTime(text string, zone *time.Location) (_ Time, ok bool) {
	if len(text) > 100 {
		return Time{}, false
	}
	m := syntax().FindStringSubmatch(strings.ToUpper(strings.TrimSpace(text)))
	if m == nil || m[0] == "" {
		return Time{}, false
	}
	date := m[1]
	clock := m[2]
	seconds := m[3]
	offset := strings.ReplaceAll(m[4], ":", "")
	layout := "2006-01-02 15:04:05"
	if len(offset) == len("+08") {
		layout += "Z07"
	} else if offset != "" {
		layout += "Z0700"
	}
	complete := cmp.Or(date, "1970-01-01") + " " + cmp.Or(clock, "00:00") + cmp.Or(seconds, ":00") + offset
	t, err := time.ParseInLocation(layout, complete, zone)
	if err == nil && offset == "" {
		t = skipGap(t, layout, complete)
	}
	return Time{t, date != "", clock != "", offset != ""}, err == nil
}

// skipGap corrects t if its clock shows less than was written. Go may put a skipped time on either side of the gap.
func skipGap(t time.Time, layout, written string) time.Time {
	wanted, _ := time.Parse(layout, written) // it has been parsed once
	_, offset := t.Zone()
	shown := t.Add(time.Duration(offset) * time.Second)
	return t.Add(max(0, wanted.Sub(shown)))
}
