package inbox

import (
	"bufio"
	"crypto/tls"
	"errors"
	"fmt"
	"io"
	"net"
	"slices"
	"strconv"
	"strings"
	"sync/atomic"
	"time"
)

const (
	readBufferSize = 64 << 10
	maxCommandLine = 512 // RFC 5321 4.5.3.1.4; AUTH may exceed it

	replyOK = "250 2.0.0 ok"
)

// session is one connection's conversation. Only dismiss is called from
// another goroutine.
type session struct {
	inbox  *Inbox
	number int
	link   *link
	r      *bufio.Reader
	w      io.Writer

	greeted  bool
	extended bool // greeted with EHLO
	secure   bool
	user     string // who has logged in
	mails    int
	tx       transaction
	content  []byte // reused from message to message

	ending   Ending
	farewell atomic.Pointer[string]
}

func newSession(in *Inbox, conn *net.TCPConn, number int) *session {
	l := newLink(in, conn)
	return &session{inbox: in, number: number, link: l, r: bufio.NewReaderSize(l, readBufferSize), w: l}
}

func (s *session) serve() {
	if s.inbox.opts.Security == ImplicitTLS {
		s.encrypt()
	}
	s.answer(s.consult(Connect, ""), "220 inbox.example.com ESMTP mailpool inbox")
	for s.ending == 0 {
		if line, ok := s.readLine(); ok {
			s.command(line)
		}
	}
	if s.ending == Stall {
		s.link.discardInput()
	}
	farewell := s.farewell.Load()
	if farewell != nil {
		s.say(*farewell)
	}
	// The connection counts as closed before its last reply, since the client may dial again as soon as it sees that.
	s.inbox.updateCounters(func(c *Counters) { c.Open-- })
	s.link.end(s.ending)
}

// dismiss makes the session's next read fail, so that it hangs up.
func (s *session) dismiss(farewell string) {
	s.farewell.Store(&farewell)
	_ = s.link.SetReadDeadline(time.Now())
}

func (s *session) readLine() (line string, ok bool) {
	raw, err := s.r.ReadSlice('\n')
	if errors.Is(err, bufio.ErrBufferFull) {
		s.violation("a command without end")
	}
	if err != nil {
		s.ending = HangUp
		return "", false
	}
	line, ok = strings.CutSuffix(string(raw), "\r\n")
	if !ok || strings.ContainsAny(line, "\r\x00") {
		s.violation("a bare LF, CR or NUL in a command")
	}
	return strings.TrimRight(line, "\n"), true
}

func (s *session) command(line string) {
	verb, arg, _ := strings.Cut(line, " ")
	verb = strings.ToUpper(verb)
	if len(line)+2 > maxCommandLine && verb != "AUTH" {
		s.violation("a command of %d bytes", len(line)+2)
	}
	if verb != "BDAT" { // BDAT is checked once its chunk has been read
		s.checkTurn(verb)
	}
	switch verb {
	case "EHLO", "HELO":
		s.hello(verb, arg)
	case "STARTTLS":
		s.startTLS()
	case "AUTH":
		s.auth(arg)
	case "MAIL":
		s.mail(arg)
	case "RCPT":
		s.rcpt(arg)
	case "DATA":
		s.data()
	case "BDAT":
		s.bdat(arg)
	case "RSET":
		s.step(verb, arg, func() string {
			s.tx = transaction{}
			return replyOK
		})
	case "NOOP":
		s.answer(s.consult(verb, arg), replyOK)
	case "QUIT":
		s.ending = HangUp
		s.answer(s.consult(verb, arg), "221 2.0.0 bye")
	default:
		s.step(verb, arg, func() string { return s.refuseViolation("500 5.5.2", "an unknown command") })
	}
}

// checkTurn notes input that should have waited for this command's reply.
// RFC 2920 3.1 lets only the envelope's commands be followed by others.
func (s *session) checkTurn(verb string) {
	switch {
	case s.r.Buffered() == 0:
	case verb == "DATA":
		s.violation("content before the 354")
	case !s.offers(Pipelining):
		s.violation("pipelining after %s, though it was not offered", verb)
	case slices.Contains([]string{"EHLO", "HELO", "STARTTLS", "AUTH", "NOOP", "QUIT"}, verb):
		s.violation("pipelining after %s, which must end its group", verb)
	}
}

// step does a command's work and sends the reply it returns, unless the hook
// decides otherwise.
func (s *session) step(verb, arg string, work func() string) {
	action := s.consult(verb, arg)
	usual := ""
	if !action.refuses() {
		usual = work()
	}
	s.answer(action, usual)
}

func (s *session) answer(action Action, usual string) {
	if action.overrides() {
		usual = action.Reply
	}
	s.say(usual)
	if action.Then != 0 {
		s.ending = action.Then
	}
}

func (s *session) say(reply string) {
	if reply == "" {
		return
	}
	if _, err := io.WriteString(s.w, reply+"\r\n"); err != nil {
		s.ending = HangUp
	}
}

func (s *session) violation(format string, args ...any) {
	s.inbox.noteViolation(fmt.Sprintf("connection %d: ", s.number) + fmt.Sprintf(format, args...))
}

// refuseViolation records a violation, and returns the reply that refuses it.
func (s *session) refuseViolation(code, what string) string {
	s.violation("%s", what)
	return code + " " + what
}

func (s *session) offers(extension string) bool {
	return s.extended && slices.Contains(s.inbox.opts.Extensions, extension)
}

func (s *session) awaitsTLS() bool { return s.inbox.opts.Security == StartTLS && !s.secure }

func (s *session) hello(verb, name string) {
	s.step(verb, name, func() string {
		if verb == "EHLO" && s.inbox.opts.HELOOnly {
			return "502 command not implemented"
		}
		if name == "" || strings.Contains(name, " ") {
			return s.refuseViolation("501 5.5.4", "a greeting without one name")
		}
		s.greeted = true
		s.extended = verb == "EHLO"
		s.tx = transaction{}
		lines := []string{"inbox.example.com"}
		if s.extended {
			lines = append(lines, s.extensions()...)
		}
		var reply strings.Builder
		for _, line := range lines[:len(lines)-1] {
			reply.WriteString("250-" + line + "\r\n")
		}
		return reply.String() + "250 " + lines[len(lines)-1]
	})
}

func (s *session) extensions() []string {
	opts := &s.inbox.opts
	lines := slices.Clone(opts.Extensions)
	i := slices.Index(lines, Size)
	if i >= 0 {
		lines[i] += " " + strconv.Itoa(opts.MaxSize)
	}
	if s.awaitsTLS() {
		return append(lines, "STARTTLS")
	}
	if opts.Auth != nil {
		return append(lines, "AUTH "+strings.Join(opts.Auth.Mechanisms, " "))
	}
	return lines
}

func (s *session) startTLS() {
	agreed := false
	s.step("STARTTLS", "", func() string {
		agreed = s.extended && s.awaitsTLS()
		if !agreed {
			return s.refuseViolation("502 5.5.1", "STARTTLS, though it was not offered")
		}
		return "220 2.0.0 ready for TLS"
	})
	if agreed {
		s.encrypt()
	}
}

// encrypt starts the conversation afresh under TLS (RFC 3207 4.2). The
// handshake happens at the next read or write.
func (s *session) encrypt() {
	conn := tls.Server(s.link, s.inbox.tls)
	s.r.Reset(conn)
	s.w = conn
	s.secure = true
	s.greeted = false
	s.extended = false
	s.tx = transaction{}
}
