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

// noDomain is added to a bare name such as root, which go-smtp would refuse. No real address has it (RFC 2606).
const noDomain = "@no-domain.invalid"

// severalAddresses stands in for the argument of a RCPT that names more than one, so that the session can refuse it.
const severalAddresses = "several@addresses.invalid"

// A conn stands between a client and go-smtp, and gives go-smtp one line at a time. It corrects the commands that
// old programs get wrong, and sends the replies to pipelined commands together. It does STARTTLS itself, since
// otherwise it could not read the commands that follow.
type conn struct {
	net.Conn // the socket, or TLS over it
	peer     netip.Addr
	in       *bufio.Reader
	out      *bufio.Writer
	line     []byte // what go-smtp has yet to read of the current line
	err      error  // once reading has failed, the rest of a message must not be taken for commands

	startTLS *tls.Config // nil unless STARTTLS is on offer
	secure   bool
	dataEnds time.Time // the deadline for the message that is being read; zero between messages
	muted    bool      // the next reply answers a command that conn made up, and is not for the client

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
	c.in = bufio.NewReaderSize(unbuffered{c}, maxCommand)
	c.out = bufio.NewWriter(unbuffered{c})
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
	// The deadline covers a TLS handshake too. A closed socket fails the write as well.
	_ = w.c.SetDeadline(time.Now().Add(writeTimeout))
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
	// envelopeCommand captures the verb, an address in brackets, one without them, and the parameters.
	envelopeCommand = regexp.MustCompile(`(?i)^(MAIL FROM|RCPT TO) ?:\s*(?:[^<>]*<((?:"(?:\\.|[^"\\])*"|` +
		`[^>])*)>|(\S*))(.*)`)
	knownParam = regexp.MustCompile(`(?i) (SIZE=\d+|BODY=\w+|SMTPUTF8)\b`)
)

// next returns the client's next line. A command is corrected for go-smtp.
func (c *conn) next() ([]byte, error) {
	line, err := c.in.ReadSlice('\n')
	tooLong := errors.Is(err, bufio.ErrBufferFull)
	switch {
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
	envelope := envelopeCommand.FindStringSubmatch(command)
	switch {
	case envelope != nil && verb == "MAIL": // the sender is the model's, whatever this says
		command = "MAIL FROM:<>" + strings.Join(knownParam.FindAllString(envelope[4], -1), "")
	case envelope != nil && namesSeveral(command):
		command = "RCPT TO:<" + severalAddresses + ">"
	case envelope != nil && !strings.Contains(envelope[2]+envelope[3], "@"):
		command = "RCPT TO:<" + envelope[2] + envelope[3] + noDomain + ">"
	case envelope != nil:
		command = "RCPT TO:<" + envelope[2] + envelope[3] + ">"
	case len(command) == len(verb) && (verb == "HELO" || verb == "EHLO"): // some appliances give no name
		command = verb + " unnamed.invalid"
	case verb == "BDAT":
		command = "TURN" // BDAT is not offered, and go-smtp answers TURN with "not implemented"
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
	// secondItem matches a second item after a path in brackets, or after a name without them.
	secondItem = regexp.MustCompile(`>.*<|>\s*[,;]\s*\S|^[^<]*[,;]\s*[^\s<][^<]*$`)
)

// namesSeveral reports whether a RCPT command has more than one recipient. To mend such a command would lose
// one of them, or join them into an address that nobody wrote.
func namesSeveral(command string) bool {
	_, argument, _ := strings.Cut(command, ":")
	argument = notAnAddress.ReplaceAllString(strings.ToLower(argument), "")
	// Some programs repeat the address as its own display name.
	addresses := slices.Compact(addressLike.FindAllString(argument, -1))
	inBrackets := argument[strings.LastIndexByte(argument, '<')+1:]
	return len(addresses) > 1 || strings.Count(inBrackets, "@") > 1 || secondItem.MatchString(argument)
}

// upgrade starts TLS. It drops whatever was sent in clear after the STARTTLS command (RFC 3207 §4.2).
func (c *conn) upgrade() error {
	_, _ = c.out.WriteString("220 2.0.0 Ready to start TLS\r\n") // Flush returns any error
	err := c.out.Flush()
	c.in.Reset(unbuffered{c})
	secured := tls.Server(c.Conn, c.startTLS)
	c.Conn = secured
	c.startTLS = nil
	c.secure = true
	c.muted = true
	if err != nil {
		return err
	}
	return secured.Handshake()
}

// Write passes go-smtp's replies to the client. go-smtp writes one line at a time.
func (c *conn) Write(line []byte) (int, error) {
	reply := line
	c.dataEnds = time.Time{}
	switch {
	case c.muted:
		reply = nil
		c.muted = false
	case bytes.HasPrefix(line, []byte("354")):
		c.dataEnds = time.Now().Add(dataTimeout)
	case string(line) == "250-CHUNKING\r\n" && c.startTLS != nil: // conn reads by lines, and so cannot take chunks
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
