package memory

import (
	"context"
	"slices"
	"time"

	shared "github.com/mailpool/mailpool/internal/store"
)

// tallies are a model's recent ones, the oldest step first.
type tallies []shared.Tally

func (ts *tallies) add(t shared.Tally) {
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
	for before := shared.StepOf(now.Add(-shared.TallySpan)); len(*ts) > 0 && (*ts)[0].Step < before; *ts = (*ts)[1:] {
		totals[(*ts)[0].What] += (*ts)[0].Count
	}
}

func (s *store) AddTallies(_ context.Context, tallies []shared.Tally) error {
	s.mu.Lock()
	defer s.mu.Unlock()
	for _, t := range tallies {
		s.laneLocked(t.Model).recent.add(t)
	}
	return nil
}

func (s *store) Figures(context.Context) (shared.Figures, error) {
	f := shared.NewFigures()
	undelivered := shared.Filter{States: shared.Undelivered, Undecided: true}
	s.mu.Lock()
	defer s.mu.Unlock()
	for model, l := range s.lanes {
		f.Tallies = append(f.Tallies, l.recent...)
		for what, count := range l.totals {
			f.Tallies = append(f.Tallies, shared.Tally{Model: model, What: what, Count: count})
		}
	}
	for r := range s.suppressions.bounced {
		f.Bounced[r.Model]++
	}
	for r := range s.suppressions.complained {
		f.Complained[r.Model]++
	}
	for r := range s.outcomes.descend(len(s.outcomes.chunks), 0) {
		if shared.IsDuplicate(&r.Status) {
			f.Duplicates[r.Model]++
		}
		if undelivered.Matches(&r.Status) {
			if f.Undelivered[r.Model]++; f.Undelivered[r.Model] <= shared.LatestUndelivered {
				f.Latest = append(f.Latest, r.ID)
			}
		}
	}
	return f, nil
}
