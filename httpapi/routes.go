package httpapi

import (
	"cmp"
	"context"
	"net/http"
	"strconv"
	"strings"
	"time"

	"github.com/danielgtaylor/huma/v2"
	"github.com/danielgtaylor/huma/v2/adapters/humago"
	"go.opentelemetry.io/otel/propagation"
	"go.opentelemetry.io/otel/trace"
)

// route is one JSON operation.
type route struct {
	pattern string // "METHOD /path"
	needs   rights
	// id and summary are for the OpenAPI document. A route without an id is
	// the dashboard's own, and no promise to anyone else.
	id, summary string
	status      int          // of success; default 200
	body        *huma.Schema // nil if it takes none
	// takesMail is true if the body may be a mail in place of JSON.
	takesMail bool
	// bodyIsOptional is true if a request without a body means the same as one with {}.
	bodyIsOptional bool
	longPoll       bool
}

// mediaTypes returns those of the route's body. The first is assumed of a request that names none.
func (rt route) mediaTypes() []string {
	if rt.takesMail {
		return []string{mailType, jsonType}
	}
	return []string{jsonType}
}

// strict reports whether the route refuses what it would otherwise pass over. A filter that is passed over selects
// more mail than was meant. Probes and the dashboard's own routes stay lenient.
func (rt route) strict() bool { return strings.Contains(rt.pattern, " /v1/") }

const (
	jsonType = "application/json"
	mailType = "message/rfc822"
)

// call is what a handler knows of its request, besides the parameters.
type call struct {
	caller    caller
	body      []byte
	mediaType string // of the body
}

type callKey struct{}

// ownStatus is an answer that is 200 in place of its route's status when nothing was done.
type ownStatus interface{ status() int }

