package batch

import (
	"cmp"
	"context"
	"fmt"
	"slices"

	"github.com/mailpool/mailpool"
)

// Changed says what to do with a row whose recipient was sent a row that the
// file no longer has. It may be that row, edited, or another mail.
type Changed string

// With neither, a batch that has such rows does not start.
const (
	SkipChanged Changed = "skip"
	SendChanged Changed = "send"
)

// resume sets b.hasMail, by what earlier runs did.
func (b *Batch) resume(ctx context.Context) error {
	repeats, err := b.begin(ctx)
	if err != nil {
		return err
	}
	open, err := b.followUpOpenMail(ctx)
	if err != nil {
		return err
	}
	l := newLedger(slices.Concat(b.past.sent, open, repeats))
	if len(l.deliveries) == 0 {
		return nil
	} else if err := b.refuseNewMail(); err != nil {
		return err
	}
	if err := b.survey(ctx, func(_ int, d delivery) { l.remark(d, unmatched) }); err != nil {
		return err
	}
	orphans := l.orphans()
	if b.Changed == SendChanged {
		clear(orphans)
	} else if b.Changed != SkipChanged && len(orphans) > 0 {
		if err := b.refuseChanged(ctx, l, orphans); err != nil {
			return err
		}
	}
	b.hasMail = func(d delivery) bool {
		if l.remark(d, matched) {
			return true
		} else if orphans[d.address] == 0 {
			return false
		}
		orphans[d.address]--
		return true
	}
	return nil
}

// excused tells who has been taken off a row.
type excused struct {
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

// excuse takes off a row those who already have its mail, and those who have been erased.
func (b *Batch) excuse(ctx context.Context, r *row) (x excused) {
	if b.hasMail == nil && b.erasures.IsEmpty() {
		return x
	}
	var first digest
	x.all = dropRecipients(&r.message, func(address string, d delivery) bool {
		first = cmp.Or(first, d.address)
		if b.hasMail == nil || !b.hasMail(d) {
			erased := b.erasures.Has(address)
			if erased {
				x.erased = true
				b.report.add(r.line, record{Address: address, State: skipped, Detail: "the address has been erased"})
			}
			return erased
		}
		if ids := b.forgotten[d]; len(ids) > 0 {
			x.forgotten = append(x.forgotten, forgottenRecipient{address, ids[0], d})
			b.forgotten[d] = ids[1:]
		}
		x.unknown = takeOne(b.past.unknown, d) || x.unknown
		if b.report != nil {
			b.report.add(r.line, b.earlierRecord(ctx, address, d))
		}
		return true
	})
	x.inherited = x.all && b.inherited[first] > 0
	if x.inherited {
		b.inherited[first]--
	}
	return x
}

func (b *Batch) earlierRecord(ctx context.Context, address string, d delivery) record {
	rec := record{Address: address, State: mailpool.StateSent, Detail: "by an earlier run"}
	if outcomes := b.past.outcomes[d]; len(outcomes) > 0 {
		rec.ID, rec.State, b.past.outcomes[d] = outcomes[0].id, outcomes[0].state, outcomes[1:]
	}
	if !rec.State.Final() {
		if status, err := b.engine.Status(ctx, rec.ID); err == nil { // or else the journal's word stands
			return recordOf(status, address)
		}
	}
	return rec
}

// refuseNewMail stops a run whose mail differs from that of one which came to its
// end. It may be next month's newsletter, for which everyone would be skipped.
func (b *Batch) refuseNewMail() error {
	for name, model := range b.engine.Setup().Models {
		then, sent := b.past.mails[digestOf([]byte(name))]
		if sent && then != b.mailDigest(model) && b.Changed != SkipChanged {
			return fmt.Errorf("an earlier run reached the end of %s, and the mail of model %s has changed since; "+
				"go on with the rows that it did not send with --changed skip, or send every row with --restart",
				b.Source.Path, name)
		}
	}
	return nil
}

// finish notes what the mail was, for refuseNewMail.
func (b *Batch) finish() {
	for name, model := range b.engine.Setup().Models {
		if b.models[name] {
			b.journal.finish(digestOf([]byte(name)), b.mailDigest(model))
		}
	}
}

// survey visits each recipient of each row, and sends nothing.
func (b *Batch) survey(ctx context.Context, visit func(line int, d delivery)) error {
	err := b.Source.each(func(r row) bool {
		if r.err == nil {
			dropRecipients(&r.message, func(_ string, d delivery) bool { visit(r.line, d); return false })
		}
		return ctx.Err() == nil
	})
	return cmp.Or(err, context.Cause(ctx))
}

func (b *Batch) refuseChanged(ctx context.Context, l *ledger, orphans map[digest]int32) error {
	trial := ledger{l.deliveries, slices.Clone(l.marks)}
	first, count := 0, 0
	if err := b.survey(ctx, func(line int, d delivery) {
		if !trial.remark(d, matched) && orphans[d.address] > 0 {
			first, count = cmp.Or(first, line), count+1
		}
	}); err != nil || count == 0 {
		return err
	}
	return fmt.Errorf("%s:%d: an earlier run sent this recipient a row that has since been changed or removed (%d "+
		"such in all); "+
		"say what to do with --changed skip or --changed send, or send every row with --restart", b.Source.Path, first,
		count)
}
