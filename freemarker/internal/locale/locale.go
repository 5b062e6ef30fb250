// Package locale holds the symbols, names and patterns with which Java writes numbers and dates.
//
// The data in locales.jsonl is that of the Unicode Common Locale Data Repository (copyright
// Unicode, Inc., under the Unicode licence) as OpenJDK 17 reports it. Dump.java writes the file.
package locale

import (
	_ "embed"
	"encoding/json"
	"fmt"
	"strings"
	"sync"
	"time"
)

// Locale is a language, perhaps with a country and a variant. It is comparable.
type Locale struct {
	Name              string // as Java prints it: zh_CN
	Language, Country string
	Script            string // if it was given: Hant
	// Borrowed is set if there is no data for the language, so that Data is that of English.
	Borrowed bool
	*Data
}

// Data is how a locale writes numbers and dates.
type Data struct {
	Decimal, Grouping               string
	MoneyDecimal, MoneyGrouping     string
	Minus, Exponent                 string
	CurrencySymbol, CurrencyCode    string
	CurrencyPattern, PercentPattern string

	// LoneMonths and ShortLoneMonths are the forms for a month that is written with no day or year.
	Months, ShortMonths         []string
	LoneMonths, ShortLoneMonths []string
	Weekdays, ShortWeekdays     []string // from Sunday
	HalfDays, Eras              []string
	FirstWeekday                time.Weekday
	FirstWeekDays               int // how many days of a year its week 1 needs

	// Patterns are in the order full, long, medium, short. A join pattern has {date} and {time} in it.
	DatePatterns, TimePatterns, JoinPatterns [4]string

	// Zones maps a zone's ID to its short and long names, in standard and then in summer time.
	Zones map[string][4]string
}

const maxNameLength = 40

// Parse reads a name such as de, zh_CN, zh-cn or zh-Hant. A language for which there is no
// data gets that of English.
func Parse(name string) (Locale, error) {
	parts := strings.Split(strings.ReplaceAll(name, "-", "_"), "_")
	for _, part := range parts {
		if part == "" || len(name) > maxNameLength || strings.ContainsFunc(part, isNotAlphanumeric) {
			return Locale{}, fmt.Errorf("%.50q is not a locale such as en_US or zh-CN", name)
		}
	}
	parts[0] = strings.ToLower(parts[0])
	loc := Locale{Language: parts[0]}
	if len(parts) > 1 && len(parts[1]) == len("Hant") {
		// Translations are filed by country, so a script only serves to suggest one.
		loc.Script = strings.ToUpper(parts[1][:1]) + strings.ToLower(parts[1][1:])
		parts = append(parts[:1], parts[2:]...)
		if country, ok := map[string]string{"Hans": "CN", "Hant": "TW"}[loc.Script]; ok && len(parts) == 1 {
			parts = append(parts, country)
		}
	}
	if len(parts) > 1 {
		parts[1] = strings.ToUpper(parts[1])
		loc.Country = parts[1]
	}
	loc.Name = strings.Join(parts, "_")
	loc.Data = find(loc.Name)
	loc.Borrowed = loc.Language != "en" && loc.Data == find("en")
	return loc, nil
}

// WithScript returns the name with its script, if it has one: zh_Hant_TW.
func (l Locale) WithScript() string {
	if l.Script == "" {
		return l.Name
	}
	return l.Language + "_" + l.Script + l.Name[len(l.Language):]
}

func isNotAlphanumeric(c rune) bool {
	return (c < 'a' || c > 'z') && (c < 'A' || c > 'Z') && (c < '0' || c > '9')
}

// Suffixes returns what is added to a file's name for each translation that suits l, best
// first: "_zh_CN", "_zh", "".
func (l Locale) Suffixes() []string {
	var suffixes []string
	for s := "_" + l.Name; s != ""; s = s[:strings.LastIndexByte(s, '_')] {
		suffixes = append(suffixes, s)
	}
	return append(suffixes, "")
}

//go:embed locales.jsonl
var source string

// loaders holds a function for each locale, which decodes its data when that is first used.
var loaders = sync.OnceValue(func() map[string]func() *Data {
	loaders := map[string]func() *Data{}
	for line := range strings.Lines(source) {
		name, _, _ := strings.Cut(strings.TrimPrefix(line, `{"name":"`), `"`)
		loaders[name] = sync.OnceValue(func() *Data {
			data := new(Data)
			if err := json.Unmarshal([]byte(line), data); err != nil {
				panic("locale: the embedded data is damaged: " + err.Error())
			}
			if data.Zones == nil {
				data.Zones = closest(loaders, parent(name)).Zones
			}
			return data
		})
	}
	return loaders
})

func find(name string) *Data { return closest(loaders(), name) }

// closest returns the data of a locale or, if it has none, of its nearest parent that has.
func closest(loaders map[string]func() *Data, name string) *Data {
	for loaders[name] == nil {
		name = parent(name)
	}
	return loaders[name]()
}

func parent(name string) string {
	if name == "zh_HK" || name == "zh_MO" {
		return "zh_TW"
	}
	i := strings.LastIndexByte(name, '_')
	if i >= 0 {
		return name[:i]
	}
	return "en"
}
