package batch

import (
	"context"
	"maps"
	"slices"
	"time"

	"github.com/mailpool/mailpool"
	"github.com/mailpool/mailpool/internal/store"
	"github.com/mailpool/mailpool/queue"
)

const (
	// grace is how long mail that is on the wire gets, once a run is stopped.
	grace = 4 * time.Second
	// withdrawAtOnce is more than can be pending, so that those go in one write.
	withdrawAtOnce = 5000
)

// leftRow is in a durable store, and is not waited for.
type leftRow struct {
	content digest
	counter *int
}

// stop withdraws the rows that have had no attempt, so that the next run renders
// them anew, and closes the engine. With all, that includes those that are not
// waited for, and those that an earlier run queued.
func (b *Batch) stop(ctx context.Context, all bool) (err error) {
	ctx = context.WithoutCancel(ctx)
	if b.countPending() > 0 {
		landing, cancel := context.WithTimeout(ctx, grace)
		defer cancel()
		b.engine.StopDelivery(landing)
	}
	// The second round is for rows that another process had in hand.
	for round := 0; round < 2 && err == nil && b.countPending() > 0; round++ {
		err = b.withdrawPending(ctx, all)
	}
	for ids := range slices.Chunk(slices.Sorted(maps.Keys(b.left)), withdrawAtOnce) {
		if all && err == nil {
			err = b.withdrawLeft(ctx, ids)
		}
	}
	if b.BeforeClose != nil {
		b.BeforeClose(ctx)
	}
	closing, cancel := context.WithTimeout(ctx, grace)
	defer cancel()
	_, _ = b.engine.Close(closing) // what is left comes to observe, or stays in the store
	return err
}

// withdrawPending cancels a row that has had an attempt, unless a durable store
// has its key: cancelled, it could never be sent.
func (b *Batch) withdrawPending(ctx context.Context, all bool) error {
	pending := b.listPending()
	maps.DeleteFunc(pending, func(_ string, p *pendingRow) bool {
		return b.Durable && (p.followed || p.line == 0 && !all)
	})
	entries, err := b.engine.Entries(ctx, slices.Collect(maps.Keys(pending)))
	if err != nil {
		return err
	}
	gone, err := b.engine.Withdraw(ctx, entries)
	if err != nil {
		return err
	}
	for _, e := range gone {
		b.whilePending(e.ID, func(p *pendingRow) {
			delete(b.pending, e.ID)
			b.withdrawnLocked(e.ID)
			b.report.addStatus(p.line, e.Status)
		})
	}
	var tried []*store.Entry
	for _, e := range entries {
		if e.State.Final() {
			b.observe(e.Status)
		} else if e.State == mailpool.StateQueued &&
			(e.Attempts > 0 || e.MaybeDuplicate) &&
			(!b.Durable || e.Key == "" && pending[e.ID].line > 0) {
			tried = append(tried, e)
		}
	}
	_, err = b.engine.CancelEach(ctx, tried)
	return err
}

// withdrawLeft reopens the rows in the journal first, or a kill would have the next run skip them.
func (b *Batch) withdrawLeft(ctx context.Context, ids []string) error {
	entries, err := b.engine.Entries(ctx, ids)
	if err != nil {
		return err
	}
	b.reopenCancelled(entries)
	hasStarted := func(e *store.Entry) bool { return e.State != mailpool.StateQueued || e.Attempts > 0 }
	entries = slices.DeleteFunc(entries, hasStarted)
	for _, e := range entries {
		b.journal.note(reopened, e.ID, reached(e.Status, b.left[e.ID].content))
	}
	if err := b.journal.flush(); err != nil {
		return err
	}
	gone, err := b.engine.Withdraw(ctx, entries)
	b.mu.Lock()
	defer b.mu.Unlock()
	for _, e := range gone {
		*b.left[e.ID].counter--
		b.withdrawnLocked(e.ID)
	}
	return err
}

// reopenCancelled leaves to the next run those rows that an operator has cancelled, and that were not waited for.
func (b *Batch) reopenCancelled(entries []*store.Entry) {
	b.mu.Lock()
	defer b.mu.Unlock()
	for _, e := range entries {
		if e.State != mailpool.StateCancelled || e.Reason != queue.ReasonCancelled || e.Erased {
			continue
		}
		left := b.left[e.ID]
		everyone := those(func(mailpool.Recipient) bool { return true }, e.Status, left.content)
		b.journal.note(reopened, e.ID, everyone)
		b.report.amend(e.Status)
		*left.counter--
		b.summary.Outcomes[mailpool.StateCancelled]++
	}
}

func (b *Batch) withdrawnLocked(id string) {
	b.summary.Withdrawn++
	b.journal.end(id)
	b.report.amend(mailpool.Status{ID: id, State: withdrawn})
}
