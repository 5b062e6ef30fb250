package sanitize

import (
	"fmt"
	"regexp"
	"slices"
	"strings"

	"github.com/mailpool/mailpool/internal/lazyregexp"
)

var (
	// schemeSyntax needs two characters, since a single letter is a drive on Windows.
	schemeSyntax = regexp.MustCompile(`^[a-z][a-z\d+.-]+:$`)
	// sharePath starts a path such as \\host\share. Windows offers the reader's credentials to that host.
	sharePath = regexp.MustCompile(`^(?i)(\\|%5c){2}`)
	imageData = regexp.MustCompile(`^(?i)data:image/(png|gif|jpe?g|webp|avif|bmp|x-icon)[;,]`)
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

// CheckURL fails for a link that is not safe in mail. It allows any scheme that is not known to do harm,
// since each app has one of its own.
func CheckURL(url string) error {
	const refusal = "a link that starts with %.20q is not safe in mail"
	if sharePath.MatchString(url) {
		return fmt.Errorf(refusal, `\\`)
	}
	scheme := schemeOf(url)
	if scheme == "" || imageData.MatchString(url) {
		return nil
	}
	if !schemeSyntax.MatchString(scheme) || slices.Contains(harmfulSchemes, strings.TrimSuffix(scheme, ":")) {
		asWritten, _, _ := strings.Cut(url, ":")
		return fmt.Errorf(refusal, asWritten+":")
	}
	return nil
}

// hasWellKnownScheme is stricter than CheckURL, for a link that a stranger wrote.
func hasWellKnownScheme(url string) bool {
	return imageData.MatchString(url) || strings.HasPrefix(url, "#") ||
		slices.Contains([]string{"http:", "https:", "mailto:", "tel:", "sms:", "cid:"}, schemeOf(url))
}

var (
	quotedName  = lazyregexp.New(`"[\pL\pN ._-]*"|'[\pL\pN ._-]*'`)
	cssFunction = lazyregexp.New(`(?i)(^|[ ,(])(rgba?|hsla?|hwb|lab|lch|oklab|oklch|color|color-mix|calc|min|` +
		`max|clamp|var|(repeating-)?(linear|radial|conic)-gradient)\([^()]*\)`)
	cssPlain = lazyregexp.New(`^[\pL\pN #%.,+*/!_()-]*$`)
)

// IsHarmlessCSS reports whether a property's value has only words, numbers, font names and functions that load nothing.
func IsHarmlessCSS(value string) bool {
	value = quotedName().ReplaceAllString(value, "name")
	if len(value) > 1000 || !cssPlain().MatchString(value) || strings.Contains(value, "/*") {
		return false
	}
	// Take out the allowed functions, innermost first. A bracket that is left belongs to some other function.
	for cssFunction().MatchString(value) {
		value = cssFunction().ReplaceAllString(value, "$1 ")
	}
	return !strings.ContainsAny(value, "()")
}
