package crash

import (
	"encoding/json"
	"fmt"
	"math/rand/v2"
	"net/http"
	"net/http/httptest"
	"os"
	"os/exec"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/mailpool/mailpool/internal/inbox"
	"github.com/mailpool/mailpool/test/internal/harness"
)

func addToConfig(path, text string) {
	check(os.WriteFile(path, append(must(os.ReadFile(path)), text...), 0o600))
}

// addWebhook gives a config an endpoint, which tells of each outcome by its message's id.
func addWebhook(tb testing.TB, config string, heard func(id string)) {
	hook := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		var e struct{ Data struct{ ID string } }
		if err := json.NewDecoder(r.Body).Decode(&e); err != nil { // a kill has cut it short
			w.WriteHeader(http.StatusBadRequest)
			return
		}
		heard(e.Data.ID)
	}))
	tb.Cleanup(hook.Close)
	addToConfig(config, fmt.Sprintf("webhooks: [{name: a, url: %q, secret: whsec_c2VjcmV0}]\n", hook.URL))
}

func TestEveryOutcomeReachesTheWebhookThroughKills(t *testing.T) {
	harness.OnEachStore(t, func(t *testing.T, store string) {
		config := writeConfig(t, store, startInbox(t, inbox.Options{Keep: -1}), "news")
		var owed, heard sync.Map
		var posts atomic.Int64
		addWebhook(t, config, func(id string) {
			heard.Store(id, true)
			posts.Add(1)
		})
		random := rand.New(rand.NewPCG(16, 16))
		for round := range kills {
			s := harness.Serve(t, config)
			var client sync.WaitGroup
			var accepted atomic.Int64
			client.Go(func() {
				for {
					a, err := s.Post(harness.Message{Model: "news", To: address(round)})
					if err != nil {
						return
					}
					owed.Store(a.ID, true)
					accepted.Add(1)
				}
			})
			// Even rounds kill the service while it takes mail, and odd ones while it posts events.
			progress := &accepted
			if round%2 == 1 {
				progress = &posts
			}
			goal := progress.Load() + 1 + random.Int64N(30)
			harness.Eventually(t, "some progress", func() bool { return progress.Load() >= goal })
			s.Kill()
			client.Wait()
		}
		harness.Serve(t, config)
		for id := range owed.Range {
			harness.Eventually(t, "the event of "+id.(string), func() bool {
				_, ok := heard.Load(id)
				return ok
			})
		}
	})
}

// BenchmarkFeedback reports a batch's rate on SQLite with a million suppressions and
// a webhook, as a share of its rate without them. The time runs until the last event is posted.
func BenchmarkFeedback(b *testing.B) {
	const suppressions, mails = 1_000_000, 10_000
	run := func(args ...string) time.Duration {
		began := time.Now()
		output, err := exec.Command(harness.Binary(b), args...).CombinedOutput()
		if err != nil {
			b.Fatalf("%v: %s", err, output)
		}
		return time.Since(began)
	}
	in := startInbox(b, inbox.Options{Keep: -1})
	batch := writeAddresses(b, "user%d@example.com", mails)
	plain := writeConfig(b, harness.NewSQLite(b), in, "news")
	full := writeConfig(b, harness.NewSQLite(b), in, "news, suppress: true")
	var heard atomic.Int64
	addWebhook(b, full, func(string) { heard.Add(1) })
	run("suppress", "import", writeAddresses(b, "user%d@example.org", suppressions), "-c", full)
	var without, with time.Duration
	for b.Loop() {
		without += run("send", "news", "--batch", batch, "--again", "-c", plain)
		with += run("send", "news", "--batch", batch, "--again", "--drain", "-c", full)
		n := heard.Swap(0)
		if n != mails {
			b.Fatalf("the webhook heard of %d", n)
		}
	}
	b.ReportMetric(float64(without)/float64(with), "share")
}
