package store

import (
	"unique"
	"unsafe"
)

// Mail is the content of an entry. It never changes, so entries may share one.
// Its JSON leaves out the body and the attachments, which stores keep apart.
type Mail struct {
	// From and ReplyTo are address lists as the headers show them.
	From         string   `json:"from"`
	ReplyTo      string   `json:"reply_to,omitempty"`
	EnvelopeFrom string   `json:"envelope_from"`
	Headers      []Header `json:"headers,omitempty"`

	// ContentType is the media type of Body, without parameters.
	ContentType string `json:"content_type"`
	Body        string `json:"-"`
	// Text is the plain alternative to an HTML body. Where it is empty,
	// AutoText asks for one to be made from the body.
	Text      string `json:"text,omitempty"`
	AutoText  bool   `json:"auto_text,omitempty"`
	InlineCSS bool   `json:"inline_css,omitempty"`
	// Raw says that Body is a whole message, header and all.
	Raw bool `json:"raw,omitempty"`
	// OwnName and OwnExpiry say that the caller chose the name in From, and the
	// entry's ExpiresAt. A retry keeps those.
	OwnName     bool         `json:"own_name,omitempty"`
	OwnExpiry   bool         `json:"own_expiry,omitempty"`
	Attachments []Attachment `json:"-"`

	// OwnFrom says that the caller chose the address in From.
	OwnFrom bool `json:"own_from,omitempty"`
	// FromDomain is the domain whose key in the model's key_dir signs the mail. It is empty if the model had none.
	FromDomain string `json:"from_domain,omitempty"`
	// NeedsKey says that the domain had a key as the mail was queued, so that it may not leave without.
	NeedsKey bool `json:"needs_key,omitempty"`

	// Unsubscribe is the token in the recipient's unsubscribe link, if the mail belongs to a list.
	Unsubscribe string `json:"unsubscribe,omitempty"`
	// Trace ties the delivery to the send that asked for it.
	Trace string `json:"trace,omitempty"`
}

// SmallMail is the most bytes of a mail that is read ahead with its entry.
const SmallMail = 64 << 10

// OwnBytes is the size of the mail without its attachments, which mails may share.
func (m *Mail) OwnBytes() int64 {
	size := len(m.Body) + len(m.Text)
	for _, h := range m.Headers {
		size += len(h.Name) + len(h.Value)
	}
	return int64(size)
}

// Size is about how many bytes the mail holds, attachments included.
func (m *Mail) Size() int64 {
	size := m.OwnBytes()
	for _, a := range m.Attachments {
		size += int64(len(a.Content.Data()))
	}
	return size
}

// Header is one extra header field, not yet encoded.
type Header struct {
	Name  string `json:"name"`
	Value string `json:"value"`
}

// Attachment is a file in a mail. One with a CID is shown inline.
type Attachment struct {
	Filename    string
	ContentType string
	CID         string
	Content     Blob
}

// Blob is immutable bytes. Equal blobs compare equal and share their memory,
// so a file sent to many people is held once. The zero Blob is empty.
type Blob struct{ handle unique.Handle[string] }

// NewBlob returns a blob of what data holds now.
func NewBlob(data []byte) Blob {
	if len(data) == 0 {
		return Blob{}
	}
	// Make copies a string that it does not have yet, and keeps nothing of this one.
	return Blob{unique.Make(unsafe.String(&data[0], len(data)))}
}

// Data returns the bytes, without copying them.
func (b Blob) Data() string {
	if b == (Blob{}) {
		return ""
	}
	return b.handle.Value()
}
