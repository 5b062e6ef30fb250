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
	// silence is how long due mail may wait, with none leaving, before that is an outage.
	silence = 8 * time.Second
	// longWait is when a queue that moves is still worth a word.
	longWait = 5 * time.Minute
	// sample is how many of the newest waiting messages are looked at.
	sample = 20
	// severalAddresses is how many must fail or be deferred before the fault is taken to be more than their own.
	severalAddresses = 3

	// reasonStalled is for when nothing leaves and no server has said why.
	reasonStalled queue.Reason = "stalled"
)

// Hold is why a model's mail is waiting.
type Hold struct {
	// Stopped means that none is getting through. Otherwise it is only late.
	Stopped bool         `json:"stopped"`
	Reason  queue.Reason `json:"reason"`
	// Isolated means that only mail to an address or two is deferred, as for a full mailbox.
	Isolated bool `json:"isolated"`
	// Example is a message that is so held, if one was found.
	Example *queue.Status `json:"example"`
}

var outages = []queue.Reason{
	queue.ReasonServerDown, queue.ReasonServerThrottled, queue.ReasonLoginRefused, queue.ReasonMisconfigured,
	queue.ReasonAccountRefused,
}

// hold returns nil if the mail is on its way, or waits as it was told to.
func (e *Engine) hold(ctx context.Context, m *ModelOverview, nextDue, now time.Time) (*Hold, error) {
	if m.Paused != nil || m.Orphaned || m.Oldest.IsZero() {
		return nil, nil
	}
	waiting, err := e.sampleWaiting(ctx, m)
	if err != nil {
		return nil, err
	}
	lastSent, err := e.lastSent(ctx, m, now)
	if err != nil {
		return nil, err
	}
	held := func(stopped bool, such func(queue.Status) bool) *Hold {
		if i := slices.IndexFunc(waiting, such); i >= 0 {
			return &Hold{Stopped: stopped, Reason: waiting[i].Reason, Example: &waiting[i]}
		}
		return nil
	}
	quiet, waited := now.Sub(lastSent), now.Sub(m.Oldest)
	// A full mailbox or a greylisting is no outage: other mail has left since it was first tried, or just before.
	stopped := held(true, func(s queue.Status) bool {
		return slices.Contains(outages, s.Reason) && m.Via == "" ||
			s.Reason == queue.ReasonDeferred && quiet > silence && len(s.History) > 0 && s.History[0].At.After(lastSent)
	})
	limited := held(false, func(s queue.Status) bool {
		// A capped model that sends nothing is waiting for connections that others have.
		return s.Reason == queue.ReasonRate || s.Reason == queue.ReasonConnectionCap && m.Sending == 0
	})
	late := held(false, func(s queue.Status) bool {
		return s.State == queue.Queued && s.Reason != queue.ReasonScheduled
	})
	deferred := matching(waiting, func(s queue.Status) bool { return s.Reason == queue.ReasonDeferred })
	isolated := len(deferred) > 0 && !affectsSeveral(deferred) && !slices.ContainsFunc(deferred, blamesServer)
	othersAreLate := slices.ContainsFunc(waiting, func(s queue.Status) bool {
		excused := s.Reason == queue.ReasonDeferred || s.Reason == queue.ReasonScheduled
		return !excused && s.State == queue.Queued && now.Sub(s.DueAt) > silence
	})
	overdue := waited > longWait || min(quiet, waited) > time.Minute
	switch {
	case stopped != nil && (!isolated || m.Via == ""):
		return stopped, nil
	case min(quiet, now.Sub(nextDue)) > silence:
		return cmp.Or(limited, &Hold{Stopped: true, Reason: reasonStalled}), nil
	case isolated && !othersAreLate && (stopped != nil || overdue):
		return &Hold{Isolated: true, Reason: queue.ReasonDeferred, Example: &deferred[0]}, nil
	case late == nil && nextDue.After(now) && lastSent.Before(m.Oldest): // scheduled mail hides it from the sample
		return &Hold{Stopped: true, Reason: queue.ReasonDeferred}, nil
	case overdue:
		return cmp.Or(late, &Hold{Reason: queue.ReasonBacklog}), nil
	}
	return nil, nil
}

// sampleWaiting returns the newest waiting messages, and the oldest, which scheduled mail would otherwise hide.
func (e *Engine) sampleWaiting(ctx context.Context, m *ModelOverview) ([]queue.Status, error) {
	query := Query{Models: []string{m.Name}, View: Waiting}
	newest, next, err := e.List(ctx, query, sample)
	if err != nil || next == "" {
		return newest, err
	}
	query.Cursor = next
	query.Until = m.Oldest.Add(time.Millisecond)
	oldest, _, err := e.List(ctx, query, sample)
	return append(newest, oldest...), err
}

func matching(messages []queue.Status, wanted func(queue.Status) bool) []queue.Status {
	return slices.DeleteFunc(slices.Clone(messages), func(s queue.Status) bool { return !wanted(s) })
}

// affectsSeveral counts each message by the first address that it has missed, so that
// neither one mail to many nor many mails to one look like an outage.
func affectsSeveral(messages []queue.Status) bool {
	addresses := map[string]bool{}
	for _, s := range messages {
		if i := slices.IndexFunc(s.Recipients, store.Missed); i >= 0 {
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

// lastSent goes by the newest sent message, or by the tallies if an older one was sent after it.
func (e *Engine) lastSent(ctx context.Context, m *ModelOverview, now time.Time) (at time.Time, _ error) {
	sent, _, err := e.List(ctx, Query{Models: []string{m.Name}, State: queue.Sent}, 1)
	if len(sent) > 0 {
		at = sent[0].FinishedAt
	}
	if m.lastSentStep > max(0, store.StepOf(at)) {
		at = time.Unix(min(m.lastSentStep+stepSeconds, now.Unix()), 0)
	}
	return at, err
}
