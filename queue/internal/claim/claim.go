// Package claim hands out a store's due entries, each to one of this process's
// workers at a time. A claim needs no row: should two processes claim one entry,
// only the first to update it goes on.
package claim

import (
	"context"
	"math"
	"sync"
	"time"

	"github.com/mailpool/mailpool/queue"
)

const (
	// lookAhead is how many candidates one query finds.
	lookAhead = 64
	// maxSleep bounds how late mail is after the wall clock jumps.
	maxSleep = time.Minute
	// fetching stands for the revision of an entry that is still being read.
	fetching = math.MaxInt
)

// Table is a process's claims.
type Table struct {
	// List visits up to limit of the model's queued entries, the first due first.
	List func(ctx context.Context, model string, limit int, visit func(id string, due time.Time)) error
	// Fetch returns an entry with its mail, or nil unless it is queued and due.
	Fetch func(ctx context.Context, id string) (*queue.Entry, error)
	Ready func(model string)

	lanes sync.Map // model → *lane
}

type lane struct {
	mu         sync.Mutex
	claims     map[string]int // by id: the revision that the holder has
	candidates []string       // ids that were due and not claimed, the longest due first
	alarm      *time.Timer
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
	for l := t.lane(model); ; {
		id, err := t.next(ctx, model, l)
		if id == "" {
			return nil, err
		}
		e, err := t.Fetch(ctx, id)
		l.mu.Lock()
		if delete(l.claims, id); e != nil {
			l.claims[id] = e.Revision
		}
		l.mu.Unlock()
		if e != nil || err != nil {
			return e, err
		}
	}
}

// next claims the first candidate, and returns its id, or "".
func (t *Table) next(ctx context.Context, model string, l *lane) (id string, err error) {
	l.mu.Lock()
	defer l.mu.Unlock()
	if len(l.candidates) == 0 {
		now, alarmed := time.Now(), false
		err = t.List(ctx, model, len(l.claims)+lookAhead, func(id string, due time.Time) {
			if _, claimed := l.claims[id]; claimed || alarmed {
				return
			}
			if alarmed = due.After(now); alarmed {
				l.alarm.Reset(min(due.Sub(now), maxSleep))
			} else {
				l.candidates = append(l.candidates, id)
			}
		})
	}
	if len(l.candidates) == 0 {
		return "", err
	}
	id, l.candidates = l.candidates[0], l.candidates[1:]
	l.claims[id] = fetching
	return id, nil
}

// Updated follows an update that was made from the revision before. Won or
// lost, it has outdated any claim on that revision.
func (t *Table) Updated(e *queue.Entry, before int, won bool) {
	l := t.lane(e.Model)
	l.mu.Lock()
	if l.claims[e.ID] <= before {
		delete(l.claims, e.ID)
	}
	if won && e.State == queue.Queued {
		l.candidates = nil // it may belong before them
	}
	l.mu.Unlock()
	if e.State == queue.Queued || !won {
		t.Ready(e.Model)
	}
}

// Wake has every model's workers look again. With afresh, what List found before no longer counts.
func (t *Table) Wake(afresh bool) {
	for model, value := range t.lanes.Range {
		if l := value.(*lane); afresh {
			l.mu.Lock()
			l.candidates = nil
			l.mu.Unlock()
		}
		t.Ready(model.(string))
	}
}

// Close stops the alarms.
func (t *Table) Close() {
	for _, l := range t.lanes.Range {
		l.(*lane).alarm.Stop()
	}
}
