package content

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"

	"github.com/mailpool/mailpool/internal/engine/intake"
	"github.com/mailpool/mailpool/internal/engine/setup"
	"github.com/mailpool/mailpool/internal/mime/compose"
	"github.com/mailpool/mailpool/internal/template/render"
)

// A PreviewRequest is one mail of a model, with changes that are not published.
type PreviewRequest struct {
	Model   string          `json:"model"`
	Params  json.RawMessage `json:"params,omitempty"` // by default, the model's sample
	Locale  string          `json:"locale,omitempty"`
	Fixed   bool            `json:"fixed,omitempty"` // the model's content, though it has a template
	Changes Changes         `json:"changes,omitempty"`
}

// A Preview is a request's mail, or the fault that prevents it. A fault is a normal answer while someone is typing.
type Preview struct {
	Subject string            `json:"subject"`
	HTML    string            `json:"html"`
	Text    string            `json:"text"`
	Images  map[string]string `json:"images,omitempty"` // data: URLs, by CID
	Fault   *Fault            `json:"fault,omitempty"`
	// The rest is known once the templates compile.
	Variables []string `json:"variables,omitempty"`
	Locales   []string `json:"locales,omitempty"`
	Warnings  []string `json:"warnings,omitempty"`
	// Hints are likely mistakes, which do not keep the draft from being published.
	Hints []*Fault `json:"hints,omitempty"`
	// OwnSubject is true if the Markdown gives the subject, so that the model's has no effect.
	OwnSubject   bool                `json:"own_subject,omitempty"`
	Untranslated render.Untranslated `json:"untranslated"`
}

// Preview renders a request as a send would.
func (w *Workspace) Preview(ctx context.Context, request PreviewRequest) (preview Preview, _ error) {
	release, err := acquire(ctx, w.content.renderLock)
	if err != nil {
		return preview, err
	}
	defer release()
	model, mail, err := w.build(&request, nil)
	if model != nil {
		preview.Variables = model.Variables()
		preview.Locales = model.Renderer.Locales()
	}
	if fault, ok := err.(*Fault); ok { //nolint:errorlint // never wrapped
		preview.Fault = fault
		return preview, nil
	}
	if err != nil {
		return preview, err
	}
	preview.Subject = mail.Entry.Subject
	preview.Warnings, _ = model.Renderer.Check(request.Params)
	preview.Warnings = append(preview.Warnings, model.Renderer.Inspect().Warnings...)
	usage, _ := w.usageOf(request.Model) // build has found it
	mistakes := w.mistakes(usage, model)
	preview.Warnings = WithoutRepeats(preview.Warnings, mistakes)
	for _, mistake := range mistakes {
		preview.Hints = append(preview.Hints, usage.faultOf(mistake))
	}
	preview.OwnSubject = model.Renderer.OverrulesSubject()
	preview.Untranslated = model.Renderer.Untranslated(request.Locale)
	preview.Images = previewImages(mail.Entry.Mail.Attachments)
	preview.HTML, preview.Text, err = compose.Parts(mail.Entry.Mail)
	return preview, err
}

// Test returns a request's mail, marked as a test and ready to be admitted.
func (w *Workspace) Test(ctx context.Context, request PreviewRequest, to []string) (*intake.Draft, error) {
	release, err := acquire(ctx, w.content.renderLock)
	if err != nil {
		return nil, err
	}
	defer release()
	_, mail, err := w.build(&request, to)
	if err != nil {
		return nil, err
	}
	for _, r := range mail.Entry.Recipients {
		if !w.caller.MayTest(r.Address) {
			return nil, fmt.Errorf("%w: this token's test_to does not allow %s", ErrForbidden, r.Address)
		}
	}
	mail.Entry.Subject = "[Test] " + mail.Entry.Subject
	return mail, nil
}

// build renders a request's mail, and fills in the request's params. If the model compiles, it is returned even with an
// error.
func (w *Workspace) build(request *PreviewRequest, to []string) (*setup.Model, *intake.Draft, error) {
	usage, err := w.usageOf(request.Model)
	if err != nil {
		return nil, nil, err
	}
	dr, err := w.draft(request.Changes)
	if err != nil {
		return nil, nil, err
	}
	model, _, err := w.compile(usage, dr)
	if err == nil && (request.Params == nil || string(request.Params) == "null") {
		request.Params, err = w.sample(usage)
		if request.Params == nil {
			request.Params = model.Renderer.SampleParams(usage.Model.Model)
		}
	}
	if err != nil {
		return nil, nil, w.fault(usage, dr, err)
	}
	model.Archives = nil // a test must not go to the model's bcc, which may lie outside test_to
	req := intake.Request{
		Model:   usage.Name,
		To:      to,
		Params:  request.Params,
		Locale:  request.Locale,
		Fixed:   request.Fixed,
		Headers: map[string]string{"X-Mailpool-Test": "true"},
	}
	if usage.Template+usage.Content == "" {
		req.Content = "…"
	}
	previewSetup := setup.Setup{Config: w.layer.base.Config, Models: map[string]*setup.Model{usage.Name: model}}
	mail, err := intake.Build(previewSetup.WithDeadLinks(), &req, "")
	if err != nil && (to == nil || errors.Is(err, setup.ErrTemplate)) {
		err = w.fault(usage, dr, err)
	}
	return model, mail, err
}
