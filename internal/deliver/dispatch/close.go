package dispatch

import (
	"context"
	"time"

	"github.com/mailpool/mailpool/internal/store"
	"github.com/mailpool/mailpool/queue"
)

// shutdownGrace is how long workers get to store their outcomes once their connections have been cut. Only a stuck
// callback or store takes longer.
const shutdownGrace = time.Second

// Close stops in stages, and returns how many messages it gave up on. Nothing
// may be added from now on.
//
// Mail in the memory store would be lost, so it is sent until ctx ends, and what is left is failed. A durable store
// keeps its queue, so only the mail in flight is finished.
func (d *Dispatcher) Close(ctx context.Context) (unsent int, err error) {
	if !d.Durable() {
		_ = d.Drain(ctx, func(string, int) bool { return false }) // what is left is counted below
	}
	d.stop()
	_, unsentBefore := d.results.snapshot()
	d.Halt(ctx)
	if !d.Durable() {
		d.failLeftovers()
		_, unsentAfter := d.results.snapshot()
		unsent = unsentAfter - unsentBefore
	}
	if d.opts.OnClose != nil {
		d.opts.OnClose(ctx)
	}
	d.storeRefusals(ctx)
	d.relay.Close(ctx)
	d.kill()
	return unsent, d.store.Close()
}

// Halt stops the workers for good, and leaves the store open. What is in flight has until ctx ends.
func (d *Dispatcher) Halt(ctx context.Context) {
	d.stop()
	if !d.awaitWorkers(ctx) {
		d.relay.Cut()
		graceCtx, cancel := context.WithTimeout(d.alive, shutdownGrace)
		defer cancel()
		d.awaitWorkers(graceCtx)
	}
}

// awaitWorkers reports whether all background tasks ended before ctx did.
func (d *Dispatcher) awaitWorkers(ctx context.Context) bool {
	done := make(chan struct{})
	go func() {
		d.tasks.Wait()
		close(done)
	}()
	select {
	case <-done:
		return true
	case <-ctx.Done():
		return false
	}
}

// failLeftovers fails all the unfinished mail in a memory store that is about to close.
func (d *Dispatcher) failLeftovers() {
	for _, state := range []queue.State{queue.Sending, queue.Queued} {
		page := store.Filter{States: store.Only(state)}
		for {
			left, _, err := store.List(d.alive, d.store, page, store.SweepBatch, time.Time{})
			if err != nil {
				d.log.Error("cannot list the mail that is left", "error", err)
			}
			if len(left) == 0 {
				break
			}
			now := time.Now()
			for _, e := range left {
				e.MaybeDuplicate = e.MaybeDuplicate || state == queue.Sending
				why := d.withDelayCause("the mailer closed before it was sent", e)
				end(e, queue.Failed, queue.ReasonClosed, why, now)
			}
			d.record(left...)
			page.Before = left[len(left)-1].ID
		}
	}
}
