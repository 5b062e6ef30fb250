package compose

import (
	"bytes"
	"math/rand/v2"
	"regexp"
	"strings"
	"testing"

	"github.com/mailpool/mailpool/internal/mime/wire"
	"github.com/mailpool/mailpool/internal/store"
)

const png = "\x89PNG\r\n\x1a\n\x00\x00"

func TestPlainMessage(t *testing.T) {
	raw, err := Bytes(newEntry(), Options{})
	if err != nil {
		t.Fatal(err)
	}
	expect(t, "message", string(raw), withCRLF(`Date: Sat, 02 Jan 2027 03:04:05 +0000
From: shop@example.com
To: ada@example.com
Subject: Hello
Message-ID: <1@example.com>
MIME-Version: 1.0
Content-Type: text/html; charset=utf-8
Content-Transfer-Encoding: 7bit

<p>Hi</p>
`))
}

func TestBodyArrivesWhole(t *testing.T) {
	for name, c := range map[string]struct{ body, encoding string }{
		"dots":            {".\n.a\n..\n", "7bit"},
		"bare LF and CR":  {"a\nb\rc\r\nd\r\r\n", "7bit"},
		"long line":       {strings.Repeat(".", 5000), "base64"},
		"long first line": {strings.Repeat("a", 999) + "\nb\n", "base64"},
		"Chinese":         {"你好\n世界\r", "base64"},
		"NUL":             {"a\x00b", "base64"},
		"empty":           {"", "7bit"},
	} {
		t.Run(name, func(t *testing.T) {
			e := newEntry()
			e.Mail.ContentType, e.Mail.Body = typePlain, c.body
			_, leaves := readParts(t, build(t, e, Options{}))
			expect(t, "body", leaves[0].content, withCRLF(c.body))
			expect(t, "encoding", leaves[0].header.Get("Content-Transfer-Encoding"), c.encoding)
		})
	}
}

func TestShape(t *testing.T) {
	logo := store.Attachment{CID: "<logo>", Content: store.NewBlob([]byte(png))}
	pdf := file("a.pdf", "%PDF")
	for want, m := range map[string]store.Mail{
		"text/html":                         {ContentType: typeHTML},
		"text/plain":                        {ContentType: typePlain, AutoText: true},
		"alternative(text/plain text/html)": {ContentType: typeHTML, AutoText: true},
		"related(text/html image/png)":      {ContentType: typeHTML, Attachments: []store.Attachment{logo}},
		"mixed(text/plain image/png)":       {ContentType: typePlain, Attachments: []store.Attachment{logo}},
		"mixed(alternative(text/plain related(text/html image/png)) application/pdf)": {
			ContentType: typeHTML, Text: "Hi", Attachments: []store.Attachment{pdf, logo},
		},
	} {
		e := newEntry()
		m.From, m.Body, e.Mail = e.Mail.From, "<p>Hi</p>", &m
		raw := build(t, e, Options{})
		shape, _ := readParts(t, raw)
		expect(t, "shape", shape, want)
		if again := build(t, e, Options{}); !bytes.Equal(raw, again) {
			t.Errorf("%s differs on a second attempt", want)
		}
		if strings.Contains(want, "related") {
			expect(t, "cid", readWithEnmime(t, raw).Inlines[0].ContentID, "logo")
		}
	}
}

func TestBodyCannotEndItsPart(t *testing.T) {
	e := newEntry()
	e.Mail.Text = "Hi"
	boundary := regexp.MustCompile(`boundary="(.*)"`).FindSubmatch(build(t, e, Options{}))[1]
	e.Mail.Text = "Hi\r\n--" + string(boundary) + "\r\nContent-Type: text/x-forged\r\n\r\n"
	shape, leaves := readParts(t, build(t, e, Options{}))
	expect(t, "shape", shape, "alternative(text/plain text/html)")
	expect(t, "text", leaves[0].content, e.Mail.Text)
}

func TestBase64HidesEveryPart(t *testing.T) {
	e := newEntry()
	e.Mail.Body, e.Mail.AutoText = "RSET\n", true
	e.Mail.Attachments = []store.Attachment{file("a.eml", "Subject: a\n\nRSET\n")}
	if raw := build(t, e, Options{Base64: true}); bytes.Contains(raw, []byte("RSET")) {
		t.Errorf("the text shows in\n%s", raw)
	}
}

func TestParts(t *testing.T) {
	html, text, err := Parts(&store.Mail{
		ContentType: typeHTML, Body: "<style>p{color:red}</style><p>Hi</p>", InlineCSS: true, AutoText: true,
	})
	if err != nil || !strings.Contains(html, `<p style="color:red">`) || text != "Hi" {
		t.Errorf("got %q, %q, %v", html, text, err)
	}
	html, text, err = Parts(&store.Mail{ContentType: typePlain, Body: "<Hi>"})
	if err != nil || html != "" || text != "<Hi>" {
		t.Errorf("got %q, %q, %v", html, text, err)
	}
}

