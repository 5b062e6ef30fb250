package inbox

import (
	"bytes"
	"io"
	"net/mail"
	"strings"
	"time"

	"github.com/emersion/go-message"
	gomail "github.com/emersion/go-message/mail"

	"github.com/mailpool/mailpool/internal/mime/charset"
)

func init() {
	if message.CharsetReader == nil { // ready-made mail may be in any character set
		message.CharsetReader = charset.Reader
	}
}

// Message is a mail as it arrived, and as a mail client would read it.
type Message struct {
	Seq  int // in order of arrival, from 1
	At   time.Time
	Conn int    // the number of the connection that brought it
	File string // where it was saved, if it was

	// From and To are the envelope, so To includes Cc and Bcc.
	From string
	To   []string
	Raw  []byte

	// Header is as it was sent, unfolded but not decoded.
	Header mail.Header
	// Subject, HTML and Text are decoded, and their lines end in LF.
	Subject     string
	HTML, Text  string
	Attachments []Attachment
	// Err says why Raw could not be decoded to its end.
	Err error
}

// Attachment is an attached file, or an inline one if it has a CID.
type Attachment struct {
	Filename    string
	Content     []byte
	ContentType string // without parameters
	CID         string // without angle brackets
}

func (m Message) decoded() Message {
	m.Err = m.decode()
	return m
}

func (m *Message) decode() error {
	entity, err := message.Read(bytes.NewReader(m.Raw))
	if err != nil {
		return err
	}
	if err := m.decodeHeader(entity.Header); err != nil {
		return err
	}
	return entity.Walk(func(_ []int, part *message.Entity, err error) error {
		if err != nil {
			return err
		}
		return m.addPart(part)
	})
}

func (m *Message) decodeHeader(header message.Header) (err error) {
	m.Header = header.Map()
	m.Subject, err = header.Text("Subject")
	return err
}

func (m *Message) addPart(part *message.Entity) error {
	mediaType, _, err := part.Header.ContentType()
	if err != nil || strings.HasPrefix(mediaType, "multipart/") {
		return err
	}
	content, err := io.ReadAll(part.Body)
	if err != nil {
		return err
	}
	// A part without a file name gives an error here, which does not matter.
	filename, _ := (&gomail.AttachmentHeader{Header: part.Header}).Filename()
	cid := strings.Trim(part.Header.Get("Content-Id"), "<>")
	isBody := filename == "" && cid == ""
	switch {
	case isBody && mediaType == "text/html" && m.HTML == "":
		m.HTML = strings.ReplaceAll(string(content), "\r\n", "\n")
	case isBody && mediaType == "text/plain" && m.Text == "":
		m.Text = strings.ReplaceAll(string(content), "\r\n", "\n")
	default:
		m.Attachments = append(m.Attachments, Attachment{filename, content, mediaType, cid})
	}
	return nil
}
