package engine

import (
	"context"
	"slices"

	"github.com/mailpool/mailpool/internal/feedback/webhook"
	"github.com/mailpool/mailpool/internal/store"
)

// Flush waits until all the models' mail is final, and its callbacks have returned.
func (e *Engine) Flush(ctx context.Context) error { return e.dispatcher.Flush(ctx) }

// Drain waits until nothing is left that this service can send before ctx's deadline.
// It does not wait for the models of which giveUp says so.
func (e *Engine) Drain(ctx context.Context, giveUp func(model string, queued int) bool) error {
	return e.dispatcher.Drain(ctx, giveUp)
}

// CatchUp waits until the mailboxes have been read and the webhooks have had what is due, or ctx ends.
// It ends their work for good, and so comes just before Close.
func (e *Engine) CatchUp(ctx context.Context) {
	e.reloading.Lock()
	workers := e.workers
	e.reloading.Unlock()
	workers.CatchUp(ctx)
}

// StopDelivery stops the workers for good, and leaves the store open. What is in flight has until ctx ends.
func (e *Engine) StopDelivery(ctx context.Context) { e.dispatcher.Halt(ctx) }

// Unattended is what waits in a durable store with no service to see to it.
type Unattended struct {
	Messages int
	// Events are those that the config's webhooks are owed.
	Events int64
}

// Unattended counts no messages while another command runs, since they may well be that command's.
func (e *Engine) Unattended(ctx context.Context) (waiting Unattended, _ error) {
	peers := e.dispatcher.Peers()
	isCommand := func(m store.Member) bool { return len(m.Models)+len(m.Webhooks) == 0 }
	backlogs, err := e.Backlogs(ctx)
	if err != nil {
		return waiting, err
	}
	for model, backlog := range backlogs {
		if !peers.Serves(model) && !slices.ContainsFunc(peers.Others, isCommand) {
			waiting.Messages += backlog.Queued + backlog.Sending
		}
	}
	webhooks, err := webhook.Healths(ctx, e.store, e.Setup().Config.Webhooks)
	for _, hook := range webhooks {
		if !peers.Posts(hook.Name) {
			waiting.Events = max(waiting.Events, hook.Backlog)
		}
	}
	return waiting, err
}

// Closing reports whether Close has been called.
func (e *Engine) Closing() bool { return e.closing.Err() != nil }

// Close shuts down by the time ctx ends, and returns how many messages it gave up on.
// A second call waits for the first, and does nothing more.
func (e *Engine) Close(ctx context.Context) (unsent int, _ error) {
	e.reloading.Lock()
	first := !e.Closing()
	e.stop()
	sendsOver := e.sends.shut()
	e.reloading.Unlock()
	if !first {
		return 0, await(ctx, e.closed)
	}
	defer close(e.closed)

	// Memory adds at once, and what it accepts must be counted. A database
	// may hang, but keeps whatever it does accept.
	if e.Durable() {
		_ = await(ctx, sendsOver)
	} else {
		<-sendsOver
	}
	unsent, err := e.dispatcher.Close(ctx)
	stopped := make(chan struct{})
	go func() {
		e.watchers.Wait()
		close(stopped)
	}()
	_ = await(ctx, stopped) // they stop by themselves, unless a disk hangs
	return unsent, err
}

// await prefers done to an ended context.
func await(ctx context.Context, done <-chan struct{}) error {
	select {
	case <-done:
		return nil
	case <-ctx.Done():
	}
	select {
	case <-done:
		return nil
	default:
		return ctx.Err()
	}
}
