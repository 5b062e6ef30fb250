package compose

import (
	"strings"
	"testing"

	"github.com/mailpool/mailpool/internal/store"
)

func TestAPageSaysThatItIsUTF8(t *testing.T) {
	for _, test := range []struct{ page, want string }{
		{
			`<META HTTP-EQUIV="Content-Type" CONTENT="text/html; charset=gb2312">你`,
			`<META HTTP-EQUIV="Content-Type" CONTENT="text/html; charset=utf-8">你`,
		},
		{
			`<?xml version="1.0" encoding="GBK"?><meta charset=big5>`,
			`<?xml version="1.0" encoding="utf-8"?><meta charset=utf-8>`,
		},
		{`<meta charset="UTF-8"><meta name=a>charset=gbk<body><meta charset=a>`, ""},
	} {
		page, want := test.page, test.want
		if want == "" {
			want = page
		}
		got, _, _ := Parts(&store.Mail{ContentType: typeHTML, Body: page})
		expect(t, page, got, want)
	}
}

func TestAnInvitationAndAMacsFileName(t *testing.T) {
	e := newEntry()
	e.Mail.Attachments = []store.Attachment{
		file("cafe\u0301.ics", "BEGIN:VCALENDAR\r\nMETHOD:REQUEST\r\nEND:VCALENDAR\r\n"),
	}
	raw := string(build(t, e, Options{}))
	for _, want := range []string{"text/calendar; charset=utf-8; method=REQUEST", "caf%C3%A9.ics"} {
		if !strings.Contains(raw, want) {
			t.Errorf("no %q in\n%s", want, raw)
		}
	}
}
