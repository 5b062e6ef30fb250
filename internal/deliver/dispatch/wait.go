package dispatch

import (
	"context"
	"errors"
	"maps"
	"slices"
	"time"

	"github.com/mailpool/mailpool/queue"
)

// ownPolls is how often a waiter asks the store itself, before it leaves that to pollForWaiters.
const ownPolls = 4

// waiter is a call of Wait.
type waiter struct {
	final chan queue.Status // from this process
	ended chan struct{}     // the store no longer has it as unfinished
}

// Wait returns a message's final status, or else the last one seen and why it stopped.
func (d *Dispatcher) Wait(ctx context.Context, id string) (last queue.Status, _ error) {
	w, cancel := d.results.subscribe(id)
	defer cancel()
	for n := 1; ; n++ {
		e, err := d.Entry(ctx, id)
		switch {
		case err == nil && e.State.Final():
			return e.Status, nil
		case err == nil:
			last = e.Status
		case len(w.final) > 0:
			return <-w.final, nil
		case n == 1 || errors.Is(err, queue.ErrNotFound):
			return last, err
		} // a store that has answered before may only be restarting
		var again <-chan time.Time
		if n <= ownPolls || d.store.Bulk == nil {
			again = d.poll(n)
		}
		select {
		case status := <-w.final:
			return status, nil
		case <-ctx.Done():
			return d.lastLook(last), ctx.Err()
		case <-d.alive.Done():
			if len(w.final) == 0 {
				return last, ErrClosed
			}
		case <-w.ended:
		case <-again:
		}
	}
}

// lastLook brings a status up to date, if that is quickly done.
func (d *Dispatcher) lastLook(status queue.Status) queue.Status {
	ctx, cancel := context.WithTimeout(d.alive, slowestPoll)
	defer cancel()
	if e, err := d.Entry(ctx, status.ID); err == nil && !e.State.Final() {
		return e.Status
	}
	return status
}

// pollForWaiters asks once for all of them what other processes have finished.
func (d *Dispatcher) pollForWaiters() {
	for sleep(d.running, slowestPoll) {
		if ids := d.results.awaited(); len(ids) > 0 {
			if live, err := d.store.Bulk.Unfinished(d.running, ids); err == nil { // the store may only be restarting
				slices.Sort(live)
				d.results.nudge(slices.DeleteFunc(ids, func(id string) bool {
					_, found := slices.BinarySearch(live, id)
					return found
				}))
			}
		}
	}
}

func (r *results) subscribe(id string) (_ *waiter, cancel func()) {
	w := &waiter{final: make(chan queue.Status, 1), ended: make(chan struct{}, 1)}
	r.mu.Lock()
	defer r.mu.Unlock()
	r.waiters[id] = append(r.waiters[id], w)
	return w, func() {
		r.mu.Lock()
		defer r.mu.Unlock()
		if r.waiters[id] = slices.DeleteFunc(r.waiters[id], func(other *waiter) bool { return other == w }); len(r.waiters[id]) == 0 {
			delete(r.waiters, id)
		}
	}
}

func (r *results) awaited() []string {
	r.mu.Lock()
	defer r.mu.Unlock()
	return slices.Collect(maps.Keys(r.waiters))
}

func (r *results) nudge(ended []string) {
	r.mu.Lock()
	defer r.mu.Unlock()
	for _, id := range ended {
		for _, w := range r.waiters[id] {
			select {
			case w.ended <- struct{}{}:
			default:
			}
		}
	}
}
