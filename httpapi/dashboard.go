package httpapi

import (
	"cmp"
	"context"
	"embed"
	"net/http"
	"path"
	"strings"
	"time"

	"github.com/mailpool/mailpool/internal/access"
	"github.com/mailpool/mailpool/internal/config"
	"github.com/mailpool/mailpool/internal/engine"
)

//go:embed dashboard
var dashboardFiles embed.FS

const (
	pagePolicy = "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self' data:; " +
		"connect-src 'self'; frame-src 'self'; " +
		"base-uri 'none'; form-action 'none'; frame-ancestors 'none'; require-trusted-types-for 'script'"
	// framePolicy is for the frame that shows a mail, which may style itself
	// and do nothing else.
	framePolicy = "default-src 'none'; style-src 'unsafe-inline'; img-src data:; base-uri 'none'; " +
		"form-action 'none'; frame-ancestors 'self'"
)

// mediaTypes lists the types of the dashboard's files. The mime package would ask the system, and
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
		if r.URL.Query().Has("hosted") { // the reader has asked for the mail's hosted images
			policy = strings.Replace(policy, "img-src data:", "img-src data: https: http:", 1)
		}
	}
	w.Header().Set("Content-Security-Policy", policy)
	w.Header().Set("Referrer-Policy", "no-referrer")
	w.Header().Set("Content-Type", mediaTypes[path.Ext(name)])
	_, _ = w.Write(content)
}

// storeTimeout is how long a store may take to answer before the dashboard shows it as unreachable.
const storeTimeout = 2 * time.Second

// session tells the dashboard what its token may do, and the facts that every page needs.
type session struct {
	Known   bool          `json:"known"`
	Admin   bool          `json:"admin"`
	Support bool          `json:"support"`
	Cancel  bool          `json:"cancel"`
	Full    bool          `json:"full"` // the token is not limited to some models
	Name    string        `json:"name"`
	Inbox   bool          `json:"inbox"`
	Editor  bool          `json:"editor"`
	TestTo  []string      `json:"test_to"`
	Service *serviceState `json:"service,omitempty"` // for admins and support
}

type serviceState struct {
	Now       time.Time `json:"now"`
	Started   time.Time `json:"started"`
	Durable   bool      `json:"durable"`
	Retention int64     `json:"retention"` // milliseconds
	StoreAway bool      `json:"store_away"`
	Sandbox   bool      `json:"sandbox"`
	// Suppresses is set if anything in the config can lead to a suppression.
	Suppresses bool `json:"suppresses"`
}

func (h *Handler) describeService(ctx context.Context) *serviceState {
	ctx, cancel := context.WithTimeout(ctx, storeTimeout)
	defer cancel()
	_, err := h.mailer.Stats(ctx)
	cfg := h.mailer.Config()
	return &serviceState{
		Now:        time.Now(),
		Started:    h.started,
		Durable:    h.engine.Durable(),
		Retention:  cfg.Retention.Milliseconds(),
		StoreAway:  err != nil && !h.stopping(),
		Sandbox:    cfg.Sandbox != nil,
		Suppresses: config.RecordsBounces(cfg),
	}
}

func (h *Handler) session(ctx context.Context, c call, _ *noParams) (session, error) {
	s := session{
		Known:   c.caller.May(access.Known),
		Admin:   c.caller.May(admin),
		Support: c.caller.May(support),
		Cancel:  c.caller.May(canceller),
		Full:    c.caller.May(access.EveryModel),
		Name:    c.caller.Name,
		Inbox:   c.caller.May(fullAdmin) && h.inbox != nil,
		Editor:  c.caller.May(editor),
		TestTo:  c.caller.TestTo,
	}
	if s.Support {
		s.Service = h.describeService(ctx)
	}
	return s, nil
}

func (h *Handler) overview(ctx context.Context, c call, _ *noParams) (engine.Overview, error) {
	overview, err := h.engine.Overview(ctx, c.caller.Has)
	if err == nil && c.caller.May(fullAdmin) {
		overview.Webhooks, overview.Mailboxes, err = h.engine.FeedbackHealth(ctx)
	}
	return overview, err
}

type meaningParams struct {
	Text string `query:"text" required:"true"`
}

// interpret works out what the text in the dashboard's search box is, such as an address, a tag or an id.
func (h *Handler) interpret(ctx context.Context, c call, in *meaningParams) (engine.Meaning, error) {
	return h.engine.ParseSearch(ctx, in.Text, c.caller.Models)
}

type suppressedRecipients struct {
	Addresses []string `json:"addresses"`
}

// suppressedNow lets the dashboard say, before a retry, whom it would not reach.
func (h *Handler) suppressedNow(ctx context.Context, c call, in *messageParams) (suppressedRecipients, error) {
	status, err := h.find(ctx, c.caller, in.ID)
	if err != nil {
		return suppressedRecipients{}, err
	}
	addresses, err := h.engine.SuppressedRecipients(ctx, &status)
	return suppressedRecipients{orEmpty(addresses)}, err
}
