package relay

import (
	"slices"
	"time"

	"github.com/mailpool/mailpool/internal/deliver/transport"
)

// Settle spends a permit, and learns from the verdicts how the server is. A
// refusal that proves to be one of a run is given the scope Account.
func (l *Checkout) Settle(p Permit, d *transport.Delivery) {
	if v := d.Verdicts[0]; v.Scope == transport.Capability && v.Code == 0 { // it was never offered
		l.Refund(p)
		return
	}
	t, now := l.target, time.Now()
	t.relay.mu.Lock()
	defer t.relay.mu.Unlock()
	l.route.messages.spend(1, now)
	t.messages.spend(1, now)
	t.recipients.spend(p.Recipients, now)
	t.latency = max(now.Sub(p.issued), t.latency*7/8)

	troubled := len(t.failures) > 0 || t.refusals.problem != ""
	l.judgeServerLocked(d, now)
	l.judgeAccountLocked(d, p, now)
	if troubled || t.refusals.problem != "" || l.epoch != t.epoch ||
		len(l.route.messages.rates)+len(t.messages.rates)+len(t.recipients.rates) > 0 {
		t.relay.arbitrateLocked()
	}
}

func accepted(v transport.Verdict) bool { return v.Outcome == transport.Accepted }

// judgeServerLocked is about the server as all its models find it.
func (l *Checkout) judgeServerLocked(d *transport.Delivery, now time.Time) {
	t, answered := l.target, false
	if l.epoch != t.epoch {
		return
	}
	for _, v := range d.Verdicts {
		if v.Scope == transport.Account && v.Outcome == transport.TryLater {
			t.midMail = false
			t.pauseLocked(transport.Throttled, v.String(), v.Wait, now)
			return
		}
		answered = answered || v.Code != 0 && v.Scope != transport.Connection
	}
	if slices.ContainsFunc(d.Verdicts, accepted) {
		t.acceptedAt = now
		t.recoverLocked()
	}
	if answered && !t.midMail {
		t.failures = nil
	}
}

// judgeAccountLocked is about whether the server takes this model's mail at all.
func (l *Checkout) judgeAccountLocked(d *transport.Delivery, p Permit, now time.Time) {
	t := l.target
	if slices.ContainsFunc(d.Verdicts, accepted) {
		t.refusals.accept(p.issued)
		return
	}
	i := slices.IndexFunc(d.Verdicts, func(v transport.Verdict) bool {
		return v.Pattern != "" || v.Scope == transport.Account && v.Outcome == transport.Refused
	})
	if i < 0 {
		return
	}
	first, who := d.Verdicts[i], d.ID
	if first.Scope == transport.Recipient {
		who = d.To[i]
	}
	if first.Scope != transport.Account &&
		(t.refusals.guilty(d.ID) || !t.refusals.suspect(first.Pattern, who, d.RetryOf)) {
		return
	}
	if begins := t.refusals.problem == ""; t.refusals.pause(first, t.firstPause, now) && begins {
		t.relay.log.Warn("server refuses a model's mail, and is paused for it",
			"server", t.name, "model", l.route.model,
			"problem", t.refusals.problem, "retry_in", t.refusals.retryAt.Sub(now).Round(time.Millisecond))
	}
	t.refusals.spared[d.ID] = true
	t.refusals.sender = ""
	if first.AtSender {
		t.refusals.sender = d.From
	}
	for i, v := range d.Verdicts {
		if v.Pattern != "" && v.Outcome == transport.Refused {
			d.Verdicts[i].Scope = transport.Account
		}
	}
}
