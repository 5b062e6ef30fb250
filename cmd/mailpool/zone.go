package main

import (
	"fmt"
	"os"
	"regexp"
	"strings"
	"time"
)

// The parts of a zone that TZ spells out, such as CST-8 or CET-1CEST,M3.5.0,M10.5.0/3 (POSIX.1, section 8.3).
const (
	posixName   = `(?:[A-Za-z]{3,}|<[A-Za-z\d+-]{3,}>)`
	posixOffset = `[+-]?(?:[01]?\d|2[0-4])(?::[0-5]?\d){0,2}`
	posixDay    = `(?:[1-9]\d?|[12]\d\d|3[0-5]\d|36[0-5])`
	posixChange = `,(?:M(?:[1-9]|1[0-2])\.[1-5]\.[0-6]|J?` + posixDay + `|0)` +
		`(?:/[+-]?(?:\d\d?|1[0-5]\d|16[0-7])(?::[0-5]?\d){0,2})?`
	posixZone = `^` + posixName + posixOffset +
		`(?:` + posixName + `(?:` + posixOffset + `)?(?:` + posixChange + posixChange + `)?)?$`
)

// unrecognizedZone returns the value of TZ if Go could not use it. Go knows only zones' names and files, and falls
// back on UTC for anything else.
func unrecognizedZone() string {
	tz := strings.TrimPrefix(os.Getenv("TZ"), ":")
	if tz == "UTC" || time.Local.String() != "UTC" {
		return ""
	}
	return tz
}

// obeyPOSIXZone sets the local zone from a TZ that spells one out. No other goroutine may be running.
func obeyPOSIXZone() {
	tz := unrecognizedZone()
	if tz == "" || !regexp.MustCompile(posixZone).MatchString(tz) {
		return
	}
	zone, err := time.LoadLocationFromTZData(tz, zoneFile(tz))
	if err == nil { // otherwise checkLocalZone reports it
		time.Local = zone
	}
}

// zoneFile returns a zone file with no history, whose footer is tz (RFC 8536). Go reads such rules only there.
func zoneFile(tz string) []byte {
	block := append([]byte("TZif2"), make([]byte, 15)...)
	for _, count := range []byte{0, 0, 0, 0, 1, 4} { // one type of local time, and four bytes of names
		block = append(block, 0, 0, 0, count)
	}
	block = append(block, "\x00\x00\x00\x00\x00\x00UTC\x00"...)
	return fmt.Appendf(nil, "%s%s\n%s\n", block, block, tz) // once for 32-bit readers, and once for 64-bit
}

// checkLocalZone fails if TZ is set to something that is not obeyed.
func checkLocalZone() error {
	tz := unrecognizedZone()
	if tz == "" {
		return nil
	}
	return fmt.Errorf("TZ=%s is no known time zone: set it to one such as Asia/Shanghai or CST-8", tz)
}
