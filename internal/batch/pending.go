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
	// rowsPerWake is how many rows end before the reader is woken. To wake it for each would cost more than the row.
	rowsPerWake = 64
)

// pendingRow is a row that has been queued, and has no outcome yet.
type pendingRow struct {
	line    int
	content digest
	// followed is set if the row's key led to a message that was there already.
	followed bool
	// endedBefore is set if that message had already ended, so that its cancellation does not stop this run.
	endedBefore bool
	// maybeDuplicate is set if an earlier run may have delivered it.
	maybeDuplicate bool
	attempts       int
}

// observe is called by the engine with each message's final status.
func (b *Batch) observe(status mailpool.Status) {
	b.whilePending(status.ID, func(pending *pendingRow) {
		delete(b.pending, status.ID)
		b.endLocked(pending, status)
		if status.Reason == queue.ReasonCancelled && !pending.endedBefore {
			b.cancelled = append(b.cancelled, status)
		}
		if len(b.pending)%rowsPerWake == 0 {
			select {
			case b.ended <- struct{}{}:
			default:
			}
		}
	})
}

func (b *Batch) endLocked(pending *pendingRow, status mailpool.Status) {
	reported := status
	reported.MaybeDuplicate = status.MaybeDuplicate || pending.maybeDuplicate
	switch status.Reason {
	case queue.ReasonSuppressed:
		b.summary.Suppressed++
	case queue.ReasonReplaced:
		b.summary.Replaced++
	default:
		b.summary.Outcomes[status.State]++
	}
	if pending.maybeDuplicate && status.State == mailpool.StateSent {
		b.summary.Duplicates++
	}
	b.report.addStatus(pending.line, status)
	// The outcome is reported before it is journalled, or a kill could close a row that the user never hears of.
	b.OnOutcome(pending.line, reported)
	if b.Durable || pending.attempts > 0 || status.MaybeDuplicate {
		b.journalOutcome(status, pending.content)
	}
}

// journalOutcome journals a final status, and the recipients whom the next run must look into.
func (b *Batch) journalOutcome(status mailpool.Status, content digest) {
	b.journal.noteReached(status, content)
	mayBeRetried := status.State.Retryable() && status.Reason != queue.ReasonCancelled && status.ReplacedBy == ""
	if b.Durable && mayBeRetried {
		b.journal.note(failed, status.ID, unreached(status, content))
	} else {
		b.journal.note(sending, status.ID, doubted(status, content))
	}
}

// journalAttempt is called before each attempt when the store is in memory. It journals who is being sent to, as a
// durable store would record, and returns the function that is called after the attempt.
func (b *Batch) journalAttempt(_ string, status mailpool.Status) func(mailpool.Status) {
	var attempt int
	b.whilePending(status.ID, func(p *pendingRow) {
		p.attempts++
		attempt = p.attempts
		b.journal.note(sending, status.ID, reached(status, p.content))
	})
	_ = b.flushJournal() // a failure ends the run
	return func(status mailpool.Status) {
		if status.State.Final() || status.MaybeDuplicate {
			return
		}
		isOpen := func(r queue.Recipient) bool { return !r.State.Final() }
		status.Recipients = slices.DeleteFunc(status.Recipients, isOpen)
		b.whilePending(status.ID, func(p *pendingRow) {
			if p.attempts == attempt { // otherwise the next attempt has begun
				b.journal.end(status.ID)
				b.journal.note(sending, status.ID, reached(status, p.content))
			}
		})
		_ = b.journal.flush() // the next flush will report any error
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

// whilePending calls f with the lock held, if the message is a pending row's. It reports whether it was.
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

// awaitRoom waits until the reader may queue another row, and returns false if ctx ends first.
//
// The reader stays only a short way ahead, so that mail is still in the processor's cache when it is sent. It goes
// further ahead whenever no rows end for a while, as when all the pending ones wait for a retry.
func (b *Batch) awaitRoom(ctx context.Context) bool {
	farthest := 2000
	if b.Durable {
		// A durable store's pending rows are polled for, and another process would go on sending them after Ctrl-C.
		farthest = 500
	}
	for b.countPending()+len(b.rows) >= b.readAhead && ctx.Err() == nil {
		b.addPrepared(ctx)
		b.stopIfCancelled(ctx)
		if b.readAhead >= farthest {
			b.awaitOutcomes(ctx, watchEvery)
		} else if !b.awaitOutcomes(ctx, 50*time.Millisecond) {
			b.readAhead = min(2*b.readAhead, farthest)
		}
	}
	b.stopIfCancelled(ctx)
	return ctx.Err() == nil
}

// minReadAhead returns how many pending rows keep every worker busy: each holds up to three windows of mail.
// It is a multiple of rowsPerWake, so that the reader has that many rows to store each time it is woken.
func minReadAhead(cfg mailpool.Config) int {
	workers := 0
	window := 1
	for _, model := range cfg.Models {
		workers += model.Workers
	}
	for _, server := range cfg.Servers {
		window = max(window, server.Window)
	}
	return (3 + 3*workers*window/rowsPerWake) * rowsPerWake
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

// watch syncs the journal every two seconds, in case of a power cut, and stops a run that makes no progress.
func (b *Batch) watch(ctx context.Context) {
	ticker := time.NewTicker(watchEvery)
	defer ticker.Stop()
	lastDone := 0
	lastProgress := time.Now()
	for tick := 1; ; tick++ {
		select {
		case <-ctx.Done():
			return
		case <-ticker.C:
		}
		if b.journal != nil && b.journal.flush() == nil && tick%10 == 0 {
			_ = b.journal.file.Sync() // a failing disk shows in the next write, or at the close
		}
		summary, _ := b.Progress()
		done := summary.Rows - summary.Waiting
		notStarted := summary.Rows == 0 && summary.Waiting == 0
		if done != lastDone || notStarted {
			lastDone = done
			lastProgress = time.Now()
		} else if b.Timeout > 0 && time.Since(lastProgress) > b.Timeout {
			b.abort(fmt.Errorf("%w for %v", ErrStalled, b.Timeout))
		}
	}
}
