package resendapi

import (
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/mailpool/mailpool/internal/engine"
	"github.com/mailpool/mailpool/internal/feedback/bounce"
	"github.com/mailpool/mailpool/internal/mime/address"
	"github.com/mailpool/mailpool/internal/store"
	"github.com/mailpool/mailpool/queue"
)

// Email is the answer to GET /emails/{id}.
type Email struct {
	Object      string     `json:"object"`
	ID          string     `json:"id"`
	MessageID   string     `json:"message_id"`
	From        string     `json:"from"`
	To          []string   `json:"to"`
	Cc          []string   `json:"cc"`
	Bcc         []string   `json:"bcc"`
	ReplyTo     []string   `json:"reply_to"`
	Subject     string     `json:"subject"`
	HTML        *string    `json:"html"`
	Text        *string    `json:"text"`
	Tags        []Tag      `json:"tags,omitempty"`
	LastEvent   string     `json:"last_event"`
	CreatedAt   time.Time  `json:"created_at"`
	ScheduledAt *time.Time `json:"scheduled_at"`
}

// Tag is a name and a value by which an application knows a mail.
type Tag struct {
	Name  string `json:"name"`
	Value string `json:"value"`
}

// NewEmail describes a message, without its content.
func NewEmail(status *queue.Status, headers engine.AddressHeaders) Email {
	email := Email{
		Object:    "email",
		ID:        status.ID,
		MessageID: status.MessageID,
		From:      strings.Join(readable(headers.From), ", "),
		To:        append([]string{}, readable(headers.To)...), // the SDKs' types do not let it be null
		Cc:        readable(headers.Cc),
		Bcc:       blindCopies(status, headers),
		ReplyTo:   readable(headers.ReplyTo),
		Subject:   status.Subject,
		LastEvent: lastEvent(status),
		CreatedAt: status.QueuedAt.UTC(),
	}
	if !status.SendAt.IsZero() {
		email.ScheduledAt = new(status.SendAt.UTC())
	}
	for _, name := range slices.Sorted(maps.Keys(status.Metadata)) {
		email.Tags = append(email.Tags, Tag{name, status.Metadata[name]})
	}
	return email
}

// SetContent sets the mail's bodies. One that the mail lacks stays null.
func (e *Email) SetContent(html, text string) {
	if html != "" {
		e.HTML = &html
	}
	if text != "" {
		e.Text = &text
	}
}

// readable returns each mailbox of a header, with its name decoded.
func readable(list string) (mailboxes []string) {
	parsed, _ := address.ParseList(list) // it was parsed before it was stored
	for _, mailbox := range parsed {
		mailboxes = append(mailboxes, mailbox.Readable())
	}
	return mailboxes
}

// blindCopies returns the recipients whom the caller named, but who are in neither To nor Cc.
func blindCopies(status *queue.Status, headers engine.AddressHeaders) (addresses []string) {
	shown := map[string]bool{}
	for _, list := range []string{headers.To, headers.Cc} {
		mailboxes, _ := address.ParseList(list) // it was parsed before it was stored
		for _, mailbox := range mailboxes {
			shown[store.Fold(mailbox.Addr)] = true
		}
	}
	for _, recipient := range store.Named(status) {
		isErased := recipient.Address == ""
		if !isErased && !shown[store.Fold(recipient.Address)] {
			addresses = append(addresses, recipient.Address)
		}
	}
	return addresses
}

func lastEvent(status *queue.Status) string {
	switch {
	case status.Reason == queue.ReasonSuppressed:
		return "suppressed"
	case status.State == queue.Cancelled:
		return "canceled"
	case status.State == queue.Sent, status.State == queue.Partial:
		return mostSeriousReport(status, "sent")
	case status.State.Final():
		return mostSeriousReport(status, "failed") // if the server's reply was lost, a delivery may yet be reported
	case status.SendAt.After(time.Now()):
		return "scheduled"
	case status.State == queue.Queued && status.Attempts > 0:
		return "delivery_delayed"
	default:
		return "queued"
	}
}

// mostSeriousReport returns the event for the reports that have come back, or fallback if there are none.
// Reports arrive in any order and about several recipients, so their order says nothing.
func mostSeriousReport(status *queue.Status, fallback string) string {
	var complained, bounced, delivered, delayed bool
	named := map[string]bool{}
	for _, recipient := range store.Named(status) {
		named[store.Fold(recipient.Address)] = true
		delivered = delivered || !recipient.DeliveredAt.IsZero()
	}
	for _, report := range status.Feedback {
		switch {
		case !named[store.Fold(report.Address)]:
			// It is about a bcc that the config adds, of which the caller knows nothing.
		case report.Kind == bounce.Complaint:
			complained = true
		case report.Kind == bounce.Soft && !strings.HasPrefix(report.Status, "5"):
			delayed = true // with a status of 5.x.x the server has given up, even on an address that works
		default:
			bounced = true
		}
	}
	switch {
	case complained:
		return "complained"
	case bounced:
		return "bounced"
	case delivered:
		return "delivered"
	case delayed:
		return "delivery_delayed"
	default:
		return fallback
	}
}
