package batch

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"time"

	"github.com/mailpool/mailpool"
	"github.com/mailpool/mailpool/internal/store"
	"github.com/mailpool/mailpool/queue"
)

// followUpOpenMail follows up the mail that earlier runs left open, and returns the
// deliveries that it has made or may yet make. What nobody can tell goes to doubts.
func (b *Batch) followUpOpenMail(ctx context.Context) (deliveries []delivery, _ error) {
	for id, open := range b.past.open {
		// A message keeps the retention of the config that queued it, whatever the present one says.
		retained := time.Since(open.run.start) < cmp.Or(open.run.retention, b.engine.Setup().Config.Retention)
		for next := id; next != ""; open.kind = queued {
			owed, retry, err := b.followUp(ctx, next, open, retained)
			if err != nil {
				return nil, err
			}
			for _, d := range owed {
				state := mailpool.StateQueued // a report asks the store
				if slices.Contains(b.forgotten[d], next) {
					state = mailpool.StateUnknown
				}
				b.past.noteOutcome(d, next, state)
			}
			deliveries, next, open.deliveries = append(deliveries, owed...), retry.id, retry.owed
		}
	}
	return deliveries, nil
}

// retry is one that an operator has made of a row, which the batch must not send as well.
type retry struct {
	id   string
	owed []delivery
}

func (b *Batch) followUp(
	ctx context.Context, id string, open openLine, retained bool,
) (owed []delivery, _ retry, _ error) {
	owed, content := open.deliveries, open.deliveries[0].content
	status, err := b.engine.Status(ctx, id)
	switch gone := errors.Is(err, mailpool.ErrNotFound); {
	case open.kind == sending && err == nil && status.State.Final():
		return nil, b.afterEnd(status, content), nil
	case gone && retained && open.kind == adding: // it was never stored
		b.journal.end(id)
		owed = nil
	case open.kind == sending, gone && (retained || open.kind == adding || open.kind == failed):
		// It is probably owed. But a store that has been replaced may have sent it, and so may an operator's retry.
		b.doubt(id, owed)
		owed = nil
	case gone: // it has ended and passed its retention, so nobody can say how
		for _, d := range owed {
			b.forgotten[d] = append(b.forgotten[d], id)
		}
	case err != nil:
		return nil, retry{}, err
	case status.State.Final() && open.kind == failed:
		return nil, b.afterEnd(status, content), nil
	case status.State.Final():
		b.settle(status, content)
		return reached(status, content), b.afterEnd(status, content), nil
	case b.leftInStore(&status) != nil:
		b.journal.settle(id, owed, slices.Repeat([]mailpool.State{mailpool.StateQueued}, len(owed)))
	default:
		b.track(id, &pendingRow{content: content, followed: status.RetryOf != ""})
		b.inherited[owed[0].address]++
		b.engine.Await(id)
	}
	return owed, retry{}, nil
}

// endForgotten reports as unknown a row that a store held, and has since pruned.
// Only then does the journal close it, so that no run can end without having said so.
func (b *Batch) endForgotten(r *row, recipients []forgottenRecipient) {
	status := mailpool.Status{
		ID: recipients[0].id, Model: r.message.Model, State: mailpool.StateUnknown, Reason: queue.ReasonInDoubt,
		Error: "an earlier run queued the message, and the store no longer knows whether it was sent",
	}
	byID := map[string][]delivery{}
	for _, to := range recipients {
		unknown := queue.Recipient{Address: to.address, State: mailpool.StateUnknown}
		status.Recipients = append(status.Recipients, unknown)
		byID[to.id] = append(byID[to.id], to.delivery)
	}
	b.mu.Lock()
	defer b.mu.Unlock()
	b.summary.Rows++
	b.summary.Outcomes[mailpool.StateUnknown]++
	b.OnOutcome(r.line, status)
	for id, deliveries := range byID {
		b.journal.settle(id, deliveries, slices.Repeat([]mailpool.State{mailpool.StateUnknown}, len(deliveries)))
	}
}

// afterEnd leaves those whom a message did not reach to its retry or, without one, to this run.
func (b *Batch) afterEnd(status mailpool.Status, content digest) retry {
	owed := unreached(status, content)
	if status.RetriedAs != "" && len(owed) > 0 {
		b.journal.note(queued, status.RetriedAs, owed)
		b.journal.end(status.ID)
		return retry{status.RetriedAs, owed}
	}
	b.doubt(status.ID, doubted(status, content))
	for _, d := range owed {
		if status.State.Retryable() {
			b.failures[d] = append(b.failures[d], status.ID)
		}
	}
	return retry{}
}

// supersede dismisses the failures whose rows have just been queued anew, or a bulk retry would send them too.
func (b *Batch) supersede(ctx context.Context, deliveries []delivery) {
	for _, d := range deliveries {
		if ids := b.failures[d]; len(ids) > 0 {
			b.failures[d] = ids[1:]
			_ = b.engine.Dismiss(ctx, ids[0]) // it may have passed its retention
			b.journal.end(ids[0])
		}
	}
}

func (b *Batch) doubt(id string, deliveries []delivery) {
	for _, d := range deliveries {
		b.doubts[d] = append(b.doubts[d], id)
	}
}

// reached returns the recipients who must not be sent the mail again.
func reached(status mailpool.Status, content digest) []delivery {
	return those(func(r mailpool.Recipient) bool { return isReached(&status, r) }, status, content)
}

// isReached leaves a recipient whose doubtful mail was cancelled to the next run, and its model's in_doubt.
func isReached(status *mailpool.Status, r mailpool.Recipient) bool {
	if status.ReplacedBy != "" { // to send the row again would undo the later request
		return true
	}
	if r.State == mailpool.StateUnknown {
		return status.Reason != queue.ReasonCancelled
	}
	return r.State == mailpool.StateSent || !r.State.Final()
}

// unreached returns those whom a message was given up for.
func unreached(status mailpool.Status, content digest) []delivery {
	return those(func(r mailpool.Recipient) bool { return store.Missed(r) && !isReached(&status, r) }, status, content)
}

// doubted is unreached, after an attempt that may have reached them all the same.
func doubted(status mailpool.Status, content digest) []delivery {
	if !status.MaybeDuplicate {
		return nil
	}
	return unreached(status, content)
}

func those(such func(mailpool.Recipient) bool, status mailpool.Status, content digest) (deliveries []delivery) {
	for _, r := range store.Named(&status) {
		if such(r) {
			deliveries = append(deliveries, delivery{addressDigest(r.Address), content})
		}
	}
	return deliveries
}
