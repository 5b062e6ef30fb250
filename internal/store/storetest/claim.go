package storetest

import (
	"context"
	"errors"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"github.com/mailpool/mailpool/internal/store"
	"github.com/mailpool/mailpool/queue"
)

func claimOrder(s *subject) {
	third := s.add(aged(time.Minute))
	first := s.add(aged(time.Hour))
	fourth := s.add()
	second := s.add(aged(10 * time.Minute))
	s.add(aged(2*time.Hour), inOtherModel)
	s.add(aged(2*time.Hour), dueIn(3*time.Hour))
	want := ids([]*store.Entry{first, second, third, fourth})
	var got []string
	for range want {
		got = append(got, s.claim().ID)
	}
	if s.config.RoughOrder {
		slices.Sort(got)
		slices.Sort(want)
	}
	s.same("the order of claims", got, want)
	s.idle()
}

func readyOnAdd(s *subject) {
	for range 3 {
		wake := s.idle()
		want := s.add()
		s.await(wake)
		s.same("the claimed entry", s.claim(), want)
	}
}

func claimIsExclusive(s *subject) {
	want := s.add()
	entry := s.claim()
	s.holds(want) // still queued
	wake := s.idle()

	s.move(entry, queue.Queued)
	s.await(wake)
	again := s.claim()
	s.same("the entry given back", again, entry)

	s.move(again, queue.Sending)
	s.idle()
	s.same("swept while its process lives", ids(s.sweep()), ids(nil))
	s.move(again, queue.Sent)
	s.idle()
}

func (s *subject) claimsOnTime(want *store.Entry) {
	s.Helper()
	got := s.awaitClaim()
	early := time.Until(want.DueAt)
	if early > 0 {
		s.Fatalf("claimed %v before it was due", early)
	}
	s.same("the claimed entry", got, want)
}

func schedule(s *subject) {
	s.add(func(e *store.Entry) {
		e.DueAt = time.Date(9000, 1, 1, 0, 0, 0, 0, time.UTC)
		e.ExpiresAt = e.DueAt.Add(time.Hour)
	})
	s.add(dueIn(time.Hour))
	s.idle()
	s.claimsOnTime(s.add(dueIn(soon)))
	s.claimsOnTime(s.add(dueIn(soon)))
	s.idle()
}

func retry(s *subject) {
	s.add()
	entry := s.move(s.claim(), queue.Sending)
	tried(entry)
	entry.DueAt = now().Add(soon)
	s.claimsOnTime(s.move(entry, queue.Queued))

	entry.DueAt = now().Add(time.Hour)
	s.move(entry, queue.Queued)
	s.idle()
	entry.DueAt = now()
	s.claimsOnTime(s.move(entry, queue.Queued)) // brought forward with no claim on it
}

func cancel(s *subject) {
	s.add()
	claimed := s.claim()
	waiting, kept := s.add(), s.add()
	s.move(s.get(waiting.ID), queue.Cancelled)
	cancelled := s.move(s.get(claimed.ID), queue.Cancelled)

	claimed.State = queue.Sending
	s.same("stale", ids(s.update(claimed)), []string{claimed.ID})
	s.holds(cancelled)

	// A store that fetches ahead may still hand out what was cancelled, so
	// long as it cannot be moved to Sending.
	entry := s.claim()
	if entry.ID == waiting.ID && s.config.Lag > 0 {
		entry.State = queue.Sending
		s.same("stale", ids(s.update(entry)), []string{waiting.ID})
		entry = s.claim()
	}
	s.same("the claimed entry", entry, kept)
}

