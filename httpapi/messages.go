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

//nolint:lll // A struct tag cannot be broken.
type statusParams struct {
	ID   string `path:"id"`
	Wait string `query:"wait" example:"30s" doc:"How long to wait for a final state, up to 2m. When the time is up, the response is the current status."`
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

	waitCtx, stop := context.WithTimeout(ctx, min(wait, h.limits.wait))
	defer stop()
	defer context.AfterFunc(h.serving, stop)()
	status, err = h.mailer.Wait(waitCtx, in.ID)
	if err != nil && waitCtx.Err() != nil {
		return h.mailer.Status(ctx, in.ID)
	}
	return status, err
}

// find returns a message's status. If the caller may not use the message's model, the error is the same as for a
// message that does not exist.
func (h *Handler) find(ctx context.Context, c caller, id string) (mailpool.Status, error) {
	status, err := h.mailer.Status(ctx, id)
	isHidden := err == nil && !c.Has(status.Model)
	if isHidden || errors.Is(err, mailpool.ErrNotFound) {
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

// change applies do to a message that the caller may see, logs the action, and returns the message's new status.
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
