package sharing

import (
	"encoding/json"
	"net/http"
	"net/http/httptest"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/mailpool/mailpool"
	"github.com/mailpool/mailpool/test/internal/harness"
)

// webhook is an endpoint that accepts every event, and keeps the outcomes of messages.
type webhook struct {
	tb  testing.TB
	url string
	// answering is read-locked by each request, and locked by hold.
	answering sync.RWMutex

	mu       sync.Mutex        // guards the fields below
	requests int               // of any kind
	heard    []mailpool.Status // the data of each "message." event, repeats included
}

func startWebhook(tb testing.TB) *webhook {
	w := &webhook{tb: tb}
	server := httptest.NewServer(w)
	tb.Cleanup(server.Close)
	w.url = server.URL
	return w
}

func (w *webhook) ServeHTTP(response http.ResponseWriter, request *http.Request) {
	var event struct {
		Type string
		Data mailpool.Status
	}
	err := json.NewDecoder(request.Body).Decode(&event)
	w.answering.RLock()
	defer w.answering.RUnlock()

	w.mu.Lock()
	defer w.mu.Unlock()
	w.requests++
	if err != nil { // a kill has cut the request short
		response.WriteHeader(http.StatusServiceUnavailable)
		return
	}
	if strings.HasPrefix(event.Type, "message.") {
		w.heard = append(w.heard, event.Data)
	}
}

// hold keeps every request waiting until release is called.
func (w *webhook) hold() (release func()) {
	w.answering.Lock()
	release = sync.OnceFunc(w.answering.Unlock)
	w.tb.Cleanup(release)
	return release
}

// outcomes returns the statuses that the endpoint has heard of, by their first recipient.
func (w *webhook) outcomes() map[string]mailpool.Status {
	w.mu.Lock()
	defer w.mu.Unlock()
	return byRecipient(w.heard)
}

// awaitOutcomes waits until the endpoint has heard that the mail to each recipient ended in that state.
func (w *webhook) awaitOutcomes(state mailpool.State, recipients ...string) {
	w.tb.Helper()
	missing := slices.Clone(recipients)
	heardAll := harness.Poll(func() bool {
		outcomes := w.outcomes()
		missing = slices.DeleteFunc(missing, func(to string) bool { return outcomes[to].State == state })
		return len(missing) == 0
	})
	if !heardAll {
		w.tb.Fatalf("the webhook never got %d of %d message.%s events", len(missing), len(recipients), state)
	}
}

func (w *webhook) wantNoRequests() {
	w.tb.Helper()
	w.mu.Lock()
	defer w.mu.Unlock()
	if w.requests > 0 {
		w.tb.Errorf("a webhook that should get nothing got %d requests", w.requests)
	}
}
