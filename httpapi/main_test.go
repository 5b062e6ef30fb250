package httpapi

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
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

	"go.uber.org/goleak"

	"github.com/mailpool/mailpool"
	"github.com/mailpool/mailpool/internal/inbox"
	"github.com/mailpool/mailpool/internal/testenv/pgtest"
	_ "github.com/mailpool/mailpool/queue/postgres"
	_ "github.com/mailpool/mailpool/queue/sqlite"
)

func TestMain(m *testing.M) { goleak.VerifyTestMain(pgtest.Main{M: m}) }

const (
	adminToken     = "admin-0123456789abcdef"
	senderToken    = "sender-0123456789abcdef"
	shopToken      = "shop-0123456789abcdef"       // sends welcome
	shopAdminToken = "shop-admin-0123456789abcdef" // administers welcome and code
	cancelToken    = "cancel-0123456789abcdef"     // sends and cancels welcome

	allTokens = `
    - {name: ops, token: ` + adminToken + `, admin: true}
    - {name: app, token: ` + senderToken + `}
    - {name: shop, token: ` + shopToken + `, models: [welcome]}
    - {name: cart, token: ` + cancelToken + `, cancel: true, models: [welcome]}
    - {name: shop-ops, token: ` + shopAdminToken + `, admin: true, models: [welcome, code]}`
	noTokens = "[]"

	// The address gone is refused, with the reply refusal, until service.accepting is set.
	gone    = "gone@example.com"
	refusal = "5.1.1 <script>alert('reply')</script> no such user"
	// later is a send_at far in the future, which keeps a message queued.
	later = `"send_at": "2099-01-01T00:00:00Z"`
)

const configFile = `
store: %q
servers:
  - {name: main, host: 127.0.0.1, port: %[2]d, security: none}
  - {name: other, host: 127.0.0.1, port: %[2]d, security: none}
models:
  - {name: welcome, server: main, from: shop@example.com, subject: "Hello, ${name}", template: welcome.ftlh}
  - {name: code, server: main, from: shop@example.com, subject: Code, content: <p>1234</p>, per_recipient: 1/10m}
  - {name: alert, server: other, from: ops@example.com, subject: Alert}
  - {name: narrow, server: other, from: ops@example.com, subject: Narrow, content: <p>Hi</p>, queue: 2, scheduled: 2}%s
http:
  tokens: %s
`

// setup says how a service differs from the usual one.
type setup struct {
	store   string // default memory
	tokens  string // default allTokens
	models  string // besides the usual ones
	files   map[string]string
	prefix  string
	inbox   bool
	beside  *service // whose SMTP server it shares
	options []Option
	mailer  []mailpool.Option
}

// service is a handler on a socket, with a mailer and an SMTP server behind it.
type service struct {
	t         *testing.T
	setup     setup
	dir       string
	inbox     *inbox.Inbox
	accepting atomic.Bool
	answers   atomic.Pointer[map[string]inbox.Action] // by verb
	mailer    *mailpool.Mailer
	handler   *Handler
	server    *httptest.Server
	url       string
	spec      spec
}

func start(t *testing.T, set setup) *service {
	t.Helper()
	s := &service{t: t, setup: set, dir: t.TempDir()}
	s.answer("", inbox.Action{})
	s.inbox = must(inbox.Start(inbox.Options{Hook: func(step inbox.Step) inbox.Action {
		if step.Verb == "RCPT" && step.Arg == gone && !s.accepting.Load() {
			return inbox.Action{Reply: "550 " + refusal}
		}
		return (*s.answers.Load())[step.Verb]
	}}))
	own := s.inbox
	t.Cleanup(func() { own.Close() })
	if set.beside != nil {
		s.inbox = set.beside.inbox
	}

	s.writeFile("welcome.ftlh",
		`<h1 style="color: teal">Hello, ${name}</h1><#list (extra!{}) as k, v><p>${k}=${v?c}</p></#list>`)
	s.writeFile("welcome_zh.ftlh", `<h1>你好，${name}</h1>`)
	for name, text := range set.files {
		s.writeFile(name, text)
	}
	s.writeConfig(set.tokens)
	quiet := slog.New(slog.DiscardHandler)
	mailerOptions := append(set.mailer, mailpool.WithLogger(quiet))
	s.mailer = must(mailpool.Open(filepath.Join(s.dir, "mailpool.yaml"), mailerOptions...))
	t.Cleanup(s.closeMailer)

	options := append([]Option{WithLogger(quiet)}, set.options...)
	if set.inbox {
		options = append(options, WithInbox(s.inbox))
	}
	s.handler = must(New(s.mailer, options...))
	s.server = httptest.NewServer(http.StripPrefix(set.prefix, s.handler))
	t.Cleanup(s.server.Close)
	t.Cleanup(s.handler.Drain)
	s.url = s.server.URL + strings.TrimSuffix(set.prefix, "/")
	s.spec = decode[spec](s.do("", "GET /openapi.json", "").want(200))
	return s
}

