package render

import (
	"fmt"
	"regexp"
	"strings"
	"time"
)

// zoneName is the shape of an IANA name, which keeps a message from naming any other file of the system's.
var zoneName = regexp.MustCompile(`^[A-Z][\w+-]{0,30}(?:/[\w+-]{1,30}){0,2}$`)

// loadZone refuses Local, which would be another zone on each machine.
func loadZone(name string) (*time.Location, error) {
	if zoneName.MatchString(name) && name != "Local" {
		if zone, err := time.LoadLocation(strings.Clone(name)); err == nil {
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
	e := r.current.Load()
	zone, err := e.zones.get(strings.Clone(name), func() (*time.Location, error) { return loadZone(name) })
	if err != nil {
		return nil, err
	}
	zoned := &Renderer{library: r.library, under: r, zone: zone}
	zoned.current.Store(e)
	return zoned, nil
}

type zonedKey struct{ zone, locale string }

// translationIn is translation for a message with its own zone. A Go template's functions are bound to a zone as it
// is compiled, so the same files are compiled again.
func (e *version) translationIn(zone *time.Location, tag string) (*translation, error) {
	l := e.locale
	if tag != "" {
		var err error
		l, err = parseLocale(tag)
		if err != nil {
			return nil, err
		}
	}
	return e.zoned.get(zonedKey{zone.String(), strings.Clone(string(l))}, func() (*translation, error) {
		s := *e.settings
		s.zone, s.formats.TimeZone, s.dialect.TimeZone = zone, zone, zone
		again := &version{settings: &s, subject: e.subject, files: e.files, warnings: warnings{shared: &e.warnings}}
		return again.compile(l)
	})
}
