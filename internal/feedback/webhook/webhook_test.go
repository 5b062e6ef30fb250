package webhook

import (
	"encoding/json"
	"log/slog"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync"
	"testing"
	"time"

	"go.uber.org/goleak"

	"github.com/mailpool/mailpool/internal/config"
	"github.com/mailpool/mailpool/internal/feedback/event"
	"github.com/mailpool/mailpool/internal/store"
	"github.com/mailpool/mailpool/internal/store/memory"
)

func TestMain(m *testing.M) { goleak.VerifyTestMain(m) }

const (
	bounced    = store.RecipientBounced
	complained = store.RecipientComplained
)

// A fixture is a worker and the endpoint that it posts to. The worker does not poll: a test calls postDue.
type fixture struct {
	t      *testing.T
	worker *worker

	mu         sync.Mutex     // guards the rest
	refusals   map[string]int // the status with which to refuse each type of event
	retryAfter string
	requests   int
	accepted   map[string]int // by type of event
}

func newFixture(t *testing.T) *fixture {
	f := &fixture{t: t, refusals: map[string]int{}, accepted: map[string]int{}}
	server := httptest.NewServer(f)
	t.Cleanup(server.Close)
	f.worker = &worker{
		Webhook: config.Webhook{Name: "shop", URL: server.URL},
		cfg:     config.Config{Retention: time.Hour},
		store:   memory.New(nil),
		log:     slog.New(slog.DiscardHandler),
		client:  newClient(),
		started: time.Now(),
	}
	t.Cleanup(f.worker.client.CloseIdleConnections)
	f.check(f.worker.store.Subscribe(t.Context(), store.Subscription{Retention: time.Hour}))
	return f
}

func (f *fixture) check(err error) {
	f.t.Helper()
	if err != nil {
		f.t.Fatal(err)
	}
}

func (f *fixture) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	var posted event.Event
	if err := json.NewDecoder(r.Body).Decode(&posted); err != nil {
		f.t.Error(err)
	}
	f.mu.Lock()
	defer f.mu.Unlock()
	f.requests++
	status, isRefused := f.refusals[posted.Type]
	if !isRefused {
		f.accepted[posted.Type]++
		return
	}
	w.Header().Set("Retry-After", f.retryAfter)
	w.WriteHeader(status)
}

func (f *fixture) addEvents(eventType string, count int) {
	f.t.Helper()
	for range count {
		e := event.About(eventType, event.Recipient{Model: "order", Address: "ada@example.com"})
		f.check(f.worker.store.AddEvent(f.t.Context(), *e))
	}
}

// postDue posts all that is due, and returns the endpoint's health after that.
func (f *fixture) postDue() Health {
	f.t.Helper()
	f.check(f.worker.postDue(f.t.Context()))
	healths, err := Healths(f.t.Context(), f.worker.store, []config.Webhook{f.worker.Webhook})
	f.check(err)
	return healths[0]
}

// restart does what a reload does: it makes the worker forget every wait.
func (f *fixture) restart() { f.worker.started = time.Now() }

func TestRefusedEventsHoldUpNoOther(t *testing.T) {
	for _, refused := range []int{20, maxOwed + 200} {
		f := newFixture(t)
		f.refusals[bounced] = http.StatusBadRequest
		f.addEvents(bounced, refused)
		f.addEvents(complained, 1)
		health := f.postDue()
		if f.accepted[complained] != 1 || health.Backlog != int64(refused) {
			t.Errorf("behind %d refused events, it accepted %v, and its health is %+v", refused, f.accepted, health)
		}

		clear(f.refusals)
		f.restart()
		health = f.postDue()
		if f.accepted[bounced] != refused || f.accepted[complained] != 1 || health.Backlog != 0 || !health.Healthy {
			t.Errorf("once mended, it accepted %v of %d, and its health is %+v", f.accepted, refused, health)
		}
	}
}

func TestAnEndpointThatIsDownGetsOneEventUntilItsWaitIsOver(t *testing.T) {
	f := newFixture(t)
	f.refusals[bounced] = http.StatusInternalServerError
	f.addEvents(bounced, 50)
	f.postDue()
	health := f.postDue()
	if f.requests != 1 || health.Backlog != 50 || !strings.Contains(health.Problem, "500") {
		t.Errorf("after %d requests, its health is %+v", f.requests, health)
	}
}

func TestGoneStopsAnEndpointUntilARestart(t *testing.T) {
	f := newFixture(t)
	f.refusals[bounced] = http.StatusGone
	f.addEvents(bounced, 1)
	health := f.postDue()
	if !health.Gone || !health.RetryAt.IsZero() {
		t.Errorf("its health is %+v", health)
	}

	clear(f.refusals)
	f.addEvents(complained, 1)
	f.postDue()
	if f.requests != 1 {
		t.Errorf("it got %d requests", f.requests)
	}
	f.restart()
	f.postDue()
	if f.accepted[bounced] != 1 || f.accepted[complained] != 1 {
		t.Errorf("after a restart, it accepted %v", f.accepted)
	}
}

func TestRetryAfterIsHeededForUpToAnHour(t *testing.T) {
	inTwentyMinutes := time.Now().Add(20 * time.Minute).UTC().Format(http.TimeFormat)
	for retryAfter, want := range map[string]time.Duration{
		"1200":          20 * time.Minute,
		inTwentyMinutes: 20 * time.Minute,
		"86400":         time.Hour,
		"soon":          firstWait,
	} {
		f := newFixture(t)
		f.refusals[bounced] = http.StatusTooManyRequests
		f.retryAfter = retryAfter
		f.addEvents(bounced, 1)
		wait := time.Until(f.postDue().RetryAt)
		if (wait - want).Abs() > time.Minute {
			t.Errorf("after Retry-After: %s it waits for %v, want %v", retryAfter, wait, want)
		}
	}
}
