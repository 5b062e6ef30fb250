package datefmt

import (
	"maps"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"time"
	_ "time/tzdata" // a mail must not change with the zone files that a host happens to have

	"github.com/mailpool/mailpool/freemarker/internal/locale"
)

// zoneAliases maps the three-letter IDs that only Java has to IANA's names.
//
//nolint:misspell // one of them looks like a typing error
var zoneAliases = map[string]string{
	"ACT": "Australia/Darwin",
	"AET": "Australia/Sydney",
	"AGT": "America/Argentina/Buenos_Aires",
	"ART": "Africa/Cairo",
	"AST": "America/Anchorage",
	"BET": "America/Sao_Paulo",
	"BST": "Asia/Dhaka",
	"CAT": "Africa/Harare",
	"CNT": "America/St_Johns",
	"CST": "America/Chicago",
	"CTT": "Asia/Shanghai",
	"EAT": "Africa/Addis_Ababa",
	"ECT": "Europe/Paris",
	"IET": "America/Indiana/Indianapolis",
	"IST": "Asia/Kolkata",
	"JST": "Asia/Tokyo",
	"MIT": "Pacific/Apia",
	"NET": "Asia/Yerevan",
	"NST": "Pacific/Auckland",
	"PLT": "Asia/Karachi",
	"PNT": "America/Phoenix",
	"PRT": "America/Puerto_Rico",
	"PST": "America/Los_Angeles",
	"SST": "Pacific/Guadalcanal",
	"VST": "Asia/Ho_Chi_Minh",
}

// Zone returns the zone with an ID such as Asia/Shanghai or GMT+8.
func Zone(id string) (*time.Location, bool) {
	offset, ok := strings.CutPrefix(id, "GMT")
	if ok && offset != "" {
		zone, rest, ok := cutOffset(offset)
		return zone, ok && rest == ""
	}
	if alias, ok := zoneAliases[id]; ok {
		id = alias
	}
	if id == "" || id == "Local" {
		return nil, false
	}
	zone, err := time.LoadLocation(id)
	return zone, err == nil
}

var offsetPattern = regexp.MustCompile(`^([+-])(?:(\d\d?):?([0-5]\d)|(\d\d?))`)

// cutOffset reads an offset such as +8, -0330 or +05:30.
func cutOffset(text string) (zone *time.Location, rest string, ok bool) {
	match := offsetPattern.FindStringSubmatch(text)
	if match == nil {
		return nil, "", false
	}
	hours, _ := strconv.Atoi(match[2] + match[4])
	minutes, _ := strconv.Atoi(match[3])
	name := appendPadded([]byte("GMT"+match[1]), hours, 2)
	name = append(name, ':')
	name = appendPadded(name, minutes, 2)
	seconds := (hours*60 + minutes) * 60
	if match[1] == "-" {
		seconds = -seconds
	}
	return time.FixedZone(string(name), seconds), text[len(match[0]):], hours < 24
}

// cutZone reads the zone of a z, Z or X field.
func cutZone(text string, f field, loc locale.Locale) (zone *time.Location, rest string, ok bool) {
	if f.letter == 'X' {
		if rest, ok := strings.CutPrefix(text, "Z"); ok {
			return time.UTC, rest, true
		}
		return cutOffset(text)
	}
	if zone, rest, ok := cutOffset(strings.TrimPrefix(text, "GMT")); ok {
		return zone, rest, true
	}
	for _, id := range slices.Sorted(maps.Keys(loc.Zones)) {
		for i, name := range loc.Zones[id] {
			if named, ok := zoneNamed(text, name, id); ok {
				// The name says whether it is summer time, whatever the date. A zone's last two names are the
				// summer ones.
				_, january := time.Date(2020, 1, 1, 0, 0, 0, 0, named).Zone()
				_, july := time.Date(2020, 7, 1, 0, 0, 0, 0, named).Zone()
				return time.FixedZone(name, min(january, july)+i/2*3600), text[len(name):], true
			}
		}
	}
	return nil, "", false
}

func zoneNamed(text, name, id string) (*time.Location, bool) {
	if !hasPrefixFold(text, name) {
		return nil, false
	}
	return Zone(id)
}

// zoneByAbbreviation maps an abbreviation and its offset in minutes to a zone that locales have names for.
// Other zones with that abbreviation and offset borrow those names.
var zoneByAbbreviation = map[string]string{
	"UTC0":    "UTC",
	"GMT0":    "GMT",
	"BST60":   "Europe/London",
	"WET0":    "Europe/Lisbon",
	"WEST60":  "Europe/Lisbon",
	"CET60":   "Europe/Berlin",
	"CEST120": "Europe/Berlin",
	"EET120":  "Europe/Athens",
	"EEST180": "Europe/Athens",
	"CST480":  "Asia/Shanghai",
	"JST540":  "Asia/Tokyo",
	"IST330":  "Asia/Kolkata",
	"AEST600": "Australia/Sydney",
	"AEDT660": "Australia/Sydney",
	"EST-300": "America/New_York",
	"EDT-240": "America/New_York",
	"CST-360": "America/Chicago",
	"CDT-300": "America/Chicago",
	"MST-420": "America/Denver",
	"MDT-360": "America/Denver",
	"PST-480": "America/Los_Angeles",
	"PDT-420": "America/Los_Angeles",
}

func zoneName(t time.Time, long bool, loc locale.Locale) string {
	abbreviation, offset := t.Zone()
	names, ok := loc.Zones[t.Location().String()]
	if !ok {
		names, ok = loc.Zones[zoneByAbbreviation[abbreviation+strconv.Itoa(offset/60)]]
	}
	switch {
	case ok && t.IsDST() && long:
		return names[3]
	case ok && t.IsDST():
		return names[2]
	case ok && long:
		return names[1]
	case ok:
		return names[0]
	case !long && abbreviation != "" && isLetter(abbreviation[0]):
		return abbreviation
	}
	return "GMT" + t.Format("-07:00")
}

// wallClock returns the instant at which clocks in a zone show a time. As in Java, a time that
// is skipped moves forward, and a time that comes twice is the later one.
func wallClock(year, month, day, hour, minute, second int, zone *time.Location) time.Time {
	shown := time.Date(year, time.Month(month), day, hour, minute, second, 0, time.UTC)
	_, later := shown.Add(24 * time.Hour).In(zone).Zone()
	t := shown.Add(-time.Duration(later) * time.Second).In(zone)
	_, offset := t.Zone()
	return shown.Add(-time.Duration(offset) * time.Second).In(zone)
}
