package dispatch

import (
	"maps"
	"sync"

	"github.com/mailpool/mailpool/internal/store"
	"github.com/mailpool/mailpool/queue"
)

// Counts is what has become of a model's mail in this process.
type Counts struct {
	Outcomes map[queue.State]int64
	Retries  int64
	Refusals map[string]int64 // by cause
}

// results holds the dispatcher's counts, and the callers who wait for outcomes.
type results struct {
	mu       sync.Mutex // guards the rest
	byModel  map[string]*Counts
	refusals map[store.Tally]int // not yet in the store
	waiters  map[string][]*waiter
	progress chan struct{} // nil while nobody listens
	writing  int           // writes whose callbacks have not all returned
	unsent   int           // final states other than sent
}

func (r *results) noteOutcome(status *queue.Status) {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.countsLocked(status.Model).Outcomes[status.State]++
	if status.State != queue.Sent {
		r.unsent++
	}
	for _, w := range r.waiters[status.ID] {
		w.final <- status.Clone()
	}
	delete(r.waiters, status.ID)
}

// Counts returns a copy of a model's counts.
func (d *Dispatcher) Counts(model string) Counts {
	d.results.mu.Lock()
	defer d.results.mu.Unlock()
	counts := d.results.countsLocked(model)
	return Counts{maps.Clone(counts.Outcomes), counts.Retries, maps.Clone(counts.Refusals)}
}

func (r *results) countsLocked(model string) *Counts {
	if r.byModel[model] == nil {
		r.byModel[model] = &Counts{Outcomes: map[queue.State]int64{}, Refusals: map[string]int64{}}
	}
	return r.byModel[model]
}

func (r *results) countRetry(model string) {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.countsLocked(model).Retries++
}

func (r *results) beginWrite() {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.writing++
}

func (r *results) endWrite() {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.writing--
	if r.progress != nil {
		close(r.progress)
		r.progress = nil
	}
}

// changed returns a channel that is closed after the next write.
func (r *results) changed() <-chan struct{} {
	r.mu.Lock()
	defer r.mu.Unlock()
	if r.progress == nil {
		r.progress = make(chan struct{})
	}
	return r.progress
}

func (r *results) snapshot() (writing, unsent int) {
	r.mu.Lock()
	defer r.mu.Unlock()
	return r.writing, r.unsent
}
