package httpapi

import (
	"context"
	"encoding/json"
	"errors"
	"net/http"
	"strconv"
	"strings"

	"github.com/danielgtaylor/huma/v2"

	"github.com/mailpool/mailpool"
	"github.com/mailpool/mailpool/internal/engine/content"
	"github.com/mailpool/mailpool/internal/feedback/event"
	"github.com/mailpool/mailpool/internal/feedback/suppress"
	"github.com/mailpool/mailpool/internal/store"
)

// code is a kind of error. Clients depend on its name and status.
type code struct {
	name   string
	status int
}

var (
	codeInvalidJSON      = code{"invalid_json", http.StatusBadRequest}
	codeUnauthorized     = code{"unauthorized", http.StatusUnauthorized}
	codeForbidden        = code{"forbidden", http.StatusForbidden}
	codeLocalOnly        = code{"local_only", http.StatusForbidden}
	codeCrossOrigin      = code{"cross_origin", http.StatusForbidden}
	codeNotFound         = code{"not_found", http.StatusNotFound}
	codeMethodNotAllowed = code{"method_not_allowed", http.StatusMethodNotAllowed}
	codeRequestTimeout   = code{"request_timeout", http.StatusRequestTimeout}
	codeKeyConflict      = code{"key_conflict", http.StatusConflict}
	codeStale            = code{"stale_base", http.StatusConflict}
	codeTooLate          = code{"too_late", http.StatusConflict}
	codeNotRetryable     = code{"not_retryable", http.StatusConflict}
	codeNotResendable    = code{"not_resendable", http.StatusConflict}
	codeCursorExpired    = code{"cursor_expired", http.StatusGone}
	codeTooLarge         = code{"too_large", http.StatusRequestEntityTooLarge}
	codeMediaType        = code{"unsupported_media_type", http.StatusUnsupportedMediaType}
	codeInvalidRequest   = code{"invalid_request", http.StatusUnprocessableEntity}
	codeInvalidMessage   = code{"invalid_message", http.StatusUnprocessableEntity}
	codeUnknownModel     = code{"unknown_model", http.StatusUnprocessableEntity}
	codeTemplate         = code{"template_error", http.StatusUnprocessableEntity}
	codeQueueFull        = code{"queue_full", http.StatusTooManyRequests}
	codeRateLimited      = code{"rate_limited", http.StatusTooManyRequests}
	codeBusy             = code{"busy", http.StatusTooManyRequests}
	codeInternal         = code{"internal", http.StatusInternalServerError}
	codeUnsupported      = code{"unsupported", http.StatusNotImplemented}
	codeClosing          = code{"closing", http.StatusServiceUnavailable}
	codeStoreFailing     = code{"store_failing", http.StatusServiceUnavailable}
	codeTimeout          = code{"timeout", http.StatusServiceUnavailable}
)

// mailerErrors gives the code for each of the mailer's errors. The first match counts, which matters because a message
// that is too large is also invalid.
var mailerErrors = []struct {
	err  error
	code code
}{
	{mailpool.ErrTooLarge, codeTooLarge},
	{mailpool.ErrUnknownModel, codeUnknownModel},
	{mailpool.ErrTemplate, codeTemplate},
	{mailpool.ErrInvalidMessage, codeInvalidMessage},
	{mailpool.ErrQueueFull, codeQueueFull},
	{mailpool.ErrRateLimited, codeRateLimited},
	{mailpool.ErrKeyConflict, codeKeyConflict},
	{mailpool.ErrTooLate, codeTooLate},
	{mailpool.ErrNotRetryable, codeNotRetryable},
	{mailpool.ErrNotResendable, codeNotResendable},
	{mailpool.ErrNotFound, codeNotFound},
	{mailpool.ErrUnknownServer, codeNotFound},
	{mailpool.ErrInvalidFilter, codeInvalidRequest},
	{mailpool.ErrCursorExpired, codeCursorExpired},
	{event.ErrCursor, codeInvalidRequest},
	{event.ErrOff, codeNotFound},
	{suppress.ErrInvalid, codeInvalidRequest},
	{content.ErrForbidden, codeForbidden},
	{content.ErrNotFound, codeNotFound},
	{content.ErrStale, codeStale},
	{content.ErrInvalid, codeInvalidRequest},
	{errors.ErrUnsupported, codeUnsupported},
	{mailpool.ErrClosed, codeClosing},
}

