package dispatch

import (
	"context"
	"slices"
	"time"

	"github.com/mailpool/mailpool/internal/config"
	"github.com/mailpool/mailpool/queue"
)

const sweepEvery = 500 * time.Millisecond

func (d *Dispatcher) sweepUntilStopped() {
	failing := false
	for {
		var err error
		_ = d.guard("the sweeper", func() { err = d.sweep() })
		if err != nil && !failing && d.running.Err() == nil {
			d.log.Error("cannot sweep the queue", "error", err)
		}
		failing = err != nil
		d.vouchForServers()
		d.postNotices()
		d.noteHealth()
		if !sleep(d.running, sweepEvery) {
			return
		}
	}
}

// sweep deals with the entries that cannot go on by themselves.
func (d *Dispatcher) sweep() error {
	for d.running.Err() == nil {
		stuck, err := d.store.Sweep(d.running, time.Duration(d.retention.Load()))
		if err != nil {
			return err
		}
		stuck = slices.DeleteFunc(stuck, func(e *queue.Entry) bool {
			if e.State == queue.Sending && e.Reason != queue.ReasonDamaged {
				return !d.rescue(e)
			}
			return !d.endIfHopeless(e)
		})
		if len(stuck) == 0 {
			break
		}
		if lost := d.record(stuck...); len(stuck)-len(lost) < queue.SweepBatch/2 {
			break
		}
	}
	return nil
}

// endIfHopeless ends an entry that is damaged or has expired, and reports whether it did.
func (d *Dispatcher) endIfHopeless(e *queue.Entry) bool {
	switch now := time.Now(); {
	case e.Reason == queue.ReasonDamaged:
		end(e, queue.Failed, e.Reason, e.Error, now)
	case overdue(e, now):
		end(e, queue.Expired, queue.ReasonExpired, d.because("expired before it could be sent", e), now)
	default:
		return false
	}
	return true
}

// because adds to a text whatever had been holding the entry up.
func (d *Dispatcher) because(text string, e *queue.Entry) string {
	if cause := d.delayOf(&e.Status, time.Now()).Text; cause != "" {
		return text + ": " + cause
	}
	return text
}

// rescue decides for an entry whose process died while sending it. Without the
// entry's model it leaves that to a process which has it, until the entry expires.
func (d *Dispatcher) rescue(e *queue.Entry) bool {
	now := time.Now()
	model := &Model{Model: config.Model{InDoubt: config.InDoubtStop}}
	if p := d.pool(e.Model); p != nil {
		model = p.model.Load()
	} else if !overdue(e, now) {
		return false
	}
	if count(e, queue.Sending) == 0 && isComposing(e) {
		stoppedComposing(e, now)
		return true
	}
	e.MaybeDuplicate, e.Error = true, lostVerdict+"the process stopped"
	for i := range e.Recipients {
		if recipient := &e.Recipients[i]; recipient.State == queue.Sending {
			recipient.Code, recipient.Reply = 0, e.Error
			doubt(recipient, model)
		}
	}
	note(e, queue.Attempt{At: now, Server: e.Server, Reply: e.Error})
	settle(e, now)
	d.log.Warn("recovered mail that was being sent", "id", e.ID, "model", e.Model, "state", e.State)
	return true
}

// reportOrphans tells of stored mail that no pool here will send.
func (d *Dispatcher) reportOrphans(ctx context.Context) {
	backlogs, _ := d.store.Count(ctx) // the sweeper reports a store that fails
	for model, backlog := range backlogs {
		if d.pool(model) == nil {
			d.log.Warn("mail is waiting for a model that is not in the config; it is kept until it expires",
				"model", model, "messages", backlog.Queued+backlog.Sending)
		}
	}
}
