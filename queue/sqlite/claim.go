package sqlite

import (
	"context"
	"sync"
	"time"

	"github.com/mailpool/mailpool/queue"
	"github.com/mailpool/mailpool/queue/internal/record"
)

const (
	// lookAhead is how many candidates one query finds.
	lookAhead = 64
	// maxSleep bounds how late mail is after the wall clock jumps.
	maxSleep = time.Minute
)

// lane is one model's leases. They need no row: only the leader claims, and
// they end with it.
type lane struct {
	mu         sync.Mutex
	leases     map[string]int // by id: the revision that the holder has
	candidates []string       // ids that were due and not leased, the longest due first
	alarm      *time.Timer
}

func (s *store) lane(model string) *lane {
	l, known := s.lanes.Load(model)
	if !known {
		alarm := time.AfterFunc(maxSleep, func() { s.ready(model) })
		l, _ = s.lanes.LoadOrStore(model, &lane{leases: map[string]int{}, alarm: alarm})
		alarm.Stop()
	}
	return l.(*lane)
}

func (l *lane) close() { l.alarm.Stop() }

func (s *store) Claim(ctx context.Context, model string, _ int) (*queue.Entry, error) {
	for l := s.lane(model); s.leading.Load(); {
		row, err := s.lease(model, l)
		if row == nil {
			return nil, s.explain(err)
		}
		e, err := s.complete(ctx, row)
		if e != nil {
			return e, nil
		}
		if l.end(row.ID, row.Revision); err != nil {
			return nil, err
		}
	}
	return nil, nil
}

// complete returns a row's entry with its mail, or nil if it has been cancelled meanwhile.
func (s *store) complete(ctx context.Context, row *record.Row) (*queue.Entry, error) {
	e, whole := row.Entry()
	if !whole {
		if err := s.salvage(e); err != nil {
			return nil, s.explain(err)
		}
	}
	if err := record.Attach(e, func() (*queue.Mail, error) { return s.Load(ctx, e.ID) }); err != nil {
		return nil, err
	}
	if e.Mail == nil {
		if same, err := s.readers.get("SELECT 1 FROM message WHERE id = ? AND revision = ?", []any{e.ID, e.Revision}, new(int)); !same {
			return nil, s.explain(err)
		}
	}
	return e, nil
}

// lease returns the row of the entry that it has leased, or nil.
func (s *store) lease(model string, l *lane) (*record.Row, error) {
	l.mu.Lock()
	defer l.mu.Unlock()
	for {
		if len(l.candidates) == 0 {
			if err := s.findCandidatesLocked(model, l); len(l.candidates) == 0 {
				return nil, err
			}
		}
		id, row := l.candidates[0], &record.Row{}
		l.candidates = l.candidates[1:]
		found, err := s.readers.get("SELECT "+record.Columns+" FROM message WHERE id = ? AND state = 'queued' AND due_at <= ?",
			[]any{id, time.Now().UnixMicro()}, row.Fields()...)
		if err != nil {
			return nil, err
		} else if found {
			l.leases[id] = row.Revision
			return row, nil
		}
	}
}

func (s *store) findCandidatesLocked(model string, l *lane) error {
	var id string
	var dueAt int64
	now, alarmed := time.Now(), false
	return s.readers.each(context.Background(), `SELECT id, due_at FROM message INDEXED BY message_due
		WHERE model = ? AND finished_at IS NULL AND state = 'queued' ORDER BY due_at LIMIT ?`,
		[]any{model, len(l.leases) + lookAhead}, []any{&id, &dueAt}, func() {
			if _, leased := l.leases[id]; leased || alarmed {
				return
			}
			if alarmed = dueAt > now.UnixMicro(); alarmed {
				l.alarm.Reset(min(time.UnixMicro(dueAt).Sub(now), maxSleep))
			} else {
				l.candidates = append(l.candidates, id)
			}
		})
}

// end gives up a lease, if it is on that revision.
func (l *lane) end(id string, revision int) {
	l.mu.Lock()
	defer l.mu.Unlock()
	if held, ok := l.leases[id]; ok && held == revision {
		delete(l.leases, id)
	}
}

// written follows an update that has been committed.
func (l *lane) written(e *queue.Entry) {
	l.mu.Lock()
	defer l.mu.Unlock()
	switch delete(l.leases, e.ID); e.State {
	case queue.Sending:
		l.leases[e.ID] = e.Revision
	case queue.Queued:
		l.candidates = nil // it may belong before them
	}
}
