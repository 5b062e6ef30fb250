package storetest

import (
	"slices"
	"time"

	"github.com/mailpool/mailpool/internal/store"
	"github.com/mailpool/mailpool/queue"
)

var counterChecks = []check{
	{"Tallies", tallies},
	{"OutcomesStoredTogether", outcomesStoredTogether},
	{"Undelivered", undelivered},
}

func (s *subject) figures() store.Figures {
	s.Helper()
	f, err := s.store.Figures(s.Context())
	s.must(err)
	return f
}

// tallied returns the store's tallies as a map, with no Count in its keys and no zero in its values.
func (s *subject) tallied() map[store.Tally]int {
	counts := map[store.Tally]int{}
	for _, t := range s.figures().Tallies {
		key := store.Tally{Model: t.Model, What: t.What, Step: t.Step}
		counts[key] += t.Count
		if counts[key] == 0 {
			delete(counts, key)
		}
	}
	return counts
}

func (s *subject) finishAt(at time.Time, state queue.State, edits ...func(*store.Entry)) *store.Entry {
	e := s.add(edits...)
	e.FinishedAt = at
	return s.move(e, state)
}

func tallies(s *subject) {
	at := now()
	step := store.StepOf(at)
	for _, ago := range []time.Duration{0, 0, time.Hour, 3 * time.Hour} {
		s.finishAt(at.Add(-ago), queue.Sent, retained(2*time.Hour))
	}
	s.finishAt(at, queue.Failed, inOtherModel)
	s.add()
	refusal := store.Tally{Model: model, What: "queue_full", Step: step, Count: 3}
	s.must(s.store.AddTallies(s.Context(), []store.Tally{refusal, refusal}))
	s = s.reopen()
	s.sweep()
	s.same("the tallies", s.tallied(), map[store.Tally]int{
		{Model: model, What: "sent", Step: step}: 2, {Model: model, What: "sent"}: 1,
		{Model: otherModel, What: "failed", Step: step}: 1, {Model: model, What: "queue_full", Step: step}: 6,
	})
}

func outcomesStoredTogether(s *subject) {
	const each = 70
	at := now()
	var entries []*store.Entry
	for range each {
		sent, failed, other, sending := s.add(), s.add(), s.add(inOtherModel), s.add()
		sent.State, failed.State, other.State, sending.State = queue.Sent, queue.Failed, queue.Sent, queue.Sending
		sent.FinishedAt, failed.FinishedAt, other.FinishedAt = at, at, at
		entries = append(entries, sent, failed, other, sending)
	}
	s.same("how many are stale", len(s.update(entries...)), 0)
	step := store.StepOf(at)
	s.same("the tallies", s.tallied(), map[store.Tally]int{
		{Model: model, What: "sent", Step: step}:      each,
		{Model: model, What: "failed", Step: step}:    each,
		{Model: otherModel, What: "sent", Step: step}: each,
	})
	backlogs := s.count()
	left := []int{backlogs[model].Queued, backlogs[model].Sending, backlogs[otherModel].Queued}
	s.same("what is left", left, []int{0, each, 0})
	for _, entry := range entries {
		if entry.State == queue.Sent {
			entry.Mail = nil
		}
		s.holds(entry)
	}
}

func undelivered(s *subject) {
	doubted := func(e *store.Entry) { e.MaybeDuplicate = true }
	latest := []*store.Entry{s.finishAt(now(), queue.Partial, inOtherModel, doubted)}
	for i := range store.LatestUndelivered + 2 { // the first to be queued is the last to end
		finishedAt := now().Add(-time.Duration(i) * time.Minute)
		e := s.finishAt(finishedAt, store.Undelivered[i%len(store.Undelivered)])
		if i < store.LatestUndelivered {
			latest = append(latest, e)
		}
	}
	s.finishAt(now(), queue.Sent, doubted)
	s.finishAt(now(), queue.Sent, func(e *store.Entry) { e.Subject = `"maybe_duplicate":true` })
	s.finishAt(now(), queue.Cancelled, doubted)
	s.must(s.store.Dismiss(s.Context(), s.finishAt(now(), queue.Unknown).ID))
	_, err := s.tryRetry(s.finishAt(now(), queue.Failed), store.Limits{})
	s.must(err)

	f := s.figures()
	s.same("the undelivered", f.Undelivered, map[string]int{model: store.LatestUndelivered + 2, otherModel: 1})
	s.same("the duplicates", f.Duplicates, map[string]int{model: 1, otherModel: 1})
	s.same("the latest", slices.Sorted(slices.Values(f.Latest)), sortedIDs(latest...))
}
