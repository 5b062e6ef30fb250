package storetest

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
	{"AnEventOutlivesItsMessage", anEventOutlivesItsMessage},
	{"EventsStopWithTheSubscription", eventsStopWithTheSubscription},
}

func (s *subject) events(after int64) []store.Event {
	s.Helper()
	events, newest, err := s.store.EventsAfter(s.Context(), after, 50)
	s.must(err)
	for i, e := range events {
		events[i].Status = nil
		if e.Seq > newest {
			s.Errorf("event %d is after the newest, %d", e.Seq, newest)
		}
	}
	return events
}

func outcomesHaveEvents(s *subject) {
	s.move(s.add(), queue.Sent)
	s.openAgain().subscribe("a", time.Hour)
	e := s.move(s.add(), queue.Sending)
	late := withoutMail(e)
	want := store.OutcomeOf(&s.move(e, queue.Failed).Status)
	late.State, late.FinishedAt = queue.Cancelled, now()
	want.Seq = 1
	s.same("the stale entries", ids(s.update(late)), []string{late.ID})
	s.same("the events", s.events(0), []store.Event{want})
	s.same("the events after that", len(s.events(1)), 0)
}

func aReaderMissesNoEvent(s *subject) {
	const writers, each = 6, 25
	s.subscribe("a", time.Hour)
	stores := []*subject{s, s.openAgain()}
	var failed atomic.Bool
	together(writers+2, func(i int) {
		events := stores[i%len(stores)].store
		for n := 0; i < writers && n < each; n++ {
			healthy := store.Event{ID: "e", Type: store.ServerHealthy, At: now()}
			if err := events.AddEvent(s.Context(), healthy); err != nil {
				failed.Store(true)
				s.Error(err)
			}
		}
		for after := int64(0); i >= writers && after < writers*each && !failed.Load(); {
			page, _, err := events.EventsAfter(s.Context(), after, 7)
			isOutOfOrder := func(e store.Event) bool {
				after++
				return e.Seq != after
			}
			if err != nil || slices.ContainsFunc(page, isOutOfOrder) {
				failed.Store(true)
				s.Errorf("where event %d should be: %+v, %v", after, page, err)
			}
		}
	})
}

func (s *subject) subscribe(name string, retention time.Duration) {
	s.Helper()
	subscription := store.Subscription{Names: []string{name}, Retention: retention, Service: true}
	s.must(s.store.Subscribe(s.Context(), subscription))
}

func (s *subject) addEvent(age time.Duration) {
	s.Helper()
	e := store.Event{Type: store.RecipientBounced, At: now().Add(-age), Address: "ada@example.com", Data: "{}"}
	s.must(s.store.AddEvent(s.Context(), e))
}

func eventsPassWithRetention(s *subject) {
	s.subscribe("a", time.Hour)
	s.addEvent(2 * time.Hour)
	s.addEvent(2 * time.Hour)
	newest := s.events(0)[1]
	s.sweep()
	s.same("the events that are left", s.events(0), []store.Event{{Seq: 2, At: newest.At}})
	s.addEvent(0)
	s.addEvent(0)
	s.same("the next event", s.events(2)[0].Seq, int64(3))
}

func anEventOutlivesItsMessage(s *subject) {
	s.subscribe("a", time.Hour)
	entry := s.move(s.add(briefly, keyed("k", 1), to("Ada@example.com", "bob@example.com")), queue.Sent)
	s.sweep()
	s.finds(query{})
	status := func() *queue.Status {
		events, _, err := s.store.EventsAfter(s.Context(), 0, 1)
		s.must(err)
		return events[0].Status
	}
	s.must(s.store.Anonymize(s.Context(), "da@example.com", store.DigestPrefix+"da"))
	s.same("the event's status", status(), &entry.Status)
	s.must(s.store.Anonymize(s.Context(), "ada@example.com", store.DigestPrefix+"ada"))
	s.same("the status once erased", status(), store.ErasedStatus(&entry.Status))
}

func eventsStopWithTheSubscription(s *subject) {
	s.subscribe("a", time.Microsecond)
	var last int64
	s.eventually("an outcome without an event", func() bool {
		before := last
		s.move(s.add(), queue.Sent)
		var err error
		_, last, err = s.store.EventsAfter(s.Context(), 0, 0)
		s.must(err)
		return last == before
	})
	if last == 0 {
		s.Error("no event was recorded while the subscription lasted")
	}
}

func theLongestSubscriptionHoldsEvents(s *subject) {
	s.subscribe("service", 720*time.Hour)
	s.subscribe("program", time.Second)
	command := store.Subscription{Names: []string{"service"}, Retention: time.Second}
	s.must(s.store.Subscribe(s.Context(), command))
	s.addEvent(2 * time.Hour)
	s.addEvent(0)
	s.sweep()
	s.same("the events that are left", len(s.events(0)), 2)
	s.subscribe("service", time.Hour)
	s.sweep()
	s.same("the events once the service wants less", len(s.events(0)), 1)
}
