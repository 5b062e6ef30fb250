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
	Address string `query:"address" doc:"Only this whole address. It also finds an erased person's suppressions."`
	Part    string `query:"q" doc:"Only addresses that contain this text."`
	Reason  string `query:"reason" doc:"Only this reason: bounced, complained, unsubscribed or manual."`
	List    string `query:"list" doc:"Only unsubscribes from this list."`
	Cursor  string `query:"cursor" doc:"The value of next in the previous page."`
	Limit   int    `query:"limit" default:"50" minimum:"1" maximum:"1000"`
}

type suppressionPage struct {
	Suppressions []suppress.Entry `json:"suppressions" nullable:"false"`
	Next         string           `json:"next,omitempty" doc:"The cursor of the next page. The last page has none."`
}

func (h *Handler) suppressions(ctx context.Context, c call, in *suppressionParams) (out suppressionPage, _ error) {
	if !c.caller.May(fullSupport) && in.Address == "" {
		return out, codeForbidden.saying("a token that is limited to some models can only look up a whole address")
	}
	list, err := h.engine.Suppressions()
	if err != nil {
		return out, err
	}
	in.Address = withPlus(in.Address)
	out.Suppressions, out.Next, err = list.Find(ctx, suppress.Query(*in))
	if err != nil || c.caller.May(fullSupport) {
		return out, err
	}
	out.Suppressions, err = h.ownSuppressions(ctx, c.caller, out.Suppressions)
	return out, err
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
				entry.MessageID = ""
				entry.Detail = ""
			} else if err != nil {
				return nil, err
			}
		}
		own = append(own, entry)
	}
	return own, nil
}

//nolint:lll // A struct tag cannot be broken.
type newSuppression struct {
	Address string `json:"address" example:"ada@example.com"`
	Reason  string `json:"reason,omitempty" doc:"bounced, complained, unsubscribed or manual. The default is manual, or unsubscribed if list is given."`
	List    string `json:"list,omitempty" doc:"Stop only the mail of this list."`
	Detail  string `json:"detail,omitempty" doc:"A note on why the address is suppressed."`
}

type addedSuppression struct {
	Count         int      `json:"count" doc:"1, or 0 if the suppression was there already."`
	StillMailedBy []string `json:"still_mailed_by,omitempty" doc:"The models that do not obey this suppression."`
}

func (h *Handler) suppress(ctx context.Context, c call, _ *noParams) (out addedSuppression, _ error) {
	in, err := decodeStrictly[newSuppression](c.body, "detail")
	if err != nil {
		return out, err
	}
	cfg := h.engine.Setup().Config
	entry := suppress.Entry{Address: in.Address, Reason: in.Reason, List: in.List, Detail: in.Detail}
	entry, err = entry.Checked(suppress.Lists(cfg))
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

type removeSuppressionsParams struct {
	Address string `path:"address"`
	Reason  string `query:"reason" doc:"Remove only the suppression with this reason, and with the given list or none."`
	List    string `query:"list" doc:"Remove only the suppressions for this list."`
}

func (h *Handler) removeSuppressions(ctx context.Context, c call, in *removeSuppressionsParams) (counted, error) {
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
