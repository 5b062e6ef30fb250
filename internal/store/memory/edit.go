package memory

import (
	"context"

	"github.com/mailpool/mailpool/internal/store"
	"github.com/mailpool/mailpool/queue"
)

func (s *Store) Dismiss(_ context.Context, id string) error {
	s.mu.Lock()
	defer s.mu.Unlock()
	if r := s.lookupLocked(id); r != nil && r.State.Final() {
		r.Dismissed = true
	}
	return nil
}

func (s *Store) Reopen(_ context.Context, retries ...*store.Entry) error {
	s.mu.Lock()
	defer s.mu.Unlock()
	for _, retry := range retries {
		resent := s.lookupLocked(retry.ResendOf)
		if retry.Route().DismissesOriginal && resent != nil && !resent.Erased {
			resent.Dismissed = false
		}
		original := s.lookupLocked(retry.RetryOf)
		if original != nil && original.RetriedAs == retry.ID {
			original.RetriedAs = ""
		}
	}
	return nil
}

func (s *Store) Amend(_ context.Context, e *store.Entry) (written bool, _ error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	r := s.lookupLocked(e.ID)
	if r == nil || r.Revision != e.Revision || !r.State.Final() {
		return false, nil
	}
	r.update(e)
	return true, nil
}

func (s *Store) Erase(_ context.Context, address string, cleared ...*store.Entry) (stale []*store.Entry, _ error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	for _, e := range cleared {
		r := s.lookupLocked(e.ID)
		if r == nil || r.Revision != e.Revision || r.RetriedAs != e.RetriedAs || !r.State.Final() {
			stale = append(stale, e)
			continue
		}
		if r.Mail != nil {
			s.eraseLocked(r)
		}
		r.update(e)
		r.To, r.Cc, r.Metadata, r.Feedback, r.Dismissed = e.To, e.Cc, nil, nil, true
		r.Tags = store.ErasedTags(r.Tags)
		s.queues[r.Model].rekey(r, e.Key)
		s.queues[r.Model].perRecipient.erase(address)
	}
	return stale, nil
}

// freeKey lets another record have this one's key, unless one has taken it already.
func (q *modelQueue) freeKey(r *record) {
	if q.keys[r.Key] == r {
		delete(q.keys, r.Key)
	}
}

// rekey files a record under another key. One that has that key is past its retention, and gives it up.
func (q *modelQueue) rekey(r *record, key string) {
	if r.Key == key || r.Key == "" {
		return
	}
	holdsKey := q.keys[r.Key] == r
	q.freeKey(r)
	r.Key = key
	if holdsKey {
		q.keys[key] = r
	}
}

func (s *Store) Reschedule(_ context.Context, e *store.Entry, _ bool) (written bool, _ error) {
	if !s.reschedule(e) {
		return false, nil
	}
	e.Revision++
	s.ready(e.Model)
	return true, nil
}

func (s *Store) reschedule(e *store.Entry) bool {
	s.mu.Lock()
	defer s.mu.Unlock()
	r := s.lookupLocked(e.ID)
	if r == nil || r.Revision != e.Revision || r.State != queue.Queued || r.ReplacedBy != "" {
		return false
	}
	q := s.queues[r.Model]
	if r.SendAt.IsZero() {
		q.scheduled++
	}
	q.arrivals.remove(r)
	r.SendAt = e.SendAt
	q.arrivals.insert(r)
	q.setExpiry(r, e.ExpiresAt)
	q.advance(r, e)
	s.setAlarmLocked(q)
	return true
}

func (s *Store) Withdraw(_ context.Context, entries ...*store.Entry) (stale []*store.Entry, _ error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	for _, e := range entries {
		r := s.lookupLocked(e.ID)
		if r == nil || r.Revision != e.Revision || r.State != queue.Queued {
			stale = append(stale, e)
			continue
		}
		q := s.queues[r.Model]
		q.advance(r, &store.Entry{Status: queue.Status{ID: r.ID, State: queue.Cancelled}})
		s.all.remove(r)
		q.freeKey(r)
	}
	return stale, nil
}
