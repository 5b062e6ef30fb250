// Package bounce reads what comes back: delivery reports (RFC 3464), complaints
// (RFC 5965), the plain notices of older servers, and SES's notifications.
//
// To suppress a good address is worse than to miss a dead one, so whatever is unclear is soft.
package bounce

import (
	"cmp"
	"io"
	"slices"
	"strings"

	"github.com/mailpool/mailpool/internal/html/plaintext"
	"github.com/mailpool/mailpool/internal/mime/address"
	"github.com/mailpool/mailpool/internal/mime/charset"
	"github.com/mailpool/mailpool/internal/mime/header"
	"github.com/mailpool/mailpool/internal/mime/wire"
	"github.com/mailpool/mailpool/internal/store"
)

// The kinds of report.
const (
	Hard      = "hard" // the address does not exist
	Soft      = "soft" // any other failure, or a delay
	Complaint = "complaint"
	Delivered = store.Delivered // the recipient's own server took the mail
)

const (
	// MaxBytes is the largest message that can be a report.
	MaxBytes = 40 << 20
	// HeadBytes is how much of one is read. What follows can only be the returned mail's body.
	HeadBytes = 1 << 20

	maxRecipients = 1000
	maxReason     = 500
	maxNesting    = 10
)

// Report is what a message says. It has no recipients unless it is a bounce, a complaint or a delivery.
type Report struct {
	Recipients []Recipient
	// MessageIDs may be that of the mail which it is about. ProviderID is SES's for it.
	MessageIDs []string
	ProviderID string
	// Returned is as much of that mail as came back.
	Returned string
}

// Recipient is what a report says of one address.
type Recipient struct {
	Address      string
	Hidden       bool // a complaint has no address, or a stand-in for it
	Kind         string
	Status       string // such as 5.1.1, or empty
	Reason       string
	Delayed      bool   // it is still being tried
	ForwardedFor string // the address that the mail was sent to, if that is another
}

// parts are the texts of a message, decoded and sorted by what they are.
type parts struct {
	notice, html, status, complaint, returned strings.Builder
}

// Parse never fails: what it cannot read is no report.
func Parse(raw []byte) (r Report) {
	text := strings.ReplaceAll(strings.ReplaceAll(string(raw[:min(len(raw), HeadBytes)]), "\r\n", "\n"), "\r", "\n")
	h, body := header.CutMessage(strings.TrimLeft(text, "\n"))
	var p parts
	p.add(h, body, 0)
	notice, copied := cutCopy(cmp.Or(strings.TrimSpace(p.notice.String()), plaintext.FromHTML(p.html.String())))
	r.Returned = p.returned.String() + copied
	for _, m := range messageID().FindAllStringSubmatch(r.Returned+"\n"+p.status.String()+"\n"+notice, 20) {
		r.MessageIDs = append(r.MessageIDs, "<"+m[1]+">")
	}
	// Ready-made mail keeps whatever id its author gave it, which may lack the @ or have spaces.
	for _, m := range messageIDField().FindAllStringSubmatch(r.Returned, 20) {
		r.MessageIDs = append(r.MessageIDs, "<"+BareID(m[1])+">")
	}
	if id := BareID(h.Get("In-Reply-To")); id != "" {
		r.MessageIDs = append(r.MessageIDs, "<"+id+">")
	}
	r.MessageIDs = append(r.MessageIDs, bracketed().FindAllString(h.Get("In-Reply-To")+h.Get("References"), 20)...)

	switch fromSystem := isFromMailSystem(h); {
	case p.complaint.Len() > 0 || isJunkReport(h):
		r.Recipients = readComplaint(p.complaint.String(), r.Returned)
	case p.status.Len() > 0 && statusField().MatchString(p.status.String()):
		r.Recipients = readStatus(p.status.String(), notice)
	case isFromSNS(h):
		return readMailedSES(p.notice.String())
	case fromSystem && statusField().MatchString(notice): // its MIME is broken
		r.Recipients = readStatus(notice, notice)
	case fromSystem:
		r.Recipients = readNotice(h, notice, r.Returned)
	}
	r.Recipients = tidy(r.Recipients)
	return r
}

