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
	// id, summary and description are for the OpenAPI document. A route without an id is only for the dashboard.
	// It is left out of the document, and may change.
	id          string
	summary     string
	description string
	status      int          // the status of a success; 200 by default
	body        *huma.Schema // nil if the route takes no body
	// takesMail is true if the body may be a mail in place of JSON.
	takesMail bool
	// bodyIsOptional is true if a request without a body means the same as one with {}.
	bodyIsOptional bool
	// longPoll is true if the request may wait for longer than other work may take.
	longPoll bool
}

// mediaTypes returns the types that the route's body may have. The first is assumed if a request names none.
func (rt route) mediaTypes() []string {
	if rt.takesMail {
		return []string{mailType, jsonType}
	}
	return []string{jsonType}
}

// strict reports whether the route refuses parameters and bodies that it does not know. A filter that was ignored
// would select more mail than was meant. Health probes and the dashboard's own routes ignore them.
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

// ownStatus is a response that chooses its own status: 200 instead of the route's, if nothing was done.
type ownStatus interface{ status() int }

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

// prepare authorizes a request, reads its body and sets its deadlines, and then calls next.
func (h *Handler) prepare(rt route, humaCtx huma.Context, next func(huma.Context)) {
	r, w := humago.Unwrap(humaCtx)

	var c call
	var refusal *problem
	c.caller, refusal = h.authorize(r, rt.needs)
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
		h.extendWriteDeadline(w, h.limits.room+2*h.limits.transfer)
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
	h.extendWriteDeadline(w, timeout)
	ctx, cancel := context.WithTimeout(callersTrace(r), timeout)
	defer cancel()
	next(huma.WithContext(humaCtx, context.WithValue(ctx, callKey{}, c)))
}

// extendWriteDeadline leaves time to write a response that is ready within the given time.
func (h *Handler) extendWriteDeadline(w http.ResponseWriter, readyWithin time.Duration) {
	_ = http.NewResponseController(w).SetWriteDeadline(time.Now().Add(readyWithin + h.limits.transfer))
}

// callersTrace returns the request's context, joined to the trace that its traceparent header names.
// If the enclosing server has already started a span, it leaves the context as it is.
func callersTrace(r *http.Request) context.Context {
	if trace.SpanContextFromContext(r.Context()).IsValid() {
		return r.Context()
	}
	return propagation.TraceContext{}.Extract(r.Context(), propagation.HeaderCarrier(r.Header))
}

// unrouted answers a request that no route matches, with a problem. The mux's own errors would be plain text.
func (h *Handler) unrouted(w http.ResponseWriter, r *http.Request) {
	var allowed []string
	for _, method := range []string{http.MethodGet, http.MethodHead, http.MethodPost, http.MethodDelete} {
		_, pattern := h.mux.Handler(&http.Request{Method: method, URL: r.URL})
		if pattern != "/" {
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
