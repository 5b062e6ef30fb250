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

// explainAfter is how long mail may wait for a worker before its status explains the wait.
const explainAfter = time.Second

// Explain returns an entry's status. If the message waits, its Reason and Error say why.
func (d *Dispatcher) Explain(entry *store.Entry) queue.Status {
	if entry.State == queue.Queued && entry.ReplacedBy != "" {
		// It can no longer start, and is about to be stored as cancelled.
		entry = entry.Copy()
		cancel(entry, time.Now())
	}
	status := entry.Status
	status.Kept = status.Kept && entry.IsKept(time.Now())
	if status.State == queue.Queued && status.Reason == "" {
		delay := d.delayOf(entry, time.Now())
		status.Reason, status.Error = delay.Reason, delay.Text
	}
	return status
}

// delayOf works out why a queued entry has not been sent yet.
func (d *Dispatcher) delayOf(entry *store.Entry, now time.Time) (delay relay.Delay) {
	pool := d.pool(entry.Model)
	due := !entry.DueAt.After(now)
	switch {
	case !due && entry.Error == "":
		text := "scheduled for " + entry.DueAt.UTC().Format(time.RFC3339)
		return relay.Delay{Reason: queue.ReasonScheduled, Text: text}
	case pool == nil:
		return relay.Delay{Reason: queue.ReasonUnknownModel, Text: "its model is not in the config"}
	case pool.paused.Load():
		return relay.Delay{Reason: queue.ReasonPaused, Text: "its model is paused"}
	case due && d.StoreProblem() != "":
		return relay.Delay{Reason: queue.ReasonStoreFailing, Text: "the store cannot be written: " + d.StoreProblem()}
	case len(unfitServers(entry, pool.model.Load())) > 0:
		delay = pool.route.Delay(unfitServers(entry, pool.model.Load())...)
	case !due:
		delay = pool.route.Outage()
	case pool.busy():
		delay = pool.route.Delay()
	default: // another process may be the one that delivers
		delay = cmp.Or(pool.route.Delay(), pool.delayNote.read(d, entry.Model, now))
	}
	switch {
	case delay.Reason != "":
		return delay
	case entry.Error != "":
		return relay.Delay{Reason: queue.ReasonDeferred, Text: entry.Error}
	case now.Sub(entry.DueAt) < explainAfter:
		return relay.Delay{Reason: queue.ReasonBacklog}
	case pool.busy():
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

// busy reports whether any of the pool's workers is not idle.
func (p *pool) busy() bool {
	p.mu.Lock()
	defer p.mu.Unlock()
	return int(p.idle.Load()) < p.workers
}
