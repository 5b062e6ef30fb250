package upgrade

import (
	"log/slog"
	"strings"
	"testing"

	"github.com/mailpool/mailpool"
	_ "github.com/mailpool/mailpool/queue/postgres"
	_ "github.com/mailpool/mailpool/queue/sqlite"
	"github.com/mailpool/mailpool/test/internal/harness"
)

// These tests take the steps of an upgrade from the last release, as each kind of site does.

var quickRetry = config{models: []string{"order, retry: {attempts: 1000, backoff: 100ms, max_backoff: 100ms}"}}

func TestUpgradeOfAService(t *testing.T) {
	t.Parallel()
	onEachStore(t, func(t *testing.T, kind storeKind) {
		site := newSite(t, kind)
		workingServer := site.main
		site.useFaultyServer()
		site.configure(quickRetry)
		oldService := site.serve(format2.mailpool(t))
		request := object{"model": "order", "to": "sent@example.com", "key": "order-1"}
		sent := oldService.send(request)
		oldService.wantOutcome("sent", sent)
		waiting := oldService.send(object{"model": "order", "to": "defer.waiting@example.com"})

		// The new binary can check the config while the old one still runs.
		site.run(harness.Binary(t), "check")
		oldService.Stop()
		site.awaitNoSessions()
		site.main = workingServer
		site.configure(quickRetry)
		s := site.serve(harness.Binary(t))

		if s.send(request) != sent {
			t.Error("a key from before the upgrade gave a new id")
		}
		s.wantOutcome("sent", sent, waiting, s.send(object{"model": "order", "to": "new@example.com"}))
		if s.status(waiting).MaybeDuplicate {
			t.Error("a clean stop left mail in doubt")
		}
		s.Stop()
		site.wantOneMailEach("defer.waiting@example.com", "new@example.com")
	})
}

func TestUpgradeOfASiteWithOnlyCron(t *testing.T) {
	t.Parallel()
	onEachStore(t, func(t *testing.T, kind storeKind) {
		oldBinary := format2.mailpool(t)
		site := newSite(t, kind)
		workingServer := site.main
		site.useFaultyServer()
		site.configure(quickRetry)
		// One run gives up waiting for its mail, and another only queues.
		site.start(oldBinary, "send", "order", "--to", "defer.left@example.com", "--timeout", "2s").Wait()
		site.run(oldBinary, "send", "order", "--to", "enqueued@example.com", "--enqueue")
		left := site.queuedMail(oldBinary)
		if len(left) != 2 {
			t.Fatalf("the release left %d messages in the store, want 2", len(left))
		}
		site.awaitNoSessions()

		site.main = workingServer
		site.configure(quickRetry)
		site.run(harness.Binary(t), "send", "order", "--to", "new@example.com")
		site.wantOneMailEach("new@example.com")
		stillLeft := site.queuedMail(harness.Binary(t))
		for id, old := range left {
			got, found := stillLeft[id]
			if !found || got.Attempts != old.Attempts {
				t.Errorf("a plain send has touched the mail for %s", old.Recipients[0].Address)
			}
		}

		site.run(harness.Binary(t), "send", "--drain")
		site.wantOneMailEach("new@example.com", "defer.left@example.com", "enqueued@example.com")
	})
}

// queuedMail returns what a binary's "queue list" shows as queued, by id.
func (s *site) queuedMail(binary string) map[string]status {
	s.tb.Helper()
	statuses := map[string]status{}
	for line := range strings.Lines(s.run(binary, "queue", "list", "--state", "queued", "--json")) {
		queued := decode[status]([]byte(line))
		statuses[queued.ID] = queued
	}
	return statuses
}

func TestUpgradeOfAProgramThatOnlyEnqueues(t *testing.T) {
	t.Parallel()
	onEachStore(t, func(t *testing.T, kind storeKind) {
		site := newSite(t, kind)
		site.configure(orderOnly)
		enqueuer := site.start(format2.enqueuer(t))
		before := enqueuer.mustEnqueue("before@example.com")
		enqueuer.endInput()
		site.awaitNoSessions()

		// This is the same program, built with today's library. It starts before any service, so it must migrate.
		quiet := mailpool.WithLogger(slog.New(slog.DiscardHandler))
		m, err := mailpool.Open(site.path("mailpool.yaml"), mailpool.EnqueueOnly(), quiet)
		if err != nil {
			t.Fatal(err)
		}
		defer m.Close(t.Context())
		enqueue := func(to string) (id string) {
			id, err := m.Send(t.Context(), mailpool.Message{Model: "order", To: []string{to}, Key: to})
			if err != nil {
				t.Fatal(err)
			}
			return id
		}
		if enqueue("before@example.com") != before {
			t.Error("a key from before the upgrade gave a new id")
		}
		after := enqueue("after@example.com")
		site.wantOneMailEach()

		s := site.serve(harness.Binary(t))
		s.wantOutcome("sent", before, after, enqueue("beside@example.com"))
		s.Stop()
		site.wantOneMailEach("before@example.com", "after@example.com", "beside@example.com")
	})
}
