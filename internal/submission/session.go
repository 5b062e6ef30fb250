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

// A door decides who may hand over mail, and takes it.
type door interface {
	takesLogins(c *conn) bool
	// model returns the one that a connection's next mail would be of.
	model(c *conn) (string, error)
	// checkRecipient is told how many recipients the mail has so far.
	checkRecipient(model, to string, earlier int) error
	submit(model string, to []string, raw []byte) (id string, err error)
}

type session struct {
	ctx  context.Context
	door door
	conn *conn
	held *atomic.Int64 // the bytes of all the messages that are being read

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

// refusals are in order: a message that is too large is also invalid.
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

// Reply words a send's error for a client. It returns nil for one that is no refusal, and may describe the store.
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
	if known := Reply(err); known != nil {
		if known.Code == 421 {
			s.conn.hangUp()
		}
		return known
	} else if err != nil {
		return errInternal
	}
	return nil
}

func (s *session) AuthMechanisms() []string {
	if !s.door.takesLogins(s.conn) {
		return nil
	}
	return []string{sasl.Plain, sasl.Login}
}

func (s *session) Auth(mechanism string) (sasl.Server, error) {
	switch {
	case !s.door.takesLogins(s.conn):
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
	if _, err := s.door.model(s.conn); err == nil {
		return nil
	}
	s.conn.login, s.conn.failures = nil, s.conn.failures+1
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

// Mail asks anew each time, since a reload may have revoked the token.
func (s *session) Mail(string, *smtp.MailOptions) (err error) {
	s.to = nil
	s.model, err = s.door.model(s.conn)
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
	} else if err := s.door.checkRecipient(s.model, to, len(s.to)); err != nil {
		return s.refusal(err)
	}
	s.to = append(s.to, to)
	return nil
}

func (s *session) Data(r io.Reader) error {
	if len(s.to) == 0 { // or the header would name them
		return reply(503, smtp.EnhancedCode{5, 5, 1}, "RCPT comes first")
	}
	counted := &countedReader{Reader: r, all: s.held}
	defer func() { s.held.Add(-counted.own) }()
	raw, err := io.ReadAll(counted)
	if err != nil {
		return s.refusal(err)
	} else if len(raw) == 0 {
		raw = []byte("\r\n")
	}
	id, err := s.door.submit(s.model, s.to, raw)
	if err != nil {
		return s.refusal(err)
	}
	return reply(250, smtp.EnhancedCode{2, 0, 0}, "OK: queued as "+id)
}

func (s *session) Reset()        { s.model, s.to = "", nil }
func (s *session) Logout() error { return nil }

// A countedReader turns a large message away while the others fill the memory that there is for them.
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
