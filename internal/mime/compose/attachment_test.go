package compose

import (
	"regexp"
	"strings"
	"testing"

	"github.com/mailpool/mailpool/internal/store"
)

func TestChineseFileName(t *testing.T) {
	for name, param := range map[string]string{
		"二〇二六年十二月份华东地区销售与库存明细报表（最终版）.xlsx":       "filename*=utf-8''",
		"a" + strings.Repeat("报", 249) + ".xlsx": "filename*2*=",
	} {
		e := newEntry()
		e.Mail.Attachments = []store.Attachment{file(name, "PK\x03\x04\n")}
		raw := build(t, e, Options{})
		got := readWithEnmime(t, raw).Attachments[0]
		expect(t, "filename", got.FileName, name)
		expect(t, "content", string(got.Content), "PK\x03\x04\n")
		expect(t, param, strings.Contains(string(raw), param), true)
		words := regexp.MustCompile(` name="([^"]+)"`).FindSubmatch(raw)[1]
		expect(t, "name", decodeWords(t, strings.ReplaceAll(string(words), crlf, "")), name)
	}
}

func TestAttachmentType(t *testing.T) {
	for _, c := range []struct{ name, given, content, want string }{
		{"a.XLSX", "", "", "application/vnd.openxmlformats-officedocument.spreadsheetml.sheet"},
		{"a.docx", "", "", "application/vnd.openxmlformats-officedocument.wordprocessingml.document"},
		{"a.pdf", "", "", "application/pdf"},
		{"a.zip", "", "", "application/zip"},
		{"a.ics", "", "BEGIN", "text/calendar; charset=utf-8"},
		{"utf8.csv", "", "姓名", "text/csv; charset=utf-8"},
		{"gbk.csv", "", "\xd0\xd5\xc3\xfb", "text/csv"},
		{"README", "", "<html>", typeBinary},
		{"a.ics", "Text/Calendar; method=REQUEST; name=b", "", "text/calendar; method=REQUEST; charset=utf-8"},
		{"a.ics", "text/calendar", "会议", "text/calendar; charset=utf-8"},
		{"a.csv", "text/csv; charset=GBK", "a", "text/csv; charset=GBK"},
		{"a.csv", "text/csv", "\xd0\xd5\xc3\xfb", "text/csv"},
	} {
		a := file(c.name, c.content)
		a.ContentType = c.given
		expect(t, c.name, attachmentType(&a), c.want)
	}
}

func TestForwardedMailIsNeverBase64UnderItsOwnType(t *testing.T) {
	inner := newEntry()
	inner.MessageID, inner.Mail.AutoText = "<2@example.com>", true
	plain := string(build(t, inner, Options{}))
	eightBit := "Subject: a\r\n\r\n你好"

	e := newEntry()
	e.Mail.Attachments = []store.Attachment{file("plain.eml", plain), file("8bit.eml", eightBit)}
	shape, leaves := readParts(t, build(t, e, Options{}))
	expect(t, "shape", shape, "mixed(text/html message/rfc822 application/octet-stream)")
	expect(t, "plain", leaves[1].content, plain)
	expect(t, "8-bit", leaves[2].content, eightBit)
}

func TestCheckAttachmentRefuses(t *testing.T) {
	for _, c := range [][3]string{
		{"", "", ""},
		{"a\r\nX: b", "", ""},
		{"\xff.pdf", "", ""},
		{strings.Repeat("a", 256), "", ""},
		{"a", "pdf", ""},
		{"a", "text/plain\r\nX: b", ""},
		{"a", "text/plain;\r\n a=b", ""},
		{"a", "", "a>\r\nX: <b"},
		{"a", "", "a b"},
		{"a", "", "<>"},
	} {
		if CheckAttachment(c[0], c[1], c[2]) == nil {
			t.Errorf("%q is accepted", c)
		}
	}
}
