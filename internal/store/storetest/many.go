package storetest

import (
	"errors"
	"strings"

	"github.com/mailpool/mailpool/internal/store"
	"github.com/mailpool/mailpool/queue"
)

var manyChecks = []check{
	{"RetriesInBulk", retriesInBulk},
	{"AddRefusesEachAlone", addRefusesEachAlone},
	{"Revisions", revisions},
}

func addRefusesEachAlone(s *subject) {
	earlier := s.add(keyed("earlier", 1))
	first, attached, elsewhere := newEntry(keyed("new", 1)), newEntry(attaching("%PDF")), newEntry(inOtherModel)
	last := newEntry(to("bob@example.com", "eve@example.com"))
	cases := []struct {
		entry *store.Entry
		id    string
		err   error
	}{
		{first, first.ID, nil},
		{newEntry(keyed("new", 1)), first.ID, nil},
		{newEntry(keyed("new", 2)), "", store.ErrKeyConflict},
		{attached, attached.ID, nil},
		{elsewhere, elsewhere.ID, nil},
		{last, last.ID, nil},
		{newEntry(), "", store.ErrFull},
		{newEntry(keyed("earlier", 1)), earlier.ID, nil},
	}
	var additions []*store.Addition
	for _, c := range cases {
		additions = append(additions, &store.Addition{Entry: c.entry, Limits: store.Limits{Entries: 4}})
	}
	s.store.Add(s.Context(), additions...)
	for i, c := range cases {
		got := additions[i]
		if got.ID != c.id || !errors.Is(got.Err, c.err) {
			s.Errorf("addition %d: got %q, %v; want %q, %v", i, got.ID, got.Err, c.id, c.err)
		}
	}
	for _, e := range []*store.Entry{first, attached, elsewhere, last} {
		s.holds(s.withRevision(e))
	}
	s.finds(query{To: "eve@example.com"}, last)
	s.same("the count", s.count()[model].Queued, 4)
}

func largeMailIsLoadedLazily(s *subject) {
	small := s.add()
	s.same("the claimed mail", s.claim().Mail, small.Mail)
	large := s.add(func(e *store.Entry) { e.Mail.Body = strings.Repeat("Hello. ", 100_000) })
	if s.claim().Mail != nil {
		s.Error("Claim read a large mail")
	}
	s.holds(large)
}

func revisions(s *subject) {
	queued, sending, failed := s.add(), s.move(s.add(), queue.Sending), s.move(s.add(), queue.Failed)
	s.add()
	got, err := s.store.Revisions(s.Context(), sortedIDs(queued, sending, failed, newEntry()))
	s.must(err)
	s.same("the revisions", got, map[string]int{queued.ID: queued.Revision, sending.ID: sending.Revision})
}
