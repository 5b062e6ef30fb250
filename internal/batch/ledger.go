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
