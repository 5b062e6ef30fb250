package queue

import (
	"time"
	"unique"
	"unsafe"
)

// Entry is a rendered mail and its status. Its ID sorts by time of arrival.
// After [Store.Add], only the embedded Status and Revision ever change.
type Entry struct {
	Status
	// To and Cc are address lists as the headers show them. The envelope,
	// Bcc included, is Recipients.
	To string `json:"to,omitempty"`
	Cc string `json:"cc,omitempty"`
	// ExpiresAt is when the entry is no longer worth sending.
	ExpiresAt time.Time `json:"expires_at"`
	// Fingerprint tells whether two entries with one Key are the same request.
	Fingerprint int64 `json:"fingerprint,omitempty"`
	// Raw is its mail's.
	Raw bool `json:"raw,omitempty"`
	// Revision counts updates, so that of two rival ones only the first wins.
	Revision int `json:"-"`
	// Mail is set by [Store.Claim], and nil in what Find and Sweep return.
	Mail *Mail `json:"-"`
}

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

	// Unsubscribe is the token in its recipient's link, if it is a list's.
	Unsubscribe string `json:"unsubscribe,omitempty"`
	// Trace ties the delivery to the send that asked for it.
	Trace string `json:"trace,omitempty"`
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
