package engine

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/mailpool/mailpool/internal/deliver/dispatch"
	"github.com/mailpool/mailpool/internal/engine/intake"
	"github.com/mailpool/mailpool/internal/store"
	"github.com/mailpool/mailpool/queue"
)

// Reschedule moves a queued message to another time, and keeps its id. A time that has passed means now.
// It fails with [dispatch.ErrTooLate] once a server has been offered the message.
func (e *Engine) Reschedule(ctx context.Context, id string, sendAt time.Time) error {
	for {
		message, err := e.dispatcher.Entry(ctx, id)
		if err != nil {
			return err
		}
		state := e.dispatcher.Explain(message).State
		if state != queue.Queued {
			return fmt.Errorf("%w: the message is %s", dispatch.ErrTooLate, state)
		}
		if message.Attempts > 0 || message.MaybeDuplicate {
			return fmt.Errorf("%w: the message has had an attempt", dispatch.ErrTooLate)
		}
		message.Mail, err = e.store.Load(ctx, id)
		if errors.Is(err, store.ErrNotFound) { // it has just ended
			return fmt.Errorf("%w: the message is no longer queued", dispatch.ErrTooLate)
		}
		if err != nil {
			return err
		}
		wasScheduled := message.IsScheduled()
		if !wasScheduled {
			if err := e.checkRoomToSchedule(ctx, message.Model); err != nil {
				return err
			}
		}
		if err := intake.Reschedule(e.Setup(), message, sendAt); err != nil {
			return err
		}
		written, err := e.store.Reschedule(ctx, message, wasScheduled)
		if written || err != nil {
			return err
		}
	}
}

// checkRoomToSchedule fails if a model has reached its bound on scheduled mail. Calls that race can overshoot it.
func (e *Engine) checkRoomToSchedule(ctx context.Context, name string) error {
	model, err := e.Setup().Model(name)
	if err != nil {
		return err
	}
	backlogs, err := e.store.Backlogs(ctx)
	if err != nil {
		return err
	}
	bound := model.Limits.Scheduled
	if bound > 0 && backlogs[name].Scheduled >= bound {
		return fmt.Errorf("model %q: %w", name, store.ErrFull)
	}
	return nil
}
