// Package datefmt formats and parses dates as FreeMarker does: by the patterns of Java's
// SimpleDateFormat, by style, or as ISO 8601.
package datefmt

import (
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/mailpool/mailpool/freemarker/internal/locale"
)

// Kind says which parts of an instant matter.
type Kind uint8

// The kinds of date: a date with a time of day, a date alone, and a time of day alone.
const (
	DateTime Kind = iota
	Date
	Time
)

func (k Kind) String() string { return [...]string{"date-time", "date", "time"}[k] }

// Format turns instants into text and back. It is safe for concurrent use.
type Format interface {
	// Format writes t in its own zone.
	Format(t time.Time) string
	// Parse reads text, which is in the given zone unless it names another.
	Parse(text string, zone *time.Location) (time.Time, bool)
}

// styles are the names of the date styles, in the order in which a locale lists their patterns.
var styles = []string{"full", "long", "medium", "short"}

// New compiles a value of the date_format, time_format or datetime_format setting.
func New(format string, kind Kind, loc locale.Locale) (Format, error) {
	var compiled Format
	var err error
	switch {
	case strings.HasPrefix(format, "iso"), strings.HasPrefix(format, "xs"):
		compiled, err = compileISO(format, kind)
	case len(format) > 1 && format[0] == '@' && isLetter(format[1]):
		err = fmt.Errorf("%w: custom formats are Java code", errors.ErrUnsupported)
	default:
		compiled, err = compilePattern(expandStyle(format, kind, loc), loc)
	}
	if err != nil {
		return nil, fmt.Errorf("bad %s format %.60q: %w", kind, format, err)
	}
	return compiled, nil
}

// expandStyle returns the pattern for a style such as short or long_medium, or else format itself.
func expandStyle(format string, kind Kind, loc locale.Locale) string {
	if format == "" {
		format = "medium"
	}
	first, second, _ := strings.Cut(format, "_")
	style, timeStyle := slices.Index(styles, first), slices.Index(styles, second)
	switch {
	case style < 0:
		return format
	case kind == Date:
		return loc.DatePatterns[style]
	case kind == Time:
		return loc.TimePatterns[style]
	case timeStyle < 0:
		timeStyle = style
	}
	parts := strings.NewReplacer("{date}", loc.DatePatterns[style], "{time}", loc.TimePatterns[timeStyle])
	return parts.Replace(loc.JoinPatterns[max(style, timeStyle)])
}

func isLetter(c byte) bool { return 'a' <= c && c <= 'z' || 'A' <= c && c <= 'Z' }
