package submission

import (
	"bufio"
	"bytes"
	"crypto/tls"
	"errors"
	"net"
	"net/netip"
	"regexp"
	"slices"
	"strings"
	"time"

	"github.com/emersion/go-smtp"
)

// noDomain completes a name such as root, which go-smtp would refuse. No real address has it (RFC 2606).
const noDomain = "@no-domain.invalid"

// severalAddresses stands in for the argument of a RCPT that names more than one, so that the session can refuse it.
const severalAddresses = "several@addresses.invalid"

// A conn stands between a client and go-smtp, and hands that one line at a time. It
// mends the commands that old programs get wrong, and sends the replies to pipelined
// commands together. To see the commands at all, it must do STARTTLS itself.
type conn struct {
	net.Conn // the socket, or TLS over it
	peer     netip.Addr
	in       *bufio.Reader
	out      *bufio.Writer
	line     []byte // what go-smtp has yet to read of the current one
	err      error  // once reading has failed, the rest of a message must not be taken for commands

	startTLS *tls.Config // nil unless that is on offer
	secure   bool
	dataEnds time.Time // zero between messages
	muted    bool      // the next reply is to a command of our own

	login    *login
	failures int
	onClose  func()
}

type login struct{ model, token string }

func newConn(socket net.Conn) *conn {
	c := &conn{Conn: socket, onClose: func() {}}
	if addr, ok := socket.RemoteAddr().(*net.TCPAddr); ok {
		c.peer = addr.AddrPort().Addr().Unmap().WithZone("")
	}
	c.in, c.out = bufio.NewReaderSize(unbuffered{c}, maxCommand), bufio.NewWriter(unbuffered{c})
	return c
}

// unbuffered is the connection below the buffers.
type unbuffered struct{ c *conn }

func (w unbuffered) Read(p []byte) (int, error) {
	if err := w.c.out.Flush(); err != nil {
		return 0, err
	}
	deadline := time.Now().Add(idleTimeout)
	if !w.c.dataEnds.IsZero() && w.c.dataEnds.Before(deadline) {
		deadline = w.c.dataEnds
	}
	_ = w.c.SetDeadline(deadline) // a closed socket fails the read too
	return w.c.Conn.Read(p)
}

func (w unbuffered) Write(p []byte) (int, error) {
	_ = w.c.SetDeadline(time.Now().Add(writeTimeout)) // as above. It covers a TLS handshake too
	return w.c.Conn.Write(p)
}

func (c *conn) Read(p []byte) (int, error) {
	if len(c.line) == 0 && c.err == nil {
		c.line, c.err = c.next()
	}
	if c.err != nil {
		return 0, c.err
	}
	n := copy(p, c.line)
	c.line = c.line[n:]
	return n, nil
}

var (
	envelopeCommand = regexp.MustCompile(`(?i)^(MAIL FROM|RCPT TO) ?:\s*(?:[^<>]*<((?:"(?:\\.|[^"\\])*"|` +
		`[^>])*)>|(\S*))(.*)`)
	knownParam = regexp.MustCompile(`(?i) (SIZE=\d+|BODY=\w+|SMTPUTF8)\b`)
)

