package httpapi

import (
	"cmp"
	"context"
	"encoding/json"
	"net/http"

	"github.com/danielgtaylor/huma/v2"

	"github.com/mailpool/mailpool/internal/engine/content"
)

// inWorkspace wraps a handler that needs the editable content, limited to what the caller may see.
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
	Version int            `json:"version" doc:"The current version. It is 0 until something is published."`
	Items   []content.Item `json:"items" nullable:"false"`
}

func listContent(_ context.Context, workspace *content.Workspace, _ call, _ *noParams) (contentList, error) {
	return contentList{workspace.Version(), workspace.Items()}, nil
}

//nolint:lll // A struct tag cannot be broken.
type publishRequest struct {
	Base     *int              `json:"base" nullable:"false" doc:"The version on which the changes were made."`
	Changes  content.Changes   `json:"changes" doc:"The new text of each changed item. null restores the text of the item's file."`
	Note     string            `json:"note,omitempty" maxLength:"1000" doc:"A note for the history."`
	Files    map[string]string `json:"files,omitempty" doc:"For each item, the text that you expect its file to hold. If a file holds another, nothing is published."`
	Overrule bool              `json:"overrule,omitempty" doc:"End these items' conflicts with their files, even if their texts do not change."`
}

// published is the response to a publish or a revert. Its status is 201, or 200 if there is no new version.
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
	}
	if in.Base == nil || in.Changes == nil {
		return published{}, codeInvalidRequest.saying("give changes, and as base the version that GET /v1/content gave")
	}
	result, err := workspace.Publish(ctx,
		content.Proposal{Changes: in.Changes, Note: in.Note, Base: *in.Base, Files: in.Files, Overrule: in.Overrule})
	return h.auditPublication(c, "publish", result, err)
}

// auditPublication logs a new version, if there is one, and returns the response.
func (h *Handler) auditPublication(c call, action string, result content.Published, err error) (published, error) {
	isNew := err == nil && len(result.Items) > 0
	if isNew {
		h.audit(c.caller, action, "version", result.Version, "items", result.Items)
	}
	return published{result, isNew}, err
}

//nolint:lll // A struct tag cannot be broken.
type revertRequest struct {
	To     *int   `json:"to,omitempty" nullable:"false" doc:"The version to go back to. 0 is the state before the first version."`
	Undo   *int   `json:"undo,omitempty" nullable:"false" doc:"Instead of to: one version whose changes are to be undone."`
	Note   string `json:"note,omitempty" maxLength:"1000" doc:"A note for the history."`
	Base   *int   `json:"base,omitempty" nullable:"false" doc:"Refuse if one of the items has changed since this version."`
	DryRun bool   `json:"dry_run,omitempty" doc:"Only report which items would change."`
}

func (h *Handler) revert(ctx context.Context, workspace *content.Workspace, c call, _ *noParams) (published, error) {
	in, err := decodeStrictly[revertRequest](c.body, "note")
	if err != nil {
		return published{}, err
	}
	if (in.To == nil) == (in.Undo == nil) {
		return published{}, codeInvalidRequest.saying("give the version to go back to, as to, or one to undo, as undo")
	}
	goBack := workspace.Revert
	if in.Undo != nil {
		goBack = workspace.Undo
	}
	rollback := content.Rollback{Note: in.Note, Base: in.Base, DryRun: in.DryRun}
	result, err := goBack(ctx, *cmp.Or(in.To, in.Undo), rollback)
	if in.DryRun {
		return published{Published: result}, err
	}
	return h.auditPublication(c, "revert", result, err)
}

type versionsParams struct {
	Cursor int `query:"cursor" minimum:"0" doc:"The value of next in the previous page."`
}

type versionList struct {
	Versions []content.Publication `json:"versions" nullable:"false" doc:"Up to 50, newest first."`
	Next     int                   `json:"next,omitempty" doc:"The cursor of the next page, if any."`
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
	Params  json.RawMessage `json:"params,omitempty" doc:"The template's params. By default, the model's sample."`
	Locale  string          `json:"locale,omitempty"`
	Fixed   bool            `json:"fixed,omitempty" doc:"Send the model's fixed content instead of its template."`
	Changes content.Changes `json:"changes,omitempty" doc:"The unpublished text of each changed item."`
}

// addresses is a list of addresses, which JSON may also give as one string.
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
	}
	if in.Model == "" || len(in.To) == 0 {
		return accepted{}, codeInvalidRequest.saying("give model and to")
	}
	request := content.PreviewRequest{
		Model:   in.Model,
		Params:  in.Params,
		Locale:  in.Locale,
		Fixed:   in.Fixed,
		Changes: in.Changes,
	}
	mail, err := workspace.Test(ctx, request, in.To)
	if err != nil {
		return accepted{}, err
	}
	id, err := h.engine.SendTest(ctx, mail)
	if err == nil {
		h.audit(c.caller, "test", "model", in.Model, "id", id)
	}
	return accepted{id}, h.withRetryAfter(err, in.Model)
}
