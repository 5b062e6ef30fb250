package dispatch

import (
	"cmp"
	"time"

	"github.com/mailpool/mailpool/internal/deliver/relay"
	"github.com/mailpool/mailpool/queue"
)

// Why a message waits is worked out when it is asked for. To store it would
// take a write for every message, at each outage.

// promptly is how long mail may wait for a worker before that is worth a word.
const promptly = time.Second

// Explain fills in a status's Reason and, if it waits, its Error.
func (d *Dispatcher) Explain(status queue.Status) queue.Status {
	switch {
	case status.Reason != "", status.State == queue.Sending:
	case status.State == queue.Queued:
		delay := d.delayOf(&status, time.Now())
		status.Reason, status.Error = delay.Reason, delay.Text
	default: // stored by an older version, or by a store that keeps no reason
		status.Reason = endReason(status.Recipients)
	}
	return status
}

func (d *Dispatcher) delayOf(status *queue.Status, now time.Time) (delay relay.Delay) {
	p, due := d.pool(status.Model), !status.DueAt.After(now)
	switch {
	case !due && status.Error == "":
		return relay.Delay{Reason: queue.ReasonScheduled, Text: "scheduled for " + status.DueAt.UTC().Format(time.RFC3339)}
	case p == nil:
		return relay.Delay{Reason: queue.ReasonUnknownModel, Text: "its model is not in the config"}
	case p.paused():
		return relay.Delay{Reason: queue.ReasonPaused, Text: "its model is paused"}
	case len(unfitServers(status, p.model.Load())) > 0:
		delay = p.route.Delay(unfitServers(status, p.model.Load())...)
	case !due:
		delay = p.route.Outage()
	case p.busy():
		delay = p.route.Delay()
	default: // another process may be the one that delivers
		delay = cmp.Or(p.route.Delay(), p.notice.read(d, status.Model, now))
	}
	switch {
	case delay.Reason != "":
		return delay
	case status.Error != "":
		return relay.Delay{Reason: queue.ReasonDeferred, Text: status.Error}
	case now.Sub(status.DueAt) < promptly:
		return relay.Delay{Reason: queue.ReasonBacklog}
	case p.busy():
		return relay.Delay{Reason: queue.ReasonBacklog, Text: "waiting for one of its model's workers, which are busy with earlier mail or still connecting"}
	}
	return relay.Delay{Reason: queue.ReasonBacklog, Text: "waiting for a process that delivers its model's mail to get to it"}
}

// busy reports whether any worker has mail in hand.
func (p *pool) busy() bool {
	p.mu.Lock()
	defer p.mu.Unlock()
	return int(p.idle.Load()) < p.workers
}
