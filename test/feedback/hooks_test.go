package feedback_test

import (
	"bytes"
	"database/sql"
	"fmt"
	"log/slog"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/mailpool/mailpool"
	"github.com/mailpool/mailpool/httpapi"
	"github.com/mailpool/mailpool/internal/feedback/hook"
	"github.com/mailpool/mailpool/internal/inbox"
	"github.com/mailpool/mailpool/internal/store"
)

// hosted is a service whose model "code" sends through a provider.
type hosted struct {
	*service
	provider
	secret string
	sign   signer
	relay  *inbox.Inbox
	// If held has a channel, the next mail's end is announced on ends, and answered once that channel is closed.
	held atomic.Pointer[chan struct{}]
	ends chan struct{}
}

func startHosted(tb testing.TB, store string, p provider, opts ...mailpool.Option) *hosted {
	h := &hosted{provider: p, ends: make(chan struct{}, 1)}
	h.secret, h.sign = p.newSecret()
	h.relay = must(inbox.Start(inbox.Options{Hook: func(step inbox.Step) inbox.Action {
		if step.Verb != inbox.Dot {
			return inbox.Action{}
		}
		action := inbox.Action{Reply: p.accepted, Accept: true}
		if release := h.held.Swap(nil); release != nil {
			action.Until = *release
			h.ends <- struct{}{}
		}
		return action
	}}))
	tb.Cleanup(func() { h.relay.Close() })
	const server = "  - {name: hosted, provider: %s, host: 127.0.0.1, port: %d, security: none, hook_secret: %q}\n"
	h.service = start(tb, store, fmt.Sprintf(server, p.name, h.relay.Port(), h.secret), opts...)
	h.reconfigure(func(c *mailpool.Config) { c.Models[1].Servers = []string{"hosted"} })
	return h
}

func forEveryProvider(t *testing.T, test func(t *testing.T, p provider)) {
	t.Parallel()
	for _, p := range providers {
		t.Run(p.name, func(t *testing.T) { test(t, p) })
	}
}

func (h *hosted) post(want int, r hookRequest) {
	h.Helper()
	h.do(want, "", "POST /hooks/hosted", r.body, r.headers...)
}

func (h *hosted) tell(what, id, addr string) {
	h.Helper()
	h.post(200, h.sign(time.Now(), h.event(what, id, addr)))
}

func (h *hosted) lastRelayed() inbox.Message { return h.relay.Messages()[h.relay.Count()-1] }

// sendAndHold returns once the provider has the mail, which it does not answer until release is called.
func (h *hosted) sendAndHold(to string) (id string, release func()) {
	released := make(chan struct{})
	h.held.Store(&released)
	id = must(h.Send(h.Context(), mailpool.Message{Model: "code", To: []string{to}}))
	<-h.ends
	release = sync.OnceFunc(func() { close(released) })
	h.Cleanup(release)
	return id, release
}

// deliveredTo checks which of a message's recipients have a delivered_at.
func (s *service) deliveredTo(id, want string) {
	s.Helper()
	var got []string
	for _, r := range must(s.Status(s.Context(), id)).Recipients {
		if !r.DeliveredAt.IsZero() {
			got = append(got, r.Address)
		}
	}
	if strings.Join(got, " ") != want {
		s.Errorf("delivered to %q, want %q", got, want)
	}
}

func (s *service) eventCount(prefix string, want int) {
	s.Helper()
	if got := s.eventsOf(prefix); len(got) != want {
		s.Errorf("the events %s are %q, want %d", prefix, got, want)
	}
}

func TestAProvidersReportsCountOnce(t *testing.T) {
	forEveryProvider(t, func(t *testing.T, p provider) {
		onEveryStore(t, func(t *testing.T, store string) {
			h := startHosted(t, store, p)
			for i, c := range []struct{ what, kind string }{
				{arrived, ""}, {opened, ""}, {noSuchUser, "hard"}, {takenForSpam, "soft"},
				{delayed, "soft"}, {heldBack, "soft"}, {complained, "complaint"},
			} {
				addr := fmt.Sprintf("user%d@example.com", i)
				sent := h.mail("code", addr)
				if sent.ProviderID != p.providerID {
					t.Errorf("the provider's id is %q, want %q", sent.ProviderID, p.providerID)
				}
				id := p.idIn(h.lastRelayed().Header)
				h.tell(c.what, id, strings.ToUpper(addr))
				h.tell(c.what, id, addr)

				var feedback, delivered string
				if c.kind != "" {
					feedback = addr + " " + c.kind + ";"
				}
				if c.what == arrived {
					delivered = addr
				}
				h.feedbackOn(sent.ID, feedback)
				h.deliveredTo(sent.ID, delivered)
			}
			h.suppressed("user6@example.com complained, user2@example.com bounced")
			h.eventCount("recipient.delivered", 1)
			h.eventCount("recipient.bounced", 3)
			h.eventCount("recipient.complained", 1)
			if outcomes := strings.Join(h.eventsOf("message."), ""); strings.Contains(outcomes, "delivered_at") {
				t.Errorf("a delivery changed an earlier event: %s", outcomes)
			}
		})
	})
}

