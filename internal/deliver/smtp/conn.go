package smtp

import (
	"bufio"
	"io"
	"net"
	"runtime"
	"sync/atomic"
	"time"

	"github.com/mailpool/mailpool/internal/deliver/transport"
)

const (
	// maxOwed is the most replies that may be outstanding. The listener has
	// room for them all, so a server is never stuck writing while we are.
	maxOwed = 1100
	// writeSlice is how much must leave within one time-out.
	writeSlice = 64 << 10
	// keepBuffer is the largest write buffer that is kept for the next group.
	keepBuffer = 1 << 20
	// contentTimeouts multiplies the time-out for the reply to a message's
	// end, as giving up there risks a duplicate (RFC 5321 section 4.5.3.2.6).
	contentTimeouts = 10
	// closeTimeout is how long a server gets to close its side.
	closeTimeout = 500 * time.Millisecond
)

// conn is an open session. One goroutine at a time may use it.
type conn struct {
	*server
	socket  *net.TCPConn
	stream  net.Conn // socket, or TLS over it
	in      *bufio.Reader
	detach  func() bool
	session transport.Session
	offers  extensions

	// listener is closed when the listening goroutine has stopped, and is nil when there is none.
	listener chan struct{}
	// These four are shared with that goroutine.
	received    chan received
	owed        atomic.Int32 // replies that the server has yet to give
	lostBecause atomic.Pointer[error]
	lost        chan struct{}

	out          []byte
	timer        *time.Timer
	feed         transport.Feed // during Send
	broken       error          // why the connection cannot be used again
	ending       *failure       // a refusal after which no more mail is to start on it
	hangUpNotice *failure       // the latest reply, if it was one that announces a hang-up
	answered     bool           // the server has replied to a transaction
	proven       bool           // one such reply was a verdict on the mail, and not on the session
	excused      bool           // one mail caused the connection's end, so it does not count against the server
	inFlight     []*transaction // the transactions of a window that await their replies, oldest first
	resets       tristate       // whether the server honours RSET
	justReset    bool
	idleSince    time.Time

	// lastSender is the sender of the last mail accepted. firstRefused is the id of that sender's first
	// mail to be refused since then.
	lastSender, firstRefused string
}

type tristate int8

const (
	untried tristate = iota
	works
	fails
)

// flush writes the buffered commands, which call for that many replies, and
// returns how many bytes left.
func (c *conn) flush(at step, replies int) (written int, err error) {
	out := c.out
	c.out = out[:0]
	if cap(out) > keepBuffer {
		c.out = nil
	}
	if len(out) > writeSlice {
		c.feed.Overlap() // earlier outcomes should not wait for a long upload
	}
	if err := c.hungUp(at); err != nil {
		return 0, err
	}
	c.owed.Add(int32(replies))
	if replies > unattendedReplies {
		c.listen()
	}
	for written < len(out) && err == nil {
		err = c.stream.SetWriteDeadline(time.Now().Add(c.timeout))
		if err == nil {
			var n int
			n, err = c.stream.Write(out[written:min(written+writeSlice, len(out))])
			written += n
		}
	}
	if err != nil {
		return written, &failure{step: at, err: err}
	}
	c.feed.Overlap() // however soon the replies come, or outcomes could pile up unstored
	// Yielding wakes an idle processor to poll the network. Without it, the other connections' replies
	// can lie unread for as long as this one has mail to compose.
	runtime.Gosched()
	return written, nil
}

// await returns the next reply. A 421 comes with an error, unless whole messages
// are in flight behind it: the server should close now, but Exim reads on, and
// only its replies can tell what became of them.
func (c *conn) await(at step) (reply, error) {
	if !c.repliesReady(1) {
		c.feed.Overlap()
	}
	r, err := c.receive(c.replyTimeout(at))
	if err != nil {
		if c.hangUpNotice != nil && closedByServer(err) {
			return reply{}, c.hangUpNotice
		}
		return reply{}, &failure{step: at, err: err}
	}
	if c.hangUpNotice != nil && c.hangUpNotice.reply.code == codeClosing {
		c.readsOn.Store(true)
	}
	r.step = at
	c.hangUpNotice = nil
	if r.refusal() && (r.code == codeClosing || at == stepReset || r.wording().has(tooManyErrors)) {
		c.hangUpNotice = refused(r)
	}
	if r.code == codeClosing {
		c.ending = c.hangUpNotice
		if len(c.inFlight) == 0 {
			return r, c.ending
		}
	}
	return r, nil
}

func (c *conn) replyTimeout(at step) time.Duration {
	switch {
	case c.broken != nil:
		return min(closeTimeout, c.timeout) // only the announcement of a hang-up can still come
	case at == stepContent:
		return contentTimeouts * c.timeout
	}
	return c.timeout
}

// command sends one line and waits for its reply.
func (c *conn) command(at step, line string) (reply, error) {
	c.out = append(append(c.out, line...), "\r\n"...)
	return c.exchange(at)
}

// exchange sends the one buffered command and waits for its reply.
func (c *conn) exchange(at step) (reply, error) {
	if _, err := c.flush(at, 1); err != nil {
		return reply{}, err
	}
	return c.await(at)
}

// Close ends the session. It gives the server a moment to close first, so that
// one which counts connections has let go of this one before the next is made.
func (c *conn) Close() {
	defer c.detach()
	defer c.socket.Close()
	c.timer.Stop()
	_ = c.socket.SetDeadline(time.Now().Add(min(closeTimeout, c.timeout)))
	if c.broken == nil && c.hungUp("") == nil {
		c.owed.Add(1)
		_, _ = io.WriteString(c.stream, "QUIT\r\n") // nothing depends on how it goes
	} else {
		_ = c.socket.CloseWrite()
	}
	if c.listener != nil {
		<-c.listener
	}
	_, _ = io.Copy(io.Discard, c.socket)
}