// MayBeReport tells from a header whether the rest is worth fetching.
func MayBeReport(head []byte) bool {
	h, _ := header.CutMessage(string(head))
	return strings.Contains(strings.ToLower(h.Get("Content-Type")), "report") ||
		isFromMailSystem(h) ||
		isJunkReport(h) ||
		isFromSNS(h)
}

// BareID returns the part of a Message-ID that servers leave alone: it has no brackets, comment or spaces.
func BareID(value string) string {
	value = wire.OneLine(strings.ToValidUTF8(value, ""))
	if _, inside, found := strings.Cut(value, "<"); found {
		value = inside
	}
	value, _, _ = strings.Cut(value, ">")
	return strings.Join(strings.Fields(value), "")
}

var (
	messageIDField = anyOf(`(?im)^[ >]*message-id *:(.{0,998}(?:\n[ \t]+[^\s:]+$)*)`)
	messageID      = anyOf(`(?i)message-id:\s*<?([^\s<>]{1,250}@[^\s<>]{1,250})`)
	bracketed      = anyOf(`<[^\s<>]{1,500}>`)
	charsetParam   = anyOf(`(?i)charset\s*=\s*"?([\w-]+)`)
)

func (p *parts) add(h *header.Header, body string, depth int) {
	kind, _, _ := strings.Cut(strings.ToLower(h.Get("Content-Type")), ";")
	if pieces := h.CutParts(body); len(pieces) > 1 && depth < maxNesting {
		for _, piece := range pieces {
			if piece.IsPart {
				h, body := header.Cut(piece.Text)
				p.add(h, body, depth+1)
			}
		}
		return
	}
	into := &p.notice
	kind = strings.TrimSpace(kind)
	switch {
	case strings.HasSuffix(kind, "delivery-status"):
		into = &p.status
	case kind == "message/feedback-report":
		into = &p.complaint
	case strings.HasPrefix(kind, "message/"), strings.HasPrefix(kind, "text/rfc822"):
		into = &p.returned
	case kind == "text/html":
		into = &p.html
	case kind != "" && !strings.HasPrefix(kind, "text/") && !strings.HasPrefix(kind, "multipart/"):
		return
	}
	encoding := strings.ToLower(h.Get("Content-Transfer-Encoding"))
	text := header.DecodeTransfer(encoding, strings.ReplaceAll(body, "\n", "\r\n"))
	if m := charsetParam().FindStringSubmatch(h.Get("Content-Type")); m != nil {
		if decoder, err := charset.Reader(m[1], strings.NewReader(text)); err == nil {
			decoded, _ := io.ReadAll(decoder) // what does not fit becomes U+FFFD
			text = string(decoded)
		}
	}
	into.WriteString(strings.ReplaceAll(text, "\r\n", "\n") + "\n\n")
}

// tidy leaves each address once, and its reason as a short line.
func tidy(given []Recipient) (list []Recipient) {
	for _, r := range given[:min(len(given), maxRecipients)] {
		r = r.Tidied()
		sameAddress := func(other Recipient) bool { return strings.EqualFold(other.Address, r.Address) }
		if (r.Address != "" || r.Kind == Complaint) && !slices.ContainsFunc(list, sameAddress) {
			list = append(list, r)
		}
	}
	return list
}

// Tidied returns r with its addresses in their envelope form, and its reason as a short line.
// What is no address becomes empty.
func (r Recipient) Tidied() Recipient {
	r.Address = envelopeForm(r.Address)
	r.ForwardedFor = envelopeForm(r.ForwardedFor)
	if strings.EqualFold(r.ForwardedFor, r.Address) {
		r.ForwardedFor = ""
	}
	if r.Address == "" && r.ForwardedFor != "" { // a pipe or a file
		r.Address, r.ForwardedFor, r.Kind = r.ForwardedFor, "", Soft
	}
	reason := strings.Join(strings.Fields(r.Reason), " ")
	r.Reason = wire.OneLine(strings.ToValidUTF8(reason[:min(len(reason), maxReason)], ""))
	return r
}

// envelopeForm returns "" for what is no address.
func envelopeForm(text string) string {
	a, _ := address.Parse(strings.TrimSpace(text))
	return a.Addr
}
