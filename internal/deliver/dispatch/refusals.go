package dispatch

import (
	"context"
	"time"

	"github.com/mailpool/mailpool/internal/store"
)

// CountRefusal notes a send that was turned away. A durable store hears of many at once.
func (d *Dispatcher) CountRefusal(model, cause string) {
	r := &d.results
	r.mu.Lock()
	r.tallyLocked(model).Refusals[cause]++
	r.refusals[store.Tally{Model: model, What: cause, Step: store.StepOf(time.Now())}]++
	r.mu.Unlock()
	if !d.Durable() {
		d.storeRefusals(d.alive)
	}
}

// storeRefusals drops them if the store fails, since it may have counted them.
func (d *Dispatcher) storeRefusals(ctx context.Context) {
	var tallies []store.Tally
	r := &d.results
	r.mu.Lock()
	for t, n := range r.refusals {
		t.Count = n
		tallies = append(tallies, t)
	}
	clear(r.refusals)
	r.mu.Unlock()
	if len(tallies) > 0 {
		_ = d.store.AddTallies(ctx, tallies)
	}
}
