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
// An unsubscribe link in it is dead.
func (m *Mailer) Render(ctx context.Context, msg Message) (*Rendered, error) {
	if err := ctx.Err(); err != nil {
		return nil, err
	}
	d, err := intake.Build(m.engine().Setup().WithDeadLinks(), msg.request(), "")
	if err != nil {
		return nil, err
	}
	return &Rendered{
		Subject:     d.Entry.Subject,
		Body:        d.Entry.Mail.Body,
		ContentType: d.Entry.Mail.ContentType,
		draft:       d,
	}, nil
}

// Parts returns the HTML and the plain text as they would be sent, with CSS
// inlined and the text made. One that the mail lacks is empty.
func (r *Rendered) Parts() (html, text string, err error) { return compose.Parts(r.draft.Entry.Mail) }

// MIME returns the whole message, as in an .eml file, signed if its model has a DKIM key.
func (r *Rendered) MIME() ([]byte, error) { return r.draft.MIME() }

// ModelInfo describes a model to someone who wants to send with it.
type ModelInfo struct {
	Name    string   `json:"name"`
	From    string   `json:"from"`
	Subject string   `json:"subject"`
	Servers []string `json:"servers"`
	// Template is the file's name, and Engine "freemarker" or "go", if it has one.
	Template   string `json:"template"`
	Engine     string `json:"engine"`
	HasContent bool   `json:"has_content"`
	// Variables are the params that its templates read.
	Variables []string `json:"variables"`
	// Locales are those that it has translated templates for.
	Locales []string `json:"locales"`
	// Warnings are likely mistakes that do not stop it from sending.
	Warnings []string `json:"warnings"`
}

// Models describes each model, in the config's order.
func (m *Mailer) Models() []ModelInfo {
	s := m.engine().Setup()
	infos := make([]ModelInfo, len(s.Config.Models))
	for i, mc := range s.Config.Models {
		report := s.Inspect(mc.Name)
		infos[i] = ModelInfo{
			Name: mc.Name, From: mc.From, Subject: s.Models[mc.Name].Subject, Servers: copied(mc.Servers),
			Template: mc.Template, HasContent: mc.Content != "",
			Variables: copied(report.Variables), Locales: copied(report.Locales),
			Warnings: copied(report.Warnings),
		}
		if mc.Template != "" {
			infos[i].Engine = mc.Engine
		}
	}
	return infos
}

// copied is never nil, so that JSON shows an empty list.
func copied(list []string) []string { return append([]string{}, list...) }
