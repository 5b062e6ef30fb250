package engine

import (
	"cmp"
	"context"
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

	// reasonStalled is for when nothing leaves and no server has said why.
	reasonStalled queue.Reason = "stalled"
)

// Hold is why a model's mail is waiting.
type Hold struct {
	// Stopped means that none is getting through. Otherwise it is only late.
	Stopped bool         `json:"stopped"`
	Reason  queue.Reason `json:"reason"`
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
	waiting, _, err := e.List(ctx, Query{Models: []string{m.Name}, View: Waiting}, sample)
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
	switch {
	case stopped != nil:
		return stopped, nil
	case min(quiet, now.Sub(nextDue)) > silence:
		return cmp.Or(limited, &Hold{Stopped: true, Reason: reasonStalled}), nil
	case late == nil && nextDue.After(now) && lastSent.Before(m.Oldest): // scheduled mail hides it from the sample
		return &Hold{Stopped: true, Reason: queue.ReasonDeferred}, nil
	case waited > longWait || min(quiet, waited) > time.Minute:
		return cmp.Or(late, &Hold{Reason: queue.ReasonBacklog}), nil
	}
	return nil, nil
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
