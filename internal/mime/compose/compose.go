// Package compose turns a rendered mail into the bytes of a MIME message.
//
// The fullest message has this shape, and a level that would hold only one
// part is left out:
//
//	multipart/mixed
//	├── multipart/alternative
//	│   ├── text/plain
//	│   └── multipart/related
//	│       ├── text/html
//	│       └── inline images
//	└── attachments
package compose

import (
	"errors"
	"hash/crc32"
	"strconv"
	"strings"
	"time"

	"github.com/mailpool/mailpool/internal/html/css"
	"github.com/mailpool/mailpool/internal/html/plaintext"
	"github.com/mailpool/mailpool/internal/mime/header"
	"github.com/mailpool/mailpool/internal/store"
)

const (
	crlf      = "\r\n"
	typeHTML  = "text/html"
	typePlain = "text/plain"
)

// Options say how one message is to be written.
type Options struct {
	// Signer, if set, adds a DKIM signature.
	Signer *Signer
	// Unsigned are header fields that the signature leaves out.
	Unsigned []string
	// OneSignature leaves a ready-made mail with at most one DKIM signature: Signer's, or else its own first.
	OneSignature bool
	// Added are header fields, by name, which the mail gets unless it already has them.
	Added map[string]string
	// IDField, if set, gets the message's id. It is merged with the mail's own fields by that name.
	IDField *header.IDField
	// Base64 encodes every part, even plain ASCII, so that the mail's own text
	// never stands on a line where a server could read it as a command.
	// Of ready-made mail, it encodes only the parts that have such a line.
	Base64 bool
	// EightBit lets ready-made mail keep text that is not ASCII as it is.
	EightBit bool
	// Styles, if set, saves working out the same CSS cascade for each mail. The bytes are the same without it.
	Styles *css.Cache
}

// Parts returns the HTML and text bodies as [Content] sends them, with CSS
// inlined and the text made. Each is "" where the mail has none.
func Parts(m *store.Mail) (html, text string, err error) {
	if m == nil {
		return "", "", errors.New("the message's content is gone")
	}
	var noCache *css.Cache
	body, alternative := bodies(m, noCache.Open(m.Body))
	if m.ContentType != typeHTML {
		return "", body, nil
	}
	return body, alternative, nil
}

// bodies returns a mail's main body and its plain alternative. page is the mail's body as a document, and the body
// that is returned is valid only until page is closed.
func bodies(m *store.Mail, page *css.Document) (body, alternative string) {
	if m.ContentType != typeHTML {
		return m.Body, ""
	}
	body = relabel(m.Body)
	alternative = m.Text
	if alternative == "" && m.AutoText {
		alternative = plaintext.FromDocument(page)
	}
	if m.InlineCSS {
		page.SetSource(body)
		body = page.Inline()
	}
	return body, alternative
}

// writer builds one message. After an error, its buffer must not be used.
type writer struct {
	buf       []byte
	holes     []hole
	err       error
	styles    *css.Cache
	base64    bool
	eightBit  bool // the body is not ASCII
	messageID string
	stem      string // the start of its boundaries, set once one is needed
}

func (w *writer) write(texts ...string) {
	for _, s := range texts {
		w.buf = append(w.buf, s...)
	}
}

// fail keeps the first error that is not nil.
func (w *writer) fail(err error) {
	if w.err == nil {
		w.err = err
	}
}

func (w *writer) dateHeader(e *store.Entry) {
	// Scheduled mail is dated when it is due, or mail clients would file it under the day it was queued.
	date := e.SendAt
	if date.IsZero() {
		date = e.QueuedAt
	}
	// In UTC, the date reads the same whichever store or machine it came from.
	w.write("Date: ")
	w.buf = date.UTC().AppendFormat(w.buf, time.RFC1123Z)
	w.write(crlf)
}

func (w *writer) topHeaders(entry *store.Entry, custom []store.Header) {
	mail := entry.Mail
	w.dateHeader(entry)
	w.addressHeader("From", mail.From)
	w.addressHeader("Reply-To", mail.ReplyTo)
	w.addressHeader("To", entry.To)
	w.addressHeader("Cc", entry.Cc)
	if entry.To == "" && entry.Cc == "" {
		// Filters distrust mail without To; RFC 5322 §A.1.3 has the empty group.
		w.write("To: undisclosed-recipients:;" + crlf)
	}
	w.buf = header.AppendSubject(w.buf, entry.Subject)
	if entry.MessageID != "" {
		w.write("Message-ID: ", w.oneLine("Message-ID", entry.MessageID), crlf)
	}
	for _, h := range custom {
		w.customHeader(h.Name, h.Value)
	}
	w.write("MIME-Version: 1.0" + crlf)
}

// isRelated reports whether a is shown inside the body rather than beside it.
func isRelated(m *store.Mail, a *store.Attachment) bool {
	return a.CID != "" && m.ContentType == typeHTML
}

func hasAttachments(m *store.Mail, related bool) bool {
	for i := range m.Attachments {
		if isRelated(m, &m.Attachments[i]) == related {
			return true
		}
	}
	return false
}

func (w *writer) mixed(m *store.Mail) {
	if !hasAttachments(m, false) {
		w.alternative(m)
		return
	}
	w.openMultipart("mixed", "")
	w.alternative(m)
	w.attachments("mixed", m, false)
	w.delimiter("mixed", "--")
}

func (w *writer) alternative(m *store.Mail) {
	page := w.styles.Open(m.Body)
	defer page.Close()
	body, text := bodies(m, page)
	if text == "" {
		w.related(m, body)
		return
	}
	w.openMultipart("alternative", "")
	w.textPart(typePlain, text)
	w.delimiter("alternative", "")
	w.related(m, body)
	w.delimiter("alternative", "--")
}

func (w *writer) related(m *store.Mail, body string) {
	if !hasAttachments(m, true) {
		w.textPart(m.ContentType, body)
		return
	}
	w.openMultipart("related", ` type="text/html";`)
	w.textPart(m.ContentType, body)
	w.attachments("related", m, true)
	w.delimiter("related", "--")
}

func (w *writer) attachments(subtype string, m *store.Mail, related bool) {
	for i := range m.Attachments {
		a := &m.Attachments[i]
		if isRelated(m, a) == related {
			w.delimiter(subtype, "")
			w.attachment(a)
		}
	}
}

// openMultipart writes a multipart's header, and starts its first part.
func (w *writer) openMultipart(subtype, params string) {
	w.write("Content-Type: multipart/", subtype, ";", params, crlf+` boundary="`, w.boundaryStem(), subtype, `"`+crlf)
	w.delimiter(subtype, "")
}

// delimiter starts the next part or, with the suffix "--", ends the last.
func (w *writer) delimiter(subtype, suffix string) {
	w.write(crlf+"--", w.boundaryStem(), subtype, suffix, crlf)
}

// boundaryStem is how this message's boundaries start. It need not
// be secret: base64 cannot spell it, and text that does is sent as base64.
func (w *writer) boundaryStem() string {
	if w.stem == "" {
		w.stem = "=_" + strconv.FormatUint(uint64(crc32.ChecksumIEEE([]byte(w.messageID))), 16) + "_"
	}
	return w.stem
}

func (w *writer) holdsBoundary(text string) bool {
	return strings.Contains(text, "--=_") && strings.Contains(text, w.boundaryStem())
}
