package memory

import (
	"context"
	"slices"
	"strings"
	"time"

	"github.com/mailpool/mailpool/internal/store"
)

func (s *Store) Load(_ context.Context, id string) (*store.Mail, error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	r := s.lookupLocked(id)
	if r != nil && r.Mail != nil {
		return r.Mail, nil
	}
	return nil, store.ErrNotFound
}

func (s *Store) lookupLocked(id string) *record {
	c, i := s.all.seek(func(r *record) bool { return r.ID >= id })
	if c == len(s.all.chunks) || s.all.chunks[c][i].ID != id {
		return nil
	}
	return s.all.chunks[c][i]
}

func (s *Store) Revisions(_ context.Context, ids []string) (map[string]int, error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	revisions := map[string]int{}
	for _, id := range ids {
		r := s.lookupLocked(id)
		if r != nil && !r.State.Final() {
			revisions[id] = r.Revision
		}
	}
	return revisions, nil
}

// Scan always walks the index of ids, which is the only one that the memory store has for searches.
func (s *Store) Scan(ctx context.Context, filter store.Filter, _ store.Term, n int) (stretch store.Stretch, _ error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	n = min(n, maxStepsPerLock)
	isTooNew := func(r *record) bool { return filter.Before != "" && r.ID >= filter.Before }
	for rec := range s.all.descend(s.all.seek(isTooNew)) {
		if rec.ID < filter.From {
			break
		}
		if rec.matches(filter) {
			stretch.IDs = append(stretch.IDs, rec.ID)
		}
		n--
		if n == 0 {
			stretch.Last = rec.ID
			return stretch, ctx.Err()
		}
	}
	return stretch, nil
}

func (s *Store) Entries(_ context.Context, ids []string) (found []*store.Entry, _ error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	for _, id := range ids {
		r := s.lookupLocked(id)
		if r != nil {
			found = append(found, r.clone(nil))
		}
	}
	slices.SortFunc(found, func(a, b *store.Entry) int { return strings.Compare(b.ID, a.ID) })
	return found, nil
}

func (s *Store) WithKeys(_ context.Context, model string, keys []string) (found []*store.Entry, _ error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	queue := s.queues[model]
	if queue == nil {
		return nil, nil
	}
	for _, key := range keys {
		r := queue.keys[key]
		if r != nil {
			found = append(found, r.clone(nil))
		}
	}
	return found, nil
}

func (s *Store) Backlogs(context.Context) (map[string]store.Backlog, error) {
	now := time.Now()
	backlogs := map[string]store.Backlog{}
	s.mu.Lock()
	defer s.mu.Unlock()
	for model, q := range s.queues {
		if q.len() > 0 {
			backlogs[model] = q.backlog(now)
		}
	}
	return backlogs, nil
}
