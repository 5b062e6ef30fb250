package sqlite

import (
	"context"
	"database/sql"
	"maps"
	"slices"
	"sync"
	"time"

	"github.com/mailpool/mailpool/internal/store"
	"github.com/mailpool/mailpool/internal/store/sqlstore"
	"github.com/mailpool/mailpool/queue"
)

const (
	// maxFetch is the most entries that one query reads.
	maxFetch = 64
	// maxSleep bounds how late mail is after the wall clock jumps.
	maxSleep = time.Minute
)

// claims are this process's claims on one model's mail. They have no row, since
// one service at a time delivers a model.
type claims struct {
	alarm *time.Timer // for when the next entry is due

	mu      sync.Mutex     // guards the rest
	held    map[string]int // by id: the revision that the holder has
	fetched []*store.Entry // due and not claimed, the longest due first
	// fetchSize doubles for as long as what is fetched gets used.
	fetchSize int
}

func (s *sqliteStore) claimsOf(model string) *claims {
	c, known := s.claims.Load(model)
	if !known {
		alarm := time.AfterFunc(maxSleep, func() { s.ready(model) })
		alarm.Stop()
		c, _ = s.claims.LoadOrStore(model, &claims{held: map[string]int{}, alarm: alarm})
	}
	return c.(*claims)
}

func (s *sqliteStore) Claim(ctx context.Context, model string, _ int) (*store.Entry, error) {
	if s.Peers().Reserves(model) {
		return nil, nil
	}
	c := s.claimsOf(model)
	c.mu.Lock()
	defer c.mu.Unlock()
	if len(c.fetched) == 0 {
		err := s.fetchLocked(ctx, model, c)
		if len(c.fetched) == 0 {
			return nil, err
		}
	}
	e := c.fetched[0]
	c.fetched = slices.Delete(c.fetched, 0, 1)
	c.held[e.ID] = e.Revision
	return e, nil
}

// fetchLocked reads the entries that are due or, if there are none, sets the alarm for the next.
func (s *sqliteStore) fetchLocked(ctx context.Context, model string, c *claims) (err error) {
	const unfinished = "message INDEXED BY message_due WHERE model = $1 AND finished_at IS NULL"
	now := time.Now()
	c.fetchSize = min(2*c.fetchSize+1, maxFetch)
	c.fetched, err = s.Select(ctx, sqlstore.Selection{
		From: unfinished + " AND due_at <= $2 AND id <> ALL ($3) AND " + sqlstore.NoProgress +
			" ORDER BY due_at LIMIT $4",
		Args:   []any{model, now, slices.AppendSeq([]string{}, maps.Keys(c.held)), c.fetchSize},
		ToSend: true,
	})
	if len(c.fetched) > 0 || err != nil {
		return err
	}
	var due sql.NullInt64
	_, err = sqlstore.Get(ctx, s.db, "SELECT min(due_at) FROM "+unfinished+" AND due_at > $2", []any{model, now}, &due)
	if due.Valid {
		c.alarm.Reset(min(time.Until(time.UnixMicro(due.Int64)), maxSleep))
	}
	return err
}

// endClaim follows a write of an entry, which still has the revision from
// before. Won or lost, the write has outdated any claim on that revision.
func (s *sqliteStore) endClaim(e *store.Entry, won bool) {
	c := s.claimsOf(e.Model)
	c.mu.Lock()
	if c.held[e.ID] <= e.Revision {
		delete(c.held, e.ID)
	}
	c.fetched = slices.DeleteFunc(c.fetched, func(other *store.Entry) bool {
		return other.ID == e.ID && other.Revision <= e.Revision
	})
	requeued := won && e.State == queue.Queued
	if n := len(c.fetched); requeued && n > 0 && e.DueAt.Before(c.fetched[n-1].DueAt) {
		c.fetched, c.fetchSize = nil, 0 // it belongs among them
	}
	c.mu.Unlock()
	if requeued || !won {
		s.ready(e.Model)
	}
}

func (s *sqliteStore) StopClaiming(model string) {
	c := s.claimsOf(model)
	c.mu.Lock()
	defer c.mu.Unlock()
	c.fetched, c.fetchSize = nil, 0
}
