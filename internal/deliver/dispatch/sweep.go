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

// sweepAsService prunes, deals with the mail that cannot go on by itself, and tells the others how things stand.
func (d *Dispatcher) sweepAsService() {
	reporter := newReporter(d)
	d.sweepUntilStopped(func() error {
		defer reporter.report()
		return errors.Join(d.store.Prune(d.running), d.recoverAbandoned(d.sweepsModel), d.expire())
	})
}

// sweepAsCommand touches no mail but its own, apart from pruning.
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
		d.endHopeless(d.awaited.matching(func(e *store.Entry) bool {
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

func (d *Dispatcher) sweepUntilStopped(sweep func() error) {
	for failing := false; ; {
		var err error
		_ = d.guard("the sweeper", func() { err = sweep() })
		if err != nil && !failing && d.running.Err() == nil {
			d.log.Error("cannot sweep the queue", "error", err)
		}
		failing = err != nil
		if !sleep(d.running, sweepEvery) {
			return
		}
	}
}

// sweepsModel reports whether it is for this service to look after an entry. Mail
// of a model that no running service has is anyone's, or it would never expire.
func (d *Dispatcher) sweepsModel(e *store.Entry) bool { return !d.isAnothers(e.Model) }

func (d *Dispatcher) isAnothers(model string) bool {
	if d.Has(model) {
		return d.leavesToOthers(model)
	}
	return d.Peers().Serves(model)
}

func (d *Dispatcher) expire() error {
	var othersModels []string
	for _, other := range d.Peers().Others {
		for model := range other.Models {
			if d.isAnothers(model) {
				othersModels = append(othersModels, model)
			}
		}
	}
	for d.running.Err() == nil {
		expired, err := d.store.Expired(d.running, othersModels)
		if err != nil {
			return err
		}
		if d.endHopeless(expired) < store.SweepBatch/2 {
			break
		}
	}
	return nil
}

// endHopeless ends those of some entries that are damaged, replaced or expired, and returns how many.
func (d *Dispatcher) endHopeless(entries []*store.Entry) int {
	entries = slices.DeleteFunc(entries, func(e *store.Entry) bool { return !d.endIfHopeless(e) })
	if len(entries) == 0 {
		return 0
	}
	return len(entries) - len(d.record(entries...))
}

// endIfHopeless ends an entry that is damaged, replaced or expired, and reports whether it did.
func (d *Dispatcher) endIfHopeless(e *store.Entry) bool {
	switch now := time.Now(); {
	case e.Reason == queue.ReasonDamaged:
		end(e, queue.Failed, e.Reason, e.Error, now)
	case e.ReplacedBy != "":
		cancel(e, now)
	case overdue(e, now):
		end(e, queue.Expired, queue.ReasonExpired, d.because("expired before it could be sent", e), now)
	default:
		return false
	}
	return true
}

// because adds to a text whatever had been holding the entry up.
func (d *Dispatcher) because(text string, e *store.Entry) string {
	delay := d.delayOf(e, time.Now())
	// That refusal may have been of other mail, and older than what the server has since said of this one.
	if delay.Reason == queue.ReasonAccountRefused && e.Error != "" {
		return text + ": " + e.Error
	}
	if delay.Text != "" {
		return text + ": " + delay.Text
	}
	return text
}

// recoverAbandoned decides for the mail that was being sent by a process which has since died or been evicted.
func (d *Dispatcher) recoverAbandoned(isOurs func(*store.Entry) bool) error {
	// A process that has itself been evicted would find its own mail here.
	if _, member := d.term(); d.shared == nil || !member {
		return nil
	}
	abandoned, err := d.shared.Abandoned(d.running)
	abandoned = slices.DeleteFunc(abandoned, func(e *store.Entry) bool { return !isOurs(e) || !d.rescue(e) })
	if len(abandoned) > 0 {
		d.record(abandoned...)
	}
	return err
}

// rescue decides for one abandoned entry, and reports whether it has. Without the
// entry's model it leaves that to a process which has it, until the entry expires.
func (d *Dispatcher) rescue(e *store.Entry) bool {
	if e.Reason == queue.ReasonDamaged {
		return d.endIfHopeless(e)
	}
	now := time.Now()
	model := &Model{Model: config.Model{InDoubt: config.InDoubtStop}}
	if p := d.pool(e.Model); p != nil {
		model = p.model.Load()
	} else if !overdue(e, now) {
		return false
	}
	if e.Composing {
		stoppedComposing(e, now)
		return true
	}
	e.MaybeDuplicate = true
	e.Error = lostVerdict + "the process stopped"
	for i := range e.Recipients {
		if recipient := &e.Recipients[i]; recipient.State == queue.Sending {
			recipient.Code, recipient.Reply = 0, e.Error
			doubt(recipient, model)
		}
	}
	note(e, queue.Attempt{At: now, Server: e.Server, Reply: e.Error})
	endIfComplete(e, now)
	d.log.Warn("recovered mail that was being sent", "id", e.ID, "model", e.Model, "state", e.State)
	return true
}
