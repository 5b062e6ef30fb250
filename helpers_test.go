package mailpool_test

import (
	"bytes"
	"context"
	"fmt"
	"log/slog"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"testing"
	"time"

	"go.uber.org/goleak"

	"github.com/mailpool/mailpool"
	"github.com/mailpool/mailpool/internal/inbox"
)

func TestMain(m *testing.M) { goleak.VerifyTestMain(m) }

// timeout ends a test that would otherwise hang. No passing test waits for it.
const timeout = 30 * time.Second

const shopModels = `
  - name: welcome
    from: 商店 <shop@example.com>
    subject: Welcome, {{.name}}
    template: welcome.html
  - name: closed
    from: shop@example.com
    subject: Your account is closed
    content: <p>Sorry to see you go.</p>
  - name: alert
    from: shop@example.com
    subject: Alert
`

// site is a mailer with its config folder, its server and its log.
type site struct {
	*mailpool.Mailer
	tb    testing.TB
	ctx   context.Context
	dir   string
	inbox *inbox.Inbox
	log   *logBuffer
}

// newSite writes a config with those models, but opens no mailer.
func newSite(tb testing.TB, server inbox.Options, models string) *site {
	tb.Helper()
	in, err := inbox.Start(server)
	if err != nil {
		tb.Fatal(err)
	}
	tb.Cleanup(func() { in.Close() })
	ctx, cancel := context.WithTimeout(tb.Context(), timeout)
	tb.Cleanup(cancel)
	s := &site{tb: tb, ctx: ctx, dir: tb.TempDir(), inbox: in, log: &logBuffer{}}
	s.write("welcome.html", "<p>Hello, {{.name}}</p>")
	s.writeConfig(models)
	return s
}

func openSite(tb testing.TB, server inbox.Options, models string, opts ...mailpool.Option) *site {
	tb.Helper()
	return newSite(tb, server, models).open(opts...)
}

func (s *site) open(opts ...mailpool.Option) *site {
	s.tb.Helper()
	logger := slog.New(slog.NewTextHandler(s.log, &slog.HandlerOptions{Level: slog.LevelDebug}))
	m, err := mailpool.Open(s.configPath(), append([]mailpool.Option{mailpool.WithLogger(logger)}, opts...)...)
	if err != nil {
		s.tb.Fatal(err)
	}
	s.Mailer = m
	s.tb.Cleanup(func() { _ = m.Close(ended()) })
	return s
}

func (s *site) configPath() string { return filepath.Join(s.dir, "mailpool.yaml") }

func (s *site) writeConfig(models string) {
	const layout = `servers:
  - {name: main, host: 127.0.0.1, port: %d, security: none}
models:%s`
	s.write("mailpool.yaml", fmt.Sprintf(layout, s.inbox.Port(), models))
}

func (s *site) write(name, text string) {
	s.tb.Helper()
	if err := os.WriteFile(filepath.Join(s.dir, name), []byte(text), 0o600); err != nil {
		s.tb.Fatal(err)
	}
}

// queued takes what a send returns.
func (s *site) queued(id string, err error) string {
	s.tb.Helper()
	if err != nil {
		s.tb.Fatalf("send: %v", err)
	}
	return id
}

func (s *site) waitFor(id string, want mailpool.State) mailpool.Status {
	s.tb.Helper()
	status, err := s.Wait(s.ctx, id)
	if err != nil || status.State != want {
		s.tb.Fatalf("Wait = %+v, %v; want %s", status, err, want)
	}
	return status
}

// deliver sends a message and returns it as it arrived.
func (s *site) deliver(msg mailpool.Message) inbox.Message {
	s.tb.Helper()
	status := s.waitFor(s.queued(s.Send(s.ctx, msg)), mailpool.StateSent)
	for _, got := range s.inbox.Messages() {
		if got.Header.Get("Message-Id") == status.MessageID {
			return got
		}
	}
	s.tb.Fatalf("%s is sent, but not in the inbox", status.MessageID)
	return inbox.Message{}
}

// hung is a server that never greets.
var hung = inbox.Options{Hook: func(inbox.Step) inbox.Action { return inbox.Action{Then: inbox.Stall} }}

// heldAt is a server that holds every such step until release is called.
// reached is closed when it first does.
func heldAt(verb string) (_ inbox.Options, reached <-chan struct{}, release func()) {
	arrived := make(chan struct{})
	released := make(chan struct{})
	arrive := sync.OnceFunc(func() { close(arrived) })
	return inbox.Options{Hook: func(step inbox.Step) inbox.Action {
		if step.Verb != verb {
			return inbox.Action{}
		}
		arrive()
		return inbox.Action{Until: released}
	}}, arrived, sync.OnceFunc(func() { close(released) })
}

// refusing is a server that gives the reply to every address that starts with "bad".
func refusing(reply string) inbox.Options {
	return inbox.Options{Hook: func(step inbox.Step) inbox.Action {
		if step.Verb == "RCPT" && strings.HasPrefix(step.Arg, "bad") {
			return inbox.Action{Reply: reply}
		}
		return inbox.Action{}
	}}
}

func ended() context.Context {
	ctx, cancel := context.WithCancel(context.Background())
	cancel()
	return ctx
}

func to(addresses ...string) []string { return addresses }

type logBuffer struct {
	mu   sync.Mutex
	text bytes.Buffer
}

func (b *logBuffer) Write(p []byte) (int, error) {
	b.mu.Lock()
	defer b.mu.Unlock()
	return b.text.Write(p)
}

func (b *logBuffer) String() string {
	b.mu.Lock()
	defer b.mu.Unlock()
	return b.text.String()
}
