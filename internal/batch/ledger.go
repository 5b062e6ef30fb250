package batch

import (
	"cmp"
	"slices"
	"sort"

	"github.com/mailpool/mailpool"
	"github.com/mailpool/mailpool/internal/mime/address"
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
	used           // it has caused a row to be skipped
)

func compareDeliveries(a, b delivery) int {
	return cmp.Or(cmp.Compare(a.address, b.address), cmp.Compare(a.content, b.content))
}

func newLedger(deliveries []delivery) *ledger {
	slices.SortFunc(deliveries, compareDeliveries)
	return &ledger{deliveries, make([]mark, len(deliveries))}
}

// advance moves one delivery equal to d from the given mark to the next, and reports whether there was one.
// Among equal deliveries the marks stay in descending order, so that a binary search finds it.
func (l *ledger) advance(d delivery, from mark) bool {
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

// dropRecipients calls drop once for each of a message's mailboxes, and removes those for which it is true.
// It reports whether that was all of them.
func dropRecipients(msg *mailpool.Message, drop func(address string, d delivery) bool) (all bool) {
	content := contentDigest(msg)
	dropped := map[digest]bool{}
	kept := 0
	fields := []*[]string{&msg.To, &msg.Cc, &msg.Bcc}
	rest := make([][]string, len(fields))
	for i, field := range fields {
		for _, list := range *field {
			parsed, err := address.ParseList(list)
			if err != nil {
				return false // the engine will report the bad address
			}
			for _, recipient := range parsed {
				mailbox := addressDigest(recipient.Addr)
				if _, asked := dropped[mailbox]; !asked {
					dropped[mailbox] = drop(recipient.Addr, delivery{mailbox, content})
				}
				if !dropped[mailbox] {
					rest[i] = append(rest[i], address.FormatList([]address.Address{recipient}))
					kept++
				}
			}
		}
	}
	for _, gone := range dropped {
		if gone {
			msg.To, msg.Cc, msg.Bcc = rest[0], rest[1], rest[2]
			return kept == 0
		}
	}
	return false
}
