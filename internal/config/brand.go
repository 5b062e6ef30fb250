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

// LogoIsLink tells a brand's logo that is fetched from one that is a file.
func LogoIsLink(logo string) bool { return strings.HasPrefix(strings.ToLower(logo), "https://") }

// brandOf fills in what a model's brand leaves out.
func brandOf(own, shared Brand) Brand {
	return Brand{
		Name:   cmp.Or(own.Name, shared.Name),
		URL:    cmp.Or(own.URL, shared.URL),
		Logo:   cmp.Or(own.Logo, shared.Logo),
		Color:  cmp.Or(own.Color, shared.Color),
		Footer: cmp.Or(own.Footer, shared.Footer),
	}
}

func keysSetIn(b Brand) (keys []string) {
	for i, value := range BrandValues(&b) {
		if *value != "" {
			keys = append(keys, BrandKeys[i])
		}
	}
	return keys
}

var colorSyntax = regexp.MustCompile(`^#(?i:[0-9a-f]{3}|[0-9a-f]{6})$`)

func (s *section) checkBrand(b Brand) {
	if b.Color != "" && !colorSyntax.MatchString(b.Color) {
		s.fail("brand.color", `%q is not a colour such as "#1a7f5a"`, b.Color)
	}
	link, err := url.Parse(b.URL)
	if b.URL != "" && (err != nil || link.Host == "" || link.Scheme != "https" && link.Scheme != "http") {
		s.fail("brand.url", "%q is not a link such as https://shop.example.com", b.URL)
	}
	if strings.Contains(b.Logo, "://") && !LogoIsLink(b.Logo) {
		s.fail("brand.logo", "must be a file, or a link that starts with https://")
	}
}
