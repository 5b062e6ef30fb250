package engine

import (
	"cmp"
	"context"
	"regexp"
	"slices"
	"time"

	"github.com/mailpool/mailpool/internal/store"
	"github.com/mailpool/mailpool/queue"
)

const (
	// maxSilence is how long due mail may wait, with none leaving, before that counts as an outage.
	maxSilence = 8 * time.Second
	// longWait is how long mail may wait in a queue that is moving before it is reported as late.
	longWait = 5 * time.Minute
	// sampleSize is how many of the newest waiting messages are looked at, and how many of the oldest.
	sampleSize = 20
	// severalAddresses is how many addresses must fail or be deferred before the cause is taken to be a shared one.
	severalAddresses = 3

	// reasonStalled means that nothing is leaving and no server has said why.
	reasonStalled queue.Reason = "stalled"
)

// Hold is why a model's mail is waiting.
type Hold struct {
	// Stopped means that none is getting through. Otherwise it is only late.
	Stopped bool         `json:"stopped"`
	Reason  queue.Reason `json:"reason"`
	// Isolated means that only mail to an address or two is deferred, as for a full mailbox.
	Isolated bool `json:"isolated"`
	// Example is a message that is held for this reason, if one was found.
	Example *queue.Status `json:"example"`
}

var outages = []queue.Reason{
	queue.ReasonServerDown, queue.ReasonServerThrottled, queue.ReasonLoginRefused, queue.ReasonMisconfigured,
	queue.ReasonAccountRefused,
}

// findHold works out why a model's mail is waiting. It returns nil if the mail is on its way, or is scheduled or
// paused.
func (e *Engine) findHold(ctx context.Context, model *ModelOverview, nextDue, now time.Time) (*Hold, error) {
	if model.Paused != nil || model.Orphaned || model.Oldest.IsZero() {
		return nil, nil
	}
	waiting, err := e.sampleWaiting(ctx, model)
	if err != nil {
		return nil, err
	}
	lastSent, err := e.lastSent(ctx, model, now)
	if err != nil {
		return nil, err
	}
	holdFor := func(stopped bool, matches func(queue.Status) bool) *Hold {
		i := slices.IndexFunc(waiting, matches)
		if i < 0 {
			return nil
		}
		return &Hold{Stopped: stopped, Reason: waiting[i].Reason, Example: &waiting[i]}
	}
	sinceLastSent := now.Sub(lastSent)
	oldestWait := now.Sub(model.Oldest)
	stopped := holdFor(true, func(s queue.Status) bool {
		noServerIsUp := slices.Contains(outages, s.Reason) && model.Via == ""
		// A full mailbox or greylisting is no outage: other mail has left since the first attempt, or just before.
		noneSentSinceTried := len(s.History) > 0 && s.History[0].At.After(lastSent)
		allIsDeferred := s.Reason == queue.ReasonDeferred && sinceLastSent > maxSilence && noneSentSinceTried
		return noServerIsUp || allIsDeferred
	})
	limited := holdFor(false, func(s queue.Status) bool {
		// A capped model that sends nothing is waiting for connections that others have.
		lacksConnection := s.Reason == queue.ReasonConnectionCap && model.Sending == 0
		return s.Reason == queue.ReasonRate || lacksConnection
	})
	late := holdFor(false, func(s queue.Status) bool {
		return s.State == queue.Queued && s.Reason != queue.ReasonScheduled
	})
	deferred := matching(waiting, func(s queue.Status) bool { return s.Reason == queue.ReasonDeferred })
	isolated := len(deferred) > 0 && !affectsSeveral(deferred) && !slices.ContainsFunc(deferred, blamesServer)
	othersAreLate := slices.ContainsFunc(waiting, func(s queue.Status) bool {
		excused := s.Reason == queue.ReasonDeferred || s.Reason == queue.ReasonScheduled
		return !excused && s.State == queue.Queued && now.Sub(s.DueAt) > maxSilence
	})
	overdue := oldestWait > longWait || min(sinceLastSent, oldestWait) > time.Minute
	switch {
	case stopped != nil && (!isolated || model.Via == ""):
		return stopped, nil
	case min(sinceLastSent, now.Sub(nextDue)) > maxSilence:
		return cmp.Or(limited, &Hold{Stopped: true, Reason: reasonStalled}), nil
	case isolated && !othersAreLate && (stopped != nil || overdue):
		return &Hold{Isolated: true, Reason: queue.ReasonDeferred, Example: &deferred[0]}, nil
	case late == nil && nextDue.After(now) && lastSent.Before(model.Oldest):
		// The mail is deferred, but scheduled mail has crowded it out of the sample.
		return &Hold{Stopped: true, Reason: queue.ReasonDeferred}, nil
	case overdue:
		return cmp.Or(late, &Hold{Reason: queue.ReasonBacklog}), nil
	}
	return nil, nil
}

// sampleWaiting returns the newest waiting messages, and the oldest, which scheduled mail would otherwise hide.
func (e *Engine) sampleWaiting(ctx context.Context, model *ModelOverview) ([]queue.Status, error) {
	query := Query{Models: []string{model.Name}, View: Waiting}
	newest, next, err := e.List(ctx, query, sampleSize)
	if err != nil || next == "" {
		return newest, err
	}
	query.Cursor = next
	query.Until = model.Oldest.Add(time.Millisecond)
	oldest, _, err := e.List(ctx, query, sampleSize)
	return append(newest, oldest...), err
}

func matching(messages []queue.Status, wanted func(queue.Status) bool) []queue.Status {
	return slices.DeleteFunc(slices.Clone(messages), func(s queue.Status) bool { return !wanted(s) })
}

// affectsSeveral reports whether messages have missed several different addresses. Each message counts only for the
// first address that it missed, so that neither one mail to many nor many mails to one look like an outage.
func affectsSeveral(messages []queue.Status) bool {
	addresses := map[string]bool{}
	for _, s := range messages {
		i := slices.IndexFunc(s.Recipients, store.Missed)
		if i >= 0 {
			addresses[store.Fold(s.Recipients[i].Address)] = true
		}
	}
	return len(addresses) >= severalAddresses
}

// systemStatus matches the codes of RFC 3463 for a fault of the mail system.
var systemStatus = regexp.MustCompile(`^4\.3\.\d`)

// blamesServer reports whether a message's last attempt got no reply, or one that admits to the server's own fault.
func blamesServer(s queue.Status) bool {
	if len(s.History) == 0 {
		return false
	}
	last := s.History[len(s.History)-1]
	return last.Code == 0 || systemStatus.MatchString(last.Reply)
}

// lastSent returns when a model last sent mail. It goes by the newest sent message, or by the tallies if an older
// message was sent after that one.
func (e *Engine) lastSent(ctx context.Context, model *ModelOverview, now time.Time) (at time.Time, _ error) {
	sent, _, err := e.List(ctx, Query{Models: []string{model.Name}, State: queue.Sent}, 1)
	if len(sent) > 0 {
		at = sent[0].FinishedAt
	}
	if model.lastSentStep > max(0, store.StepOf(at)) {
		at = time.Unix(min(model.lastSentStep+stepSeconds, now.Unix()), 0)
	}
	return at, err
}
