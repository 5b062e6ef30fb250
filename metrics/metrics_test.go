package metrics_test

import (
	"net/http"
	"net/http/httptest"
	"regexp"
	"strings"
	"testing"
	"time"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/promhttp"
	"go.uber.org/goleak"

	"github.com/mailpool/mailpool"
	"github.com/mailpool/mailpool/mailpooltest"
	"github.com/mailpool/mailpool/metrics"
)

func TestMain(m *testing.M) { goleak.VerifyTestMain(m) }

func TestScrape(t *testing.T) {
	collector := metrics.New()
	m, inbox := mailpooltest.Open(t, "../testdata/mailpool.xml", mailpool.OnResult(collector.Observe))
	collector.Watch(m)
	inbox.Refuse("bad@example.com", "550 no such user")
	send := func(to string, at time.Time) {
		if _, err := m.Send(t.Context(), mailpool.Message{Model: "closed", To: []string{to}, SendAt: at}); err != nil {
			t.Fatal(err)
		}
	}
	send("ada@example.com", time.Time{})
	send("bad@example.com", time.Time{})
	if err := m.Flush(t.Context()); err != nil {
		t.Fatal(err)
	}
	send("later@example.com", time.Now().Add(time.Hour))
	// An hour spent waiting for its send_at is no delay.
	now := time.Now()
	collector.Observe(mailpool.Status{Model: "welcome", Server: "main", State: mailpool.StateSent,
		QueuedAt: now.Add(-time.Hour), SendAt: now.Add(-2 * time.Second), FinishedAt: now})

	registry := prometheus.NewPedanticRegistry()
	registry.MustRegister(collector)
	scrape := httptest.NewRecorder()
	promhttp.HandlerFor(registry, promhttp.HandlerOpts{}).
		ServeHTTP(scrape, httptest.NewRequest(http.MethodGet, "/metrics", nil))
	for _, want := range []string{
		`mailpool_store_up 1`,
		`mailpool_queue_depth{model="closed",state="queued"} 1`,
		`mailpool_queue_oldest_age_seconds{model="closed"} 0`,
		`mailpool_messages_total{model="closed",state="sent"} 1`,
		`mailpool_messages_total{model="closed",state="failed"} 1`,
		`mailpool_messages_total{model="alert",state="sent"} 0`,
		`mailpool_delivery_seconds_count{model="closed",server="main"} 1`,
		`mailpool_delivery_seconds_sum{model="welcome",server="main"} 2`,
		`mailpool_server_health{health="ok",server="main"} 1`,
		`mailpool_server_health{health="down",server="main"} 0`,
	} {
		if !strings.Contains(scrape.Body.String(), want+"\n") {
			t.Fatalf("no %s in:\n%s", want, scrape.Body)
		}
	}
}

func TestRetriesAndOutages(t *testing.T) {
	collector := metrics.New()
	m, inbox := mailpooltest.Open(t, "../testdata/mailpool.xml")
	collector.Watch(m)
	registry := prometheus.NewPedanticRegistry()
	registry.MustRegister(collector)
	handler := promhttp.HandlerFor(registry, promhttp.HandlerOpts{})
	// Nothing announces a state that is not final, so it is scraped until it shows.
	sendAndAwait := func(to string, patterns ...string) {
		t.Helper()
		if _, err := m.SendFixed(t.Context(), "closed", to); err != nil {
			t.Fatal(err)
		}
		deadline := time.Now().Add(30 * time.Second)
		for len(patterns) > 0 {
			scrape := httptest.NewRecorder()
			handler.ServeHTTP(scrape, httptest.NewRequest(http.MethodGet, "/metrics", nil))
			if regexp.MustCompile(patterns[0]).Match(scrape.Body.Bytes()) {
				patterns = patterns[1:]
				continue
			}
			time.Sleep(time.Millisecond)
			if time.Now().After(deadline) {
				t.Fatalf("no %s in:\n%s", patterns[0], scrape.Body)
			}
		}
	}
	inbox.Refuse("full@example.com", "452 4.2.2 mailbox is full")
	sendAndAwait("full@example.com",
		`retries_total{model="closed"} [1-9]`,
		`queue_oldest_age_seconds{model="closed"} [0-9.]*[1-9]`,
		`server_connections{server="main"} 1`)
	inbox.Intercept(func(mailpooltest.Step) mailpooltest.Fault { return mailpooltest.Fault{HangUp: true} })
	sendAndAwait("ada@example.com",
		`server_health{health="down",server="main"} 1`,
		`queue_depth{model="closed",state="queued"} 2`)
}
