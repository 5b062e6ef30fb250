// Package feedback_test follows what comes back through a mailer and its HTTP routes, on real sockets.
package feedback_test

import (
	"context"
	"encoding/json"
	"fmt"
	"io"
	"log/slog"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"go.uber.org/goleak"

	"github.com/mailpool/mailpool"
	_ "github.com/mailpool/mailpool/feedback/imap"
	"github.com/mailpool/mailpool/httpapi"
	"github.com/mailpool/mailpool/internal/inbox"
	"github.com/mailpool/mailpool/internal/testenv"
	"github.com/mailpool/mailpool/internal/testenv/pgtest"
	_ "github.com/mailpool/mailpool/queue/postgres"
	_ "github.com/mailpool/mailpool/queue/sqlite"
	_ "github.com/mailpool/mailpool/transport/ses"
)

func TestMain(m *testing.M) {
	testenv.ExitIfShort()
	goleak.VerifyTestMain(pgtest.Main{M: m})
}

const (
	admin, shop = "admin-token", "shop-token"
	ada, bob    = "ada@example.com", "bob@example.com"
	// dead is refused at RCPT.
	dead = "dead@example.com"

	configFile = `
store: %q
events: true
unsubscribe: {url: "https://example.com/mail/", secret: first}
http: {tokens: [{name: a, token: ` + admin + `, admin: true}, {name: s, token: ` + shop + `, models: [order]}]}
models:
  - {name: order, server: main, from: shop@example.com, subject: Order, content: <p>Sent</p>, suppress: true}
  - {name: code, server: main, from: shop@example.com, subject: Code, content: <p>1234</p>}
  - {name: news, server: main, from: Tea <shop@example.com>, subject: News, template: news.ftlh, list: letter}
  - {name: offers, server: main, from: shop@example.com, subject: Offers, template: offers.html, list: deals}
servers:
  - {name: main, host: 127.0.0.1, port: %d, security: none}
`
)

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

type service struct {
	testing.TB
	*mailpool.Mailer
	api    *httpapi.Handler
	inbox  *inbox.Inbox
	server *httptest.Server
	store  string
}

// start opens a mailer and its API. more is added to configFile, so it may begin with more servers.
func start(t testing.TB, store, more string, opts ...mailpool.Option) *service {
	t.Helper()
	s := &service{TB: t, store: store}
	dir := t.TempDir()
	s.inbox = must(inbox.Start(inbox.Options{Hook: func(step inbox.Step) (a inbox.Action) {
		if step.Verb == "RCPT" {
			a.Reply = map[string]string{
				dead: "550 5.1.1 no such user", "full@example.com": "552 5.2.2 mailbox full",
				"far@example.com": "554 5.7.1 Relay access denied",
				"odd@example.com": "550 5.1.1 <shop@example.com>: User unknown",
			}[strings.ToLower(step.Arg)]
		}
		return a
	}}))
	t.Cleanup(func() { s.inbox.Close() })
	for name, text := range map[string]string{
		"mailpool.yaml": fmt.Sprintf(configFile, store, s.inbox.Port()) + more,
		"news.ftlh":     `<a href="${unsubscribe_url}">Leave</a>`,
		"offers.html":   `<a href="{{.unsubscribe_url}}">{{.Name}}</a>`,
	} {
		must(0, os.WriteFile(filepath.Join(dir, name), []byte(text), 0o600))
	}
	quiet := slog.New(slog.DiscardHandler)
	opts = append([]mailpool.Option{mailpool.WithLogger(quiet)}, opts...)
	s.Mailer = must(mailpool.Open(filepath.Join(dir, "mailpool.yaml"), opts...))
	t.Cleanup(s.stop)
	s.api = must(httpapi.New(s.Mailer, httpapi.WithLogger(quiet)))
	s.server = httptest.NewServer(s.api)
	t.Cleanup(s.server.Close)
	t.Cleanup(s.api.Drain)
	return s
}

func (s *service) stop() {
	ended, cancel := context.WithCancel(context.Background())
	cancel()
	_ = s.Close(ended) // what is left does not matter
}

func (s *service) reconfigure(change func(*mailpool.Config)) {
	cfg := s.Config()
	change(&cfg)
	must(0, s.Reconfigure(s.Context(), cfg))
}

