package mailpool_test

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strings"
	"sync"
	"testing"
	"testing/fstest"
	"time"

	"github.com/mailpool/mailpool"
	"github.com/mailpool/mailpool/internal/inbox"
)

func TestThreeWaysToSend(t *testing.T) {
	s := openSite(t, inbox.Options{}, shopModels)
	type customer struct {
		Name string `json:"name"`
	}
	for i, tc := range []struct {
		send          func() (string, error)
		to            []string
		subject, html string
	}{
		{func() (string, error) {
			return s.SendTemplate(s.ctx, "welcome", "ada@example.com", map[string]any{"name": "R&D <1+1>"})
		}, to("ada@example.com"), "Welcome, R&D <1+1>", "<p>Hello, R&amp;D &lt;1&#43;1&gt;</p>"},
		{func() (string, error) {
			return s.SendTemplate(s.ctx, "welcome", "ada@example.com", customer{"Ada"})
		}, to("ada@example.com"), "Welcome, Ada", "<p>Hello, Ada</p>"},
		{func() (string, error) {
			return s.SendFixed(s.ctx, "closed", "ada@example.com")
		}, to("ada@example.com"), "Your account is closed", "<p>Sorry to see you go.</p>"},
		{func() (string, error) {
			return s.SendContent(s.ctx, "alert", "ops@example.com； 王 <wang@example.com>,", "<p>{{.disk}} full</p>")
		}, to("ops@example.com", "wang@example.com"), "Alert", "<p>{{.disk}} full</p>"},
	} {
		status := s.waitFor(s.queued(tc.send()), mailpool.StateSent)
		got := s.inbox.Messages()[i]
		if !slices.Equal(got.To, tc.to) || got.Subject != tc.subject || strings.TrimSpace(got.HTML) != tc.html ||
			got.Text == "" {
			t.Errorf("mail %d arrived as %v, %q, %q, %q", i, got.To, got.Subject, got.HTML, got.Text)
		}
		if status.Attempts != 1 || status.Server != "main" || status.MessageID != got.Header.Get("Message-Id") ||
			!strings.HasSuffix(status.MessageID, "@example.com>") ||
			status.Recipients[0].Code != 250 || status.FinishedAt.Before(status.QueuedAt) {
			t.Errorf("mail %d has status %+v", i, status)
		}
	}
}

func TestMessageOverridesItsModel(t *testing.T) {
	s := openSite(t, inbox.Options{}, shopModels+`    reply_to: desk@example.com
    headers: {X-Team: shop, X-Kind: alert}
`)
	got := s.deliver(mailpool.Message{
		Model:   "alert",
		To:      to("ada@example.com"),
		Cc:      to("ADA@example.com", "cc@example.com"),
		Bcc:     to("bcc@example.com"),
		Content: "Hi",
		Subject: "{{literal}}\r\nBcc: x@example.com",
		ReplyTo: "me@example.com",
		Headers: map[string]string{"x-team": "ops"},
	})
	if want := to("ada@example.com", "cc@example.com", "bcc@example.com"); !slices.Equal(got.To, want) {
		t.Errorf("envelope = %v, want %v", got.To, want)
	}
	if strings.Contains(string(got.Raw), "bcc@") || got.Header.Get("Bcc") != "" ||
		!strings.HasPrefix(got.Subject, "{{literal}} ") {
		t.Errorf("arrived as:\n%s", got.Raw)
	}
	if h := got.Header; !strings.Contains(h.Get("Reply-To"), "me@example.com") ||
		!slices.Equal(h["X-Team"], []string{"ops"}) ||
		h.Get("X-Kind") != "alert" {
		t.Errorf("header = %v", h)
	}
}

