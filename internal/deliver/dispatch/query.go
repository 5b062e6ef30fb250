package dispatch

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/mailpool/mailpool/internal/network"
	"github.com/mailpool/mailpool/internal/store"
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
func (d *Dispatcher) Entry(ctx context.Context, id string) (*store.Entry, error) {
	if err := d.Readable(); err != nil {
		return nil, err
	}
	found, err := d.store.Entries(ctx, []string{id})
	if err != nil {
		return nil, err
	}
	if len(found) > 0 {
		return found[0], nil
	}
	return nil, fmt.Errorf("%w: %.64q", store.ErrNotFound, id)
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

// Flush waits until all the mail of this process's models is final, and its callbacks have returned.
func (d *Dispatcher) Flush(ctx context.Context) error {
	return d.awaitBacklogs(ctx, func(*pool, store.Backlog) bool { return true })
}

// Drain is Flush for only the mail that this process can get on with before
// ctx's deadline. It passes over what is paused, due later, or left to another
// service, and the models of which giveUp says so.
func (d *Dispatcher) Drain(ctx context.Context, giveUp func(model string, queued int) bool) error {
	deadline, bounded := ctx.Deadline()
	return d.awaitBacklogs(ctx, func(p *pool, b store.Backlog) bool {
		due := !bounded || b.NextDue.Before(deadline)
		return due && !p.paused.Load() && !d.leavesToOthers(p.name) && !giveUp(p.name, b.Queued)
	})
}

// awaitBacklogs waits for the backlogs that are worth it.
func (d *Dispatcher) awaitBacklogs(ctx context.Context, worthWaiting func(*pool, store.Backlog) bool) error {
	return d.Until(ctx, func() (bool, error) {
		if err := d.Readable(); err != nil {
			return false, err
		}
		backlogs, err := d.store.Backlogs(ctx)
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
			// The end is not near, and counting is not free.
			sleep(ctx, d.timeToSend(left))
		}
		writing, _ := d.results.snapshot()
		return left == 0 && writing == 0, nil
	})
}

// timeToSend is less than it takes to send that many messages, and no more than a waiter should oversleep.
func (d *Dispatcher) timeToSend(messages int) time.Duration {
	each := 10 * time.Microsecond
	if d.Durable() {
		each = 100 * time.Microsecond
	}
	return min(time.Duration(messages)*each, slowestPoll)
}
