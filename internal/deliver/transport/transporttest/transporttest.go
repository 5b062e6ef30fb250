// Package transporttest is a transport without a network, for tests under testing/synctest.
package transporttest

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"sync"
	"time"

	"github.com/mailpool/mailpool/internal/deliver/transport"
)

// Latency is how long each dial and each delivery takes.
const Latency = 10 * time.Millisecond

// Accepted is the verdict of a server that is well.
var Accepted = transport.Verdict{Outcome: transport.Accepted, Scope: transport.Message, Code: 250, Text: "ok"}

// Server is a [transport.Transport]. The zero Server accepts everything.
type Server struct {
	// RoundTrip, if set before any mail, is how long a delivery takes instead of Latency.
	RoundTrip time.Duration

	mu         sync.Mutex
	dialErr    error
	answer     func(to string) transport.Verdict
	dials      []time.Time
	offers     []Offer
	open, peak int
}

// Offer is a message to one recipient, as the server met it.
type Offer struct {
	To       string
	At       time.Time
	Accepted bool
}

// FailDials makes each dial fail for that cause or, with OK, succeed again.
func (s *Server) FailDials(cause transport.Health) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.dialErr = nil
	if cause != transport.OK {
		s.dialErr = &transport.Error{Health: cause, Err: errors.New("the dial failed: " + string(cause))}
	}
}

// Answer has f give the verdict for each recipient from now on. Its calls never overlap. A verdict whose scope is
// Connection breaks the connection.
func (s *Server) Answer(f func(to string) transport.Verdict) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.answer = f
}

// Dials returns when each dial began.
func (s *Server) Dials() []time.Time {
	s.mu.Lock()
	defer s.mu.Unlock()
	return slices.Clone(s.dials)
}

// Offers returns all the offers so far, in order.
func (s *Server) Offers() []Offer {
	s.mu.Lock()
	defer s.mu.Unlock()
	return slices.Clone(s.offers)
}

// Peak is the most connections that were open at once.
func (s *Server) Peak() int {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.peak
}

// Address returns the same text for every Server.
func (s *Server) Address() string { return "fake" }

// Equal is true only of s itself.
func (s *Server) Equal(other transport.Transport) bool { return other == s }

// Dial fails as FailDials last said.
func (s *Server) Dial(ctx context.Context) (transport.Conn, transport.Session, error) {
	s.mu.Lock()
	s.dials = append(s.dials, time.Now())
	s.mu.Unlock()
	time.Sleep(Latency)
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.dialErr != nil {
		return nil, transport.Session{}, s.dialErr
	}
	s.open++
	s.peak = max(s.peak, s.open)
	return &conn{s, ctx}, transport.Session{}, nil
}

func (s *Server) judge(to string) transport.Verdict {
	s.mu.Lock()
	defer s.mu.Unlock()
	v := Accepted
	if s.answer != nil {
		v = s.answer(to)
	}
	s.offers = append(s.offers, Offer{to, time.Now(), v.Outcome == transport.Accepted})
	return v
}

type conn struct {
	server *Server
	ctx    context.Context
}

func (c *conn) Traits() transport.Traits { return transport.Traits{Depth: 1} }
func (c *conn) Lost() <-chan struct{}    { return c.ctx.Done() }

func (c *conn) Close() {
	c.server.mu.Lock()
	defer c.server.mu.Unlock()
	c.server.open--
}

func (c *conn) Send(feed transport.Feed) (err error) {
	for d := feed.Next(); d != nil; d = feed.Next() {
		feed.Overlap()
		time.Sleep(cmp.Or(c.server.RoundTrip, Latency))
		for _, to := range d.To {
			v := c.server.judge(to)
			d.Verdicts = append(d.Verdicts, v)
			if v.Scope == transport.Connection {
				err = errors.New("the connection broke")
			}
		}
		feed.Done(d)
		if err != nil {
			return err
		}
	}
	return nil
}
