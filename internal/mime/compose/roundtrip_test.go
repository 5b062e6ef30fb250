package compose

import (
	"maps"
	"math/rand/v2"
	"mime"
	"slices"
	"strings"
	"testing"

	"github.com/mailpool/mailpool/internal/mime/address"
	"github.com/mailpool/mailpool/internal/mime/header"
	"github.com/mailpool/mailpool/internal/mime/wire"
	"github.com/mailpool/mailpool/internal/store"
)

// awkward is what text is made of when it means to break a message.
var awkward = []string{
	"a", "word", " ", "  ", "\t", "\r", "\n", "\r\n", "\r\nBcc: eve@example.com", "\x00", "\xff", ".", "--", "--=_",
	`"`, `\`, ",", ";", ":", "<", ">", "(", "@", "%41", "'", "*", "=?", "?=", "=?utf-8?q?a?=", "é", "王", "🎉", "\u00a0",
	strings.Repeat("x", 70), strings.Repeat("长", 40), strings.Repeat("y", 990),
}

func TestAnyTextRoundTrips(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	text := func() (s string) {
		for range random.IntN(6) {
			s += awkward[random.IntN(len(awkward))]
		}
		return s
	}
	for i := 0; i < 1500 && !t.Failed(); i++ {
		roundTrip(t, text(), text(), text(), text(), text())
	}
}

func FuzzRoundTrip(f *testing.F) {
	f.Add("订单 =?a?b?c?=", `王, "小明"`, "a  b", `a\b".pdf`, ".\r--=_\n")
	f.Fuzz(roundTrip)
}

// roundTrip puts each text that the checks accept into a message, and expects
// other parsers to find exactly that text and no header besides ours.
func roundTrip(t *testing.T, subject, name, value, filename, body string) {
	quoted := `"` + strings.NewReplacer(`\`, `\\`, `"`, `\"`).Replace(name) + `" <a@example.com>`
	if _, err := address.Parse(quoted); err != nil {
		name = ""
	}
	if header.CheckCustom("X-Note", value) != nil {
		value = "refused"
	}
	if CheckAttachment(filename, typeBinary, "") != nil {
		filename = "refused"
	}
	e := newEntry()
	e.Subject = wire.OneLine(subject)
	e.Mail.From = address.FormatList([]address.Address{{Name: name, Addr: "a@example.com"}})
	e.Mail.Headers = []store.Header{{Name: "X-Note", Value: value}}
	e.Mail.Body = body
	e.Mail.Attachments = []store.Attachment{
		{Filename: filename, ContentType: typeBinary, Content: store.NewBlob([]byte(body))},
	}
	raw := build(t, e, Options{})

	header := readHeader(t, raw)
	expect(t, "headers", strings.Join(slices.Sorted(maps.Keys(header)), " "),
		"Content-Type Date From Message-Id Mime-Version Subject To X-Note")
	expect(t, "subject", decodeWords(t, header.Get("Subject")), e.Subject)
	expect(t, "header", decodeWords(t, header.Get("X-Note")), strings.Trim(value, " \t"))
	if from, err := header.AddressList("From"); err != nil || len(from) != 1 || from[0].Name != name {
		t.Errorf("From: got %v, %v; want %q", from, err, name)
	}

	shape, leaves := readParts(t, raw)
	if shape != "mixed(text/html application/octet-stream)" {
		t.Fatalf("shape %s of\n%s", shape, raw)
	}
	expect(t, "body", leaves[0].content, withCRLF(body))
	expect(t, "attachment", leaves[1].content, body)
	expect(t, "attachment's headers", leaves[1].header.Len(), 3)
	_, params, err := mime.ParseMediaType(leaves[1].header.Get("Content-Disposition"))
	expect(t, "disposition", err, nil)
	expect(t, "filename", params["filename"], filename)
}
