package httpapi

import (
	"bytes"
	"cmp"
	"context"
	"embed"
	"encoding/json"
	"errors"
	"net/http"
	"path"
	"time"

	"github.com/mailpool/mailpool"
	"github.com/mailpool/mailpool/internal/steer"
)

//go:embed dashboard
var dashboardFiles embed.FS

const (
	pagePolicy = "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self'; connect-src 'self'; frame-src 'self'; " +
		"base-uri 'none'; form-action 'none'; frame-ancestors 'none'; require-trusted-types-for 'script'"
	// framePolicy is for the frame that shows a mail, which may style itself
	// and do nothing else.
	framePolicy = "default-src 'none'; style-src 'unsafe-inline'; img-src data:; base-uri 'none'; form-action 'none'; frame-ancestors 'self'"
)

// mediaTypes are fixed here because the mime package asks the system, and
// Windows may answer that a script is plain text.
var mediaTypes = map[string]string{
	".html": "text/html; charset=utf-8",
	".css":  "text/css; charset=utf-8",
	".js":   "text/javascript; charset=utf-8",
	".svg":  "image/svg+xml",
}

func serveDashboard(w http.ResponseWriter, r *http.Request) {
	name := cmp.Or(r.PathValue("file"), "index.html")
	content, err := dashboardFiles.ReadFile("dashboard/" + name)
	if err != nil {
		errNoRoute.write(w)
		return
	}
	policy := pagePolicy
	if name == "frame.html" {
		policy = framePolicy
	}
	w.Header().Set("Content-Security-Policy", policy)
	w.Header().Set("Referrer-Policy", "no-referrer")
	w.Header().Set("Content-Type", mediaTypes[path.Ext(name)])
	_, _ = w.Write(content)
}

// storeTimeout is how long a store may take to answer before the dashboard calls it away.
const storeTimeout = 2 * time.Second

// session tells the dashboard what its token is good for, and what holds for every page.
type session struct {
	Known bool   `json:"known"`
	Admin bool   `json:"admin"`
	Full  bool   `json:"full"` // an admin of every model
	Name  string `json:"name"`
	Inbox bool   `json:"inbox"`
	// Samples are JSON as text, since JavaScript would round their numbers.
	Samples map[string]string `json:"samples"`
	Service *serviceState     `json:"service,omitempty"` // for admins
}

type serviceState struct {
	Now       time.Time `json:"now"`
	Started   time.Time `json:"started"`
	Durable   bool      `json:"durable"`
	Retention int64     `json:"retention"` // milliseconds
	StoreAway bool      `json:"store_away"`
	Sandbox   bool      `json:"sandbox"`
}

func (h *Handler) describeService(ctx context.Context) *serviceState {
	ctx, cancel := context.WithTimeout(ctx, storeTimeout)
	defer cancel()
	_, err := h.mailer.Stats(ctx)
	cfg := h.mailer.Config()
	return &serviceState{
		Now: time.Now(), Started: h.started, Durable: h.controls.Dispatcher.Durable(), Retention: cfg.Retention.Milliseconds(),
		StoreAway: err != nil && !h.stopping(), Sandbox: cfg.Sandbox != nil,
	}
}

func (h *Handler) session(ctx context.Context, c call, _ *noParams) (session, error) {
	s := session{
		Known:   c.caller.Role >= sender,
		Admin:   c.caller.Role >= admin,
		Full:    c.caller.Role >= fullAdmin,
		Name:    c.caller.Name,
		Inbox:   c.caller.Role >= fullAdmin && h.inbox != nil,
		Samples: map[string]string{},
	}
	if s.Admin {
		s.Service = h.describeService(ctx)
	}
	for model, params := range h.samples {
		var text bytes.Buffer
		if s.Admin && c.caller.MayUse(model) && json.Indent(&text, bytes.TrimSpace(params), "", "  ") == nil {
			s.Samples[model] = text.String()
		}
	}
	return s, nil
}

func (h *Handler) overview(ctx context.Context, c call, _ *noParams) (steer.Overview, error) {
	return h.controls.Overview(ctx, c.caller.MayUse)
}

type meaningParams struct {
	Text string `query:"text" required:"true"`
}

func (h *Handler) interpret(ctx context.Context, c call, in *meaningParams) (steer.Meaning, error) {
	return h.controls.Interpret(ctx, in.Text, c.caller.Models)
}

// preview is a rendered mail, or why there is none. While someone edits a
// template or its params, that is an answer like any other.
type preview struct {
	Subject string `json:"subject"`
	HTML    string `json:"html"`
	Text    string `json:"text"`
	Error   string `json:"error,omitempty"`
}

func (h *Handler) preview(ctx context.Context, c call, _ *noParams) (preview, error) {
	msg, err := decodeFrom(c.caller, c.body)
	if err != nil {
		return preview{}, err
	}
	rendered, err := h.mailer.Render(ctx, msg)
	if errors.Is(err, mailpool.ErrTemplate) || errors.Is(err, mailpool.ErrInvalidMessage) {
		return preview{Error: err.Error()}, nil
	}
	if err != nil {
		return preview{}, err
	}
	html, text, err := rendered.Parts()
	return preview{Subject: rendered.Subject, HTML: html, Text: text}, err
}
