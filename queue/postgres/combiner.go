package postgres

import (
	"context"
	"slices"
	"sync"
	"sync/atomic"
	"time"
)

const (
	// maxGroup is the number of items at which a group takes in no further call.
	maxGroup = 256
	// stalledAfter is when a run, perhaps behind a lock, stops holding up the next.
	stalledAfter = 50 * time.Millisecond
	// longestGathering is the most that a call waits for others to come.
	longestGathering = 2 * time.Millisecond
)

// combiner lets calls that overlap share a statement. A call that finds no run under way starts one. The calls that
// come during a run make up the next.
type combiner[T any] struct {
	run     func(context.Context, []T) error
	runLock chan struct{} // a semaphore, held for a run
	// gathers makes a run wait a moment for the callers of the last one. It is for callers who come back as soon as
	// they are served, as busy workers do. Otherwise they would fall into two groups that take turns.
	gathers bool
	arrived chan struct{}

	mu      sync.Mutex // guards the rest
	waiting []*call[T]
	// expected is how many calls there were as the last run ended. They are awaited until gatherUntil.
	expected    int
	gatherUntil time.Time
}

type call[T any] struct {
	ctx   context.Context
	items []T
	done  chan error
}

func newCombiner[T any](run func(context.Context, []T) error) *combiner[T] {
	return &combiner[T]{run: run, runLock: make(chan struct{}, 1), arrived: make(chan struct{}, 1)}
}

// do returns the error of the run that had the items. A run is called off only
// when the contexts of all its callers have ended, so that none disturbs another.
func (c *combiner[T]) do(ctx context.Context, items ...T) error {
	mine := &call[T]{ctx, items, make(chan error, 1)}
	c.mu.Lock()
	c.waiting = append(c.waiting, mine)
	c.mu.Unlock()
	select {
	case c.arrived <- struct{}{}:
	default:
	}
	for {
		select {
		case err := <-mine.done:
			return err
		case c.runLock <- struct{}{}:
			c.gather(mine)
			c.serve(mine)
			<-c.runLock
		case <-time.After(stalledAfter):
			c.serve(mine)
		case <-ctx.Done():
			if c.leave(mine) {
				return ctx.Err()
			}
		}
		if !c.isWaiting(mine) {
			return <-mine.done
		}
	}
}

// gather waits for the calls that are expected, at most for as long as the last run took.
func (c *combiner[T]) gather(mine *call[T]) {
	for c.gathers {
		c.mu.Lock()
		ready := len(c.waiting) >= c.expected || !slices.Contains(c.waiting, mine)
		timeLeft := time.Until(c.gatherUntil)
		c.mu.Unlock()
		if ready || timeLeft <= 0 {
			return
		}
		select {
		case <-c.arrived:
		case <-time.After(timeLeft):
		}
	}
}

func (c *combiner[T]) isWaiting(mine *call[T]) bool {
	c.mu.Lock()
	defer c.mu.Unlock()
	return slices.Contains(c.waiting, mine)
}

// leave takes a call back, unless a run has it already.
func (c *combiner[T]) leave(mine *call[T]) bool {
	c.mu.Lock()
	defer c.mu.Unlock()
	at := slices.Index(c.waiting, mine)
	if at >= 0 {
		c.waiting = slices.Delete(c.waiting, at, at+1)
	}
	return at >= 0
}

// serve runs the next group of waiting calls, unless another run has already taken mine.
func (c *combiner[T]) serve(mine *call[T]) {
	var group []*call[T]
	var items []T
	c.mu.Lock()
	if slices.Contains(c.waiting, mine) {
		for len(c.waiting) > 0 && len(items) < maxGroup {
			group = append(group, c.waiting[0])
			items = append(items, c.waiting[0].items...)
			c.waiting = slices.Delete(c.waiting, 0, 1)
		}
	}
	c.mu.Unlock()
	if len(group) == 0 {
		return
	}
	ctx, cancel := context.WithCancel(context.Background())
	defer cancel()
	var gone atomic.Int64
	for _, member := range group {
		stop := context.AfterFunc(member.ctx, func() {
			if int(gone.Add(1)) == len(group) {
				cancel()
			}
		})
		defer stop()
	}
	began := time.Now()
	err := c.run(ctx, items)
	c.mu.Lock()
	c.expected = len(group) + len(c.waiting)
	c.gatherUntil = time.Now().Add(min(time.Since(began), longestGathering))
	c.mu.Unlock()
	for _, member := range group {
		member.done <- err
	}
}
