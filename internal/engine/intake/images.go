package intake

import (
	"html"
	"net/url"
	"regexp"
	"strconv"
	"strings"

	"golang.org/x/text/unicode/norm"

	"github.com/mailpool/mailpool/internal/store"
)

var (
	// cidLink captures an id: up to its quote if it has one, or else up to a space or a bracket.
	cidLink = regexp.MustCompile(`(?i)"cid:([^"<>]+)|'cid:([^'<>]+)|[=(]cid:([^\s"'<>)]+)`)
	plainID = regexp.MustCompile(`^[\w.@-]+$`)
)

// inlineByName makes an inline image of each attachment that the HTML shows by its file name.
func inlineByName(m *store.Mail) {
	if len(m.Attachments) == 0 || m.ContentType != "text/html" || !strings.Contains(m.Body, "cid:") {
		return
	}
	byName, taken := map[string]int{}, map[string]bool{}
	for i, a := range m.Attachments {
		taken[strings.Trim(a.CID, "<>")] = true
		if a.CID == "" {
			byName[norm.NFC.String(a.Filename)] = i
		}
	}
	if len(byName) == 0 {
		return
	}
	m.Body = cidLink.ReplaceAllStringFunc(m.Body, func(link string) string {
		start, name := link[:len(`"cid:`)], html.UnescapeString(link[len(`"cid:`):])
		if decoded, err := url.PathUnescape(name); err == nil {
			name = decoded
		}
		i, ok := byName[norm.NFC.String(name)]
		if !ok || taken[name] {
			return link
		}
		// A Content-ID is ASCII, without spaces.
		m.Attachments[i].CID = name
		if !plainID.MatchString(name) {
			m.Attachments[i].CID = "attachment-" + strconv.Itoa(i+1)
		}
		return start + m.Attachments[i].CID
	})
}
