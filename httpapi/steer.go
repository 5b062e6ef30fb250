package httpapi

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/mailpool/mailpool"
	"github.com/mailpool/mailpool/internal/engine"
)

// audit logs an operator's action and the token's name. The details must never include an address.
func (h *Handler) audit(c caller, action string, details ...any) {
	h.logger.Info("steered", append([]any{"action", action, "token", cmp.Or(c.Name, "(none)")}, details...)...)
}

type nameParams struct {
	Name string `path:"name"`
}

type pauseState struct {
	Name   string `json:"name"`
	Paused bool   `json:"paused"`
}

func (h *Handler) pause(ctx context.Context, c call, in *nameParams) (pauseState, error) {
	state := pauseState{Name: in.Name, Paused: true}
	return state, h.steerModel(c.caller, "pause", in.Name, func() error {
		return h.engine.Pause(ctx, in.Name, c.caller.Name)
	})
}

func (h *Handler) resume(ctx context.Context, c call, in *nameParams) (pauseState, error) {
	return pauseState{Name: in.Name}, h.steerModel(c.caller, "resume", in.Name, func() error {
		return h.engine.Resume(ctx, in.Name)
	})
}

// steerModel runs and logs an action on a model, if the caller may use that model.
func (h *Handler) steerModel(c caller, action, model string, do func() error) error {
	if !c.Has(model) {
		return errOtherModel
	}
	err := do()
	if errors.Is(err, mailpool.ErrUnknownModel) {
		return codeNotFound.saying(err.Error())
	}
	if err == nil {
		h.audit(c, action, "model", model)
	}
	return err
}

type woken struct {
	Name string `json:"name"`
}

func (h *Handler) wake(ctx context.Context, c call, in *nameParams) (woken, error) {
	err := h.engine.Wake(ctx, in.Name)
	if err == nil {
		h.audit(c.caller, "wake", "server", in.Name)
	}
	return woken{in.Name}, err
}

// filter selects the messages for a bulk retry or cancel.
//
//nolint:lll // A struct tag cannot be broken.
type filter struct {
	Model  string         `json:"model,omitempty" doc:"Only the mail of this model."`
	State  mailpool.State `json:"state,omitempty" doc:"Only mail in this state."`
	Tag    string         `json:"tag,omitempty" doc:"Only mail with this tag."`
	Key    string         `json:"key,omitempty" doc:"Only mail with this idempotency key."`
	Since  string         `json:"since,omitempty" example:"2027-01-01T09:00:00+08:00" doc:"Only mail queued at this time or later. A date, or a time without a zone, is in UTC."`
	Until  string         `json:"until,omitempty" doc:"Only mail queued before this time."`
	DryRun bool           `json:"dry_run,omitempty" doc:"Only count the messages that match, and change nothing."`

	IncludeInDoubt bool `json:"include_in_doubt,omitempty" doc:"For a retry: also retry mail that may have arrived."`
}

type bulkResult engine.BulkResult

func (h *Handler) retryAll(ctx context.Context, c call, _ *noParams) (bulkResult, error) {
	return h.bulk(ctx, c, "retry_all", h.engine.RetryAll)
}

func (h *Handler) cancelAll(ctx context.Context, c call, _ *noParams) (bulkResult, error) {
	return h.bulk(ctx, c, "cancel_all", h.engine.CancelAll)
}

func (h *Handler) bulk(
	ctx context.Context,
	c call,
	action string,
	do func(context.Context, engine.Selection, []string) (engine.BulkResult, error),
) (bulkResult, error) {
	in, err := decodeStrictly[filter](c.body)
	if err != nil {
		return bulkResult{}, err
	}
	if in.Model != "" && !c.caller.Has(in.Model) {
		return bulkResult{}, errOtherModel
	}
	since, until, err := parseSpan(in.Since, in.Until)
	if err != nil {
		return bulkResult{}, err
	}
	selection := engine.Selection{
		Model: in.Model, State: in.State, Tag: in.Tag, Key: in.Key, Since: since, Until: until,
		DryRun: in.DryRun, IncludeInDoubt: in.IncludeInDoubt,
	}
	result, err := do(ctx, selection, c.caller.Models)
	if !in.DryRun && (err == nil || result.Count > 0) {
		h.audit(c.caller, action,
			"model", in.Model, "state", in.State, "tag", in.Tag, "since", in.Since, "until", in.Until,
			"by_key", in.Key != "", "count", result.Count, "remaining", result.Remaining)
	}
	return bulkResult(result), err
}

type erasure struct {
	Address string `json:"address" example:"ada@example.com"`
	DryRun  bool   `json:"dry_run,omitempty" doc:"Only count the messages, and change nothing."`
}

type erased struct {
	Count int `json:"count" doc:"How many messages were erased, including retries and resends."`
}

func (h *Handler) erase(ctx context.Context, c call, _ *noParams) (erased, error) {
	in, err := decodeStrictly[erasure](c.body)
	if err != nil {
		return erased{}, err
	}
	count, err := h.engine.Erase(ctx, in.Address, in.DryRun)
	if !in.DryRun && (err == nil || count > 0) {
		h.audit(c.caller, "erase", "count", count)
	}
	if errors.Is(err, context.DeadlineExceeded) {
		return erased{}, codeTimeout.saying(fmt.Sprintf("not all was erased within %v, "+
			"as when a message is being sent; repeat the request", h.limits.work.Round(time.Second)))
	}
	return erased{count}, err
}
