package delivery_test

import (
	"bytes"
	"slices"
	"strings"
	"testing"
	"unicode/utf8"

	"github.com/mailpool/mailpool"
	"github.com/mailpool/mailpool/internal/inbox"
)

func TestTextArrivesWhole(t *testing.T) {
	inEveryWay(t, func(t *testing.T, s server) {
		r, in := openOne(t, inbox.Options{}, s, model{ContentType: "text/plain"})
		for i, body := range []string{
			".\n..\n.leading\nend.\n",
			"a\r\n.\r\nMAIL FROM:<x@example.com>\r\nQUIT\n",
			strings.Repeat(".", 5000) + "\n",
			"bare\rreturn\n.\n中文\n",
		} {
			r.sentFirstTry(must(r.Send(r.ctx, mailpool.Message{Model: "mail", To: users(60), Content: body})))
			want := strings.NewReplacer("\r\n", "\n", "\r", "\n").Replace(body)
			if got := in.Messages()[i]; got.Text != want || len(got.To) != 60 {
				t.Errorf("%.40q arrived as %.40q, for %d", body, got.Text, len(got.To))
			}
		}
	})
}

func TestMailHasTheValuesAtTheCall(t *testing.T) {
	t.Parallel()
	hook, release := gated(nil)
	r, in := openOne(t, inbox.Options{Hook: hook}, server{}, model{})
	msg := mailpool.Message{
		Model:       "mail",
		To:          users(1),
		Content:     "Hi",
		Headers:     map[string]string{"X-Order": "1042"},
		Attachments: []mailpool.Attachment{{Filename: "a.bin", Content: []byte("before")}},
	}
	id := must(r.Send(r.ctx, msg))
	msg.To[0] = "other@example.com"
	msg.Headers["X-Order"] = "9999"
	msg.Attachments[0].Filename = "b.bin"
	copy(msg.Attachments[0].Content, "after!")
	release()
	r.sentFirstTry(id)
	got := in.Messages()[0]
	file := got.Attachments[0]
	if got.To[0] != user(0) || got.Header.Get("X-Order") != "1042" ||
		file.Filename != "a.bin" || string(file.Content) != "before" {
		t.Errorf("arrived as:\n%s", got.Raw)
	}
}

func TestInternationalAddresses(t *testing.T) {
	t.Parallel()
	r, in := openOne(t, inbox.Options{}, server{}, model{})
	r.sentFirstTry(r.send("用户@example.com"))
	if got := in.Messages()[0].To; !slices.Equal(got, []string{"用户@example.com"}) {
		t.Errorf("with SMTPUTF8, it went to %v", got)
	}

	r, in = openOne(t, inbox.Options{Extensions: []string{inbox.Pipelining}}, server{}, model{})
	status := r.await(r.send("用户@example.com"), mailpool.StateFailed)
	if !strings.Contains(status.Error, "SMTPUTF8") {
		t.Errorf("without SMTPUTF8: %q", status.Error)
	}
	r.sentFirstTry(r.send("a@例子.example.com"))
	if got := in.Messages()[0].To; !slices.Equal(got, []string{"a@xn--fsqu00a.example.com"}) {
		t.Errorf("a Chinese domain went to %v", got)
	}
}

func TestSizeLimitFailsOnlyTheLargeMessage(t *testing.T) {
	inEveryWay(t, func(t *testing.T, s server) {
		r, in := openOne(t, inbox.Options{MaxSize: 10_000}, s, model{Workers: 1})
		large := must(r.SendContent(r.ctx, "mail", "large@example.com", strings.Repeat("large ", 5000)))
		r.sentFirstTry(r.sendMany(3)...)
		if status := r.await(large, mailpool.StateFailed); !strings.Contains(status.Error, "SIZE") {
			t.Errorf("error = %q", status.Error)
		}
		wantDelivered(t, in, users(3)...)
	})
}

func TestRepliesInAnotherEncoding(t *testing.T) {
	t.Parallel()
	const inGBK = "550 \xd3\xc3\xbb\xa7\xb2\xbb\xb4\xe6\xd4\xda"
	for encoding, want := range map[string]string{"GBK": "550 用户不存在", "": "set reply_encoding"} {
		hook := when(at("RCPT"), action{Reply: inGBK})
		r, _ := openOne(t, inbox.Options{Hook: hook}, server{ReplyEncoding: encoding}, model{})
		status := r.await(r.send(user(0)), mailpool.StateFailed)
		if !strings.Contains(status.Error, want) || !utf8.ValidString(status.Error) {
			t.Errorf("reply_encoding %q: error = %q", encoding, status.Error)
		}
	}
}

func TestOnlyTheDeferredRecipientIsRetried(t *testing.T) {
	inEveryWay(t, func(t *testing.T, s server) {
		hook := when(firstTimes(1, rcpt(user(1))), action{Reply: "451 4.3.0 try later"})
		r, in := openOne(t, inbox.Options{Hook: hook}, s, model{})
		files := []mailpool.Attachment{{Filename: "a.pdf", Content: []byte("%PDF")}}
		id := must(r.Send(r.ctx, mailpool.Message{Model: "mail", To: users(3), Content: "Hi", Attachments: files}))
		status := r.await(id, mailpool.StateSent)
		got := in.Messages()
		if status.Attempts != 2 || len(got) != 2 || !slices.Equal(got[0].To, []string{user(0), user(2)}) ||
			!slices.Equal(got[1].To, []string{user(1)}) {
			t.Fatalf("%d mails after %+v", len(got), status)
		}
		if !bytes.Equal(got[0].Raw, got[1].Raw) {
			t.Errorf("the retry differs:\n%s\n%s", got[0].Raw, got[1].Raw)
		}
	})
}
