package upgrade

import (
	"fmt"
	"regexp"
	"runtime"
	"strings"
	"testing"

	"github.com/mailpool/mailpool/test/internal/harness"
)

var orderOnly = config{models: []string{"order"}}

// wantRefusalToMigrate checks that today's service does not start beside an old process.
func (s *site) wantRefusalToMigrate(old *process) {
	s.tb.Helper()
	refused := s.startService(harness.Binary(s.tb))
	if refused.comesUp() {
		s.tb.Fatal("the service started while an older mailpool was using its store")
	}
	if refused.Wait() == 0 || !strings.Contains(refused.log(), "older mailpool") {
		s.tb.Errorf("the service exited with %d, and said:\n%s", refused.Wait(), refused.log())
	}
	pid := regexp.MustCompile(fmt.Sprintf(`\b%d\b`, old.PID()))
	if s.kind == sqlite && runtime.GOOS == "linux" && !pid.MatchString(refused.log()) {
		s.tb.Errorf("the service does not name the process %d:\n%s", old.PID(), refused.log())
	}
}

func TestNoMigrationWhileAnOldServiceRuns(t *testing.T) {
	t.Parallel()
	onEachFormatAndStore(t, releases, func(t *testing.T, old release, kind storeKind) {
		site := newSite(t, kind)
		site.configure(orderOnly)
		oldService := site.serve(old.mailpool(t))
		site.wantRefusalToMigrate(oldService.process)

		// The refusal has not harmed the old service.
		id := oldService.send(object{"model": "order", "to": "ada@example.com"})
		oldService.wantOutcome("sent", id)
		oldService.Stop()
		site.awaitNoSessions()

		site.serve(harness.Binary(t)).wantOutcome("sent", id)
		site.wantOneMailEach("ada@example.com")
	})
}

// enqueue has a running enqueuer queue a mail. It returns the id, or else the error.
func (p *process) enqueue(to string) (id, failure string) {
	p.tb.Helper()
	earlier := p.Stdout()
	must(fmt.Fprintln(p.stdin, to))
	harness.Eventually(p.tb, "the enqueuer's answer", func() bool {
		if p.Exited() {
			p.tb.Fatal("the enqueuer has ended")
		}
		return strings.HasSuffix(p.Stdout()[len(earlier):], "\n")
	})
	answer := strings.TrimSpace(p.Stdout()[len(earlier):])
	id, wasQueued := strings.CutPrefix(answer, "queued ")
	if !wasQueued {
		return "", answer
	}
	return id, ""
}

func (p *process) mustEnqueue(to string) (id string) {
	p.tb.Helper()
	id, failure := p.enqueue(to)
	if id == "" {
		p.tb.Fatalf("queueing for %s: %s", to, failure)
	}
	return id
}

// endInput has an enqueuer close its mailer and exit.
func (p *process) endInput() {
	p.tb.Helper()
	check(p.stdin.Close())
	p.Wait()
}

// A process that only enqueues holds no lock on a SQLite store, so a migration cannot see it.
// Format 1 had no such processes.
func TestOldEnqueuerOnSQLiteGetsNoIDAfterAMigration(t *testing.T) {
	t.Parallel()
	site := newSite(t, sqlite)
	site.configure(orderOnly)
	enqueuer := site.start(format2.enqueuer(t))
	before := enqueuer.mustEnqueue("before@example.com")

	s := site.serve(harness.Binary(t))
	// The second repeats a key, which takes no write to answer. The third shows that a failure changes nothing.
	for _, to := range []string{"after@example.com", "before@example.com", "later@example.com"} {
		id, _ := enqueuer.enqueue(to)
		if id != "" {
			t.Errorf("after the migration, a send to %s returned the id %s", to, id)
		}
	}
	enqueuer.endInput()

	s.wantOutcome("sent", before, s.send(object{"model": "order", "to": "new@example.com"}))
	stored := s.list("")
	if len(stored) != 2 {
		t.Errorf("the store has %d messages, want 2", len(stored))
	}
}

func TestNoMigrationWhileAnOldEnqueuerIsOnPostgreSQL(t *testing.T) {
	t.Parallel()
	site := newSite(t, postgres)
	site.configure(orderOnly)
	enqueuer := site.start(format2.enqueuer(t))
	before := enqueuer.mustEnqueue("before@example.com")

	site.wantRefusalToMigrate(enqueuer)
	after := enqueuer.mustEnqueue("after@example.com")
	enqueuer.endInput()
	site.awaitNoSessions()

	site.serve(harness.Binary(t)).wantOutcome("sent", before, after)
	site.wantOneMailEach("before@example.com", "after@example.com")
}
