package memory

import (
	"context"
	"maps"
	"slices"
	"time"

	"github.com/mailpool/mailpool/internal/store"
	"github.com/mailpool/mailpool/queue"
)

func (s *Store) Expired(_ context.Context, exceptModels []string) (expired []*store.Entry, _ error) {
	now := time.Now()
	s.mu.Lock()
	defer s.mu.Unlock()
	for model, q := range s.queues {
		if slices.Contains(exceptModels, model) {
			continue
		}
		for rec := range q.expiring.ascend() {
			if len(expired) == store.SweepBatch || rec.ExpiresAt.After(now) {
				break
			}
			if rec.State == queue.Queued {
				expired = append(expired, rec.clone(nil))
			}
		}
	}
	return expired, nil
}

func (s *Store) Prune(context.Context) error {
	now := time.Now()
	s.pruneOutcomes(now)
	s.repeat(func() bool { return s.forgetEventLocked(now.Add(-s.eventRetention)) })
	s.mu.Lock()
	queues := slices.Collect(maps.Values(s.queues))
	for _, q := range queues {
		q.recent.sum(now, q.totals)
	}
	s.mu.Unlock()
	for _, q := range queues {
		s.repeat(func() bool { return q.perRecipient.forget(now) })
	}
	return nil
}

// pruneOutcomes looks at every final record, since each has its own retention. There are at most maxOutcomes.
func (s *Store) pruneOutcomes(now time.Time) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.outcomes.len == 0 || s.nextPrune.After(now) {
		return
	}
	var past []*record
	s.nextPrune = time.Time{}
	for rec := range s.outcomes.ascend() {
		if rec.Mail != nil && !rec.pruneAt().After(now) {
			s.eraseLocked(rec)
		}
		at := rec.pruneAt()
		switch {
		case !at.After(now):
			past = append(past, rec)
		case s.nextPrune.IsZero() || at.Before(s.nextPrune):
			s.nextPrune = at
		}
	}
	for _, r := range past {
		s.forgetLocked(r)
	}
}

// repeat calls step under the lock until it returns false. It releases the lock after every maxStepsPerLock calls.
func (s *Store) repeat(step func() bool) {
	for more := true; more; {
		s.mu.Lock()
		for i := 0; more && i < maxStepsPerLock; i++ {
			more = step()
		}
		s.mu.Unlock()
	}
}
