package memory

import (
	"context"
	"slices"
	"time"

	"github.com/mailpool/mailpool/internal/store"
)

// tallies are a model's recent counts, the oldest step first.
type tallies []store.Tally

func (ts *tallies) add(tally store.Tally) {
	at := len(*ts)
	for ; at > 0 && (*ts)[at-1].Step >= tally.Step; at-- {
		other := &(*ts)[at-1]
		if other.Step == tally.Step && other.What == tally.What {
			other.Count += tally.Count
			return
		}
	}
	*ts = slices.Insert(*ts, at, tally)
}

// sum moves the tallies that are past the span to totals.
func (ts *tallies) sum(now time.Time, totals map[string]int) {
	before := store.StepOf(now.Add(-store.TallySpan))
	for len(*ts) > 0 && (*ts)[0].Step < before {
		oldest := &(*ts)[0]
		totals[oldest.What] += oldest.Count
		*ts = (*ts)[1:]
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
	figures := store.NewFigures()
	undelivered := store.Filter{States: store.Undelivered, Undecided: true}
	s.mu.Lock()
	defer s.mu.Unlock()
	for model, q := range s.queues {
		figures.Tallies = append(figures.Tallies, q.recent...)
		for what, count := range q.totals {
			figures.Tallies = append(figures.Tallies, store.Tally{Model: model, What: what, Count: count})
		}
	}
	for r := range s.suppressions.bounced {
		figures.Bounced[r.Model]++
	}
	for r := range s.suppressions.complained {
		figures.Complained[r.Model]++
	}
	for rec := range s.outcomes.descend(len(s.outcomes.chunks), 0) {
		if store.IsDuplicate(&rec.Status) {
			figures.Duplicates[rec.Model]++
		}
		if undelivered.Matches(&rec.Status) {
			figures.Undelivered[rec.Model]++
			if figures.Undelivered[rec.Model] <= store.LatestUndelivered {
				figures.Latest = append(figures.Latest, rec.ID)
			}
		}
	}
	return figures, nil
}
