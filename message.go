package mailpool

import (
	"time"

	"github.com/mailpool/mailpool/internal/engine"
	"github.com/mailpool/mailpool/internal/engine/intake"
)

// Message is a request to send one mail. Its body is the first of these that applies:
//
//   - Content, if that is given.
//   - The model's content, if Fixed is set or the model has no template.
//   - The model's template, rendered with Params.
//
// A send copies what it needs, so everything here may be changed once it returns.
type Message struct {
	// Model is the name of a model in the config.
	Model string `json:"model"`
	// To, Cc and Bcc are the recipients. Each element is an address, with or without
	// a name, or a list of addresses separated by commas or semicolons.
	To  []string `json:"to"`
	Cc  []string `json:"cc,omitempty"`
	Bcc []string `json:"bcc,omitempty"`
	// ReplyTo replaces the model's Reply-To address.
	ReplyTo string `json:"reply_to,omitempty"`

	// Params is a map, a struct or a [encoding/json.RawMessage], for the templates.
	Params any `json:"params,omitempty"`
	// Content is a body to send in place of the model's template.
	Content string `json:"content,omitempty"`
	// Fixed sends the model's fixed content in place of its template.
	Fixed bool `json:"fixed,omitempty"`
	// Subject replaces the model's subject. It is not a template.
	Subject string `json:"subject,omitempty"`
	// Locale, such as "zh-CN", picks translated templates.
	Locale string `json:"locale,omitempty"`
	// TimeZone, such as "Asia/Shanghai", replaces the model's time zone for the dates in the mail.
	// It has no effect on SendAt.
	TimeZone string `json:"time_zone,omitempty"`
	// Headers are added to the model's headers, and replace those with the same name.
	Headers map[string]string `json:"headers,omitempty"`
	// Attachments are files to send with the mail.
	Attachments []Attachment `json:"attachments,omitempty"`

	// SendAt holds the mail back until then.
	SendAt time.Time `json:"send_at,omitzero"`
	// Key makes the send idempotent within its model, for as long as the message is retained. The
	// same request gets the first id again, and a different request gets [ErrKeyConflict].
	Key string `json:"key,omitempty"`
	// Replace lets a different request reuse a Key. It queues a new message, and cancels the key's
	// earlier message unless that has already left. The same request still gets the same id, unless
	// its mail was cancelled.
	Replace bool `json:"replace,omitempty"`

	// Tags are labels by which to find, retry and cancel the message: up to 10, of up to 128 bytes
	// each. They come back in its status, and are never in the mail.
	Tags []string `json:"tags,omitempty"`
	// Metadata holds up to 20 values of up to 1,000 bytes each. It comes back in the message's
	// status, and is never in the mail.
	Metadata map[string]string `json:"metadata,omitempty"`
	// Text is the plain part of an HTML body. With no other body, it is the body.
	Text string `json:"text,omitempty"`
	// ContentType is the type of Content, such as text/plain. The default is the model's.
	ContentType string `json:"content_type,omitempty"`
	// From replaces the model's From address. It must match the model's Senders, or have a key for its
	// domain in the model's DKIM.KeyDir. The envelope sender, to which bounces go, stays the model's.
	From string `json:"from,omitempty"`
	// FromName replaces the sender's display name. The address stays the same.
	FromName string `json:"from_name,omitempty"`
	// ExpiresAt is when to give up, if that is sooner than the model's expire.
	// No retry goes beyond it.
	ExpiresAt time.Time `json:"expires_at,omitzero"`
	// MessageID is the mail's Message-ID header. By default one is generated.
	MessageID string `json:"message_id,omitempty"`

	// Raw is a ready-made MIME message, in place of the fields from which one is composed. To, Cc and
	// Bcc are then only its envelope. If To is empty, the recipients are read from its header.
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
