package batch

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/mailpool/mailpool"
	"github.com/mailpool/mailpool/internal/config"
	"github.com/mailpool/mailpool/internal/engine"
	"github.com/mailpool/mailpool/internal/store"
	"github.com/mailpool/mailpool/queue"
)

// preparedRow is a row that has been rendered, and is about to be added to the store.
type preparedRow struct {
	row
	pending *pendingRow
	// id is the id of the row's new message. It is not stored if an earlier message has the row's key.
	id string
	// leftAs is the counter in the summary for a row that is left in the store, and nil for one that is waited for.
	leftAs *int
	// owed are its deliveries, as the journal of a durable store has them.
	owed []delivery
}

// prepare renders a row, for addPrepared to queue. A row that is bad, or has nobody left, ends here.
func (b *Batch) prepare(ctx context.Context, r *row) {
	if r.message.Model == "" {
		r.err = errors.New("the row names no model, and neither does the command")
		b.count(r, nil)
		return
	}
	pending := &pendingRow{line: r.line, content: contentDigest(&r.message)}
	if !b.resolveDoubts(r, pending) {
		b.count(r, nil)
		return
	}
	var draft *engine.Draft
	draft, r.err = b.engine.Prepare(ctx, (*engine.Request)(&r.message))
	if r.err != nil {
		b.count(r, nil)
		return
	}
	b.tag(draft.Entry)
	draft.Schedule(time.Time{})
	leftAs := b.leftInStore(&draft.Entry.Status)
	draft.WaitForRoom = true
	draft.Await = leftAs == nil
	b.rows = append(b.rows, preparedRow{row: *r, pending: pending, id: draft.Entry.ID, leftAs: leftAs})
	b.drafts = append(b.drafts, draft)
}

// addPrepared queues the prepared rows in one write. They are journalled
// first, or a kill would leave mail in the store that the next run sends again.
func (b *Batch) addPrepared(ctx context.Context) {
	if len(b.rows) == 0 {
		return
	}
	for i := range b.rows {
		r := &b.rows[i]
		if b.Durable {
			r.owed = reached(b.drafts[i].Entry.Status, r.pending.content)
			b.journal.note(adding, r.id, r.owed)
		}
		if r.leftAs == nil {
			b.track(r.id, r.pending) // its outcome may come before Add returns
		}
	}
	if b.Durable {
		_ = b.flushJournal() // a failure ends ctx, so that nothing is added
	}
	b.engine.Add(ctx, b.drafts...)
	for i := range b.rows {
		b.noteAdded(ctx, &b.rows[i], b.drafts[i])
	}
	clear(b.rows)
	clear(b.drafts)
	b.rows = b.rows[:0]
	b.drafts = b.drafts[:0]
}

// noteAdded journals and counts the result of adding a row.
func (b *Batch) noteAdded(ctx context.Context, r *preparedRow, draft *engine.Draft) {
	stored := draft.ID == r.id
	if !stored {
		b.untrack(r.id)
	}
	// After any other error, the next run finds out whether the row was stored.
	if b.Durable && !stored && (draft.Err == nil || store.IsRefusal(draft.Err)) {
		b.journal.end(r.id)
	}
	r.err = draft.Err
	switch {
	case draft.Err != nil && ctx.Err() != nil:
		b.report.addRow(&r.row, unsent, "", "")
	case draft.Err != nil || b.DryRun:
		b.count(&r.row, &b.summary.Checked)
	case !stored:
		b.count(&r.row, b.followExisting(context.WithoutCancel(ctx), draft.ID, &r.row, r.pending))
	default:
		b.supersede(ctx, r.owed)
		if r.leftAs != nil {
			b.leaveInStore(r.pending, draft.Entry.Status, r.leftAs)
		} else if b.Durable {
			b.whilePending(r.id, func(*pendingRow) { b.journal.note(queued, r.id, r.owed) })
		}
		b.count(&r.row, r.leftAs)
	}
}

