package upgrade

import (
	"fmt"
	"reflect"
	"strings"
	"testing"
	"time"

	"github.com/mailpool/mailpool/test/internal/harness"
)

func TestKilledMigrationLosesNothing(t *testing.T) {
	t.Parallel()
	onEachStore(t, func(t *testing.T, kind storeKind) {
		const sent, paused = 19_500, 500
		f := openGrownFixture(t, kind, sent, paused)

		if !f.killMigration(0) {
			t.Error(`the service came up, and was not killed on a line with "migrating"`)
		}
		// The first such line may come before any work, so later kills fall further in.
		for _, delay := range []time.Duration{30 * time.Millisecond, 150 * time.Millisecond} {
			f.killMigration(delay)
		}

		s := f.serve(harness.Binary(t))
		f.wantStatusesKept(s)
		f.wantCopiesKept(s, "sent", sent)
		f.wantCopiesKept(s, "paused", paused)

		s.do("POST /v1/models/held/resume", nil)
		harness.Eventually(t, "the paused mail to be sent", func() bool {
			return f.main.Count() > paused && len(s.list("model=held&state=sent")) == 1+paused
		})
		received := f.received()
		for i := 1; i <= paused; i++ {
			mails := received[fmt.Sprint("paused", i, "@example.com")]
			if len(mails) != 1 || !strings.Contains(mails[0].HTML, bodyFor("paused@example.com")) {
				t.Fatalf("copy %d of the paused mail arrived %d times, or without its body", i, len(mails))
			}
		}
	})
}

// killMigration starts a service, and kills it some time after it has logged that it is migrating.
// It reports whether that was before the service came up.
func (f *fixture) killMigration(delay time.Duration) (interrupted bool) {
	f.tb.Helper()
	s := f.startService(harness.Binary(f.tb))
	harness.Eventually(f.tb, "the migration to begin", func() bool {
		if s.Exited() {
			f.tb.Fatal("the service did not start")
		}
		return strings.Contains(s.log(), "migrating") || s.url() != ""
	})
	time.Sleep(delay) // this chooses where the kill falls, and any place must do
	s.Kill()
	return s.url() == ""
}

func (f *fixture) wantCopiesKept(s *service, name string, n int) {
	f.tb.Helper()
	found := map[string]status{}
	for _, text := range s.list("tag=tag-" + name) {
		got := decode[status](text)
		found[got.ID] = got
	}
	if len(found) != 1+n {
		f.tb.Fatalf("the store has %d of the message named %q and its copies, want %d", len(found), name, 1+n)
	}
	original := f.oldStatus(name)
	for i := 1; i <= n; i++ {
		want := copyOf(original, name, i)
		if !reflect.DeepEqual(want, found[want.ID]) {
			f.tb.Fatalf("copy %d of %q:\n got %+v\nwant %+v", i, name, found[want.ID], want)
		}
	}
}
