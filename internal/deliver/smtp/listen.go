package smtp

import (
	"os"
	"time"
)

// Replies are read by whoever waits for them, which spares two goroutine switches a message. A listener goroutine reads
// them when nobody is waiting: while the connection is idle, and while a group of commands is being written whose
// replies could fill the socket and so stop the server from reading.

// unattendedReplies is the most replies that are sure to fit the sockets' buffers while nobody reads.
const unattendedReplies = 16

// received is a reply from the listener, or why there will be no more.
type received struct {
	reply reply
	err   error
	last  bool // the listener has stopped
}

// listen starts a listener, which reads up to the last reply that is owed now or will be owed next. On a windowed
// connection, where more may always be owed, it keeps running.
func (c *conn) listen() {
	if c.listener != nil {
		return
	}
	stopped := make(chan struct{})
	stay := c.depth() > 1
	c.listener = stopped
	_ = c.stream.SetReadDeadline(time.Time{}) // a closed socket fails the read too
	go func() {
		defer close(stopped)
		for last := false; !last; {
			r, owed, err := c.read()
			last = err != nil || owed == 0 && !stay
			c.received <- received{r, err, last}
		}
	}()
}

// read takes the next reply off the wire, and says how many more are owed.
func (c *conn) read() (r reply, owed int32, err error) {
	if err := c.lostBecause.Load(); err != nil {
		return reply{}, 0, *err
	}
	r, err = readReply(c.in, c.encoding)
	if err == nil {
		owed = c.owed.Add(-1)
		if owed < 0 {
			r, err = reply{}, errUnasked
		}
	}
	if err != nil {
		c.lose(err)
	} else if owed == 0 && c.in.Buffered() > 0 {
		c.lose(errUnasked) // whoever gets the last reply must already know if more follows it
	}
	return r, owed, err
}

// lose records why nothing more can be read from the connection.
func (c *conn) lose(err error) {
	c.lostBecause.Store(&err)
	close(c.lost)
}

// Lost is closed once the server has hung up or spoken out of turn.
func (c *conn) Lost() <-chan struct{} { return c.lost }

// hungUp returns an error if there is no point in writing more.
func (c *conn) hungUp(at step) error {
	if err := c.lostBecause.Load(); err != nil {
		return &failure{step: at, err: *err}
	}
	return nil
}

// repliesReady reports whether n replies can be had without waiting. Without a listener to count them, any buffered
// input is taken to be enough.
func (c *conn) repliesReady(n int) bool {
	if c.listener == nil {
		return c.in.Buffered() > 0
	}
	return len(c.received) >= n
}

// receive returns the next reply, whoever reads it.
func (c *conn) receive(timeout time.Duration) (reply, error) {
	if c.listener == nil {
		if c.in.Buffered() == 0 { // or else the deadline of the read that brought it will do
			_ = c.stream.SetReadDeadline(time.Now().Add(timeout)) // a closed socket fails the read too
		}
		r, _, err := c.read()
		return r, err
	}
	var next received
	select {
	case next = <-c.received:
	default:
		c.timer.Reset(timeout)
		select {
		case next = <-c.received:
		case <-c.timer.C:
			return reply{}, os.ErrDeadlineExceeded
		}
	}
	if next.last {
		c.listener = nil
	}
	return next.reply, next.err
}
