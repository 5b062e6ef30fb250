// Package smtp is the SMTP transport. It spends one round trip on a message, and
// sends in the fastest way that both sides allow:
//
//	lock-step   MAIL | RCPT | DATA | content            four round trips or more
//	pipelined   content, next MAIL, RCPT, DATA          one (RFC 2920)
//	window      RSET, MAIL, RCPT, BDAT, many times      a fraction (RFC 3030)
//
// One rule outranks speed: content follows only its own envelope. Whenever the
// replies leave room for doubt about that, the connection is dropped.
package smtp

import (
	"context"
	"crypto/tls"
	"fmt"
	"net"
	"strconv"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"golang.org/x/text/encoding"

	"github.com/mailpool/mailpool/internal/config"
	"github.com/mailpool/mailpool/internal/deliver/transport"
	"github.com/mailpool/mailpool/internal/feedback/hook"
	"github.com/mailpool/mailpool/internal/mime/charset"
	"github.com/mailpool/mailpool/internal/network/dial"
	"github.com/mailpool/mailpool/internal/network/oauth"
)

// server is the transport to one SMTP server.
type server struct {
	settings
	tls      *tls.Config       // nil for connections in clear
	encoding encoding.Encoding // of replies; nil unless one is configured

	// What earlier connections have shown about the server.
	noWindow    atomic.Bool // it answers RSET with junk
	readsOn     atomic.Bool // it goes on after a 421
	unsupported sync.Map    // login mechanisms that it offers, and then does not take
	easyDKIM    transport.EasyDKIM
}

// settings are all that a connection depends on.
type settings struct {
	address, proxy string
	dial.Trust
	startTLS bool
	helo     string // default: the host's full name or, lacking one, its address
	login
	tokens        *oauth.Source
	replyEncoding string
	timeout       time.Duration // for each step without progress
	pipelining    bool
	window        int
	amazon        bool
	postmark      bool
	reporter      *hook.Provider // nil unless the server has a hook_secret
}

// New takes a resolved server config, whose credentials have been read.
func New(cfg config.Server, tokens *oauth.Keeper) (_ transport.Transport, err error) {
	s := &server{settings: settings{
		address:  net.JoinHostPort(cfg.Host, strconv.Itoa(cfg.Port)),
		proxy:    cfg.Proxy,
		startTLS: cfg.Security == config.SecurityStartTLS,
		helo:     cfg.Helo,
		login: login{
			username:  cfg.Username,
			password:  cfg.Password,
			mechanism: cfg.Auth,
			insecure:  cfg.InsecureAuth,
		},
		replyEncoding: cfg.ReplyEncoding,
		timeout:       cfg.Timeout,
		pipelining:    *cfg.Pipelining,
		window:        cfg.Window,
		amazon:        config.IsSES(cfg),
		postmark:      cfg.Provider == "postmark" || strings.HasSuffix(strings.ToLower(cfg.Host), ".postmarkapp.com"),
		reporter:      hook.Of(cfg),
	}}
	if cfg.OAuth2 != nil {
		s.tokens = tokens.Source(*cfg.OAuth2)
	}
	if cfg.ReplyEncoding != "" {
		s.encoding, err = charset.Lookup(cfg.ReplyEncoding)
	}
	if err == nil && cfg.Security != config.SecurityNone {
		s.Trust, s.tls, err = dial.TLS(cfg)
	}
	return s, err
}

func (s *server) Address() string { return s.address }

func (s *server) Equal(other transport.Transport) bool {
	o, ok := other.(*server)
	return ok && s.settings == o.settings
}

func (s *server) Dial(ctx context.Context) (transport.Conn, transport.Session, error) {
	c := &conn{server: s}
	if err := c.dial(ctx); err != nil {
		health := diagnose(err)
		hint := s.dialHint(err)
		if hint != "" {
			err = fmt.Errorf("%w (%s)", err, hint)
		}
		return nil, c.session, &transport.Error{Health: health, Err: err}
	}
	return c, c.session, nil
}
