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

// A Trial is one mail of a model, with changes that are not published.
type Trial struct {
	Model   string          `json:"model"`
	Params  json.RawMessage `json:"params,omitempty"` // by default, the model's sample
	Locale  string          `json:"locale,omitempty"`
	Fixed   bool            `json:"fixed,omitempty"` // the model's content, though it has a template
	Changes Changes         `json:"changes,omitempty"`
}

// A Preview is a trial's mail, or why there is none. While someone types, that is an answer like any other.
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

// Preview renders a trial as a send would.
func (w *Workspace) Preview(ctx context.Context, t Trial) (p Preview, _ error) {
	release, err := take(ctx, w.content.trying)
	if err != nil {
		return p, err
	}
	defer release()
	model, mail, err := w.build(&t, nil)
	if model != nil {
		p.Variables, p.Locales = model.Variables(), model.Renderer.Locales()
	}
	if fault, ok := err.(*Fault); ok { //nolint:errorlint // never wrapped
		p.Fault = fault
		return p, nil
	} else if err != nil {
		return p, err
	}
	p.Subject = mail.Entry.Subject
	p.Warnings, _ = model.Renderer.Check(t.Params)
	p.Warnings = append(p.Warnings, model.Renderer.Inspect().Warnings...)
	u, _ := w.usageOf(t.Model) // build has found it
	mistakes := w.mistakes(u, model)
	p.Warnings = WithoutRepeats(p.Warnings, mistakes)
	for _, m := range mistakes {
		p.Hints = append(p.Hints, u.faultOf(m))
	}
	p.OwnSubject, p.Untranslated = model.Renderer.OverrulesSubject(), model.Renderer.Untranslated(t.Locale)
	p.Images = previewImages(mail.Entry.Mail.Attachments)
	p.HTML, p.Text, err = compose.Parts(mail.Entry.Mail)
	return p, err
}

// Test returns a trial's mail, marked as a test and ready to be admitted.
func (w *Workspace) Test(ctx context.Context, t Trial, to []string) (*intake.Draft, error) {
	release, err := take(ctx, w.content.trying)
	if err != nil {
		return nil, err
	}
	defer release()
	_, mail, err := w.build(&t, to)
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

// build returns the model too, if that compiles. It fills in the trial's params.
func (w *Workspace) build(t *Trial, to []string) (*setup.Model, *intake.Draft, error) {
	u, err := w.usageOf(t.Model)
	if err != nil {
		return nil, nil, err
	}
	dr, err := w.draft(t.Changes)
	if err != nil {
		return nil, nil, err
	}
	model, _, err := w.compile(u, dr)
	if err == nil && (t.Params == nil || string(t.Params) == "null") {
		t.Params, err = w.sample(u)
		if t.Params == nil {
			t.Params = model.Renderer.MakeUp(u.Model.Model)
		}
	}
	if err != nil {
		return nil, nil, w.fault(u, dr, err)
	}
	model.Archives = nil // they are no place for a test, and may lie outside test_to
	req := intake.Request{
		Model:   u.Name,
		To:      to,
		Params:  t.Params,
		Locale:  t.Locale,
		Fixed:   t.Fixed,
		Headers: map[string]string{"X-Mailpool-Test": "true"},
	}
	if u.Template+u.Content == "" {
		req.Content = "…"
	}
	trial := setup.Setup{Config: w.layer.base.Config, Models: map[string]*setup.Model{u.Name: model}}
	mail, err := intake.Build(trial.WithDeadLinks(), &req, "")
	if err != nil && (to == nil || errors.Is(err, setup.ErrTemplate)) {
		err = w.fault(u, dr, err)
	}
	return model, mail, err
}
