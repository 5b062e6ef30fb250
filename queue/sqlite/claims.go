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
	stored, known := s.claims.Load(model)
	if !known {
		alarm := time.AfterFunc(maxSleep, func() { s.ready(model) })
		alarm.Stop()
		stored, _ = s.claims.LoadOrStore(model, &claims{held: map[string]int{}, alarm: alarm})
	}
	return stored.(*claims)
}

func (s *sqliteStore) Claim(ctx context.Context, model string, _ int) (*store.Entry, error) {
	if s.Peers().Reserves(model) {
		return nil, nil
	}
	claims := s.claimsOf(model)
	s.readAhead(ctx, model, claims)
	entry := claims.take()
	if entry != nil {
		return entry, nil
	}
	claims.fetching.Lock()
	defer claims.fetching.Unlock()
	entry = claims.take() // another worker may have fetched while this one waited
	// What a fetch finds may be outdated, or taken by the other workers, before this one gets any of it.
	for found := true; entry == nil && found; {
		var err error
		found, err = s.fetch(ctx, model, claims)
		if err != nil {
			return nil, err
		}
		entry = claims.take()
	}
	return entry, nil
}

// readAhead fetches more of a long queue before the workers run out, unless another of them is fetching.
func (s *sqliteStore) readAhead(ctx context.Context, model string, claims *claims) {
	if !claims.runsLow() {
		return
	}
	locked := claims.fetching.TryLock()
	if !locked {
		return
	}
	defer claims.fetching.Unlock()
	_, _ = s.fetch(ctx, model, claims) // a failure shows once nothing is left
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

// fetch reads entries that are due or, if there are none, sets the alarm for the next. The
// caller holds claimed.fetching.
func (s *sqliteStore) fetch(ctx context.Context, model string, claims *claims) (found bool, _ error) {
	const unfinished = "message INDEXED BY message_due WHERE model = $1 AND finished_at IS NULL"
	now := time.Now()
	skipIDs, size := claims.beginFetch()
	entries, err := s.Select(ctx, sqlstore.Selection{
		From: unfinished + " AND due_at <= $2 AND id <> ALL ($3) AND " + sqlstore.NoProgress +
			" ORDER BY due_at LIMIT $4",
		Args:   []any{model, now, skipIDs, size},
		ToSend: true,
	})
	claims.endFetch(entries)
	if len(entries) > 0 || err != nil {
		return len(entries) > 0, err
	}
	var due sql.NullInt64
	_, err = sqlstore.Get(ctx, s.db, "SELECT min(due_at) FROM "+unfinished+" AND due_at > $2", []any{model, now}, &due)
	if due.Valid {
		claims.alarm.Reset(min(time.Until(time.UnixMicro(due.Int64)), maxSleep))
	}
	return false, err
}

// beginFetch returns the ids that a fetch must pass over, and how many entries it should read.
func (c *claims) beginFetch() (skipIDs []string, size int) {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.written = map[string]bool{}
	c.fetchSize = min(2*c.fetchSize+1, maxFetch)
	skipIDs = slices.AppendSeq([]string{}, maps.Keys(c.held))
	for _, e := range c.fetched {
		skipIDs = append(skipIDs, e.ID)
	}
	return skipIDs, c.fetchSize
}

// endFetch keeps the entries that a fetch has read, except those that have been written since it began.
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

// endClaim is called after a write of an entry, while that still has its old revision. Whether the write was stored or
// stale, any claim on that revision is out of date, and ends.
func (s *sqliteStore) endClaim(entry *store.Entry, won bool) {
	claims := s.claimsOf(entry.Model)
	claims.mu.Lock()
	if claims.written != nil {
		claims.written[entry.ID] = true
	}
	if claims.held[entry.ID] <= entry.Revision {
		delete(claims.held, entry.ID)
	}
	claims.fetched = slices.DeleteFunc(claims.fetched, func(other *store.Entry) bool {
		return other.ID == entry.ID && other.Revision <= entry.Revision
	})
	requeued := won && entry.State == queue.Queued
	n := len(claims.fetched)
	if requeued && n > 0 && entry.DueAt.Before(claims.fetched[n-1].DueAt) {
		claims.forgetLocked() // it is due before some fetched entry, so the order must be read again
	}
	claims.mu.Unlock()
	if requeued || !won {
		s.ready(entry.Model)
	}
}

func (s *sqliteStore) StopClaiming(model string) {
	c := s.claimsOf(model)
	c.mu.Lock()
	defer c.mu.Unlock()
	c.forgetLocked()
}
