package storetest

import (
	"fmt"
	"time"

	"github.com/mailpool/mailpool/internal/store"
	"github.com/mailpool/mailpool/queue"
)

func find(s *subject) {
	s.finds(query{})
	a := s.move(s.add(to("Éva@Example.com", "bob@example.com")), queue.Sent)
	b := s.add(inOtherModel, to("bob@example.com"))
	c := s.move(s.add(to("jimbob@example.com")), queue.Sending)
	d := s.move(s.add(inOtherModel, to("éva@example.com", "ÉVA@example.com")), queue.Sent)
	entry := s.add(to("b_b@example.com"))

	s.finds(query{}, entry, d, c, b, a)
	s.finds(query{Model: model}, entry, c, a)
	s.finds(query{Model: "absent"})
	s.finds(query{State: queue.Queued}, entry, b)
	s.finds(query{State: queue.Sending}, c)
	s.finds(query{State: queue.Sent, Model: otherModel}, d)
	s.finds(query{State: queue.Failed})

	s.finds(query{To: "éVA@example.COM"}, d, a)
	s.finds(query{To: "bob@example.com"}, b, a)
	s.finds(query{To: "bob@example.com", State: queue.Sent, Model: model}, a)
	s.finds(query{To: "b_b@example.com"}, entry)
	s.finds(query{To: "%@example.com"})
	s.finds(query{To: "bob"})

	s.finds(query{ID: c.ID, Model: model, State: queue.Sending}, c)
	s.finds(query{ID: c.ID, Model: otherModel})
	s.finds(query{ID: c.ID, To: "bob@example.com"})
	s.finds(query{ID: "' OR 1=1 --"})

	s.finds(query{Limit: 2}, entry, d)
	s.finds(query{Limit: 2, Before: d.ID}, c, b)
	s.finds(query{Limit: 2, Before: b.ID}, a)
	s.finds(query{Before: a.ID})
	s.finds(query{Limit: 1, Before: entry.ID, Model: model}, c)
	s.finds(query{Limit: 1, Before: d.ID, To: "éva@example.com"}, a)
	s.finds(query{Before: c.ID + "0"}, c, b, a) // a cursor need not be an id that exists
}

func count(s *subject) {
	is := func(want store.Backlog) {
		s.Helper()
		s.same("the backlog", s.count()[model], want)
	}
	s.same("the number of backlogs", len(s.count()), 0)
	later := s.add(aged(3*time.Hour), dueIn(4*time.Hour))
	is(store.Backlog{Queued: 1, Scheduled: 1, NextDue: later.DueAt})

	old := s.add(aged(time.Hour))
	is(store.Backlog{Queued: 2, Scheduled: 1, Oldest: old.QueuedAt, NextDue: old.DueAt})
	entry := s.claim()
	is(store.Backlog{Queued: 2, Scheduled: 1, Oldest: old.QueuedAt, NextDue: old.DueAt})
	s.move(entry, queue.Sending)
	is(store.Backlog{Queued: 1, Sending: 1, Scheduled: 1, Oldest: old.QueuedAt, NextDue: old.DueAt})
	entry.Attempts, entry.DueAt = 1, now().Add(2*time.Hour) // a retry is waiting, not scheduled
	s.move(entry, queue.Queued)
	is(store.Backlog{Queued: 2, Scheduled: 1, Oldest: old.QueuedAt, NextDue: later.DueAt})

	come := s.add(aged(2*time.Hour), dueIn(time.Minute)) // scheduled, but its time has come
	is(store.Backlog{Queued: 3, Scheduled: 2, Oldest: come.SendAt, NextDue: come.DueAt})

	other := s.add(inOtherModel)
	for _, e := range []*store.Entry{later, entry, come} {
		s.move(e, queue.Cancelled)
	}
	s.same("the backlogs", s.count(),
		map[string]store.Backlog{otherModel: {Queued: 1, Oldest: other.QueuedAt, NextDue: other.DueAt}})
}

