package sanitize

import (
	"regexp"
	"slices"
	"strings"

	"github.com/mailpool/mailpool/internal/lazyregexp"
)

var (
	schemeSyntax = regexp.MustCompile(`^[a-z][a-z\d+.-]+$`)
	imageData    = regexp.MustCompile(`^(?i)data:image/(png|gif|jpe?g|webp|avif|bmp|x-icon)[;,]`)
	// harmfulSchemes run code, or reach the reader's own files.
	harmfulSchemes = strings.Fields(`javascript vbscript livescript mocha data blob about file filesystem jar
		view-source mhtml mk its res shell search search-ms smb
		ms-its ms-msdt ms-officecmd ms-appinstaller ms-search`)
)

// schemeOf returns a URL's scheme in lower case, with its colon, or "" for a relative URL.
func schemeOf(url string) string {
	end := strings.IndexAny(url, ":/?#")
	if end >= 0 && url[end] == ':' {
		return strings.ToLower(url[:end+1])
	}
	return ""
}

// IsHarmlessURL reports whether a link is safe in mail. It allows any scheme that is not known to do harm,
// since each app has one of its own.
func IsHarmlessURL(url string) bool {
	scheme, has := strings.CutSuffix(schemeOf(url), ":")
	if !has || imageData.MatchString(url) {
		return true
	}
	return schemeSyntax.MatchString(scheme) && !slices.Contains(harmfulSchemes, scheme)
}

// isUsualURL is stricter than IsHarmlessURL, for a link that a stranger wrote. It allows only well-known schemes.
func isUsualURL(url string) bool {
	return imageData.MatchString(url) || strings.HasPrefix(url, "#") ||
		slices.Contains([]string{"http:", "https:", "mailto:", "tel:", "sms:", "cid:"}, schemeOf(url))
}

var (
	cssName     = lazyregexp.New(`"[\pL\pN ._-]*"|'[\pL\pN ._-]*'`)
	cssFunction = lazyregexp.New(`(?i)(^|[ ,(])(rgba?|hsla?|hwb|lab|lch|oklab|oklch|color|color-mix|calc|min|` +
		`max|clamp|var|(repeating-)?(linear|radial|conic)-gradient)\([^()]*\)`)
	cssPlain = lazyregexp.New(`^[\pL\pN #%.,+*/!_()-]*$`)
)

// IsHarmlessCSS is true of one property's value, made of words, numbers, font names and functions that load nothing.
func IsHarmlessCSS(value string) bool {
	value = cssName().ReplaceAllString(value, "name")
	if len(value) > 1000 || !cssPlain().MatchString(value) || strings.Contains(value, "/*") {
		return false
	}
	for cssFunction().MatchString(value) {
		value = cssFunction().ReplaceAllString(value, "$1 ")
	}
	return !strings.ContainsAny(value, "()")
}
