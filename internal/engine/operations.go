package engine

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/mailpool/mailpool/internal/config"
	"github.com/mailpool/mailpool/internal/deliver/dispatch"
	"github.com/mailpool/mailpool/internal/deliver/relay"
	"github.com/mailpool/mailpool/internal/engine/intake"
	"github.com/mailpool/mailpool/internal/engine/setup"
	"github.com/mailpool/mailpool/internal/store"
	"github.com/mailpool/mailpool/queue"
)

// The root package exports and documents these errors.
var (
	ErrInvalidFilter = errors.New("invalid filter")
	ErrUnknownServer = errors.New("unknown server")
)

// Status returns what is known about a message now.
func (e *Engine) Status(ctx context.Context, id string) (queue.Status, error) {
	message, err := e.dispatcher.Entry(ctx, id)
	if err != nil {
		return queue.Status{}, err
	}
	return e.dispatcher.Explain(message), nil
}

// Wait returns a message's status once it is final. If ctx ends first, it returns the latest with ctx's error.
func (e *Engine) Wait(ctx context.Context, id string) (queue.Status, error) {
	return e.dispatcher.Wait(ctx, id)
}

// Entries returns the stored entries that have the given ids, newest first.
func (e *Engine) Entries(ctx context.Context, ids []string) ([]*store.Entry, error) {
	if err := e.dispatcher.Readable(); err != nil {
		return nil, err
	}
	return e.store.Entries(ctx, ids)
}

// Cancel ends a queued message.
func (e *Engine) Cancel(ctx context.Context, id string) error { return e.dispatcher.Cancel(ctx, id) }

// CancelEach cancels queued entries in one write. It skips and returns those that have changed since they were read.
func (e *Engine) CancelEach(ctx context.Context, entries []*store.Entry) (stale []*store.Entry, _ error) {
	return e.dispatcher.CancelEach(ctx, entries...)
}

// Withdraw deletes those of the entries that are queued and have had no attempt, and returns them.
func (e *Engine) Withdraw(ctx context.Context, entries []*store.Entry) (gone []*store.Entry, _ error) {
	return e.dispatcher.Withdraw(ctx, entries)
}

// Dismiss notes that an undelivered message needs no further decision.
func (e *Engine) Dismiss(ctx context.Context, id string) error {
	message, err := e.dispatcher.Entry(ctx, id)
	if err != nil {
		return err
	}
	if !slices.Contains(store.Undelivered, message.State) {
		return fmt.Errorf("%w: it is %s", intake.ErrNotRetryable, message.State)
	}
	return e.store.Dismiss(ctx, id)
}

// Pause holds a model's mail back. by names who asked, and may be empty.
func (e *Engine) Pause(ctx context.Context, model, by string) error {
	return e.setPause(ctx, model, &dispatch.Pause{At: time.Now(), By: by})
}

// Resume undoes Pause.
func (e *Engine) Resume(ctx context.Context, model string) error { return e.setPause(ctx, model, nil) }

// setPause pauses a model, or with nil resumes it. It also accepts a model that has left the config, so that its
// mail can be held for its return.
func (e *Engine) setPause(ctx context.Context, model string, pause *dispatch.Pause) error {
	if err := e.dispatcher.Readable(); err != nil {
		return err
	}
	if !e.Paused(model) {
		if err := e.CheckModel(ctx, model); err != nil {
			return err
		}
	}
	return e.dispatcher.SetPause(ctx, model, pause)
}

// Paused reports whether a model is paused.
func (e *Engine) Paused(model string) bool { return e.dispatcher.Paused(model) != nil }

// CheckModel fails for a model that is not known. A model that has left the config stays known while it has mail.
func (e *Engine) CheckModel(ctx context.Context, model string) error {
	if e.dispatcher.Has(model) {
		return nil
	}
	found, _, err := e.List(ctx, Query{Models: []string{model}}, 1)
	if err == nil && len(found) == 0 {
		return fmt.Errorf("%w %.100q", setup.ErrUnknownModel, model)
	}
	return err
}

// Wake ends a server's back-off.
func (e *Engine) Wake(ctx context.Context, server string) error {
	if err := e.dispatcher.Readable(); err != nil {
		return err
	}
	if !slices.ContainsFunc(e.Setup().Config.Servers, func(s config.Server) bool { return s.Name == server }) {
		return fmt.Errorf("%w %.100q", ErrUnknownServer, server)
	}
	return e.dispatcher.Wake(ctx, server)
}

// Backlogs describes each model that has unfinished mail in the store.
func (e *Engine) Backlogs(ctx context.Context) (map[string]store.Backlog, error) {
	if err := e.dispatcher.Readable(); err != nil {
		return nil, err
	}
	return e.store.Backlogs(ctx)
}

// Counts returns what has become of a model's mail in this process.
func (e *Engine) Counts(model string) dispatch.Counts { return e.dispatcher.Counts(model) }

// Servers describes each server, as this process finds it.
func (e *Engine) Servers() []relay.Snapshot { return e.dispatcher.Servers() }