func updateBatch(s *subject) {
	first, outdated, last, gone := s.add(), s.add(), s.add(inOtherModel), newEntry()
	winner := s.move(s.get(outdated.ID), queue.Queued)
	batch := []*store.Entry{first, outdated, gone, last}
	var revisions []int
	for _, e := range batch {
		e.Error = "noted"
		revisions = append(revisions, e.Revision)
	}
	stale := s.update(batch...)
	if len(stale) != 2 || !slices.Contains(stale, outdated) || !slices.Contains(stale, gone) {
		s.Fatalf("stale: got %v, want the very entries %s and %s", ids(stale), outdated.ID, gone.ID)
	}
	for i, e := range batch {
		s.same("whether the revision of "+e.ID+" rose", e.Revision > revisions[i], !slices.Contains(stale, e))
	}
	s.holds(first)
	s.holds(last)
	s.same("the entry that was written first", s.get(outdated.ID), winner)
	s.finds(query{ID: gone.ID})
	s.same("stale among none", len(s.update()), 0)
}

func rivalUpdates(s *subject) {
	e := s.add()
	var winners atomic.Int64
	together(8, func(i int) {
		rival := withoutMail(e)
		rival.State, rival.Attempts = queue.Sending, i
		stale, err := s.store.Update(s.Context(), rival)
		if err != nil {
			s.Error(err)
		} else if len(stale) == 0 {
			winners.Add(1)
		}
	})
	s.same("the number of winners", winners.Load(), int64(1))
}

func erasure(s *subject) {
	finalStates := []queue.State{queue.Sent, queue.Partial, queue.Failed, queue.Unknown, queue.Expired, queue.Cancelled}
	for _, state := range finalStates {
		entry := s.move(s.add(attaching("%PDF "+string(state))), state)
		if !state.Retryable() {
			entry.Mail = nil
		}
		s.holds(entry)
	}
	if _, err := s.store.Load(s.Context(), "no such id"); !errors.Is(err, store.ErrNotFound) {
		s.Fatalf("Load of an unknown id: got %v, want ErrNotFound", err)
	}
}

func workers(s *subject) { deliverAll(s) }

// deliverAll has callers and workers on every store at once. Each entry is
// retried once and then sent, and no claim may be shared or lost on the way.
func deliverAll(stores ...*subject) {
	const callers, each = 4, 25
	s := stores[0]
	ctx, stop := context.WithTimeout(s.Context(), 2*timeout)
	defer stop()
	var sent atomic.Int64
	var wg sync.WaitGroup
	for _, node := range stores {
		for range prefetch {
			wg.Go(func() {
				defer stop()
				isLast := func() bool { return sent.Add(1) == callers*each }
				if err := node.work(ctx, isLast); err != nil && ctx.Err() == nil {
					s.Error(err)
				}
			})
		}
	}
	together(callers, func(i int) {
		for range each {
			if _, err := stores[i%len(stores)].tryAdd(newEntry(), store.Limits{}); err != nil {
				s.Error(err)
			}
		}
	})
	wg.Wait()
	done := s.find(query{State: queue.Sent})
	s.same("the number sent", len(done), callers*each)
	for _, e := range done {
		s.same("the attempts at "+e.ID, e.Attempts, 2)
	}
	s.same("the number of backlogs", len(s.count()), 0)
}

func (s *subject) work(ctx context.Context, sentLast func() bool) error {
	for {
		wake := s.wake(model)
		entry, err := s.serve().store.Claim(ctx, model, prefetch)
		if err != nil {
			return err
		}
		if entry == nil {
			select {
			case <-wake:
				continue
			case <-ctx.Done():
				return ctx.Err()
			}
		}
		outcome := queue.Queued
		entry.Attempts++
		if entry.Attempts > 1 {
			outcome, entry.FinishedAt = queue.Sent, now()
		}
		for _, entry.State = range []queue.State{queue.Sending, outcome} {
			stale, err := s.store.Update(s.Context(), entry)
			if err != nil {
				return err
			}
			if len(stale) > 0 {
				return errors.New("another worker wrote " + entry.ID + " while it was claimed")
			}
		}
		if outcome == queue.Sent && sentLast() {
			return nil
		}
	}
}