func TestABadRequestToAHookChangesNothing(t *testing.T) {
	forEveryProvider(t, func(t *testing.T, p provider) {
		var log bytes.Buffer
		logger := slog.New(slog.NewTextHandler(&log, &slog.HandlerOptions{Level: slog.LevelDebug}))
		h := startHosted(t, "memory", p, mailpool.WithLogger(logger))
		api := must(httpapi.New(h.Mailer, httpapi.WithLogger(logger)))
		t.Cleanup(api.Drain)
		h.server = httptest.NewServer(api.Public())
		t.Cleanup(h.server.Close)

		sent := h.mail("code", ada)
		event, now := p.event(noSuchUser, sent.ID, ada), time.Now()
		genuine := h.sign(now, event)
		_, forge := p.newSecret()
		h.post(403, forge(now, event))
		h.post(403, hookRequest{body: toJSON(event)})
		h.post(413, hookRequest{genuine.body + strings.Repeat(" ", 1<<20), genuine.headers})
		h.do(404, "", "POST /hooks/main", genuine.body, genuine.headers...)
		h.do(404, "", "POST /hooks/nowhere", genuine.body, genuine.headers...)
		switch p.name {
		case "postmark":
			h.post(400, hookRequest{"no JSON about " + ada, genuine.headers})
		case "sendgrid", "resend":
			h.post(403, hookRequest{genuine.body + " ", genuine.headers})
		}
		if p.name != "postmark" {
			h.post(403, h.sign(now.Add(-p.retriedFor-2*time.Hour), event))
			h.post(403, h.sign(now.Add(time.Hour), event))
		}
		h.tell(noSuchUser, sent.ID, bob)
		h.tell(noSuchUser, "no-such-message", ada)
		h.tell(noSuchUser, "", ada)
		h.feedbackOn(sent.ID, "")
		h.eventCount("recipient.", 0)

		h.post(200, h.sign(now.Add(-p.retriedFor), event))
		h.feedbackOn(sent.ID, ada+" hard;")
		must(0, h.Close(t.Context()))
		for _, private := range []string{h.secret, ada, "no such user"} {
			if strings.Contains(log.String(), private) || !strings.Contains(log.String(), "refused a request") {
				t.Errorf("the log has %q, or no refusal:\n%s", private, &log)
			}
		}
	})
}

func TestAReportMayComeBeforeTheReply(t *testing.T) {
	forEveryProvider(t, func(t *testing.T, p provider) {
		onEveryStore(t, func(t *testing.T, store string) {
			h := startHosted(t, store, p)
			id, release := h.sendAndHold(ada)
			h.tell(arrived, id, ada)
			release()
			must(h.Wait(t.Context(), id))
			h.feedbackOn(id, "")
			h.deliveredTo(id, ada)
		})
	})
}

func TestARetryCountsAfterTheStoreHasFailed(t *testing.T) {
	forEveryProvider(t, func(t *testing.T, p provider) {
		store := newSQLite(t)
		h := startHosted(t, store, p)
		sent := h.mail("code", ada)
		db := openSQLite(t, store)
		must(db.Exec("CREATE TRIGGER fault BEFORE INSERT ON suppression BEGIN SELECT RAISE(ABORT, 'broken'); END"))
		request := h.sign(time.Now(), p.event(noSuchUser, sent.ID, ada))
		h.post(500, request)
		must(db.Exec("DROP TRIGGER fault"))
		h.post(200, request)
		h.suppressed(ada + " bounced")
	})
}

