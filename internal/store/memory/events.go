package memory

import (
	"context"
	"slices"
	"time"

	"github.com/mailpool/mailpool/internal/store"
)

// maxEvents is more than maxOutcomes, since mail can end much faster than a webhook hears of it.
const maxEvents = 100_000

// Subscribe goes by the latest subscription, since only one config at a time uses the store.
func (s *Store) Subscribe(_ context.Context, subscription store.Subscription) error {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.eventRetention = subscription.Retention
	s.subscribedUntil = subscription.Until()
	return nil
}

func (s *Store) subscribedLocked() bool {
	return !s.subscribedUntil.IsZero() && time.Now().Before(s.subscribedUntil)
}

func (s *Store) AddEvent(_ context.Context, event store.Event) error {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.subscribedLocked() {
		s.addEventLocked(event)
	}
	return nil
}

func (s *Store) addEventLocked(e store.Event) {
	s.newestEvent++
	e.Seq = s.newestEvent
	s.events = append(s.events, e)
	if len(s.events) > maxEvents {
		s.forgetEventLocked(time.Now().Add(time.Hour))
	}
}

// forgetEventLocked drops the oldest if it is from before a time, and reports whether it did.
// The newest is emptied instead, so that a reader who has missed it can tell.
func (s *Store) forgetEventLocked(before time.Time) bool {
	if len(s.events) == 0 || !s.events[0].At.Before(before) {
		return false
	}
	s.events[0] = store.Event{Seq: s.events[0].Seq, At: s.events[0].At}
	if len(s.events) == 1 {
		return false
	}
	s.events = s.events[1:]
	return true
}

func (s *Store) EventsAfter(_ context.Context, seq int64, limit int) (events []store.Event, newest int64, _ error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	later := int(min(max(s.newestEvent-seq, 0), int64(len(s.events))))
	events = slices.Clone(s.events[len(s.events)-later:][:min(later, limit)])
	for i, e := range events {
		if e.Status != nil {
			events[i].Status = new(e.Status.Clone())
		}
	}
	return events, s.newestEvent, nil
}

// eraseEventsLocked also reaches the statuses that only events still hold.
func (s *Store) eraseEventsLocked(address string) {
	to := store.Filter{To: address}
	for i := range s.events {
		event := &s.events[i]
		if event.Address == address {
			event.Address, event.Data = "", ""
			continue
		}
		if event.Status != nil && to.Matches(event.Status) && s.lookupLocked(event.Status.ID) == nil {
			event.Status = store.ErasedStatus(event.Status)
		}
	}
}
