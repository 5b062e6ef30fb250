// Package httpapi serves a [mailpool.Mailer] over HTTP: a JSON API, its OpenAPI document and a dashboard.
// It is what "mailpool serve" runs. Use it to offer the same from a server of your own.
//
// # Mounting the handler
//
// [New] returns a [Handler], which can be mounted under any prefix:
//
//	api, err := httpapi.New(mailer)
//	if err != nil {
//		return err
//	}
//	mux.Handle("/mail/", http.StripPrefix("/mail", api))
//
// The dashboard is then at /mail/, the API under /mail/v1/, and the OpenAPI document, which describes every route
// of the API, at /mail/openapi.json. Errors are application/problem+json (RFC 9457), with a stable code.
//
// The handler sets its own deadlines for reading bodies and writing responses. Give the server a ReadHeaderTimeout.
//
// # Access
//
// The http.tokens in the Mailer's config decide who may do what. A caller sends its token as
// "Authorization: Bearer TOKEN". A reload of the config adds and revokes tokens from the next request on.
//
// If the config has no tokens, every program on this machine is an admin. The handler then refuses a request that
// comes from another machine, through a proxy, or from another site's page in a browser.
//
// The unsubscribe page and the providers' webhooks need no token, and must be reachable from the internet.
// [Handler.Public] serves only those, so that the rest can stay on a private address.
//
// # Shutting down
//
// A request for a message's status may wait up to two minutes for the outcome. [Handler.Drain] ends those waits, so
// call it before [http.Server.Shutdown], or register it with [http.Server.RegisterOnShutdown].
// The handler never closes the Mailer.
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
	bodyBytes      int64         // the size of one body: a 25 MB message in base64, with room to spare
	resendAPIBytes int64         // the size of one body for Resend's API, where a byte of a file may take five
	bodiesBytes    int64         // the budget for all large bodies in memory at once, which one may overdraw
	room           time.Duration // how long a large body may wait for its share of that budget
	transfer       time.Duration // how long it may take to read a body, or to write a response
	work           time.Duration // how long the mailer may take to do what was asked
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

// Handler is an [http.Handler] that serves the API and the dashboard of one Mailer. Make one with [New].
// It is safe for concurrent use.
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
	// serving is cancelled by Drain.
	serving context.Context
	drain   context.CancelFunc
}

// Option is a setting for [New].
type Option func(*Handler)

// WithLogger sets the logger. It gets internal errors, and a record of each action by an operator, such as a retry,
// a pause or a reading of kept mail. The default is [slog.Default].
func WithLogger(logger *slog.Logger) Option {
	return func(h *Handler) { h.logger = logger }
}

// WithMetrics serves the given handler at /metrics, to admins whose token is not limited to some models.
// Package [github.com/mailpool/mailpool/metrics] has a Prometheus collector for a Mailer.
func WithMetrics(metrics http.Handler) Option {
	return func(h *Handler) { h.metrics = metrics }
}

// WithInbox adds an Inbox page to the dashboard, for development. It shows the mail that the inbox has received,
// bodies included, to admins whose token is not limited to some models.
func WithInbox(inbox Inbox) Option {
	return func(h *Handler) { h.inbox = inbox }
}

// WithSampleParams sets each model's sample params, by the model's name. The dashboard previews a template with
// them, and an edit must render with them before it can be published.
// A model that is not in the map has its sample read from params/MODEL.json in the config's folder.
func WithSampleParams(params map[string]json.RawMessage) Option {
	return func(h *Handler) { h.samples = params }
}

// New returns a handler for m. It fails if one of the config's tokens, or the secret of a provider's webhook,
// names an environment variable that is not set.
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

// Drain prepares for shutdown. Requests that wait for an outcome answer at once with the current status, and /readyz
// starts to fail. Call it before [http.Server.Shutdown], which would otherwise wait for those requests.
func (h *Handler) Drain() { h.drain() }

// ServeHTTP implements [http.Handler].
func (h *Handler) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	h.begin(w, r)
	if !h.servePublic(w, r) {
		h.route(w, r)
	}
}

// begin sets the deadlines and headers that every request gets.
func (h *Handler) begin(w http.ResponseWriter, r *http.Request) {
	// The enclosing server may have no time-outs. If its ResponseWriter hides the connection, these calls fail,
	// and only that server's time-outs apply.
	conn := http.NewResponseController(w)
	_ = conn.SetWriteDeadline(time.Now().Add(h.limits.transfer))
	if r.ContentLength != 0 { // without a body, a read deadline would only cut a long poll short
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
	if rooted != r.URL.Path { // the stripped prefix ended in a slash, or was the whole path
		if r.URL.Path == "" && redirectToFolder(w, r) {
			return
		}
		r = r.Clone(r.Context())
		r.URL.Path = rooted
		r.URL.RawPath = ""
	}
	h.mux.ServeHTTP(w, r)
}

// redirectToFolder redirects /prefix to /prefix/, where the dashboard's relative URLs work.
// It reports whether it did.
func redirectToFolder(w http.ResponseWriter, r *http.Request) bool {
	asked, err := url.ParseRequestURI(r.RequestURI)
	if err != nil || asked.Path == "" || strings.HasSuffix(asked.Path, "/") {
		return false
	}
	w.Header().Set("Location", "./"+path.Base(asked.EscapedPath())+"/")
	w.WriteHeader(http.StatusTemporaryRedirect)
	return true
}
