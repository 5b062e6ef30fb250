package webhook

import (
	"context"
	"slices"

	"github.com/mailpool/mailpool/internal/store"
)

// An overflow stands for failed events that are too many to list, so that newer events need not wait for them.
// It is a range of events, and the types that failed in it. An event of those types that succeeded there is posted
// again.
type overflow struct {
	After   int64    `json:"after"`
	Through int64    `json:"through"`
	Types   []string `json:"types"`
	Count   int64    `json:"count"`
}

// spill adds a failed event to the overflow.
func (p *progress) spill(e store.Event) {
	if p.Overflow == nil {
		p.Overflow = &overflow{After: e.Seq - 1}
	}
	o := p.Overflow
	o.After = min(o.After, e.Seq-1)
	o.Through = max(o.Through, e.Seq)
	o.Count++
	if !slices.Contains(o.Types, e.Type) {
		o.Types = append(o.Types, e.Type)
	}
}

// refill moves the oldest events of the overflow to Owed, due at once, while there is room for a page of them.
func (p *progress) refill(ctx context.Context, s store.Store) error {
	owe := func(seq int64) {
		if !slices.ContainsFunc(p.Owed, func(d owedEvent) bool { return d.Seq == seq }) {
			p.Owed = append(p.Owed, owedEvent{Seq: seq})
		}
	}
	for p.Overflow != nil && len(p.Owed)+pageSize < maxOwed {
		spilled := p.Overflow
		page, _, err := s.EventsAfter(ctx, spilled.After, pageSize)
		if err != nil {
			return err
		}
		for _, e := range page {
			spilled.After = e.Seq
			if e.Seq < spilled.Through && slices.Contains(spilled.Types, e.Type) {
				owe(e.Seq)
				spilled.Count = max(1, spilled.Count-1)
			}
		}
		if len(page) == 0 || spilled.After >= spilled.Through {
			owe(spilled.Through) // even if it has been pruned, so that a round follows and saves this
			p.Overflow = nil
		}
	}
	return nil
}
