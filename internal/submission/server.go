// Package submission takes mail by SMTP, from programs that can speak nothing else.
package submission

import (
	"cmp"
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"io"
	"log/slog"
	"net"
	"net/netip"
	"os"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"github.com/emersion/go-smtp"

	"github.com/mailpool/mailpool/internal/access"
	"github.com/mailpool/mailpool/internal/config"
	"github.com/mailpool/mailpool/internal/engine"
	"github.com/mailpool/mailpool/internal/engine/intake"
)

// docs/reference/submission.md lists the limits.
const (
	maxConnections   = 200
	maxFromOneHost   = 50 // loopback has no such limit
	maxCommand       = 16 << 10
	maxHeld          = 100 << 20 // the bytes of all the messages that are being read
	smallMessage     = 256 << 10 // a message up to this size is taken even beyond maxHeld
	maxFailedLogins  = 3
	failedLoginDelay = time.Second
	idleTimeout      = 5 * time.Minute // RFC 5321 §4.5.3.2.7
	dataTimeout      = 10 * time.Minute
	writeTimeout     = time.Minute
	storeTimeout     = 30 * time.Second
)

func newSMTP(ctx context.Context, b backend, log *slog.Logger) *smtp.Server {
	held := new(atomic.Int64)
	s := smtp.NewServer(smtp.BackendFunc(func(c *smtp.Conn) (smtp.Session, error) {
		return &session{ctx: ctx, backend: b, conn: c.Conn().(*conn), held: held}, nil
	}))
	host, _ := os.Hostname()
	s.Domain = cmp.Or(host, "localhost")
	s.ErrorLog = slog.NewLogLogger(log.Handler(), slog.LevelDebug)
	s.MaxMessageBytes = intake.MaxMessageBytes
	s.MaxRecipients = intake.MaxRecipients
	s.EnableSMTPUTF8 = true
	s.MaxLineLength = 0        // conn limits the length of a command
	s.AllowInsecureAuth = true // the backend decides who may log in
	return s
}

// Server takes mail by SMTP, and hands it to an engine. It follows reloads of the engine's config, except for the
// address that it listens on.
type Server struct {
	net.Listener
	engine *engine.Engine
	log    *slog.Logger
	keys   keyPair

	closing context.Context
	stop    context.CancelFunc
	smtp    *smtp.Server
	served  chan struct{}

	mu      sync.Mutex // guards sockets
	sockets map[net.Conn]netip.Addr
}

// Serve takes mail on a TCP listener until Shutdown.
func Serve(l net.Listener, e *engine.Engine, log *slog.Logger) *Server {
	s := &Server{Listener: l, engine: e, log: log, served: make(chan struct{}), sockets: map[net.Conn]netip.Addr{}}
	s.closing, s.stop = context.WithCancel(context.Background())
	s.smtp = newSMTP(s.closing, s, log)
	go func() {
		defer close(s.served)
		err := s.smtp.Serve(s)
		if s.closing.Err() == nil {
			log.Error("no more mail is taken by SMTP", "error", err)
		}
	}()
	return s
}

// Shutdown lets each client have the reply that it is owed, until ctx ends.
func (s *Server) Shutdown(ctx context.Context) {
	s.stop()
	_ = s.Close() // it fails only if closed already
	<-s.served
	each := func(end func(*net.TCPConn) error) {
		s.mu.Lock()
		defer s.mu.Unlock()
		for socket := range s.sockets {
			_ = end(socket.(*net.TCPConn)) // it fails only if closed already
		}
	}
	each((*net.TCPConn).CloseRead)
	_ = s.smtp.Shutdown(ctx) // the connections that remain are closed below
	each((*net.TCPConn).Close)
}

// config returns the present settings. They are empty if a reload has removed them.
func (s *Server) config() config.Submission {
	return *cmp.Or(s.engine.Setup().Config.Submission, &config.Submission{})
}

// Accept returns the next connection, for go-smtp. It refuses at once any that is over the limits.
func (s *Server) Accept() (net.Conn, error) {
	for {
		socket, err := s.Listener.Accept()
		if err != nil {
			return nil, err
		}
		c := newConn(socket)
		cfg := s.config()
		if !s.admit(socket, c.peer) {
			// The reply fits the socket's buffer.
			_, _ = io.WriteString(socket, "421 4.3.2 too many connections; try again\r\n")
			socket.Close()
			continue
		}
		c.onClose = func() {
			s.mu.Lock()
			defer s.mu.Unlock()
			delete(s.sockets, socket)
		}
		if cfg.CertFile != "" {
			certificate := func(*tls.ClientHelloInfo) (*tls.Certificate, error) { return s.keys.load(cfg, s.log) }
			c.startTLS = &tls.Config{GetCertificate: certificate}
			_, _ = s.keys.load(cfg, s.log) // this remembers the pair, in case its files go bad
		}
		if cfg.TLS == config.TLSImplicit {
			c.Conn = tls.Server(socket, c.startTLS)
			c.startTLS = nil
			c.secure = true
		}
		return c, nil
	}
}

