package smtp

import (
	"errors"
	"io"
	"net"
	"os"
)

var (
	errNotSMTP     = errors.New("the server sent something that is not an SMTP reply")
	errNoStartTLS  = errors.New("the server does not offer STARTTLS")
	errNoMechanism = errors.New("no usable way to log in")
	errUnasked     = errors.New("the server sent a reply that nothing asked for")
	errOutOfStep   = errors.New("the server's replies do not fit the commands")
)

// failure is why a connection could not be made, or cannot go on. It has either
// the reply that ended it or another cause.
type failure struct {
	step  step
	reply reply
	err   error
}

func (f *failure) Error() string {
	cause := f.reply.String()
	switch {
	case errors.Is(f.err, os.ErrDeadlineExceeded):
		cause = "timed out"
	case errors.Is(f.err, io.EOF):
		cause = "the server closed the connection"
	case f.err != nil:
		cause = f.err.Error()
	}
	return string(f.step) + ": " + cause
}

func (f *failure) Unwrap() error { return f.err }

func refused(r reply) *failure { return &failure{step: r.step, reply: r} }

// closedByServer reports whether err is the other side's close or reset.
func closedByServer(err error) bool {
	_, fromSystem := errors.AsType[*os.SyscallError](err)
	cause, ok := errors.AsType[net.Error](err)
	return errors.Is(err, io.EOF) || errors.Is(err, io.ErrUnexpectedEOF) || fromSystem && ok && !cause.Timeout()
}
