package feedback_test

import (
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/promhttp"
	standard "github.com/standard-webhooks/standard-webhooks/libraries/go"

	"github.com/mailpool/mailpool"
	"github.com/mailpool/mailpool/metrics"
)

const secret = "whsec_bWFpbHBvb2wgdGVzdCBrZXkgMTIzNDU2Nzg="

// An endpoint keeps the events that it has accepted, whose signatures it checks.
type endpoint struct {
	url      string
	requests atomic.Int32

	mu     sync.Mutex
	events []mailpool.Event
}

// listen starts an endpoint. answer gives the status for each event; if it is nil, every event is accepted.
func listen(t *testing.T, answer func(*http.Request, mailpool.Event) int) *endpoint {
	e := &endpoint{}
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		body, _ := io.ReadAll(r.Body)
		err := must(standard.NewWebhook(secret)).Verify(body, r.Header)
		if err != nil || r.URL.Path != "/" {
			t.Errorf("%s: %v", r.URL, err)
			return
		}
		event := decode[mailpool.Event](string(body))
		status := 204
		e.requests.Add(1)
		if answer != nil {
			status = answer(r, event)
		}
		e.mu.Lock()
		defer e.mu.Unlock()
		w.Header().Set("Location", "/elsewhere")
		if status == 204 && event.ID == r.Header.Get("Webhook-Id") {
			e.events = append(e.events, event)
		}
		w.WriteHeader(status)
	}))
	t.Cleanup(server.Close)
	e.url = server.URL
	return e
}

// as returns the endpoint as an item of the config's webhooks. more has further keys.
func (e *endpoint) as(name, more string) string {
	return fmt.Sprintf("  - {name: %s, url: %q, secret: %s, %s}\n", name, e.url, secret, more)
}

func (e *endpoint) types() (types []string) {
	e.mu.Lock()
	defer e.mu.Unlock()
	for _, event := range e.events {
		types = append(types, event.Type)
	}
	slices.Sort(types)
	return types
}

func (s *service) hears(e *endpoint, n int) {
	s.Helper()
	s.until(fmt.Sprint(n, " events"), func() bool { return len(e.types()) >= n })
}

func (s *service) webhook(i int) mailpool.WebhookStats { return must(s.Stats(s.Context())).Webhooks[i] }

func TestABadEndpointDelaysNoMailAndNoOther(t *testing.T) {
	onEveryStore(t, func(t *testing.T, store string) {
		var mended atomic.Bool
		all := listen(t, nil)
		failures := listen(t, nil)
		hung := listen(t, func(r *http.Request, _ mailpool.Event) int {
			<-r.Context().Done()
			return 500
		})
		moved := listen(t, func(*http.Request, mailpool.Event) int {
			if mended.Load() {
				return 204
			}
			return 307
		})
		webhooks := moved.as("moved", "") + hung.as("hung", "") + all.as("all", "") +
			failures.as("failures", "events: [message.failed, recipient.*], models: [order]")
		s := start(t, store, "webhooks:\n"+webhooks)
		for range 40 {
			s.mail("order", ada)
		}
		s.mail("order", dead)
		s.mail("code", "full@example.com")
		s.hears(all, 43)
		s.hears(failures, 2)
		s.until("its health", func() bool { return !s.webhook(0).Healthy })
		health := s.webhook(0)
		if !strings.Contains(health.Problem, "redirect") || health.Backlog != 43 || moved.requests.Load() > 5 {
			t.Errorf("after %d requests: %+v", moved.requests.Load(), health)
		}
		mended.Store(true)
		s.hears(moved, 43)
		s.until("its recovery", func() bool { return s.webhook(0).Healthy })
		got := strings.Join(failures.types(), " ")
		if got != "message.failed recipient.bounced" || len(all.types()) != 43 {
			t.Errorf("one heard %s, and the other %d", got, len(all.types()))
		}
	})
}

func TestAReloadRestartsAnEndpointThatWasGone(t *testing.T) {
	t.Parallel()
	var status atomic.Int32
	status.Store(410)
	e := listen(t, func(*http.Request, mailpool.Event) int { return int(status.Load()) })
	s := start(t, "memory", "webhooks:\n"+e.as("a", ""))
	s.mail("code", ada)
	s.until("its health", func() bool { return !s.webhook(0).Healthy })
	status.Store(204)
	s.reconfigure(func(*mailpool.Config) {})
	s.hears(e, 1)
}

