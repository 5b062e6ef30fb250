package smtp

import (
	"bufio"
	"context"
	"crypto/tls"
	"net"
	"net/netip"
	"os"
	"strconv"
	"strings"
	"time"

	"github.com/mailpool/mailpool/internal/deliver/transport"
	"github.com/mailpool/mailpool/internal/network/dial"
)

// dial connects, secures the connection and logs in.
func (c *conn) dial(ctx context.Context) (err error) {
	var token string
	if c.tokens != nil {
		token, err = c.tokens.Token(ctx, c.timeout, c.proxy)
		if err != nil {
			return err
		}
	}
	socket, err := dial.TCP(ctx, c.proxy, c.address, c.timeout)
	if err != nil {
		return &failure{step: stepConnect, err: err}
	}
	c.socket = socket
	c.detach = context.AfterFunc(ctx, func() { socket.Close() })
	c.use(socket)
	if err := c.open(token); err != nil {
		if c.tokens != nil && diagnose(err) == transport.LoginRefused {
			c.tokens.Forget(token)
		}
		c.detach()
		socket.Close()
		return err
	}
	c.received = make(chan received, maxOwed+2)
	c.lost = make(chan struct{})
	c.timer = time.NewTimer(c.timeout)
	if c.noWindow.Load() {
		c.resets = fails
	}
	c.listen()
	return nil
}

func (c *conn) use(stream net.Conn) {
	c.stream = stream
	c.in = bufio.NewReaderSize(stream, maxReplyLine)
}

// open takes a new connection through the greeting, TLS and the login.
func (c *conn) open(token string) error {
	if c.tls != nil && !c.startTLS {
		if err := c.handshake(); err != nil {
			return err
		}
	}
	greeting, err := c.require(stepGreeting, "")
	if err != nil {
		return err
	}
	c.session.Greeting = greeting.line()
	if err := c.hello(); err != nil {
		return err
	}
	if c.tls != nil && c.startTLS {
		if err := c.upgrade(); err != nil {
			return err
		}
	}
	if c.username != "" {
		return c.logIn(token)
	}
	return nil
}

// converse sends one line (none for the greeting) and reads the reply. It
// serves until the session is open.
func (c *conn) converse(at step, line string) (r reply, err error) {
	err = c.stream.SetDeadline(time.Now().Add(c.timeout))
	if err == nil && at != stepGreeting {
		_, err = c.stream.Write([]byte(line + "\r\n"))
	}
	if err == nil {
		r, err = readReply(c.in, c.encoding)
	}
	if err != nil {
		return reply{}, &failure{step: at, err: err}
	}
	r.step = at
	return r, nil
}

// require is converse for a step that must succeed.
func (c *conn) require(at step, line string) (reply, error) {
	reply, err := c.converse(at, line)
	if err == nil && !reply.positive() {
		return reply, refused(reply)
	}
	return reply, err
}

// hello sends EHLO, or HELO if that is refused, and records the server's extensions.
func (c *conn) hello() error {
	name := c.helo
	if name == "" {
		host, _ := os.Hostname()
		name = heloName(host, c.socket.LocalAddr().(*net.TCPAddr).AddrPort().Addr())
	}
	c.session.Extensions = nil
	r, err := c.require(stepHello, "EHLO "+name)
	if r.permanent() {
		if _, heloErr := c.require(stepHello, "HELO "+name); heloErr == nil {
			err, r = nil, reply{}
		}
	}
	if err != nil {
		return err
	}
	c.session.Extensions = strings.Split(r.text, "\n")[1:]
	c.offers = parseExtensions(c.session.Extensions)
	return nil
}

// heloName follows RFC 5321 section 4.1.4: a full name, or else an address
// literal. Gmail's relay hangs up on "localhost".
func heloName(host string, local netip.Addr) string {
	lower := strings.ToLower(host)
	isFullName := strings.Contains(lower, ".") && strings.Trim(lower, "abcdefghijklmnopqrstuvwxyz0123456789.-") == ""
	isLocal := strings.HasPrefix(lower, "localhost") ||
		strings.HasSuffix(lower, ".localdomain") || strings.HasSuffix(lower, ".local")
	if isFullName && !isLocal {
		return host
	}
	local = local.Unmap().WithZone("")
	if local.Is6() {
		return "[IPv6:" + local.String() + "]"
	}
	return "[" + local.String() + "]"
}

func (c *conn) upgrade() error {
	if !c.offers.startTLS {
		return &failure{step: stepStartTLS, err: errNoStartTLS}
	}
	if _, err := c.require(stepStartTLS, "STARTTLS"); err != nil {
		return err
	}
	if err := c.handshake(); err != nil {
		return err
	}
	return c.hello()
}

// handshake starts a new reader, so nothing sent in clear is ever read as if
// it had come through TLS (RFC 3207 section 4.2).
func (c *conn) handshake() error {
	secured := tls.Client(c.socket, c.tls)
	err := secured.SetDeadline(time.Now().Add(c.timeout))
	if err == nil {
		err = secured.Handshake()
	}
	if err != nil {
		return &failure{step: stepTLS, err: err}
	}
	state := secured.ConnectionState()
	c.session.TLS = tls.VersionName(state.Version) + ", " + tls.CipherSuiteName(state.CipherSuite)
	c.use(secured)
	return nil
}

// extensions are the parts of an EHLO reply that this client acts on.
type extensions struct {
	startTLS, pipelining, chunking, eightBit, utf8, size bool

	maxSize    int
	mechanisms []string
}

func parseExtensions(lines []string) extensions {
	var offers extensions
	for _, line := range lines {
		// Old servers write "AUTH=LOGIN".
		words := strings.Fields(strings.Replace(strings.ToUpper(line), "AUTH=", "AUTH ", 1))
		if len(words) == 0 {
			continue
		}
		switch words[0] {
		case "STARTTLS":
			offers.startTLS = true
		case "PIPELINING":
			offers.pipelining = true
		case "CHUNKING":
			offers.chunking = true
		case "8BITMIME":
			offers.eightBit = true
		case "SMTPUTF8":
			offers.utf8 = true
		case "AUTH":
			offers.mechanisms = append(offers.mechanisms, words[1:]...)
		case "SIZE":
			offers.size = true
			offers.maxSize, _ = strconv.Atoi(words[len(words)-1]) // no number is no limit
		}
	}
	return offers
}
