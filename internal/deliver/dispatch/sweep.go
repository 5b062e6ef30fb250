package dispatch

import (
	"errors"
	"slices"
	"time"

	"github.com/mailpool/mailpool/internal/config"
	"github.com/mailpool/mailpool/internal/store"
	"github.com/mailpool/mailpool/queue"
)

const (
	sweepEvery = 500 * time.Millisecond
	// commandPrunesEvery is longer, since pruning is only a command's side job.
	commandPrunesEvery = 5 * time.Second
)

// sweepAsService runs until shutdown. It prunes, recovers abandoned mail, ends expired mail and
// writes the service's notes.
func (d *Dispatcher) sweepAsService() {
	reporter := newReporter(d)
	d.sweepUntilStopped(func() error {
		defer reporter.report()
		return errors.Join(d.store.Prune(d.running), d.recoverAbandoned(d.sweepsModel), d.expire())
	})
}

// sweepAsCommand prunes, and otherwise sweeps only the mail that the command awaits.
func (d *Dispatcher) sweepAsCommand() {
	isOurs := func(e *store.Entry) bool { return !d.leavesToOthers(e.Model) && !d.isForeign(e) }
	var prunedAt time.Time
	d.sweepUntilStopped(func() (err error) {
		if time.Since(prunedAt) >= commandPrunesEvery {
			// Close waits for this. On a site with no service, nothing else may ever prune.
			err = d.store.Prune(d.alive)
			prunedAt = time.Now()
		}
		now := time.Now()
		d.endUndeliverable(d.awaited.matching(func(e *store.Entry) bool {
			return e.State == queue.Queued && overdue(e, now) && isOurs(e)
		}))
		sending := d.awaited.matching(func(e *store.Entry) bool { return e.State == queue.Sending && isOurs(e) })
		if len(sending) == 0 {
			return err
		}
		return errors.Join(err, d.recoverAbandoned(func(abandoned *store.Entry) bool {
			return slices.ContainsFunc(sending, func(e *store.Entry) bool { return e.ID == abandoned.ID })
		}))
	})
}

// sweepUntilStopped calls sweep every sweepEvery, and logs only the first of a series of failures.
func (d *Dispatcher) sweepUntilStopped(sweep func() error) {
	for failing := false; ; {
		var err error
		_ = d.catchPanic("the sweeper", func() { err = sweep() })
		if err != nil && !failing && d.running.Err() == nil {
			d.log.Error("cannot sweep the queue", "error", err)
		}
		failing = err != nil
		if !sleep(d.running, sweepEvery) {
			return
		}
	}
}

// sweepsModel reports whether this service is the one to sweep an entry. Any service sweeps the mail of a model that no
// running service has, or that mail would never expire.
func (d *Dispatcher) sweepsModel(e *store.Entry) bool { return !d.belongsToOtherService(e.Model) }

func (d *Dispatcher) belongsToOtherService(model string) bool {
	if d.Has(model) {
		return d.leavesToOthers(model)
	}
	return d.Peers().Serves(model)
}

func (d *Dispatcher) expire() error {
	var othersModels []string
	for _, other := range d.Peers().Others {
		for model := range other.Models {
			if d.belongsToOtherService(model) {
				othersModels = append(othersModels, model)
			}
		}
	}
	for d.running.Err() == nil {
		expired, err := d.store.Expired(d.running, othersModels)
		if err != nil {
			return err
		}
		if d.endUndeliverable(expired) < store.SweepBatch/2 {
			break
		}
	}
	return nil
}

// endUndeliverable ends those of some entries that are damaged, replaced or expired, and returns how many.
func (d *Dispatcher) endUndeliverable(entries []*store.Entry) int {
	entries = slices.DeleteFunc(entries, func(e *store.Entry) bool { return !d.endIfUndeliverable(e) })
	if len(entries) == 0 {
		return 0
	}
	return len(entries) - len(d.record(entries...))
}

// endIfUndeliverable ends an entry that is damaged, replaced or expired, and reports whether it did.
func (d *Dispatcher) endIfUndeliverable(entry *store.Entry) bool {
	now := time.Now()
	switch {
	case entry.Reason == queue.ReasonDamaged:
		end(entry, queue.Failed, entry.Reason, entry.Error, now)
	case entry.ReplacedBy != "":
		cancel(entry, now)
	case overdue(entry, now):
		end(entry, queue.Expired, queue.ReasonExpired, d.withDelayCause("expired before it could be sent", entry), now)
	default:
		return false
	}
	return true
}

// withDelayCause appends to text the cause of the entry's delay, if there is one.
func (d *Dispatcher) withDelayCause(text string, entry *store.Entry) string {
	delay := d.delayOf(entry, time.Now())
	// The account's refusal may have been of other mail, and may be older than this entry's own error.
	if delay.Reason == queue.ReasonAccountRefused && entry.Error != "" {
		return text + ": " + entry.Error
	}
	if delay.Text != "" {
		return text + ": " + delay.Text
	}
	return text
}

// recoverAbandoned requeues or ends the mail that was being sent by a process which has since died or been evicted.
func (d *Dispatcher) recoverAbandoned(isOurs func(*store.Entry) bool) error {
	// A process that has itself been evicted would find its own mail here.
	_, member := d.term()
	if d.shared == nil || !member {
		return nil
	}
	abandoned, err := d.shared.Abandoned(d.running)
	abandoned = slices.DeleteFunc(abandoned, func(e *store.Entry) bool { return !isOurs(e) || !d.recoverEntry(e) })
	if len(abandoned) > 0 {
		d.record(abandoned...)
	}
	return err
}

// recoverEntry requeues or ends one abandoned entry in memory, and reports whether it did. If this process lacks the
// entry's model, it leaves the entry to a process that has it, until the entry expires.
func (d *Dispatcher) recoverEntry(entry *store.Entry) bool {
	if entry.Reason == queue.ReasonDamaged {
		return d.endIfUndeliverable(entry)
	}
	now := time.Now()
	model := &Model{Model: config.Model{InDoubt: config.InDoubtStop}}
	p := d.pool(entry.Model)
	if p != nil {
		model = p.model.Load()
	} else if !overdue(entry, now) {
		return false
	}
	if entry.Composing {
		recoverComposing(entry, now)
		return true
	}
	entry.MaybeDuplicate = true
	entry.Error = lostReplyPrefix + "the process stopped"
	for i := range entry.Recipients {
		recipient := &entry.Recipients[i]
		if recipient.State == queue.Sending {
			recipient.Code, recipient.Reply = 0, entry.Error
			markInDoubt(recipient, model)
		}
	}
	appendHistory(entry, queue.Attempt{At: now, Server: entry.Server, Reply: entry.Error})
	endIfComplete(entry, now)
	d.log.Warn("recovered mail that was being sent", "id", entry.ID, "model", entry.Model, "state", entry.State)
	return true
}
