package httpapi

import (
	"context"

	"github.com/mailpool/mailpool"
)

type eventParams struct {
	Cursor string `query:"cursor" doc:"The next of the last answer. Without one, the oldest events that are kept."`
	Limit  int    `query:"limit" default:"100" minimum:"1" maximum:"1000"`
}

type eventPage struct {
	Events []mailpool.Event `json:"events" nullable:"false"`
	Next   string           `json:"next" doc:"The cursor to go on from, even if there were no events."`
}

func (h *Handler) events(ctx context.Context, c call, in *eventParams) (eventPage, error) {
	events, next, err := h.engine.Events(ctx, c.caller.Models, in.Cursor, in.Limit)
	return eventPage{orEmpty(events), next}, err
}

type counted struct {
	Count int `json:"count" doc:"How many were new, or were removed."`
}

func (h *Handler) takeFeedback(ctx context.Context, c call, _ *noParams) (counted, error) {
	count, err := h.engine.ReceiveReport(ctx, c.body)
	return counted{count}, err
}
