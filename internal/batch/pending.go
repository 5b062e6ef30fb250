package batch

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"time"

	"github.com/mailpool/mailpool"
	"github.com/mailpool/mailpool/queue"
)

const (
	watchEvery = 200 * time.Millisecond
	// stride is how many rows end before the reader is woken. To wake it for each would cost more than the row.
	stride = 64
)

// pendingRow has been queued, and is not final.
type pendingRow struct {
	line    int
	content digest
	// followed is set if the row's key led to a message that was there already.
	followed bool
	// endedBefore is set if that message had ended already, so its end is no news.
	endedBefore bool
	// maybeDuplicate is set if an earlier run may have delivered it.
	maybeDuplicate bool
	attempts       int
}

func (b *Batch) observe(status mailpool.Status) {
	b.whilePending(status.ID, func(p *pendingRow) {
		delete(b.pending, status.ID)
		b.endLocked(p, status)
		if status.Reason == queue.ReasonCancelled && !p.endedBefore {
			b.cancelled = append(b.cancelled, status)
		}
		if len(b.pending)%stride == 0 {
			select {
			case b.ended <- struct{}{}:
			default:
			}
		}
	})
}

func (b *Batch) endLocked(p *pendingRow, status mailpool.Status) {
	told := status
	told.MaybeDuplicate = status.MaybeDuplicate || p.maybeDuplicate
	if status.Reason == queue.ReasonSuppressed {
		b.summary.Suppressed++
	} else {
		b.summary.Outcomes[status.State]++
	}
	if p.maybeDuplicate && status.State == mailpool.StateSent {
		b.summary.Duplicates++
	}
	b.report.addStatus(p.line, status)
	b.OnOutcome(p.line, told) // first, so that a kill cannot leave it untold and yet settled
	if b.Durable || p.attempts > 0 || status.MaybeDuplicate {
		b.settle(status, p.content)
	}
}

// settle journals a final status, with those of its recipients whom the next run must look into.
func (b *Batch) settle(status mailpool.Status, content digest) {
	b.journal.settleAs(status, content)
	if b.Durable && status.State.Retryable() && status.Reason != queue.ReasonCancelled && status.ReplacedBy == "" {
		b.journal.note(failed, status.ID, unreached(status, content))
	} else {
		b.journal.note(sending, status.ID, doubted(status, content))
	}
}

// journalAttempt writes ahead what a durable store would have recorded: who is being sent to.
func (b *Batch) journalAttempt(_ string, status mailpool.Status) func(mailpool.Status) {
	var attempt int
	b.whilePending(status.ID, func(p *pendingRow) {
		p.attempts++
		attempt = p.attempts
		b.journal.note(sending, status.ID, reached(status, p.content))
	})
	_ = b.flushJournal() // the run ends
	return func(status mailpool.Status) {
		if status.State.Final() || status.MaybeDuplicate {
			return
		}
		isOpen := func(r queue.Recipient) bool { return !r.State.Final() }
		status.Recipients = slices.DeleteFunc(status.Recipients, isOpen)
		b.whilePending(status.ID, func(p *pendingRow) {
			if p.attempts == attempt { // or the next has begun
				b.journal.end(status.ID)
				b.journal.note(sending, status.ID, reached(status, p.content))
			}
		})
		_ = b.journal.flush() // the next one meets any fault again
	}
}

func (b *Batch) track(id string, p *pendingRow) {
	b.mu.Lock()
	defer b.mu.Unlock()
	b.pending[id] = p
}

func (b *Batch) untrack(id string) {
	b.whilePending(id, func(*pendingRow) { delete(b.pending, id) })
}

// whilePending calls f, with the lock held, if the message is a pending row's.
func (b *Batch) whilePending(id string, f func(*pendingRow)) bool {
	b.mu.Lock()
	defer b.mu.Unlock()
	p := b.pending[id]
	if p != nil {
		f(p)
	}
	return p != nil
}

func (b *Batch) listPending() map[string]*pendingRow {
	b.mu.Lock()
	defer b.mu.Unlock()
	return maps.Clone(b.pending)
}

func (b *Batch) countPending() int {
	b.mu.Lock()
	defer b.mu.Unlock()
	return len(b.pending)
}

// awaitRoom keeps the reader a short way ahead, so that mail is still in the
// processor's cache when it is sent. It goes further whenever that runs dry,
// as when the pending rows are all waiting for a retry. It reports false if ctx ends.
func (b *Batch) awaitRoom(ctx context.Context) bool {
	farthest := 2000
	if b.Durable {
		farthest = 500 // these are polled for, and another process goes on with them after Ctrl-C
	}
	for b.countPending()+len(b.rows) >= b.ahead && ctx.Err() == nil {
		b.addPrepared(ctx)
		b.stopIfCancelled(ctx)
		if b.ahead >= farthest {
			b.awaitOutcomes(ctx, watchEvery)
		} else if !b.awaitOutcomes(ctx, 50*time.Millisecond) {
			b.ahead = min(2*b.ahead, farthest)
		}
	}
	b.stopIfCancelled(ctx)
	return ctx.Err() == nil
}

// leastAhead keeps every worker fed: each has up to three windows of mail in hand.
// It is in whole strides, so that the reader has a stride to store at each waking.
func leastAhead(cfg mailpool.Config) int {
	workers, window := 0, 1
	for _, model := range cfg.Models {
		workers += model.Workers
	}
	for _, server := range cfg.Servers {
		window = max(window, server.Window)
	}
	return (3 + 3*workers*window/stride) * stride
}

func (b *Batch) awaitOutcomes(ctx context.Context, timeout time.Duration) bool {
	select {
	case <-b.ended:
		return true
	case <-time.After(timeout):
	case <-ctx.Done():
	}
	return false
}

// watch syncs the journal against a power cut, and stops a run that gets nowhere.
func (b *Batch) watch(ctx context.Context) {
	ticker := time.NewTicker(watchEvery)
	defer ticker.Stop()
	done, since := 0, time.Now()
	for tick := 1; ; tick++ {
		select {
		case <-ctx.Done():
			return
		case <-ticker.C:
		}
		if b.journal != nil && b.journal.flush() == nil && tick%10 == 0 {
			_ = b.journal.file.Sync() // a failing disk shows in the next write, or at the close
		}
		s, _ := b.Progress()
		if now := s.Rows - s.Waiting; now != done || s.Rows == 0 && s.Waiting == 0 {
			done, since = now, time.Now()
		} else if b.Timeout > 0 && time.Since(since) > b.Timeout {
			b.abort(fmt.Errorf("%w for %v", ErrStalled, b.Timeout))
		}
	}
}