func TestBadSendIsRefusedAndQueuesNothing(t *testing.T) {
	s := openSite(t, inbox.Options{}, shopModels)
	crowd := make([]string, 1001)
	for i := range crowd {
		crowd[i] = fmt.Sprintf("u%d@example.com", i)
	}
	type msg = mailpool.Message
	for name, tc := range map[string]struct {
		spoil func(*msg)
		want  error
	}{
		"unknown model": {func(m *msg) { m.Model = "nope" }, mailpool.ErrUnknownModel},
		"no recipient":  {func(m *msg) { m.To = to(" ; ") }, mailpool.ErrInvalidMessage},
		"bad address":   {func(m *msg) { m.Cc = to("ada") }, mailpool.ErrInvalidMessage},
		"break in an address": {
			func(m *msg) { m.To = to("a@example.com\r\nRCPT TO:<b@example.com>") },
			mailpool.ErrInvalidMessage,
		},
		"bad reply_to": {func(m *msg) { m.ReplyTo = "nobody" }, mailpool.ErrInvalidMessage},
		"break in a header": {
			func(m *msg) { m.Headers = map[string]string{"X-A": "1\nBcc: b@example.com"} },
			mailpool.ErrInvalidMessage,
		},
		"chosen sender": {
			func(m *msg) { m.Headers = map[string]string{"from": "boss@example.com"} },
			mailpool.ErrInvalidMessage,
		},
		"break in a filename": {
			func(m *msg) { m.Attachments = []mailpool.Attachment{{Filename: "a\r\nb"}} },
			mailpool.ErrInvalidMessage,
		},
		"blank content":    {func(m *msg) { m.Content = " \n" }, mailpool.ErrInvalidMessage},
		"content in GBK":   {func(m *msg) { m.Content = "\xc4\xe3\xba\xc3" }, mailpool.ErrInvalidMessage},
		"no fixed content": {func(m *msg) { m.Fixed = true }, mailpool.ErrInvalidMessage},
		"no body at all":   {func(m *msg) { m.Model = "alert" }, mailpool.ErrInvalidMessage},
		"bad locale":       {func(m *msg) { m.Locale = "../../etc" }, mailpool.ErrInvalidMessage},
		"bad key":          {func(m *msg) { m.Key = "a\x00" }, mailpool.ErrInvalidMessage},
		"missing param":    {func(m *msg) { m.Params = nil }, mailpool.ErrTemplate},
		"1,001 recipients": {func(m *msg) { m.To = crowd }, mailpool.ErrTooLarge},
		"over 25 MB": {func(m *msg) {
			m.Attachments = []mailpool.Attachment{{Filename: "a.bin", Content: make([]byte, 25<<20)}}
		}, mailpool.ErrTooLarge},
	} {
		m := msg{Model: "welcome", To: to("ada@example.com"), Params: map[string]any{"name": "Ada"}}
		tc.spoil(&m)
		if id, err := s.Send(s.ctx, m); id != "" || !errors.Is(err, tc.want) {
			t.Errorf("%s: Send = %q, %v; want %v", name, id, err, tc.want)
		}
	}
	if _, err := s.SendContent(s.ctx, "closed", "ada@example.com", ""); !errors.Is(err, mailpool.ErrInvalidMessage) {
		t.Errorf("SendContent of nothing: %v", err)
	}
	if _, err := s.SendFixed(ended(), "closed", "ada@example.com"); !errors.Is(err, context.Canceled) {
		t.Errorf("SendFixed with an ended context: %v", err)
	}
	if page, err := s.List(s.ctx, mailpool.Query{}); err != nil || len(page.Messages) != 0 {
		t.Errorf("List = %v, %v", page, err)
	}
	if got := s.deliver(msg{Model: "closed", To: crowd[:1000]}); len(got.To) != 1000 {
		t.Errorf("%d of 1,000 recipients were reached", len(got.To))
	}
}

func TestMailOutlivesItsContext(t *testing.T) {
	server, _, release := heldAt(inbox.Connect)
	s := openSite(t, server, shopModels)
	ctx, cancel := context.WithCancel(s.ctx)
	id := s.queued(s.SendFixed(ctx, "closed", "ada@example.com"))
	cancel()
	if status, err := s.Wait(ctx, id); !errors.Is(err, context.Canceled) || status.State != mailpool.StateQueued {
		t.Errorf("Wait with an ended context = %+v, %v", status, err)
	}
	release()
	s.waitFor(id, mailpool.StateSent)
}

func TestFullQueueRefusesOrWaits(t *testing.T) {
	server, _, release := heldAt(inbox.Connect)
	s := openSite(t, server, shopModels+"    queue: 3\n")
	alert := mailpool.Message{Model: "alert", To: to("ops@example.com"), Content: "Disk full"}
	for range 3 {
		s.queued(s.Send(s.ctx, alert))
	}
	if _, err := s.Send(s.ctx, alert); !errors.Is(err, mailpool.ErrQueueFull) {
		t.Fatalf("the fourth Send: %v", err)
	}
	s.queued(s.SendFixed(s.ctx, "closed", "ada@example.com")) // another model has its own room

	var senders sync.WaitGroup
	for range 20 {
		senders.Go(func() {
			if _, err := s.SendWait(s.ctx, alert); err != nil {
				t.Errorf("SendWait: %v", err)
			}
		})
	}
	release()
	senders.Wait()
	if err := s.Flush(s.ctx); err != nil || s.inbox.Count() != 24 {
		t.Errorf("Flush = %v, with %d of 24 delivered", err, s.inbox.Count())
	}
}

func TestQueueBytesBoundsTheQueue(t *testing.T) {
	s := openSite(t, hung, shopModels+"    queue_bytes: 100KB\n")
	body := strings.Repeat("x", 40_000)
	for range 2 {
		s.queued(s.SendContent(s.ctx, "alert", "ops@example.com", body))
	}
	if _, err := s.SendContent(s.ctx, "alert", "ops@example.com", body); !errors.Is(err, mailpool.ErrQueueFull) {
		t.Errorf("the third send: %v", err)
	}
}

