package storetest

import (
	"errors"
	"time"

	"github.com/mailpool/mailpool/internal/store"
	"github.com/mailpool/mailpool/queue"
)

var editorChecks = []check{
	{"Dismiss", dismiss},
	{"Amend", amend},
	{"EraseAddress", eraseAddress},
	{"EraseMeetsRetry", eraseMeetsRetry},
	{"Withdraw", withdraw},
}

var oncePerHour = store.Limits{PerRecipient: queue.Rate{Count: 1, Per: time.Hour}}

func dismiss(s *subject) {
	failed, waiting := s.move(s.add(), queue.Failed), s.add()
	for _, id := range []string{failed.ID, waiting.ID, "none"} {
		s.must(s.store.Dismiss(s.Context(), id))
	}
	failed.Dismissed = true
	s.holds(failed)
	s.holds(waiting)
}

func amend(s *subject) {
	e, waiting := s.move(s.add(), queue.Unknown), s.add()
	outdated := withoutMail(e)
	e.Recipients[0].State = queue.Sent
	for _, c := range []struct {
		entry *store.Entry
		want  bool
	}{{e, true}, {outdated, false}, {waiting, false}} {
		written, err := s.store.Amend(s.Context(), c.entry)
		s.must(err)
		s.same("whether "+c.entry.ID+" was amended", written, c.want)
	}
	s.holds(s.withRevision(e))
}

func eraseAddress(s *subject) {
	recipients := to("Ada@example.com", "bob@example.com")
	entry := s.move(s.addWithin(oncePerHour, labelled, keyed("k", 7), attaching("%PDF"), recipients), queue.Failed)
	outdated, waiting := withoutMail(entry), s.add(to("eve@example.com"))
	outdated.Revision--
	entry.Erased = true
	entry.Subject, entry.To, entry.Recipients[0].Address = "", "", ""
	stale, err := s.store.Erase(s.Context(), "ada@example.com", outdated, waiting, withoutMail(entry))
	s.must(err)
	s.same("the stale entries", sortedIDs(stale...), sortedIDs(outdated, waiting))
	s.holds(waiting)

	entry.Mail, entry.Metadata = nil, nil
	entry.Dismissed = true
	s.holds(s.withRevision(entry))
	s.searches(store.Filter{Part: "ada"}, 10)
	s.searches(store.Filter{To: "bob@example.com", Tag: "订单-7"}, 10, entry)
	id, err := s.tryAdd(newEntry(keyed("k", 7)), store.Limits{})
	s.must(err)
	s.same("the id under its key", id, entry.ID)
	s.addWithin(oncePerHour) // the address is no longer counted
}

// Whichever comes second must lose, or a retry would carry the address on.
func eraseMeetsRetry(s *subject) {
	retried, erased := s.move(s.add(), queue.Failed), s.move(s.add(), queue.Failed)
	_, err := s.tryRetry(retried, store.Limits{})
	s.must(err)
	retried.Erased, erased.Erased = true, true
	stale, err := s.store.Erase(s.Context(), "ada@example.com", retried, erased)
	s.must(err)
	s.same("the stale entries", ids(stale), []string{retried.ID})

	inBulk := &store.Addition{Entry: newEntry(func(e *store.Entry) { e.RetryOf = erased.ID })}
	s.store.Add(s.Context(), inBulk, &store.Addition{Entry: newEntry()})
	if _, err := s.tryRetry(erased, store.Limits{}); !errors.Is(err, store.ErrNotFound) ||
		!errors.Is(inBulk.Err, store.ErrNotFound) {
		s.Fatalf("the retry of an erased entry: %v; in bulk: %v", err, inBulk.Err)
	}
}

func withdraw(s *subject) {
	claimed := s.addWithin(oncePerHour, tagged("batch"), keyed("k", 1), attaching("%PDF"))
	held := s.claim()
	waiting := s.add(tagged("batch"), dueIn(time.Hour))
	sending := s.move(s.add(dueIn(time.Hour)), queue.Sending)
	changed := s.add(dueIn(time.Hour))
	outdated := withoutMail(changed)
	s.move(changed, queue.Queued)

	stale, err := s.store.Withdraw(s.Context(), withoutMail(claimed), waiting, sending, outdated)
	s.must(err)
	s.same("the stale entries", sortedIDs(stale...), sortedIDs(sending, outdated))
	s.finds(query{}, changed, sending)
	s.same("the backlog", []int{s.count()[model].Queued, s.count()[model].Sending}, []int{1, 1})
	held.State = queue.Sending
	s.same("the update by its holder", ids(s.update(held)), []string{held.ID})

	limits := store.Limits{Entries: 3}
	if s.shared != nil {
		limits.PerRecipient = oncePerHour.PerRecipient
	}
	again := s.addWithin(limits, keyed("k", 2))
	s.same("the next claim", s.claim().ID, again.ID)
}
