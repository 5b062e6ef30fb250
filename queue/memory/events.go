package memory

import (
	"context"
	"slices"
	"time"

	shared "github.com/mailpool/mailpool/internal/store"
	"github.com/mailpool/mailpool/queue"
)

// maxEvents is more than maxOutcomes, since mail can end much faster than a webhook hears of it.
const maxEvents = 100_000

func (s *store) KeepEvents(on bool) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.keepsEvents = on
}

func (s *store) AddEvent(_ context.Context, e shared.Event) error {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.addEventLocked(e)
	return nil
}

func (s *store) addEventLocked(e shared.Event) {
	s.newestEvent++
	e.Seq = s.newestEvent
	if s.events = append(s.events, e); len(s.events) > maxEvents {
		s.forgetEventLocked(time.Now().Add(time.Hour))
	}
}

// forgetEventLocked drops the oldest if it is from before a time, and reports whether it did.
func (s *store) forgetEventLocked(before time.Time) bool {
	if len(s.events) < 2 || !s.events[0].At.Before(before) {
		return false
	}
	s.events[0], s.events = shared.Event{}, s.events[1:]
	return true
}

func (s *store) EventsAfter(_ context.Context, seq int64, limit int) (events []shared.Event, newest int64, _ error) {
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
func (s *store) eraseEventsLocked(address string) {
	to := shared.Filter{To: address}
	for i := range s.events {
		if e := &s.events[i]; e.Address == address {
			e.Address, e.Data = "", ""
		} else if was := e.Status; was != nil && to.Matches(was) && s.lookupLocked(was.ID) == nil {
			e.Status = &queue.Status{ID: was.ID, Model: was.Model, State: was.State, Key: was.Key, Tags: was.Tags, Erased: true, Recipients: []queue.Recipient{}}
		}
	}
}
