package queuetest

import (
	"slices"
	"sync/atomic"
	"time"

	"github.com/mailpool/mailpool/internal/store"
	"github.com/mailpool/mailpool/queue"
)

var eventsChecks = []check{
	{"OutcomesHaveEvents", outcomesHaveEvents},
	{"AReaderMissesNoEvent", aReaderMissesNoEvent},
	{"EventsPassWithRetention", eventsPassWithRetention},
}

func (s *subject) events(after int64) []store.Event {
	s.Helper()
	events, newest, err := s.store.Events.EventsAfter(s.Context(), after, 50)
	s.must(err)
	for i, e := range events {
		if events[i].Status = nil; e.Seq > newest {
			s.Errorf("event %d is after the newest, %d", e.Seq, newest)
		}
	}
	return events
}

func outcomesHaveEvents(s *subject) {
	s.move(s.add(), queue.Sent)
	s.store.Events.KeepEvents(true)
	e := s.move(s.add(), queue.Sending)
	late := withoutMail(e)
	want := store.OutcomeOf(&s.move(e, queue.Failed).Status)
	late.State, late.FinishedAt, want.Seq = queue.Cancelled, now(), 1
	s.same("the stale entries", ids(s.update(late)), []string{late.ID})
	s.same("the events", s.events(0), []store.Event{want})
	s.same("the events after that", len(s.events(1)), 0)
}

func aReaderMissesNoEvent(s *subject) {
	const writers, each = 6, 25
	stores := []*subject{s}
	if s.store.Durable != nil {
		stores = append(stores, s.beside())
	}
	var failed atomic.Bool
	together(writers+2, func(i int) {
		events := stores[i%len(stores)].store.Events
		for n := 0; i < writers && n < each; n++ {
			if err := events.AddEvent(s.Context(), store.Event{ID: "e", Type: store.ServerHealthy, At: now()}); err != nil {
				failed.Store(true)
				s.Error(err)
			}
		}
		for after := int64(0); i >= writers && after < writers*each && !failed.Load(); {
			page, _, err := events.EventsAfter(s.Context(), after, 7)
			if err != nil || slices.ContainsFunc(page, func(e store.Event) bool { after++; return e.Seq != after }) {
				failed.Store(true)
				s.Errorf("where event %d should be: %+v, %v", after, page, err)
			}
		}
	})
}

func eventsPassWithRetention(s *subject) {
	add := func(age time.Duration) {
		s.must(s.store.Events.AddEvent(s.Context(), store.Event{At: now().Add(-age)}))
	}
	add(2 * time.Hour)
	add(2 * time.Hour)
	s.events(0)
	s.sweep(time.Hour)
	s.same("the events that are left", len(s.events(0)), 1)
	add(0)
	s.events(0)
	s.sweep(time.Hour)
	s.same("the first event", s.events(0)[0].Seq, int64(3))
}
