package dispatch

import (
	"context"
	"fmt"
	"slices"
	"time"

	"github.com/mailpool/mailpool/internal/store"
	"github.com/mailpool/mailpool/queue"
)

// Cancel ends a message that is queued. Cancelling it a second time is not an error.
func (d *Dispatcher) Cancel(ctx context.Context, id string) error {
	for {
		entry, err := d.Entry(ctx, id)
		if err != nil || entry.State == queue.Cancelled || entry.Reason == queue.ReasonCancelled ||
			entry.Reason == queue.ReasonReplaced {
			return err
		}
		if entry.State != queue.Queued {
			return fmt.Errorf("%w: the message is %s", ErrTooLate, entry.State)
		}
		stale, err := d.CancelEach(ctx, entry)
		if err != nil || len(stale) == 0 {
			return err
		}
	}
}

// CancelEach cancels queued entries in one write. It skips and returns those that have changed since they were read.
func (d *Dispatcher) CancelEach(ctx context.Context, entries ...*store.Entry) (stale []*store.Entry, _ error) {
	if len(entries) == 0 {
		return nil, nil
	}
	now := time.Now()
	for _, e := range entries {
		cancel(e, now)
	}
	d.results.beginWrite()
	defer d.results.endWrite()
	stale, err := d.write(ctx, entries...)
	if err != nil {
		return nil, err
	}
	cancelled := ended(entries, stale)
	d.reopenOriginals(ctx, cancelled)
	d.announce(cancelled...)
	return stale, nil
}

// reopenOriginals makes mail count as undelivered again once its retry is cancelled.
// A failure here does not undo the cancel, and a retry of that one message repairs it.
func (d *Dispatcher) reopenOriginals(ctx context.Context, cancelled []*store.Entry) {
	retries := slices.DeleteFunc(slices.Clone(cancelled), func(e *store.Entry) bool {
		return !store.IsAbandonedRetry(e)
	})
	if len(retries) == 0 {
		return
	}
	if err := d.store.Reopen(context.WithoutCancel(ctx), retries...); err != nil {
		d.log.Error("cannot mark the originals of cancelled retries as undelivered", "error", err)
	}
}

// cancel ends an entry as cancelled. If an earlier attempt may have arrived, "cancelled" would be untrue, so the entry
// ends in the state unknown, with the same reason.
func cancel(entry *store.Entry, now time.Time) {
	inDoubt := false
	for i := range entry.Recipients {
		r := &entry.Recipients[i]
		if !r.State.Final() && entry.MaybeDuplicate && r.Attempts > 0 {
			r.State = queue.Unknown
			inDoubt = true
		}
	}
	if entry.ReplacedBy == "" {
		end(entry, queue.Cancelled, queue.ReasonCancelled, "cancelled", now)
	} else {
		end(entry, queue.Cancelled, queue.ReasonReplaced, "replaced by "+entry.ReplacedBy, now)
	}
	if inDoubt {
		entry.State = queue.Unknown
	}
}

// Withdraw deletes those of the entries that are queued and have had no attempt,
// as if they had never been sent, and returns them.
func (d *Dispatcher) Withdraw(ctx context.Context, entries []*store.Entry) (gone []*store.Entry, _ error) {
	gone = slices.DeleteFunc(slices.Clone(entries), func(e *store.Entry) bool {
		return e.State != queue.Queued || e.Attempts > 0 || e.MaybeDuplicate || d.isForeign(e)
	})
	if len(gone) == 0 {
		return nil, nil
	}
	d.results.beginWrite()
	defer d.results.endWrite()
	stale, err := d.store.Withdraw(ctx, gone...)
	if err != nil {
		return nil, err
	}
	gone = slices.DeleteFunc(gone, func(e *store.Entry) bool { return slices.Contains(stale, e) })
	d.awaited.forget(gone)
	return gone, nil
}
