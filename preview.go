package mailpool

import (
	"context"

	"github.com/mailpool/mailpool/internal/engine/intake"
	"github.com/mailpool/mailpool/internal/mime/compose"
)

// Rendered is a message as a send would queue it.
type Rendered struct {
	Subject string
	// Body is exactly what the template made, or the content.
	Body        string
	ContentType string

	draft *intake.Draft
}

// Render checks and renders a message without queueing it. It needs no recipient.
// An unsubscribe link in the result does not work.
func (m *Mailer) Render(ctx context.Context, msg Message) (*Rendered, error) {
	if err := ctx.Err(); err != nil {
		return nil, err
	}
	draft, err := intake.Build(m.engine().Setup().WithDeadLinks(), msg.request(), "")
	if err != nil {
		return nil, err
	}
	return &Rendered{
		Subject:     draft.Entry.Subject,
		Body:        draft.Entry.Mail.Body,
		ContentType: draft.Entry.Mail.ContentType,
		draft:       draft,
	}, nil
}

// Parts returns the HTML and the plain text as they would be sent, with CSS
// inlined and the text part generated. A part that the mail lacks is empty.
func (r *Rendered) Parts() (html, text string, err error) { return compose.Parts(r.draft.Entry.Mail) }

// MIME returns the whole message, as in an .eml file, signed if its model has a DKIM key.
func (r *Rendered) MIME() ([]byte, error) { return r.draft.MIME() }

// ModelInfo describes a model to someone who wants to send with it.
type ModelInfo struct {
	Name    string   `json:"name"`
	From    string   `json:"from"`
	Subject string   `json:"subject"`
	Servers []string `json:"servers"`
	// Template is the name of the template's file, and Engine is "freemarker" or "go".
	// Both are empty if the model has no template.
	Template   string `json:"template"`
	Engine     string `json:"engine"`
	HasContent bool   `json:"has_content"`
	// Variables are the params that its templates read.
	Variables []string `json:"variables"`
	// Locales are the locales for which it has translated templates.
	Locales []string `json:"locales"`
	// Warnings are likely mistakes that do not stop it from sending.
	Warnings []string `json:"warnings"`
}

// Models describes each model, in the config's order.
func (m *Mailer) Models() []ModelInfo {
	current := m.engine().Setup()
	infos := make([]ModelInfo, len(current.Config.Models))
	for i, model := range current.Config.Models {
		report := current.Inspect(model.Name)
		infos[i] = ModelInfo{
			Name:       model.Name,
			From:       model.From,
			Subject:    current.Models[model.Name].Subject,
			Servers:    copyList(model.Servers),
			Template:   model.Template,
			HasContent: model.Content != "",
			Variables:  copyList(report.Variables),
			Locales:    copyList(report.Locales),
			Warnings:   copyList(report.Warnings),
		}
		if model.Template != "" {
			infos[i].Engine = model.Engine
		}
	}
	return infos
}

// copyList returns a copy that is never nil, so that JSON shows an empty list and not null.
func copyList(list []string) []string { return append([]string{}, list...) }
