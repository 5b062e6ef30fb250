package dispatch

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/mailpool/mailpool/internal/network"
	"github.com/mailpool/mailpool/internal/store"
)

// The root package exports these same error values.
var (
	ErrClosed  = errors.New("mailer is closed")
	ErrTooLate = errors.New("it is too late")
)

// The work of other processes on a durable store is seen by polling, at intervals that grow from
// firstPoll to slowestPoll.
const firstPoll, slowestPoll = 20 * time.Millisecond, 250 * time.Millisecond

// poll returns a channel that fires when the store should be asked for the nth time. For the
// memory store it never fires.
func (d *Dispatcher) poll(n int) <-chan time.Time {
	if !d.Durable() {
		return nil
	}
	return time.After(network.Backoff(firstPoll, slowestPoll, n))
}

// Readable returns ErrClosed once a durable store has been closed. The memory store stays readable after Close, so that
// the mail that was left can be looked up.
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
	for polls := 1; ; polls++ {
		changed := d.results.changed()
		closed := d.alive.Err() != nil
		ok, err := done()
		if ok || err != nil {
			return err
		}
		if closed {
			return ErrClosed
		}
		select {
		case <-changed:
		case <-d.poll(polls):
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

// Drain is Flush for only the mail that this process can work on before ctx's deadline. It does not wait for mail that
// is paused, due later or left to another service, nor for a model for which giveUp returns true.
func (d *Dispatcher) Drain(ctx context.Context, giveUp func(model string, queued int) bool) error {
	deadline, bounded := ctx.Deadline()
	return d.awaitBacklogs(ctx, func(p *pool, b store.Backlog) bool {
		due := !bounded || b.NextDue.Before(deadline)
		return due && !p.paused.Load() && !d.leavesToOthers(p.name) && !giveUp(p.name, b.Queued)
	})
}

// awaitBacklogs waits until every backlog for which worthWaiting is true is empty.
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
			p := d.pool(model)
			if p != nil && worthWaiting(p, backlog) {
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

// timeToSend underestimates how long that many messages take to send. It is at most slowestPoll.
func (d *Dispatcher) timeToSend(messages int) time.Duration {
	each := 10 * time.Microsecond
	if d.Durable() {
		each = 100 * time.Microsecond
	}
	return min(time.Duration(messages)*each, slowestPoll)
}
