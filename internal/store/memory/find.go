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
	if r := s.lookupLocked(id); r != nil && r.Mail != nil {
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
		if r := s.lookupLocked(id); r != nil && !r.State.Final() {
			revisions[id] = r.Revision
		}
	}
	return revisions, nil
}

// Scan has only the index of ids.
func (s *Store) Scan(ctx context.Context, f store.Filter, _ store.Term, n int) (stretch store.Stretch, _ error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	n = min(n, stride)
	for r := range s.all.descend(s.all.seek(func(r *record) bool { return f.Before != "" && r.ID >= f.Before })) {
		if r.ID < f.From {
			break
		} else if r.matches(f) {
			stretch.IDs = append(stretch.IDs, r.ID)
		}
		n--
		if n == 0 {
			stretch.Last = r.ID
			return stretch, ctx.Err()
		}
	}
	return stretch, nil
}

func (s *Store) Entries(_ context.Context, ids []string) (found []*store.Entry, _ error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	for _, id := range ids {
		if r := s.lookupLocked(id); r != nil {
			found = append(found, r.clone(nil))
		}
	}
	slices.SortFunc(found, func(a, b *store.Entry) int { return strings.Compare(b.ID, a.ID) })
	return found, nil
}

func (s *Store) WithKeys(_ context.Context, model string, keys []string) (found []*store.Entry, _ error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	q := s.queues[model]
	if q == nil {
		return nil, nil
	}
	for _, key := range keys {
		if r := q.keys[key]; r != nil {
			found = append(found, r.clone(nil))
		}
	}
	return found, nil
}

func (s *Store) Backlogs(context.Context) (map[string]store.Backlog, error) {
	now, backlogs := time.Now(), map[string]store.Backlog{}
	s.mu.Lock()
	defer s.mu.Unlock()
	for model, q := range s.queues {
		if q.len() > 0 {
			backlogs[model] = q.backlog(now)
		}
	}
	return backlogs, nil
}
