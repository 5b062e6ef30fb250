package intake

import (
	"encoding/json"
	"errors"
	"fmt"
	"strings"
	"time"
	"unicode"
	"unicode/utf8"

	"github.com/mailpool/mailpool/internal/compose"
)

const (
	maxMessageBytes = 25 << 20 // before transfer encoding
	maxRecipients   = 1000
	maxKeyBytes     = 512
	maxSchedule     = 100 * 365 * 24 * time.Hour
)

// The root package has the same values.
var (
	ErrInvalid  = errors.New("invalid message")
	ErrTooLarge = fmt.Errorf("%w: too large", ErrInvalid)
)

// Invalid words an ErrInvalid.
func Invalid(format string, args ...any) error {
	return fmt.Errorf("%w: %w", ErrInvalid, fmt.Errorf(format, args...))
}

// Request is the root package's Message, which documents the fields.
type Request struct {
	Model           string
	To, Cc, Bcc     []string
	ReplyTo         string
	Params          any
	Content         string
	Fixed           bool
	Subject, Locale string
	Headers         map[string]string
	Attachments     []Attachment
	SendAt          time.Time
	Key             string
}

// Attachment is the root package's.
type Attachment struct {
	Filename         string
	Content          []byte
	ContentType, CID string
}

// check refuses what is wrong with a message whatever its model.
func (req *Request) check() error {
	if err := req.checkSize(len(req.Subject) + len(req.Content)); err != nil {
		return err
	}
	if params, ok := req.Params.(json.RawMessage); ok {
		if err := CheckJSON(params); err != nil {
			return err
		}
	}
	switch {
	case req.Content != "" && strings.TrimSpace(req.Content) == "":
		return Invalid("content is empty")
	case !utf8.ValidString(req.Content), !utf8.ValidString(req.Subject):
		return Invalid("content and subject must be UTF-8")
	case len(req.Key) > maxKeyBytes, !utf8.ValidString(req.Key), strings.ContainsFunc(req.Key, unicode.IsControl):
		return Invalid("key must be printable text of at most %d bytes", maxKeyBytes)
	case !req.SendAt.IsZero() && time.Until(req.SendAt) > maxSchedule:
		return Invalid("send_at is more than 100 years away")
	}
	for name, value := range req.Headers {
		if err := compose.CheckHeader(name, value); err != nil {
			return Invalid("%w", err)
		}
	}
	for _, a := range req.Attachments {
		if err := compose.CheckAttachment(a.Filename, a.ContentType, a.CID); err != nil {
			return Invalid("%w", err)
		}
	}
	return nil
}

// checkSize adds a message's other parts to the size of its text.
func (req *Request) checkSize(size int) error {
	size += len(req.ReplyTo)
	for name, value := range req.Headers {
		size += len(name) + len(value)
	}
	for _, a := range req.Attachments {
		size += len(a.Filename) + len(a.Content)
	}
	if size > maxMessageBytes {
		return fmt.Errorf("%w: %d bytes, over the limit of 25 MB", ErrTooLarge, size)
	}
	return nil
}
