package relay

import (
	"cmp"
	"context"
	"slices"
	"time"
)

// Need is what a worker asks of its route.
type Need struct {
	// Recipients is how many its first message has.
	Recipients int
	// Skip names the servers that cannot carry that message. Such a need is not
	// kept waiting for a pause or a rate, since other mail could use its worker.
	Skip []string
}

// waiter is a worker that has mail and no connection.
type waiter struct {
	Need
	route   *Route
	server  *server // the one it waits for; nil if it waits for something else
	granted chan *Checkout
}

// Acquire waits for a connection, with room under the rates for one message.
// It returns nil if ctx ends or the timeout passes.
func (rt *Route) Acquire(ctx context.Context, need Need, timeout time.Duration) *Checkout {
	r := rt.relay
	w := &waiter{Need: need, route: rt, granted: make(chan *Checkout, 1)}
	r.mu.Lock()
	r.waiters = append(r.waiters, w)
	r.arbitrateLocked()
	r.mu.Unlock()

	if len(w.granted) == 0 {
		select {
		case checkout := <-w.granted:
			return checkout
		case <-ctx.Done():
		case <-time.After(timeout):
		}
		r.mu.Lock()
		defer r.mu.Unlock()
		if i := slices.Index(r.waiters, w); i >= 0 {
			r.waiters = slices.Delete(r.waiters, i, i+1)
			r.arbitrateLocked() // it may have been holding back those behind it
			return nil
		}
	}
	return <-w.granted
}

func (s *server) freeAtLocked(recipients int) time.Time {
	return later(s.messages.freeAt(1), s.recipients.freeAt(recipients))
}

// batchSizeLocked is how many of a message's recipients go in one transaction.
func (s *server) batchSizeLocked(recipients int) int {
	if limit := s.config.MaxRecipients; limit > 0 {
		recipients = min(recipients, limit)
	}
	for _, rate := range s.recipients.rates {
		recipients = min(recipients, rate.Count)
	}
	return recipients
}

// arbitrateLocked grants what can be granted, dials what is lacking, and sets
// the alarm for the next moment at which that may change.
func (r *Relay) arbitrateLocked() {
	if r.closed {
		return
	}
	now := time.Now()
	for _, s := range r.configured {
		s.usableLocked(now) // one that is unwell is probed, though no mail needs it
	}
	for r.answerOneLocked(now) {
	}
	for _, s := range r.configured {
		s.probeSendersLocked(now)
	}
	for _, s := range r.servers {
		if s.wanted > 0 {
			s.supplyLocked(s.wanted, now)
		}
	}
}

// byTurn orders waiters: higher priority, then the model with fewer
// connections, then the one whose last turn was longest ago.
func byTurn(a, b *waiter) int {
	return cmp.Or(
		cmp.Compare(b.route.priority, a.route.priority),
		cmp.Compare(a.route.checkouts, b.route.checkouts),
		cmp.Compare(a.route.lastTurn, b.route.lastTurn))
}

// answerOneLocked ends the wait of the first worker for whom it can, and reports whether it did.
func (r *Relay) answerOneLocked(now time.Time) bool {
	for _, s := range r.servers {
		s.wanted, s.rateFull = 0, false
	}
	slices.SortStableFunc(r.waiters, byTurn)
	for i, w := range r.waiters {
		t, size := w.roomLocked(now)
		var checkout *Checkout
		switch {
		case t == nil && len(w.Skip) > 0:
		case t == nil:
			continue
		case len(t.idle) == 0:
			t.wanted++
			continue
		default:
			checkout = t.lendLocked(w, size)
		}
		r.waiters = slices.Delete(r.waiters, i, i+1)
		w.granted <- checkout
		return true
	}
	return false
}

// roomLocked returns the server that would take the waiter's message now, given
// a connection, and for how many recipients. It is nil while a pause or a rate is in the way.
func (w *waiter) roomLocked(now time.Time) (_ *target, size int) {
	r := w.route.relay
	w.server = nil
	if at := w.route.freeAtLocked(); at.After(now) {
		r.wakeLocked(at)
		return nil, 0
	}
	t := w.route.chooseLocked(now, w.Skip, nil)
	if t == nil {
		return nil, 0
	}
	w.server = t.server
	if t.rateFull || t.onTrialLocked() {
		return nil, 0
	}
	size = t.batchSizeLocked(w.Recipients)
	if at := t.freeAtLocked(size); at.After(now) {
		t.rateFull = true // nobody overtakes, or a long recipient list would never fit
		r.wakeLocked(at)
		return nil, 0
	}
	return t, size
}

func (r *Relay) wakeLocked(at time.Time) {
	if !r.closed && (r.alarmAt.IsZero() || at.Before(r.alarmAt)) {
		r.alarmAt = at
		r.alarm.Reset(time.Until(at))
	}
}
