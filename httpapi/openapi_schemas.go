package httpapi

import (
	"time"

	"github.com/danielgtaylor/huma/v2"

	"github.com/mailpool/mailpool/internal/store"
)

// message describes, for the OpenAPI document, the JSON that [mailpool.Message] is decoded from.
// Nothing is ever decoded into it, and a test keeps the two alike.
//
//nolint:lll // A struct tag cannot be broken.
type message struct {
	Model       string            `json:"model" example:"welcome" doc:"The kind of mail, which decides the sender, server and template."`
	To          addressesSchema   `json:"to,omitempty"`
	Cc          addressesSchema   `json:"cc,omitempty"`
	Bcc         addressesSchema   `json:"bcc,omitempty"`
	ReplyTo     addressesSchema   `json:"reply_to,omitempty"`
	Params      map[string]any    `json:"params,omitempty" doc:"The values for the template. Keys keep their order, and numbers keep all their digits."`
	Content     string            `json:"content,omitempty" doc:"A body to send as it is, instead of the model's template."`
	Fixed       bool              `json:"fixed,omitempty" doc:"Send the model's fixed content instead of its template."`
	Subject     string            `json:"subject,omitempty" doc:"A subject to send as it is, instead of the model's."`
	Locale      string            `json:"locale,omitempty" example:"zh-CN" doc:"The locale whose translation is used, instead of the model's."`
	TimeZone    string            `json:"time_zone,omitempty" example:"Asia/Shanghai" doc:"The time zone in which the mail shows dates. It has no effect on send_at."`
	Headers     map[string]string `json:"headers,omitempty" doc:"Extra header fields. A field that names the sender is refused."`
	Attachments []attachment      `json:"attachments,omitempty" doc:"Files to attach, or to show inline."`
	SendAt      timeSchema        `json:"send_at,omitempty" doc:"Do not send the mail before this time."`
	Key         string            `json:"key,omitempty" doc:"An idempotency key, unique within the model. A repeat with the same key returns the first id, and sends nothing."`
	Replace     bool              `json:"replace,omitempty" doc:"If an earlier message has the same key and differs from this one, cancel it and send this one instead."`
	Tags        []string          `json:"tags,omitempty" maxItems:"10" doc:"Labels by which to find, retry or cancel the message. Each has at most 128 bytes."`
	Metadata    map[string]string `json:"metadata,omitempty" maxProperties:"20" doc:"Your own values. They come back in the message's status, and are never in the mail."`
	Text        string            `json:"text,omitempty" doc:"The plain-text alternative to an HTML body. If there is no other body, this is the body."`
	ContentType string            `json:"content_type,omitempty" example:"text/plain" doc:"The media type of the content field. By default, the model's."`
	From        string            `json:"from,omitempty" doc:"A sender to use instead of the model's. The model's senders or key_dir must allow it."`
	FromName    string            `json:"from_name,omitempty" doc:"The sender's display name. It does not change the sender's address."`
	ExpiresAt   timeSchema        `json:"expires_at,omitempty" doc:"When to give up on the mail, if that is sooner than the model's expire setting."`
	MessageID   string            `json:"message_id,omitempty" example:"<order-7@example.com>" doc:"A Message-ID to use instead of a generated one."`
	Raw         []byte            `json:"raw,omitempty" doc:"A whole MIME message, in base64. The fields to, cc and bcc are then only its envelope. Without to, it also goes to the recipients in its header."`
}

//nolint:lll // A struct tag cannot be broken.
type attachment struct {
	Filename    string `json:"filename,omitempty" doc:"The name that the recipient sees. The service never reads a file by this name."`
	Content     []byte `json:"content" doc:"The file's bytes, in base64."`
	ContentType string `json:"content_type,omitempty" doc:"The file's media type. By default, it is guessed from the name."`
	CID         string `json:"cid,omitempty" doc:"Makes the file an inline image. With the cid logo, the HTML refers to it as cid:logo."`
}

// recipient describes [mailpool.Recipient], which has one state that a message has not: suppressed.
type recipient struct {
	Address  string `json:"address" doc:"The recipient's address. It is empty once it has been erased."`
	State    string `json:"state" enum:"queued,sending,sent,partial,failed,unknown,expired,cancelled,suppressed"`
	Code     int    `json:"code"`
	Reply    string `json:"reply"`
	Attempts int    `json:"attempts"`

	DeliveredAt time.Time `json:"delivered_at,omitzero" doc:"When a provider reported that the mail had arrived."`
}

type addressesSchema struct{}

func (addressesSchema) Schema(huma.Registry) *huma.Schema {
	text := &huma.Schema{Type: huma.TypeString}
	return &huma.Schema{
		Description: "Addresses, with or without names: a string, which may hold several, or a list.",
		OneOf:       []*huma.Schema{text, {Type: huma.TypeArray, Items: text}},
	}
}

type timeSchema struct{}

func (timeSchema) Schema(huma.Registry) *huma.Schema {
	return &huma.Schema{OneOf: []*huma.Schema{
		{Type: huma.TypeString, Format: "date-time"},
		{Type: huma.TypeInteger, Format: "int64", Description: "Milliseconds since 1970."},
	}}
}

type stateSchema string

func (stateSchema) Schema(huma.Registry) *huma.Schema {
	schema := &huma.Schema{Type: huma.TypeString, Description: "Every state but queued and sending is final."}
	for _, state := range store.States {
		schema.Enum = append(schema.Enum, string(state))
	}
	return schema
}
