package storetest

import (
	"errors"
	"slices"
	"time"

	"github.com/mailpool/mailpool/internal/store"
	"github.com/mailpool/mailpool/queue"
)

var replaceChecks = []check{
	{"ReplacedMailNeverStarts", replacedMailNeverStarts},
	{"ReplaceRepeatsUnlessCancelled", replaceRepeatsUnlessCancelled},
	{"ReplaceReachesMailThatIsBeingSent", replaceReachesMailThatIsBeingSent},
	{"ReplaceReachesRetries", replaceReachesRetries},
	{"ReplacementTakesItsPlaceWithinTheLimits", replacementTakesItsPlaceWithinTheLimits},
	{"ReplacementThatIsScheduledNeedsRoomThere", replacementThatIsScheduledNeedsRoomThere},
	{"RivalReplacementsFitAFullQueue", rivalReplacementsFitAFullQueue},
	{"RivalReplacements", rivalReplacements},
	{"Reschedule", reschedule},
}

func (s *subject) tryReplace(limits store.Limits, fingerprint int64, edits ...func(*store.Entry)) *store.Addition {
	a := &store.Addition{Entry: newEntry(append(edits, keyed("k", fingerprint))...), Limits: limits, Replace: true}
	s.store.Add(s.Context(), a)
	return a
}

// replace returns the id that holds the key afterwards.
func (s *subject) replace(fingerprint int64, edits ...func(*store.Entry)) string {
	s.Helper()
	a := s.tryReplace(store.Limits{}, fingerprint, edits...)
	s.must(a.Err)
	return a.ID
}

func (s *subject) expired() []string {
	s.Helper()
	entries, err := s.store.Expired(s.Context(), nil)
	s.must(err)
	return sortedIDs(entries...)
}

func replacedMailNeverStarts(s *subject) {
	first := s.add(keyed("k", 1))
	claimed := s.claim()
	second := s.tryReplace(store.Limits{}, 2)
	s.must(second.Err)
	s.same("what it replaced", second.Replaced, first.ID)

	claimed.State = queue.Sending
	s.same("the stale entries", ids(s.update(claimed)), []string{first.ID})
	s.same("what is to be cancelled", s.expired(), []string{first.ID})
	s.same("what replaced it", s.get(s.move(first, queue.Cancelled).ID).ReplacedBy, second.ID)

	s.searches(store.Filter{Key: "k"}, 10, s.get(second.ID), s.get(first.ID))
	s.refuses(store.ErrKeyConflict, store.Limits{}, keyed("k", 1))
	holders, err := s.store.WithKeys(s.Context(), model, []string{"k"})
	s.must(err)
	s.same("who has the key", ids(holders), []string{second.ID})
}

func replaceRepeatsUnlessCancelled(s *subject) {
	first := s.replace(1)
	s.same("a repeat's id", s.replace(1), first)
	second := s.replace(2)
	third := s.replace(1)
	s.move(s.get(third), queue.Cancelled)
	fourth := s.replace(1)
	s.same("how many ids there were", len(slices.Compact([]string{first, second, third, fourth})), 4)

	cleared := s.move(s.get(fourth), queue.Cancelled)
	cleared.Erased = true
	_, err := s.store.Erase(s.Context(), "ada@example.com", cleared)
	s.must(err)
	s.same("the id after an erasure", s.replace(1), fourth)
}

func replaceReachesMailThatIsBeingSent(s *subject) {
	first := s.move(s.add(keyed("k", 1)), queue.Sending)
	s.replace(2)
	s.same("how many are to be cancelled", len(s.expired()), 0)
	s.move(s.move(first, queue.Sending), queue.Queued)
	s.same("what is to be cancelled once it is deferred", s.expired(), []string{first.ID})
}

func replaceReachesRetries(s *subject) {
	failed := s.move(s.add(keyed("k", 1)), queue.Failed)
	retry, err := s.tryRetry(failed, store.Limits{})
	s.must(err)
	s.same("what it replaced", s.tryReplace(store.Limits{}, 2).Replaced, retry)
	s.same("what is to be cancelled", s.expired(), []string{retry})

	failedAgain := s.move(s.get(s.replace(3)), queue.Failed)
	s.replace(4)
	_, err = s.tryRetry(failedAgain, store.Limits{})
	s.same("whether its retry was refused", errors.Is(err, store.ErrNotFound), true)
	s.same("how many need a decision", s.figures().Undelivered[model], 0)
}

func replacementTakesItsPlaceWithinTheLimits(s *subject) {
	limits := oncePerHour
	var latest *store.Addition
	for fingerprint := range int64(3) {
		latest = s.tryReplace(limits, fingerprint)
		s.must(latest.Err)
	}
	s.move(s.get(latest.ID), queue.Sent)
	refused := s.tryReplace(limits, 4)
	s.same("whether a mail after one that was sent is refused", errors.Is(refused.Err, store.ErrRateLimited), true)
	s.same("what has replaced the last", s.get(latest.ID).ReplacedBy, "")
}

func replacementThatIsScheduledNeedsRoomThere(s *subject) {
	tomorrow := func(e *store.Entry) {
		e.SendAt = now().Add(24 * time.Hour)
		e.DueAt = e.SendAt
	}
	s.add(tomorrow)
	s.add(keyed("k", 1))
	refused := s.tryReplace(store.Limits{Scheduled: 1}, 2, tomorrow)
	s.same("whether it is refused", errors.Is(refused.Err, store.ErrFull), true)
}

func rivalReplacementsFitAFullQueue(s *subject) {
	stores := []*subject{s}
	if s.config.Shared {
		stores = append(stores, s.openAgain(), s.openAgain())
	}
	s.add(keyed("k", -1))
	together(24, func(i int) {
		a := stores[i%len(stores)].tryReplace(store.Limits{Entries: 1}, int64(i))
		if a.Err != nil {
			s.Error(a.Err)
		}
	})
}

func rivalReplacements(s *subject) {
	const rivals = 24
	stores := []*subject{s}
	if s.config.Shared {
		stores = append(stores, s.openAgain(), s.openAgain())
	}
	together(rivals, func(i int) {
		a := stores[i%len(stores)].tryReplace(store.Limits{}, int64(i))
		if a.Err != nil {
			s.Error(a.Err)
		}
	})
	s.same("how many are stored", len(s.find(query{})), rivals)
	s.same("how many are to be cancelled", len(s.expired()), rivals-1)
}

func reschedule(s *subject) {
	move := func(entry *store.Entry, by time.Duration) bool {
		wasScheduled := entry.IsScheduled()
		entry.SendAt = now().Add(by)
		entry.DueAt, entry.ExpiresAt = entry.SendAt, entry.SendAt.Add(time.Hour)
		written, err := s.store.Reschedule(s.Context(), entry, wasScheduled)
		s.must(err)
		return written
	}
	entry := s.add(pastExpiry)
	outdated := entry.Copy()
	s.same("whether it was moved", move(entry, time.Hour), true)
	s.same("whether an outdated one was", move(outdated, 0), false)
	s.holds(entry)
	s.same("how many have expired", len(s.expired()), 0)
	s.same("the backlog", s.count()[model], store.Backlog{Queued: 1, Scheduled: 1, NextDue: entry.DueAt})
	s.idle()

	s.same("whether it was moved back", move(entry, 0), true)
	s.same("the claim", s.awaitClaim().ID, entry.ID)
	s.move(entry, queue.Sending)
	s.same("whether it was moved while being sent", move(entry.Copy(), time.Hour), false)
	s.move(entry, queue.Sent)
	s.same("how many models have a backlog", len(s.count()), 0)
}
