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
// It does not wait for a model for which giveUp returns true.
func (e *Engine) Drain(ctx context.Context, giveUp func(model string, queued int) bool) error {
	return e.dispatcher.Drain(ctx, giveUp)
}

// CatchUp waits until the mailboxes have been read and the webhooks have been sent their events, or until ctx ends.
// It stops that work for good, so call it just before Close.
func (e *Engine) CatchUp(ctx context.Context) {
	e.reloading.Lock()
	workers := e.workers
	e.reloading.Unlock()
	workers.CatchUp(ctx)
}

// StopDelivery stops the workers for good, and leaves the store open. What is in flight has until ctx ends.
func (e *Engine) StopDelivery(ctx context.Context) { e.dispatcher.Halt(ctx) }

// Unattended counts what waits in a durable store and has no running service to deliver it.
type Unattended struct {
	Messages int
	// Events is the largest number of events that one of the config's webhooks has yet to get.
	Events int64
}

// Unattended counts the mail and events that no service is delivering. While another command runs it counts no
// messages, since they may well be that command's.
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

	// The memory store adds at once, and what it accepts must be counted, so always wait for those sends.
	// A database may hang, and keeps whatever it does accept, so wait for it only until ctx ends.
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

// await waits until done is closed or ctx ends. If both have happened, it returns nil.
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
