package memory

import (
	"context"
	"slices"
	"strings"
	"time"

	shared "github.com/mailpool/mailpool/internal/store"
	"github.com/mailpool/mailpool/queue"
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

func (s *store) Find(ctx context.Context, q queue.Query) ([]*queue.Entry, error) {
	return shared.Find(ctx, s, q)
}

// Scan has only the index of ids.
func (s *store) Scan(ctx context.Context, f shared.Filter, _ shared.Term, n int) (stretch shared.Stretch, _ error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	n = min(n, stride)
	for r := range s.all.descend(s.all.seek(func(r *record) bool { return f.Before != "" && r.ID >= f.Before })) {
		if r.ID < f.From {
			break
		} else if f.Matches(&r.Status) {
			stretch.IDs = append(stretch.IDs, r.ID)
		}
		if n--; n == 0 {
			stretch.Last = r.ID
			return stretch, ctx.Err()
		}
	}
	return stretch, nil
}

func (s *store) Entries(_ context.Context, ids []string) (found []*queue.Entry, _ error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	for _, id := range ids {
		if r := s.lookupLocked(id); r != nil {
			found = append(found, r.clone(nil))
		}
	}
	slices.SortFunc(found, func(a, b *queue.Entry) int { return strings.Compare(b.ID, a.ID) })
	return found, nil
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
