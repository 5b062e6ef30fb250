package config

import (
	"regexp"
	"strings"
)

var (
	// javaLocale captures the language, region, variant and script of what Java's Locale.toString prints, such as
	// zh_CN_#Hans, zh__#Hant or th_TH_TH_#u-nu-thai.
	javaLocale = regexp.MustCompile(`^([a-z]{2,3})_([A-Z0-9]*)(?:_([a-zA-Z0-9]+))?_#` +
		`(?:([A-Z][a-z]{3})(?:[-_][-\w]+)?|[a-z]-[-\w]+)$`)
	// posixCharset matches the end of a locale as LANG has it, such as zh_CN.UTF-8.
	posixCharset = regexp.MustCompile(`(?i)\.(utf-?8|gbk|gb2312|gb18030|big5|euc-?[a-z]{2}|iso-?8859-?\d+)$`)
)

// LocaleTag rewrites a locale in Java's or POSIX's spelling as a language tag. Any other text comes back as it is.
func LocaleTag(text string) string {
	match := javaLocale.FindStringSubmatch(text)
	if match == nil {
		return posixCharset.ReplaceAllString(text, "")
	}
	language := match[1]
	region := match[2]
	variant := match[3]
	script := match[4]
	if variant == region { // ja_JP_JP and th_TH_TH only name a calendar or digits
		variant = ""
	}
	return strings.Join(strings.Fields(language+" "+script+" "+region+" "+variant), "-")
}
