// Package intake is the way in. [Build] checks and renders a message, and every
// message, a retry too, reaches the store through [Intake.Admit].
package intake

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/mailpool/mailpool/internal/deliver/dispatch"
	"github.com/mailpool/mailpool/internal/engine/setup"
	"github.com/mailpool/mailpool/internal/txscope"
	"github.com/mailpool/mailpool/queue"
)

// Intake admits mail to a dispatcher's store.
type Intake struct {
	closing    context.Context
	setup      *setup.Live
	dispatcher *dispatch.Dispatcher
	dryRun     bool
	gate       gate
}

// New returns an intake whose waits for room end with closing. In a dry run it stores nothing.
func New(closing context.Context, live *setup.Live, dispatcher *dispatch.Dispatcher, dryRun bool) *Intake {
	return &Intake{closing: closing, setup: live, dispatcher: dispatcher, dryRun: dryRun}
}

// Shut turns away all further mail. The channel is closed once the mail that
// was being admitted is in.
func (in *Intake) Shut() <-chan struct{} { return in.gate.shut() }

// Admit queues a draft within its model's limits, and returns its id, or that of
// the message which it repeats. With wait, a full queue is waited for.
func (in *Intake) Admit(ctx context.Context, d *Draft, wait bool) (id string, err error) {
	switch {
	case len(d.Entry.Recipients) == 0:
		return "", Invalid("no recipient")
	case in.dryRun:
		return "", nil
	case in.dispatcher.Store().Search != nil:
	case d.Entry.Raw:
		return "", Invalid("this store may not keep raw mail")
	case len(d.Entry.Tags)+len(d.Entry.Metadata) > 0:
		return "", Invalid("this store may not keep tags or metadata")
	case len(d.model.Archives) > 0 && d.model.PerRecipient.Count > 0:
		return "", Invalid("this store would count the model's bcc against per_recipient")
	}
	if id, err = in.add(ctx, d, d.Entry.QueuedAt); wait && errors.Is(err, queue.ErrFull) {
		return in.addWhenRoom(ctx, d)
	}
	return id, err
}

func (in *Intake) add(ctx context.Context, d *Draft, now time.Time) (id string, err error) {
	if err := ctx.Err(); err != nil {
		return "", err
	}
	if !in.gate.enter() {
		return "", dispatch.ErrClosed
	}
	defer in.gate.leave()
	newID := d.Entry.ID
	id, err = txscope.From(ctx)(ctx, in.dispatcher.Store().Store, d.stamp(d.Entry, now), d.model.Limits)
	if err == nil && id != newID {
		err = in.dispatcher.Adopt(ctx, id)
	}
	if err != nil {
		return "", fmt.Errorf("model %q: %w", d.model.Name, err)
	}
	return id, nil
}

func (in *Intake) addWhenRoom(ctx context.Context, d *Draft) (id string, err error) {
	waiting, cancel := context.WithCancel(ctx)
	defer cancel()
	defer context.AfterFunc(in.closing, cancel)()
	err = in.dispatcher.Until(waiting, func() (bool, error) {
		if current, err := in.setup.Load().Model(d.model.Name); err == nil {
			d.model = current // a reload may have raised the bound
		}
		if id, err = in.add(ctx, d, time.Now()); errors.Is(err, queue.ErrFull) {
			return false, nil
		}
		return true, err
	})
	if errors.Is(err, context.Canceled) && ctx.Err() == nil {
		return "", dispatch.ErrClosed
	}
	return id, err
}
