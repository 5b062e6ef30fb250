// Package browser drives the dashboard in Chromium and Firefox. It is a module of its own,
// so that chromedp stays out of the module graph of mailpool's users.
package browser

import (
	"cmp"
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
	"sync/atomic"
	"testing"
	"time"

	"go.uber.org/goleak"

	"github.com/mailpool/mailpool"
	"github.com/mailpool/mailpool/httpapi"
	"github.com/mailpool/mailpool/internal/inbox"
	"github.com/mailpool/mailpool/internal/testenv"
	_ "github.com/mailpool/mailpool/queue/postgres"
)

func TestMain(m *testing.M) {
	testenv.ExitIfShort()
	goleak.VerifyTestMain(m)
}

const (
	adminToken  = "admin-0123456789abcdef"
	senderToken = "sender-0123456789abcdef"
	tokens      = `{name: ops, token: ` + adminToken + `, admin: true}, {name: app, token: ` + senderToken + `}`

	// gone is an address that the SMTP server refuses, with the text of refusal, until service.accepting is set.
	gone    = "gone@example.com"
	refusal = "5.1.1 <script>alert('reply')</script> no such user"
	// later is a field that keeps a message queued.
	later = `"send_at": "2099-01-01T00:00:00Z"`
	// pixel is a GIF of one pixel, in base64.
	pixel = "R0lGODlhAQABAIAAAAAAAP///yH5BAEAAAAALAAAAAABAAEAAAIBRAA7"
)

const configFile = `
store: %[3]q
servers:
  - {name: main, host: 127.0.0.1, port: %[1]d, security: none}
  - {name: other, host: 127.0.0.1, port: %[1]d, security: none}
models:
  - {name: welcome, server: main, from: shop@example.com, subject: "Hello, ${name}", template: welcome.ftlh}
  - {name: code, server: main, from: shop@example.com, subject: Code, content: <p>1234</p>, per_recipient: 1/10m}
  - {name: alert, server: other, from: ops@example.com, subject: Alert}
  - {name: narrow, server: other, from: ops@example.com, subject: Narrow, content: <p>Hi</p>, queue: 2}%[4]s
http:
  tokens: [%[2]s]
`

// setup says how a service differs from the plainest one.
type setup struct {
	store   string // default memory
	tokens  string
	more    string // lines of the config that follow the usual models
	files   map[string]string
	prefix  string
	inbox   bool
	folder  string // where the inbox keeps its mail
	options []httpapi.Option
	wrap    func(http.Handler) http.HandlerFunc
}

// service is a handler on a socket, with a mailer and an SMTP server behind it.
type service struct {
	t         *testing.T
	setup     setup
	dir       string
	inbox     *inbox.Inbox
	accepting atomic.Bool // the SMTP server takes mail for gone
	down      atomic.Bool // the SMTP server hangs up
	mailer    *mailpool.Mailer
	server    *httptest.Server
	url       string
}

func start(t *testing.T, set setup) *service {
	t.Helper()
	s := &service{t: t, setup: set, dir: t.TempDir()}
	s.inbox = must(inbox.Start(inbox.Options{Dir: set.folder, Envelopes: true, Hook: s.answerSMTP}))
	t.Cleanup(func() { s.inbox.Close() })

	const listOfExtras = `<#list (extra!{}) as k, v><p>${k}=${v?c}</p></#list>`
	s.writeFile("welcome.ftlh", `<h1 style="color: teal">Hello, ${name}</h1>`+listOfExtras)
	s.writeFile("welcome_zh.ftlh", `<h1>你好，${name}</h1>`)
	config := fmt.Sprintf(configFile, s.inbox.Port(), set.tokens, cmp.Or(set.store, "memory"), set.more)
	s.writeFile("mailpool.yaml", config)
	for name, content := range set.files {
		s.writeFile(name, content)
	}
	quiet := slog.New(slog.DiscardHandler)
	s.mailer = must(mailpool.Open(filepath.Join(s.dir, "mailpool.yaml"), mailpool.WithLogger(quiet)))
	// The test's context has ended by then, so Close does not wait for mail that is due in 2099.
	t.Cleanup(func() { _ = s.mailer.Close(t.Context()) })

	options := append([]httpapi.Option{httpapi.WithLogger(quiet)}, set.options...)
	if set.inbox {
		options = append(options, httpapi.WithInbox(s.inbox))
	}
	handler := must(httpapi.New(s.mailer, options...))
	routes := http.StripPrefix(set.prefix, handler)
	if set.wrap != nil {
		routes = set.wrap(routes)
	}
	s.server = httptest.NewServer(routes)
	t.Cleanup(s.server.Close)
	t.Cleanup(handler.Drain)
	s.url = s.server.URL + set.prefix
	return s
}

// answerSMTP decides what the SMTP server does at each step of a session.
func (s *service) answerSMTP(step inbox.Step) inbox.Action {
	if s.down.Load() {
		return inbox.Action{Then: inbox.HangUp}
	}
	if step.Verb == "RCPT" && step.Arg == gone && !s.accepting.Load() {
		return inbox.Action{Reply: "550 " + refusal}
	}
	return inbox.Action{}
}

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

func (s *service) writeFile(name, content string) {
	must(0, os.MkdirAll(filepath.Dir(filepath.Join(s.dir, name)), 0o700))
	must(0, os.WriteFile(filepath.Join(s.dir, name), []byte(content), 0o600))
}

// welcome returns a valid message, with any further fields.
func welcome(to string, fields ...string) string {
	usual := `"model": "welcome", "to": "` + to + `", "params": {"name": "Ada"}`
	return "{" + strings.Join(append([]string{usual}, fields...), ", ") + "}"
}

func (s *service) send(message string) (id string) {
	s.t.Helper()
	request := must(http.NewRequest(http.MethodPost, s.url+"/v1/messages", strings.NewReader(message)))
	request.Header.Set("Content-Type", "application/json")
	if s.setup.tokens != "" {
		request.Header.Set("Authorization", "Bearer "+senderToken)
	}
	response, err := s.server.Client().Do(request)
	if err != nil {
		s.t.Fatal(err)
	}
	defer response.Body.Close()
	body := must(io.ReadAll(response.Body))
	var accepted struct{ ID string }
	err = json.Unmarshal(body, &accepted)
	if err != nil || response.StatusCode != http.StatusAccepted {
		s.t.Fatalf("sending %s: %s %s", message, response.Status, body)
	}
	return accepted.ID
}

func (s *service) outcome(id string) mailpool.Status {
	s.t.Helper()
	ctx, cancel := context.WithTimeout(s.t.Context(), 30*time.Second)
	defer cancel()
	status, err := s.mailer.Wait(ctx, id)
	if !status.State.Final() {
		s.t.Fatalf("waiting for %s: %v", id, err)
	}
	return status
}