func TestOnlyMailThatMayHaveReachedSomeoneHasReports(t *testing.T) {
	forEveryProvider(t, func(t *testing.T, p provider) {
		h := startHosted(t, "memory", p)
		erased := h.mail("code", ada)
		h.do(200, admin, "POST /v1/erase", toJSON(object{"address": ada}))
		scheduled := mailpool.Message{Model: "code", To: []string{bob}, SendAt: time.Now().Add(time.Hour)}
		waiting := must(h.Send(t.Context(), scheduled))
		h.reconfigure(func(c *mailpool.Config) { c.Sandbox = &mailpool.SandboxConfig{RedirectTo: "qa@example.com"} })
		redirected := h.mail("code", bob)
		for _, what := range []string{arrived, noSuchUser} {
			h.tell(what, erased.ID, ada)
			h.tell(what, waiting, bob)
			h.tell(what, redirected.ID, bob)
			h.tell(what, redirected.ID, "qa@example.com")
		}
		h.suppressed("")
		h.eventCount("recipient.", 0)
	})
}

func TestADeliveryThatComesManyTimesAtOnceHasOneEvent(t *testing.T) {
	onEveryStore(t, func(t *testing.T, store string) {
		shop := listen(t, nil)
		h := startHosted(t, store, sendGrid)
		h.reconfigure(func(c *mailpool.Config) {
			only := []string{"recipient.delivered"}
			c.Webhooks = []mailpool.WebhookConfig{{Name: "shop", URL: shop.url, Secret: secret, Events: only}}
		})
		sent := h.mail("code", ada, bob)
		event := h.event(arrived, sent.ID, bob)
		var posts sync.WaitGroup
		for range 4 {
			posts.Go(func() { h.post(200, h.sign(time.Now(), event, event)) })
		}
		posts.Wait()
		h.deliveredTo(sent.ID, bob)
		h.eventCount("recipient.", 1)
		h.hears(shop, 1)
	})
}

func TestMailgunsTokenCountsOnceWhateverItsBody(t *testing.T) {
	onEveryStore(t, func(t *testing.T, store string) {
		h := startHosted(t, store, mailgun)
		sent := h.mail("code", ada)
		for _, first := range []string{opened, arrived, arrived} {
			request := h.sign(time.Now(), h.event(first, sent.ID, ada))
			h.post(200, request)
			replayed := decode[object](request.body)
			replayed["event-data"] = h.event(noSuchUser, sent.ID, ada)
			h.post(200, hookRequest{body: toJSON(replayed)})
		}
		h.feedbackOn(sent.ID, "")
		h.tell(noSuchUser, sent.ID, ada)
		h.feedbackOn(sent.ID, ada+" hard;")
	})
}

func TestSendGridsEventsAreReadByTheirOwnFields(t *testing.T) {
	t.Parallel()
	h := startHosted(t, "memory", sendGrid)
	sent := h.deliver(mailpool.Message{Model: "code", To: []string{ada, bob}, MessageID: "<own@example.com>"})
	disguised := h.event(opened, sent.ID, ada)
	disguised["eVent"] = "spamreport"
	disguised["evenT"] = "spamreport"
	blocked := h.event(noSuchUser, sent.ID, ada)
	blocked["type"] = "blocked"
	late := h.event(noSuchUser, "", bob)
	late["smtp-id"] = sent.MessageID
	h.post(200, h.sign(time.Now(), disguised, blocked, late))
	h.feedbackOn(sent.ID, ada+" soft;"+bob+" hard;")
}

func TestResendIsBelievedOnlyOfMailToOne(t *testing.T) {
	t.Parallel()
	h := startHosted(t, "memory", resend)
	copied := h.deliver(mailpool.Message{Model: "code", To: []string{ada}, Bcc: []string{bob}})
	h.tell(noSuchUser, copied.ID, ada)
	h.feedbackOn(copied.ID, "")
}

func TestAReportWithOnlyAProvidersIDWaitsForTheReply(t *testing.T) {
	t.Parallel()
	h := startHosted(t, newSQLite(t), resend)
	delivery := func(emailID, messageID string) hookRequest {
		data := object{"to": []string{"Ada <" + ada + ">"}, "email_id": emailID, "message_id": messageID}
		return h.sign(time.Now(), object{"type": "email.delivered", "data": data})
	}
	id, release := h.sendAndHold(ada)
	h.post(503, delivery(resendID, "<replaced@example.com>"))
	release()
	sent := must(h.Wait(t.Context(), id))
	h.post(200, delivery("that-of-a-mail-with-a-copied-message-id", sent.MessageID))
	h.deliveredTo(id, "")
	h.post(200, delivery(resendID, "<replaced@example.com>"))
	h.deliveredTo(id, ada)
}