func TestKeyMakesASendIdempotent(t *testing.T) {
	s := openSite(t, inbox.Options{}, shopModels)
	msg := mailpool.Message{
		Model:  "welcome",
		To:     to("ada@example.com"),
		Key:    "order-1042",
		Params: map[string]any{"name": "Ada", "n": 1},
	}
	ids := make([]string, 8)
	var senders sync.WaitGroup
	for i := range ids {
		senders.Go(func() { ids[i], _ = s.Send(s.ctx, msg) })
	}
	senders.Wait()
	s.waitFor(ids[0], mailpool.StateSent)

	s.write("welcome.html", "<p>Edited, {{.name}}</p>")
	if err := s.Reload(s.ctx); err != nil {
		t.Fatal(err)
	}
	msg.Params = json.RawMessage(`{ "name": "Ada", "n": 1 }`)
	ids = slices.Compact(append(ids, s.queued(s.Send(s.ctx, msg))))
	if len(ids) != 1 || s.inbox.Count() != 1 {
		t.Errorf("got the ids %v and %d mails", ids, s.inbox.Count())
	}
	msg.Params = map[string]any{"name": "Ada", "n": 2}
	if _, err := s.Send(s.ctx, msg); !errors.Is(err, mailpool.ErrKeyConflict) {
		t.Errorf("other params under the same key: %v", err)
	}
	msg.Model = "closed"
	if s.queued(s.Send(s.ctx, msg)) == ids[0] {
		t.Error("two models share a key")
	}
}

func TestSendAtHoldsMailBack(t *testing.T) {
	s := openSite(t, inbox.Options{}, shopModels)
	due := time.Now().Add(200 * time.Millisecond)
	if got := s.deliver(mailpool.Message{Model: "closed", To: to("ada@example.com"), SendAt: due}); got.At.Before(due) {
		t.Errorf("arrived %v early", due.Sub(got.At))
	}
	// A time long past is now, and does not make the mail expire.
	s.deliver(mailpool.Message{Model: "closed", To: to("ada@example.com"), SendAt: due.AddDate(-1, 0, 0)})
}

func TestTemplatesFromFSWithFuncs(t *testing.T) {
	files := fstest.MapFS{"welcome.html": {Data: []byte("<p>{{shout .name}}</p>")}}
	s := openSite(t, inbox.Options{}, shopModels, mailpool.WithFS(files), mailpool.WithFuncs(map[string]any{
		"shout": func(name string) string {
			if name == "" {
				panic("no name")
			}
			return strings.ToUpper(name)
		},
	}))
	_, err := s.SendTemplate(s.ctx, "welcome", "ada@example.com", map[string]any{"name": ""})
	if !errors.Is(err, mailpool.ErrTemplate) {
		t.Errorf("a function that panics: %v", err)
	}
	got := s.deliver(mailpool.Message{
		Model:  "welcome",
		To:     to("ada@example.com"),
		Params: map[string]any{"name": "Ada"},
	})
	if !strings.Contains(got.HTML, "<p>ADA</p>") {
		t.Errorf("body = %q", got.HTML)
	}
}

func TestDryRunChecksAndSendsNothing(t *testing.T) {
	s := openSite(t, inbox.Options{}, shopModels, mailpool.DryRun())
	if _, err := s.SendTemplate(s.ctx, "welcome", "ada@example.com", nil); !errors.Is(err, mailpool.ErrTemplate) {
		t.Errorf("a missing param: %v", err)
	}
	id := s.queued(s.SendFixed(s.ctx, "closed", "ada@example.com"))
	if err := s.Close(s.ctx); err != nil || id != "" || s.inbox.Counters().Dials != 0 {
		t.Errorf("id %q, %d dials, Close = %v", id, s.inbox.Counters().Dials, err)
	}
}

func TestLogHoldsNoSubjectOrBody(t *testing.T) {
	s := openSite(t, refusing("550 5.1.1 no such user"), shopModels)
	params := map[string]any{"name": "code-481516"}
	s.waitFor(s.queued(s.SendTemplate(s.ctx, "welcome", "ada@example.com", params)), mailpool.StateSent)
	id := s.queued(s.SendTemplate(s.ctx, "welcome", "bad@example.com", params))
	if err := s.Close(s.ctx); err != nil {
		t.Fatal(err)
	}
	if log := s.log.String(); strings.Contains(log, "481516") || !strings.Contains(log, id) ||
		!strings.Contains(log, "no such user") {
		t.Errorf("the log reads:\n%s", log)
	}
}
