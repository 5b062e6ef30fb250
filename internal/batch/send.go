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

// preparedRow has been rendered, and is about to be added.
type preparedRow struct {
	row
	pending *pendingRow
	// id is that of its new message, which a repeated key makes void.
	id string
	// leftAs is the row's counter if its outcome is not waited for, and otherwise nil.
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
	p := &pendingRow{line: r.line, content: contentDigest(&r.message)}
	if !b.resolveDoubts(r, p) {
		b.count(r, nil)
		return
	}
	var d *engine.Draft
	d, r.err = b.engine.Prepare(ctx, (*engine.Request)(&r.message))
	if r.err != nil {
		b.count(r, nil)
		return
	}
	b.tag(d.Entry)
	d.Schedule(time.Time{})
	leftAs := b.leftInStore(&d.Entry.Status)
	d.WaitForRoom = true
	d.Await = leftAs == nil
	b.rows = append(b.rows, preparedRow{row: *r, pending: p, id: d.Entry.ID, leftAs: leftAs})
	b.drafts = append(b.drafts, d)
}

// addPrepared queues the prepared rows in one write. The journal hears of them
// first, or a kill would leave mail that the next run sends again.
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
	b.rows, b.drafts = b.rows[:0], b.drafts[:0]
}

// noteAdded journals and counts what Add has made of a row.
func (b *Batch) noteAdded(ctx context.Context, r *preparedRow, d *engine.Draft) {
	stored := d.ID == r.id
	if !stored {
		b.untrack(r.id)
	}
	// After any other error, the next run finds out whether the row was stored.
	if b.Durable && !stored && (d.Err == nil || store.IsRefusal(d.Err)) {
		b.journal.end(r.id)
	}
	r.err = d.Err
	switch {
	case d.Err != nil && ctx.Err() != nil:
		b.report.addRow(&r.row, unsent, "", "")
	case d.Err != nil || b.DryRun:
		b.count(&r.row, &b.summary.Checked)
	case !stored:
		b.count(&r.row, b.follow(context.WithoutCancel(ctx), d.ID, &r.row, r.pending))
	default:
		b.supersede(ctx, r.owed)
		if r.leftAs != nil {
			b.leave(r.pending, d.Entry.Status, r.leftAs)
		} else if b.Durable {
			b.whilePending(r.id, func(*pendingRow) { b.journal.note(queued, r.id, r.owed) })
		}
		b.count(&r.row, r.leftAs)
	}
}

// tag comes after the fingerprint, so that a key holds under any name.
func (b *Batch) tag(e *store.Entry) {
	if b.Name != "" && !slices.Contains(e.Tags, b.Name) {
		e.Tags = append(e.Tags, b.Name)
	}
}

// leftInStore returns a counter for a message whose outcome is not waited for.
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

func (b *Batch) leave(p *pendingRow, status mailpool.Status, counter *int) {
	b.journal.settleAs(status, p.content)
	b.report.addStatus(p.line, status)
	b.mu.Lock()
	defer b.mu.Unlock()
	if !p.followed {
		b.left[status.ID] = leftRow{p.content, counter}
	}
	if b.Enqueue {
		b.OnOutcome(p.line, status)
	}
}

// follow accounts for a row whose key an earlier message has.
// It returns the counter that the row adds to, or nil if the row is still pending.
func (b *Batch) follow(ctx context.Context, id string, r *row, p *pendingRow) *int {
	p.followed = true
	if b.whilePending(id, func(*pendingRow) {}) {
		b.report.addRow(r, skipped, id, "an earlier row has its key")
		return &b.summary.Skipped
	}
	status, err := b.engine.Status(ctx, id)
	if err != nil {
		b.abort(fmt.Errorf("looking up the message of line %d: %w", p.line, err))
	} else if status.State == mailpool.StateSent {
		b.report.addStatus(p.line, status)
		return &b.summary.Skipped
	} else if counter := b.leftInStore(&status); counter != nil {
		b.leave(p, status, counter)
		return counter
	} else if b.Durable {
		b.journal.note(queued, id, reached(status, p.content))
	}
	p.endedBefore = status.State.Final()
	b.track(id, p)
	b.engine.Await(id)
	// It may have ended before it was tracked. After an error, the wait for it goes on.
	if status, err := b.engine.Status(ctx, id); err == nil && status.State.Final() {
		b.observe(status)
	}
	return nil
}

// resolveDoubts does as the model's in_doubt says with those recipients whom an
// earlier run may have reached. It reports whether any is left to send to.
func (b *Batch) resolveDoubts(r *row, p *pendingRow) (send bool) {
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
		status.ID, b.doubts[d], p.maybeDuplicate = ids[0], ids[1:], !stop
		if stop {
			unknown := queue.Recipient{Address: address, State: mailpool.StateUnknown}
			status.Recipients = append(status.Recipients, unknown)
		}
		return stop
	})
	if len(status.Recipients) > 0 {
		b.mu.Lock()
		defer b.mu.Unlock()
		b.endLocked(p, status)
		if !nobodyLeft {
			b.summary.Rows++ // it has two outcomes
		}
	}
	return !nobodyLeft
}