func TestMetrics(t *testing.T) {
	t.Parallel()
	e := listen(t, func(*http.Request, mailpool.Event) int { return 500 })
	s := start(t, "memory", "webhooks:\n"+e.as("a", ""))
	collector := metrics.New()
	collector.Watch(s.Mailer)
	s.mail("order", ada)
	s.mail("order", dead)
	s.until("the failure", func() bool { return !s.webhook(0).Healthy })
	registry := prometheus.NewPedanticRegistry()
	scrape := httptest.NewRecorder()
	registry.MustRegister(collector)
	promhttp.HandlerFor(registry, promhttp.HandlerOpts{}).
		ServeHTTP(scrape, httptest.NewRequest(http.MethodGet, "/", nil))
	for _, want := range []string{
		`bounce_ratio{model="order"} 0.5`,
		`complaint_ratio{model="order"} 0`,
		`webhook_up{webhook="a"} 0`,
		`webhook_backlog{webhook="a"} 3`,
	} {
		if !strings.Contains(scrape.Body.String(), want+"\n") {
			t.Errorf("there is no %s in\n%s", want, scrape.Body)
		}
	}
}

func TestCloseTellsTheWebhooks(t *testing.T) {
	onEveryStore(t, func(t *testing.T, store string) {
		e := listen(t, nil)
		s := start(t, store, "webhooks:\n"+e.as("a", ""))
		s.mail("code", ada)
		must(0, s.Close(t.Context()))
		if len(e.types()) != 1 {
			t.Errorf("it heard %v", e.types())
		}
	})
}

func TestNodesPostEachEventOnce(t *testing.T) {
	onEveryStore(t, func(t *testing.T, store string) {
		e := listen(t, nil)
		nodes := []*service{start(t, store, "webhooks:\n"+e.as("a", "")), start(t, store, "webhooks:\n"+e.as("a", ""))}
		for i := range 60 {
			nodes[i%2].mail("code", ada)
		}
		nodes[0].hears(e, 60)
		for _, node := range nodes {
			must(0, node.Close(t.Context()))
		}
		if n := len(e.types()); n != 60 {
			t.Errorf("it heard %d", n)
		}
	})
}

func TestTheCursor(t *testing.T) {
	type page struct {
		Events []mailpool.Event
		Next   string
	}
	onEveryStore(t, func(t *testing.T, store string) {
		s := start(t, store, "")
		read := func(query string) page { return decode[page](s.do(200, shop, "GET /v1/events?"+query, "")) }
		first := read("").Next
		var want []string
		for range 3 {
			s.mail("code", ada)
			tagged := s.deliver(mailpool.Message{Model: "order", To: []string{ada}, Tags: []string{"t"}})
			want = append(want, tagged.ID+"t")
		}
		var got []string
		p := read("limit=2&cursor=" + first)
		for ; len(p.Events) > 0; p = read("limit=2&cursor=" + p.Next) {
			for _, e := range p.Events {
				status := decode[mailpool.Status](string(e.Data))
				got = append(got, status.ID+status.Tags[0])
			}
		}
		if !slices.Equal(got, want) {
			t.Errorf("it read %v, want %v", got, want)
		}
		s.do(422, shop, "GET /v1/events?cursor=x", "")
		s.do(410, shop, "GET /v1/events?cursor=other.1", "")

		s.reconfigure(func(c *mailpool.Config) { c.Retention = time.Millisecond })
		s.until("retention", func() bool {
			_, _, err := s.Events(t.Context(), first)
			return errors.Is(err, mailpool.ErrCursorExpired)
		})
		read("cursor=" + p.Next) // it has missed nothing
		s.reconfigure(func(c *mailpool.Config) { c.Events = false })
		s.do(404, shop, "GET /v1/events", "")
	})
}

func TestAServersHealthHasEvents(t *testing.T) {
	t.Parallel()
	s := start(t, "memory", "")
	s.reconfigure(func(c *mailpool.Config) { c.Servers[0].Security = "starttls" }) // which it does not offer
	must(s.SendFixed(t.Context(), "code", ada))
	s.until("the outage", func() bool { return len(s.eventsOf("server.unhealthy")) == 1 })
	s.reconfigure(func(c *mailpool.Config) { c.Servers[0].Security = "none" })
	s.until("the recovery", func() bool { return len(s.eventsOf("server.healthy")) == 1 })
}
