package httpapi

import (
	"context"
	"errors"
	"slices"

	"github.com/mailpool/mailpool"
	"github.com/mailpool/mailpool/internal/config"
	"github.com/mailpool/mailpool/internal/feedback/suppress"
)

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

func (h *Handler) suppressions(ctx context.Context, c call, in *suppressionParams) (p suppressionPage, _ error) {
	if !c.caller.May(fullSupport) && in.Address == "" {
		return p, codeForbidden.saying("a token that is limited to some models can only look up a whole address")
	}
	list, err := h.engine.Suppressions()
	if err != nil {
		return p, err
	}
	in.Address = withPlus(in.Address)
	p.Suppressions, p.Next, err = list.Find(ctx, suppress.Query(*in))
	if err != nil || c.caller.May(fullSupport) {
		return p, err
	}
	p.Suppressions, err = h.ownSuppressions(ctx, c.caller, p.Suppressions)
	return p, err
}

// ownSuppressions returns the entries that one of a caller's models obeys, without what they say of other models' mail.
func (h *Handler) ownSuppressions(ctx context.Context, c caller, entries []suppress.Entry) ([]suppress.Entry, error) {
	own := []suppress.Entry{}
	for _, entry := range entries {
		obeys := func(m config.Model) bool { return c.Has(m.Name) && entry.Stops(m) }
		if !slices.ContainsFunc(h.engine.Setup().Config.Models, obeys) {
			continue
		}
		if entry.MessageID != "" {
			_, err := h.find(ctx, c, entry.MessageID)
			if errors.Is(err, mailpool.ErrNotFound) {
				entry.MessageID, entry.Detail = "", ""
			} else if err != nil {
				return nil, err
			}
		}
		own = append(own, entry)
	}
	return own, nil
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
