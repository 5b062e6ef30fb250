package upgrade

import (
	"net/http"
	"testing"

	"github.com/mailpool/mailpool/test/internal/harness"
)

// The old formats did not store a retention with each message. Such mail gets that of the first service with its model.
func TestOldMailGetsTheRetentionOfTheFirstServiceWithItsModel(t *testing.T) {
	t.Parallel()
	onEachFormatAndStore(t, releases, func(t *testing.T, old release, kind storeKind) {
		f := openServiceFixture(t, old, kind)
		// All of these are older than the short retention, and no webhook is owed their events.
		const short = "1s"
		ofOrder := []string{"sent", "failed", "partial", "cancelled"}
		const ofBrief = "expired"

		// Each config keeps the fixture's webhook, since an event that it is owed may put off pruning.
		configure := func(retention string, models ...string) {
			f.configure(config{retention: retention, models: models, more: f.serviceConfig().more})
		}
		wantKept := func(s *service, after string, names ...string) {
			t.Helper()
			for _, name := range names {
				if !s.has(f.IDs[name]) {
					t.Errorf("the message named %q is gone after %s", name, after)
				}
			}
		}

		configure(short, "order", "brief")
		f.run(harness.Binary(t), "send", "order", "--to", "command@example.com")

		configure(short, "other")
		s := f.serve(harness.Binary(t))
		s.awaitPruning("other")
		wantKept(s, "a command and a service with other models", append(ofOrder, ofBrief)...)
		s.Stop()

		configure(forever, "order")
		s = f.serve(harness.Binary(t))
		s.wantOutcome("sent", f.IDs["deferred"])
		s.Stop()

		// This is the second service with the model order, and the first with brief.
		configure(short, "order", "brief")
		s = f.serve(harness.Binary(t))
		harness.Eventually(t, "old mail to get a short retention", func() bool { return !s.has(f.IDs[ofBrief]) })
		s.awaitPruning("order")
		wantKept(s, "the second service with its model", ofOrder...)
	})
}

func (s *service) has(id string) bool {
	s.tb.Helper()
	code, answer := s.try("GET /v1/messages/"+id, nil)
	if code != http.StatusOK && code != http.StatusNotFound {
		s.tb.Fatalf("the status of %s: %d %s", id, code, answer)
	}
	return code == http.StatusOK
}

// awaitPruning shows that a service with a short retention has pruned, by sending a mail and seeing its status go.
func (s *service) awaitPruning(model string) {
	s.tb.Helper()
	id := s.send(object{"model": model, "to": "pruned@example.com"})
	harness.Eventually(s.tb, "the service to prune its own mail", func() bool { return !s.has(id) })
}