func (s *Server) admit(socket net.Conn, peer netip.Addr) bool {
	s.mu.Lock()
	defer s.mu.Unlock()
	same := 0
	for _, other := range s.sockets {
		if other == peer && !peer.IsLoopback() {
			same++
		}
	}
	if len(s.sockets) >= maxConnections || same >= maxFromOneHost {
		return false
	}
	s.sockets[socket] = peer
	return true
}

func (s *Server) takesLogins(c *conn) bool {
	return len(s.engine.Setup().Config.HTTP.Tokens) > 0 && (c.secure || c.peer.IsLoopback())
}

var (
	errNoLogin = reply(530, smtp.EnhancedCode{5, 7, 0},
		"log in with a model's name and a token; or set submission.model, and list this host in submission.networks")
	errOff = reply(421, smtp.EnhancedCode{4, 3, 2}, "no mail is being taken; try again")
)

func (s *Server) model(c *conn) (string, error) {
	current := s.engine.Setup()
	cfg := current.Config.Submission
	tokens := current.Config.HTTP.Tokens
	if cfg == nil || s.engine.Closing() {
		return "", errOff
	}
	if c.login != nil {
		model := c.login.model
		if current.Models[model] == nil || !access.Identify(tokens, c.login.token).MaySend(model) {
			// The name is not logged, since it may be a token in the wrong field.
			s.log.Warn("refused an SMTP login", "from", c.peer)
			return "", errLogin
		}
		return model, nil
	}
	trustedByDefault := cfg.Networks == nil && len(tokens) == 0 && c.peer.IsLoopback()
	listed := slices.ContainsFunc(cfg.Networks, func(text string) bool {
		network, _ := config.ParseNetwork(text) // it was checked with the config
		return network.Contains(c.peer)
	})
	trusted := trustedByDefault || listed
	if !trusted || cfg.Model == "" {
		return "", errNoLogin
	}
	return cfg.Model, nil
}

// errOneRecipient has the client send the mail again for the other recipients (RFC 5321, 4.5.3.1.10).
var errOneRecipient = reply(452, smtp.EnhancedCode{4, 5, 3}, "a list's mail has one recipient; send to each apart")

func (s *Server) checkRecipient(model, to string, earlier int) error {
	current := s.engine.Setup()
	if _, err := intake.ResolveText(current, to); err != nil {
		return err
	}
	m := current.Models[model]
	if m != nil && m.List != "" && earlier > 0 {
		return errOneRecipient
	}
	return nil
}

func (s *Server) submit(model string, to []string, raw []byte) (string, error) {
	raw, looping := countHop(raw)
	if looping {
		s.log.Error("refused a mail that is in a loop: one of the model's servers leads back here", "model", model)
		return "", errLoop
	}
	ctx, cancel := context.WithTimeout(context.Background(), storeTimeout)
	defer cancel()
	id, err := s.engine.Send(ctx, &engine.Request{Model: model, To: to, Raw: raw})
	if err != nil && Reply(err) == nil {
		s.log.Error("cannot queue a mail that came by SMTP", "model", model, "error", err)
	}
	return id, err
}

// A keyPair reads its files again for each connection, so that a renewed certificate needs no reload.
type keyPair struct {
	mu    sync.Mutex // guards the rest
	files string     // the contents of both files, when they were last read
	last  *tls.Certificate
}

func (k *keyPair) load(cfg config.Submission, log *slog.Logger) (*tls.Certificate, error) {
	certificate, _ := os.ReadFile(cfg.CertFile) // a file that cannot be read fails to parse below
	key, _ := os.ReadFile(cfg.KeyFile)
	k.mu.Lock()
	defer k.mu.Unlock()
	files := string(certificate) + string(key)
	if files != k.files {
		pair, err := tls.X509KeyPair(certificate, key)
		k.files = files
		if err == nil {
			k.last = &pair
		} else {
			log.Error("submission.cert_file and key_file are no pair; the last good one stays in use", "error", err)
		}
	}
	if k.last == nil {
		return nil, errors.New("no certificate")
	}
	return k.last, nil
}

// Check fails if the certificate of a resolved config cannot be used.
func Check(cfg *config.Submission) error {
	if cfg == nil || cfg.CertFile == "" {
		return nil
	}
	if _, err := tls.LoadX509KeyPair(cfg.CertFile, cfg.KeyFile); err != nil {
		return fmt.Errorf("submission.cert_file and key_file: %w", err)
	}
	return nil
}
