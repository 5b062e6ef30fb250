package httpapi

import (
	"context"
	"slices"

	"github.com/mailpool/mailpool"
	"github.com/mailpool/mailpool/internal/engine/content"
)

// This file serves the routes that only the dashboard's template editor uses.

type modelPageParams struct {
	Model  string   `query:"model"`
	Images []string `query:"images"` // the images that the page has already loaded
}

type modelPage struct {
	content.ModelPage
	Paused bool `json:"paused"`
}

func (h *Handler) modelPage(
	_ context.Context, workspace *content.Workspace, _ call, in *modelPageParams,
) (modelPage, error) {
	s := workspace.ModelPage(in.Model, in.Images)
	return modelPage{s, h.engine.Paused(s.Model)}, nil
}

func preview(ctx context.Context, workspace *content.Workspace, c call, _ *noParams) (content.Preview, error) {
	request, err := decodeStrictly[content.PreviewRequest](c.body, "locale")
	if err != nil {
		return content.Preview{}, err
	}
	return workspace.Preview(ctx, request)
}

type reviewRequest struct {
	Changes content.Changes `json:"changes"`
}

func review(ctx context.Context, workspace *content.Workspace, c call, _ *noParams) (content.Review, error) {
	in, err := decodeStrictly[reviewRequest](c.body, "changes")
	if err != nil {
		return content.Review{}, err
	}
	return workspace.Review(ctx, in.Changes)
}

// nameUpload checks an uploaded image and gives it a name. The request has the file's name, and its content as a
// data: URL.
func nameUpload(_ context.Context, c call, _ *noParams) (content.Upload, error) {
	in, err := decodeStrictly[content.Upload](c.body)
	if err != nil {
		return content.Upload{}, err
	}
	return content.NewUpload(in.Name, in.Text)
}

type testOutcome struct {
	State mailpool.State `json:"state"`
	Reply string         `json:"reply"`
}

// testOutcome tells an editor how a test mail went. Editors cannot read other mail, so any message that this
// caller could not have sent as a test is not found.
func (h *Handler) testOutcome(ctx context.Context, c call, in *messageParams) (testOutcome, error) {
	status, err := h.mailer.Status(ctx, in.ID)
	if err != nil {
		return testOutcome{}, err
	}
	if !c.caller.Has(status.Model) || !slices.Equal(status.Tags, []string{"test"}) {
		return testOutcome{}, mailpool.ErrNotFound
	}
	outcome := testOutcome{State: status.State}
	for _, r := range status.Recipients {
		if !c.caller.MayTest(r.Address) {
			return testOutcome{}, mailpool.ErrNotFound
		}
		outcome.Reply = r.Reply
	}
	return outcome, nil
}
