package memory

import (
	"context"

	"github.com/mailpool/mailpool/queue"
)

func (s *store) Dismiss(_ context.Context, id string) error {
	s.mu.Lock()
	defer s.mu.Unlock()
	if r := s.lookupLocked(id); r != nil && r.State.Final() {
		r.Dismissed = true
	}
	return nil
}

func (s *store) Erase(_ context.Context, address string, blanked ...*queue.Entry) (stale []*queue.Entry, _ error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	for _, e := range blanked {
		r := s.lookupLocked(e.ID)
		if r == nil || r.Revision != e.Revision || r.RetriedAs != e.RetriedAs || !r.State.Final() {
			stale = append(stale, e)
			continue
		}
		if r.Mail != nil {
			s.eraseLocked(r)
		}
		r.update(e.Status)
		r.To, r.Cc, r.Metadata, r.Feedback, r.Dismissed = e.To, e.Cc, nil, nil, true
		s.lanes[r.Model].flood.erase(address)
	}
	return stale, nil
}

func (s *store) Withdraw(_ context.Context, entries ...*queue.Entry) (stale []*queue.Entry, _ error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	for _, e := range entries {
		r := s.lookupLocked(e.ID)
		if r == nil || r.Revision != e.Revision || r.State != queue.Queued {
			stale = append(stale, e)
			continue
		}
		l := s.lanes[r.Model]
		l.replace(r, &queue.Status{ID: r.ID, State: queue.Cancelled})
		s.all.remove(r)
		delete(l.keys, r.Key)
	}
	return stale, nil
}