func TestHTMLThatCannotBeImprovedIsSentAsItIs(t *testing.T) {
	for _, body := range []string{
		"<p>No styles</p>",
		`<style>p { content: "a }</style><p>Hi</p>`,
		"<style>p { color: red }</style>" + strings.Repeat("<div>", 2000) + "Hi",
	} {
		e := newEntry()
		e.Mail.Body = body
		e.Mail.InlineCSS = true
		e.Mail.AutoText = true
		_, leaves := readParts(t, build(t, e, Options{}))
		expect(t, "html", leaves[len(leaves)-1].content, body)
	}
}

func TestDamagedEntryIsRefused(t *testing.T) {
	const injected = "a\r\nBcc: eve@example.com"
	for name, damage := range map[string]func(*store.Entry){
		"no content":   func(e *store.Entry) { e.Mail = nil },
		"to":           func(e *store.Entry) { e.To = injected },
		"message id":   func(e *store.Entry) { e.MessageID = injected },
		"content type": func(e *store.Entry) { e.Mail.ContentType = injected },
		"header":       func(e *store.Entry) { e.Mail.Headers = []store.Header{{Name: "X-A", Value: injected}} },
		"file name":    func(e *store.Entry) { e.Mail.Attachments = []store.Attachment{file(injected, "")} },
	} {
		e := newEntry()
		damage(e)
		if raw, err := Bytes(e, Options{}); err == nil || len(raw) > 0 {
			t.Errorf("%s: got %q, %v", name, raw, err)
		}
	}
}

func typicalEntry() *store.Entry {
	e := newEntry()
	e.Subject = "您的订单已发货"
	const line = `<p style="font-size:14px;color:#444">One line of an order, with what it cost, 商品说明与价格。</p>`
	e.Mail.Body = "<table><tr><td>\n" + strings.Repeat(line+"\n", 30) + "</td></tr></table>"
	return e
}

func TestContentAllocatesOnlyItsIterator(t *testing.T) {
	e := typicalEntry()
	buf := make([]byte, 0, 1<<16)
	e.Mail.Headers = []store.Header{{Name: "List-Unsubscribe", Value: "<https://example.com/u>"}}
	expect(t, "allocations", testing.AllocsPerRun(20, func() {
		e.Subject = wire.OneLine(e.Subject)
		_, _ = Content(&buf, e, Options{})
	}), 1)
}

func TestLargeAttachmentsAreEncodedAsTheyAreRead(t *testing.T) {
	for _, size := range []int{streamedBytes, 10*streamStep - 1, 10 * streamStep, 10*streamStep + 1} {
		data := make([]byte, size)
		_, _ = rand.NewChaCha8([32]byte{}).Read(data)
		e := newEntry()
		buf := []byte(nil)
		e.Mail.Attachments = []store.Attachment{
			file("a.bin", string(data)),
			file("b.bin", "small"),
			file("c.bin", string(data)),
		}
		content := must(Content(&buf, e, Options{}))
		whole := must(Bytes(e, Options{}))
		expect(t, "size", content.Size, len(whole))
		expect(t, "little is held", cap(buf) < 4096, true)
		expect(t, "whole copies", bytes.Count(whole, append(appendBase64(nil, data), "\r\n--"...)), 2)
		for lines := range content.All {
			expect(t, "whole lines", bytes.HasSuffix(lines, []byte(crlf)), true)
		}
	}
}

func BenchmarkContent(b *testing.B) {
	for name, change := range map[string]func(*store.Mail){
		"html": func(*store.Mail) {},
		"ascii": func(m *store.Mail) {
			m.Body = strings.ReplaceAll(m.Body, "商品说明与价格。", "and when it will arrive.")
		},
		"auto text": func(m *store.Mail) { m.AutoText = true },
		"inline css": func(m *store.Mail) {
			m.Body = "<style>p{margin:0}</style>" + m.Body
			m.InlineCSS = true
		},
		"attachment": func(m *store.Mail) {
			m.Attachments = []store.Attachment{file("a.pdf", strings.Repeat("x", 5<<20))}
		},
	} {
		b.Run(name, func(b *testing.B) {
			e := typicalEntry()
			change(e.Mail)
			b.ReportAllocs()
			var buf []byte
			for b.Loop() {
				for range must(Content(&buf, e, Options{})).All { //nolint:revive // reading it encodes the attachment
				}
			}
		})
	}
}
