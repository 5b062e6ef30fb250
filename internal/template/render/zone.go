package render

import (
	"fmt"
	"regexp"
	"strings"
	"time"
)

// zoneName is the shape of an IANA name, which keeps a message from naming any other file of the system's.
var zoneName = regexp.MustCompile(`^[A-Z][\w+-]{0,30}(?:/[\w+-]{1,30}){0,2}$`)

// loadZone loads a time zone by its IANA name. It refuses Local, which would be another zone on each machine.
func loadZone(name string) (*time.Location, error) {
	if zoneName.MatchString(name) && name != "Local" {
		zone, err := time.LoadLocation(strings.Clone(name))
		if err == nil {
			return zone, nil
		}
	}
	return nil, fmt.Errorf("time_zone %.60q is not a time zone such as Asia/Shanghai or UTC", name)
}

// InZone returns a renderer for one message, which shows dates in the named time zone. With no name, that is r.
func (r *Renderer) InZone(name string) (*Renderer, error) {
	if name == "" {
		return r, nil
	}
	current := r.current.Load()
	zone, err := current.zones.get(strings.Clone(name), func() (*time.Location, error) { return loadZone(name) })
	if err != nil {
		return nil, err
	}
	zoned := &Renderer{cache: r.cache, base: r, framing: r.framing, zone: zone}
	zoned.current.Store(current)
	return zoned, nil
}

type zonedKey struct{ zone, locale string }

// translationIn is translation for a message with its own zone. A Go template's functions are bound to a zone as it
// is compiled, so the same files are compiled again.
func (v *version) translationIn(zone *time.Location, tag string) (*translation, error) {
	loc := v.locale
	if tag != "" {
		var err error
		loc, err = parseLocale(tag)
		if err != nil {
			return nil, err
		}
	}
	return v.zoned.get(zonedKey{zone.String(), strings.Clone(string(loc))}, func() (*translation, error) {
		s := *v.settings
		s.zone = zone
		s.formats.TimeZone = zone
		s.dialect.TimeZone = zone
		again := &version{settings: &s, subject: v.subject, files: v.files, warnings: warnings{shared: &v.warnings}}
		return again.compile(loc)
	})
}
