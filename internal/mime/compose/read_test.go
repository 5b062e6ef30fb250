package compose

import (
	"bytes"
	"errors"
	"io"
	"mime"
	"net/mail"
	"regexp"
	"strings"
	"testing"
	"time"

	"github.com/emersion/go-message"
	"github.com/jhillyerd/enmime/v2"
	"go.uber.org/goleak"

	"github.com/mailpool/mailpool/internal/mime/address"
	"github.com/mailpool/mailpool/internal/mime/wire"
	"github.com/mailpool/mailpool/internal/store"
	"github.com/mailpool/mailpool/queue"
)

func TestMain(m *testing.M) { goleak.VerifyTestMain(m) }

func newEntry() *store.Entry {
	return &store.Entry{
		Status: queue.Status{
			MessageID: "<1@example.com>",
			Subject:   "Hello",
			QueuedAt:  time.Date(2027, 1, 2, 11, 4, 5, 0, time.FixedZone("", 8*3600)),
		},
		To:   "ada@example.com",
		Mail: &store.Mail{From: "shop@example.com", ContentType: typeHTML, Body: "<p>Hi</p>\n"},
	}
}

func file(name, content string) store.Attachment {
	return store.Attachment{Filename: name, Content: store.NewBlob([]byte(content))}
}

func addresses(t *testing.T, typed string) string {
	t.Helper()
	list, err := address.ParseList(typed)
	if err != nil {
		t.Fatal(err)
	}
	return address.FormatList(list)
}

// build composes a message, and checks what must hold of every one.
func build(t *testing.T, e *store.Entry, o Options) []byte {
	t.Helper()
	raw, err := Bytes(e, o)
	if err != nil {
		t.Fatal(err)
	}
	if !bytes.HasSuffix(raw, []byte(crlf)) {
		t.Fatalf("no CRLF at the end of %q", raw)
	}
	for line := range strings.SplitSeq(string(raw), crlf) {
		if len(line) > 998 || !wire.IsPrintableASCII(strings.ReplaceAll(line, "\t", "")) {
			t.Fatalf("a line of %d bytes is unfit for SMTP: %q", len(line), line)
		}
	}
	return raw
}

func readWithEnmime(t *testing.T, raw []byte) *enmime.Envelope {
	t.Helper()
	parser := enmime.NewParser(enmime.DisableTextConversion(true), enmime.DisableCharacterDetection(true))
	env, err := parser.ReadEnvelope(bytes.NewReader(raw))
	if err != nil {
		t.Fatalf("enmime: %v in\n%s", err, raw)
	}
	for _, warning := range env.Errors {
		if warning.Name != enmime.ErrorPlainTextFromHTML {
			t.Errorf("enmime: %v in\n%s", warning, raw)
		}
	}
	return env
}

func readHeader(t *testing.T, raw []byte) mail.Header {
	t.Helper()
	m, err := mail.ReadMessage(bytes.NewReader(raw))
	if err != nil {
		t.Fatal(err)
	}
	return m.Header
}

func decodeWords(t *testing.T, value string) string {
	t.Helper()
	text, err := new(mime.WordDecoder).DecodeHeader(value)
	if err != nil {
		t.Fatal(err)
	}
	return text
}

type leaf struct {
	header  message.Header
	content string
}

// readParts returns the message's shape, as in "mixed(text/html image/png)",
// and its decoded leaves.
func readParts(t *testing.T, raw []byte) (shape string, leaves []leaf) {
	t.Helper()
	var walk func(*message.Entity, error) string
	walk = func(part *message.Entity, err error) string {
		if err != nil {
			t.Fatalf("%v in\n%s", err, raw)
		}
		mediaType, _, _ := part.Header.ContentType()
		parts := part.MultipartReader()
		if parts == nil {
			content, err := io.ReadAll(part.Body)
			if err != nil {
				t.Fatal(err)
			}
			leaves = append(leaves, leaf{part.Header, string(content)})
			return mediaType
		}
		var children []string
		for child, err := parts.NextPart(); !errors.Is(err, io.EOF); child, err = parts.NextPart() {
			children = append(children, walk(child, err))
		}
		return strings.TrimPrefix(mediaType, "multipart/") + "(" + strings.Join(children, " ") + ")"
	}
	shape = walk(message.Read(bytes.NewReader(raw)))
	return shape, leaves
}

func withCRLF(text string) string {
	return regexp.MustCompile(`\r\n|\r|\n`).ReplaceAllString(text, crlf)
}

func expect[T comparable](t *testing.T, what string, got, want T) {
	t.Helper()
	if got != want {
		t.Errorf("%s:\n got %#v\nwant %#v", what, got, want)
	}
}
