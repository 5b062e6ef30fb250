package httpapi

import (
	"context"
	"errors"
	"time"

	"github.com/mailpool/mailpool"
)

type messageParams struct {
	ID string `path:"id"`
}

type statusParams struct {
	ID   string `path:"id"`
	Wait string `query:"wait" example:"30s" doc:"How long to wait for a final state; more than 2m counts as 2m. The answer is the status then, final or not."`
}

func (h *Handler) status(ctx context.Context, c call, in *statusParams) (mailpool.Status, error) {
	var wait time.Duration
	if in.Wait != "" {
		var err error
		wait, err = time.ParseDuration(in.Wait)
		if err != nil || wait < 0 {
			return mailpool.Status{}, codeInvalidRequest.saying(
				"query.wait: expected a duration with a unit, such as 30s")
		}
	}
	status, err := h.find(ctx, c.caller, in.ID)
	if err != nil || wait == 0 || status.State.Final() {
		return status, err
	}

	waiting, stop := context.WithTimeout(ctx, min(wait, h.limits.wait))
	defer stop()
	defer context.AfterFunc(h.serving, stop)()
	status, err = h.mailer.Wait(waiting, in.ID)
	if err != nil && waiting.Err() != nil {
		return h.mailer.Status(ctx, in.ID)
	}
	return status, err
}

// find returns a message's status. To a caller who may not use its model, it
// does not exist, and the error is the same as for one that does not.
func (h *Handler) find(ctx context.Context, c caller, id string) (mailpool.Status, error) {
	status, err := h.mailer.Status(ctx, id)
	if errors.Is(err, mailpool.ErrNotFound) || err == nil && !c.Has(status.Model) {
		return mailpool.Status{}, mailpool.ErrNotFound
	}
	return status, err
}

func (h *Handler) retry(ctx context.Context, c call, in *messageParams) (accepted, error) {
	status, err := h.find(ctx, c.caller, in.ID)
	if err != nil {
		return accepted{}, err
	}
	id, err := h.mailer.Retry(ctx, in.ID)
	if err == nil {
		h.audit(c.caller, "retry", "model", status.Model, "id", in.ID, "retried_as", id)
	}
	return accepted{id}, h.withRetryAfter(err, status.Model)
}

func (h *Handler) cancel(ctx context.Context, c call, in *messageParams) (mailpool.Status, error) {
	return h.change(ctx, c.caller, "cancel", in.ID, h.mailer.Cancel)
}

func (h *Handler) dismiss(ctx context.Context, c call, in *messageParams) (mailpool.Status, error) {
	return h.change(ctx, c.caller, "dismiss", in.ID, h.engine.Dismiss)
}

// change returns the status that the message has afterwards.
func (h *Handler) change(
	ctx context.Context, c caller, action, id string, do func(context.Context, string) error,
) (mailpool.Status, error) {
	status, err := h.find(ctx, c, id)
	if err == nil {
		err = do(ctx, id)
	}
	if err != nil {
		return mailpool.Status{}, err
	}
	h.audit(c, action, "model", status.Model, "id", id)
	return h.mailer.Status(ctx, id)
}
