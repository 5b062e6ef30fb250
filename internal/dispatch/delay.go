package dispatch

import (
	"cmp"
	"context"
	"encoding/json"
	"sync"
	"time"

	"github.com/mailpool/mailpool/internal/relay"
	"github.com/mailpool/mailpool/queue"
)

// Why a message waits is worked out when it is asked for. To store it would
// take a write for every message, at each outage.

const (
	// promptly is how long mail may wait for a worker before that is worth a word.
	promptly = time.Second
	// noticeEvery is how often a notice is read, or changed.
	noticeEvery = time.Second
	// noticeLife is how long one is believed. Its writer renews it well before.
	noticeLife = 15 * time.Second
)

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

// notice is a model's delay as the process that delivers tells it, through the
// store, to those that only queue or watch.
type notice struct {
	written posting // only the sweeper uses it

	mu     sync.Mutex // guards the rest
	seen   posting
	seenAt time.Time
}

type posting struct {
	relay.Delay
	At time.Time `json:"at"`
}

func noticeName(model string) string { return "delay/" + model }

func (d *Dispatcher) publishDelays() {
	if d.store.Documents == nil {
		return
	}
	for model, value := range d.pools.Range {
		p, next := value.(*pool), posting{At: time.Now()}
		if p.busy() {
			next.Delay = p.route.Delay()
		}
		last := &p.notice.written
		age := next.At.Sub(last.At)
		if next.Delay != last.Delay && age >= noticeEvery || next.Reason != "" && age >= noticeLife/2 {
			text, _ := json.Marshal(next)                                                          // strings and a time cannot fail
			if d.store.Documents.PutDocument(d.running, noticeName(model.(string)), text) == nil { // the sweep reports a store that fails
				*last = next
			}
		}
	}
}

func (n *notice) read(d *Dispatcher, model string, now time.Time) relay.Delay {
	if d.store.Documents == nil {
		return relay.Delay{}
	}
	n.mu.Lock()
	defer n.mu.Unlock()
	if now.Sub(n.seenAt) >= noticeEvery {
		ctx, cancel := context.WithTimeout(d.alive, noticeEvery)
		defer cancel()
		text, _ := d.store.Documents.Document(ctx, noticeName(model)) // without one, a status says less
		n.seen, n.seenAt = posting{}, time.Now()
		_ = json.Unmarshal(text, &n.seen)
	}
	if now.Sub(n.seen.At) > noticeLife {
		return relay.Delay{}
	}
	return n.seen.Delay
}
