// Package inbox is an SMTP server on loopback that keeps what it receives, and relays nothing.
//
// It records every breach of the protocol by a client, and it can be made to misbehave at any step.
// No server library allows that, so it speaks SMTP itself.
package inbox

import (
	"context"
	"crypto/tls"
	"fmt"
	"net"
	"slices"
	"sync"
	"time"
)

// The extensions that an inbox can offer, besides STARTTLS and AUTH.
const (
	Pipelining   = "PIPELINING"
	Chunking     = "CHUNKING"
	Size         = "SIZE"
	SMTPUTF8     = "SMTPUTF8"
	EightBitMIME = "8BITMIME"
)

// Security is how an inbox uses TLS.
type Security int

// The choices of Security.
const (
	NoTLS       Security = iota
	StartTLS             // offered, and required before AUTH and MAIL
	ImplicitTLS          // from the first byte
)

const (
	defaultMaxSize = 64 << 20
	maxViolations  = 100
)

// Options configures an inbox. The zero value accepts all mail at once, from
// anyone, and keeps it in memory.
type Options struct {
	// Dir, if set, is where each message is saved as a numbered .eml file.
	Dir string
	// Envelopes keeps each message's recipients in Dir too, in one hidden file.
	Envelopes bool
	// Keep is how many of the newest messages stay in memory. Zero keeps all,
	// and less than zero none.
	Keep int
	// RoundTrip delays each group of replies, as a network would.
	RoundTrip time.Duration

	// Extensions are offered in reply to EHLO. Nil offers all five.
	Extensions []string
	// HELOOnly refuses EHLO, as a server from before ESMTP does.
	HELOOnly bool
	// MaxSize is the largest message accepted, in bytes. Default: 64 MB.
	MaxSize int

	Security Security
	// Certificate is presented to clients. Default: a new one for loopback.
	Certificate *Certificate
	// Auth, if set, demands a login before any mail.
	Auth *Auth

	// Hook sees each step of each connection, and may change what happens.
	// Calls never overlap, so it needs no lock and must not block.
	Hook func(Step) Action
}

// Counters describes the traffic so far.
type Counters struct {
	Dials  int // connections accepted
	Open   int // connections open now
	Peak   int // the most that were open at once
	Logins int // AUTH commands, whether they succeeded or not
	// RoundTrips is how often a client had to wait for replies, over all
	// connections. It is exact only with a RoundTrip long enough for the
	// pieces of a group to arrive together.
	RoundTrips int
}

// Inbox is a running server. Its methods may be called concurrently.
type Inbox struct {
	opts     Options
	listener net.Listener
	tls      *tls.Config
	folder   *Folder // nil without Options.Dir
	closed   chan struct{}
	running  sync.WaitGroup
	hookMu   sync.Mutex // held while the hook runs

	mu         sync.Mutex // guards the rest
	sessions   map[*session]struct{}
	counters   Counters
	violations []string
	kept       []func() Message // each decodes its message, once
	count      int
	arrival    chan struct{} // closed by the next message; nil if nobody waits
}

// Start listens on a free port of 127.0.0.1.
func Start(opts Options) (*Inbox, error) {
	if opts.Extensions == nil {
		opts.Extensions = []string{Pipelining, Chunking, Size, SMTPUTF8, EightBitMIME}
	}
	if opts.MaxSize == 0 {
		opts.MaxSize = defaultMaxSize
	}
	in := &Inbox{opts: opts, closed: make(chan struct{}), sessions: map[*session]struct{}{}}
	if err := in.open(); err != nil {
		return nil, fmt.Errorf("starting the inbox: %w", err)
	}
	in.running.Go(in.accept)
	return in, nil
}

func (in *Inbox) open() (err error) {
	if in.opts.Security != NoTLS {
		if err := in.prepareTLS(); err != nil {
			return err
		}
	}
	if in.opts.Dir != "" {
		in.folder, err = openFolder(in.opts.Dir, in.opts.Envelopes)
		if err != nil {
			return err
		}
	}
	in.listener, err = net.Listen("tcp", "127.0.0.1:0")
	return err
}

func (in *Inbox) accept() {
	for {
		conn, err := in.listener.Accept()
		if err == nil {
			in.admit(conn.(*net.TCPConn))
			continue
		}
		select {
		case <-in.closed:
			return
		case <-time.After(10 * time.Millisecond): // the process may be out of file descriptors
		}
	}
}