// addRoutes is the whole surface of the service.
func (h *Handler) addRoutes() error {
	api := humago.New(h.mux, apiConfig())
	message, batch := requestSchemas(api)

	add(h, api, h.send, route{pattern: "POST /v1/messages", needs: sender, body: message, status: http.StatusAccepted,
		id: "sendMessage", summary: "Queue a message"})
	add(h, api, h.sendBatch, route{pattern: "POST /v1/messages/batch", needs: sender, body: batch,
		id: "sendBatch", summary: "Queue several messages, each of which succeeds or fails alone"})
	add(h, api, h.status, route{pattern: "GET /v1/messages/{id}", needs: reader, longPoll: true,
		id: "getMessage", summary: "Get a message's status, or wait for its outcome"})
	add(h, api, h.list, route{pattern: "GET /v1/messages", needs: support,
		id: "listMessages", summary: "List messages, newest first"})
	add(h, api, h.retry, route{pattern: "POST /v1/messages/{id}/retry", needs: support, status: http.StatusAccepted,
		id: "retryMessage", summary: "Queue a new message for the recipients that one did not reach"})
	add(h, api, h.resend, route{
		pattern: "POST /v1/messages/{id}/resend",
		needs:   support,
		body:    schemaOf[resendRequest](api),
		status:  http.StatusAccepted,
		id:      "resendMessage",
		summary: "Queue a new message with the content that is kept of one",

		bodyIsOptional: true,
	})
	add(h, api, h.content, route{pattern: "GET /v1/messages/{id}/content", needs: support,
		id: "getMessageContent", summary: "Get the content that is kept of a message"})
	h.addEML(api, route{pattern: "GET /v1/messages/{id}/eml", needs: support,
		id: "getMessageEML", summary: "Get a kept message as it was handed over, without a signature"})
	add(h, api, h.cancel, route{pattern: "DELETE /v1/messages/{id}", needs: canceller,
		id: "cancelMessage", summary: "Cancel a message that is still queued"})
	h.addExport(api, route{pattern: "GET /v1/messages/export", needs: admin,
		id: "exportMessages", summary: "Get every message that matches, as CSV"})
	add(h, api, h.retryAll, route{
		pattern: "POST /v1/messages/retry",
		needs:   admin,
		body:    schemaOf[filter](api),
		id:      "retryMessages",
		summary: "Retry the failed and partial messages that match, or the unknown or expired ones if state names that",
	})
	add(h, api, h.cancelAll, route{
		pattern: "POST /v1/messages/cancel",
		needs:   canceller,
		body:    schemaOf[filter](api),
		id:      "cancelMessages",
		summary: "Cancel the queued messages that match",
	})
	add(h, api, h.erase, route{pattern: "POST /v1/erase", needs: fullAdmin, body: schemaOf[erasure](api),
		id: "eraseAddress", summary: "Cancel an address's waiting mail, and remove it and its content from the store"})
	add(h, api, h.pause, route{pattern: "POST /v1/models/{name}/pause", needs: admin,
		id: "pauseModel", summary: "Have a model accept mail and send none"})
	add(h, api, h.resume, route{pattern: "POST /v1/models/{name}/resume", needs: admin,
		id: "resumeModel", summary: "End a model's pause"})
	add(h, api, h.wake, route{pattern: "POST /v1/servers/{name}/wake", needs: fullAdmin,
		id: "wakeServer", summary: "End a server's back-off now"})
	add(h, api, inWorkspace(h, listContent), route{pattern: "GET /v1/content", needs: editor,
		id: "listContent", summary: "Get the templates, message files, subjects and contents of the token's models"})
	add(h, api, inWorkspace(h, h.publish), route{
		pattern: "POST /v1/content",
		needs:   editor,
		body:    schemaOf[publishRequest](api),
		status:  http.StatusCreated,
		id:      "publishContent",
		summary: "Publish changes as a new version; 200 if nothing differs",
	})
	add(h, api, inWorkspace(h, h.sendTest), route{
		pattern: "POST /v1/content/test",
		needs:   editor,
		body:    schemaOf[testRequest](api),
		status:  http.StatusAccepted,
		id:      "testContent",
		summary: "Queue a draft, marked as a test",
	})
	add(h, api, inWorkspace(h, listVersions), route{pattern: "GET /v1/content/versions", needs: editor,
		id: "listVersions", summary: "List who changed what, and when"})
	add(h, api, inWorkspace(h, showVersion), route{
		pattern: "GET /v1/content/versions/{version}",
		needs:   editor,
		id:      "getVersion",
		summary: "Get the texts before and after a version",
	})
	add(h, api, inWorkspace(h, h.revert), route{
		pattern: "POST /v1/content/revert",
		needs:   editor,
		body:    schemaOf[revertRequest](api),
		status:  http.StatusCreated,
		id:      "revertContent",
		summary: "Publish the token's items as they were in a version; 200 if nothing differs",
	})
	add(h, api, h.events, route{pattern: "GET /v1/events", needs: sender,
		id: "listEvents", summary: "Get the events of the token's models that follow a cursor, oldest first"})
	add(h, api, h.suppressions, route{pattern: "GET /v1/suppressions", needs: support,
		id: "listSuppressions", summary: "List who is not mailed, and why, the latest first"})
	add(h, api, h.suppress, route{
		pattern: "POST /v1/suppressions",
		needs:   fullSupport,
		body:    schemaOf[newSuppression](api),
		id:      "addSuppression",
		summary: "Suppress an address",
	})
	add(h, api, h.lift, route{pattern: "DELETE /v1/suppressions/{address}", needs: fullSupport,
		id: "removeSuppressions", summary: "Lift an address's suppressions"})
	add(h, api, h.takeFeedback, route{
		pattern:   "POST /v1/feedback",
		needs:     reporter,
		body:      schemaOf[feedbackReport](api),
		takesMail: true,
		id:        "addFeedback",
		summary:   "Report a bounce, a complaint or a delivery. It counts only for mail that was sent from here",
	})
	add(h, api, h.models, route{pattern: "GET /v1/models", needs: reader,
		id: "listModels", summary: "List the models that the token may use"})
	add(h, api, h.stats, route{pattern: "GET /v1/stats", needs: admin,
		id: "getStats", summary: "Get the state of the queues and servers"})
	add(h, api, h.alive, route{pattern: "GET /healthz", needs: prober,
		id: "checkAlive", summary: "Succeeds while the process runs"})
	add(h, api, h.ready, route{pattern: "GET /readyz", needs: prober,
		id: "checkReady", summary: "Succeeds until shutdown begins"})

	add(h, api, h.session, route{pattern: "GET /dashboard/session", needs: visitor})
	add(h, api, h.overview, route{pattern: "GET /dashboard/overview", needs: admin})
	add(h, api, h.interpret, route{pattern: "GET /dashboard/meaning", needs: support})
	add(h, api, h.dismiss, route{pattern: "POST /dashboard/messages/{id}/dismiss", needs: admin})
	add(h, api, h.suppressedNow, route{pattern: "GET /dashboard/messages/{id}/suppressed", needs: support})
	add(h, api, h.keptMail, route{pattern: "GET /dashboard/messages/{id}/mail", needs: support})
	h.addKeptFile(api, route{pattern: "GET /dashboard/messages/{id}/mail/{index}", needs: support})
	add(h, api, h.recentHistory, route{pattern: "GET /dashboard/history", needs: admin})
	add(h, api, inWorkspace(h, h.sheet), route{pattern: "GET /dashboard/content", needs: editor})
	add(h, api, inWorkspace(h, preview), route{pattern: "POST /dashboard/preview", needs: editor, body: message})
	add(h, api, inWorkspace(h, review), route{pattern: "POST /dashboard/review", needs: editor, body: message})
	add(h, api, nameUpload, route{pattern: "POST /dashboard/upload", needs: editor, body: message})
	add(h, api, h.testOutcome, route{pattern: "GET /dashboard/tests/{id}", needs: editor})
	if h.inbox != nil {
		add(h, api, h.arrivals, route{pattern: "GET /dashboard/inbox", needs: fullAdmin})
		add(h, api, h.arrival, route{pattern: "GET /dashboard/inbox/{seq}", needs: fullAdmin})
		h.mux.Handle("GET /dashboard/inbox/{seq}/{part}", h.guard(fullAdmin, http.HandlerFunc(h.serveArrival)))
	}
	if h.metrics != nil {
		h.mux.Handle("GET /metrics", h.guard(fullAdmin, h.metrics))
	}
	describeWebhooks(api)
	document, err := serveDocument(api)
	if err != nil {
		return err
	}
	h.mux.Handle("GET /openapi.json", h.guard(visitor, document))
	h.mux.Handle("GET /{$}", h.guard(visitor, http.HandlerFunc(serveDashboard)))
	h.mux.Handle("GET /assets/{file...}", h.guard(visitor, http.HandlerFunc(serveDashboard)))
	h.mux.HandleFunc("/", h.unrouted)
	return nil
}