func expiry(s *subject) {
	shortLived := func(e *store.Entry) { e.ExpiresAt = now().Add(soon) }
	s.add(shortLived)
	s.add(shortLived)
	claimed, sending := s.claim(), s.move(s.claim(), queue.Sending)
	waiting := s.add(shortLived, inOtherModel, dueIn(time.Hour))
	s.add()
	s.add(func(e *store.Entry) { e.ExpiresAt = time.Time{} })
	s.move(s.add(pastExpiry), queue.Cancelled)

	var swept []*store.Entry
	s.eventually("expiry", func() bool {
		for _, entry := range s.sweep() {
			s.same("the swept entry", entry, s.get(entry.ID))
			early := time.Until(entry.ExpiresAt)
			if early > 0 {
				s.Fatalf("swept %v before it expired", early)
			}
			swept = append(swept, s.move(entry, queue.Expired))
		}
		return len(swept) >= 2
	})
	s.same("swept", sortedIDs(swept...), sortedIDs(claimed, waiting))
	s.same("swept again", ids(s.sweep()), ids(nil))
	claimed.State = queue.Sending
	s.same("stale", ids(s.update(claimed)), []string{claimed.ID})

	s.move(sending, queue.Queued)
	s.same("swept once its attempt is over", ids(s.sweep()), []string{sending.ID})
	others, err := s.store.Expired(s.Context(), []string{model})
	s.must(err)
	s.same("expired in other models", ids(others), ids(nil))
}

func expiryInBatches(s *subject) {
	const callers, each = 17, store.SweepBatch / 16
	together(callers, func(int) {
		for range each {
			if _, err := s.tryAdd(newEntry(pastExpiry), store.Limits{}); err != nil {
				s.Error(err)
			}
		}
	})
	left := callers * each
	s.eventually("all to expire", func() bool {
		batch := s.sweep()
		if len(batch) > store.SweepBatch {
			s.Fatalf("Sweep gave %d entries at once", len(batch))
		}
		for _, e := range batch {
			e.State, e.FinishedAt = queue.Expired, now()
		}
		s.same("stale", ids(s.update(batch...)), ids(nil))
		left -= len(batch)
		return left == 0
	})
	s.same("the number expired", len(s.find(query{State: queue.Expired})), callers*each)
}

func retention(s *subject) {
	finish := func(ago time.Duration, state queue.State, key string, edits ...func(*store.Entry)) *store.Entry {
		e := s.add(append(edits, aged(3*time.Hour), keyed(key, 1), attaching("%PDF"))...)
		e.FinishedAt = now().Add(-ago)
		return s.move(e, state)
	}
	recent := finish(time.Minute, queue.Failed, "recent")
	old := finish(2*time.Hour, queue.Failed, "old")
	finish(2*time.Hour, queue.Sent, "")
	longer := finish(2*time.Hour, queue.Sent, "", retained(720*time.Hour))
	finish(time.Minute, queue.Sent, "", retained(30*time.Second))
	waiting := s.add(aged(3 * time.Hour))

	s.eventually("old outcomes to go", func() bool {
		s.same("swept", ids(s.sweep()), ids(nil))
		return len(s.find(query{})) <= 3
	})
	s.finds(query{To: "ada@example.com"}, waiting, longer, recent)
	s.holds(recent)
	mail, _ := s.store.Load(s.Context(), old.ID)
	if mail != nil {
		s.Fatal("the mail outlived its entry")
	}
	s.same("stale", ids(s.update(old)), []string{old.ID})
	s.add(keyed("old", 2))
	s.refuses(store.ErrKeyConflict, store.Limits{}, keyed("recent", 2))
}

// Nothing may have pruned the store since the retention passed.
func keyEndsWithItsRetention(s *subject) {
	for i, edits := range [][]func(*store.Entry){{}, {attaching("%PDF")}} {
		key := keyed(fmt.Sprint("k", i), 1)
		s.finishAt(now().Add(-2*time.Hour), queue.Sent, key)
		again := s.add(append(edits, key)...)
		s.sweep()
		id, err := s.tryAdd(newEntry(key), store.Limits{})
		s.must(err)
		s.same("the id under the key", id, again.ID)
	}
}
