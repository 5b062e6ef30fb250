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
	// HeadBytes is how much of a report is read. What follows can only be the returned mail's body.
	HeadBytes = 1 << 20

	maxRecipients = 1000
	maxReason     = 500
	maxNesting    = 10
)

// Notification is what a message says. It has no recipients unless it is a bounce, a complaint or a delivery.
type Notification struct {
	Recipients []Recipient
	// MessageIDs are the candidates for the Message-ID of the mail that it is about. ProviderID is SES's id for
	// that mail.
	MessageIDs []string
	ProviderID string
	// Returned is as much of that mail as came back.
	Returned string
}

// Recipient is what a report says of one address.
type Recipient struct {
	Address      string
	Hidden       bool // true for a complaint that gives no address, or only a placeholder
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

// Parse reads a message. It never fails: for what it cannot read, it returns a Report without recipients.
func Parse(raw []byte) (report Notification) {
	text := string(raw[:min(len(raw), HeadBytes)])
	text = strings.ReplaceAll(text, "\r\n", "\n")
	text = strings.ReplaceAll(text, "\r", "\n")
	head, body := header.CutMessage(strings.TrimLeft(text, "\n"))
	var texts parts
	texts.add(head, body, 0)
	notice, copied := cutCopy(cmp.Or(strings.TrimSpace(texts.notice.String()), plaintext.FromHTML(texts.html.String())))
	report.Returned = texts.returned.String() + copied
	searched := report.Returned + "\n" + texts.status.String() + "\n" + notice
	for _, match := range messageID().FindAllStringSubmatch(searched, 20) {
		report.MessageIDs = append(report.MessageIDs, "<"+match[1]+">")
	}
	// Ready-made mail keeps whatever id its author gave it, which may lack the @ or have spaces.
	for _, match := range messageIDField().FindAllStringSubmatch(report.Returned, 20) {
		report.MessageIDs = append(report.MessageIDs, "<"+BareID(match[1])+">")
	}
	id := BareID(head.Get("In-Reply-To"))
	if id != "" {
		report.MessageIDs = append(report.MessageIDs, "<"+id+">")
	}
	referenced := bracketed().FindAllString(head.Get("In-Reply-To")+head.Get("References"), 20)
	report.MessageIDs = append(report.MessageIDs, referenced...)

	fromSystem := isFromMailSystem(head)
	switch {
	case texts.complaint.Len() > 0 || isJunkReport(head):
		report.Recipients = readComplaint(texts.complaint.String(), report.Returned)
	case texts.status.Len() > 0 && statusField().MatchString(texts.status.String()):
		report.Recipients = readStatus(texts.status.String(), notice)
	case isFromSNS(head):
		return readMailedSES(texts.notice.String())
	case fromSystem && statusField().MatchString(notice): // its MIME is broken
		report.Recipients = readStatus(notice, notice)
	case fromSystem:
		report.Recipients = readNotice(head, notice, report.Returned)
	}
	report.Recipients = tidy(report.Recipients)
	return report
}

// MayBeReport reports whether a message with this header could be a report, and so is worth fetching.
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

// add decodes a MIME part, or each part within it, and appends it to the text of its kind.
func (p *parts) add(h *header.Header, body string, depth int) {
	mediaType, _, _ := strings.Cut(strings.ToLower(h.Get("Content-Type")), ";")
	pieces := h.CutParts(body)
	if len(pieces) > 1 && depth < maxNesting {
		for _, piece := range pieces {
			if piece.IsPart {
				h, body := header.Cut(piece.Text)
				p.add(h, body, depth+1)
			}
		}
		return
	}
	into := &p.notice
	mediaType = strings.TrimSpace(mediaType)
	switch {
	case strings.HasSuffix(mediaType, "delivery-status"):
		into = &p.status
	case mediaType == "message/feedback-report":
		into = &p.complaint
	case strings.HasPrefix(mediaType, "message/"), strings.HasPrefix(mediaType, "text/rfc822"):
		into = &p.returned
	case mediaType == "text/html":
		into = &p.html
	case mediaType != "" && !strings.HasPrefix(mediaType, "text/") && !strings.HasPrefix(mediaType, "multipart/"):
		return
	}
	encoding := strings.ToLower(h.Get("Content-Transfer-Encoding"))
	text := header.DecodeTransfer(encoding, strings.ReplaceAll(body, "\n", "\r\n"))
	match := charsetParam().FindStringSubmatch(h.Get("Content-Type"))
	if match != nil {
		decoder, err := charset.Reader(match[1], strings.NewReader(text))
		if err == nil {
			decoded, _ := io.ReadAll(decoder) // what does not fit becomes U+FFFD
			text = string(decoded)
		}
	}
	into.WriteString(strings.ReplaceAll(text, "\r\n", "\n") + "\n\n")
}

// tidy keeps each address once, and shortens its reason to one line.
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
// An address that is not valid becomes empty.
func (r Recipient) Tidied() Recipient {
	r.Address = envelopeForm(r.Address)
	r.ForwardedFor = envelopeForm(r.ForwardedFor)
	if strings.EqualFold(r.ForwardedFor, r.Address) {
		r.ForwardedFor = ""
	}
	if r.Address == "" && r.ForwardedFor != "" { // a pipe or a file
		r.Address = r.ForwardedFor
		r.ForwardedFor = ""
		r.Kind = Soft
	}
	reason := strings.Join(strings.Fields(r.Reason), " ")
	r.Reason = wire.OneLine(strings.ToValidUTF8(reason[:min(len(reason), maxReason)], ""))
	return r
}

// envelopeForm returns an address as an envelope has it, or "" if text is not an address.
func envelopeForm(text string) string {
	a, _ := address.Parse(strings.TrimSpace(text))
	return a.Addr
}
