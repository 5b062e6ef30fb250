package postgres

import (
	"context"
	"slices"
	"sync"
	"time"
)

const (
	// maxGroup is how many items make a group that takes in no further call.
	maxGroup = 256
	// stalledAfter is when a run, perhaps behind a lock, stops holding up the next.
	stalledAfter = 50 * time.Millisecond
)

// combiner has calls that overlap share a statement. A call that finds a
// turn free starts at once; those that find none make up the next.
type combiner[T any] struct {
	run  func(context.Context, []T) error
	turn chan struct{}

	mu      sync.Mutex
	waiting []*call[T]
}

type call[T any] struct {
	ctx   context.Context
	items []T
	done  chan error
}

func newCombiner[T any](turns int, run func(context.Context, []T) error) *combiner[T] {
	return &combiner[T]{run: run, turn: make(chan struct{}, turns)}
}

// do returns the error of the run that had the items. That may be another
// caller's doing, since a run is called off when any of its callers' contexts ends.
func (c *combiner[T]) do(ctx context.Context, items ...T) error {
	mine := &call[T]{ctx, items, make(chan error, 1)}
	c.mu.Lock()
	c.waiting = append(c.waiting, mine)
	c.mu.Unlock()
	for {
		select {
		case err := <-mine.done:
			return err
		case c.turn <- struct{}{}:
			c.serve(mine)
			<-c.turn
		case <-time.After(stalledAfter):
			c.serve(mine)
		}
		if !c.isWaiting(mine) {
			return <-mine.done
		}
	}
}

func (c *combiner[T]) isWaiting(mine *call[T]) bool {
	c.mu.Lock()
	defer c.mu.Unlock()
	return slices.Contains(c.waiting, mine)
}

// serve runs the next group, unless mine has been in one.
func (c *combiner[T]) serve(mine *call[T]) {
	var group []*call[T]
	var items []T
	c.mu.Lock()
	if slices.Contains(c.waiting, mine) {
		for ; len(c.waiting) > 0 && len(items) < maxGroup; c.waiting = slices.Delete(c.waiting, 0, 1) {
			group, items = append(group, c.waiting[0]), append(items, c.waiting[0].items...)
		}
	}
	c.mu.Unlock()
	if len(group) == 0 {
		return
	}
	ctx, cancel := context.WithCancel(group[0].ctx)
	defer cancel()
	for _, member := range group[1:] {
		defer context.AfterFunc(member.ctx, cancel)()
	}
	err := c.run(ctx, items)
	for _, member := range group {
		member.done <- err
	}
}
