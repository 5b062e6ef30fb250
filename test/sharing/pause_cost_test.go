package sharing

import (
	"testing"
	"time"

	"github.com/jackc/pgx/v5"

	"github.com/mailpool/mailpool"
	"github.com/mailpool/mailpool/internal/testenv/pgtest"
	"github.com/mailpool/mailpool/test/internal/harness"
)

func TestABatchThatWaitsMakesFewTransactions(t *testing.T) {
	t.Parallel()
	store := pgtest.URL(t)
	server := startSMTPServer(t)
	path := config{store: store, server: server, models: []string{"news"}}.write(t)
	harness.Run(t, "pause", "news", "-c", path)
	service := harness.Serve(t, path)
	recipients := customers(300)
	batch := harness.Start(t, "send", "news", "-c", path, "--batch", writeBatch(t, recipients))
	harness.Eventually(t, "the batch to queue its rows", func() bool {
		var stats mailpool.Stats
		service.Get("/v1/stats", &stats)
		return stats.Models[0].Queued == len(recipients)
	})

	// PostgreSQL may count a transaction ten seconds late, so the first measurements can include the queueing.
	const mostPerSecond, measurements = 40, 4
	var rate float64
	for range measurements {
		rate = transactionsPerSecond(t, store)
		if rate < mostPerSecond {
			break
		}
	}
	t.Logf("%.0f transactions a second", rate)
	if rate >= mostPerSecond {
		t.Errorf("the service and the batch make %.0f transactions a second, want under %d", rate, mostPerSecond)
	}

	harness.Run(t, "resume", "news", "-c", path)
	batch.AwaitSuccess()
	server.wantDeliveredTo(recipients...)
}

// transactionsPerSecond measures the load on a database over five seconds.
func transactionsPerSecond(t *testing.T, store string) float64 {
	t.Helper()
	conn, err := pgx.Connect(t.Context(), store)
	harness.Check(t, err)
	defer conn.Close(t.Context())
	count := func() (transactions int64) {
		const query = "SELECT xact_commit + xact_rollback FROM pg_stat_database WHERE datname = current_database()"
		harness.Check(t, conn.QueryRow(t.Context(), query).Scan(&transactions))
		return transactions
	}

	began := time.Now()
	before := count()
	time.Sleep(5 * time.Second)
	return float64(count()-before) / time.Since(began).Seconds()
}

// BenchmarkNextMailAfterABulkCancel cancels 100,000 messages under a pause, and reports how long
// the model's next mail takes from the resume. Run it with -benchtime 1x.
func BenchmarkNextMailAfterABulkCancel(b *testing.B) {
	const cancelled = 100_000
	for kind, newStore := range harness.DurableStores {
		b.Run(kind, func(b *testing.B) {
			server := startSMTPServer(b)
			path := config{store: newStore(b), server: server, models: []string{"news, queue: 0"}}.write(b)
			service := harness.Serve(b, path)
			operator := startOperator(b, path)
			var waited time.Duration
			for b.Loop() {
				harness.Run(b, "pause", "news", "-c", path)
				harness.Run(b, "send", "news", "-c", path, "--batch", writeBatch(b, customers(cancelled)), "--enqueue")
				harness.Run(b, "queue", "cancel", "-c", path, "--model", "news", "--yes")

				began := time.Now()
				harness.Check(b, operator.Resume(b.Context(), "news"))
				service.AwaitSent(service.Send(harness.Message{Model: "news", To: tester}))
				waited += time.Since(began)
			}
			if server.Count() != b.N {
				b.Errorf("%d mails arrived, want %d", server.Count(), b.N)
			}
			b.ReportMetric(waited.Seconds()/float64(b.N), "wait-s")
			b.ReportMetric(0, "ns/op") // that would be mostly the time to queue and cancel
		})
	}
}
