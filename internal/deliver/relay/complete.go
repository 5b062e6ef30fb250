package relay

import (
	"slices"
	"time"

	"github.com/mailpool/mailpool/internal/deliver/transport"
)

// Complete spends a permit, and updates the server's health from the verdicts. A refusal that proves to be one of a
// series is given the scope Account.
func (l *Checkout) Complete(permit Permit, delivery *transport.Delivery) {
	v := delivery.Verdicts[0]
	if v.Scope == transport.Capability && v.Code == 0 { // it was never offered
		l.Refund(permit)
		return
	}
	target := l.target
	now := time.Now()
	target.relay.mu.Lock()
	defer target.relay.mu.Unlock()
	l.route.messages.spend(1, now)
	target.messages.spend(1, now)
	target.recipients.spend(permit.Recipients, now)
	target.latency = max(now.Sub(permit.issued), target.latency*7/8)

	troubled := len(target.failures) > 0 || target.refusals.problem != ""
	l.updateHealthLocked(delivery, now)
	l.updateRefusalsLocked(delivery, permit, now)
	hasRates := len(l.route.messages.rates)+len(target.messages.rates)+len(target.recipients.rates) > 0
	if troubled || target.refusals.problem != "" || l.epoch != target.epoch || hasRates {
		target.relay.arbitrateLocked()
	}
}

func accepted(v transport.Verdict) bool { return v.Outcome == transport.Accepted }

// updateHealthLocked applies what the verdicts show about the server as a whole, for all its models.
func (l *Checkout) updateHealthLocked(delivery *transport.Delivery, now time.Time) {
	target := l.target
	answered := false
	if l.epoch != target.epoch {
		return
	}
	for _, verdict := range delivery.Verdicts {
		if verdict.Scope == transport.Account && verdict.Outcome == transport.TryLater {
			target.midMail = false
			target.pauseLocked(transport.Throttled, verdict.String(), verdict.Wait, now)
			return
		}
		answered = answered || verdict.Code != 0 && verdict.Scope != transport.Connection
	}
	if slices.ContainsFunc(delivery.Verdicts, accepted) {
		target.acceptedAt = now
		target.recoverLocked()
	}
	if answered && !target.midMail {
		target.failures = nil
	}
}

// updateRefusalsLocked applies what the verdicts show about whether the server takes this model's mail at all.
func (l *Checkout) updateRefusalsLocked(delivery *transport.Delivery, p Permit, now time.Time) {
	target := l.target
	if slices.ContainsFunc(delivery.Verdicts, accepted) {
		target.refusals.accept(p.issued)
		return
	}
	i := slices.IndexFunc(delivery.Verdicts, func(v transport.Verdict) bool {
		return v.Pattern != "" || v.Scope == transport.Account && v.Outcome == transport.Refused
	})
	if i < 0 {
		return
	}
	first := delivery.Verdicts[i]
	who := delivery.ID
	if first.Scope == transport.Recipient {
		who = delivery.To[i]
	}
	if first.Scope != transport.Account {
		if target.refusals.refusedAgainAfterPause(delivery.ID) {
			return
		}
		accountSuspected := target.refusals.suspect(first.Pattern, who, delivery.RetryOf)
		if !accountSuspected {
			return
		}
	}
	begins := target.refusals.problem == ""
	paused := target.refusals.pause(first, target.firstPause, now)
	if paused && begins {
		target.relay.log.Warn("server refuses a model's mail, and is paused for it",
			"server", target.name, "model", l.route.model,
			"problem", target.refusals.problem, "retry_in", target.refusals.retryAt.Sub(now).Round(time.Millisecond))
	}
	target.refusals.spared[delivery.ID] = true
	target.refusals.sender = ""
	if first.AtSender {
		target.refusals.sender = delivery.From
	}
	for i, v := range delivery.Verdicts {
		if v.Pattern != "" && v.Outcome == transport.Refused {
			delivery.Verdicts[i].Scope = transport.Account
		}
	}
}
