package storetest

import (
	"errors"
	"slices"

	"github.com/mailpool/mailpool/internal/store"
	"github.com/mailpool/mailpool/queue"
)

var retriesChecks = []check{
	{"RetryLinks", retryLinks},
	{"RetryRefused", retryRefused},
	{"RivalRetries", rivalRetries},
}

func (s *subject) tryRetry(original *store.Entry, limits store.Limits) (string, error) {
	return s.tryAdd(newEntry(func(e *store.Entry) { e.RetryOf = original.ID }), limits)
}

func retryLinks(s *subject) {
	original := s.move(s.add(), queue.Failed)
	id, err := s.tryRetry(original, store.Limits{})
	s.must(err)
	original.RetriedAs = id
	s.holds(original)

	again, err := s.tryRetry(original, store.Limits{Entries: 1})
	s.must(err)
	s.same("the id of a second retry", again, id)

	retry := s.claim()
	s.same("the claimed retry", []string{retry.ID, retry.RetryOf}, []string{id, original.ID})
	retry.RetryOf, retry.RetriedAs = "", "forged"
	s.move(retry, queue.Failed)
	retry.RetryOf, retry.RetriedAs = original.ID, ""
	s.holds(retry)
	s.finds(query{}, retry, original)
}

func retryRefused(s *subject) {
	if _, err := s.tryRetry(newEntry(), store.Limits{}); !errors.Is(err, store.ErrNotFound) {
		s.Fatalf("the retry of no entry: got %v, want ErrNotFound", err)
	}
	original := s.move(s.add(), queue.Failed)
	waiting := s.add()
	if _, err := s.tryRetry(original, store.Limits{Entries: 1}); !errors.Is(err, store.ErrFull) {
		s.Fatalf("a retry into a full queue: got %v, want ErrFull", err)
	}
	s.holds(original)
	s.finds(query{}, waiting, original)
}

func retriesInBulk(s *subject) {
	first, second := s.move(s.add(), queue.Failed), s.move(s.add(), queue.Failed)
	addAll := func(originals ...string) (ids []string, errs []error) {
		var additions []*store.Addition
		for _, id := range originals {
			additions = append(additions, &store.Addition{Entry: newEntry(func(e *store.Entry) { e.RetryOf = id })})
		}
		s.store.Add(s.Context(), additions...)
		for _, a := range additions {
			ids = append(ids, a.ID)
			errs = append(errs, a.Err)
		}
		return ids, errs
	}
	got, errs := addAll(first.ID)
	s.must(errs[0])
	s.same("the links", []string{s.get(first.ID).RetriedAs, s.get(got[0]).RetryOf}, []string{got[0], first.ID})

	again, errs := addAll(first.ID, second.ID, "gone", second.ID)
	retry := s.get(second.ID).RetriedAs
	s.same("the ids", again, []string{got[0], retry, "", retry})
	s.same("whether the one that is gone was not found", errors.Is(errs[2], store.ErrNotFound), true)
	s.same("the queued entries", ids(s.find(query{State: queue.Queued})), []string{retry, got[0]})
}

func rivalRetries(s *subject) {
	original := s.move(s.add(), queue.Failed)
	rivals := []*subject{s, s.openAgain()}
	got := make([]string, 16)
	together(len(got), func(i int) {
		var err error
		got[i], err = rivals[i%2].tryRetry(original, store.Limits{})
		if err != nil {
			s.Error(err)
		}
	})
	s.same("the ids returned", slices.Compact(got), []string{s.get(original.ID).RetriedAs})
	s.same("the queued entries", ids(s.find(query{State: queue.Queued})), got[:1])
}
