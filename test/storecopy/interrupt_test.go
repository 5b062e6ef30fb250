package storecopy

import (
	"strings"
	"testing"

	"github.com/mailpool/mailpool/internal/store"
	"github.com/mailpool/mailpool/internal/store/storetest"
	"github.com/mailpool/mailpool/test/internal/harness"
)

const unfinished = "a copy into it did not finish"

func wantUnfinished(t *testing.T, address string) {
	t.Helper()
	s, err := store.Open(t.Context(), address, storetest.Quiet)
	if err == nil {
		s.Close()
	}
	wantError(t, err, unfinished)
}

func TestAKilledCopyIsNoStoreAndCanBeRunAgain(t *testing.T) {
	harness.OnEachStore(t, func(t *testing.T, to string) {
		from := harness.NewSQLite(t)
		fillWithMany(t, from, 15_000)
		for _, end := range []func(*harness.Process){(*harness.Process).Stop, (*harness.Process).Kill} {
			p := harness.Start(t, "store", "copy", from, to)
			harness.Eventually(t, "the messages to be written", func() bool {
				return p.Exited() || strings.Contains(p.Stderr(), "copying progress")
			})
			end(p)
			if p.Wait() == 0 {
				t.Fatal("the copy finished before it could be ended")
			}
			// PostgreSQL needs a moment to notice the kill, and until then says that the copy is running.
			var service *harness.Process
			harness.Eventually(t, "the copy's lock to be freed", func() bool {
				service = harness.Start(t, "serve", "--listen", "127.0.0.1:0", "-c", writeConfig(t, to))
				service.Wait()
				return !strings.Contains(service.Stderr(), "is using it")
			})
			if !strings.Contains(service.Stderr(), unfinished) {
				t.Errorf("a service on the target said %q", service.Stderr())
			}
			wantRefusal(t, to, harness.NewSQLite(t), "the source", unfinished)
		}

		p := harness.Run(t, "store", "copy", from, to)
		if p.Stdout() != "copied 15000 messages, 0 suppressions and 12000 events\n" {
			t.Errorf("it printed %q", p.Stdout())
		}
		wantSameAnswers(t, answersOf(t, from), answersOf(t, to))
	})
}
