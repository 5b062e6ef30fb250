package freemarker

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/mailpool/mailpool/freemarker/internal/datefmt"
	"github.com/mailpool/mailpool/freemarker/internal/locale"
	"github.com/mailpool/mailpool/freemarker/internal/numfmt"
	"github.com/mailpool/mailpool/freemarker/internal/syntax"
)

// settings are what <#setting> can change. A change lasts to the end of the run.
type settings struct {
	locale         locale.Locale
	zone           *time.Location
	numberFormat   string
	dateFormats    [3]string // by datefmt.Kind
	booleans       []string  // the words for true and false, if there are any
	urlCharset     string
	outputEncoding string
	isClassic      bool

	numbers *numfmt.Format // numberFormat compiled for locale; nil until it is needed
}

func newSettings(config Config) (result settings, err error) {
	result = settings{
		zone:           cmp.Or(config.TimeZone, time.UTC),
		numberFormat:   cmp.Or(config.NumberFormat, "number"),
		outputEncoding: "UTF-8",
		isClassic:      config.ClassicCompatible,
		dateFormats: [...]string{
			datefmt.DateTime: config.DateTimeFormat, datefmt.Date: config.DateFormat, datefmt.Time: config.TimeFormat,
		},
	}
	result.locale, err = locale.Parse(cmp.Or(config.Locale, "en_US"))
	if err != nil {
		return result, err
	}
	result.numbers, err = numfmt.New(result.numberFormat, result.locale)
	if err != nil {
		return result, err
	}
	for kind, format := range result.dateFormats {
		_, err = datefmt.New(format, datefmt.Kind(kind), result.locale)
		if err != nil {
			return result, err
		}
	}
	result.booleans, err = parseBooleanFormat(cmp.Or(config.BooleanFormat, "true,false"))
	return result, err
}

func parseBooleanFormat(format string) ([]string, error) {
	switch {
	case format == "true,false":
		return nil, nil // FreeMarker's default, with which it refuses to print a boolean
	case format == "c":
		return []string{"true", "false"}, nil
	case !strings.Contains(format, ","):
		return nil, fmt.Errorf(`bad boolean format %.60q: it must be "c" or two words, as in "yes,no"`, format)
	}
	return strings.SplitN(format, ",", 2), nil
}

func (s *settings) setLocale(loc locale.Locale) {
	if loc.Data != s.locale.Data {
		s.numbers = nil
	}
	s.locale = loc
}

// What some settings take from a run's budget of steps.
const (
	localeSteps     = 10
	zoneSearchSteps = 1000 // for an unknown zone, which is not cached, and so is searched for each time
)

// settingNames are the settings that execSetting has a case for.
var settingNames = []string{
	"boolean_format", "classic_compatible", "date_format", "datetime_format", "locale", "number_format",
	"output_encoding", "sql_date_and_time_time_zone", "time_format", "time_zone", "url_escaping_charset",
}

func checkSettingName(name string) error {
	if !slices.Contains(settingNames, name) {
		return fmt.Errorf("a template can only set %s", strings.Join(settingNames, ", "))
	}
	return nil
}

func (r *run) execSetting(node *syntax.Setting) {
	v := r.evalRequired(node.Value)
	if is[bool](v) || is[number](v) {
		v = fmt.Sprint(v)
	}
	var err error
	text := r.toString(v, node.Value)
	switch node.Name {
	case "locale":
		r.spend(localeSteps)
		loc, err := locale.Parse(text)
		r.check(node.Value, err)
		r.setLocale(loc)
	case "time_zone":
		var known bool
		r.zone, known = r.findZone(text)
		if !known {
			r.zone, _ = r.findZone("GMT") // as Java does
		}
	case "number_format":
		r.numberFormat = text
		r.numbers = nil
	case "date_format":
		r.dateFormats[datefmt.Date] = text
	case "time_format":
		r.dateFormats[datefmt.Time] = text
	case "datetime_format":
		r.dateFormats[datefmt.DateTime] = text
	case "boolean_format":
		r.booleans, err = parseBooleanFormat(text)
		r.check(node.Value, err)
	case "url_escaping_charset":
		r.urlCharset = text
	case "output_encoding":
		r.outputEncoding = text
	case "classic_compatible":
		r.isClassic = r.parseClassic(text, node.Value)
	case "sql_date_and_time_time_zone":
		// It applies to java.sql values, of which there are none.
	}
}

// parseClassic reads classic_compatible, which is a boolean or, in older templates, a level from 0 to 2.
func (r *run) parseClassic(text string, at syntax.Place) bool {
	switch text {
	case "0":
		return false
	case "1", "2":
		return true
	default:
		return r.toOption(text, at)
	}
}

// toOption reads a bool, or a string such as "yes" or "n".
func (r *run) toOption(v value, at syntax.Place) bool {
	b, ok := syntax.ParseBool(v)
	if !ok {
		r.failType(at, "true or false", v)
	}
	return b
}

func (r *run) findZone(id string) (*time.Location, bool) {
	zone, err := compileCached(r, &r.engine.zones, id, id, func() (*time.Location, error) {
		if zone, ok := datefmt.Zone(id); ok {
			return zone, nil
		}
		return nil, errMissing
	})
	if err != nil {
		r.spend(zoneSearchSteps)
	}
	return zone, err == nil
}

type formatKey struct {
	format string
	kind   datefmt.Kind
	locale *locale.Data
}

func (r *run) numberFormatter(format string, at syntax.Place) *numfmt.Format {
	key := formatKey{format: format, locale: r.locale.Data}
	f, err := compileCached(r, &r.engine.numberFormats, key, format, func() (*numfmt.Format, error) {
		return numfmt.New(format, r.locale)
	})
	r.check(at, err)
	return f
}

func (r *run) dateFormatter(format string, kind datefmt.Kind, at syntax.Place) datefmt.Format {
	key := formatKey{format, kind, r.locale.Data}
	f, err := compileCached(r, &r.engine.dateFormats, key, format, func() (datefmt.Format, error) {
		return datefmt.New(format, kind, r.locale)
	})
	r.check(at, err)
	return f
}
