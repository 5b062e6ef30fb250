package render

import (
	"fmt"
	"regexp"
	"slices"
	"strings"

	"github.com/mailpool/mailpool/internal/lazyregexp"
)

// A foreignError says that a file is surely written in a template language that mailpool does not render.
// Such a file would go out with its sample text, or with its directives in plain view.
type foreignError struct {
	name     string
	line     int
	language string
}

func (e *foreignError) Error() string {
	return fmt.Sprintf("%s:%d: this is a %s template, which mailpool cannot render: "+
		"rewrite it in FreeMarker or Go's language", e.name, e.line, e.language)
}

var (
	// commentOrLiteral matches comments, and the ways in which our own languages print text as it is.
	commentOrLiteral = regexp.MustCompile(`(?s)<!--.*?-->|<#--.*?-->|\[#--.*?--\]|<#no[pP]arse>.*?</#no[pP]arse>|` +
		`\{\{-? ?(?:/\*|["\x60]).*?\}\}|\$\{r?["'].*?["']\}`)
	codeSample = lazyregexp.New(`(?is)<pre\b.*?</pre>|<code\b.*?</code>`)

	// thymeleafTag captures an attribute within a tag. Pages use data-th- for their own ends too.
	thymeleafTag = lazyregexp.New(`<[a-zA-Z][^<>]*?\s((?:th:[a-z-]+|` +
		`data-th-(?:u?text|if|unless|each|href|src|replace|insert))\s*=)`)
	velocityBlock = lazyregexp.New(`(?s)(#(?:if|foreach) ?\( ?!?\$\w).*#\{?end\b`)
	jinjaBlock    = lazyregexp.New(`(?s)(\{%-? ?(?:if|for|block) ).*\{%-? ?end(?:if|for|block)\b`)
)

// checkLanguage fails if a file is certainly in another template language. [version.fileWarnings] warns of the
// weaker signs.
func checkLanguage(name, text string) error {
	if hasExtension(name, bundleExtension) || !mayBeForeign(text) {
		return nil
	}
	text = withoutMatches(commentOrLiteral, text)
	prose := withoutMatches(codeSample(), text)
	for _, sign := range []struct {
		language, text string
		syntax         *regexp.Regexp
	}{
		{"Thymeleaf", text, thymeleafTag()},
		{"Velocity", prose, velocityBlock()},
		{"Jinja or Liquid", prose, jinjaBlock()},
	} {
		at := sign.syntax.FindStringSubmatchIndex(sign.text)
		if at != nil {
			return &foreignError{name: name, line: lineAt(sign.text, at[2]), language: sign.language}
		}
	}
	return nil
}

// mayBeForeign is a quick test that spares most files the slower search of checkLanguage.
func mayBeForeign(text string) bool {
	return mayBeThymeleaf(text) || containsAny(text, "#end", "#{end", "{%")
}

// mayBeThymeleaf is a quick test for Thymeleaf's attributes. It skips a th: that ends a word, since nearly
// every mail has a width: in its styles.
func mayBeThymeleaf(text string) bool {
	if containsAny(text, "data-th-", "xmlns:th") {
		return true
	}
	for {
		before, after, found := strings.Cut(text, "th:")
		if !found {
			return false
		}
		if before == "" || !isLowerCaseLetter(before[len(before)-1]) {
			return true
		}
		text = after
	}
}

func isLowerCaseLetter(c byte) bool { return 'a' <= c && c <= 'z' }

// containsAny is a quick test before a regexp that starts with no fixed text, and so would try every position.
func containsAny(text string, pieces ...string) bool {
	return slices.ContainsFunc(pieces, func(piece string) bool { return strings.Contains(text, piece) })
}

// withoutMatches removes a pattern's matches from text. It keeps their line breaks, so that lines keep their numbers.
func withoutMatches(pattern *regexp.Regexp, text string) string {
	return pattern.ReplaceAllStringFunc(text, func(match string) string {
		return strings.Repeat("\n", strings.Count(match, "\n"))
	})
}
