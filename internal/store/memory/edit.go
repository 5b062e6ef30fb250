package memory

import (
	"context"

	"github.com/mailpool/mailpool/internal/store"
	"github.com/mailpool/mailpool/queue"
)

func (s *Store) Dismiss(_ context.Context, id string) error {
	s.mu.Lock()
	defer s.mu.Unlock()
	r := s.lookupLocked(id)
	if r != nil && r.State.Final() {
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

func (s *Store) Amend(_ context.Context, entry *store.Entry) (written bool, _ error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	rec := s.lookupLocked(entry.ID)
	if rec == nil || rec.Revision != entry.Revision || !rec.State.Final() {
		return false, nil
	}
	rec.update(entry)
	return true, nil
}

func (s *Store) Erase(_ context.Context, address string, cleared ...*store.Entry) (stale []*store.Entry, _ error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	for _, entry := range cleared {
		rec := s.lookupLocked(entry.ID)
		if rec == nil || rec.Revision != entry.Revision || rec.RetriedAs != entry.RetriedAs || !rec.State.Final() {
			stale = append(stale, entry)
			continue
		}
		if rec.Mail != nil {
			s.eraseLocked(rec)
		}
		rec.update(entry)
		rec.To, rec.Cc = entry.To, entry.Cc
		rec.Metadata = nil
		rec.Feedback = nil
		rec.Dismissed = true
		rec.Tags = store.ErasedTags(rec.Tags)
		s.queues[rec.Model].rekey(rec, entry.Key)
		s.queues[rec.Model].perRecipient.erase(address)
	}
	return stale, nil
}

// freeKey lets another record have this one's key, unless one has taken it already.
func (q *modelQueue) freeKey(r *record) {
	if q.keys[r.Key] == r {
		delete(q.keys, r.Key)
	}
}

// rekey files a record under another key. Any record that has that key is past its retention, and gives it up.
func (q *modelQueue) rekey(rec *record, key string) {
	if rec.Key == key || rec.Key == "" {
		return
	}
	holdsKey := q.keys[rec.Key] == rec
	q.freeKey(rec)
	rec.Key = key
	if holdsKey {
		q.keys[key] = rec
	}
}

func (s *Store) Reschedule(_ context.Context, entry *store.Entry, _ bool) (written bool, _ error) {
	if !s.reschedule(entry) {
		return false, nil
	}
	entry.Revision++
	s.ready(entry.Model)
	return true, nil
}

func (s *Store) reschedule(entry *store.Entry) bool {
	s.mu.Lock()
	defer s.mu.Unlock()
	rec := s.lookupLocked(entry.ID)
	if rec == nil || rec.Revision != entry.Revision || rec.State != queue.Queued || rec.ReplacedBy != "" {
		return false
	}
	queue := s.queues[rec.Model]
	if rec.SendAt.IsZero() {
		queue.scheduled++
	}
	queue.arrivals.remove(rec)
	rec.SendAt = entry.SendAt
	queue.arrivals.insert(rec)
	queue.setExpiry(rec, entry.ExpiresAt)
	queue.advance(rec, entry)
	s.setAlarmLocked(queue)
	return true
}

func (s *Store) Withdraw(_ context.Context, entries ...*store.Entry) (stale []*store.Entry, _ error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	for _, e := range entries {
		rec := s.lookupLocked(e.ID)
		if rec == nil || rec.Revision != e.Revision || rec.State != queue.Queued {
			stale = append(stale, e)
			continue
		}
		q := s.queues[rec.Model]
		q.advance(rec, &store.Entry{Status: queue.Status{ID: rec.ID, State: queue.Cancelled}})
		s.all.remove(rec)
		q.freeKey(rec)
	}
	return stale, nil
}
