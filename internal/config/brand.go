package config

import (
	"cmp"
	"net/url"
	"regexp"
	"strings"
)

// Markdown is the content type of a body that is sent as HTML, in the theme.
const Markdown = "text/markdown"

// SentType is the content type under which a body is sent.
func SentType(contentType string) string {
	if contentType == Markdown {
		return "text/html"
	}
	return contentType
}

// LogoIsLink reports whether a brand's logo is a URL, and not the path of a file.
func LogoIsLink(logo string) bool { return strings.HasPrefix(strings.ToLower(logo), "https://") }

// brandOf returns a model's own brand, with each empty field taken from the shared one.
func brandOf(own, shared Brand) Brand {
	return Brand{
		Name:   cmp.Or(own.Name, shared.Name),
		URL:    cmp.Or(own.URL, shared.URL),
		Logo:   cmp.Or(own.Logo, shared.Logo),
		Color:  cmp.Or(own.Color, shared.Color),
		Footer: cmp.Or(own.Footer, shared.Footer),
	}
}

// keysSetIn returns the keys of a brand that have a value.
func keysSetIn(b Brand) (keys []string) {
	for i, value := range BrandValues(&b) {
		if *value != "" {
			keys = append(keys, BrandKeys[i])
		}
	}
	return keys
}

var colorSyntax = regexp.MustCompile(`^#(?i:[0-9a-f]{3}|[0-9a-f]{6})$`)

func (s *section) checkBrand(brand Brand) {
	if brand.Color != "" && !colorSyntax.MatchString(brand.Color) {
		s.fail("brand.color", `%q is not a colour such as "#1a7f5a"`, brand.Color)
	}
	link, err := url.Parse(brand.URL)
	isWebLink := err == nil && link.Host != "" && (link.Scheme == "https" || link.Scheme == "http")
	if brand.URL != "" && !isWebLink {
		s.fail("brand.url", "%q is not a link such as https://shop.example.com", brand.URL)
	}
	if strings.Contains(brand.Logo, "://") && !LogoIsLink(brand.Logo) {
		s.fail("brand.logo", "must be a file, or a link that starts with https://")
	}
}
