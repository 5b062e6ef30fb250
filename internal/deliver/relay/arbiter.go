package relay

import (
	"cmp"
	"context"
	"slices"
	"time"
)

// Need is what a worker asks of its route.
type Need struct {
	// Recipients is the number of recipients of the worker's first message.
	Recipients int
	// Skip names the servers that cannot carry that message. A need that skips any is not kept waiting for a pause or a
	// rate, since other mail could use its worker.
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
	relay := rt.relay
	waiter := &waiter{Need: need, route: rt, granted: make(chan *Checkout, 1)}
	relay.mu.Lock()
	relay.waiters = append(relay.waiters, waiter)
	relay.arbitrateLocked()
	relay.mu.Unlock()

	if len(waiter.granted) == 0 {
		select {
		case checkout := <-waiter.granted:
			return checkout
		case <-ctx.Done():
		case <-time.After(timeout):
		}
		relay.mu.Lock()
		defer relay.mu.Unlock()
		i := slices.Index(relay.waiters, waiter)
		if i >= 0 {
			relay.waiters = slices.Delete(relay.waiters, i, i+1)
			relay.arbitrateLocked() // it may have been holding back those behind it
			return nil
		}
	}
	return <-waiter.granted
}

// freeAtLocked returns when the server's rates have room for a message to that many recipients.
func (s *server) freeAtLocked(recipients int) time.Time {
	return later(s.messages.freeAt(1), s.recipients.freeAt(recipients))
}

// batchSizeLocked is how many of a message's recipients go in one transaction.
func (s *server) batchSizeLocked(recipients int) int {
	limit := s.config.MaxRecipients
	if limit > 0 {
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
		s.usableLocked(now) // this probes an unhealthy server, even if no mail needs it
	}
	for r.answerOneLocked(now) {
	}
	for _, s := range r.configured {
		s.probeSendersLocked(now)
	}
	for _, s := range r.servers {
		if s.wanted > 0 {
			s.dialMoreLocked(s.wanted, now)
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

// answerOneLocked answers the first waiting worker that can be answered, and reports whether there was one.
func (r *Relay) answerOneLocked(now time.Time) bool {
	for _, s := range r.servers {
		s.wanted, s.rateFull = 0, false
	}
	slices.SortStableFunc(r.waiters, byTurn)
	for i, waiter := range r.waiters {
		target, size := waiter.roomLocked(now)
		var checkout *Checkout
		switch {
		case target == nil && len(waiter.Skip) > 0: // answered with nil, as [Need.Skip] says
		case target == nil:
			continue
		case len(target.idle) == 0:
			target.wanted++
			continue
		default:
			checkout = target.lendLocked(waiter, size)
		}
		r.waiters = slices.Delete(r.waiters, i, i+1)
		waiter.granted <- checkout
		return true
	}
	return false
}

// roomLocked returns the server that would take the waiter's message now, given
// a connection, and for how many recipients. It is nil while a pause or a rate is in the way.
func (w *waiter) roomLocked(now time.Time) (_ *target, size int) {
	relay := w.route.relay
	w.server = nil
	routeFreeAt := w.route.freeAtLocked()
	if routeFreeAt.After(now) {
		relay.setAlarmLocked(routeFreeAt)
		return nil, 0
	}
	target := w.route.chooseLocked(now, w.Skip, nil)
	if target == nil {
		return nil, 0
	}
	w.server = target.server
	if target.rateFull || target.busyOnProbationLocked() {
		return nil, 0
	}
	size = target.batchSizeLocked(w.Recipients)
	at := target.freeAtLocked(size)
	if at.After(now) {
		target.rateFull = true // nobody overtakes, or a long recipient list would never fit
		relay.setAlarmLocked(at)
		return nil, 0
	}
	return target, size
}

// setAlarmLocked has the arbiter run again no later than at.
func (r *Relay) setAlarmLocked(at time.Time) {
	if !r.closed && (r.alarmAt.IsZero() || at.Before(r.alarmAt)) {
		r.alarmAt = at
		r.alarm.Reset(time.Until(at))
	}
}
