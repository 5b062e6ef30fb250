package crash

import (
	"fmt"
	"net/http"
	"strings"
	"testing"
	"time"

	"github.com/mailpool/mailpool/internal/inbox"
)

// BenchmarkPublishing reports the longest that any of three services sent an old subject after a publication.
func BenchmarkPublishing(b *testing.B) {
	for kind, newStore := range durableStores {
		b.Run(kind, func(b *testing.B) {
			config := writeConfig(b, newStore(b), startInbox(b, inbox.Options{Keep: -1}), "news")
			services := []*service{serve(b, config), serve(b, config), serve(b, config)}
			var slowest time.Duration
			for base := 0; b.Loop(); base++ {
				subject, began := fmt.Sprint("Version ", base+1), time.Now()
				body := fmt.Sprintf(`{"base": %d, "changes": {"model:news:subject": %q}}`, base, subject)
				answer, err := http.Post(services[base%3].url+"/v1/content", "application/json", strings.NewReader(body))
				must(0, err)
				if answer.Body.Close(); answer.StatusCode != http.StatusCreated {
					b.Fatal(answer.Status)
				}
				for _, s := range services {
					eventually(b, "the new subject", func() bool {
						return s.status(s.send(message{Model: "news", To: address(base)})).Subject == subject
					})
				}
				slowest = max(slowest, time.Since(began))
			}
			b.ReportMetric(slowest.Seconds(), "slowest-s")
		})
	}
}
