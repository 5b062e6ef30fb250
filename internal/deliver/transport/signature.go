package transport

import (
	"maps"
	"strings"
	"sync"
	"time"

	"github.com/mailpool/mailpool/internal/mime/header"
	"github.com/mailpool/mailpool/internal/mime/wire"
)

// SignatureHint returns the cure if a refusal is SES's of a second DKIM signature, and otherwise "".
func SignatureHint(refusal string) string {
	refusal = strings.ToLower(refusal)
	if !strings.Contains(refusal, "duplicate header") || !strings.Contains(refusal, "dkim-signature") {
		return ""
	}
	return "SES signs this mail too, and allows one signature: " +
		"remove the model's dkim, or turn off Easy DKIM for the sender in SES"
}

// easyDKIMLife is how long a refusal is believed. It is short because mail leaves unsigned for
// the rest of it, should someone turn Easy DKIM off.
const easyDKIMLife = time.Minute

// EasyDKIM remembers the senders whose mail SES signs itself, which only its refusal of a second signature shows.
// The zero value knows of none. It is safe for concurrent use.
type EasyDKIM struct {
	mu    sync.Mutex           // guards until
	until map[string]time.Time // by sender
}

// Learn reports whether content was refused for its signature, and so is worth sending again without.
func (e *EasyDKIM) Learn(content wire.Content, refusal string) bool {
	if SignatureHint(refusal) == "" {
		return false
	}
	parsed, _ := header.Cut(string(content.Header))
	if parsed.Get("DKIM-Signature") == "" {
		return false
	}
	now := time.Now()
	e.mu.Lock()
	defer e.mu.Unlock()
	if e.until == nil {
		e.until = map[string]time.Time{}
	}
	maps.DeleteFunc(e.until, func(_ string, until time.Time) bool { return now.After(until) })
	e.until[senderOf(parsed)] = now.Add(easyDKIMLife)
	return true
}

// Fit returns content without its signature if SES is known to add one, and otherwise as it is.
func (e *EasyDKIM) Fit(content wire.Content) wire.Content {
	e.mu.Lock()
	defer e.mu.Unlock()
	if len(e.until) == 0 {
		return content
	}
	parsed, _ := header.Cut(string(content.Header))
	if time.Now().After(e.until[senderOf(parsed)]) {
		return content
	}
	var head []byte
	for _, field := range parsed.Fields {
		if !field.Is("DKIM-Signature") {
			head = append(head, field.Text...)
		}
	}
	head = append(head, "\r\n"...)
	content.Size += len(head) - len(content.Header)
	content.Header = head
	return content
}

// senderOf returns the address in From, by which SES chooses whether to sign.
func senderOf(h *header.Header) string {
	from := h.Mailboxes("From")
	if len(from) == 0 {
		return ""
	}
	return strings.ToLower(from[0].Addr)
}
