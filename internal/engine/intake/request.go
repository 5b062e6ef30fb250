package intake

import (
	"encoding/json"
	"errors"
	"fmt"
	"regexp"
	"strings"
	"time"
	"unicode"
	"unicode/utf8"

	"github.com/mailpool/mailpool/internal/mime/compose"
	"github.com/mailpool/mailpool/internal/mime/header"
)

// The limits on one message.
const (
	MaxMessageBytes = 25 << 20 // before transfer encoding
	MaxRecipients   = 1000
	MaxTags         = 10
	maxKeyBytes     = 512
	maxSchedule     = 100 * 365 * 24 * time.Hour
	maxNameBytes    = 250 // of from_name and message_id
	maxMetadata     = 20
	maxValueBytes   = 1000
	// MaxTagBytes also holds for the names in metadata.
	MaxTagBytes = 128
)

// The root package exports and documents these errors.
var (
	ErrInvalid  = errors.New("invalid message")
	ErrTooLarge = fmt.Errorf("%w: too large", ErrInvalid)
)

// Invalid returns an ErrInvalid with a formatted explanation.
func Invalid(format string, args ...any) error {
	return fmt.Errorf("%w: %w", ErrInvalid, fmt.Errorf(format, args...))
}

// Request is the root package's Message, which documents the fields, and can be converted to this.
type Request struct {
	Model       string
	To, Cc, Bcc []string
	ReplyTo     string
	Params      any
	Content     string
	Fixed       bool
	Subject     string
	Locale      string
	TimeZone    string
	Headers     map[string]string
	Attachments []Attachment
	SendAt      time.Time
	Key         string
	Replace     bool
	Tags        []string
	Metadata    map[string]string
	Text        string
	ContentType string
	From        string
	FromName    string
	ExpiresAt   time.Time
	MessageID   string
	Raw         []byte
}

// Attachment is a file to send. The root package has an alias for it, whose comment describes the fields.
// The two packages must share one type, or a Message could not be converted to a Request.
type Attachment struct {
	Filename    string `json:"filename"`
	Content     []byte `json:"content"`
	ContentType string `json:"content_type,omitempty"`
	CID         string `json:"cid,omitempty"`
}

// check refuses a request that would be wrong for any model.
func (req *Request) check() error {
	if err := req.checkSize(len(req.Subject) + len(req.Content) + len(req.Text) + len(req.Raw)); err != nil {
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
	case req.Raw != nil && len(req.Raw) == 0:
		return Invalid("raw is empty")
	case !utf8.ValidString(req.Text):
		return Invalid("text must be UTF-8")
	case req.ContentType != "" && req.Content == "":
		return Invalid("content_type is the type of content, and the message has none")
	case !req.ExpiresAt.IsZero() && !req.ExpiresAt.After(req.SendAt):
		return Invalid("expires_at must be after send_at")
	case !printable(req.FromName, maxNameBytes):
		return Invalid("from_name must be printable text of at most %d bytes", maxNameBytes)
	case req.MessageID != "" && (len(req.MessageID) > maxNameBytes || !messageID.MatchString(req.MessageID)):
		return Invalid("message_id must be like <order-7@example.com>, in ASCII and at most %d bytes", maxNameBytes)
	case !printable(req.Key, maxKeyBytes):
		return Invalid("key must be printable text of at most %d bytes", maxKeyBytes)
	case req.Replace && req.Key == "":
		return Invalid("replace needs a key, which says what to replace")
	case !req.SendAt.IsZero() && time.Until(req.SendAt) > maxSchedule:
		return Invalid("send_at is more than 100 years away")
	}
	for name, value := range req.Headers {
		if err := header.CheckCustom(name, value); err != nil {
			return Invalid("%w", err)
		}
	}
	for _, a := range req.Attachments {
		if err := compose.CheckAttachment(a.Filename, a.ContentType, a.CID); err != nil {
			return Invalid("%w", err)
		}
	}
	return req.checkLabels()
}

// messageID is the msg-id of RFC 5322 §3.6.4, with or without its brackets.
var messageID = regexp.MustCompile(`^(<` + idAtoms + `@` + idAtoms + `>|` + idAtoms + `@` + idAtoms + `)$`)

const idAtoms = "[\\w.!#$%&'*+/=?^`{|}~-]+"

func printable(text string, maxBytes int) bool {
	return len(text) <= maxBytes && utf8.ValidString(text) && !strings.ContainsFunc(text, unicode.IsControl)
}

func (req *Request) checkLabels() error {
	if len(req.Tags) > MaxTags {
		return Invalid("there are %d tags, over the limit of %d", len(req.Tags), MaxTags)
	}
	if len(req.Metadata) > maxMetadata {
		return Invalid("metadata has %d names, over the limit of %d", len(req.Metadata), maxMetadata)
	}
	for _, tag := range req.Tags {
		if err := CheckTag(tag); err != nil {
			return err
		}
	}
	for name, value := range req.Metadata {
		if name == "" || !printable(name, MaxTagBytes) {
			return Invalid("a name in metadata must be printable text of 1 to %d bytes", MaxTagBytes)
		}
		if len(value) > maxValueBytes || !utf8.ValidString(value) || strings.Contains(value, "\x00") {
			return Invalid("metadata %q must be text of at most %d bytes", name, maxValueBytes)
		}
	}
	return nil
}

// CheckTag refuses what cannot be a tag.
func CheckTag(tag string) error {
	if strings.TrimSpace(tag) == "" || !printable(tag, MaxTagBytes) {
		return Invalid("tag %.40q must be printable text of 1 to %d bytes", tag, MaxTagBytes)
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
	if size > MaxMessageBytes {
		return fmt.Errorf("%w: %d bytes, over the limit of 25 MB", ErrTooLarge, size)
	}
	return nil
}