// tag adds the batch's name to a message's tags. That is done after the message's fingerprint is taken, so that a key
// still matches if the batch is run under another name.
func (b *Batch) tag(e *store.Entry) {
	if b.Name != "" && !slices.Contains(e.Tags, b.Name) {
		e.Tags = append(e.Tags, b.Name)
	}
}

// leftInStore returns the summary's counter for a message that the run does not wait for, and nil for one that it does.
func (b *Batch) leftInStore(status *mailpool.Status) *int {
	switch {
	case !b.Durable || status.State.Final():
	case b.Enqueue:
		return &b.summary.Enqueued
	case status.Attempts == 0 && time.Until(status.DueAt) > b.Timeout:
		return &b.summary.Scheduled
	}
	return nil
}

// leaveInStore journals and reports a row that the run does not wait for.
func (b *Batch) leaveInStore(pending *pendingRow, status mailpool.Status, counter *int) {
	b.journal.noteReached(status, pending.content)
	b.report.addStatus(pending.line, status)
	b.mu.Lock()
	defer b.mu.Unlock()
	if !pending.followed {
		b.left[status.ID] = leftRow{pending.content, counter}
	}
	if b.Enqueue {
		b.OnOutcome(pending.line, status)
	}
}

// followExisting accounts for a row whose key an earlier message has.
// It returns the counter that the row adds to, or nil if the row is still pending.
func (b *Batch) followExisting(ctx context.Context, id string, r *row, pending *pendingRow) *int {
	pending.followed = true
	if b.whilePending(id, func(*pendingRow) {}) {
		b.report.addRow(r, skipped, id, "an earlier row has its key")
		return &b.summary.Skipped
	}
	status, err := b.engine.Status(ctx, id)
	counter := b.leftInStore(&status)
	switch {
	case err != nil:
		b.abort(fmt.Errorf("looking up the message of line %d: %w", pending.line, err))
	case status.State == mailpool.StateSent:
		b.report.addStatus(pending.line, status)
		return &b.summary.Skipped
	case counter != nil:
		b.leaveInStore(pending, status, counter)
		return counter
	case b.Durable:
		b.journal.note(queued, id, reached(status, pending.content))
	}
	pending.endedBefore = status.State.Final()
	b.track(id, pending)
	b.engine.Await(id)
	// The message may have ended before it was tracked. After an error, the run goes on waiting for it.
	status, err = b.engine.Status(ctx, id)
	if err == nil && status.State.Final() {
		b.observe(status)
	}
	return nil
}

// resolveDoubts does as the model's in_doubt says with those recipients whom an
// earlier run may have reached. It reports whether any is left to send to.
func (b *Batch) resolveDoubts(r *row, pending *pendingRow) (send bool) {
	if len(b.doubts) == 0 {
		return true
	}
	stop := slices.ContainsFunc(b.engine.Setup().Config.Models, func(m mailpool.ModelConfig) bool {
		return m.Name == r.message.Model && m.InDoubt == config.InDoubtStop
	})
	status := mailpool.Status{
		Model: r.message.Model, State: mailpool.StateUnknown, Reason: queue.ReasonInDoubt, MaybeDuplicate: true,
		Error: "an earlier run may have delivered the message, but nothing records its outcome",
	}
	nobodyLeft := dropRecipients(&r.message, func(address string, d delivery) bool {
		ids := b.doubts[d]
		if len(ids) == 0 {
			return false
		}
		status.ID = ids[0]
		b.doubts[d] = ids[1:]
		pending.maybeDuplicate = !stop
		if stop {
			unknown := queue.Recipient{Address: address, State: mailpool.StateUnknown}
			status.Recipients = append(status.Recipients, unknown)
		}
		return stop
	})
	if len(status.Recipients) > 0 {
		b.mu.Lock()
		defer b.mu.Unlock()
		b.endLocked(pending, status)
		if !nobodyLeft {
			b.summary.Rows++ // the row has two outcomes, and so counts twice
		}
	}
	return !nobodyLeft
}
