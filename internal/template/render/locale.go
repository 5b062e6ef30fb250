package render

import (
	"errors"
	"fmt"
	"path"
	"regexp"
	"strings"

	"golang.org/x/text/language"

	"github.com/mailpool/mailpool/internal/config"
	"github.com/mailpool/mailpool/internal/template/translated"
)

// ErrLocale is matched by the error for a locale that is not a language tag.
var ErrLocale = errors.New("invalid locale")

// A locale is written as in Java's file names: "zh", "zh_CN", "zh_Hant_HK" or "de_DE_formal".
// It holds only letters, digits and underscores, so it is safe in a path.
type locale string

const maxLocaleLength = 64

// localeSyntax captures a tag's language, script, region and variant, and
// passes over extensions such as "-u-ca-buddhist".
var localeSyntax = regexp.MustCompile(`^([a-zA-Z]{2,3})(?:[-_]([a-zA-Z]{4}))?(?:[-_]([a-zA-Z]{2}|[0-9]{3}))?` +
	`(?:[-_]([a-zA-Z0-9]{2,8}))?(?:[-_][a-zA-Z0-9]{1,8})*$`)

func parseLocale(tag string) (locale, error) {
	var match []string
	if len(tag) <= maxLocaleLength {
		match = localeSyntax.FindStringSubmatch(config.LocaleTag(strings.TrimSpace(tag)))
	}
	if match == nil {
		return "", fmt.Errorf("%w %.40q: write it like en, en-US or zh_CN", ErrLocale, tag)
	}
	lang := strings.ToLower(match[1])
	script := match[2]
	region := strings.ToUpper(match[3])
	variant := match[4]
	if script != "" {
		// Formats and most files go by region, so zh-Hant must suggest TW.
		likely, confidence := language.Make(lang + "-" + script).Region()
		if region == "" &&
			confidence != language.No {
			region = likely.String()
		}
		lang += "_" + strings.ToUpper(script[:1]) + strings.ToLower(script[1:])
	}
	switch {
	case region == "":
		return locale(lang), nil
	case variant == "":
		return locale(lang + "_" + region), nil
	}
	return locale(lang + "_" + region + "_" + variant), nil
}

// tag returns the locale as config files and messages write it.
func (l locale) tag() string { return strings.ReplaceAll(string(l), "_", "-") }

// candidates lists the files that may hold name in this locale, best first.
func (l locale) candidates(name string) []string {
	ext := path.Ext(name)
	stem := strings.TrimSuffix(name, ext)
	var names []string
	for _, suffix := range translated.Suffixes(string(l)) {
		names = append(names, stem+suffix+ext)
	}
	return names
}

// translationSuffix is stricter than localeSyntax: nearly any three letters
// are some language, and welcome_old.html is not a translation.
var translationSuffix = regexp.MustCompile(`_((?:[a-z]{2}|fil|yue)(?:_[A-Z][a-z]{3})?(?:_(?:[A-Z]{2}|` +
	`[0-9]{3})(?:_[a-zA-Z0-9]+)?)?)$`)

// splitTranslation takes "a_zh_CN.ftl" apart into "a.ftl" and zh_CN. Any other
// name comes back as it is, with no locale.
func splitTranslation(name string) (original string, loc locale) {
	ext := path.Ext(name)
	stem := strings.TrimSuffix(name, ext)
	match := translationSuffix.FindStringSubmatch(stem)
	if match == nil {
		return name, ""
	}
	parts := strings.Split(match[1], "_")
	_, err := language.ParseBase(parts[0])
	if err == nil && len(parts) > 1 && len(parts[1]) == len("Hant") {
		_, err = language.ParseScript(parts[1])
	}
	if err != nil {
		return name, ""
	}
	return strings.TrimSuffix(stem, match[0]) + ext, locale(match[1])
}
