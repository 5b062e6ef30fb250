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

// mediaTypeOf returns which of some media types a request's body has. If it names none, that is the first.
func mediaTypeOf(r *http.Request, taken []string) (string, *problem) {
	given := r.Header.Get("Content-Type")
	if given == "" {
		return taken[0], nil
	}
	mediaType, _, _ := mime.ParseMediaType(given)
	if !slices.Contains(taken, mediaType) {
		return "", codeMediaType.saying("send the body with Content-Type: " + strings.Join(taken, " or "))
	}
	return mediaType, nil
}

// readBody returns a request's text. The caller must call release, error
// or not, once it is done with the text and all that it made from it.
//
// huma could read bodies, but not within a budget, and it would decode each
// twice: once into maps, which is where large numbers lose their digits.
func (h *Handler) readBody(
	w http.ResponseWriter, r *http.Request, mediaType string, maxBytes int64,
) (text []byte, release func(), refusal *problem) {
	release = func() {}
	if r.ContentLength > maxBytes {
		return nil, release, bodyTooLarge(maxBytes)
	}
	conn, deadline := http.NewResponseController(w), time.Now().Add(h.limits.transfer)
	body, mine := http.MaxBytesReader(w, r.Body, maxBytes), &share{budget: h.bodies}
	release = mine.release

	var units [][]byte
	for room := 0; ; room = bodyUnit { // most bodies are small, so the first unit grows as it must
		unit := bytes.NewBuffer(make([]byte, 0, room+bytes.MinRead))
		if _, err := unit.ReadFrom(io.LimitReader(body, bodyUnit)); err != nil {
			return nil, release, h.unreadable(err)
		}
		units = append(units, unit.Bytes())
		if unit.Len() < bodyUnit {
			break
		} else if !mine.grow(r.Context(), h.limits.room) {
			return nil, release, codeBusy.saying("too many large requests are in progress")
		}
		_ = conn.SetReadDeadline(deadline.Add(mine.waited)) // a wait is not the client's fault
	}
	text = bytes.Join(units, nil)
	_ = conn.SetReadDeadline(time.Time{}) // or it would cancel the request's context

	// The decoder would turn such bytes into U+FFFD, and the mail go out garbled.
	if mediaType == jsonType && !utf8.Valid(text) {
		return nil, release, codeInvalidJSON.saying("the body is not in UTF-8, as JSON must be")
	}
	return bytes.TrimPrefix(text, []byte("\uFEFF")), release, nil
}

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
