package upgrade

import (
	"flag"
	"strings"
	"testing"
	"time"

	"github.com/mailpool/mailpool/test/internal/harness"
)

var messagesToMigrate = flag.Int("messages", 1_000_000, "how many messages BenchmarkMigration stores")

// BenchmarkMigration reports how long a service takes to come up on a large store of format 2, and the most memory
// that it has had by then. That does not count the PostgreSQL server's, and is known only on Linux.
//
//	PGTEST_FSYNC=1 go test ./test/upgrade -run '^$' -bench Migration -benchtime 1x -timeout 1h
func BenchmarkMigration(b *testing.B) {
	for _, kind := range durableStores {
		b.Run(string(kind), func(b *testing.B) {
			binary := harness.Binary(b)
			paused := *messagesToMigrate / 5
			var seconds, peakMB float64
			for range b.N {
				f := openGrownFixture(b, kind, *messagesToMigrate-paused, paused)

				start := time.Now()
				s := f.startService(binary)
				for s.url() == "" { // with no deadline but the benchmark's own
					if s.Exited() {
						b.Fatal("the service did not start")
					}
					time.Sleep(10 * time.Millisecond)
				}
				seconds += time.Since(start).Seconds()
				peakMB = max(peakMB, s.PeakMB())

				b.Logf("%d lines of the log show the migration's progress", strings.Count(s.log(), "migrating"))
				last := copyOf(f.oldStatus("paused"), "paused", paused)
				if !s.has(last.ID) {
					b.Error("the last message is gone")
				}
				s.Kill()
			}
			b.ReportMetric(0, "ns/op") // most of which would be the time to fill the store
			b.ReportMetric(seconds/float64(b.N), "seconds")
			b.ReportMetric(peakMB, "peak-MB")
		})
	}
}
