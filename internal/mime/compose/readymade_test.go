package compose

import (
	"bytes"
	"flag"
	"io"
	"strings"
	"testing"

	"github.com/emersion/go-message"
	"pgregory.net/rapid"

	"github.com/mailpool/mailpool/internal/mime/address"
	"github.com/mailpool/mailpool/internal/mime/header"
	"github.com/mailpool/mailpool/internal/mime/wire"
	"github.com/mailpool/mailpool/internal/store"
)

func init() { _ = flag.Set("rapid.seed", "15") } // the command line can give another

func adapt(t rapid.TB, message string) ReadyMade {
	t.Helper()
	allowed, _ := address.ParsePattern("*@corp.example")
	made, err := Adapt(message, Rules{
		From: address.Address{
			Name: "Shop",
			Addr: "shop@example.com",
		},
		Senders:  []address.Pattern{allowed},
		Encoding: "GBK",
		Alias: func(name string) []address.Address {
			return map[string][]address.Address{"root": {{Addr: "ops@example.com"}}}[name]
		},
	})
	if err != nil {
		t.Fatal(err)
	}
	return made
}

func TestReadyMadeMailIsChangedOnlyAsFarAsItMust(t *testing.T) {
	const (
		ours = "From: shop@example.com|"
		rest = "MIME-Version: 1.0|Content-Type: text/plain; charset=utf-8|"
	)
	for _, test := range []struct{ given, want string }{
		{"from:  A (x) <a@corp.example>|X-Odd:\tone|  two|" + rest + "|.body||", ""},

		{
			"From: root (Cron Daemon)|To: root|" + rest + "|",
			"From: Cron Daemon <shop@example.com>|To: ops@example.com|" + rest + "|",
		},
		{
			"From: Bo <bo@example.org>|" + rest + "|",
			"From: Bo <shop@example.com>|" + rest + "Reply-To: Bo <bo@example.org>||",
		},
		{
			"Reply-To: r@example.org|From: bo@example.org|" + rest + "|",
			"Reply-To: r@example.org|From: Shop <shop@example.com>|" + rest + "|",
		},
		{
			"From: a@corp.example, b@example.org|Reply-To: r|" + rest + "|",
			"From: Shop <shop@example.com>|Reply-To: r|" + rest + "|",
		},
		{
			"From: ceo@example.org <a@corp.example>|" + rest + "|",
			`From: "ceo@example.org" <a@corp.example>|` + rest + "|",
		},
		{
			ours + "From : ceo@example.org|Sender: www|" + rest + "|",
			ours + "Sender: www <shop@example.com>|" + rest + "|",
		},
		{ours + "Bcc: a@example.com,| b@example.com|bcc: c|" + rest + "|", ours + rest + "|"},
		{"Return-Path: <x@example.org>|" + ours + "Resent-Bcc: c|" + rest + "|", ours + rest + "|"},
		{
			ours + "To: a@example.com|To: b@example.com|" + rest + "|",
			ours + "To: a@example.com, b@example.com|" + rest + "|",
		},

		{
			"From root Mon Jan  4 09:00:00 2027\nSubject: s\r\n\nmixed\r\nends",
			"Subject: s|From: Shop <shop@example.com>|" + rest + "|mixed|ends|",
		},
		{
			"Error: disk full\nFrom now on\n",
			"From: Shop <shop@example.com>|" + rest + "|Error: disk full|From now on|",
		},
		{ours + "no empty line|", ours + rest + "|no empty line|"},
		{
			ours + "Subject: 你好||世界|",
			ours + "Subject: =?utf-8?b?5L2g5aW9?=|" + rest + "Content-Transfer-Encoding: 8bit||世界|",
		},
		{
			ours + "Subject: \xc4\xe3\xba\xc3|To: 王 <w@example.com>|" + rest + "|",
			ours + "Subject: =?utf-8?b?5L2g5aW9?=|To: =?utf-8?b?546L?= <w@example.com>|" + rest + "|",
		},
		{
			ours + rest + "Content-Disposition: attachment; filename=\"账.txt\"||",
			ours + rest + "Content-Disposition: attachment; filename*=utf-8''%E8%B4%A6.txt||",
		},

		{"From: Tea, Inc. <a@corp.example>|" + rest + "|", `From: "Tea, Inc." <a@corp.example>|` + rest + "|"},
		{
			"From: root@myhost|To: root@localhost|Reply-To: José|" + rest + "|",
			"From: Shop <shop@example.com>|To: ops@example.com|" + rest + "|",
		},
		{"From: 张@example.org|" + rest + "|", "From: Shop <shop@example.com>|" + rest + "|"},
		{"From MAILER-DAEMON 2027-01-04 09:00|" + ours + "Bcc: c|" + rest + "|", ours + rest + "|"},
		{ours + "Host: db1|Bcc: c|Error: disk full|", ours + rest + "|Host: db1|Error: disk full|"},
		{
			ours + "Subject: \xa7\x41\xa6\x6e|MIME-Version: 1.0|Content-Type: multipart/mixed; boundary=b||--b|" +
				"Content-Type: text/plain; charset=Big5||--b--|",
			ours + "Subject: =?utf-8?b?5L2g5aW9?=|MIME-Version: 1.0|" +
				"Content-Type: multipart/mixed; boundary=b||--b|" + "Content-Type: text/plain; charset=Big5||--b--|",
		},

		{
			"DKIM-Signature: v=1; h=from:subject; b=x|" + ours + "Bcc: c|" + rest + "|",
			"DKIM-Signature: v=1; h=from:subject; b=x|" + ours + rest + "|",
		},
		{
			"DKIM-Signature: v=1; h=To :| From; b=x|From: www|" + rest + "|",
			"From: www <shop@example.com>|" + rest + "|",
		},
		{"DKIM-Signature: v=1; h=from:date; b=x|" + ours + rest + "|", ours + rest + "|"},
		{
			"DKIM-Signature: v=1; h=from; b=x|" + ours + rest + "|a\rb|",
			ours + rest + "Content-Transfer-Encoding: base64||YQ1iDQo=|",
		},
	} {
		given, want := test.given, test.want
		if want == "" {
			want = given
		}
		if got := strings.ReplaceAll(adapt(t, strings.ReplaceAll(given, "|", crlf)).Text, crlf, "|"); got != want {
			t.Errorf("%q\ngave %q\nwant %q", given, got, want)
		}
	}
}