func newSQLite(tb testing.TB) string { return "sqlite:" + filepath.Join(tb.TempDir(), "mail.db") }

func onEveryStore(t *testing.T, test func(t *testing.T, store string)) {
	t.Parallel()
	for name, address := range map[string]func(testing.TB) string{
		"memory":   func(testing.TB) string { return "memory" },
		"sqlite":   newSQLite,
		"postgres": pgtest.URL,
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			test(t, address(t))
		})
	}
}

func (s *service) until(what string, done func() bool) {
	s.Helper()
	for deadline := time.Now().Add(time.Minute); !done(); time.Sleep(10 * time.Millisecond) {
		if time.Now().After(deadline) {
			s.Fatalf("gave up waiting for %s", what)
		}
	}
}

// do makes a request such as "GET /v1/events", and returns the answer's body.
func (s *service) do(want int, token, request, body string, headers ...string) string {
	s.Helper()
	method, path, _ := strings.Cut(request, " ")
	r := must(http.NewRequestWithContext(s.Context(), method, s.server.URL+path, strings.NewReader(body)))
	r.Header.Set("Authorization", "Bearer "+token)
	for i := 0; i < len(headers); i += 2 {
		r.Header.Set(headers[i], headers[i+1])
	}
	response, err := s.server.Client().Transport.RoundTrip(r)
	must(0, err)
	defer response.Body.Close()
	answer := string(must(io.ReadAll(response.Body)))
	if response.StatusCode != want {
		s.Fatalf("%s: %d, want %d: %s", request, response.StatusCode, want, answer)
	}
	return answer
}

func decode[T any](text string) (value T) {
	must(0, json.Unmarshal([]byte(text), &value))
	return value
}

func (s *service) deliver(msg mailpool.Message) mailpool.Status {
	return must(s.Wait(s.Context(), must(s.Send(s.Context(), msg))))
}

func (s *service) mail(model string, to ...string) mailpool.Status {
	return s.deliver(mailpool.Message{Model: model, To: to, Params: struct{ Name string }{"Ada"}})
}

func (s *service) lastMail() inbox.Message { return s.inbox.Messages()[s.inbox.Count()-1] }

// reaches checks which of the models still mail an address.
func (s *service) reaches(addr, want string) {
	s.Helper()
	var got []string
	for _, model := range []string{"code", "order", "news", "offers"} {
		if s.mail(model, addr).Recipients[0].State != mailpool.StateSuppressed {
			got = append(got, model)
		}
	}
	if strings.Join(got, " ") != want {
		s.Errorf("%s is mailed by %v, want %s", addr, got, want)
	}
}

const everyModel = "code order news offers"

// suppressed checks every entry, the latest first, each as its address and reason.
func (s *service) suppressed(want string) {
	s.Helper()
	var got []string
	for _, e := range decode[struct {
		Suppressions []struct{ Address, Reason string }
	}](s.do(200, admin, "GET /v1/suppressions", "")).Suppressions {
		got = append(got, e.Address+" "+e.Reason)
	}
	if strings.Join(got, ", ") != want {
		s.Errorf("suppressed are %q, want %s", got, want)
	}
}

// eventsOf returns the data of the events whose type starts with prefix.
func (s *service) eventsOf(prefix string) (data []string) {
	events, _, err := s.Events(s.Context(), "")
	for _, e := range must(events, err) {
		if strings.HasPrefix(e.Type, prefix) {
			data = append(data, string(e.Data))
		}
	}
	return data
}

// dsn is a report of RFC 3464, with | for each line end in fields.
func dsn(returned, fields string) string {
	report := "From: MAILER-DAEMON@example.com|Content-Type: multipart/report; boundary=b||" +
		"--b|Content-Type: message/delivery-status||Reporting-MTA: dns; example.com||" + fields + "||" +
		"--b|Content-Type: text/rfc822-headers||" + returned + "|--b--|"
	return strings.ReplaceAll(report, "|", "\r\n")
}

// failed returns the fields of a dsn about an address that does not exist.
func failed(addr string) string {
	return "Final-Recipient: rfc822; " + addr + "|Action: failed|Status: 5.1.1|Diagnostic-Code: smtp; 550 no such user|"
}

// about returns the header by which a report names a mail.
func about(status mailpool.Status) string { return "Message-ID: " + status.MessageID }