// add registers a handler, whose input is the parameters and whose output is
// the body. Any error that it returns becomes a problem.
func add[In, Out any](h *Handler, api huma.API, handle func(context.Context, call, *In) (Out, error), rt route) {
	op := h.operation(api, rt)
	type response struct {
		Status int
		Body   Out
	}
	huma.Register(api, op, func(ctx context.Context, in *In) (*response, error) {
		out, err := handle(ctx, ctx.Value(callKey{}).(call), in)
		if err != nil {
			return nil, h.problemFor(err)
		}
		if own, ok := any(out).(ownStatus); ok {
			return &response{own.status(), out}, nil
		}
		return &response{cmp.Or(rt.status, http.StatusOK), out}, nil
	})
	describeBody(api, op, rt)
	if _, varies := any(*new(Out)).(ownStatus); varies {
		responses := api.OpenAPI().Paths[op.Path].Post.Responses
		responses["200"] = &huma.Response{
			Description: "There was nothing to do.",
			Content:     responses[strconv.Itoa(rt.status)].Content,
		}
	}
}

func (h *Handler) operation(api huma.API, rt route) huma.Operation {
	method, path, _ := strings.Cut(rt.pattern, " ")
	op := huma.Operation{
		Method: method, Path: path, DefaultStatus: rt.status, RejectUnknownQueryParameters: rt.strict(),
		OperationID: rt.id, Summary: rt.summary, Hidden: rt.id == "",
		Middlewares: huma.Middlewares{func(ctx huma.Context, next func(huma.Context)) { h.prepare(rt, ctx, next) }},
	}
	describeAccess(api, &op, rt.needs)
	return op
}

// prepare admits a request, reads its body and starts its clock.
func (h *Handler) prepare(rt route, hc huma.Context, next func(huma.Context)) {
	r, w := humago.Unwrap(hc)

	var c call
	var refusal *problem
	c.caller, refusal = h.admit(r, rt.needs)
	if refusal != nil {
		refusal.write(w)
		return
	}
	if rt.strict() {
		refusal = checkQuery(r.URL.RawQuery)
		if refusal == nil && rt.body == nil {
			refusal = checkNoBody(w, r)
		}
		if refusal != nil {
			refusal.write(w)
			return
		}
	}
	if rt.body != nil {
		c.mediaType, refusal = mediaTypeOf(r, rt.mediaTypes())
		if refusal != nil {
			refusal.write(w)
			return
		}
		h.allowAnswer(w, h.limits.room+2*h.limits.transfer)
		var release func()
		c.body, release, refusal = h.readBody(w, r, c.mediaType, h.limits.bodyBytes)
		defer release()
		if refusal != nil {
			refusal.write(w)
			return
		}
	}
	timeout := h.limits.work
	if rt.longPoll {
		timeout += h.limits.wait
	}
	h.allowAnswer(w, timeout)
	ctx, cancel := context.WithTimeout(callersTrace(r), timeout)
	defer cancel()
	next(huma.WithContext(hc, context.WithValue(ctx, callKey{}, c)))
}

// allowAnswer leaves time to write an answer that is ready within d.
func (h *Handler) allowAnswer(w http.ResponseWriter, d time.Duration) {
	_ = http.NewResponseController(w).SetWriteDeadline(time.Now().Add(d + h.limits.transfer))
}

// callersTrace returns the request's context, within the trace that its
// traceparent header names, unless the server around us has seen to that.
func callersTrace(r *http.Request) context.Context {
	if trace.SpanContextFromContext(r.Context()).IsValid() {
		return r.Context()
	}
	return propagation.TraceContext{}.Extract(r.Context(), propagation.HeaderCarrier(r.Header))
}

// unrouted answers in the mux's stead, whose errors are plain text.
func (h *Handler) unrouted(w http.ResponseWriter, r *http.Request) {
	var allowed []string
	for _, method := range []string{http.MethodGet, http.MethodHead, http.MethodPost, http.MethodDelete} {
		if _, pattern := h.mux.Handler(&http.Request{Method: method, URL: r.URL}); pattern != "/" {
			allowed = append(allowed, method)
		}
	}
	if allowed == nil {
		errNoRoute.write(w)
		return
	}
	methods := strings.Join(allowed, ", ")
	w.Header().Set("Allow", methods)
	codeMethodNotAllowed.saying("this route takes " + methods).write(w)
}
