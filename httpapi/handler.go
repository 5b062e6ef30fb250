// Package httpapi serves a Mailer over HTTP: a JSON API, its OpenAPI document
// and a dashboard. It is what "mailpool serve" runs, and it can be mounted in
// any server, under any prefix:
//
//	api, err := httpapi.New(mailer)
//	mux.Handle("/mail/", http.StripPrefix("/mail", api))
//
// Who may do what is decided by the tokens in the Mailer's config. With none,
// only this machine is served, and no web page but the dashboard.
package httpapi

import (
	"context"
	"encoding/json"
	"errors"
	"log/slog"
	"net/http"
	"net/url"
	"path"
	"strings"
	"time"

	"github.com/mailpool/mailpool"
	"github.com/mailpool/mailpool/internal/config"
	"github.com/mailpool/mailpool/internal/engine"
)

// limits bound what one request, and all of them together, may cost.
type limits struct {
	bodyBytes      int64         // one body: a 25 MB message in base64, with room to spare
	resendAPIBytes int64         // one body of Resend's API, where each byte of a file may take five
	bodiesBytes    int64         // all the large bodies in memory at once, but for one
	room           time.Duration // for a large body to get its share of that
	transfer       time.Duration // to read a body, and to write an answer
	work           time.Duration // for the mailer to do what was asked
	wait           time.Duration // the longest long poll
}

var defaultLimits = limits{
	bodyBytes:      40 << 20,
	resendAPIBytes: 64 << 20,
	bodiesBytes:    100 << 20,
	room:           10 * time.Second,
	transfer:       30 * time.Second,
	work:           30 * time.Second,
	wait:           2 * time.Minute,
}

// Handler is the API and the dashboard of one Mailer.
type Handler struct {
	mailer  *mailpool.Mailer
	engine  *engine.Engine
	logger  *slog.Logger
	metrics http.Handler
	inbox   Inbox
	samples map[string]json.RawMessage
	limits  limits

	mux     *http.ServeMux
	bodies  *budget
	history history
	started time.Time
	// serving ends with Drain.
	serving context.Context
	drain   context.CancelFunc
}

// Option changes a Handler.
type Option func(*Handler)

// WithLogger sets where internal errors and each steering action go. The default is [slog.Default].
func WithLogger(logger *slog.Logger) Option {
	return func(h *Handler) { h.logger = logger }
}

// WithMetrics serves metrics at /metrics, to admins.
func WithMetrics(metrics http.Handler) Option {
	return func(h *Handler) { h.metrics = metrics }
}

// WithInbox adds a page to the dashboard that shows admins what the inbox has
// received, bodies included.
func WithInbox(inbox Inbox) Option {
	return func(h *Handler) { h.inbox = inbox }
}

// WithSampleParams gives, by model, the params that the dashboard's preview of
// a template starts with, and that an edit must render before it is published.
// For any other model they are read from params/MODEL.json in the config's folder.
func WithSampleParams(params map[string]json.RawMessage) Option {
	return func(h *Handler) { h.samples = params }
}

// New returns a handler for m. It fails if one of the config's tokens names an
// environment variable that is not set.
//
// The handler records the depth of m's queues for the dashboard until m is closed
// or [Handler.Drain] is called.
func New(m *mailpool.Mailer, opts ...Option) (*Handler, error) {
	cfg := m.Config()
	if err := errors.Join(config.CheckTokens(cfg.HTTP), config.CheckHookSecrets(cfg.Servers...)); err != nil {
		return nil, err
	}
	h := &Handler{
		mailer:  m,
		engine:  (*engine.Engine)(m),
		started: time.Now(),
		logger:  slog.Default(),
		limits:  defaultLimits,
		mux:     http.NewServeMux(),
	}
	for _, opt := range opts {
		opt(h)
	}
	h.bodies = newBudget(h.limits.bodiesBytes)
	h.serving, h.drain = context.WithCancel(context.Background())
	if err := h.addRoutes(); err != nil {
		return nil, err
	}
	h.record()
	return h, nil
}

// Drain prepares for shutdown: long polls answer at once with what is known,
// and /readyz fails. Call it before [http.Server.Shutdown], which would
// otherwise wait for them.
func (h *Handler) Drain() { h.drain() }

// ServeHTTP implements [http.Handler].
func (h *Handler) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	h.begin(w, r)
	if !h.servePublic(w, r) {
		h.route(w, r)
	}
}

func (h *Handler) begin(w http.ResponseWriter, r *http.Request) {
	// The server around us may have no time-outs. If its writer hides the
	// connection, these fail, and its own are all there is.
	conn := http.NewResponseController(w)
	_ = conn.SetWriteDeadline(time.Now().Add(h.limits.transfer))
	if r.ContentLength != 0 { // on a request without a body, it would end a long poll
		_ = conn.SetReadDeadline(time.Now().Add(h.limits.transfer))
	}
	w.Header().Set("Cache-Control", "no-store")
	w.Header().Set("X-Content-Type-Options", "nosniff")
}

func (h *Handler) route(w http.ResponseWriter, r *http.Request) {
	rooted := "/" + strings.TrimPrefix(r.URL.Path, "/")
	if isForResendAPI(r, rooted) {
		h.serveResendAPI(w, r, rooted)
		return
	}
	// The mux would correct an odd path by a redirect, losing our prefix.
	if path.Clean(rooted) != rooted {
		errNoRoute.write(w)
		return
	}
	if rooted != r.URL.Path { // a prefix was stripped with its slash, or was all there was
		if r.URL.Path == "" && redirectToFolder(w, r) {
			return
		}
		r = r.Clone(r.Context())
		r.URL.Path, r.URL.RawPath = rooted, ""
	}
	h.mux.ServeHTTP(w, r)
}

// redirectToFolder sends /prefix to /prefix/, where the dashboard's relative
// URLs work. It reports whether there was need.
func redirectToFolder(w http.ResponseWriter, r *http.Request) bool {
	asked, err := url.ParseRequestURI(r.RequestURI)
	if err != nil || asked.Path == "" || strings.HasSuffix(asked.Path, "/") {
		return false
	}
	w.Header().Set("Location", "./"+path.Base(asked.EscapedPath())+"/")
	w.WriteHeader(http.StatusTemporaryRedirect)
	return true
}