func (in *Inbox) admit(conn *net.TCPConn) {
	in.mu.Lock()
	defer in.mu.Unlock()
	if in.isClosed() {
		conn.Close()
		return
	}
	in.counters.Dials++
	in.counters.Open++
	in.counters.Peak = max(in.counters.Peak, in.counters.Open)
	s := newSession(in, conn, in.counters.Dials)
	in.sessions[s] = struct{}{}
	in.running.Go(func() {
		s.serve()
		in.mu.Lock()
		defer in.mu.Unlock()
		delete(in.sessions, s)
	})
}

func (in *Inbox) isClosed() bool {
	select {
	case <-in.closed:
		return true
	default:
		return false
	}
}

// Folder returns what is saved in Options.Dir, or nil without one.
func (in *Inbox) Folder() *Folder { return in.folder }

// Addr returns the host and port to dial.
func (in *Inbox) Addr() string { return in.listener.Addr().String() }

// Port returns the port alone.
func (in *Inbox) Port() int { return in.listener.Addr().(*net.TCPAddr).Port }

// Close cuts every connection and waits for the server to stop. What it has
// received can still be read. Closing twice is harmless.
func (in *Inbox) Close() (err error) {
	in.mu.Lock()
	if !in.isClosed() {
		close(in.closed)
		err = in.listener.Close()
		for s := range in.sessions {
			s.link.Close()
		}
	}
	in.mu.Unlock()
	in.running.Wait()
	return err
}

// Disconnect hangs up on every open connection, as a server does with idle ones.
// If farewell is not empty, it first sends that as a reply to no command.
func (in *Inbox) Disconnect(farewell string) {
	var leaving []*session
	in.mu.Lock()
	for s := range in.sessions {
		s.dismiss(farewell)
		leaving = append(leaving, s)
	}
	in.mu.Unlock()
	for _, s := range leaving {
		<-s.link.drained
	}
}

// Counters returns the figures so far.
func (in *Inbox) Counters() Counters {
	in.mu.Lock()
	defer in.mu.Unlock()
	return in.counters
}

func (in *Inbox) updateCounters(change func(*Counters)) {
	in.mu.Lock()
	defer in.mu.Unlock()
	change(&in.counters)
}

// Violations describes the first hundred breaches of the protocol by clients.
func (in *Inbox) Violations() []string {
	in.mu.Lock()
	defer in.mu.Unlock()
	return slices.Clone(in.violations)
}

func (in *Inbox) noteViolation(what string) {
	in.mu.Lock()
	defer in.mu.Unlock()
	if len(in.violations) < maxViolations {
		in.violations = append(in.violations, what)
	}
}

// Count returns how many messages have been accepted, kept or not.
func (in *Inbox) Count() int {
	in.mu.Lock()
	defer in.mu.Unlock()
	return in.count
}

// Messages returns the kept messages, oldest first. Their slices and headers
// are shared between calls.
func (in *Inbox) Messages() []Message {
	in.mu.Lock()
	kept := slices.Clone(in.kept)
	in.mu.Unlock()
	messages := make([]Message, len(kept))
	for i, decoded := range kept {
		messages[i] = decoded()
	}
	return messages
}

// Wait returns the kept messages once n have been accepted in all. If ctx ends
// or the inbox closes first, it returns those there are, with an error.
func (in *Inbox) Wait(ctx context.Context, n int) ([]Message, error) {
	var gaveUp error
	for {
		count, arrival := in.watch()
		if count >= n {
			return in.Messages(), nil
		}
		if gaveUp != nil {
			return in.Messages(), fmt.Errorf("%d of %d messages arrived: %w", count, n, gaveUp)
		}
		select {
		case <-arrival:
		case <-ctx.Done():
			gaveUp = ctx.Err()
		case <-in.closed:
			gaveUp = net.ErrClosed
		}
	}
}

func (in *Inbox) watch() (count int, arrival <-chan struct{}) {
	in.mu.Lock()
	defer in.mu.Unlock()
	if in.arrival == nil {
		in.arrival = make(chan struct{})
	}
	return in.count, in.arrival
}

// store accepts a message. The caller reuses m.Raw, so it is copied if the message is kept.
func (in *Inbox) store(m Message) (seq int, err error) {
	if in.folder != nil {
		m.File, err = in.folder.save(m)
		if err != nil {
			return 0, err
		}
	}
	in.mu.Lock()
	defer in.mu.Unlock()
	in.count++
	if in.opts.Keep >= 0 {
		m.Seq = in.count
		m.At = time.Now()
		m.Raw = slices.Clone(m.Raw)
		in.kept = append(in.kept, sync.OnceValue(m.decoded))
		if in.opts.Keep > 0 && len(in.kept) > in.opts.Keep {
			in.kept[0] = nil
			in.kept = in.kept[1:]
		}
	}
	if in.arrival != nil {
		close(in.arrival)
		in.arrival = nil
	}
	return in.count, nil
}
