package dispatch

import (
	"context"
	"errors"
	"maps"
	"slices"
	"time"

	"github.com/mailpool/mailpool/internal/store"
	"github.com/mailpool/mailpool/queue"
)

// ownPolls is how often a waiter asks the store itself, before it leaves that to followOutcomes.
const ownPolls = 4

// waiter is a call of Wait.
type waiter struct {
	final chan queue.Status // receives the status, if this process ends the message
	ended chan struct{}     // signalled when a poll finds that the message is no longer unfinished
}

// Wait returns a message's final status. If it must stop waiting, it returns the last status seen and an error.
func (d *Dispatcher) Wait(ctx context.Context, id string) (last queue.Status, _ error) {
	waiter, cancel := d.results.subscribe(id)
	defer cancel()
	for polls := 1; ; polls++ {
		entry, err := d.Entry(ctx, id)
		switch {
		case err == nil && entry.State.Final():
			return entry.Status, nil
		case err == nil:
			last = d.Explain(entry)
		case len(waiter.final) > 0:
			return <-waiter.final, nil
		case polls == 1 || errors.Is(err, store.ErrNotFound):
			return last, err
		}
		// Any other error is ignored, because a store that has answered before may only be restarting.
		var again <-chan time.Time
		if polls <= ownPolls {
			again = d.poll(polls)
		}
		select {
		case status := <-waiter.final:
			return status, nil
		case <-ctx.Done():
			last = d.refreshStatus(last)
			if last.State.Final() {
				return last, nil
			}
			return last, ctx.Err()
		case <-d.alive.Done():
			if len(waiter.final) == 0 {
				return last, ErrClosed
			}
		case <-waiter.ended:
		case <-again:
		}
	}
}

// refreshStatus brings a status up to date, if that is quickly done.
func (d *Dispatcher) refreshStatus(status queue.Status) queue.Status {
	ctx, cancel := context.WithTimeout(d.alive, slowestPoll)
	defer cancel()
	e, err := d.Entry(ctx, status.ID)
	if err == nil {
		return d.Explain(e)
	}
	return status
}

// followOutcomes polls for what other processes have done, with one query for all the messages that are waited for
// here. It polls sooner after a poll that found progress.
func (d *Dispatcher) followOutcomes() {
	for pause := 2 * firstPoll; sleep(d.running, pause); pause = min(2*pause, slowestPoll) {
		if d.pollOutcomes() {
			pause = firstPoll
		}
		for model := range d.Awaited() { // some may have fallen due
			d.Ready(model)
		}
	}
}

// pollOutcomes reports whether any awaited message has ended. It passes over an
// error, since the store may only be restarting.
func (d *Dispatcher) pollOutcomes() (progress bool) {
	waitedFor := d.results.waitedFor()
	seen := d.awaited.unclaimed()
	if len(waitedFor)+len(seen) == 0 {
		return false
	}
	revisions, err := d.store.Revisions(d.running, slices.AppendSeq(slices.Clone(waitedFor), maps.Keys(seen)))
	if err != nil {
		return false
	}
	d.results.tellEnded(slices.DeleteFunc(waitedFor, func(id string) bool {
		_, unfinished := revisions[id]
		return unfinished
	}))

	var changed []string
	for id, before := range seen {
		if now, unfinished := revisions[id]; !unfinished || now != before {
			changed = append(changed, id)
		}
	}
	if len(changed) == 0 {
		return false
	}
	stored, err := d.store.Entries(d.running, changed)
	if err != nil {
		return false
	}
	ended := d.awaited.refresh(changed, stored)
	slices.SortFunc(ended, store.CompareDue)
	for _, e := range ended {
		d.callBack(e.Status)
	}
	return len(ended) > 0
}

func (r *results) subscribe(id string) (_ *waiter, cancel func()) {
	w := &waiter{final: make(chan queue.Status, 1), ended: make(chan struct{}, 1)}
	r.mu.Lock()
	defer r.mu.Unlock()
	r.waiters[id] = append(r.waiters[id], w)
	return w, func() {
		r.mu.Lock()
		defer r.mu.Unlock()
		r.waiters[id] = slices.DeleteFunc(r.waiters[id], func(other *waiter) bool { return other == w })
		if len(r.waiters[id]) == 0 {
			delete(r.waiters, id)
		}
	}
}

func (r *results) waitedFor() (ids []string) {
	r.mu.Lock()
	defer r.mu.Unlock()
	return slices.Collect(maps.Keys(r.waiters))
}

func (r *results) tellEnded(ids []string) {
	r.mu.Lock()
	defer r.mu.Unlock()
	for _, id := range ids {
		for _, w := range r.waiters[id] {
			select {
			case w.ended <- struct{}{}:
			default:
			}
		}
	}
}
