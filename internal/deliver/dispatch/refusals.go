package dispatch

import (
	"context"
	"time"

	"github.com/mailpool/mailpool/internal/store"
)

// CountRefusal counts a send that was turned away. For a durable store, the counts are written later, many at once.
func (d *Dispatcher) CountRefusal(model, cause string) {
	results := &d.results
	results.mu.Lock()
	results.countsLocked(model).Refusals[cause]++
	results.refusals[store.Tally{Model: model, What: cause, Step: store.StepOf(time.Now())}]++
	results.mu.Unlock()
	if !d.Durable() {
		d.storeRefusals(d.alive)
	}
}

// storeRefusals writes the counts gathered so far. They are dropped if the write fails, because the store may
// have added them all the same.
func (d *Dispatcher) storeRefusals(ctx context.Context) {
	var tallies []store.Tally
	results := &d.results
	results.mu.Lock()
	for t, n := range results.refusals {
		t.Count = n
		tallies = append(tallies, t)
	}
	clear(results.refusals)
	results.mu.Unlock()
	if len(tallies) > 0 {
		_ = d.store.AddTallies(ctx, tallies)
	}
}
