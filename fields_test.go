package mailpool_test

import (
	"errors"
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/mailpool/mailpool"
	"github.com/mailpool/mailpool/internal/inbox"
)

func TestCallerShapesTheMail(t *testing.T) {
	s := openSite(t, inbox.Options{}, shopModels)
	ada := to("ada@example.com")
	params := map[string]string{"name": "Ada"}
	got := s.deliver(mailpool.Message{
		Model:     "welcome",
		To:        ada,
		Params:    params,
		Text:      "Plain words",
		FromName:  `Bo "the boss" <bo@example.org>`,
		MessageID: "order-7@example.com",
		Tags:      []string{"secret-tag"},
		Metadata:  map[string]string{"secret-name": "secret-value"},
	})
	from, err := got.Header.AddressList("From")
	if err != nil || len(from) != 1 || from[0].Name != `Bo "the boss" <bo@example.org>` ||
		from[0].Address != "shop@example.com" {
		t.Errorf("From is %v, %v", from, err)
	}
	if !strings.Contains(got.HTML, "Hello, Ada") || strings.TrimSpace(got.Text) != "Plain words" ||
		got.Header.Get("Message-Id") != "<order-7@example.com>" || strings.Contains(string(got.Raw), "secret") {
		t.Errorf("got\n%s", got.Raw)
	}
	for _, msg := range []mailpool.Message{
		{Content: "a <b> c", ContentType: "Text/Plain; charset=UTF-8"},
		{Text: "a <b> c"},
	} {
		msg.Model, msg.To = "alert", ada
		if got := s.deliver(msg); got.HTML != "" || strings.TrimSpace(got.Text) != "a <b> c" {
			t.Errorf("%+v gave\n%s", msg, got.Raw)
		}
	}
	got = s.deliver(mailpool.Message{Model: "closed", To: ada})
	if strings.Contains(got.Header.Get("From"), "Bo") ||
		strings.Contains(got.Text, "Plain") {
		t.Errorf("the model has kept a caller's fields:\n%s", got.Raw)
	}
}

func TestBadFieldsAreRefused(t *testing.T) {
	s := openSite(t, inbox.Options{}, shopModels)
	many := map[string]string{}
	for i := range 21 {
		many[fmt.Sprint(i)] = ""
	}
	for want, msgs := range map[string][]mailpool.Message{
		"tag": {
			{Tags: slices.Repeat([]string{"a"}, 11)},
			{Tags: []string{" "}},
			{Tags: []string{"a\nb"}},
			{Tags: []string{strings.Repeat("a", 129)}},
		},
		"metadata": {
			{Metadata: many},
			{Metadata: map[string]string{"": "a"}},
			{Metadata: map[string]string{"a": "\x00"}},
			{Metadata: map[string]string{"a": strings.Repeat("a", 1001)}},
		},
		"from_name": {{FromName: "Bo\r\nBcc: eve@example.com"}, {FromName: strings.Repeat("a", 251)}},
		"message_id": {
			{MessageID: "7"},
			{MessageID: "<a@example.com>\r\nBcc: eve@example.com"},
			{MessageID: "<a@example.com"},
			{MessageID: "a@example.com\n"},
		},
		"content_type": {
			{ContentType: "text/plain"},
			{Content: "a", ContentType: "image/png"},
			{Content: "a", ContentType: "text/plain; charset=GBK"},
		},
		"text":       {{Text: "\xff"}, {Content: "a", ContentType: "text/plain", Text: "b"}},
		"expires_at": {{SendAt: time.Now().Add(time.Hour), ExpiresAt: time.Now()}},
	} {
		for _, msg := range msgs {
			msg.Model = "closed"
			msg.To = to("ada@example.com")
			_, err := s.Send(s.ctx, msg)
			if !errors.Is(err, mailpool.ErrInvalidMessage) ||
				!strings.Contains(err.Error(), want) {
				t.Errorf("%+v: %v", msg, err)
			}
		}
	}
}

func TestEachNewFieldTellsRequestsApart(t *testing.T) {
	s := openSite(t, inbox.Options{}, shopModels)
	for i, msg := range []mailpool.Message{
		{}, {Tags: []string{"a"}}, {Metadata: map[string]string{"a": ""}}, {Text: "a"}, {ContentType: "text/plain"},
		{From: "shop@example.com"},
		{FromName: "a"},
		{MessageID: "a@example.com"},
		{ExpiresAt: time.Now().Add(time.Hour)},
	} {
		msg.Model = "alert"
		msg.To = to("ada@example.com")
		msg.Content = "Hi"
		msg.Key = "k"
		if _, err := s.Send(s.ctx, msg); errors.Is(err, mailpool.ErrKeyConflict) != (i > 0) {
			t.Errorf("%+v: %v", msg, err)
		}
	}
}

func TestRetryKeepsWhatTheCallerChose(t *testing.T) {
	s := openSite(t, refusing("550 5.1.1 no"), shopModels)
	msg := mailpool.Message{
		Model:     "closed",
		To:        to("bad@example.com"),
		MessageID: "<7@example.com>",
		ExpiresAt: time.Now().Add(time.Second),
		Tags:      []string{"a", "b", "a"},
		Metadata:  map[string]string{"user": "42"},
	}
	first := s.waitFor(s.queued(s.Send(s.ctx, msg)), mailpool.StateFailed)
	msg.Tags[0], msg.Metadata["user"] = "changed", "changed"
	if err := s.Pause(s.ctx, "closed"); err != nil {
		t.Fatal(err)
	}
	retry := s.waitFor(s.queued(s.Retry(s.ctx, first.ID)), mailpool.StateExpired)
	if retry.MessageID != msg.MessageID || !slices.Equal(retry.Tags, []string{"a", "b"}) ||
		retry.Metadata["user"] != "42" ||
		!strings.Contains(retry.Error, "paused") {
		t.Errorf("the retry is %+v", retry)
	}
	if _, err := s.Retry(s.ctx, first.ID); !errors.Is(err, mailpool.ErrNotRetryable) {
		t.Errorf("a retry after expires_at: %v", err)
	}
}

func TestArchiveGetsEveryMailUnseen(t *testing.T) {
	const model = "\n  - {name: order, from: shop@example.com, subject: Order, content: Thanks, " +
		"per_recipient: 1/h, bcc: [%s]}\n"
	s := openSite(t, inbox.Options{}, fmt.Sprintf(model, "archive@example.com"))
	for _, address := range []string{"ada@example.com", "bob@example.com"} {
		got := s.deliver(mailpool.Message{Model: "order", To: to(address), Key: address})
		if !slices.Equal(got.To, to(address, "archive@example.com")) || strings.Contains(string(got.Raw), "archive") {
			t.Errorf("to %v:\n%s", got.To, got.Raw)
		}
	}
	if _, err := s.Send(s.ctx, mailpool.Message{Model: "order"}); !errors.Is(err, mailpool.ErrInvalidMessage) {
		t.Errorf("a mail to nobody: %v", err)
	}
	s.writeConfig(fmt.Sprintf(model, "another@example.com"))
	if err := s.Reload(s.ctx); err != nil {
		t.Fatal(err)
	}
	sameRequest := mailpool.Message{Model: "order", To: to("ada@example.com"), Key: "ada@example.com"}
	s.queued(s.Send(s.ctx, sameRequest))
}