func (c *conn) next() ([]byte, error) {
	line, err := c.in.ReadSlice('\n')
	switch tooLong := errors.Is(err, bufio.ErrBufferFull); {
	case !c.dataEnds.IsZero() && (err == nil || tooLong):
		if bytes.HasSuffix(line, []byte("\r\r\n")) { // go-smtp would miss that line's end, and a dot after it
			line = append(bytes.TrimRight(line, "\r\n"), "\r\n"...)
		}
		return line, nil
	case tooLong:
		return nil, smtp.ErrTooLongLine
	case err != nil:
		return nil, err
	}
	command := strings.TrimSpace(string(line))
	verb, _, _ := strings.Cut(strings.ToUpper(command), " ")
	switch m := envelopeCommand.FindStringSubmatch(command); {
	case m != nil && verb == "MAIL": // the sender is the model's, whatever this says
		command = "MAIL FROM:<>" + strings.Join(knownParam.FindAllString(m[4], -1), "")
	case m != nil && namesSeveral(command):
		command = "RCPT TO:<" + severalAddresses + ">"
	case m != nil && !strings.Contains(m[2]+m[3], "@"):
		command = "RCPT TO:<" + m[2] + m[3] + noDomain + ">"
	case m != nil:
		command = "RCPT TO:<" + m[2] + m[3] + ">"
	case len(command) == len(verb) && (verb == "HELO" || verb == "EHLO"): // some appliances give no name
		command = verb + " unnamed.invalid"
	case verb == "BDAT":
		command = "TURN" // which is not implemented either
	case verb == "STARTTLS" && c.startTLS != nil && c.login == nil:
		return []byte("RSET\r\n"), c.upgrade()
	}
	return []byte(command + "\r\n"), nil
}

var (
	// notAnAddress matches what may hold an @ or a comma in a RCPT with one recipient: quoted text, a comment,
	// a source route, and a parameter such as ORCPT.
	notAnAddress = regexp.MustCompile(`"(?:\\.|[^"\\])*"|\([^()]*\)|<@[^<>:]*:|(?i: (?:ORCPT|NOTIFY)=\S*)`)
	addressLike  = regexp.MustCompile(`[^\s<>,;@']*@[^\s<>,;@']*`)
	// goesOn matches a second item behind a path in brackets, or behind a name without them.
	goesOn = regexp.MustCompile(`>.*<|>\s*[,;]\s*\S|^[^<]*[,;]\s*[^\s<][^<]*$`)
)

// namesSeveral reports whether a RCPT command has more than one recipient. To mend such a command would lose
// one of them, or join them into an address that nobody wrote.
func namesSeveral(command string) bool {
	_, argument, _ := strings.Cut(command, ":")
	argument = notAnAddress.ReplaceAllString(strings.ToLower(argument), "")
	// Some programs repeat the address as its own display name.
	addresses := slices.Compact(addressLike.FindAllString(argument, -1))
	inBrackets := argument[strings.LastIndexByte(argument, '<')+1:]
	return len(addresses) > 1 || strings.Count(inBrackets, "@") > 1 || goesOn.MatchString(argument)
}

// upgrade drops whatever was sent in clear behind the command (RFC 3207 §4.2).
func (c *conn) upgrade() error {
	_, _ = c.out.WriteString("220 2.0.0 Ready to start TLS\r\n") // Flush has any error
	err := c.out.Flush()
	c.in.Reset(unbuffered{c})
	secured := tls.Server(c.Conn, c.startTLS)
	c.Conn, c.startTLS, c.secure, c.muted = secured, nil, true, true
	if err != nil {
		return err
	}
	return secured.Handshake()
}

// Write is given one line of a reply at a time.
func (c *conn) Write(line []byte) (int, error) {
	reply := line
	c.dataEnds = (time.Time{})
	switch {
	case c.muted:
		reply, c.muted = nil, false
	case bytes.HasPrefix(line, []byte("354")):
		c.dataEnds = time.Now().Add(dataTimeout)
	case string(line) == "250-CHUNKING\r\n" && c.startTLS != nil: // a chunk has no lines to go by
		reply = []byte("250-STARTTLS\r\n")
	case string(line) == "250-CHUNKING\r\n":
		reply = nil
	case bytes.HasPrefix(line, []byte("250 2.0.0 ")):
		reply = bytes.Replace(line, []byte(noDomain), nil, 1)
	}
	_, err := c.out.Write(reply)
	return len(line), err
}

// hangUp ends the session once the current command has its reply.
func (c *conn) hangUp() { c.err = net.ErrClosed }

func (c *conn) Close() error {
	defer c.onClose()
	c.hangUp()
	_ = c.out.Flush() // the client may have gone
	return c.Conn.Close()
}
