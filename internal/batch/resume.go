package batch

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"sort"
	"time"

	"github.com/mailpool/mailpool"
	"github.com/mailpool/mailpool/internal/address"
)

// Changed says what to do with a row whose recipient was sent a row that the
// file no longer has. It may be that row, edited, or another mail.
type Changed string

// With neither, a batch that has such rows does not start.
const (
	SkipChanged Changed = "skip"
	SendChanged Changed = "send"
)

// ledger matches rows with the deliveries of earlier runs, each at most once,
// so that a file may hold the same row twice.
type ledger struct {
	deliveries []delivery // sorted
	marks      []mark
}

type mark uint8

const (
	unmatched mark = iota
	matched        // some row of the file is this one
	spent          // it has excused a row
)

func compareDeliveries(a, b delivery) int {
	return cmp.Or(cmp.Compare(a.address, b.address), cmp.Compare(a.content, b.content))
}

func newLedger(deliveries []delivery) *ledger {
	slices.SortFunc(deliveries, compareDeliveries)
	return &ledger{deliveries, make([]mark, len(deliveries))}
}

// remark moves one delivery equal to d from one mark to the next, if there is
// one. Among equals, the marks stay in descending order.
func (l *ledger) remark(d delivery, from mark) bool {
	i := sort.Search(len(l.marks), func(i int) bool {
		return cmp.Or(compareDeliveries(l.deliveries[i], d), cmp.Compare(from, l.marks[i])) >= 0
	})
	if i == len(l.marks) || l.deliveries[i] != d || l.marks[i] != from {
		return false
	}
	l.marks[i]++
	return true
}

// orphans counts, by address, the deliveries that no row matched.
func (l *ledger) orphans() map[digest]int32 {
	counts := map[digest]int32{}
	for i, d := range l.deliveries {
		if l.marks[i] == unmatched {
			counts[d.address]++
		}
	}
	return counts
}

// dropRecipients removes from m those for whom drop, called once for each
// mailbox, is true. It reports whether that was all of them.
func dropRecipients(m *mailpool.Message, drop func(address string, d delivery) bool) (all bool) {
	content, dropped, kept := contentDigest(m), map[digest]bool{}, 0
	fields := []*[]string{&m.To, &m.Cc, &m.Bcc}
	rest := make([][]string, len(fields))
	for i, field := range fields {
		for _, list := range *field {
			parsed, err := address.ParseList(list)
			if err != nil {
				return false // Send will say why
			}
			for _, a := range parsed {
				mailbox := addressDigest(a.Addr)
				if _, asked := dropped[mailbox]; !asked {
					dropped[mailbox] = drop(a.Addr, delivery{mailbox, content})
				}
				if !dropped[mailbox] {
					rest[i], kept = append(rest[i], address.FormatList([]address.Address{a})), kept+1
				}
			}
		}
	}
	for _, gone := range dropped {
		if gone {
			m.To, m.Cc, m.Bcc = rest[0], rest[1], rest[2]
			return kept == 0
		}
	}
	return false
}

// resume returns a function that takes those who already have a row's mail
// off it, and reports whether nobody is left.
func (b *Batch) resume(ctx context.Context) (excuse func(*mailpool.Message) bool, _ error) {
	adopted, err := b.adopt(ctx)
	if err != nil {
		return nil, err
	}
	l := newLedger(append(b.past.sent, adopted...))
	b.past = history{}
	if len(l.deliveries) == 0 {
		return func(*mailpool.Message) bool { return false }, nil
	}
	if err := b.survey(ctx, func(_ int, d delivery) { l.remark(d, unmatched) }); err != nil {
		return nil, err
	}
	orphans := l.orphans()
	if b.Changed == SendChanged {
		clear(orphans)
	} else if b.Changed != SkipChanged && len(orphans) > 0 {
		if err := b.refuseChanged(ctx, l, orphans); err != nil {
			return nil, err
		}
	}
	had := func(_ string, d delivery) bool {
		if l.remark(d, matched) {
			return true
		} else if orphans[d.address] == 0 {
			return false
		}
		orphans[d.address]--
		return true
	}
	return func(m *mailpool.Message) bool { return dropRecipients(m, had) }, nil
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
	return fmt.Errorf("%s:%d: an earlier run sent this recipient a row that has since been changed or removed (%d such in all); "+
		"say what to do with --changed skip or --changed send, or send every row with --restart", b.Source.Path, first, count)
}

// adopt follows up the mail that earlier runs left open, and returns the
// deliveries that it has made or may yet make. What nobody can tell goes to doubts.
func (b *Batch) adopt(ctx context.Context) (deliveries []delivery, _ error) {
	retained := time.Since(b.past.asOf) < b.mailer.Config().Retention
	for id, open := range b.past.open {
		owed := open.deliveries
		status, err := b.mailer.Status(ctx, id)
		switch gone := errors.Is(err, mailpool.ErrNotFound); {
		case open.kind == sending, gone && !retained && open.kind == adding:
			b.doubt(id, owed)
			continue
		case gone && retained: // it was never stored, or the store was replaced
			owed = nil
			b.journal.settle(id, nil)
		case gone: // past its retention, so nobody can say that it failed
			b.journal.settle(id, owed)
		case err != nil:
			return nil, err
		case status.State.Final():
			doubts := doubted(status, owed[0].content)
			owed = reached(status, owed[0].content)
			b.journal.settle(id, owed)
			b.journal.note(sending, id, doubts)
			b.doubt(id, doubts)
		case b.leftInStore(status) != nil:
			b.journal.settle(id, owed)
		default:
			b.track(id, &pendingRow{content: owed[0].content})
		}
		deliveries = append(deliveries, owed...)
	}
	return deliveries, nil
}

func (b *Batch) doubt(id string, deliveries []delivery) {
	for _, d := range deliveries {
		b.doubts[d] = append(b.doubts[d], id)
	}
}

// doubted returns the recipients whom a message was given up for, after an attempt that may have reached them.
func doubted(status mailpool.Status, content digest) (deliveries []delivery) {
	for _, r := range status.Recipients {
		if status.MaybeDuplicate && r.State != mailpool.StateSent && r.State != mailpool.StateUnknown {
			deliveries = append(deliveries, delivery{addressDigest(r.Address), content})
		}
	}
	return deliveries
}

// reached returns the recipients who must not be sent the mail again.
func reached(status mailpool.Status, content digest) (deliveries []delivery) {
	for _, r := range status.Recipients {
		if r.State == mailpool.StateSent || r.State == mailpool.StateUnknown || !r.State.Final() {
			deliveries = append(deliveries, delivery{addressDigest(r.Address), content})
		}
	}
	return deliveries
}
