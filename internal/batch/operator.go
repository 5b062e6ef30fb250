package batch

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/mailpool/mailpool"
	"github.com/mailpool/mailpool/internal/engine"
	"github.com/mailpool/mailpool/internal/store"
	"github.com/mailpool/mailpool/queue"
)

// ErrCancelled ends a batch once an operator has cancelled any of its rows.
var ErrCancelled = errors.New("an operator has cancelled rows of this batch, so it has stopped")

// stopIfCancelled ends the run if an operator has cancelled any of its rows, since that cancel could not reach the
// rows that are yet to be read. An erasure cancels mail too, but is about one person, so the batch goes on.
func (b *Batch) stopIfCancelled(ctx context.Context) {
	if !b.Durable || ctx.Err() != nil {
		return
	}
	b.mu.Lock()
	awaited := b.cancelled
	b.cancelled = nil
	b.mu.Unlock()
	left := b.cancelledAmongLeft(ctx)
	if len(awaited)+len(left) == 0 {
		return
	}

	b.refreshErasures(ctx)
	isErased := func(r mailpool.Recipient) bool { return r.Address == "" || b.erasures.Has(r.Address) }
	for _, status := range slices.Concat(awaited, left) {
		if !status.Erased && !slices.ContainsFunc(status.Recipients, isErased) {
			b.abort(ErrCancelled)
		}
	}

	b.mu.Lock()
	defer b.mu.Unlock()
	for _, status := range awaited {
		// A row with other recipients stays cancelled, for the next run to send to them.
		named := store.Named(&status)
		if len(named) == 1 && isErased(named[0]) {
			b.summary.Erased++
			b.summary.Outcomes[status.State]--
			if b.summary.Outcomes[status.State] == 0 {
				delete(b.summary.Outcomes, status.State)
			}
		}
	}
}

// cancelledAmongLeft returns the cancelled rows among those left in the store. The engine reports no outcome for
// such rows, so it searches the store, at most once in watchEvery.
func (b *Batch) cancelledAmongLeft(ctx context.Context) []mailpool.Status {
	if len(b.left) == 0 || time.Since(b.searchedAt) < watchEvery {
		return nil
	}
	query := engine.Query{Tag: b.Name, State: mailpool.StateCancelled, Since: b.started}
	newest, _, _ := b.engine.List(ctx, query, 100) // after an error, the next search asks again
	b.searchedAt = time.Now()
	return slices.DeleteFunc(newest, func(status mailpool.Status) bool {
		_, isOurs := b.left[status.ID]
		return !isOurs || status.Reason != queue.ReasonCancelled
	})
}

// refreshErasures reads who has been erased. If that fails, it ends the run, rather than mail such a person.
func (b *Batch) refreshErasures(ctx context.Context) {
	if b.erasures == nil {
		return
	}
	if err := b.erasures.Refresh(ctx); err != nil {
		b.abort(fmt.Errorf("looking up who has been erased: %w", err))
	}
}
