package crash

import (
	"fmt"
	"net/http"
	"strings"
	"testing"
	"time"

	"github.com/mailpool/mailpool/internal/inbox"
	"github.com/mailpool/mailpool/test/internal/harness"
)

// BenchmarkPublishing reports the longest that any of three services sent an old subject after a publication.
func BenchmarkPublishing(b *testing.B) {
	for kind, newStore := range harness.DurableStores {
		b.Run(kind, func(b *testing.B) {
			config := writeConfig(b, newStore(b), startInbox(b, inbox.Options{Keep: -1}), "news")
			services := []*harness.Service{harness.Serve(b, config), harness.Serve(b, config), harness.Serve(b, config)}
			var slowest time.Duration
			for base := 0; b.Loop(); base++ {
				subject := fmt.Sprint("Version ", base+1)
				began := time.Now()
				body := fmt.Sprintf(`{"base": %d, "changes": {"model:news:subject": %q}}`, base, subject)
				url := services[base%3].URL + "/v1/content"
				answer, err := http.Post(url, "application/json", strings.NewReader(body))
				check(err)
				answer.Body.Close()
				if answer.StatusCode != http.StatusCreated {
					b.Fatal(answer.Status)
				}
				for _, s := range services {
					harness.Eventually(b, "the new subject", func() bool {
						return s.Status(s.Send(harness.Message{Model: "news", To: address(base)})).Subject == subject
					})
				}
				slowest = max(slowest, time.Since(began))
			}
			b.ReportMetric(slowest.Seconds(), "slowest-s")
		})
	}
}
