package submission

import (
	"bufio"
	"bytes"
	"context"
	"fmt"
	"io"
	"log/slog"
	"net"
	"strings"
	"sync"
	"time"

	"github.com/mailpool/mailpool/internal/engine/intake"
	"github.com/mailpool/mailpool/internal/mime/address"
)

// Submit takes one mail from a client that is already trusted.
type Submit func(to []string, raw []byte) (id string, err error)

func (Submit) takesLogins(*conn) bool      { return false }
func (Submit) model(*conn) (string, error) { return "any", nil }

// checkRecipient accepts any name without a domain, since only the service knows the aliases.
func (Submit) checkRecipient(_, to string, _ int) error {
	if _, err := address.Parse(to); err != nil && strings.Contains(to, "@") {
		return fmt.Errorf("%w: %w", intake.ErrRecipient, err)
	}
	return nil
}

func (f Submit) submit(_ string, to []string, raw []byte) (string, error) { return f(to, raw) }

// Converse speaks SMTP on a pair of streams, as "sendmail -bs" does, until the client quits or ctx ends.
func Converse(ctx context.Context, in io.Reader, out io.Writer, submit Submit) {
	ended, end := context.WithCancel(ctx)
	defer end()
	c := newConn(&streams{in: bufio.NewReader(in), out: out})
	c.onClose = end
	// Serve only returns the listener's error.
	_ = newSMTP(ctx, submit, slog.New(slog.DiscardHandler)).Serve(&singleListener{conn: c, ended: ended})
}

// singleListener is a listener that accepts one connection.
type singleListener struct {
	net.Listener
	once  sync.Once
	conn  net.Conn
	ended context.Context
}

func (l *singleListener) Accept() (c net.Conn, _ error) {
	l.once.Do(func() { c = l.conn })
	if c != nil {
		return c, nil
	}
	<-l.ended.Done()
	return nil, net.ErrClosed
}

// streams makes a pair of streams into as much of a net.Conn as conn uses. It turns a script's LF into CRLF.
type streams struct {
	net.Conn
	in   *bufio.Reader
	out  io.Writer
	line []byte
}

func (s *streams) Read(p []byte) (n int, err error) {
	if len(s.line) == 0 {
		line, err := s.in.ReadBytes('\n')
		if len(line) == 0 {
			return 0, err
		}
		s.line = append(bytes.TrimSuffix(bytes.TrimSuffix(line, []byte("\n")), []byte("\r")), "\r\n"...)
	}
	n = copy(p, s.line)
	s.line = s.line[n:]
	return n, nil
}

func (s *streams) Write(p []byte) (int, error) { return s.out.Write(p) }
func (*streams) Close() error                  { return nil }
func (*streams) SetDeadline(time.Time) error   { return nil }
func (*streams) RemoteAddr() net.Addr          { return nil }