var errNoRoute = codeNotFound.saying("no such route; openapi.json lists them")

const (
	problemType = "application/problem+json"
	// maxDetail keeps an error that quotes a bad value from quoting all of it.
	maxDetail = 600
)

// problem is the body of an error response, in the form of RFC 9457.
//
//nolint:lll // A struct tag cannot be broken.
type problem struct {
	Type       string `json:"type" doc:"Always about:blank. Use code to tell errors apart."`
	Title      string `json:"title" doc:"The name of the HTTP status."`
	Status     int    `json:"status" doc:"The HTTP status."`
	Code       string `json:"code" doc:"The kind of error. A code never changes, but more may be added." example:"queue_full"`
	Detail     string `json:"detail" doc:"What went wrong, for people to read."`
	RetryAfter int    `json:"retry_after,omitempty" doc:"Seconds to wait before trying again, as in the Retry-After header."`
	File       string `json:"file,omitempty" doc:"For an edit that cannot be rendered, the item that has the mistake."`
	Line       int    `json:"line,omitempty" doc:"The line of that mistake."`

	Fault *content.Fault `json:"fault,omitempty" doc:"More about that mistake, for the dashboard. Its form may change."`
}

// saying returns a problem of this kind, with the given detail.
func (c code) saying(detail string) *problem {
	if len(detail) > maxDetail {
		// Cut out the middle, since the cause tends to come last.
		detail = strings.ToValidUTF8(detail[:maxDetail/2]+"…"+detail[len(detail)-maxDetail/2:], "")
	}
	p := &problem{Type: "about:blank", Title: http.StatusText(c.status), Status: c.status, Code: c.name, Detail: detail}
	if c.status == http.StatusTooManyRequests || c.status == http.StatusServiceUnavailable {
		p.RetryAfter = 1
	}
	return p
}

// problemFor turns an error into a problem for the client. An unknown error is logged and not shown,
// since it may describe the store.
func (h *Handler) problemFor(err error) *problem {
	if p, ok := errors.AsType[*problem](err); ok {
		return p
	}
	if fault, ok := errors.AsType[*content.Fault](err); ok {
		p := codeTemplate.saying(fault.Error())
		p.File = fault.File
		p.Line = fault.Line
		p.Fault = fault
		return p
	}
	for _, known := range mailerErrors {
		if errors.Is(err, known.err) {
			return known.code.saying(err.Error())
		}
	}
	if errors.Is(err, context.DeadlineExceeded) || errors.Is(err, context.Canceled) {
		return codeTimeout.saying("the store did not answer in time, and may yet do what was asked")
	}
	h.logger.Error("an HTTP request failed", "error", err)
	if fault, ok := errors.AsType[*store.Fault](err); ok {
		return codeStoreFailing.saying("the store is failing: " + fault.Cause)
	}
	return codeInternal.saying("the request failed; the service's log says why")
}

// Error, GetStatus, GetHeaders and ContentType are how huma writes a problem.

func (p *problem) Error() string             { return p.Detail }
func (p *problem) GetStatus() int            { return p.Status }
func (p *problem) ContentType(string) string { return problemType }

func (p *problem) GetHeaders() http.Header {
	header := http.Header{}
	if p.RetryAfter > 0 {
		header.Set("Retry-After", strconv.Itoa(p.RetryAfter))
	}
	if p.Status == http.StatusUnauthorized {
		header.Set("WWW-Authenticate", `Bearer realm="mailpool"`)
	}
	return header
}

func (p *problem) write(w http.ResponseWriter) {
	for name, values := range p.GetHeaders() {
		w.Header()[name] = values
	}
	w.Header().Set("Content-Type", problemType)
	w.WriteHeader(p.Status)
	_ = json.NewEncoder(w).Encode(p) // fails only if the client has gone
}

// rewordHumaErrors turns huma's own errors, which are about parameters, into problems with a code.
// Replacing huma.NewError would be simpler, but would affect every API in the process.
func rewordHumaErrors(_ huma.Context, _ string, body any) (any, error) {
	model, ok := body.(*huma.ErrorModel)
	if !ok {
		return body, nil
	}
	faults := make([]string, len(model.Errors))
	for i, fault := range model.Errors {
		faults[i] = fault.Location + ": " + fault.Message
	}
	return codeInvalidRequest.saying(strings.Join(faults, "; ")), nil
}
