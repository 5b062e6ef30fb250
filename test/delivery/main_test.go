// Package delivery_test drives a Mailer against SMTP servers that misbehave as
// real ones have been seen to.
package delivery_test

import (
	"context"
	"fmt"
	"log/slog"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"go.uber.org/goleak"

	"github.com/mailpool/mailpool"
	"github.com/mailpool/mailpool/internal/inbox"
	"github.com/mailpool/mailpool/internal/testenv"
	_ "github.com/mailpool/mailpool/queue/sqlite"
)

func TestMain(m *testing.M) {
	testenv.ExitIfShort()
	goleak.VerifyTestMain(m)
}

type (
	step   = inbox.Step
	action = inbox.Action
	server = mailpool.ServerConfig
	model  = mailpool.ModelConfig
)

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

// check is must for a call that returns only an error.
func check(err error) {
	if err != nil {
		panic(err)
	}
}

// listen starts an inbox, which fails the test if its client breaks the protocol.
func listen(tb testing.TB, opts inbox.Options) *inbox.Inbox {
	in := must(inbox.Start(opts))
	tb.Cleanup(func() {
		in.Close()
		if len(in.Violations()) > 0 {
			tb.Errorf("the client broke the protocol: %q", in.Violations())
		}
	})
	return in
}

// when is a hook that acts at the steps that match, and otherwise behaves.
func when(match func(step) bool, act action) func(step) action {
	return func(s step) action {
		if match(s) {
			return act
		}
		return action{}
	}
}

// at matches every step with that verb.
func at(verb string) func(step) bool { return func(s step) bool { return s.Verb == verb } }

// rcpt matches the RCPT command for an address.
func rcpt(address string) func(step) bool {
	return func(s step) bool { return s.Verb == "RCPT" && s.Arg == address }
}

// firstTimes matches only the first n steps that match.
func firstTimes(n int, match func(step) bool) func(step) bool {
	return func(s step) bool {
		if n == 0 || !match(s) {
			return false
		}
		n--
		return true
	}
}

// pointAt fills in a server's address.
func pointAt(in *inbox.Inbox, s server) server {
	s.Host, s.Port = "127.0.0.1", in.Port()
	if s.Name == "" {
		s.Name = "main"
	}
	if s.Security == "" {
		s.Security = "none"
	}
	return s
}

// retryInAnHour keeps a deferred message waiting until its test is over.
var retryInAnHour = mailpool.RetryConfig{Backoff: time.Hour, MaxBackoff: time.Hour}

// rig is a mailer under test. Its models retry quickly, and send uses the first of them.
type rig struct {
	*mailpool.Mailer
	tb    testing.TB
	ctx   context.Context
	model string
}

// open starts a mailer on the memory store.
func open(tb testing.TB, servers []server, models []model, opts ...mailpool.Option) *rig {
	tb.Helper()
	return openOn(tb, "memory", servers, models, opts...)
}

// newStore returns the address of an empty durable store.
func newStore(tb testing.TB) string { return "sqlite:" + filepath.Join(tb.TempDir(), "mail.db") }

// openOn starts a mailer on a store. It gives every model the same sender, its name as the subject,
// and a queue with no limit.
func openOn(tb testing.TB, store string, servers []server, models []model, opts ...mailpool.Option) *rig {
	tb.Helper()
	for i := range models {
		m := &models[i]
		if m.Name == "" {
			m.Name = "mail"
		}
		if m.Retry.Backoff == 0 {
			m.Retry.Backoff, m.Retry.MaxBackoff = 5*time.Millisecond, 20*time.Millisecond
		}
		m.From = "shop@example.com"
		m.Subject = m.Name
		if m.Queue == nil {
			m.Queue = new(0)
		}
	}
	opts = append(opts, mailpool.WithLogger(slog.New(slog.DiscardHandler)))
	m, err := mailpool.New(mailpool.Config{Store: store, Servers: servers, Models: models}, opts...)
	if err != nil {
		tb.Fatal(err)
	}
	tb.Cleanup(func() { _ = m.Close(tb.Context()) })
	timeout := time.Minute // no passing test waits for it
	if _, benchmark := tb.(*testing.B); benchmark {
		timeout = time.Hour
	}
	ctx, cancel := context.WithTimeout(tb.Context(), timeout)
	tb.Cleanup(cancel)
	return &rig{Mailer: m, tb: tb, ctx: ctx, model: models[0].Name}
}

// abort closes the mailer without waiting for its mail.
func (r *rig) abort() {
	ended, cancel := context.WithCancel(r.ctx)
	cancel()
	_ = r.Close(ended)
}