func TestACallerCannotPlantAnID(t *testing.T) {
	forEveryProvider(t, func(t *testing.T, p provider) {
		h := startHosted(t, "memory", p)
		field := map[string][2]string{
			"postmark": {"x-pm-metadata-MAILPOOL-id", "planted"},
			"mailgun":  {"x-mailgun-variables", `{"Mailpool-ID": "planted", "order": 12345678901234567890}`},
			"sendgrid": {"x-smtpapi", `{"unique_args": {"mailpool-id": "planted", "order": 12345678901234567890}}`},
			"resend":   {"x-mailpool-id", "planted"},
		}[p.name]
		line := field[0] + ": " + field[1] + "\r\n"
		for _, msg := range []mailpool.Message{
			{Headers: map[string]string{field[0]: field[1]}},
			{Raw: []byte("From: shop@example.com\r\n" + line + "Subject: Hello\r\n" + line + "\r\nHello\r\n")},
		} {
			msg.Model, msg.To = "code", []string{ada}
			sent, relayed := h.deliver(msg), h.lastRelayed()
			keptOwn := strings.Contains(string(relayed.Raw), "12345678901234567890")
			if p.idIn(relayed.Header) != sent.ID || bytes.Contains(relayed.Raw, []byte("planted")) ||
				keptOwn != strings.Contains(line, "order") {
				t.Errorf("%s went out as\n%s", sent.ID, relayed.Raw)
			}
		}

		h.reconfigure(func(c *mailpool.Config) { c.Servers[1].HookSecret = "" })
		h.mail("code", ada)
		if raw := strings.ToLower(string(h.lastRelayed().Raw)); strings.Contains(raw, "mailpool-id") {
			t.Errorf("without a hook_secret, a mail went out as\n%s", raw)
		}
	})
}

func TestAHookWhoseSecretIsUnsetTakesNothing(t *testing.T) {
	t.Parallel()
	const unset = "${MAILPOOL_TEST_UNSET_HOOK_SECRET}"
	path := filepath.Join(t.TempDir(), "mailpool.yaml")
	text := "servers: [{name: hosted, provider: postmark, host: 127.0.0.1, hook_secret: '" + unset + "'}]\n" +
		"models: [{name: code, from: shop@example.com, subject: Code, content: '1234'}]\nstore: memory\n"
	must(0, os.WriteFile(path, []byte(text), 0o600))
	mailer := must(mailpool.Open(path)) // a program that only sends does not need the secret
	defer func() { must(0, mailer.Close(t.Context())) }()
	if _, err := httpapi.New(mailer); err == nil || !strings.Contains(err.Error(), "UNSET_HOOK_SECRET") {
		t.Errorf("the API started with %v", err)
	}
	server := mailer.Config().Servers[0]
	request := httptest.NewRequest(http.MethodPost, "/", nil)
	request.SetBasicAuth("anyone", server.HookSecret)
	if _, err := hook.Read(server, hook.Request{Header: request.Header, Body: []byte("{}")}); err == nil {
		t.Error("the variable's name served as the password")
	}
}

func TestExpiredKeysOfReportsAreDropped(t *testing.T) {
	t.Parallel()
	address := newSQLite(t)
	h := startHosted(t, address, mailgun)
	db := openSQLite(t, address)
	expired := store.ExpiringKey("a", time.Now().Add(-time.Hour))
	live := store.ExpiringKey("b", time.Now().Add(time.Hour))
	must(db.Exec("INSERT INTO report VALUES (?), (?), ('lasting')", expired, live))
	h.tell(opened, "id", ada)
	var left string
	const query = "SELECT group_concat(key) FROM report WHERE key IN (?, ?, 'lasting')"
	must(0, db.QueryRow(query, expired, live).Scan(&left))
	if left != live+",lasting" {
		t.Errorf("the keys %s are left", left)
	}
}

// openSQLite opens a store's file beside the mailer that has it.
func openSQLite(t *testing.T, address string) *sql.DB {
	db := must(sql.Open("sqlite", strings.TrimPrefix(address, "sqlite:")+"?_pragma=busy_timeout(30000)"))
	t.Cleanup(func() { db.Close() })
	return db
}
