package dispatch

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/mailpool/mailpool/internal/network"
	"github.com/mailpool/mailpool/internal/store"
	"github.com/mailpool/mailpool/queue"
)

// The root package has the same values.
var (
	ErrClosed  = errors.New("mailer is closed")
	ErrTooLate = errors.New("too late to cancel")
)

// Another process's work on a durable store is seen by asking again, soon at first.
const firstPoll, slowestPoll = 20 * time.Millisecond, 250 * time.Millisecond

// poll is when to ask the store for the nth time. For memory, that is never.
func (d *Dispatcher) poll(n int) <-chan time.Time {
	if !d.Durable() {
		return nil
	}
	return time.After(network.Backoff(firstPoll, slowestPoll, n))
}

// Readable fails once there is no store to ask. Memory outlasts Close, so that
// what was left can be looked up.
func (d *Dispatcher) Readable() error {
	if d.Durable() && d.alive.Err() != nil {
		return ErrClosed
	}
	return nil
}

// Entry looks a message up.
func (d *Dispatcher) Entry(ctx context.Context, id string) (*queue.Entry, error) {
	if err := d.Readable(); err != nil {
		return nil, err
	}
	if id != "" {
		found, err := d.store.Find(ctx, queue.Query{ID: id, Limit: 1})
		if err != nil {
			return nil, err
		} else if len(found) > 0 {
			return found[0], nil
		}
	}
	return nil, fmt.Errorf("%w: %.64q", queue.ErrNotFound, id)
}

// Until calls done now and after each sign of progress, until it returns true or fails.
func (d *Dispatcher) Until(ctx context.Context, done func() (bool, error)) error {
	for n := 1; ; n++ {
		changed, closed := d.results.changed(), d.alive.Err() != nil
		if ok, err := done(); ok || err != nil {
			return err
		} else if closed {
			return ErrClosed
		}
		select {
		case <-changed:
		case <-d.poll(n):
		case <-d.alive.Done():
		case <-ctx.Done():
			return ctx.Err()
		}
	}
}

// Flush waits until every message is final, and its callbacks have returned.
// A command waits only for what it is to deliver.
func (d *Dispatcher) Flush(ctx context.Context) error {
	if d.isCommand() {
		return d.Until(ctx, func() (bool, error) { return d.owesNothing(ctx) })
	}
	return d.drain(ctx, func(*pool, queue.Backlog) bool { return true })
}

// owesNothing passes over mail that has to wait, for its time, a server or a
// rate. A drain passes over only what is paused, or will not be due before ctx ends.
func (d *Dispatcher) owesNothing(ctx context.Context) (bool, error) {
	if err := d.Readable(); err != nil {
		return false, err
	}
	draining, horizon := d.opts.Member.Role == store.Drain, time.Now()
	if deadline, bounded := ctx.Deadline(); draining && bounded {
		horizon = deadline
	}
	for model, p := range d.pools.Range {
		due, err := d.store.Shared.Owed(ctx, model.(string))
		if err != nil {
			return false, err
		}
		if !due.IsZero() && due.Before(horizon) && !p.(*pool).paused() && (draining || p.(*pool).route.Delay().Reason == "") {
			sleep(ctx, firstPoll) // do not ask after every message
			return false, nil
		}
	}
	writing, _ := d.results.snapshot()
	return writing == 0, nil
}

// drain waits for the backlogs that are worth it.
func (d *Dispatcher) drain(ctx context.Context, worthWaiting func(*pool, queue.Backlog) bool) error {
	return d.Until(ctx, func() (bool, error) {
		if err := d.Readable(); err != nil {
			return false, err
		}
		backlogs, err := d.store.Count(ctx)
		if err != nil {
			return false, err
		}
		left := 0
		for model, backlog := range backlogs {
			if p := d.pool(model); p != nil && worthWaiting(p, backlog) {
				left += backlog.Queued + backlog.Sending
			}
		}
		if left > 100 {
			sleep(ctx, firstPoll) // the end is not near: do not count after every message
		}
		writing, _ := d.results.snapshot()
		return left == 0 && writing == 0, nil
	})
}

// Figures returns the store's or, if it keeps none, what this process has counted.
func (d *Dispatcher) Figures(ctx context.Context) (f store.Figures, _ error) {
	if d.store.Counter != nil {
		return d.store.Counter.Figures(ctx)
	}
	f = store.NewFigures()
	for name := range d.pools.Range {
		model := name.(string)
		for state, n := range d.Tally(model).Outcomes {
			if f.Tallies = append(f.Tallies, store.Tally{Model: model, What: string(state), Count: int(n)}); slices.Contains(store.Undelivered, state) {
				f.Undelivered[model] += int(n)
			}
		}
	}
	return f, nil
}
