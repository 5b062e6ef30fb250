package mailpool

import (
	"context"

	"github.com/mailpool/mailpool/internal/engine"
	"github.com/mailpool/mailpool/internal/engine/intake"
)

// Content is a message as it was sent, whatever has since happened to its template or its model.
// Its unsubscribe links are dead.
type Content struct {
	Subject string `json:"subject"`
	// HTML and Text are empty where the mail has no such part.
	HTML        string       `json:"html"`
	Text        string       `json:"text"`
	Attachments []Attachment `json:"attachments"`

	kept engine.KeptMail
}

// MIME returns the whole message, as in an .eml file. It has no DKIM signature.
func (c *Content) MIME() ([]byte, error) { return c.kept.MIME() }

// Content returns what a message says, in any state. It fails with [ErrNotKept] unless the
// message's model had Keep as it was queued, and that time has not passed since it became final.
func (m *Mailer) Content(ctx context.Context, id string) (*Content, error) {
	kept, err := m.engine().KeptMail(ctx, id)
	if err != nil {
		return nil, err
	}
	mail, err := kept.Read()
	if err != nil {
		return nil, err
	}
	content := &Content{Subject: kept.Subject(), HTML: mail.HTML, Text: mail.Text, Attachments: []Attachment{}, kept: kept}
	for _, a := range mail.Attachments {
		content.Attachments = append(content.Attachments, Attachment{
			Filename:    a.Filename,
			Content:     []byte(a.Content.Data()),
			ContentType: a.ContentType,
			CID:         a.CID,
		})
	}
	return content, nil
}

// ResendOptions are for [Mailer.Resend]. The zero value sends the mail to all who had it.
type ResendOptions struct {
	// To is one address, which gets the mail in place of all its recipients.
	To string
	// Key makes the resend idempotent, as [Message.Key] does a send.
	Key string
}

// Resend queues a new message with the content that is kept of a final one, and returns its id.
// It has a new Message-ID, and its status has ResendOf. It obeys suppressions, the sandbox and
// the model's limits. It fails with [ErrNotResendable] if the message is not final, its content
// is not kept, or its recipients are suppressed.
func (m *Mailer) Resend(ctx context.Context, id string, opts ResendOptions) (newID string, err error) {
	return m.engine().Resend(ctx, id, intake.ResendOptions(opts))
}