func TestRecipientsOfAHeader(t *testing.T) {
	for _, test := range []struct{ head, want string }{
		{
			"To: none:;\nCc: team: a@example.com, \"B, b\" <b@example.com>;\nBcc: c@example.com (C; c)\n" +
				"Bcc: Root <root>",
			"a@example.com b@example.com c@example.com root",
		},
		{
			"To: undisclosed-recipients\nCc: Doe, John <j@example.com>, root, Bo <b@example.com>",
			"j@example.com root b@example.com",
		},
		{
			"Resent-From: b@example.com\nResent-To: c@example.com\nResent-From: a@example.com\n" +
				"Resent-To: b@example.com",
			"c@example.com",
		},
		{
			"Resent-To: c@example.com\nResent-From: b@example.com\nResent-To: b@example.com\n" +
				"Resent-From: a@example.com",
			"c@example.com",
		},
		{
			"To: a@example.com\nResent-To: b@example.com\nResent-Bcc: c@example.com",
			"b@example.com c@example.com",
		},
	} {
		head, want := test.head, test.want
		var got []string
		for _, m := range adapt(t, head+"\n\n").Recipients {
			got = append(got, m.Addr)
		}
		if strings.Join(got, " ") != want {
			t.Errorf("%q names %v", head, got)
		}
	}
}

func decodedParts(t *rapid.T, raw []byte) (parts []string) {
	entity, err := message.Read(bytes.NewReader(raw))
	if err == nil {
		err = entity.Walk(func(_ []int, part *message.Entity, err error) error {
			if part.MultipartReader() != nil || err != nil {
				return err
			}
			body, err := io.ReadAll(part.Body)
			parts = append(parts, string(body))
			return err
		})
	}
	if err != nil {
		t.Fatalf("%v in %q", err, raw)
	}
	return parts
}