// answer has the SMTP server misbehave at one verb.
func (s *service) answer(verb string, action inbox.Action) {
	s.answers.Store(&map[string]inbox.Action{verb: action})
}

// everyStore gives the address of a new store of each kind.
var everyStore = map[string]func(testing.TB) string{
	"memory":   func(testing.TB) string { return "memory" },
	"sqlite":   func(testing.TB) string { return "sqlite:mail.db" },
	"postgres": pgtest.URL,
}

// onEveryStore runs a test once for each kind of store.
func onEveryStore(t *testing.T, test func(*testing.T, *service)) {
	t.Parallel()
	for name, address := range everyStore {
		t.Run(name, func(t *testing.T) { test(t, start(t, setup{store: address(t)})) })
	}
}

func withLimits(change func(*limits)) []Option {
	return []Option{func(h *Handler) { change(&h.limits) }}
}

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

func (s *service) writeFile(name, text string) {
	s.t.Helper()
	path := filepath.Join(s.dir, name)
	if err := errors.Join(os.MkdirAll(filepath.Dir(path), 0o700), os.WriteFile(path, []byte(text), 0o600)); err != nil {
		s.t.Fatal(err)
	}
}

func (s *service) writeConfig(tokens string) {
	address := cmp.Or(s.setup.store, "memory")
	text := fmt.Sprintf(configFile, address, s.inbox.Port(), s.setup.models, cmp.Or(tokens, allTokens))
	s.writeFile("mailpool.yaml", text)
}

// closeMailer does not wait for mail that is due in 2099.
func (s *service) closeMailer() {
	ended, cancel := context.WithCancel(context.Background())
	cancel()
	_ = s.mailer.Close(ended)
}

// answer is a response, read to its end.
type answer struct {
	t       *testing.T
	request string
	status  int
	header  http.Header
	body    string
}

// do makes a request, such as "GET /healthz", with headers as name and value.
// Whatever the test goes on to check, the answer must fit the OpenAPI document.
func (s *service) do(token, request, body string, headers ...string) answer {
	s.t.Helper()
	method, path, _ := strings.Cut(request, " ")
	req := must(http.NewRequestWithContext(s.t.Context(), method, s.url+path, strings.NewReader(body)))
	req.Header.Set("Content-Type", "application/json")
	if token != "" {
		req.Header.Set("Authorization", "Bearer "+token)
	}
	for i := 0; i < len(headers); i += 2 {
		req.Header.Set(headers[i], headers[i+1])
	}
	req.Host = req.Header.Get("Host")
	resp, err := s.server.Client().Do(req)
	if err != nil {
		s.t.Fatal(err)
	}
	defer resp.Body.Close()
	a := answer{s.t, request, resp.StatusCode, resp.Header, string(must(io.ReadAll(resp.Body)))}
	s.spec.checkAnswer(a)
	return a
}

func (a answer) want(status int) answer {
	a.t.Helper()
	if a.status != status {
		a.t.Fatalf("%s: status %d, want %d: %.500s", a.request, a.status, status, a.body)
	}
	return a
}

func (a answer) wantProblem(status int, code string) problem {
	a.t.Helper()
	p := decode[problem](a.want(status))
	if p.Code != code || p.Status != status || p.Detail == "" ||
		a.header.Get("Content-Type") != "application/problem+json" {
		a.t.Fatalf("%s: got %s %.500s, want the problem %s", a.request, a.header.Get("Content-Type"), a.body, code)
	}
	return p
}

func decode[T any](a answer) (value T) {
	a.t.Helper()
	if err := json.Unmarshal([]byte(a.body), &value); err != nil {
		a.t.Fatalf("%s: %v in %.500s", a.request, err, a.body)
	}
	return value
}

// welcome returns a valid message, with any further fields.
func welcome(to string, fields ...string) string {
	usual := `"model": "welcome", "to": "` + to + `", "params": {"name": "Ada"}`
	return "{" + strings.Join(append([]string{usual}, fields...), ", ") + "}"
}

func (s *service) send(message string) (id string) {
	s.t.Helper()
	return decode[accepted](s.do(senderToken, "POST /v1/messages", message).want(202)).ID
}

func (s *service) outcome(id string) mailpool.Status {
	s.t.Helper()
	return decode[mailpool.Status](s.do(senderToken, "GET /v1/messages/"+id+"?wait=30s", "").want(200))
}

// stored returns the ids of all the messages there are, newest first.
func (s *service) stored() []string {
	return ids(must(s.mailer.List(s.t.Context(), mailpool.Query{Limit: 1000})).Messages)
}

func ids(messages []mailpool.Status) []string {
	var ids []string
	for _, m := range messages {
		ids = append(ids, m.ID)
	}
	return ids
}
