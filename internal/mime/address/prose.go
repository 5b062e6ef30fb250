package address

import (
	"regexp"
	"slices"
	"strings"
	"unicode"

	"golang.org/x/net/idna"
	"golang.org/x/text/unicode/norm"
)

// Pick returns the address, or the part of one, that a person means by a pasted
// text such as "mailto:ada@example.com" or "小王（ada@example.com）". Its domain is in punycode.
func Pick(text string) string {
	visible := strings.Map(func(r rune) rune {
		if unicode.In(r, unicode.Cf, unicode.Variation_Selector) {
			return -1
		}
		return r
	}, norm.NFKC.String(text))
	words := strings.FieldsFunc(visible, func(r rune) bool {
		return unicode.IsSpace(r) || strings.ContainsRune(`<>()[]",;:`, r) || r > unicode.MaxASCII && unicode.IsPunct(r)
	})
	for _, word := range slices.Backward(words) {
		if local, domain, ok := strings.Cut(word, "@"); ok {
			domain, _, _ = strings.Cut(domain, "?")
			return quoteLooseDots(strings.TrimLeft(local, "'") + "@" + punycode(strings.TrimRight(domain, ".!'")))
		}
	}
	visible = strings.TrimSpace(visible)
	if strings.Contains(visible, ".") {
		return punycode(visible)
	}
	return visible
}

func punycode(domain string) string {
	ascii, err := idna.Lookup.ToASCII(domain)
	if err == nil {
		return ascii
	}
	return domain
}

// addressInText matches an address within other text.
var addressInText = regexp.MustCompile(`(?:"[^"]*"|[^\s<>()\[\],;:"]+)@[^\s<>(),;:"]+`)

// Redact hides the addresses in a text, such as a server's reply, that people
// with no right to that mail will read. It leaves the addresses in keep.
func Redact(text string, keep ...string) string {
	if !strings.Contains(text, "@") {
		return text
	}
	return addressInText.ReplaceAllStringFunc(text, func(found string) string {
		bare := strings.Trim(found, ".'")
		if slices.ContainsFunc(keep, func(own string) bool { return strings.EqualFold(own, bare) }) {
			return found
		}
		return "…@…"
	})
}
