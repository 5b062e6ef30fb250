// Package applications_test checks what a software company's applications ask of their mail
// service: a sender for each customer, and reminders that move.
package applications_test

import (
	"context"
	"fmt"
	"log/slog"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/mailpool/mailpool"
	"github.com/mailpool/mailpool/internal/inbox"
	"github.com/mailpool/mailpool/internal/testenv/pgtest"
	_ "github.com/mailpool/mailpool/queue/postgres"
	_ "github.com/mailpool/mailpool/queue/sqlite"
	"github.com/mailpool/mailpool/test/internal/harness"
)

func TestMain(m *testing.M) { harness.Main(m) }

const (
	ada = "ada@example.com"
	// dead is refused at RCPT.
	dead = "dead@example.com"

	configFile = `
store: %q
defaults: {from: Tea <shop@example.com>, subject: Hello, content: <p>Hello</p>, retry: {backoff: 50ms,
      max_backoff: 200ms}}
models:
  - {name: invoice, senders: ["*@billing.example.com"], dkim: {selector: mail, key_dir: keys}}
  - {name: reminder}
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

// site is a config, its folder of keys, and its SMTP server.
type site struct {
	testing.TB
	dir   string
	inbox *inbox.Inbox
}

func onEachStore(t *testing.T, test func(*site)) {
	t.Parallel()
	memory := func(testing.TB) string { return "memory" }
	stores := map[string]func(testing.TB) string{"memory": memory, "sqlite": harness.NewSQLite, "postgres": pgtest.URL}
	for name, newStore := range stores {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			test(newSite(t, newStore(t)))
		})
	}
}

func newSite(tb testing.TB, store string) *site {
	s := &site{TB: tb, dir: tb.TempDir()}
	s.inbox = must(inbox.Start(inbox.Options{Hook: func(step inbox.Step) (a inbox.Action) {
		if step.Verb == "RCPT" && step.Arg == dead {
			a.Reply = "550 5.1.1 no such user"
		}
		return a
	}}))
	tb.Cleanup(func() { s.inbox.Close() })
	harness.Check(tb, os.Mkdir(s.path("keys"), 0o700))
	s.write("mailpool.yaml", fmt.Sprintf(configFile, store, s.inbox.Port()))
	return s
}

func (s *site) path(name string) string { return filepath.Join(s.dir, name) }

func (s *site) write(name, text string) {
	harness.Check(s, os.WriteFile(s.path(name), []byte(text), 0o600))
}

func (s *site) open(opts ...mailpool.Option) *mailpool.Mailer {
	m := must(
		mailpool.Open(s.path("mailpool.yaml"), append(opts, mailpool.WithLogger(slog.New(slog.DiscardHandler)))...),
	)
	s.Cleanup(func() {
		ended, cancel := context.WithCancel(context.Background())
		cancel()
		_ = m.Close(ended) // what is left does not matter
	})
	return m
}

func (s *site) run(args ...string) string {
	return strings.TrimSpace(harness.Run(s, append(args, "-c", s.path("mailpool.yaml"))...).Stdout())
}

func (s *site) deliver(m *mailpool.Mailer, msg mailpool.Message) mailpool.Status {
	s.Helper()
	id, err := m.Send(s.Context(), msg)
	harness.Check(s, err)
	return must(m.Wait(s.Context(), id))
}

func (s *site) lastMail() inbox.Message { return s.inbox.Messages()[s.inbox.Count()-1] }

func (s *site) equal(what string, got, want any) {
	s.Helper()
	if fmt.Sprint(got) != fmt.Sprint(want) {
		s.Errorf("%s: got %v, want %v", what, got, want)
	}
}
