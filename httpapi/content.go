package httpapi

import (
	"cmp"
	"context"
	"encoding/json"
	"net/http"

	"github.com/danielgtaylor/huma/v2"

	"github.com/mailpool/mailpool/internal/engine/content"
)

// inWorkspace gives a handler the content as its caller may see it.
func inWorkspace[In, Out any](
	h *Handler, handle func(context.Context, *content.Workspace, call, *In) (Out, error),
) func(context.Context, call, *In) (Out, error) {
	return func(ctx context.Context, c call, in *In) (out Out, _ error) {
		workspace, err := h.engine.Workspace(ctx, c.caller, h.samples)
		if err != nil {
			return out, err
		}
		return handle(ctx, workspace, c, in)
	}
}

type contentList struct {
	Version int            `json:"version" doc:"0 until something is published."`
	Items   []content.Item `json:"items" nullable:"false"`
}

func listContent(_ context.Context, workspace *content.Workspace, _ call, _ *noParams) (contentList, error) {
	return contentList{workspace.Version(), workspace.Items()}, nil
}

type publishRequest struct {
	Base     *int              `json:"base" nullable:"false" doc:"The version on which the changes were made."`
	Changes  content.Changes   `json:"changes" doc:"Texts by item. null goes back to the file."`
	Note     string            `json:"note,omitempty" maxLength:"1000"`
	Files    map[string]string `json:"files,omitempty" doc:"Refuse if one of these items' files holds another text."`
	Overrule bool              `json:"overrule,omitempty" doc:"End these items' conflicts, even if texts stay."`
}

// published is answered with 200 if there is no new version.
type published struct {
	content.Published
	isNew bool
}

func (p published) status() int {
	if p.isNew {
		return http.StatusCreated
	}
	return http.StatusOK
}

func (h *Handler) publish(ctx context.Context, workspace *content.Workspace, c call, _ *noParams) (published, error) {
	in, err := decodeStrictly[publishRequest](c.body, "note")
	if err != nil {
		return published{}, err
	} else if in.Base == nil || in.Changes == nil {
		return published{}, codeInvalidRequest.saying("give changes, and as base the version that GET /v1/content gave")
	}
	p, err := workspace.Publish(ctx,
		content.Proposal{Changes: in.Changes, Note: in.Note, Base: *in.Base, Files: in.Files, Overrule: in.Overrule})
	return h.audited(c, "publish", p, err)
}

func (h *Handler) audited(c call, action string, p content.Published, err error) (published, error) {
	isNew := err == nil && len(p.Items) > 0
	if isNew {
		h.audit(c.caller, action, "version", p.Version, "items", p.Items)
	}
	return published{p, isNew}, err
}

type revertRequest struct {
	To     *int   `json:"to,omitempty" nullable:"false" doc:"A version to go back to. 0 is before the first."`
	Undo   *int   `json:"undo,omitempty" nullable:"false" doc:"In place of to: a version to undo alone."`
	Note   string `json:"note,omitempty" maxLength:"1000"`
	Base   *int   `json:"base,omitempty" nullable:"false" doc:"Refuse if one of the items has changed since this version."`
	DryRun bool   `json:"dry_run,omitempty" doc:"Only say which items would change."`
}

func (h *Handler) revert(ctx context.Context, workspace *content.Workspace, c call, _ *noParams) (published, error) {
	in, err := decodeStrictly[revertRequest](c.body, "note")
	if err != nil {
		return published{}, err
	} else if (in.To == nil) == (in.Undo == nil) {
		return published{}, codeInvalidRequest.saying("give the version to go back to, as to, or one to undo, as undo")
	}
	goBack := workspace.Revert
	if in.Undo != nil {
		goBack = workspace.Undo
	}
	p, err := goBack(ctx, *cmp.Or(in.To, in.Undo), in.Base, in.Note, in.DryRun)
	if in.DryRun {
		return published{Published: p}, err
	}
	return h.audited(c, "revert", p, err)
}

type versionsParams struct {
	Cursor int `query:"cursor" minimum:"0" doc:"The next of the page before."`
}

type versionList struct {
	Versions []content.Publication `json:"versions" nullable:"false" doc:"Up to 50, newest first."`
	Next     int                   `json:"next,omitempty"`
}

func listVersions(
	ctx context.Context, workspace *content.Workspace, _ call, in *versionsParams,
) (list versionList, err error) {
	list.Versions, list.Next, err = workspace.History(ctx, in.Cursor)
	return list, err
}

type versionParams struct {
	Version int `path:"version"`
}

type differenceList struct {
	Items []content.Difference `json:"items" nullable:"false"`
}

func showVersion(
	ctx context.Context, workspace *content.Workspace, _ call, in *versionParams,
) (list differenceList, err error) {
	list.Items, err = workspace.Differences(ctx, in.Version)
	return list, err
}

type testRequest struct {
	Model   string          `json:"model"`
	To      addresses       `json:"to"`
	Params  json.RawMessage `json:"params,omitempty" doc:"By default, the model's sample."`
	Locale  string          `json:"locale,omitempty"`
	Fixed   bool            `json:"fixed,omitempty" doc:"Send the model's content, though it has a template."`
	Changes content.Changes `json:"changes,omitempty" doc:"The draft, as for publishing."`
}

// addresses are a string or a list.
type addresses []string

func (addresses) Schema(r huma.Registry) *huma.Schema { return addressesSchema{}.Schema(r) }

func (a *addresses) UnmarshalJSON(text []byte) error {
	*a = make(addresses, 1)
	if text[0] == '"' {
		return json.Unmarshal(text, &(*a)[0])
	}
	return json.Unmarshal(text, (*[]string)(a))
}

func (h *Handler) sendTest(ctx context.Context, workspace *content.Workspace, c call, _ *noParams) (accepted, error) {
	in, err := decodeStrictly[testRequest](c.body, "params", "locale", "changes")
	if err != nil {
		return accepted{}, err
	} else if in.Model == "" || len(in.To) == 0 {
		return accepted{}, codeInvalidRequest.saying("give model and to")
	}
	mail, err := workspace.Test(ctx,
		content.Trial{Model: in.Model, Params: in.Params, Locale: in.Locale, Fixed: in.Fixed, Changes: in.Changes},
		in.To)
	if err != nil {
		return accepted{}, err
	}
	id, err := h.engine.SendTest(ctx, mail)
	if err == nil {
		h.audit(c.caller, "test", "model", in.Model, "id", id)
	}
	return accepted{id}, h.withRetryAfter(err, in.Model)
}
