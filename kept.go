package mailpool

import (
	"context"

	"github.com/mailpool/mailpool/internal/engine"
	"github.com/mailpool/mailpool/internal/engine/intake"
)

// Content is a message as it was sent, whatever has since happened to its template or its model.
// Its unsubscribe links do not work, so that whoever reads it cannot unsubscribe the recipient.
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

// Content returns the subject, body and attachments of a message, in any state. It fails with
// [ErrNotKept] if the model had no Keep when the message was queued, or if the message has been
// final for longer than that.
func (m *Mailer) Content(ctx context.Context, id string) (*Content, error) {
	kept, err := m.engine().KeptMail(ctx, id)
	if err != nil {
		return nil, err
	}
	mail, err := kept.Read()
	if err != nil {
		return nil, err
	}
	content := &Content{
		Subject:     kept.Subject(),
		HTML:        mail.HTML,
		Text:        mail.Text,
		Attachments: []Attachment{},
		kept:        kept,
	}
	for _, attachment := range mail.Attachments {
		content.Attachments = append(content.Attachments, Attachment{
			Filename:    attachment.Filename,
			Content:     []byte(attachment.Content.Data()),
			ContentType: attachment.ContentType,
			CID:         attachment.CID,
		})
	}
	return content, nil
}

// ResendOptions adjust [Mailer.Resend]. The zero value sends the mail to its original recipients.
type ResendOptions struct {
	// To is one address, which gets the mail in place of all its recipients.
	To string
	// Key makes the resend idempotent, as [Message.Key] does for a send.
	Key string
}

// Resend queues a copy of a final message, made from its kept content, and returns the copy's id.
// It has a new Message-ID, and its status has ResendOf. It obeys suppressions, the sandbox and
// the model's limits. It fails with [ErrNotResendable] if the message is not final, its content
// is not kept, or its recipients are suppressed.
func (m *Mailer) Resend(ctx context.Context, id string, opts ResendOptions) (newID string, err error) {
	return m.engine().Resend(ctx, id, intake.ResendOptions(opts))
}
