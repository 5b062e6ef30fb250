package httpapi

import (
	"context"
	"slices"
	"strings"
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
		if wait, err = time.ParseDuration(in.Wait); err != nil || wait < 0 {
			return mailpool.Status{}, codeInvalidRequest.saying("query.wait: expected a duration with a unit, such as 30s")
		}
	}
	status, err := h.find(ctx, c.caller, in.ID)
	if err != nil || wait == 0 || status.State.Final() {
		return status, err
	}

	waiting, stop := context.WithTimeout(ctx, min(wait, h.limits.wait))
	defer stop()
	defer context.AfterFunc(h.serving, stop)()
	if status, err = h.mailer.Wait(waiting, in.ID); err != nil && waiting.Err() != nil {
		return h.mailer.Status(ctx, in.ID)
	}
	return status, err
}

// find returns a message's status. To a caller who may not use its model, it
// does not exist.
func (h *Handler) find(ctx context.Context, c caller, id string) (mailpool.Status, error) {
	status, err := h.mailer.Status(ctx, id)
	if err == nil && !c.MayUse(status.Model) {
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
	return accepted{id}, h.withRetryAfter(err, status.Model)
}

func (h *Handler) cancel(ctx context.Context, c call, in *messageParams) (mailpool.Status, error) {
	if _, err := h.find(ctx, c.caller, in.ID); err != nil {
		return mailpool.Status{}, err
	}
	if err := h.mailer.Cancel(ctx, in.ID); err != nil {
		return mailpool.Status{}, err
	}
	return h.mailer.Status(ctx, in.ID)
}

type listParams struct {
	Model  string         `query:"model"`
	State  mailpool.State `query:"state"`
	To     string         `query:"to" doc:"A recipient's whole address, in any letter case."`
	Cursor string         `query:"cursor" doc:"The next of the page before."`
	Limit  int            `query:"limit" default:"50" minimum:"1" maximum:"1000"`
}

type page struct {
	Messages []mailpool.Status `json:"messages" nullable:"false"`
	Next     string            `json:"next,omitempty" doc:"The cursor of the next page. Absent on the last."`
}

// list merges a page from each of the caller's models, which relies on a
// cursor being the id that the page before ended with.
func (h *Handler) list(ctx context.Context, c call, in *listParams) (page, error) {
	models := slices.Compact(slices.Sorted(slices.Values(c.caller.Models)))
	if in.Model != "" || len(models) == 0 {
		if !c.caller.MayUse(in.Model) {
			return page{}, errOtherModel
		}
		models = []string{in.Model}
	}
	// A plus sign that was not escaped arrives as a space.
	to := strings.ReplaceAll(strings.TrimSpace(in.To), " ", "+")
	messages, more := []mailpool.Status{}, false
	for _, model := range models {
		found, err := h.mailer.List(ctx, mailpool.Query{Model: model, State: in.State, To: to, Cursor: in.Cursor, Limit: in.Limit})
		if err != nil {
			return page{}, err
		}
		messages = append(messages, found.Messages...)
		more = more || found.Next != ""
	}
	slices.SortFunc(messages, func(a, b mailpool.Status) int { return strings.Compare(b.ID, a.ID) })
	if !more && len(messages) <= in.Limit {
		return page{Messages: messages}, nil
	}
	messages = messages[:min(len(messages), in.Limit)]
	return page{Messages: messages, Next: messages[len(messages)-1].ID}, nil
}