// openOne starts an inbox, and a mailer with one model that sends to it.
func openOne(tb testing.TB, opts inbox.Options, s server, m model) (*rig, *inbox.Inbox) {
	tb.Helper()
	in := listen(tb, opts)
	return open(tb, []server{pointAt(in, s)}, []model{m}), in
}

// send queues a mail whose body names its recipients, so that wantDelivered can tell whose mail it is.
func (r *rig) send(to ...string) string { return r.sendAs(r.model, to...) }

func (r *rig) sendAs(model string, to ...string) string {
	return must(r.Send(r.ctx, mailpool.Message{Model: model, To: to, Content: "For " + strings.Join(to, " ")}))
}

func user(n int) string { return fmt.Sprintf("user%d@example.com", n) }

func users(n int) (addresses []string) {
	for i := range n {
		addresses = append(addresses, user(i))
	}
	return addresses
}

// sendMany queues one mail each for user 0 to n-1.
func (r *rig) sendMany(n int) (ids []string) {
	for _, to := range users(n) {
		ids = append(ids, r.send(to))
	}
	return ids
}

// await waits for a message to end, and ends the test unless it does so in the wanted state.
func (r *rig) await(id string, want mailpool.State) mailpool.Status {
	r.tb.Helper()
	status, err := r.Wait(r.ctx, id)
	if err != nil || status.State != want {
		r.tb.Fatalf("Wait = %+v, %v; want %s", status, err, want)
	}
	return status
}

// sentFirstTry checks that each message is sent in one attempt, and is not marked as a possible duplicate.
func (r *rig) sentFirstTry(ids ...string) {
	r.tb.Helper()
	for _, id := range ids {
		if status := r.await(id, mailpool.StateSent); status.Attempts != 1 || status.MaybeDuplicate {
			r.tb.Fatalf("status = %+v; want one clean attempt", status)
		}
	}
}

// until polls for a condition, and ends the test if the rig's context ends first.
func (r *rig) until(what string, done func() bool) {
	r.tb.Helper()
	for !done() {
		select {
		case <-r.ctx.Done():
			servers := must(r.Stats(context.Background())).Servers
			r.tb.Fatalf("gave up waiting for %s; the servers are %+v", what, servers)
		case <-time.After(time.Millisecond):
		}
	}
}

// awaitHealth waits until the first server has that health.
func (r *rig) awaitHealth(want mailpool.Health) (stats mailpool.ServerStats) {
	r.tb.Helper()
	r.until(string(want), func() bool {
		stats = must(r.Stats(r.ctx)).Servers[0]
		return stats.Health == want
	})
	return stats
}

// awaitReason waits until a message gives that reason, and an error that holds the words.
func (r *rig) awaitReason(id string, reason mailpool.Reason, words string) (status mailpool.Status) {
	r.tb.Helper()
	r.until(fmt.Sprintf("the reason %s and %q", reason, words), func() bool {
		status = must(r.Status(r.ctx, id))
		return status.Reason == reason && strings.Contains(status.Error, words)
	})
	return status
}

// wantDelivered checks that exactly these addresses got a mail, once each and their own.
func wantDelivered(tb testing.TB, in *inbox.Inbox, want ...string) {
	tb.Helper()
	var got []string
	for _, mail := range in.Messages() {
		got = append(got, mail.To...)
		for _, to := range mail.To {
			if !slices.Contains(strings.Fields(mail.HTML), to) {
				tb.Errorf("%s got the mail %q", to, mail.HTML)
			}
		}
	}
	slices.Sort(got)
	if !slices.Equal(got, slices.Sorted(slices.Values(want))) {
		tb.Errorf("mail went to %d addresses, want %d: %.2000s", len(got), len(want), fmt.Sprint(got))
	}
}

// sendModes are the three ways in which a connection can send.
var sendModes = map[string]server{"lock-step": {Pipelining: new(false)}, "pipelined": {}, "window": {Window: 8}}

// inEveryWay runs a test once for each of sendModes, in parallel with other tests.
func inEveryWay(t *testing.T, test func(t *testing.T, s server)) {
	t.Parallel()
	for name, s := range sendModes {
		t.Run(name, func(t *testing.T) { test(t, s) })
	}
}

// gated wraps a hook, which may be nil, so that the server greets no client until release is called.
// That lets a test queue all its mail before any is sent.
func gated(hook func(step) action) (wrapped func(step) action, release func()) {
	gate := make(chan struct{})
	wrapped = func(s step) (a action) {
		if hook != nil {
			a = hook(s)
		}
		if s.Verb == inbox.Connect {
			a.Until = gate
		}
		return a
	}
	return wrapped, func() { close(gate) }
}
