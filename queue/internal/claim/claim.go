// Package claim hands out a store's due entries, each to one of this process's
// workers at a time. A claim needs no row: should two processes claim one entry,
// only the first to update it goes on.
package claim

import (
	"context"
	"maps"
	"slices"
	"sync"
	"time"

	"github.com/mailpool/mailpool/queue"
)

const (
	// maxFetch is the most entries that one query reads.
	maxFetch = 64
	// maxSleep bounds how late mail is after the wall clock jumps.
	maxSleep = time.Minute
)

// Table is a process's claims.
type Table struct {
	// Fetch returns up to limit of the model's queued entries that are due by
	// now, the first due first, and passes over the claimed ones.
	Fetch func(ctx context.Context, model string, now time.Time, claimed []string, limit int) ([]*queue.Entry, error)
	// NextDue returns when the first is due of those that are not yet, or zero.
	NextDue func(ctx context.Context, model string, now time.Time) (time.Time, error)
	Ready   func(model string)

	lanes sync.Map // model → *lane
}

type lane struct {
	mu      sync.Mutex
	claims  map[string]int // by id: the revision that the holder has
	fetched []*queue.Entry // due and not claimed, the longest due first
	// limit doubles for as long as what is fetched gets used.
	limit int
	alarm *time.Timer
}

func (t *Table) lane(model string) *lane {
	l, known := t.lanes.Load(model)
	if !known {
		alarm := time.AfterFunc(maxSleep, func() { t.Ready(model) })
		l, _ = t.lanes.LoadOrStore(model, &lane{claims: map[string]int{}, alarm: alarm})
		alarm.Stop()
	}
	return l.(*lane)
}

// Claim is [queue.Store.Claim].
func (t *Table) Claim(ctx context.Context, model string) (*queue.Entry, error) {
	l := t.lane(model)
	l.mu.Lock()
	defer l.mu.Unlock()
	if len(l.fetched) == 0 {
		if err := t.fetchLocked(ctx, model, l); len(l.fetched) == 0 {
			return nil, err
		}
	}
	e := l.fetched[0]
	l.fetched, l.claims[e.ID] = slices.Delete(l.fetched, 0, 1), e.Revision
	return e, nil
}

func (t *Table) fetchLocked(ctx context.Context, model string, l *lane) (err error) {
	now := time.Now()
	l.limit = min(2*l.limit+1, maxFetch)
	l.fetched, err = t.Fetch(ctx, model, now, slices.AppendSeq([]string{}, maps.Keys(l.claims)), l.limit)
	if len(l.fetched) > 0 || err != nil {
		return err
	}
	due, err := t.NextDue(ctx, model, now)
	if !due.IsZero() {
		l.alarm.Reset(min(time.Until(due), maxSleep))
	}
	return err
}

// Updated follows an update that was made from the revision before. Won or
// lost, it has outdated any claim on that revision.
func (t *Table) Updated(e *queue.Entry, before int, won bool) {
	l := t.lane(e.Model)
	l.mu.Lock()
	if l.claims[e.ID] <= before {
		delete(l.claims, e.ID)
	}
	l.fetched = slices.DeleteFunc(l.fetched, func(other *queue.Entry) bool { return other.ID == e.ID && other.Revision <= before })
	if n := len(l.fetched); won && e.State == queue.Queued && n > 0 && e.DueAt.Before(l.fetched[n-1].DueAt) {
		l.fetched, l.limit = nil, 0 // it belongs among them
	}
	l.mu.Unlock()
	if e.State == queue.Queued || !won {
		t.Ready(e.Model)
	}
}

// Wake has every model's workers look again, and forgets what was fetched.
func (t *Table) Wake() {
	for model, value := range t.lanes.Range {
		l := value.(*lane)
		l.mu.Lock()
		l.fetched = nil
		l.mu.Unlock()
		t.Ready(model.(string))
	}
}

// Close stops the alarms.
func (t *Table) Close() {
	for _, l := range t.lanes.Range {
		l.(*lane).alarm.Stop()
	}
}
