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
	// grace is how long a stopped run waits for the mail that is being sent.
	grace = 4 * time.Second
	// withdrawAtOnce is how many rows are withdrawn in one write. It is more than can ever be pending.
	withdrawAtOnce = 5000
)

// leftRow is a row that is left in a durable store, and that the run does not wait for.
type leftRow struct {
	content digest
	counter *int
}

// stop withdraws the rows that have had no attempt, so that the next run renders them anew, and closes the engine.
// With all, it also withdraws the rows that are left in the store, and those that an earlier run queued.
func (b *Batch) stop(ctx context.Context, all bool) (err error) {
	ctx = context.WithoutCancel(ctx)
	if b.countPending() > 0 {
		graceCtx, cancel := context.WithTimeout(ctx, grace)
		defer cancel()
		b.engine.StopDelivery(graceCtx)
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
	closeCtx, cancel := context.WithTimeout(ctx, grace)
	defer cancel()
	_, _ = b.engine.Close(closeCtx) // the remaining mail is reported to observe, or stays in the store
	return err
}

// withdrawPending withdraws the pending rows that have had no attempt, and cancels the others. It does not cancel
// a row whose key is in a durable store, since that key could then never be sent.
func (b *Batch) withdrawPending(ctx context.Context, all bool) error {
	pending := b.listPending()
	maps.DeleteFunc(pending, func(_ string, p *pendingRow) bool {
		fromEarlierRun := p.line == 0
		return b.Durable && (p.followed || fromEarlierRun && !all)
	})
	entries, err := b.engine.Entries(ctx, slices.Collect(maps.Keys(pending)))
	if err != nil {
		return err
	}
	gone, err := b.engine.Withdraw(ctx, entries)
	if err != nil {
		return err
	}
	for _, entry := range gone {
		b.whilePending(entry.ID, func(p *pendingRow) {
			delete(b.pending, entry.ID)
			b.withdrawnLocked(entry.ID)
			b.report.addStatus(p.line, entry.Status)
		})
	}
	var tried []*store.Entry
	for _, entry := range entries {
		if entry.State.Final() {
			b.observe(entry.Status)
			continue
		}
		wasTried := entry.State == mailpool.StateQueued && (entry.Attempts > 0 || entry.MaybeDuplicate)
		if !wasTried {
			continue
		}
		if !b.Durable || entry.Key == "" && pending[entry.ID].line > 0 {
			tried = append(tried, entry)
		}
	}
	_, err = b.engine.CancelEach(ctx, tried)
	return err
}

// withdrawLeft withdraws rows that are left in the store. It reopens them in the journal first, or a kill would make
// the next run skip them.
func (b *Batch) withdrawLeft(ctx context.Context, ids []string) error {
	entries, err := b.engine.Entries(ctx, ids)
	if err != nil {
		return err
	}
	b.reopenCancelled(entries)
	hasStarted := func(entry *store.Entry) bool { return entry.State != mailpool.StateQueued || entry.Attempts > 0 }
	entries = slices.DeleteFunc(entries, hasStarted)
	for _, entry := range entries {
		b.journal.note(reopened, entry.ID, reached(entry.Status, b.left[entry.ID].content))
	}
	if err := b.journal.flush(); err != nil {
		return err
	}
	gone, err := b.engine.Withdraw(ctx, entries)
	b.mu.Lock()
	defer b.mu.Unlock()
	for _, entry := range gone {
		*b.left[entry.ID].counter--
		b.withdrawnLocked(entry.ID)
	}
	return err
}

// reopenCancelled reopens in the journal the left rows that an operator has cancelled, for the next run to send.
func (b *Batch) reopenCancelled(entries []*store.Entry) {
	b.mu.Lock()
	defer b.mu.Unlock()
	for _, entry := range entries {
		if entry.State != mailpool.StateCancelled || entry.Reason != queue.ReasonCancelled || entry.Erased {
			continue
		}
		left := b.left[entry.ID]
		everyone := deliveriesWhere(func(mailpool.Recipient) bool { return true }, entry.Status, left.content)
		b.journal.note(reopened, entry.ID, everyone)
		b.report.amend(entry.Status)
		*left.counter--
		b.summary.Outcomes[mailpool.StateCancelled]++
	}
}

func (b *Batch) withdrawnLocked(id string) {
	b.summary.Withdrawn++
	b.journal.end(id)
	b.report.amend(mailpool.Status{ID: id, State: withdrawn})
}
