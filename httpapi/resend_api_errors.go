package httpapi

import (
	"cmp"
	"errors"
	"net/http"
	"strings"

	"github.com/mailpool/mailpool"
	"github.com/mailpool/mailpool/httpapi/internal/resendapi"
)

// resendAPINames has the name in Resend's API of each kind of refusal that is not a validation_error.
var resendAPINames = map[string]string{
	codeUnauthorized.name:     resendapi.InvalidAPIKey,
	codeForbidden.name:        resendapi.RestrictedAPIKey,
	codeLocalOnly.name:        resendapi.RestrictedAPIKey,
	codeCrossOrigin.name:      resendapi.RestrictedAPIKey,
	codeNotFound.name:         resendapi.NotFound,
	codeMethodNotAllowed.name: resendapi.MethodNotAllowed,
	codeKeyConflict.name:      resendapi.KeyConflict,
	codeQueueFull.name:        resendapi.RateLimitExceeded,
	codeRateLimited.name:      resendapi.RateLimitExceeded,
	codeBusy.name:             resendapi.RateLimitExceeded,
}

// resendAPIFields rewords the engine's errors that begin with a field, so that they name it as the caller did.
var resendAPIFields = []struct{ ours, theirs, errorName string }{
	{"from:", "from:", resendapi.InvalidFromAddress},
	{"key ", "Idempotency-Key ", resendapi.InvalidKey},
	{"send_at ", "scheduled_at ", resendapi.ValidationError},
	{"metadata ", "tags ", resendapi.ValidationError},
	{"a name in metadata ", "a name in tags ", resendapi.ValidationError},
}

// resendAPIError puts any error in Resend's form. It has the status that our own API would give it.
func (h *Handler) resendAPIError(err error) resendapi.Error {
	if refusal, ok := errors.AsType[*resendapi.Error](err); ok {
		return *refusal
	}
	ours := h.problemFor(err)
	refusal := resendapi.Error{
		StatusCode: ours.Status,
		Name:       cmp.Or(resendAPINames[ours.Code], resendapi.ValidationError),
		Message:    strings.TrimPrefix(ours.Detail, mailpool.ErrInvalidMessage.Error()+": "),
		RetryAfter: ours.RetryAfter,
	}
	if ours.Status >= http.StatusInternalServerError {
		refusal.Name = resendapi.InternalServerError
	}
	if ours.Code != codeInvalidMessage.name {
		return refusal
	}
	for _, field := range resendAPIFields {
		rest, found := strings.CutPrefix(refusal.Message, field.ours)
		if found {
			refusal.Name = field.errorName
			refusal.Message = field.theirs + rest
		}
	}
	return refusal
}
