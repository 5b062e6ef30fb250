package compose

import (
	"regexp"
	"strings"
)

// charsetLabel captures the encoding that a meta tag or an XML declaration names.
var charsetLabel = regexp.MustCompile(`(?i)^(?:meta\s(?:[^>]*[\s;"'])?charset|` +
	`\?xml\s[^>]*encoding)\s*=\s*["']?\s*([\w:.-]+)`)

// relabel makes a page's head say UTF-8, which the mail is. Some clients trust the page over the MIME header.
func relabel(page string) string {
	var out strings.Builder
	at := 0     // where the current tag starts
	copied := 0 // how much of page has been written to out
	for tag := range strings.SplitSeq(page, "<") {
		name := tag[:min(len(tag), len("meta"))]
		if strings.EqualFold(name, "body") {
			break
		}
		if at > 0 && (strings.EqualFold(name, "meta") || name == "?xml") && mayBeMislabelled(tag) {
			m := charsetLabel.FindStringSubmatchIndex(tag)
			if m != nil {
				out.WriteString(page[copied:at+m[2]] + "utf-8")
				copied = at + m[3]
			}
		}
		at += len(tag) + len("<")
	}
	if copied == 0 {
		return page
	}
	return out.String() + page[copied:]
}

// mayBeMislabelled is a quick test that spares most mail the regular expression.
func mayBeMislabelled(tag string) bool {
	tag, _, _ = strings.Cut(strings.ToLower(tag), ">")
	return (strings.Contains(tag, "charset") || strings.Contains(tag, "encoding")) && !strings.Contains(tag, "utf-8")
}
