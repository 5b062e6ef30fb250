// Package mailpooltest lets a test send real mail, with the application's real config and templates, to an SMTP
// server inside the test. The test needs no credentials, no database and no network.
//
// # Checking what was sent
//
// [Open] returns a mailer, and the [Inbox] that all its servers are redirected to. [New] does the same for a config
// that is built in code. Both close when the test ends, and each test has its own port, so tests may run in parallel.
//
//	m, inbox := mailpooltest.Open(t, "mailpool.xml")
//	signUp(m, "ada@example.com")
//
//	got := inbox.Wait(1)[0]
//	if got.Subject != "Welcome, Ada" {
//		t.Errorf("the subject is %q", got.Subject)
//	}
//
// To show that nothing more was sent, call [mailpool.Mailer.Flush], and then [Inbox.Messages].
//
// The config's rates and back-offs still hold. To shorten them, edit the result of [mailpool.Mailer.Config], and
// pass it to [mailpool.Mailer.Reconfigure].
//
// # Using a real store
//
// The store is in memory, whatever the config says. For code that needs a real one, as postgres.SendTx does, name
// an empty database of the test's own:
//
//	m, inbox := mailpooltest.Open(t, "mailpool.xml", mailpool.WithStore(testDatabaseURL))
//
// # A server that misbehaves
//
// [Inbox.Refuse] refuses one address, [Inbox.Hold] makes the server hang, and [Inbox.Intercept] delays, refuses or
// hangs up at any step. [NewInbox] starts a server with a network's delay, or with fewer extensions.
package mailpooltest

import (
	"context"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/mailpool/mailpool"
	"github.com/mailpool/mailpool/internal/inbox"
)

// timeout ends a wait that would otherwise hang the test.
const timeout = 30 * time.Second

// Message is a mail as it arrived, and as a mail client would show it. Its fields are:
//
//	Seq         int          // its place in the order of arrival, from 1
//	At          time.Time    // when it arrived
//	Conn        int          // the number of the connection that brought it
//	File        string       // empty, since this package saves no mail
//	From        string       // the envelope's sender
//	To          []string     // the envelope's recipients, so Cc and Bcc too
//	Raw         []byte       // the whole message, as it was sent
//	Header      mail.Header  // unfolded, but not decoded
//	Subject     string       // decoded
//	HTML        string       // the HTML part, decoded, with lines that end in LF
//	Text        string       // the plain part, likewise
//	Attachments []Attachment // attached and inline files
//	Err         error        // why Raw could not be decoded to its end
type Message = inbox.Message

// Attachment is a file in a [Message]. Its fields are:
//
//	Filename    string // decoded
//	Content     []byte // decoded
//	ContentType string // without parameters
//	CID         string // without angle brackets; set if the file is inline
type Attachment = inbox.Attachment

// Open opens a config file, and returns its mailer and a new inbox, to which every server is redirected.
// The store is in memory unless [mailpool.WithStore] names another, and no credentials are needed.
// The mailer and the inbox close when the test ends. A bad config fails the test.
func Open(tb testing.TB, configPath string, opts ...mailpool.Option) (*mailpool.Mailer, *Inbox) {
	tb.Helper()
	in := NewInbox(tb, Options{})
	return in.Open(configPath, opts...), in
}

// New is [Open] for a config that is built in code.
func New(tb testing.TB, cfg mailpool.Config, opts ...mailpool.Option) (*mailpool.Mailer, *Inbox) {
	tb.Helper()
	in := NewInbox(tb, Options{})
	return in.New(cfg, opts...), in
}

// Options are the settings for [NewInbox]. With the zero value, the server answers at once.
type Options struct {
	// RoundTrip delays the replies, as a network would.
	RoundTrip time.Duration
	// Extensions are the SMTP extensions that the server offers. If it is nil, they are
	// PIPELINING, CHUNKING, SIZE, SMTPUTF8 and 8BITMIME.
	Extensions []string
}

// Inbox is an SMTP server on loopback, which keeps what it receives and relays
// nothing. It is safe for concurrent use.
type Inbox struct {
	tb     testing.TB
	server *inbox.Inbox

	mu        sync.Mutex // guards the rest
	refusals  map[string]string
	held      chan struct{}
	intercept func(Step) Fault
}

// NewInbox starts an inbox, which closes when the test ends.
func NewInbox(tb testing.TB, opts Options) *Inbox {
	tb.Helper()
	in := &Inbox{tb: tb, refusals: map[string]string{}}
	var err error
	in.server, err = inbox.Start(inbox.Options{RoundTrip: opts.RoundTrip, Extensions: opts.Extensions, Hook: in.act})
	if err != nil {
		tb.Fatal(err)
	}
	tb.Cleanup(func() { in.server.Close() })
	return in
}

