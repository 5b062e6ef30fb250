package batch

import (
	"cmp"
	"context"
	"fmt"
	"slices"

	"github.com/mailpool/mailpool"
)

// Changed says what to do with a row whose recipient was earlier sent a row that the file
// no longer has. The present row may be that one, edited, or it may be another mail.
type Changed string

// The values of Changed. If it is empty, a batch that has such rows does not start.
const (
	SkipChanged Changed = "skip"
	SendChanged Changed = "send"
)

// resume works out what earlier runs delivered, and sets b.hasMail.
func (b *Batch) resume(ctx context.Context) error {
	repeats, err := b.begin(ctx)
	if err != nil {
		return err
	}
	open, err := b.followUpOpenMail(ctx)
	if err != nil {
		return err
	}
	delivered := newLedger(slices.Concat(b.past.sent, open, repeats))
	if len(delivered.deliveries) == 0 {
		return nil
	}
	if err := b.refuseNewMail(); err != nil {
		return err
	}
	if err := b.eachDelivery(ctx, func(_ int, d delivery) { delivered.advance(d, unmatched) }); err != nil {
		return err
	}
	orphans := delivered.orphans()
	if b.Changed == SendChanged {
		clear(orphans)
	} else if b.Changed != SkipChanged && len(orphans) > 0 {
		if err := b.refuseChanged(ctx, delivered, orphans); err != nil {
			return err
		}
	}
	b.hasMail = func(d delivery) bool {
		if delivered.advance(d, matched) {
			return true
		}
		if orphans[d.address] == 0 {
			return false
		}
		orphans[d.address]--
		return true
	}
	return nil
}

// droppedRecipients says who has been taken off a row, and why.
type droppedRecipients struct {
	all       bool // nobody is left
	inherited bool // an earlier run left the row to this one, which has counted it
	erased    bool // one of them has been erased
	unknown   bool // an earlier run reported one of them as unknown
	forgotten []forgottenRecipient
}

// forgottenRecipient had a message in the store, which has been pruned before any run saw its outcome.
type forgottenRecipient struct {
	address, id string
	delivery    delivery
}

// dropFinished takes off a row the recipients who already have its mail, and those who have been erased.
func (b *Batch) dropFinished(ctx context.Context, r *row) (dropped droppedRecipients) {
	if b.hasMail == nil && b.erasures.IsEmpty() {
		return dropped
	}
	var first digest
	dropped.all = dropRecipients(&r.message, func(address string, d delivery) bool {
		first = cmp.Or(first, d.address)
		if b.hasMail == nil || !b.hasMail(d) {
			erased := b.erasures.Has(address)
			if erased {
				dropped.erased = true
				b.report.add(r.line, record{Address: address, State: skipped, Detail: "the address has been erased"})
			}
			return erased
		}
		ids := b.forgotten[d]
		if len(ids) > 0 {
			dropped.forgotten = append(dropped.forgotten, forgottenRecipient{address, ids[0], d})
			b.forgotten[d] = ids[1:]
		}
		dropped.unknown = takeOne(b.past.unknown, d) || dropped.unknown
		if b.report != nil {
			b.report.add(r.line, b.earlierRecord(ctx, address, d))
		}
		return true
	})
	dropped.inherited = dropped.all && b.inherited[first] > 0
	if dropped.inherited {
		b.inherited[first]--
	}
	return dropped
}

func (b *Batch) earlierRecord(ctx context.Context, address string, d delivery) record {
	rec := record{Address: address, State: mailpool.StateSent, Detail: "by an earlier run"}
	outcomes := b.past.outcomes[d]
	if len(outcomes) > 0 {
		rec.ID = outcomes[0].id
		rec.State = outcomes[0].state
		b.past.outcomes[d] = outcomes[1:]
	}
	if !rec.State.Final() {
		status, err := b.engine.Status(ctx, rec.ID)
		if err == nil { // otherwise the journal's state is reported
			return recordOf(status, address)
		}
	}
	return rec
}

// refuseNewMail stops a run if a model's mail has changed since an earlier run reached the end of the file.
// It may be next month's newsletter, for which everyone would otherwise be skipped.
func (b *Batch) refuseNewMail() error {
	for name, model := range b.engine.Setup().Models {
		earlierMail, sent := b.past.mails[digestOf([]byte(name))]
		if sent && earlierMail != b.mailDigest(model) && b.Changed != SkipChanged {
			return fmt.Errorf("an earlier run reached the end of %s, and the mail of model %s has changed since; "+
				"go on with the rows that it did not send with --changed skip, or send every row with --restart",
				b.Source.Path, name)
		}
	}
	return nil
}

// noteFinishedMail journals the digest of each model's mail, for a later run's refuseNewMail.
func (b *Batch) noteFinishedMail() {
	for name, model := range b.engine.Setup().Models {
		if b.models[name] {
			b.journal.finish(digestOf([]byte(name)), b.mailDigest(model))
		}
	}
}

// eachDelivery visits each recipient of each row, and sends nothing.
func (b *Batch) eachDelivery(ctx context.Context, visit func(line int, d delivery)) error {
	err := b.Source.each(func(r row) bool {
		if r.err == nil {
			dropRecipients(&r.message, func(_ string, d delivery) bool {
				visit(r.line, d)
				return false
			})
		}
		return ctx.Err() == nil
	})
	return cmp.Or(err, context.Cause(ctx))
}

// refuseChanged returns an error if the file has a new row for someone who was sent a row that it no longer has.
func (b *Batch) refuseChanged(ctx context.Context, delivered *ledger, orphans map[digest]int32) error {
	trial := ledger{delivered.deliveries, slices.Clone(delivered.marks)}
	var firstLine, count int
	err := b.eachDelivery(ctx, func(line int, d delivery) {
		if !trial.advance(d, matched) && orphans[d.address] > 0 {
			firstLine = cmp.Or(firstLine, line)
			count++
		}
	})
	if err != nil || count == 0 {
		return err
	}
	return fmt.Errorf("%s:%d: an earlier run sent this recipient a row that has since been changed or removed "+
		"(%d such in all); say what to do with --changed skip or --changed send, or send every row with --restart",
		b.Source.Path, firstLine, count)
}
