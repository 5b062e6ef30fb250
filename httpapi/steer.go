package httpapi

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"reflect"
	"slices"
	"strings"
	"time"

	"github.com/mailpool/mailpool"
	"github.com/mailpool/mailpool/internal/engine"
)

// audit logs who steered, and how. It is never given an address.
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

func (h *Handler) steerModel(c caller, action, model string, do func() error) error {
	if !c.Has(model) {
		return errOtherModel
	}
	err := do()
	if errors.Is(err, mailpool.ErrUnknownModel) {
		return codeNotFound.saying(err.Error())
	} else if err == nil {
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

type filter struct {
	Model  string         `json:"model,omitempty"`
	State  mailpool.State `json:"state,omitempty"`
	Tag    string         `json:"tag,omitempty"`
	Key    string         `json:"key,omitempty" doc:"The idempotency key."`
	Since  string         `json:"since,omitempty" example:"2027-01-01T09:00:00+08:00" doc:"Queued at this time or later. A date, or a time without a zone, is in UTC."`
	Until  string         `json:"until,omitempty" doc:"Queued before this time."`
	DryRun bool           `json:"dry_run,omitempty" doc:"Only count."`

	IncludeInDoubt bool `json:"include_in_doubt,omitempty" doc:"For a retry: also take mail that may have arrived."`
}

type bulkResult engine.Result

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
	do func(context.Context, engine.Selection, []string) (engine.Result, error),
) (bulkResult, error) {
	f, err := decodeStrictly[filter](c.body)
	if err != nil {
		return bulkResult{}, err
	} else if f.Model != "" && !c.caller.Has(f.Model) {
		return bulkResult{}, errOtherModel
	}
	since, until, err := parseSpan(f.Since, f.Until)
	if err != nil {
		return bulkResult{}, err
	}
	selection := engine.Selection{
		Model: f.Model, State: f.State, Tag: f.Tag, Key: f.Key, Since: since, Until: until,
		DryRun: f.DryRun, IncludeInDoubt: f.IncludeInDoubt,
	}
	result, err := do(ctx, selection, c.caller.Models)
	if !f.DryRun && (err == nil || result.Count > 0) {
		h.audit(c.caller, action, "model", f.Model, "state", f.State, "tag", f.Tag, "since", f.Since, "until", f.Until,
			"by_key", f.Key != "", "count", result.Count, "remaining", result.Remaining)
	}
	return bulkResult(result), err
}

type erasure struct {
	Address string `json:"address" example:"ada@example.com"`
	DryRun  bool   `json:"dry_run,omitempty" doc:"Only count."`
}

type erased struct {
	Count int `json:"count" doc:"How many messages had the address."`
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

// decodeStrictly refuses a key that is unknown, empty or repeated.
// To pass over one would touch more mail than was meant.
func decodeStrictly[T any](body []byte, mayBeEmpty ...string) (value T, _ error) {
	if len(bytes.TrimSpace(body)) == 0 {
		return value, nil
	}
	var given map[string]json.RawMessage
	err := json.Unmarshal(body, &given)
	if syntax, ok := errors.AsType[*json.SyntaxError](err); ok {
		return value, notJSON(syntax)
	} else if err != nil {
		return value, codeInvalidRequest.saying("the body must be a JSON object")
	}
	if key, found := repeatedKey(body); found {
		return value, codeInvalidRequest.saying(fmt.Sprintf("the body has the key %.40q more than once", key))
	}
	var known []string
	for field := range reflect.TypeFor[T]().Fields() {
		known = append(known, strings.TrimSuffix(field.Tag.Get("json"), ",omitempty"))
	}
	for _, key := range slices.Sorted(maps.Keys(given)) {
		if !slices.Contains(known, key) {
			return value, codeInvalidRequest.saying(fmt.Sprintf("unknown key %.40q; use %s",
				key, strings.Join(known, ", ")))
		} else if text := string(given[key]); (text == `""` || text == "null") && !slices.Contains(mayBeEmpty, key) {
			return value, codeInvalidRequest.saying(key + " is empty; give it a value, or leave it out")
		}
	}
	if mismatch, ok := errors.AsType[*json.UnmarshalTypeError](json.Unmarshal(body, &value)); ok {
		return value, codeInvalidRequest.saying(fmt.Sprintf("%s cannot be a JSON %s", mismatch.Field, mismatch.Value))
	}
	return value, nil
}