// Open opens a config file as the function [Open] does, with every server redirected to this inbox.
// When the test ends, mail that is still queued is given up after a moment.
func (in *Inbox) Open(configPath string, opts ...mailpool.Option) *mailpool.Mailer {
	in.tb.Helper()
	return in.closeWithTest(mailpool.Open(configPath, in.redirected(opts)...))
}

// New is [Inbox.Open] for a config that is built in code.
func (in *Inbox) New(cfg mailpool.Config, opts ...mailpool.Option) *mailpool.Mailer {
	in.tb.Helper()
	return in.closeWithTest(mailpool.New(cfg, in.redirected(opts)...))
}

func (in *Inbox) redirected(opts []mailpool.Option) []mailpool.Option {
	return append(slices.Clip(opts), mailpool.WithRedirect(in.Addr()))
}

func (in *Inbox) closeWithTest(m *mailpool.Mailer, err error) *mailpool.Mailer {
	in.tb.Helper()
	if err != nil {
		in.tb.Fatal(err)
	}
	in.tb.Cleanup(func() {
		// Mail that has just arrived needs a moment for its reply, or it would be logged as failed.
		ctx, cancel := context.WithTimeout(context.Background(), 200*time.Millisecond)
		defer cancel()
		_ = m.Close(ctx) // a test may well leave mail unsent
	})
	return m
}

// Addr returns the server's host and port, for [mailpool.WithRedirect].
func (in *Inbox) Addr() string { return in.server.Addr() }

// Messages returns what has arrived, oldest first.
func (in *Inbox) Messages() []Message { return in.server.Messages() }

// Wait waits until at least n messages have arrived, and returns all of them, oldest first.
// After 30 seconds it fails the test, so call it from the test's own goroutine.
func (in *Inbox) Wait(n int) []Message {
	in.tb.Helper()
	ctx, cancel := context.WithTimeout(in.tb.Context(), timeout)
	defer cancel()
	messages, err := in.server.Wait(ctx, n)
	if err != nil {
		in.tb.Fatalf("mailpooltest: %d of %d messages arrived: %v", len(messages), n, err)
	}
	return messages
}

// Refuse makes the server answer RCPT for an address with reply, such as "550 no such user" or "451 try later".
// An empty reply makes it accept the address again.
func (in *Inbox) Refuse(address, reply string) {
	in.mu.Lock()
	defer in.mu.Unlock()
	in.refusals[strings.ToLower(address)] = reply
}

// Hold makes the server hang, at whatever step comes next, until release is called.
func (in *Inbox) Hold() (release func()) {
	in.mu.Lock()
	defer in.mu.Unlock()
	held := make(chan struct{})
	in.held = held
	return sync.OnceFunc(func() { close(held) })
}

// The values of [Step.Command] for the steps that are not SMTP commands.
const (
	Connect = inbox.Connect // a client has connected, and is about to be greeted
	Dot     = inbox.Dot     // a message's content has arrived, and is about to be accepted
)

// Step is a point at which the server is about to answer.
type Step struct {
	// Command is Connect, Dot, or a verb in capitals such as "RCPT".
	Command string
	// Arg is the address for MAIL and RCPT.
	Arg string
	// Connection is the number of the connection, counting from 1.
	Connection int
}

// Fault is what the server does at a [Step]. The zero value makes it answer as usual.
type Fault struct {
	// Delay is how long the server waits before it answers.
	Delay time.Duration
	// Reply, if set, is sent instead of the usual reply, and the command has no effect.
	Reply string
	// HangUp closes the connection, after Reply if there is one.
	HangUp bool
	// Keep stores the message at Dot, even if Reply or HangUp is set.
	Keep bool
}

// Intercept makes the server call f at each step from now on, and do what f returns. A nil f ends that.
// Calls to f never overlap, and f must not block.
func (in *Inbox) Intercept(f func(Step) Fault) {
	in.mu.Lock()
	defer in.mu.Unlock()
	in.intercept = f
}

func (in *Inbox) act(step inbox.Step) (action inbox.Action) {
	in.mu.Lock()
	intercept := in.intercept
	refusal := in.refusals[strings.ToLower(step.Arg)]
	action.Until = in.held
	in.mu.Unlock()
	if intercept != nil && step.Verb != inbox.Content {
		fault := intercept(Step{Command: step.Verb, Arg: step.Arg, Connection: step.Conn})
		action.Delay = fault.Delay
		action.Reply = fault.Reply
		action.Accept = fault.Keep
		if fault.HangUp {
			action.Then = inbox.HangUp
		}
	}
	if step.Verb == "RCPT" && action.Reply == "" {
		action.Reply = refusal
	}
	return action
}
