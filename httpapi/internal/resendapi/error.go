// Package resendapi reads and writes the JSON of the HTTP API of Resend, a mail provider, so that applications
// written for its SDKs can use mailpool. It has nothing to do with sending a kept mail again.
package resendapi

import (
	"fmt"
	"net/http"
)

// Names of errors, from the types of Resend's SDK for Node.
const (
	ValidationError      = "validation_error"
	MissingAPIKey        = "missing_api_key"
	InvalidAPIKey        = "invalid_api_key"
	RestrictedAPIKey     = "restricted_api_key"
	NotFound             = "not_found"
	MethodNotAllowed     = "method_not_allowed"
	InvalidKey           = "invalid_idempotency_key"
	KeyConflict          = "invalid_idempotent_request"
	InvalidAttachment    = "invalid_attachment"
	InvalidFromAddress   = "invalid_from_address"
	RateLimitExceeded    = "rate_limit_exceeded"
	InternalServerError  = "internal_server_error"
	missingRequiredField = "missing_required_field"
)

// Error is the body of every answer that is not a success.
type Error struct {
	StatusCode int    `json:"statusCode"`
	Name       string `json:"name"`
	Message    string `json:"message"`
	// RetryAfter is in seconds, and goes in a header.
	RetryAfter int `json:"-"`
}

func (e *Error) Error() string { return e.Message }

func refuse(name, format string, args ...any) *Error {
	return &Error{StatusCode: http.StatusUnprocessableEntity, Name: name, Message: fmt.Sprintf(format, args...)}
}

func invalid(format string, args ...any) *Error { return refuse(ValidationError, format, args...) }

func missing(field string) *Error { return refuse(missingRequiredField, "%s is required", field) }

func unknownField(field string) *Error { return invalid("unknown field %.80q", field) }
