package batch

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/mailpool/mailpool"
	"github.com/mailpool/mailpool/internal/config"
	"github.com/mailpool/mailpool/internal/txscope"
	"github.com/mailpool/mailpool/queue"
)

// send queues a row. It returns the row's counter, or nil if that is left to its outcome.
func (b *Batch) send(ctx context.Context, r *row, add txscope.Add) (counter *int, _ error) {
	if r.message.Model == "" {
		return nil, errors.New("the row names no model, and neither does the command")
	}
	p := &pendingRow{line: r.line, content: contentDigest(&r.message)}
	if !b.resolveDoubts(r, p) {
		return nil, nil
	}
	repeat := false
	id, err := b.mailer.SendWait(txscope.With(ctx, func(ctx context.Context, store queue.Store, e *queue.Entry, limits queue.Limits) (id string, err error) {
		newID := e.ID
		b.tag(e)
		id, counter, err = b.add(ctx, p, e, func() (string, error) { return add(ctx, store, e, limits) })
		repeat = id != newID
		return id, err
	}), r.message)
	switch {
	case err != nil || b.DryRun:
		return &b.summary.Checked, err
	case repeat:
		return b.follow(context.WithoutCancel(ctx), id, r, p), nil
	}
	return counter, nil
}

// tag comes after the fingerprint, so that a key holds under any name.
func (b *Batch) tag(e *queue.Entry) {
	if b.Name != "" && !slices.Contains(e.Tags, b.Name) {
		e.Tags = append(e.Tags, b.Name)
	}
}

// add surrounds a store's Add. The journal hears of the message first, and is
// flushed before the commit, or a kill would leave mail that the next run sends again.
func (b *Batch) add(ctx context.Context, p *pendingRow, e *queue.Entry, add func() (string, error)) (id string, counter *int, err error) {
	newID, counter := e.ID, b.leftInStore(e.Status)
	var owed []delivery
	if b.Durable {
		owed = reached(e.Status, p.content)
		b.journal.note(adding, newID, owed)
	}
	if counter == nil {
		b.track(newID, p) // its outcome may come before its id
	}
	if id, err = add(); id != newID || err != nil {
		b.untrack(newID)
	} else {
		b.supersede(ctx, owed)
	}
	refused := slices.ContainsFunc([]error{queue.ErrFull, queue.ErrKeyConflict, queue.ErrRateLimited}, func(refusal error) bool { return errors.Is(err, refusal) })
	switch {
	case !b.Durable:
	case refused, err == nil && id != newID:
		b.journal.end(newID)
	case err != nil: // the next run finds out whether it was stored
	case counter != nil:
		b.leave(p, e.Status, counter)
	default:
		b.whilePending(id, func(*pendingRow) { b.journal.note(queued, id, owed) })
	}
	return id, counter, err
}

// leftInStore returns a counter for a message whose outcome is not waited for.
func (b *Batch) leftInStore(status mailpool.Status) *int {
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
func (b *Batch) follow(ctx context.Context, id string, r *row, p *pendingRow) (counter *int) {
	if p.followed = true; b.whilePending(id, func(*pendingRow) {}) {
		b.report.addRow(r, skipped, id, "an earlier row has its key")
		return &b.summary.Skipped
	}
	status, err := b.mailer.Status(ctx, id)
	if err != nil {
		b.abort(fmt.Errorf("looking up the message of line %d: %w", p.line, err))
	} else if status.State == mailpool.StateSent {
		b.report.addStatus(p.line, status)
		return &b.summary.Skipped
	} else if counter = b.leftInStore(status); counter != nil {
		b.leave(p, status, counter)
		return counter
	} else if b.Durable {
		b.journal.note(queued, id, reached(status, p.content))
	}
	b.track(id, p)
	b.poll(ctx, id)
	return nil
}

// resolveDoubts does as the model's in_doubt says with those recipients whom a
// killed run may have reached. It reports whether any is left to send to.
func (b *Batch) resolveDoubts(r *row, p *pendingRow) (send bool) {
	if len(b.doubts) == 0 {
		return true
	}
	stop := slices.ContainsFunc(b.mailer.Config().Models, func(m mailpool.ModelConfig) bool {
		return m.Name == r.message.Model && m.InDoubt == config.InDoubtStop
	})
	status := mailpool.Status{
		Model: r.message.Model, State: mailpool.StateUnknown, Reason: queue.ReasonInDoubt, MaybeDuplicate: true,
		Error: "the server may have accepted the message, but an earlier run was killed before its reply",
	}
	nobodyLeft := dropRecipients(&r.message, func(address string, d delivery) bool {
		ids := b.doubts[d]
		if len(ids) == 0 {
			return false
		}
		status.ID, b.doubts[d], p.maybeDuplicate = ids[0], ids[1:], !stop
		if stop {
			status.Recipients = append(status.Recipients, queue.Recipient{Address: address, State: mailpool.StateUnknown})
		}
		return stop
	})
	if len(status.Recipients) > 0 {
		b.mu.Lock()
		defer b.mu.Unlock()
		if b.endLocked(p, status); !nobodyLeft {
			b.summary.Rows++ // it has two outcomes
		}
	}
	return !nobodyLeft
}
