package memory

import (
	"context"
	"slices"
	"time"

	"github.com/mailpool/mailpool/internal/store"
)

// tallies are a model's recent ones, the oldest step first.
type tallies []store.Tally

func (ts *tallies) add(t store.Tally) {
	at := len(*ts)
	for ; at > 0 && (*ts)[at-1].Step >= t.Step; at-- {
		if other := &(*ts)[at-1]; other.Step == t.Step && other.What == t.What {
			other.Count += t.Count
			return
		}
	}
	*ts = slices.Insert(*ts, at, t)
}

// sum moves the tallies that are past the span to totals.
func (ts *tallies) sum(now time.Time, totals map[string]int) {
	for before := store.StepOf(now.Add(-store.TallySpan)); len(*ts) > 0 && (*ts)[0].Step < before; *ts = (*ts)[1:] {
		totals[(*ts)[0].What] += (*ts)[0].Count
	}
}

func (s *Store) AddTallies(_ context.Context, tallies []store.Tally) error {
	s.mu.Lock()
	defer s.mu.Unlock()
	for _, t := range tallies {
		s.queueLocked(t.Model).recent.add(t)
	}
	return nil
}

func (s *Store) Figures(context.Context) (store.Figures, error) {
	f := store.NewFigures()
	undelivered := store.Filter{States: store.Undelivered, Undecided: true}
	s.mu.Lock()
	defer s.mu.Unlock()
	for model, q := range s.queues {
		f.Tallies = append(f.Tallies, q.recent...)
		for what, count := range q.totals {
			f.Tallies = append(f.Tallies, store.Tally{Model: model, What: what, Count: count})
		}
	}
	for r := range s.suppressions.bounced {
		f.Bounced[r.Model]++
	}
	for r := range s.suppressions.complained {
		f.Complained[r.Model]++
	}
	for r := range s.outcomes.descend(len(s.outcomes.chunks), 0) {
		if store.IsDuplicate(&r.Status) {
			f.Duplicates[r.Model]++
		}
		if undelivered.Matches(&r.Status) {
			f.Undelivered[r.Model]++
			if f.Undelivered[r.Model] <= store.LatestUndelivered {
				f.Latest = append(f.Latest, r.ID)
			}
		}
	}
	return f, nil
}
