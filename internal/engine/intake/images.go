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
func inlineByName(mail *store.Mail) {
	if len(mail.Attachments) == 0 || mail.ContentType != "text/html" || !strings.Contains(mail.Body, "cid:") {
		return
	}
	byName := map[string]int{}
	taken := map[string]bool{}
	for i, attachment := range mail.Attachments {
		taken[strings.Trim(attachment.CID, "<>")] = true
		if attachment.CID == "" {
			byName[norm.NFC.String(attachment.Filename)] = i
		}
	}
	if len(byName) == 0 {
		return
	}
	mail.Body = cidLink.ReplaceAllStringFunc(mail.Body, func(link string) string {
		start := link[:len(`"cid:`)]
		name := html.UnescapeString(link[len(`"cid:`):])
		decoded, err := url.PathUnescape(name)
		if err == nil {
			name = decoded
		}
		i, ok := byName[norm.NFC.String(name)]
		if !ok || taken[name] {
			return link
		}
		// A Content-ID is ASCII, without spaces.
		mail.Attachments[i].CID = name
		if !plainID.MatchString(name) {
			mail.Attachments[i].CID = "attachment-" + strconv.Itoa(i+1)
		}
		return start + mail.Attachments[i].CID
	})
}
