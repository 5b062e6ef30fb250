package upgrade

import (
	"strings"
	"testing"

	"github.com/mailpool/mailpool/test/internal/harness"
)

// otherKind is where these tests copy a store to.
var otherKind = map[storeKind]storeKind{sqlite: postgres, postgres: sqlite}

func TestAServiceGoesOnInACopyOfAKilledServicesStore(t *testing.T) {
	t.Parallel()
	for name, want := range map[string]func(*testing.T, *fixture, *service){
		"mail":    wantWaitingMailSentOnce,
		"events":  wantEventsToGoOn,
		"webhook": wantWebhookToGetWhatItWasOwed,
	} {
		inParallel(t, name, func(t *testing.T) {
			onEachStore(t, func(t *testing.T, kind storeKind) {
				f := openServiceFixture(t, format2, kind)
				f.run(harness.Binary(t), "pause", "held") // which migrates the store, and delivers nothing
				f.kind = otherKind[kind]
				to := harness.DurableStores[string(f.kind)](t)
				f.run(harness.Binary(t), "store", "copy", f.store, to)
				f.store = to
				f.configure(f.serviceConfig())
				want(t, f, f.serve(harness.Binary(t)))
			})
		})
	}
}

func TestCopyRefusesAnOlderFormatAndMigratesNothing(t *testing.T) {
	t.Parallel()
	onEachFormatAndStore(t, releases, func(t *testing.T, old release, kind storeKind) {
		f := openServiceFixture(t, old, kind)
		current := newSite(t, otherKind[kind])
		current.configure(orderOnly)
		current.run(harness.Binary(t), "pause", "order")
		currentStore := strings.Replace(current.store, "sqlite:mail.db", "sqlite:"+current.path("mail.db"), 1)

		for words, stores := range map[string][]string{
			"does not migrate it":     {f.store, harness.NewSQLite(t)},
			"holds a store of format": {currentStore, f.store},
		} {
			p := f.start(harness.Binary(t), "store", "copy", stores[0], stores[1])
			if p.Wait() != 2 || !strings.Contains(p.log(), words) {
				t.Errorf("it said %q, want %q", p.log(), words)
			}
		}
		// Format 3 has no column entry, so this fails if the store was migrated.
		query := "SELECT entry FROM message"
		if kind == postgres {
			query = "SELECT entry FROM mailpool.message"
		}
		f.execute(query)
	})
}
