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
	maxFetch = 128
	// maxSleep bounds how late mail is after the wall clock jumps.
	maxSleep = time.Minute
)

// claims are this process's claims on one model's mail. They have no row, since
// one service at a time delivers a model.
type claims struct {
	alarm *time.Timer // for when the next entry is due

	// fetching is held by the one worker who reads more entries. The others go on with what has been read.
	fetching sync.Mutex

	mu      sync.Mutex     // guards the rest
	held    map[string]int // by id: the revision that the holder has
	fetched []*store.Entry // due and not claimed, the longest due first
	// fetchSize doubles for as long as what is fetched gets used.
	fetchSize int
	// mayBeMore is true if the last fetch got all that it asked for.
	mayBeMore bool
	// written has the ids of the entries that were written since a fetch began. It is nil between
	// fetches, and once all that the present fetch reads is to be dropped.
	written map[string]bool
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
	s.readAhead(ctx, model, c)
	e := c.take()
	if e != nil {
		return e, nil
	}
	c.fetching.Lock()
	defer c.fetching.Unlock()
	e = c.take() // another worker may have fetched while this one waited
	// What a fetch finds may be outdated, or taken by the other workers, before this one gets any of it.
	for found := true; e == nil && found; {
		var err error
		found, err = s.fetch(ctx, model, c)
		if err != nil {
			return nil, err
		}
		e = c.take()
	}
	return e, nil
}

// readAhead fetches more of a long queue before the workers run out, unless another of them is fetching.
func (s *sqliteStore) readAhead(ctx context.Context, model string, c *claims) {
	if !c.runsLow() {
		return
	}
	locked := c.fetching.TryLock()
	if !locked {
		return
	}
	defer c.fetching.Unlock()
	_, _ = s.fetch(ctx, model, c) // a failure shows once nothing is left
}

// runsLow reports whether it is time to read ahead in a long queue.
func (c *claims) runsLow() bool {
	c.mu.Lock()
	defer c.mu.Unlock()
	return c.mayBeMore && c.fetchSize == maxFetch && len(c.fetched) <= maxFetch/4
}

// take claims the first entry that has been fetched, if there is one.
func (c *claims) take() *store.Entry {
	c.mu.Lock()
	defer c.mu.Unlock()
	if len(c.fetched) == 0 {
		return nil
	}
	e := c.fetched[0]
	c.fetched = slices.Delete(c.fetched, 0, 1)
	c.held[e.ID] = e.Revision
	return e
}

// fetch reads entries that are due or, if there are none, sets the alarm for the next. The caller holds c.fetching.
func (s *sqliteStore) fetch(ctx context.Context, model string, c *claims) (found bool, _ error) {
	const unfinished = "message INDEXED BY message_due WHERE model = $1 AND finished_at IS NULL"
	now := time.Now()
	inHand, size := c.beginFetch()
	entries, err := s.Select(ctx, sqlstore.Selection{
		From: unfinished + " AND due_at <= $2 AND id <> ALL ($3) AND " + sqlstore.NoProgress +
			" ORDER BY due_at LIMIT $4",
		Args:   []any{model, now, inHand, size},
		ToSend: true,
	})
	c.endFetch(entries)
	if len(entries) > 0 || err != nil {
		return len(entries) > 0, err
	}
	var due sql.NullInt64
	_, err = sqlstore.Get(ctx, s.db, "SELECT min(due_at) FROM "+unfinished+" AND due_at > $2", []any{model, now}, &due)
	if due.Valid {
		c.alarm.Reset(min(time.Until(time.UnixMicro(due.Int64)), maxSleep))
	}
	return false, err
}

// beginFetch returns the ids that a fetch must pass over, and how many entries it should read.
func (c *claims) beginFetch() (inHand []string, size int) {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.written = map[string]bool{}
	c.fetchSize = min(2*c.fetchSize+1, maxFetch)
	inHand = slices.AppendSeq([]string{}, maps.Keys(c.held))
	for _, e := range c.fetched {
		inHand = append(inHand, e.ID)
	}
	return inHand, c.fetchSize
}

// endFetch keeps what a fetch has read, as far as it is still wanted and true.
func (c *claims) endFetch(entries []*store.Entry) {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.mayBeMore = len(entries) == c.fetchSize
	for _, e := range entries {
		if c.written != nil && !c.written[e.ID] {
			c.fetched = append(c.fetched, e)
		}
	}
	c.written = nil
}

// forgetLocked drops what has been fetched, and what is being fetched.
func (c *claims) forgetLocked() {
	c.fetched = nil
	c.fetchSize = 0
	c.written = nil
}

// endClaim follows a write of an entry, which still has the revision from
// before. Won or lost, the write has outdated any claim on that revision.
func (s *sqliteStore) endClaim(e *store.Entry, won bool) {
	c := s.claimsOf(e.Model)
	c.mu.Lock()
	if c.written != nil {
		c.written[e.ID] = true
	}
	if c.held[e.ID] <= e.Revision {
		delete(c.held, e.ID)
	}
	c.fetched = slices.DeleteFunc(c.fetched, func(other *store.Entry) bool {
		return other.ID == e.ID && other.Revision <= e.Revision
	})
	requeued := won && e.State == queue.Queued
	if n := len(c.fetched); requeued && n > 0 && e.DueAt.Before(c.fetched[n-1].DueAt) {
		c.forgetLocked() // it belongs among them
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
	c.forgetLocked()
}
