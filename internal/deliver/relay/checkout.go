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
	granted *Permit // came with the checkout, and keeps its room until the first is asked for
	sent    int
}

// Permit is room under every rate for one delivery. It ends with Settle or Refund.
type Permit struct {
	// Recipients is how many of the message's recipients it covers.
	Recipients int
	issued     time.Time
}

func (t *target) lendLocked(w *waiter, recipients int) *Checkout {
	t.lent++
	t.checkouts++
	w.route.checkouts++
	t.relay.turns++
	w.route.lastTurn = t.relay.turns
	l := &Checkout{route: w.route, target: t, skip: w.Skip, link: t.takeIdleLocked(), epoch: t.epoch}
	l.depth, l.granted = l.link.conn.Traits().Depth, &Permit{Recipients: recipients}
	l.holdLocked(1, recipients)
	return l
}

// Conn is the borrowed connection.
func (l *Checkout) Conn() transport.Conn { return l.link.conn }

// Server is the name of the server that it goes to.
func (l *Checkout) Server() string { return l.target.name }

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
	t, first, now := l.target, l.granted != nil, time.Now()
	l.returnGrantLocked()
	size := t.batchSizeLocked(recipients)
	probing := t.refusals.forGood // with one mail
	if !first && (probing || l.outrankedLocked(now)) || l.turnOverLocked() || !t.fitLocked(l.link) ||
		l.route.freeAtLocked().After(now) || t.freeAtLocked(size).After(now) {
		return Permit{}, false
	}
	l.holdLocked(1, size)
	l.sent++
	return Permit{Recipients: size, issued: now}, true
}

// Proceed reports whether a message whose permit was taken ahead of time may
// start now. If not, refund the permit. Only a message that starts is charged
// to the store, which gives nothing back.
func (l *Checkout) Proceed(p Permit) bool {
	r := l.route.relay
	r.mu.Lock()
	ok := !l.outrankedLocked(time.Now())
	var charges []store.Charge
	if ok && r.shared != nil {
		charges = l.chargesLocked(p)
	}
	r.mu.Unlock()
	return ok && (len(charges) == 0 || l.spend(charges))
}

// outrankedLocked reports whether the holder should stop after the current
// message: its server is unwell, a better one is back, or a higher priority waits.
func (l *Checkout) outrankedLocked(now time.Time) bool {
	t := l.target
	if l.epoch != t.epoch || l.link.recalled || t.overCapLocked(now) || l.route.chooseLocked(now, l.skip, t) != t {
		return true
	}
	for _, w := range t.relay.waiters {
		if w.server == t.server && w.route.priority > l.route.priority {
			return true
		}
	}
	return false
}

// turnOverLocked reports whether an equal has waited for a whole turn.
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

func (l *Checkout) chargesLocked(p Permit) (charges []store.Charge) {
	t := l.target
	linger := 2*t.latency + 50*time.Millisecond
	charges = l.route.messages.charges(charges, "model/"+l.route.model, 1, linger)
	charges = t.messages.charges(charges, "messages/"+t.name, 1, linger)
	return t.recipients.charges(charges, "recipients/"+t.name, p.Recipients, linger)
}

// spend makes the rates hold over restarts and over all the processes that share the store.
func (l *Checkout) spend(charges []store.Charge) bool {
	r := l.route.relay
	wait, err := r.shared.Spend(r.ctx, charges)
	if err != nil {
		r.log.Warn("cannot check rates in the store", "server", l.target.name, "error", err)
		wait = storeRetry
	}
	if wait <= 0 {
		return true
	}
	r.mu.Lock()
	defer r.mu.Unlock()
	if l.route.priority < l.target.topPriority {
		wait += headStart
	}
	l.route.notBefore = time.Now().Add(wait)
	return false
}

// Refund gives back a permit whose message never reached the server.
func (l *Checkout) Refund(p Permit) {
	r := l.route.relay
	r.mu.Lock()
	defer r.mu.Unlock()
	l.holdLocked(-1, -p.Recipients)
	l.sent--
	r.arbitrateLocked()
}

// Release gives the connection back. err is what Send returned.
func (l *Checkout) Release(err error) {
	t, now := l.target, time.Now()
	t.relay.mu.Lock()
	defer t.relay.mu.Unlock()
	defer t.relay.arbitrateLocked()
	l.returnGrantLocked()
	t.lent--
	t.checkouts--
	l.route.checkouts--
	if err == nil {
		t.keepLocked(l.link, now)
		return
	}
	t.hangUpLocked(l.link)
	if t.relay.ctx.Err() == nil {
		t.failLocked(err, l.epoch, true, now)
	}
}
