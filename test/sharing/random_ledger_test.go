//go:build unix

package sharing

import (
	"cmp"
	"maps"
	"sync"
	"time"
)

// request is what an actor knows of one mail that it asked for.
type request struct {
	// sandboxed and retention come from the config that it was sent with.
	sandboxed bool
	retention time.Duration
	// accepted is true if its sender was given an id. Other mail may or may not have been stored.
	accepted bool
	// cancelledAt is when a cancel of it succeeded, if one did.
	cancelledAt time.Time
}

// ledger records every request. Each mail has a recipient of its own, whose address therefore identifies
// it in statuses, in events and at the servers, even if its sender was killed before it learned the id.
type ledger struct {
	mu       sync.Mutex
	requests map[string]request // by recipient
}

// newRecipient records a mail that is about to be sent with a config, and returns the address to send it to.
func (l *ledger) newRecipient(c config) string {
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.requests == nil {
		l.requests = map[string]request{}
	}
	to := customer(len(l.requests))
	l.requests[to] = request{sandboxed: c.sandbox != "", retention: cmp.Or(c.retention, longRetention)}
	return to
}

func (l *ledger) noteAccepted(to string) {
	l.mu.Lock()
	defer l.mu.Unlock()
	r := l.requests[to]
	r.accepted = true
	l.requests[to] = r
}

func (l *ledger) noteCancelled(to string) {
	l.mu.Lock()
	defer l.mu.Unlock()
	r := l.requests[to]
	r.cancelledAt = time.Now()
	l.requests[to] = r
}

func (l *ledger) lookUp(to string) request {
	l.mu.Lock()
	defer l.mu.Unlock()
	return l.requests[to]
}

func (l *ledger) all() map[string]request {
	l.mu.Lock()
	defer l.mu.Unlock()
	return maps.Clone(l.requests)
}
