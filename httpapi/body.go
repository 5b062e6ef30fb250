package httpapi

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"mime"
	"net/http"
	"os"
	"slices"
	"strings"
	"time"
	"unicode/utf8"
)

// mediaTypeOf returns the media type of a request's body, which must be one of those accepted.
// A request without a Content-Type is taken to have the first.
func mediaTypeOf(r *http.Request, accepted []string) (string, *problem) {
	given := r.Header.Get("Content-Type")
	if given == "" {
		return accepted[0], nil
	}
	mediaType, _, _ := mime.ParseMediaType(given)
	if !slices.Contains(accepted, mediaType) {
		return "", codeMediaType.saying("send the body with Content-Type: " + strings.Join(accepted, " or "))
	}
	return mediaType, nil
}

// readBody returns a request's body. The caller must call release, even after a refusal, once it is done with the
// body and with all that it made from it.
//
// huma could read bodies, but not within a memory budget. It would also decode each one twice, first into maps,
// where large numbers lose their digits.
func (h *Handler) readBody(
	w http.ResponseWriter, r *http.Request, mediaType string, maxBytes int64,
) (text []byte, release func(), refusal *problem) {
	release = func() {}
	if r.ContentLength > maxBytes {
		return nil, release, bodyTooLarge(maxBytes)
	}
	conn := http.NewResponseController(w)
	deadline := time.Now().Add(h.limits.transfer)
	body := http.MaxBytesReader(w, r.Body, maxBytes)
	share := &budgetShare{budget: h.bodies}
	release = share.release

	var units [][]byte
	for capacity := 0; ; capacity = bodyUnit { // most bodies are small, so the first unit starts small
		unit := bytes.NewBuffer(make([]byte, 0, capacity+bytes.MinRead))
		if _, err := unit.ReadFrom(io.LimitReader(body, bodyUnit)); err != nil {
			return nil, release, h.unreadable(err)
		}
		units = append(units, unit.Bytes())
		if unit.Len() < bodyUnit {
			break
		}
		if !share.grow(r.Context(), h.limits.room) {
			return nil, release, codeBusy.saying("too many large requests are in progress")
		}
		_ = conn.SetReadDeadline(deadline.Add(share.waited)) // time spent waiting for memory is not the client's
	}
	text = bytes.Join(units, nil)
	_ = conn.SetReadDeadline(time.Time{}) // a deadline that passed later would cancel the request's context

	// The JSON decoder would turn invalid bytes into U+FFFD, and the mail would go out garbled.
	if mediaType == jsonType && !utf8.Valid(text) {
		return nil, release, codeInvalidJSON.saying("the body is not in UTF-8, as JSON must be")
	}
	return bytes.TrimPrefix(text, []byte("\uFEFF")), release, nil
}

// unreadable returns the problem for an error in reading a body.
func (h *Handler) unreadable(err error) *problem {
	if tooLarge, ok := errors.AsType[*http.MaxBytesError](err); ok {
		return bodyTooLarge(tooLarge.Limit)
	}
	if errors.Is(err, os.ErrDeadlineExceeded) {
		return codeRequestTimeout.saying(fmt.Sprintf("the body did not arrive within %v", h.limits.transfer))
	}
	return codeInvalidJSON.saying("the body was cut short")
}

func bodyTooLarge(maxBytes int64) *problem {
	return codeTooLarge.saying(fmt.Sprintf("the body is over the limit of %d MB", maxBytes>>20))
}
