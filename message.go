package mailpool

import (
	"time"

	"github.com/mailpool/mailpool/internal/engine"
	"github.com/mailpool/mailpool/internal/engine/intake"
)

// Message is a request to send one mail. Its body is Content if that is given;
// else the model's content, if Fixed is set or the model has no template; else
// the model's template.
//
// A send copies what it needs, so everything here may be changed once it returns.
type Message struct {
	Model string `json:"model"`
	// Each element is an address, with or without a name, or a list of them
	// separated by commas or semicolons.
	To  []string `json:"to"`
	Cc  []string `json:"cc,omitempty"`
	Bcc []string `json:"bcc,omitempty"`
	// ReplyTo replaces the model's.
	ReplyTo string `json:"reply_to,omitempty"`

	// Params is a map, a struct or a [encoding/json.RawMessage], for the templates.
	Params  any    `json:"params,omitempty"`
	Content string `json:"content,omitempty"`
	Fixed   bool   `json:"fixed,omitempty"`
	// Subject replaces the model's. It is not a template.
	Subject string `json:"subject,omitempty"`
	// Locale, such as "zh-CN", picks translated templates.
	Locale string `json:"locale,omitempty"`
	// TimeZone, such as "Asia/Shanghai", replaces the model's for the dates in the mail. It has no effect on SendAt.
	TimeZone string `json:"time_zone,omitempty"`
	// Headers are laid over the model's.
	Headers     map[string]string `json:"headers,omitempty"`
	Attachments []Attachment      `json:"attachments,omitempty"`

	// SendAt holds the mail back until then.
	SendAt time.Time `json:"send_at,omitzero"`
	// Key makes the send idempotent within its model, for the retention: the
	// same request gets the first id again, and another one [ErrKeyConflict].
	Key string `json:"key,omitempty"`
	// Replace has the latest request with a Key win. The same request still gets the same id, unless that mail
	// was cancelled. Any other queues a new message, and cancels the key's earlier one unless that has left.
	Replace bool `json:"replace,omitempty"`

	// Tags, up to 10 of 128 bytes, are to find, retry and cancel the message by.
	// Metadata holds up to 20 values of 1,000 bytes. Both come back in its
	// status, and are never in the mail.
	Tags     []string          `json:"tags,omitempty"`
	Metadata map[string]string `json:"metadata,omitempty"`
	// Text is the plain part of an HTML body. With no other body, it is the body.
	Text string `json:"text,omitempty"`
	// ContentType is that of Content, such as text/plain. Default: the model's.
	ContentType string `json:"content_type,omitempty"`
	// From replaces the model's. It must match the model's Senders, or have a key for its domain in the model's
	// DKIM.KeyDir. The envelope sender, to which bounces go, stays the model's.
	From string `json:"from,omitempty"`
	// FromName replaces the name in From, or in the model's. The address stays.
	FromName string `json:"from_name,omitempty"`
	// ExpiresAt is when to give up, if that is sooner than the model's expire.
	// No retry goes beyond it.
	ExpiresAt time.Time `json:"expires_at,omitzero"`
	// MessageID replaces the Message-ID that would be made.
	MessageID string `json:"message_id,omitempty"`

	// Raw is a whole MIME message, in place of all that would make one. To, Cc and
	// Bcc are then only its envelope; without To, its header names the recipients.
	Raw []byte `json:"raw,omitempty"`
}

// Attachment is a file to send. Its fields are:
//
//	Filename    string // the name that the recipient sees
//	Content     []byte // the file's bytes, not encoded
//	ContentType string // default: the type for Filename's extension
//	CID         string // if set, the file is an inline image, which the HTML shows with src="cid:…"
type Attachment = intake.Attachment

func (m *Message) request() *engine.Request { return (*engine.Request)(m) }
