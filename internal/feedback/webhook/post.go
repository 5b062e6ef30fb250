package webhook

import (
	"bytes"
	"context"
	"crypto/hmac"
	"crypto/sha256"
	"encoding/base64"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"slices"
	"strconv"
	"time"

	"github.com/mailpool/mailpool/internal/feedback/event"
	"github.com/mailpool/mailpool/internal/network/dial"
)

const requestTimeout = 15 * time.Second

var errGone = errors.New("HTTP 410 Gone, so nothing more is sent until a reload or a restart")

func newClient() *http.Client {
	return &http.Client{
		Transport: &http.Transport{
			Proxy:               dial.Proxy(""),
			MaxIdleConnsPerHost: inFlight,
			IdleConnTimeout:     30 * time.Second,
		},
		CheckRedirect: func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse },
		Timeout:       requestTimeout,
	}
}

// Signature returns a request's signature, as Standard Webhooks defines it.
func Signature(key []byte, id, timestamp string, body []byte) string {
	mac := hmac.New(sha256.New, key)
	mac.Write([]byte(id + "." + timestamp + "."))
	mac.Write(body)
	return "v1," + base64.StdEncoding.EncodeToString(mac.Sum(nil))
}

// post sends one event. Its error never quotes the URL, which may hold a secret.
func (w *worker) post(ctx context.Context, e event.Event) error {
	body, _ := json.Marshal(e) // its data has just been encoded
	now := strconv.FormatInt(time.Now().Unix(), 10)
	// The URL has been checked.
	request, _ := http.NewRequestWithContext(ctx, http.MethodPost, w.URL, bytes.NewReader(body))
	request.Header = http.Header{
		"Content-Type":      {"application/json"},
		"User-Agent":        {"mailpool"},
		"Webhook-Id":        {e.ID},
		"Webhook-Timestamp": {now},
		"Webhook-Signature": {Signature(w.key, e.ID, now, body)},
		"Idempotency-Key":   nil, // not sent, but it lets the client repeat a request that meets a closed connection
	}
	response, err := w.client.Do(request)
	if failed, ok := errors.AsType[*url.Error](err); ok {
		return failed.Err
	}
	defer response.Body.Close()
	_, _ = io.CopyN(io.Discard, response.Body, 4096) // so that the connection can be used again
	code := response.StatusCode
	switch {
	case code/100 == 2:
		return nil
	case code == http.StatusGone:
		return errGone
	case code/100 == 3:
		return fmt.Errorf("HTTP %d, and a redirect is not followed: put the final address in url", code)
	default:
		return refusal{status: code, retryAfter: retryAfter(response.Header.Get("Retry-After"))}
	}
}

// A refusal is an HTTP status, and the wait that came with it, if any did.
type refusal struct {
	status     int
	retryAfter time.Duration
}

func (r refusal) Error() string {
	return fmt.Sprintf("HTTP %d %s", r.status, http.StatusText(r.status))
}

// retryAfter reads seconds or a date (RFC 9110 §10.2.3). Its bound keeps one wrong answer from outlasting the events.
func retryAfter(value string) time.Duration {
	const longest = time.Hour
	seconds, err := strconv.ParseUint(value, 10, 64)
	if err == nil {
		return time.Duration(min(seconds, uint64(longest/time.Second))) * time.Second
	}
	date, err := http.ParseTime(value)
	if err != nil {
		return 0
	}
	return min(max(0, time.Until(date)), longest)
}

// isAboutEvent reports whether an error is the refusal of one event, which shows that the endpoint itself is up.
func isAboutEvent(err error) bool {
	r, _ := errors.AsType[refusal](err)
	return slices.Contains([]int{
		http.StatusBadRequest,
		http.StatusConflict,
		http.StatusRequestEntityTooLarge,
		http.StatusUnprocessableEntity,
	}, r.status)
}
