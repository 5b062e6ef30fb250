package httpapi

import (
	"context"
	"encoding/json"
	"errors"
	"maps"
	"net/http"
	"slices"
	"strings"

	"github.com/mailpool/mailpool"
	"github.com/mailpool/mailpool/httpapi/internal/resendapi"
	"github.com/mailpool/mailpool/internal/engine"
)

// The files resend_api*.go serve the API of Resend, a mail provider, to applications that use its SDKs.
// Sending a kept mail again, which is also called a resend, is in kept.go.

// resendAPICall is what a handler of Resend's API knows of its request.
type resendAPICall struct {
	call
	header http.Header
	id     string // from the path
}

type resendAPIRoute struct {
	needs     rights
	takesBody bool
	handle    func(*Handler, context.Context, resendAPICall) (answer any, _ error)
}

// resendAPIRoutes has the routes by path, and then by method.
var resendAPIRoutes = map[string]map[string]resendAPIRoute{
	"/emails":       {http.MethodPost: {needs: sender, takesBody: true, handle: (*Handler).sendEmail}},
	"/emails/batch": {http.MethodPost: {needs: sender, takesBody: true, handle: (*Handler).sendEmailBatch}},
	"/emails/{id}": {
		http.MethodGet:   {needs: reader, handle: (*Handler).getEmail},
		http.MethodPatch: {needs: sender, takesBody: true, handle: (*Handler).rescheduleEmail},
	},
	"/emails/{id}/cancel": {http.MethodPost: {needs: sender, handle: (*Handler).cancelEmail}},
}

// isForResendAPI reports whether a request is for Resend's API. That includes an SDK's request for a part of that API
// which mailpool lacks, such as /domains, so that it is refused in a form that the SDK can read.
func isForResendAPI(r *http.Request, path string) bool {
	return path == "/emails" || strings.HasPrefix(path, "/emails/") || strings.HasPrefix(r.UserAgent(), "resend-")
}

func (h *Handler) serveResendAPI(w http.ResponseWriter, r *http.Request, path string) {
	answer, err := h.callResendAPI(w, r, path)
	w.Header().Set("Content-Type", jsonType)
	if err != nil {
		refusal := h.resendAPIError(err)
		if refusal.Name == resendapi.InvalidAPIKey && bearerToken(r) == "" {
			refusal.Name = resendapi.MissingAPIKey
		}
		maps.Copy(w.Header(), (&problem{Status: refusal.StatusCode, RetryAfter: refusal.RetryAfter}).GetHeaders())
		w.WriteHeader(refusal.StatusCode)
		answer = refusal
	}
	_ = json.NewEncoder(w).Encode(answer) // fails only if the client has gone
}

// callResendAPI finds a request's route, authorizes its caller and reads its body, as prepare does for our own API.
func (h *Handler) callResendAPI(w http.ResponseWriter, r *http.Request, path string) (answer any, _ error) {
	methods, id := findResendAPIPath(path)
	if methods == nil {
		return nil, codeNotFound.saying("mailpool lacks this route; of Resend's API, it only " +
			"sends emails, and gets, updates or cancels one")
	}
	rt, ok := methods[r.Method]
	if !ok {
		allowed := strings.Join(slices.Sorted(maps.Keys(methods)), ", ")
		w.Header().Set("Allow", allowed)
		return nil, codeMethodNotAllowed.saying("this route takes " + allowed)
	}

	c := resendAPICall{header: r.Header, id: id}
	var refusal *problem
	c.caller, refusal = h.authorize(r, rt.needs)
	if refusal != nil {
		return nil, refusal
	}
	if c.caller.ResendModel == "" {
		return nil, codeForbidden.saying("Resend's API needs a token with resend set to a model")
	}
	if rt.takesBody {
		c.mediaType, refusal = mediaTypeOf(r, []string{jsonType})
		if refusal != nil {
			return nil, refusal
		}
		h.extendWriteDeadline(w, h.limits.room+2*h.limits.transfer)
		var release func()
		c.body, release, refusal = h.readBody(w, r, c.mediaType, h.limits.resendAPIBytes)
		defer release()
		if refusal != nil {
			return nil, refusal
		}
	}
	h.extendWriteDeadline(w, h.limits.work)
	ctx, cancel := context.WithTimeout(callersTrace(r), h.limits.work)
	defer cancel()
	return rt.handle(h, ctx, c)
}

func findResendAPIPath(path string) (methods map[string]resendAPIRoute, id string) {
	segments := strings.Split(path, "/")
	if len(segments) > 2 && segments[2] != "batch" && segments[2] != "" {
		id = segments[2]
		segments[2] = "{id}"
	}
	return resendAPIRoutes[strings.Join(segments, "/")], id
}

// emailReference is the answer about a mail that has been queued or changed.
type emailReference struct {
	Object string `json:"object,omitempty"`
	ID     string `json:"id"`
}

func (h *Handler) sendEmail(ctx context.Context, c resendAPICall) (any, error) {
	msg, err := resendapi.ReadMail(c.body, c.caller.ResendModel)
	if err != nil {
		return nil, err
	}
	msg.Key = c.key()
	draft, err := h.prepareEmail(ctx, c.caller, &msg)
	if err != nil {
		return nil, err
	}
	h.engine.Add(ctx, draft)
	return emailReference{ID: draft.ID}, h.withRetryAfter(draft.Err, msg.Model)
}

func (c resendAPICall) key() string { return unquote(c.header.Get("Idempotency-Key")) }

func (h *Handler) prepareEmail(ctx context.Context, c caller, msg *mailpool.Message) (*engine.Draft, error) {
	err := checkMaySend(c, msg)
	if errors.Is(err, errOtherModel) {
		return nil, codeForbidden.saying("template.id: " + err.Error())
	}
	if err != nil {
		return nil, err
	}
	draft, err := h.engine.Prepare(ctx, (*engine.Request)(msg))
	if errors.Is(err, mailpool.ErrUnknownModel) {
		return nil, codeUnknownModel.saying("template.id: " + err.Error())
	}
	return draft, err
}

func (h *Handler) getEmail(ctx context.Context, c resendAPICall) (any, error) {
	status, err := h.find(ctx, c.caller, c.id)
	if err != nil {
		return nil, err
	}
	headers, err := h.engine.AddressHeaders(ctx, c.id)
	if err != nil {
		return nil, err
	}
	email := resendapi.NewEmail(&status, headers)
	if !status.Kept || !c.caller.May(support) {
		return email, nil
	}
	kept, err := readKept(ctx, h, c.caller, c.id, h.engine.KeptMail)
	if errors.Is(err, mailpool.ErrNotKept) { // its keep has just ended
		return email, nil
	}
	if err != nil {
		return nil, err
	}
	content, err := kept.Read()
	email.SetContent(content.HTML, content.Text)
	return email, err
}

func (h *Handler) rescheduleEmail(ctx context.Context, c resendAPICall) (any, error) {
	sendAt, err := resendapi.ReadUpdate(c.body, c.id)
	if err != nil {
		return nil, err
	}
	_, err = h.change(ctx, c.caller, "reschedule", c.id, func(ctx context.Context, id string) error {
		return h.engine.Reschedule(ctx, id, sendAt)
	})
	return emailReference{Object: "email", ID: c.id}, err
}

func (h *Handler) cancelEmail(ctx context.Context, c resendAPICall) (any, error) {
	_, err := h.change(ctx, c.caller, "cancel", c.id, h.mailer.Cancel)
	return emailReference{Object: "email", ID: c.id}, err
}
