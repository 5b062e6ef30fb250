package httpapi

import (
	"context"

	"github.com/mailpool/mailpool"
	"github.com/mailpool/mailpool/internal/feedback/suppress"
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

type suppressionParams struct {
	Address string `query:"address" doc:"A whole address. It finds an erased person's entries too."`
	Part    string `query:"q" doc:"Part of an address."`
	Reason  string `query:"reason"`
	List    string `query:"list"`
	Cursor  string `query:"cursor" doc:"The next of the page before."`
	Limit   int    `query:"limit" default:"50" minimum:"1" maximum:"1000"`
}

type suppressionPage struct {
	Suppressions []suppress.Entry `json:"suppressions" nullable:"false"`
	Next         string           `json:"next,omitempty" doc:"The cursor of the next page. Absent on the last."`
}

func (h *Handler) suppressions(ctx context.Context, _ call, in *suppressionParams) (p suppressionPage, _ error) {
	list, err := h.engine.Suppressions()
	if err == nil {
		in.Address = withPlus(in.Address)
		p.Suppressions, p.Next, err = list.Find(ctx, suppress.Query(*in))
	}
	return p, err
}

type newSuppression struct {
	Address string `json:"address" example:"ada@example.com"`
	Reason  string `json:"reason,omitempty" doc:"bounced, complained, unsubscribed or manual. By default manual, or with a list unsubscribed."`
	List    string `json:"list,omitempty" doc:"The one list that it holds for."`
	Detail  string `json:"detail,omitempty" doc:"A note."`
}

type addedSuppression struct {
	Count         int      `json:"count" doc:"1, or 0 if the entry was there already."`
	StillMailedBy []string `json:"still_mailed_by,omitempty" doc:"The models that do not obey this entry."`
}

func (h *Handler) suppress(ctx context.Context, c call, _ *noParams) (out addedSuppression, _ error) {
	in, err := decodeStrictly[newSuppression](c.body, "detail")
	if err != nil {
		return out, err
	}
	cfg := h.engine.Setup().Config
	entry, err := suppress.Entry{
		Address: in.Address,
		Reason:  in.Reason,
		List:    in.List,
		Detail:  in.Detail,
	}.Checked(suppress.Lists(cfg))
	if err != nil {
		return out, err
	}
	out.StillMailedBy, err = entry.StillMailedBy(cfg)
	if err != nil {
		return out, err
	}
	list, err := h.engine.Suppressions()
	if err != nil {
		return out, err
	}
	out.Count, err = list.Add(ctx, entry)
	if out.Count > 0 {
		h.audit(c.caller, "suppress", "reason", entry.Reason, "list", entry.List)
	}
	return out, err
}

type liftParams struct {
	Address string `path:"address"`
	Reason  string `query:"reason" doc:"Only the entry with this reason, and with the given list or none."`
	List    string `query:"list" doc:"Only those for this list."`
}

func (h *Handler) lift(ctx context.Context, c call, in *liftParams) (counted, error) {
	list, err := h.engine.Suppressions()
	if err != nil {
		return counted{}, err
	}
	count, err := list.Remove(ctx, in.Address, in.Reason, in.List)
	if count > 0 {
		h.audit(c.caller, "unsuppress", "reason", in.Reason, "list", in.List, "count", count)
	} else if err == nil {
		err = codeNotFound.saying("that address has no such suppression")
	}
	return counted{count}, err
}
