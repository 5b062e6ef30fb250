package compose

import (
	"fmt"
	"regexp"
	"strings"
	"testing"
	"unicode/utf8"

	"github.com/mailpool/mailpool/internal/mime/wire"
	"github.com/mailpool/mailpool/internal/store"
	"github.com/mailpool/mailpool/queue"
)

func TestSubjectDecodesExactly(t *testing.T) {
	for _, subject := range []string{
		strings.Repeat("订单已发货。", 10), "a" + strings.Repeat("🎉", 30), "R&D <1+1>", "", "two  spaces",
		"=?utf-8?b?546L?=", strings.Repeat("long ", 300) + "end", strings.Repeat("x", 1200),
	} {
		e := newEntry()
		e.Subject = subject
		raw := string(build(t, e, Options{}))
		expect(t, "subject", decodeWords(t, readHeader(t, []byte(raw)).Get("Subject")), subject)
		for _, word := range regexp.MustCompile(`=\?\S+\?=`).FindAllString(raw, -1) {
			if !utf8.ValidString(decodeWords(t, word)) {
				t.Errorf("%s splits a character", word)
			}
		}
		for line := range strings.SplitSeq(raw, crlf) {
			if len(line) > 78 || len(line) > 76 && strings.Contains(line, "=?") {
				t.Errorf("%q is too long", line)
			}
		}
	}
}

func TestCleanSubject(t *testing.T) {
	for subject, want := range map[string]string{
		"Hi\r\nBcc: eve@example.com": "Hi Bcc: eve@example.com",
		"\n a\tb\x00c\u2028d\u0085":  "a b c d",
		"你好  世界":                     "你好  世界",
		"a\xffb":                     "a\ufffdb",
	} {
		expect(t, "subject", wire.OneLine(subject), want)
	}
}

func TestNamesAloneAreEncoded(t *testing.T) {
	name := strings.Repeat("客服", 20)
	e := newEntry()
	e.Mail.From = addresses(t, name+" <help@example.com>")
	e.To = addresses(t, `"王, 小明" <w@example.com>`)
	raw := build(t, e, Options{})
	if !regexp.MustCompile(`\nFrom: =\?[^\n]+\?= <help@example.com>\r\n\S`).Match(raw) {
		t.Errorf("From is not one line in\n%s", raw)
	}
	for header, want := range map[string]string{"From": name, "To": "王, 小明"} {
		list, err := readWithEnmime(t, raw).AddressList(header)
		if err != nil || len(list) != 1 || list[0].Name != want {
			t.Errorf("%s: got %v, %v", header, list, err)
		}
	}
}

func TestManyRecipientsFold(t *testing.T) {
	var typed string
	for i := range 60 {
		typed += fmt.Sprintf(`"User, %d" <user%d@例子.example.com>；`, i, i)
	}
	e := newEntry()
	e.Cc = addresses(t, typed)
	list, err := readHeader(t, build(t, e, Options{})).AddressList("Cc")
	if err != nil || len(list) != 60 || list[59].String() != `"User, 59" <user59@xn--fsqu00a.example.com>` {
		t.Errorf("got %v, %v", list, err)
	}
}

func TestUTF8AddressStaysAsItIs(t *testing.T) {
	e := newEntry()
	e.To = addresses(t, "用户@example.com")
	raw, err := Bytes(e, Options{})
	if err != nil {
		t.Fatal(err)
	}
	expect(t, "To", readHeader(t, raw).Get("To"), "用户@example.com")
}

func TestBccOnly(t *testing.T) {
	e := newEntry()
	e.To = ""
	e.Recipients = []queue.Recipient{{Address: "hidden1@example.com"}, {Address: "hidden2@example.com"}}
	raw := build(t, e, Options{})
	expect(t, "To", readHeader(t, raw).Get("To"), "undisclosed-recipients:;")
	expect(t, "Bcc shows", strings.Contains(string(raw), "hidden"), false)
}

func TestCustomHeaderOnTheWire(t *testing.T) {
	url := "<https://example.com/u?t==?" + strings.Repeat("a", 200) + "?=>"
	for _, c := range []struct{ name, value, want string }{
		{"List-Unsubscribe", url, url},
		{"List-Unsubscribe", "<mailto:u@example.com>, " + url, "<mailto:u@example.com>,\r\n " + url},
		{"list-unsubscribe", "<https://example.com/退>", "<https://example.com/%E9%80%80>"},
		{"List-Unsubscribe-Post", "List-Unsubscribe=One-Click", "List-Unsubscribe=One-Click"},
		{"List-Id", "王 <news.example.com>", "=?utf-8?b?546L?=\r\n <news.example.com>"},
		{"List-Id", "News <news.example.com>", "News <news.example.com>"},
		{"Sender", "王 <w@example.com>", "=?utf-8?b?546L?= <w@example.com>"},
		{"X-Team", " 王 ", "=?utf-8?b?546L?="},
		{"Content-Language", "zh-CN", "zh-CN"},
	} {
		e := newEntry()
		e.Mail.Headers = []store.Header{{Name: c.name, Value: c.value}}
		if raw, want := build(t, e, Options{}), crlf+c.name+": "+c.want+crlf; !strings.Contains(string(raw), want) {
			t.Errorf("want %q in\n%s", want, raw)
		}
	}
}
