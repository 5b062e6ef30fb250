package dispatch

import (
	"context"
	"fmt"
	"slices"
	"time"

	"github.com/mailpool/mailpool/queue"
)

// Cancel ends a message that is queued. To cancel one twice is no error.
func (d *Dispatcher) Cancel(ctx context.Context, id string) error {
	for {
		e, err := d.Entry(ctx, id)
		if err != nil || e.State == queue.Cancelled {
			return err
		}
		if e.State != queue.Queued {
			return fmt.Errorf("%w: the message is %s", ErrTooLate, e.State)
		}
		if stale, err := d.CancelEach(ctx, e); err != nil || len(stale) == 0 {
			return err
		}
	}
}

// CancelEach ends queued entries in one write, but for those that have changed since they were read.
func (d *Dispatcher) CancelEach(ctx context.Context, entries ...*queue.Entry) (stale []*queue.Entry, _ error) {
	if len(entries) == 0 {
		return nil, nil
	}
	now := time.Now()
	for _, e := range entries {
		end(e, queue.Cancelled, queue.ReasonCancelled, "cancelled", now)
	}
	return d.write(ctx, entries...)
}

// Withdraw deletes those of the entries that are queued and have had no attempt,
// as if they had never been sent, and returns them.
func (d *Dispatcher) Withdraw(ctx context.Context, entries []*queue.Entry) (gone []*queue.Entry, _ error) {
	gone = slices.DeleteFunc(slices.Clone(entries), func(e *queue.Entry) bool { return e.State != queue.Queued || e.Attempts > 0 || e.MaybeDuplicate })
	if len(gone) == 0 {
		return nil, nil
	}
	d.results.beginWrite()
	defer d.results.endWrite()
	stale, err := d.store.Editor.Withdraw(ctx, gone...)
	if err != nil {
		return nil, err
	}
	return slices.DeleteFunc(gone, func(e *queue.Entry) bool { return slices.Contains(stale, e) }), nil
}
