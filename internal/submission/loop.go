package submission

import (
	"strings"
	"time"

	"github.com/emersion/go-smtp"

	"github.com/mailpool/mailpool/internal/mime/header"
)

const (
	// hop starts the trace field that a mail gets each time it comes in (RFC 5321, 6.3). It names no host.
	hop     = "Received: by mailpool with SMTP; "
	maxHops = 25
	// headerBytes is how much of the start of a mail is searched for its header.
	headerBytes = 256 << 10
)

var errLoop = reply(554, smtp.EnhancedCode{5, 4, 6},
	"mail loop: this message keeps coming back to mailpool; a server's address may be the submission port")

// countHop adds a trace field to a mail, unless it has had too many. Mail with no Message-ID has
// never left mailpool, and may have no header at all, so it is left as it is.
func countHop(raw []byte) (_ []byte, looping bool) {
	start := string(raw[:min(len(raw), headerBytes)])
	h, _ := header.Cut(start)
	if h.Get("Message-ID") == "" || strings.HasPrefix(start, "From ") { // a field cannot come before an mbox line
		return raw, false
	}
	if strings.Count(h.String(), hop) >= maxHops {
		return nil, true
	}
	return append([]byte(hop+time.Now().UTC().Format(time.RFC1123Z)+"\r\n"), raw...), false
}
