// Package kept_test follows mail whose model has keep: it is read, resent and erased, on each durable store.
package kept_test

import (
	"bytes"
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
	"sync"
	"testing"

	"github.com/mailpool/mailpool"
	"github.com/mailpool/mailpool/httpapi"
	"github.com/mailpool/mailpool/internal/inbox"
	_ "github.com/mailpool/mailpool/queue/postgres"
	_ "github.com/mailpool/mailpool/queue/sqlite"
	"github.com/mailpool/mailpool/test/internal/harness"
)

func TestMain(m *testing.M) { harness.Main(m) }

const (
	ada, bob = "ada@example.com", "bob@example.com"
	// dead is refused at RCPT.
	dead = "dead@example.com"

	// Each token is its own name.
	configFile = `
store: %q
unsubscribe: {url: "https://example.com/mail", secret: first}
http:
  tokens:
    - {name: admin, token: admin, admin: true}
    - {name: app, token: app}
    - {name: desk, token: desk, support: true}
    - {name: shop-desk, token: shop-desk, support: true, models: [order]}
defaults: {from: Tea <shop@example.com>}
models:
  - {name: order, subject: "Order {{.n}}", template: order.html, inline_css: true, keep: 30d, suppress: true}
  - {name: news, subject: News, template: news.html, list: letter, keep: 1d}
  - {name: brief, subject: Brief, keep: 300ms}
  - {name: code, subject: Code, content: <p>1234</p>}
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
	*testing.T
	*mailpool.Mailer
	dir   string
	inbox *inbox.Inbox
	url   string

	mu  sync.Mutex // guards log
	log bytes.Buffer
}

func onEachStore(t *testing.T, test func(*service)) {
	harness.OnEachStore(t, func(t *testing.T, store string) { test(start(t, store)) })
}

func start(t *testing.T, store string) *service {
	s := &service{T: t, dir: t.TempDir()}
	s.inbox = must(inbox.Start(inbox.Options{Hook: func(step inbox.Step) (a inbox.Action) {
		if step.Verb == "RCPT" && step.Arg == dead {
			a.Reply = "550 5.1.1 no such user"
		}
		return a
	}}))
	t.Cleanup(func() { s.inbox.Close() })
	s.writeFile("mailpool.yaml", fmt.Sprintf(configFile, store, s.inbox.Port()))
	s.writeFile("order.html", `<style>p {color: green}</style><p>订单 {{.n}} is on its way.</p>`)
	s.writeFile("news.html", `<a href="{{.unsubscribe_url}}">Leave</a>`)

	logger := slog.New(slog.NewTextHandler(s, nil))
	s.Mailer = must(mailpool.Open(s.config(), mailpool.WithLogger(logger)))
	t.Cleanup(func() { _ = s.Close(context.Background()) }) // what is left does not matter
	server := httptest.NewServer(must(httpapi.New(s.Mailer, httpapi.WithLogger(logger))))
	t.Cleanup(server.Close)
	s.url = server.URL
	return s
}

func (s *service) config() string { return filepath.Join(s.dir, "mailpool.yaml") }

func (s *service) writeFile(name, text string) {
	harness.Check(s, os.WriteFile(filepath.Join(s.dir, name), []byte(text), 0o600))
}

// Write takes the service's log.
func (s *service) Write(line []byte) (int, error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.log.Write(line)
}

func (s *service) logged() string {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.log.String()
}

func (s *service) reconfigure(change func(*mailpool.Config)) {
	cfg := s.Config()
	change(&cfg)
	harness.Check(s, s.Reconfigure(s.Context(), cfg))
}

// do makes a request such as "GET /v1/models", and returns the answer's body.
func (s *service) do(want int, token, request, body string, headers ...string) string {
	s.Helper()
	method, path, _ := strings.Cut(request, " ")
	r := must(http.NewRequestWithContext(s.Context(), method, s.url+path, strings.NewReader(body)))
	r.Close = true
	r.Header.Set("Authorization", "Bearer "+token)
	for i := 0; i < len(headers); i += 2 {
		r.Header.Set(headers[i], headers[i+1])
	}
	response, err := http.DefaultClient.Do(r)
	harness.Check(s, err)
	defer response.Body.Close()
	answer := string(must(io.ReadAll(response.Body)))
	if response.StatusCode != want {
		s.Errorf("%s by %s: %d, want %d: %s", request, token, response.StatusCode, want, answer)
	}
	return answer
}

func decode[T any](text string) (value T) {
	must(0, json.Unmarshal([]byte(text), &value))
	return value
}

func order(to ...string) mailpool.Message {
	return mailpool.Message{Model: "order", To: to, Params: map[string]any{"n": "7"}}
}

func (s *service) deliver(msg mailpool.Message) mailpool.Status {
	return must(s.Wait(s.Context(), must(s.Send(s.Context(), msg))))
}

func (s *service) resend(id, to string) mailpool.Status {
	s.Helper()
	newID, err := s.Resend(s.Context(), id, mailpool.ResendOptions{To: to})
	harness.Check(s, err)
	return must(s.Wait(s.Context(), newID))
}

func (s *service) lastMail() inbox.Message { return s.inbox.Messages()[s.inbox.Count()-1] }

func (s *service) equal(what string, got, want any) {
	s.Helper()
	if fmt.Sprint(got) != fmt.Sprint(want) {
		s.Errorf("%s: got %v, want %v", what, got, want)
	}
}

func (s *service) lacks(what, text, unwanted string) {
	s.Helper()
	if unwanted == "" || strings.Contains(text, unwanted) {
		s.Errorf("%s has %q: %s", what, unwanted, text)
	}
}

// readyMade is a mail from another program, in GBK, with an attachment and a signature of its own.
var readyMade = strings.ReplaceAll(`DKIM-Signature: v=1; d=example.com; s=a; h=From; b=AAAA
From: shop@example.com
To: Ada <ada@example.com>
Cc: eve@example.com
Subject: =?GBK?B?tqm1pQ==?=
Date: Fri, 01 Jan 2027 09:00:00 +0000
Message-ID: <own@example.com>
List-Unsubscribe: <https://example.com/leave/ada>
MIME-Version: 1.0
Content-Type: multipart/mixed; boundary=b

--b
Content-Type: text/plain; charset=GBK
Content-Transfer-Encoding: quoted-printable

=B6=A9=B5=A5 https://example.com/leave/ada
--b
Content-Type: application/pdf; name="=?UTF-8?B?6LSm5Y2VLnBkZg==?="
Content-Transfer-Encoding: base64

`+strings.Repeat(strings.Repeat("JVBE", 19)+"\n", 1000)+"--b--\n", "\n", "\r\n")