func TestEveryPartCanBeCarriedAndDecodesAlike(t *testing.T) {
	long := strings.Repeat("long ", 1000)
	line := rapid.SampledFrom([]string{"", "plain", ".", "世界", "\x00\xff", "a\rb", "MAIL FROM:<x>", "-- b", long})
	rapid.Check(t, func(t *rapid.T) {
		text := "Content-Type: multipart/mixed; boundary=b\r\n\r\n" + line.Draw(t, "preamble")
		want := []string(nil)
		for range rapid.IntRange(1, 3).Draw(t, "parts") {
			body := strings.Join(rapid.SliceOfN(line, 1, 3).Draw(t, "lines"), crlf)
			transfer := rapid.SampledFrom([]string{"8bit", "binary", "base64"}).Draw(t, "transfer")
			if transfer == "binary" {
				body += "\nlone"
			}
			want = append(want, body)
			if transfer == "base64" {
				body = strings.ReplaceAll(string(appendBase64(nil, body)), crlf, "")
			}
			text += "\r\n--b\r\nContent-Type: application/x\r\n" +
				"Content-Transfer-Encoding: " + transfer + "\r\n\r\n" + body
		}
		o := Options{EightBit: rapid.Bool().Draw(t, "8bit"), Base64: rapid.Bool().Draw(t, "window")}
		raw, err := Bytes(&store.Entry{Mail: &store.Mail{Raw: true, Body: adapt(t, text+"\r\n--b--\r\n").Text}}, o)
		if err != nil {
			t.Fatal(err)
		}
		for line := range strings.SplitSeq(string(raw), crlf) {
			malformed := len(line) > header.MaxLine || strings.ContainsAny(line, "\r\n\x00")
			if malformed || !o.EightBit && !wire.IsASCII(line) || o.Base64 && strings.HasPrefix(line, "MAIL") {
				t.Fatalf("a server would be given %.100q", line)
			}
		}
		if got := decodedParts(t, raw); strings.Join(got, "|") != strings.Join(want, "|") {
			t.Fatalf("the parts are %.200q, want %.200q", got, want)
		}
	})
}

func FuzzAdapt(f *testing.F) {
	const header = "From: \"a\" <b@example.com>\nBcc: x\nContent-Type: multipart/mixed; boundary=b\n\n"
	const body = "--b\nContent-Type: message/rfc822\n\nSubject: 你\n\n\xff\n--b--"
	f.Add(header + body)
	f.Fuzz(func(t *testing.T, text string) {
		made, err := Adapt(text, Rules{
			From:     address.Address{Addr: "shop@example.com"},
			Encoding: "UTF-8",
			Alias:    func(string) []address.Address { return nil },
		})
		head, _, _ := strings.Cut(strings.ToLower(crlf+made.Text), crlf+crlf)
		if err == nil &&
			(!new(recoder).fits(made.Text) || strings.Count(head, "\nfrom:") != 1 || strings.Contains(head, "\nbcc:")) {
			t.Errorf("%q", made.Text)
		}
	})
}

func TestNoHeaderIsEncodedTwice(t *testing.T) {
	const word = "=?gb18030?B?sta/4g==?="
	for given, names := range map[string][]string{
		`From: "` + word + `" <wms@example.net>`:              {"From", "Reply-To"},
		`From: WMS` + word + ` <wms@example.net>`:             {"From", "Reply-To"},
		`From: =?gb18030?B?sta/4g?= <wms@example.net>`:        {"From", "Reply-To"},
		`From: =?unknown-8bit?B?5LuT5bqT?= <wms@example.net>`: {"From", "Reply-To"},
		`From: wms@example.net (` + word + `)`:                {"From", "Reply-To"},
		`To: "` + word + `" <wms@example.net>, root`:          {"To"},
		`Cc: "` + word + `" <a@example.net>, 王 <w@b.c>`:       {"Cc"},
		"Subject: " + word + " " + strings.Repeat("x", 1000):  {"Subject"},
		"Subject: " + word + " 通知":                            {"Subject"},
	} {
		h, _ := header.Cut(adapt(t, given+"\r\n\r\nHi").Text)
		for _, name := range names {
			if shown := address.DecodeWords(h.Get(name)); !strings.Contains(shown, "仓库") {
				t.Errorf("%s: a reader sees %s: %s", given, name, shown)
			}
		}
	}
}

func TestADecodedNameStartsNoField(t *testing.T) {
	got := adapt(t, "From: WMS=?utf-8?q?=0D=0AX-Added=3A_1?= <wms@example.net>\r\n\r\nHi").Text
	if strings.Contains(got, "\nX-Added") {
		t.Errorf("the name became a field:\n%s", got)
	}
}
