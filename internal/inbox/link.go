package inbox

import (
	"io"
	"net"
	"sync/atomic"
	"time"
)

// lingerTime is how long a closing connection waits for the client's side.
const lingerTime = 2 * time.Second

// link is a connection with a network's latency. What is written is held until
// the server wants more input, and reaches the client one round trip later, so
// a pipelined group costs one delay however many commands it has. It lies
// beneath TLS, whose handshake therefore pays too.
type link struct {
	*net.TCPConn
	inbox   *Inbox
	pending []byte
	flights chan flight   // replies that are being delayed; nil without latency
	landed  chan struct{} // closed once flights is closed, and all its replies are written
	drained chan struct{} // closed once all replies are written, and the connection is closed for writing

	// Round trips are counted in turns, which needs no clock. Input belongs to the turn after
	// the last one whose replies the client could have seen.
	turn    int64        // the turn of the latest input
	counted int64        // the last turn that was counted as a round trip
	seen    atomic.Int64 // the last turn whose replies were written
}

// flight is the replies of one turn, and the time at which they are to reach the client.
type flight struct {
	due  time.Time
	turn int64
	data []byte
}

func newLink(in *Inbox, conn *net.TCPConn) *link {
	l := &link{TCPConn: conn, inbox: in, turn: 1, drained: make(chan struct{})}
	if in.opts.RoundTrip > 0 {
		l.flights = make(chan flight, 256)
		l.landed = make(chan struct{})
		go l.writeWhenDue()
	}
	return l
}

func (l *link) Read(p []byte) (int, error) {
	l.flush()
	n, err := l.TCPConn.Read(p)
	l.turn = l.seen.Load() + 1
	return n, err
}

func (l *link) Write(p []byte) (int, error) {
	l.pending = append(l.pending, p...)
	return len(p), nil
}

func (l *link) flush() {
	if len(l.pending) == 0 {
		return
	}
	if l.turn > l.counted {
		l.counted = l.turn
		l.inbox.updateCounters(func(c *Counters) { c.RoundTrips++ })
	}
	if l.flights == nil {
		l.writeNow(flight{turn: l.turn, data: l.pending})
		l.pending = l.pending[:0]
		return
	}
	l.flights <- flight{time.Now().Add(l.inbox.opts.RoundTrip), l.turn, l.pending}
	l.pending = nil
}

// writeWhenDue writes each group of delayed replies at its time.
func (l *link) writeWhenDue() {
	defer close(l.landed)
	for f := range l.flights {
		select {
		case <-time.After(time.Until(f.due)):
			l.writeNow(f)
		case <-l.inbox.closed:
		}
	}
}

func (l *link) writeNow(f flight) {
	l.seen.Store(f.turn)
	_, _ = l.TCPConn.Write(f.data) // the next read reports a dead connection
}

// discardInput sends what is pending, then reads until the client leaves.
func (l *link) discardInput() {
	l.flush()
	_, _ = io.Copy(io.Discard, l.TCPConn)
}

// end sends the last replies and closes the connection.
func (l *link) end(how Ending) {
	defer l.Close()
	l.flush()
	if l.flights != nil {
		close(l.flights)
		<-l.landed
	}
	if how == Reset {
		_ = l.SetLinger(0)
		close(l.drained)
		return
	}
	// Closing with input unread would reset the connection.
	_ = l.CloseWrite()
	close(l.drained)
	_ = l.SetReadDeadline(time.Now().Add(lingerTime))
	l.discardInput()
}
