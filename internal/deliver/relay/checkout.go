package relay

import (
	"time"

	"github.com/mailpool/mailpool/internal/deliver/transport"
	"github.com/mailpool/mailpool/internal/store"
)

const (
	// turnLength is how many round trips' worth of mail a model sends before
	// it gives way to an equal. Each hand-over costs one more.
	turnLength = 10
	// headStart is how much sooner a server's top priority asks the store's
	// rate buckets again, since they serve whoever asks first.
	headStart = 50 * time.Millisecond
	// storeRetry is the wait after those could not be reached.
	storeRetry = time.Second
)

// Checkout is one worker's use of a connection. It ends with Release.
type Checkout struct {
	route   *Route
	target  *target
	skip    []string
	link    *link
	depth   int
	epoch   int
	granted *Permit // granted with the checkout; it holds room under the rates until Permit is first called
	sent    int
}

// Permit is room under every rate for one delivery. It ends with Complete or Refund.
type Permit struct {
	// Recipients is how many of the message's recipients it covers.
	Recipients int
	issued     time.Time
}

// lendLocked checks an idle connection out to a waiter.
func (t *target) lendLocked(waiter *waiter, recipients int) *Checkout {
	t.lent++
	t.checkouts++
	waiter.route.checkouts++
	t.relay.turns++
	waiter.route.lastTurn = t.relay.turns
	checkout := &Checkout{route: waiter.route, target: t, skip: waiter.Skip, link: t.takeIdleLocked(), epoch: t.epoch}
	checkout.depth = checkout.link.conn.Traits().Depth
	checkout.granted = &Permit{Recipients: recipients}
	checkout.holdLocked(1, recipients)
	return checkout
}

// Conn is the borrowed connection.
func (l *Checkout) Conn() transport.Conn { return l.link.conn }

// Server is the name of the server that it goes to.
func (l *Checkout) Server() string { return l.target.name }

// holdLocked reserves room under the rates or, given negative numbers, gives it back.
func (l *Checkout) holdLocked(messages, recipients int) {
	l.link.permits += messages
	l.route.messages.held += messages
	l.target.messages.held += messages
	l.target.recipients.held += recipients
}

func (l *Checkout) returnGrantLocked() {
	if l.granted != nil {
		l.holdLocked(-1, -l.granted.Recipients)
		l.granted = nil
	}
}

// Expanding reports whether more connections to the server are on their way.
func (l *Checkout) Expanding() bool {
	l.route.relay.mu.Lock()
	defer l.route.relay.mu.Unlock()
	return len(l.target.dialing) > 0
}

// Permit asks, without waiting for room, to send a message to that many recipients.
func (l *Checkout) Permit(recipients int) (Permit, bool) {
	l.route.relay.mu.Lock()
	defer l.route.relay.mu.Unlock()
	target := l.target
	first := l.granted != nil
	now := time.Now()
	l.returnGrantLocked()
	size := target.batchSizeLocked(recipients)
	probing := target.refusals.permanent // a refused account is probed with a single mail
	mustYield := !first && (probing || l.mustYieldLocked(now)) || l.turnOverLocked()
	if mustYield || !target.reusableLocked(l.link) {
		return Permit{}, false
	}
	if l.route.freeAtLocked().After(now) || target.freeAtLocked(size).After(now) {
		return Permit{}, false
	}
	l.holdLocked(1, size)
	l.sent++
	return Permit{Recipients: size, issued: now}, true
}

// Proceed reports whether a message whose permit was taken ahead of time may
// start now. If not, refund the permit. Only a message that starts is charged
// to the store, which gives nothing back.
func (l *Checkout) Proceed(permit Permit) bool {
	relay := l.route.relay
	relay.mu.Lock()
	ok := !l.mustYieldLocked(time.Now())
	var charges []store.Charge
	if ok && relay.shared != nil {
		charges = l.chargesLocked(permit)
	}
	relay.mu.Unlock()
	return ok && (len(charges) == 0 || l.spend(charges))
}

// mustYieldLocked reports whether the holder should stop after the current message: its server is unhealthy, a
// preferred server is back, or a higher priority waits.
func (l *Checkout) mustYieldLocked(now time.Time) bool {
	target := l.target
	if l.epoch != target.epoch || l.link.recalled || target.overCapLocked(now) {
		return true
	}
	if l.route.chooseLocked(now, l.skip, target) != target {
		return true
	}
	for _, w := range target.relay.waiters {
		if w.server == target.server && w.route.priority > l.route.priority {
			return true
		}
	}
	return false
}

// turnOverLocked reports whether the holder has had a whole turn, and a worker of equal priority is waiting.
func (l *Checkout) turnOverLocked() bool {
	if l.sent < turnLength*l.depth {
		return false
	}
	for _, w := range l.route.relay.waiters {
		if w.server == l.target.server &&
			(w.route != l.route || len(w.Skip) > 0) &&
			w.route.priority == l.route.priority {
			return true
		}
	}
	return false
}

func (l *Checkout) chargesLocked(permit Permit) (charges []store.Charge) {
	target := l.target
	linger := 2*target.latency + 50*time.Millisecond
	charges = l.route.messages.charges(charges, "model/"+l.route.model, 1, linger)
	charges = target.messages.charges(charges, "messages/"+target.name, 1, linger)
	return target.recipients.charges(charges, "recipients/"+target.name, permit.Recipients, linger)
}

// spend charges the store's rate buckets, and reports whether they had room. That makes the rates hold over restarts,
// and over all the processes that share the store.
func (l *Checkout) spend(charges []store.Charge) bool {
	relay := l.route.relay
	wait, err := relay.shared.Spend(relay.ctx, charges)
	if err != nil {
		relay.log.Warn("cannot check rates in the store", "server", l.target.name, "error", err)
		wait = storeRetry
	}
	if wait <= 0 {
		return true
	}
	relay.mu.Lock()
	defer relay.mu.Unlock()
	if l.route.priority < l.target.topPriority {
		wait += headStart
	}
	l.route.notBefore = time.Now().Add(wait)
	return false
}

// Refund gives back a permit whose message never reached the server.
func (l *Checkout) Refund(permit Permit) {
	relay := l.route.relay
	relay.mu.Lock()
	defer relay.mu.Unlock()
	l.holdLocked(-1, -permit.Recipients)
	l.sent--
	relay.arbitrateLocked()
}

// Release gives the connection back. err is what Send returned.
func (l *Checkout) Release(err error) {
	target := l.target
	now := time.Now()
	target.relay.mu.Lock()
	defer target.relay.mu.Unlock()
	defer target.relay.arbitrateLocked()
	l.returnGrantLocked()
	target.lent--
	target.checkouts--
	l.route.checkouts--
	if err == nil {
		target.keepLocked(l.link, now)
		return
	}
	target.hangUpLocked(l.link)
	if target.relay.ctx.Err() == nil {
		target.failLocked(err, l.epoch, true, now)
	}
}
