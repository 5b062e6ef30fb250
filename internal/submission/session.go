package submission

import (
	"context"
	"errors"
	"io"
	"net/mail"
	"strings"
	"sync/atomic"
	"time"

	"github.com/emersion/go-sasl"
	"github.com/emersion/go-smtp"

	"github.com/mailpool/mailpool"
	"github.com/mailpool/mailpool/internal/engine/intake"
	"github.com/mailpool/mailpool/internal/mime/wire"
)

// A backend decides who may submit mail, and takes it.
type backend interface {
	takesLogins(c *conn) bool
	// model returns the model that the connection's next mail belongs to, or why the client may not send.
	model(c *conn) (string, error)
	// checkRecipient checks one RCPT. earlier is how many recipients the mail has so far.
	checkRecipient(model, to string, earlier int) error
	submit(model string, to []string, raw []byte) (id string, err error)
}

type session struct {
	ctx     context.Context
	backend backend
	conn    *conn
	held    *atomic.Int64 // the bytes of all the messages that are being read

	model string
	to    []string
}

func reply(code int, enhanced smtp.EnhancedCode, text string) *smtp.SMTPError {
	text = wire.OneLine(text)
	message := strings.ToValidUTF8(text[:min(len(text), 480)], "")
	return &smtp.SMTPError{Code: code, EnhancedCode: enhanced, Message: message}
}

var (
	errLogin = reply(535, smtp.EnhancedCode{5, 7, 8},
		"log in with a model's name, and a token that may send it as the password")
	errNeedsTLS = reply(538, smtp.EnhancedCode{5, 7, 11}, "a login needs TLS, and http.tokens in the config")
	errBusy     = reply(452, smtp.EnhancedCode{4, 3, 1}, "too many large messages are arriving; try again")
	errInternal = reply(451, smtp.EnhancedCode{4, 3, 0}, "the mail could not be stored; try again")
)

// refusals gives the reply for each of the mailer's errors. The first match counts, which matters because a message
// that is too large is also invalid.
var refusals = []struct {
	err      error
	code     int
	enhanced smtp.EnhancedCode
}{
	{mailpool.ErrQueueFull, 452, smtp.EnhancedCode{4, 3, 1}},
	{mailpool.ErrRateLimited, 450, smtp.EnhancedCode{4, 2, 1}},
	{mailpool.ErrClosed, 421, smtp.EnhancedCode{4, 3, 2}},
	{mailpool.ErrUnknownModel, 451, smtp.EnhancedCode{4, 3, 5}},
	{mailpool.ErrTooLarge, 552, smtp.EnhancedCode{5, 3, 4}},
	{intake.ErrRecipient, 550, smtp.EnhancedCode{5, 1, 1}},
	{mailpool.ErrInvalidMessage, 554, smtp.EnhancedCode{5, 6, 0}},
}

// Reply turns a send's error into a reply for a client. It returns nil for an error that is not a refusal,
// since its text may describe the store.
func Reply(err error) *smtp.SMTPError {
	if known, ok := errors.AsType[*smtp.SMTPError](err); ok {
		return known
	}
	for _, r := range refusals {
		if errors.Is(err, r.err) {
			return reply(r.code, r.enhanced, err.Error())
		}
	}
	return nil
}

func (s *session) refusal(err error) error {
	known := Reply(err)
	if known != nil {
		if known.Code == 421 {
			s.conn.hangUp()
		}
		return known
	}
	if err != nil {
		return errInternal
	}
	return nil
}

func (s *session) AuthMechanisms() []string {
	if !s.backend.takesLogins(s.conn) {
		return nil
	}
	return []string{sasl.Plain, sasl.Login}
}

func (s *session) Auth(mechanism string) (sasl.Server, error) {
	switch {
	case !s.backend.takesLogins(s.conn):
		return nil, errNeedsTLS
	case mechanism == sasl.Plain:
		return sasl.NewPlainServer(func(_, model, token string) error { return s.logIn(model, token) }), nil
	case mechanism == sasl.Login:
		return &loginExchange{logIn: s.logIn}, nil
	}
	return nil, smtp.ErrAuthUnknownMechanism
}

func (s *session) logIn(model, token string) error {
	s.conn.login = &login{model, token}
	if _, err := s.backend.model(s.conn); err == nil {
		return nil
	}
	s.conn.login = nil
	s.conn.failures++
	if s.conn.failures == maxFailedLogins {
		s.conn.hangUp()
	}
	select {
	case <-time.After(failedLoginDelay):
	case <-s.ctx.Done():
	}
	return errLogin
}

// loginExchange is the LOGIN mechanism. Some clients give the name with the command.
type loginExchange struct {
	logIn func(model, token string) error
	model *string
}

func (l *loginExchange) Next(response []byte) (challenge []byte, done bool, _ error) {
	switch {
	case response == nil:
		return []byte("Username:"), false, nil
	case l.model == nil:
		l.model = new(string(response))
		return []byte("Password:"), false, nil
	}
	return nil, true, l.logIn(*l.model, string(response))
}

// Mail checks the login again for each message, since a reload may have revoked the token.
func (s *session) Mail(string, *smtp.MailOptions) (err error) {
	s.to = nil
	s.model, err = s.backend.model(s.conn)
	return s.refusal(err)
}

func (s *session) Rcpt(to string, _ *smtp.RcptOptions) error {
	if to == severalAddresses {
		return reply(553, smtp.EnhancedCode{5, 1, 3}, "RCPT takes one address: give each recipient a RCPT of its own")
	}
	to, bare := strings.CutSuffix(to, noDomain)
	if !bare { // go-smtp has taken off the quotes that a local part may need
		to = strings.Trim((&mail.Address{Address: to}).String(), "<>")
	}
	if s.model == "" {
		return reply(503, smtp.EnhancedCode{5, 5, 1}, "MAIL comes first")
	}
	if err := s.backend.checkRecipient(s.model, to, len(s.to)); err != nil {
		return s.refusal(err)
	}
	s.to = append(s.to, to)
	return nil
}

func (s *session) Data(r io.Reader) error {
	if len(s.to) == 0 { // with an empty envelope, the mail would go to the header's recipients
		return reply(503, smtp.EnhancedCode{5, 5, 1}, "RCPT comes first")
	}
	counted := &countedReader{Reader: r, all: s.held}
	defer func() { s.held.Add(-counted.own) }()
	raw, err := io.ReadAll(counted)
	if err != nil {
		return s.refusal(err)
	}
	if len(raw) == 0 {
		raw = []byte("\r\n")
	}
	id, err := s.backend.submit(s.model, s.to, raw)
	if err != nil {
		return s.refusal(err)
	}
	return reply(250, smtp.EnhancedCode{2, 0, 0}, "OK: queued as "+id)
}

func (s *session) Reset() {
	s.model = ""
	s.to = nil
}

func (s *session) Logout() error { return nil }

// A countedReader refuses a large message while the messages that are being read take more than maxHeld in all.
type countedReader struct {
	io.Reader
	own int64
	all *atomic.Int64
}

func (r *countedReader) Read(p []byte) (int, error) {
	n, err := r.Reader.Read(p)
	r.own += int64(n)
	if r.all.Add(int64(n)) > maxHeld && r.own > smallMessage {
		return n, errBusy
	}
	return n, err
}
