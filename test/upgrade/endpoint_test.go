package upgrade

import (
	"encoding/json"
	"net/http"
	"net/http/httptest"
	"slices"
	"sync"
	"testing"
)

// An endpoint is the application behind a webhook.
type endpoint struct {
	url string

	mu sync.Mutex // guards the rest
	// answer gives the HTTP status for an event.
	answer func(event) int
	// taken has the id of each event that was answered with 200, as often as it was.
	taken []string
}

func startEndpoint(tb testing.TB) *endpoint {
	e := &endpoint{answer: func(event) int { return http.StatusOK }}
	server := httptest.NewServer(e)
	tb.Cleanup(server.Close)
	e.url = server.URL
	return e
}

func (e *endpoint) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	var posted event
	err := json.NewDecoder(r.Body).Decode(&posted)
	if err != nil { // its sender was killed
		w.WriteHeader(http.StatusBadRequest)
		return
	}
	e.mu.Lock()
	defer e.mu.Unlock()
	code := e.answer(posted)
	if code == http.StatusOK {
		e.taken = append(e.taken, posted.ID)
	}
	w.WriteHeader(code)
}

func (e *endpoint) answerWith(answer func(event) int) {
	e.mu.Lock()
	defer e.mu.Unlock()
	e.answer = answer
}

func (e *endpoint) takenIDs() []string {
	e.mu.Lock()
	defer e.mu.Unlock()
	return slices.Clone(e.taken)
}
