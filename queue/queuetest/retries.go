package queuetest

import (
	"errors"
	"slices"

	"github.com/mailpool/mailpool/queue"
)

var retriesChecks = []check{
	{"RetryLinks", retryLinks},
	{"RetryRefused", retryRefused},
	{"RivalRetries", rivalRetries},
}

func (s *subject) tryRetry(original *queue.Entry, limits queue.Limits) (string, error) {
	return s.store.Retries.AddRetry(s.Context(), newEntry(func(e *queue.Entry) { e.RetryOf = original.ID }), limits)
}

func retryLinks(s *subject) {
	original := s.move(s.add(), queue.Failed)
	id, err := s.tryRetry(original, queue.Limits{})
	s.must(err)
	original.RetriedAs = id
	s.holds(original)

	again, err := s.tryRetry(original, queue.Limits{Entries: 1})
	s.must(err)
	s.same("the id of a second retry", again, id)

	retry := s.claim()
	s.same("the claimed retry", []string{retry.ID, retry.RetryOf}, []string{id, original.ID})
	retry.RetryOf, retry.RetriedAs = "", "forged"
	s.move(retry, queue.Failed)
	retry.RetryOf, retry.RetriedAs = original.ID, ""
	s.holds(retry)
	s.finds(queue.Query{}, retry, original)
}

func retryRefused(s *subject) {
	if _, err := s.tryRetry(newEntry(), queue.Limits{}); !errors.Is(err, queue.ErrNotFound) {
		s.Fatalf("the retry of no entry: got %v, want ErrNotFound", err)
	}
	original := s.move(s.add(), queue.Failed)
	waiting := s.add()
	if _, err := s.tryRetry(original, queue.Limits{Entries: 1}); !errors.Is(err, queue.ErrFull) {
		s.Fatalf("a retry into a full queue: got %v, want ErrFull", err)
	}
	s.holds(original)
	s.finds(queue.Query{}, waiting, original)
}

func rivalRetries(s *subject) {
	original, rivals := s.move(s.add(), queue.Failed), []*subject{s, s}
	if s.store.Durable != nil {
		rivals[1] = s.beside()
	}
	got := make([]string, 16)
	together(len(got), func(i int) {
		var err error
		if got[i], err = rivals[i%2].tryRetry(original, queue.Limits{}); err != nil {
			s.Error(err)
		}
	})
	s.same("the ids returned", slices.Compact(got), []string{s.get(original.ID).RetriedAs})
	s.same("the queued entries", ids(s.find(queue.Query{State: queue.Queued})), got[:1])
}
