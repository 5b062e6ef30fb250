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

// followUpOpenMail finds out what happened to the mail that earlier runs left open, and to its retries. It returns
// the deliveries that this mail has made or may yet make. Those that nobody can know about are added to b.doubts.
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
				state := mailpool.StateQueued // for this state, the report asks the store for a newer one
				if slices.Contains(b.forgotten[d], next) {
					state = mailpool.StateUnknown
				}
				b.past.noteOutcome(d, next, state)
			}
			deliveries = append(deliveries, owed...)
			next = retry.id
			open.deliveries = retry.owed
		}
	}
	return deliveries, nil
}

// retry is an operator's retry of a row. The batch must not send the deliveries that it owes as well.
type retry struct {
	id   string
	owed []delivery
}

// followUp looks up one open message. It returns the deliveries that this run must skip, and the message's retry, if
// it has one. retained says that the message is too young to have been pruned.
func (b *Batch) followUp(
	ctx context.Context, id string, open openLine, retained bool,
) (owed []delivery, _ retry, _ error) {
	owed = open.deliveries
	content := owed[0].content
	status, err := b.engine.Status(ctx, id)
	gone := errors.Is(err, mailpool.ErrNotFound)
	switch {
	case open.kind == sending && err == nil && status.State.Final():
		return nil, b.afterEnd(status, content), nil
	case gone && retained && open.kind == adding: // it was never stored
		b.journal.end(id)
		owed = nil
	case open.kind == sending, gone && (retained || open.kind == adding || open.kind == failed):
		// The mail is probably still owed. But a store that has since been replaced may have sent it, and so may an
		// operator's retry.
		b.addDoubts(id, owed)
		owed = nil
	case gone: // it has ended and passed its retention, so nobody knows its outcome
		for _, d := range owed {
			b.forgotten[d] = append(b.forgotten[d], id)
		}
	case err != nil:
		return nil, retry{}, err
	case status.State.Final() && open.kind == failed:
		return nil, b.afterEnd(status, content), nil
	case status.State.Final():
		b.journalOutcome(status, content)
		return reached(status, content), b.afterEnd(status, content), nil
	case b.leftInStore(&status) != nil:
		b.journal.noteEnded(id, owed, slices.Repeat([]mailpool.State{mailpool.StateQueued}, len(owed)))
	default:
		b.track(id, &pendingRow{content: content, followed: status.RetryOf != ""})
		b.inherited[owed[0].address]++
		b.engine.Await(id)
	}
	return owed, retry{}, nil
}

// endForgotten reports as unknown a row that a store held, and has since pruned.
// The journal closes the row only after that, so that the user is sure to have been told.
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
		b.journal.noteEnded(id, deliveries, slices.Repeat([]mailpool.State{mailpool.StateUnknown}, len(deliveries)))
	}
}

// afterEnd deals with the recipients whom an ended message did not reach. It returns the message's retry, if that
// owes them the mail. Otherwise this run sends to them.
func (b *Batch) afterEnd(status mailpool.Status, content digest) retry {
	owed := unreached(status, content)
	if status.RetriedAs != "" && len(owed) > 0 {
		b.journal.note(queued, status.RetriedAs, owed)
		b.journal.end(status.ID)
		return retry{status.RetriedAs, owed}
	}
	b.addDoubts(status.ID, doubted(status, content))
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
		ids := b.failures[d]
		if len(ids) > 0 {
			b.failures[d] = ids[1:]
			_ = b.engine.Dismiss(ctx, ids[0]) // it may have passed its retention
			b.journal.end(ids[0])
		}
	}
}

func (b *Batch) addDoubts(id string, deliveries []delivery) {
	for _, d := range deliveries {
		b.doubts[d] = append(b.doubts[d], id)
	}
}

// reached returns the recipients who must not be sent the mail again.
func reached(status mailpool.Status, content digest) []delivery {
	return deliveriesWhere(func(r mailpool.Recipient) bool { return isReached(&status, r) }, status, content)
}

// isReached reports whether a recipient must not be sent the mail again. That is not so if the mail was cancelled
// after an attempt that may have arrived: the next run then does as the model's in_doubt says.
func isReached(status *mailpool.Status, r mailpool.Recipient) bool {
	if status.ReplacedBy != "" { // to send the row again would undo the later request
		return true
	}
	if r.State == mailpool.StateUnknown {
		return status.Reason != queue.ReasonCancelled
	}
	return r.State == mailpool.StateSent || !r.State.Final()
}

// unreached returns the deliveries that a message has given up on.
func unreached(status mailpool.Status, content digest) []delivery {
	missed := func(r mailpool.Recipient) bool { return store.Missed(r) && !isReached(&status, r) }
	return deliveriesWhere(missed, status, content)
}

// doubted returns the unreached deliveries if an attempt may have made them all the same, and otherwise nil.
func doubted(status mailpool.Status, content digest) []delivery {
	if !status.MaybeDuplicate {
		return nil
	}
	return unreached(status, content)
}

// deliveriesWhere returns a delivery for each of a message's recipients that matches.
func deliveriesWhere(
	matches func(mailpool.Recipient) bool, status mailpool.Status, content digest,
) (deliveries []delivery) {
	for _, r := range store.Named(&status) {
		if matches(r) {
			deliveries = append(deliveries, delivery{addressDigest(r.Address), content})
		}
	}
	return deliveries
}
