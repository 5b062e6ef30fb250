// Package mailpooltest lets a test send real mail, by its real config and
// templates, to an SMTP server inside the test.
//
//	m, inbox := mailpooltest.Open(t, "mailpool.xml")
//	signUp(m, "ada@example.com")
//	if got := inbox.Wait(1)[0]; got.Subject != "Welcome, Ada" { … }
//
// Code that needs a real store, as postgres.SendTx does, names the test's own:
//
//	m, inbox := mailpooltest.Open(t, "mailpool.xml", mailpool.WithStore(testDatabaseURL))
//
// The inbox can also be slow, refuse and hang up, to show how a program copes.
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

// Open opens a config file with every server redirected to a new inbox, and
// the store to memory unless [mailpool.WithStore] names another. It needs no
// credentials. Both close when the test ends.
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

// Options shape an inbox. The zero value answers at once.
type Options struct {
	// RoundTrip delays the replies, as a network would.
	RoundTrip time.Duration
	// Extensions are what the server offers, such as "PIPELINING". Nil offers
	// that, CHUNKING, SIZE, SMTPUTF8 and 8BITMIME.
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

// Open is the package's [Open], for this inbox. When the test ends, mail that
// is still queued is given up after a moment.
func (in *Inbox) Open(configPath string, opts ...mailpool.Option) *mailpool.Mailer {
	in.tb.Helper()
	return in.closeWithTest(mailpool.Open(configPath, in.redirected(opts)...))
}

// New is the package's [New], for this inbox.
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

// Addr is the host and port, for [mailpool.WithRedirect].
func (in *Inbox) Addr() string { return in.server.Addr() }

// Messages returns what has arrived, oldest first.
func (in *Inbox) Messages() []Message { return in.server.Messages() }

// Wait returns the messages once there are at least n. After 30 seconds it
// fails the test, so call it from the test's own goroutine.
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

// Refuse answers an address with reply, such as "550 no such user" or
// "451 try later". An empty reply accepts it again.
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

// The steps that are not SMTP commands.
const (
	Connect = inbox.Connect // before the greeting
	Dot     = inbox.Dot     // a message's content is in
)

// Step is a point at which the server is about to answer.
type Step struct {
	// Command is Connect, Dot, or a verb in capitals such as "RCPT".
	Command string
	// Arg is the address for MAIL and RCPT.
	Arg string
	// Connection counts from 1.
	Connection int
}

// Fault is what the server does at a step. The zero value is to behave.
type Fault struct {
	Delay time.Duration
	// Reply is sent in place of the step's work and its usual reply.
	Reply string
	// HangUp closes the connection, after Reply if there is one.
	HangUp bool
	// Keep, at Dot, stores the message in spite of Reply or HangUp.
	Keep bool
}

// Intercept has f decide each step from now on; nil undoes that. Calls to f do
// not overlap, and must not block.
func (in *Inbox) Intercept(f func(Step) Fault) {
	in.mu.Lock()
	defer in.mu.Unlock()
	in.intercept = f
}

func (in *Inbox) act(step inbox.Step) (action inbox.Action) {
	in.mu.Lock()
	intercept, refusal := in.intercept, in.refusals[strings.ToLower(step.Arg)]
	action.Until = in.held
	in.mu.Unlock()
	if intercept != nil && step.Verb != inbox.Content {
		fault := intercept(Step{Command: step.Verb, Arg: step.Arg, Connection: step.Conn})
		action.Delay, action.Reply, action.Accept = fault.Delay, fault.Reply, fault.Keep
		if fault.HangUp {
			action.Then = inbox.HangUp
		}
	}
	if step.Verb == "RCPT" && action.Reply == "" {
		action.Reply = refusal
	}
	return action
}
