package memory

import (
	"context"
	"slices"
	"time"

	"github.com/mailpool/mailpool/queue"
	"github.com/mailpool/mailpool/queue/internal/measure"
)

func (s *store) Load(_ context.Context, id string) (*queue.Mail, error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if r := s.lookupLocked(id); r != nil && r.Mail != nil {
		return r.Mail, nil
	}
	return nil, queue.ErrNotFound
}

func (s *store) lookupLocked(id string) *record {
	c, i := s.all.seek(func(r *record) bool { return r.ID >= id })
	if c == len(s.all.chunks) || s.all.chunks[c][i].ID != id {
		return nil
	}
	return s.all.chunks[c][i]
}

func (s *store) Find(ctx context.Context, q queue.Query) (found []*queue.Entry, _ error) {
	q.To = measure.Fold(q.To)
	if q.ID != "" {
		s.mu.Lock()
		defer s.mu.Unlock()
		if r := s.lookupLocked(q.ID); r != nil && r.matches(q) {
			found = append(found, r.clone(nil))
		}
		return found, nil
	}
	var more bool
	for {
		if found, more = s.scan(found, &q); !more {
			return found, nil
		} else if err := ctx.Err(); err != nil {
			return nil, err
		}
	}
}

// scan adds to found from one stride of the records before q.Before, and moves that on.
func (s *store) scan(found []*queue.Entry, q *queue.Query) (_ []*queue.Entry, more bool) {
	s.mu.Lock()
	defer s.mu.Unlock()
	seen := 0
	for r := range s.all.descend(s.all.seek(func(r *record) bool { return q.Before != "" && r.ID >= q.Before })) {
		if seen++; len(found) >= q.Limit || seen > stride {
			break
		}
		if r.matches(*q) {
			found = append(found, r.clone(nil))
		}
		q.Before = r.ID
	}
	return found, seen > stride && len(found) < q.Limit
}

func (r *record) matches(q queue.Query) bool {
	addressed := func(to queue.Recipient) bool { return measure.Fold(to.Address) == q.To }
	return (q.Model == "" || r.Model == q.Model) &&
		(q.State == "" || r.State == q.State) &&
		(q.Before == "" || r.ID < q.Before) &&
		(q.To == "" || slices.ContainsFunc(r.Recipients, addressed))
}

func (s *store) Count(context.Context) (map[string]queue.Backlog, error) {
	now, backlogs := time.Now(), map[string]queue.Backlog{}
	s.mu.Lock()
	defer s.mu.Unlock()
	for model, l := range s.lanes {
		if l.len() > 0 {
			backlogs[model] = l.backlog(now)
		}
	}
	return backlogs, nil
}
