package dispatch

import (
	"cmp"
	"time"

	"github.com/mailpool/mailpool/internal/deliver/relay"
	"github.com/mailpool/mailpool/internal/store"
	"github.com/mailpool/mailpool/queue"
)

// Why a message waits is worked out when it is asked for. To store it would
// take a write for every message, at each outage.

// promptly is how long mail may wait for a worker before that is worth a word.
const promptly = time.Second

// Explain returns an entry's status. If the message waits, its Reason and Error say why.
func (d *Dispatcher) Explain(e *store.Entry) queue.Status {
	if e.State == queue.Queued && e.ReplacedBy != "" { // it can no longer start, and is about to be stored as cancelled
		e = e.Copy()
		cancel(e, time.Now())
	}
	status := e.Status
	status.Kept = status.Kept && e.IsKept(time.Now())
	if status.State == queue.Queued && status.Reason == "" {
		delay := d.delayOf(e, time.Now())
		status.Reason, status.Error = delay.Reason, delay.Text
	}
	return status
}

func (d *Dispatcher) delayOf(e *store.Entry, now time.Time) (delay relay.Delay) {
	p, due := d.pool(e.Model), !e.DueAt.After(now)
	switch {
	case !due && e.Error == "":
		return relay.Delay{Reason: queue.ReasonScheduled, Text: "scheduled for " + e.DueAt.UTC().Format(time.RFC3339)}
	case p == nil:
		return relay.Delay{Reason: queue.ReasonUnknownModel, Text: "its model is not in the config"}
	case p.paused.Load():
		return relay.Delay{Reason: queue.ReasonPaused, Text: "its model is paused"}
	case due && d.StoreProblem() != "":
		return relay.Delay{Reason: queue.ReasonStoreFailing, Text: "the store cannot be written: " + d.StoreProblem()}
	case len(unfitServers(e, p.model.Load())) > 0:
		delay = p.route.Delay(unfitServers(e, p.model.Load())...)
	case !due:
		delay = p.route.Outage()
	case p.busy():
		delay = p.route.Delay()
	default: // another process may be the one that delivers
		delay = cmp.Or(p.route.Delay(), p.delayNote.read(d, e.Model, now))
	}
	switch {
	case delay.Reason != "":
		return delay
	case e.Error != "":
		return relay.Delay{Reason: queue.ReasonDeferred, Text: e.Error}
	case now.Sub(e.DueAt) < promptly:
		return relay.Delay{Reason: queue.ReasonBacklog}
	case p.busy():
		return relay.Delay{
			Reason: queue.ReasonBacklog,
			Text:   "waiting for one of its model's workers, which are busy with earlier mail or still connecting",
		}
	}
	return relay.Delay{
		Reason: queue.ReasonBacklog,
		Text:   "waiting for a process that delivers its model's mail to get to it",
	}
}

// busy reports whether any worker has mail in hand.
func (p *pool) busy() bool {
	p.mu.Lock()
	defer p.mu.Unlock()
	return int(p.idle.Load()) < p.workers
}
