package dispatch

import (
	"context"
	"fmt"
	"log/slog"
	"maps"
	"runtime/debug"
	"slices"
	"sync"
	"time"

	"github.com/mailpool/mailpool/internal/network"
	"github.com/mailpool/mailpool/internal/store"
	"github.com/mailpool/mailpool/queue"
)

// Tally is what has become of a model's mail in this process.
type Tally struct {
	Outcomes map[queue.State]int64
	Retries  int64
	Refusals map[string]int64 // by cause
}

// results is what the dispatcher tells those who watch it.
type results struct {
	mu       sync.Mutex // guards the rest
	tallies  map[string]*Tally
	refusals map[store.Tally]int // not yet in the store
	waiters  map[string][]*waiter
	progress chan struct{} // nil while nobody listens
	writing  int           // writes whose callbacks have not all returned
	unsent   int           // final states other than sent
}

// record stores entries, and announces those that are final. It returns the
// ones that it could not store: someone else changed them first, or the
// dispatcher has closed. A store in trouble is tried until it recovers, since
// an outcome that is dropped becomes a duplicate.
func (d *Dispatcher) record(entries ...*queue.Entry) (lost []*queue.Entry) {
	for n := 1; ; n++ {
		lost, err := d.write(d.alive, entries...)
		if err == nil {
			return lost
		}
		d.log.Error("cannot write to the queue", "error", err)
		if !sleep(d.alive, network.Backoff(50*time.Millisecond, 2*storeRetry, n)) {
			return entries
		}
	}
}

// write is one try at record.
func (d *Dispatcher) write(ctx context.Context, entries ...*queue.Entry) (stale []*queue.Entry, err error) {
	if slices.ContainsFunc(entries, func(e *queue.Entry) bool { return e.State != queue.Sending }) {
		d.results.beginWrite()
		defer d.results.endWrite()
	}
	if stale, err = d.store.Update(ctx, entries...); err != nil {
		return nil, err
	}
	for _, e := range entries {
		if e.State.Final() && !slices.Contains(stale, e) {
			d.announce(e.Status)
		}
	}
	return stale, nil
}

func (d *Dispatcher) announce(status queue.Status) {
	level := slog.LevelWarn
	if status.State == queue.Sent || status.State == queue.Cancelled {
		level = slog.LevelDebug
	}
	if d.log.Enabled(d.alive, level) {
		d.log.Log(d.alive, level, "mail "+string(status.State), "id", status.ID, "model", status.Model,
			"server", status.Server, "attempts", status.Attempts, "error", status.Error)
	}
	for _, callback := range d.opts.OnResult {
		_ = d.guard("an OnResult callback", func() { callback(status.Clone()) })
	}

	r := &d.results
	r.mu.Lock()
	defer r.mu.Unlock()
	r.tallyLocked(status.Model).Outcomes[status.State]++
	if status.State != queue.Sent {
		r.unsent++
	}
	for _, w := range r.waiters[status.ID] {
		w.final <- status.Clone()
	}
	delete(r.waiters, status.ID)
}

// guard keeps a panic in f from ending the process. It logs it, and returns it as an error.
func (d *Dispatcher) guard(where string, f func()) (err error) {
	defer func() {
		if value := recover(); value != nil {
			err = fmt.Errorf("panic in %s: %v", where, value)
			d.log.Error("recovered from a panic", "error", err, "stack", string(debug.Stack()))
		}
	}()
	f()
	return nil
}

// Tally returns a copy of a model's counts.
func (d *Dispatcher) Tally(model string) Tally {
	d.results.mu.Lock()
	defer d.results.mu.Unlock()
	tally := d.results.tallyLocked(model)
	return Tally{maps.Clone(tally.Outcomes), tally.Retries, maps.Clone(tally.Refusals)}
}

func (r *results) tallyLocked(model string) *Tally {
	if r.tallies[model] == nil {
		r.tallies[model] = &Tally{Outcomes: map[queue.State]int64{}, Refusals: map[string]int64{}}
	}
	return r.tallies[model]
}

func (r *results) countRetry(model string) {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.tallyLocked(model).Retries++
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
