// Package slot is what the transports over HTTP share. A slot is one connection
// to an API, which carries one request at a time and never repeats one.
package slot

import (
	"bytes"
	"cmp"
	"context"
	"crypto/tls"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/url"
	"sync/atomic"
	"time"

	"github.com/mailpool/mailpool/internal/config"
	"github.com/mailpool/mailpool/internal/deliver/transport"
	"github.com/mailpool/mailpool/internal/network/dial"
)

// requestTimeouts multiplies the time-out for a whole request, as giving up there risks a duplicate.
const requestTimeouts = 10

// An Endpoint is where an API is, and how to get there.
type Endpoint struct {
	Settings
	scheme, address string
	transport       *http.Transport
}

// Settings are all that a connection depends on.
type Settings struct {
	URL, Proxy string
	Timeout    time.Duration
	trust      dial.Trust
}

// NewEndpoint takes a resolved config, and the API's base URL.
func NewEndpoint(server config.Server, base string) (*Endpoint, error) {
	parsed, err := url.Parse(base)
	if err != nil {
		return nil, err
	}
	server.Host = parsed.Hostname()
	trust, secure, err := dial.TLS(server)
	endpoint := &Endpoint{Settings: Settings{base, server.Proxy, server.Timeout, trust}, scheme: parsed.Scheme}
	defaultPorts := map[string]string{"http": "80", "https": "443"}
	endpoint.address = net.JoinHostPort(parsed.Hostname(), cmp.Or(parsed.Port(), defaultPorts[parsed.Scheme]))
	endpoint.transport = &http.Transport{
		TLSClientConfig: secure, TLSHandshakeTimeout: server.Timeout,
		DialContext: func(ctx context.Context, _, address string) (net.Conn, error) {
			return dial.TCP(ctx, server.Proxy, address, server.Timeout)
		},
	}
	if server.Proxy == "" {
		endpoint.transport.Proxy = http.ProxyFromEnvironment
	}
	return endpoint, err
}

// Address returns the API's base URL, for [transport.Transport].
func (e *Endpoint) Address() string { return e.URL }

// A Post hands one delivery to an API with [Slot.Do]. It may make a second request only if the
// first was refused, and must call [Slot.ForgetRequest] in between.
type Post func(ctx context.Context, s *Slot, d *transport.Delivery) Answer

// A Slot is a [transport.Conn].
type Slot struct {
	endpoint *Endpoint
	ctx      context.Context
	traits   transport.Traits
	post     Post
	conn     *http.ClientConn

	// These are about the latest request.
	unsent     atomic.Int64 // bytes of its body
	status     int
	retryAfter string
}

// Dial connects at once, so that an API which is down is found out without a mail.
func (e *Endpoint) Dial(ctx context.Context, traits transport.Traits, post Post) (*Slot, error) {
	traits.Depth = 1
	s := &Slot{endpoint: e, ctx: ctx, post: post, traits: traits}
	return s, s.connect(ctx)
}

func (s *Slot) connect(ctx context.Context) (err error) {
	s.conn, err = s.endpoint.transport.NewClientConn(ctx, s.endpoint.scheme, s.endpoint.address)
	if err == nil {
		return nil
	}
	health := transport.Down
	if dial.IsMisconfigured(err) {
		health = transport.Misconfigured
	}
	return &transport.Error{Health: health, Err: fmt.Errorf("connecting: %w", err)}
}

// Session says what is known of a connection without a request.
func (s *Slot) Session(mechanism string) transport.Session {
	session := transport.Session{Mechanism: mechanism}
	if s.endpoint.scheme == "https" {
		minVersion := cmp.Or(s.endpoint.transport.TLSClientConfig.MinVersion, tls.VersionTLS12)
		session.TLS = tls.VersionName(minVersion) + " or later"
	}
	return session
}

// Traits returns the traits that the slot was dialled with.
func (s *Slot) Traits() transport.Traits { return s.traits }

// Lost is never closed: a slot whose server has hung up connects anew.
func (s *Slot) Lost() <-chan struct{} { return nil }

// Close hangs up.
func (s *Slot) Close() {
	if s.conn != nil {
		_ = s.conn.Close() // nothing depends on how it goes
		s.conn = nil
	}
}

// Send posts one delivery after another.
func (s *Slot) Send(feed transport.Feed) error {
	for delivery := feed.Next(); delivery != nil; delivery = feed.Next() {
		answered := make(chan Answer, 1)
		go func() {
			ctx, cancel := context.WithTimeout(s.ctx, requestTimeouts*s.endpoint.Timeout)
			defer cancel()
			s.ForgetRequest()
			answered <- s.post(ctx, s, delivery)
		}()
		feed.Overlap()
		err := s.setVerdicts(delivery, <-answered)
		feed.Done(delivery)
		if err != nil {
			return err
		}
	}
	return nil
}

// ForgetRequest clears what is known of the latest request, so that its status is not taken for that of the next.
func (s *Slot) ForgetRequest() {
	s.unsent.Store(1) // until a request is made, it counts as not sent in full
	s.status = 0
	s.retryAfter = ""
}

// Do makes a request, and follows no redirect. The caller closes the answer's body.
func (s *Slot) Do(request *http.Request) (*http.Response, error) {
	if s.conn == nil || s.conn.Err() != nil {
		s.Close()
		if err := s.connect(request.Context()); err != nil {
			return nil, err
		}
	}
	s.unsent.Store(request.ContentLength)
	if request.Body != nil {
		request.Body, request.GetBody = countedBody{request.Body, &s.unsent}, nil
	}
	response, err := s.conn.RoundTrip(request)
	if err != nil {
		s.Close()
		return nil, err
	}
	defer response.Body.Close()
	s.status, s.retryAfter = response.StatusCode, response.Header.Get("Retry-After")
	body, err := io.ReadAll(io.LimitReader(response.Body, maxAnswer))
	if err != nil || response.Close || len(body) == maxAnswer || s.unsent.Load() > 0 {
		s.Close()
	}
	answer := *response
	answer.Body = io.NopCloser(bytes.NewReader(body)) // if the body is cut short, the status says enough
	return &answer, nil
}

const maxAnswer = 1 << 20

// countedBody counts down the bytes of a request's body that have not been read for sending.
type countedBody struct {
	io.ReadCloser
	unsent *atomic.Int64
}

func (b countedBody) Read(p []byte) (int, error) {
	n, err := b.ReadCloser.Read(p)
	b.unsent.Add(-int64(n))
	return n, err
}
