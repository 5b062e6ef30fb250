package crash

import (
	"flag"
	"log/slog"
	"os"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/mailpool/mailpool"
	"github.com/mailpool/mailpool/internal/inbox"
	"github.com/mailpool/mailpool/internal/testenv/pgtest"
	_ "github.com/mailpool/mailpool/queue/postgres"
	_ "github.com/mailpool/mailpool/queue/sqlite"
	"github.com/mailpool/mailpool/test/internal/harness"
)

var backlog = flag.Int("backlog", 1_000_000, "the larger backlog of BenchmarkBacklog")

var quiet = slog.New(slog.DiscardHandler)

func open(b *testing.B, config string) *mailpool.Mailer {
	return must(mailpool.Open(config, mailpool.WithLogger(quiet)))
}

// enqueue sends n mails of 1 KB from 64 callers.
func enqueue(b *testing.B, m *mailpool.Mailer, n int, to func(int) string) {
	content := "<p>" + strings.Repeat("Hello. ", 145) + "</p>"
	var taken atomic.Int64
	var running sync.WaitGroup
	for range 64 {
		running.Go(func() {
			for i := int(taken.Add(1)); i <= n; i = int(taken.Add(1)) {
				must(m.SendContent(b.Context(), "news", to(i), content))
			}
		})
	}
	running.Wait()
}

// BenchmarkAgainstMemory sends through four connections with a round trip of
// 20 ms, timed from the first send to the last outcome.
func BenchmarkAgainstMemory(b *testing.B) {
	const mails = 2000
	rate := func(b *testing.B, store string) float64 {
		in := startInbox(b, inbox.Options{Keep: -1, RoundTrip: 20 * time.Millisecond})
		m := open(b, writeConfig(b, store, in, "news"))
		defer m.Close(b.Context())
		start := time.Now()
		enqueue(b, m, mails, address)
		err := m.Flush(b.Context())
		if err != nil || in.Count() != mails {
			b.Fatalf("%d of %d arrived: %v", in.Count(), mails, err)
		}
		return mails / time.Since(start).Seconds()
	}
	for name, newStore := range harness.DurableStores {
		b.Run(name, func(b *testing.B) {
			var memory, durable float64
			for b.Loop() {
				store := newStore(b)
				memory += rate(b, "memory")
				durable += rate(b, store)
			}
			b.ReportMetric(0, "ns/op")
			b.ReportMetric(memory/float64(b.N), "memory/s")
			b.ReportMetric(durable/float64(b.N), name+"/s")
			b.ReportMetric(durable/memory, "ratio")
		})
	}
}

// BenchmarkNodes has one service on PostgreSQL, and then three, send a backlog over a round trip of 20 ms.
func BenchmarkNodes(b *testing.B) {
	rate := func(nodes int) float64 {
		const each = 4000
		store := pgtest.URL(b)
		in := startInbox(b, inbox.Options{Keep: -1, RoundTrip: 20 * time.Millisecond})
		m := open(b, writeConfig(b, store, startClosedInbox(b), "news, queue: 0"))
		enqueue(b, m, nodes*each, address)
		check(m.Close(b.Context()))
		for range nodes {
			service := harness.Serve(b, writeConfig(b, store, in, "news"))
			defer service.Kill()
		}
		start, first := time.Now(), in.Count()
		harness.Eventually(b, "the backlog", func() bool { return in.Count() == nodes*each })
		return float64(nodes*each-first) / time.Since(start).Seconds()
	}
	for b.Loop() {
		one, three := rate(1), rate(3)
		b.ReportMetric(0, "ns/op")
		b.ReportMetric(one, "one/s")
		b.ReportMetric(three, "three/s")
		b.ReportMetric(three/one, "ratio")
	}
}

// BenchmarkBacklog has the binary drain a backlog from SQLite, and then one ten
// times as long. It takes minutes, and 3 GB of disk.
func BenchmarkBacklog(b *testing.B) {
	if _, err := os.Stat("/proc/self/status"); err != nil {
		b.Skip("peak memory is read from /proc")
	}
	for b.Loop() {
		short, long := drain(b, *backlog/10), drain(b, *backlog)
		b.ReportMetric(0, "ns/op")
		b.ReportMetric(short.rate, "short/s")
		b.ReportMetric(long.rate, "long/s")
		b.ReportMetric(long.rate/short.rate, "ratio")
		b.ReportMetric(short.cpuEach/long.cpuEach, "cpu-ratio")
		b.ReportMetric(long.peakMB, "peak-MB")
	}
}

// drained is what it cost to send a backlog.
type drained struct {
	rate    float64
	cpuEach float64 // microseconds a mail, which other work on the machine disturbs less than the rate
	peakMB  float64
}

func drain(b *testing.B, mails int) drained {
	const model = "news, queue: 0, workers: 32"
	store := harness.NewSQLite(b)
	m := open(b, writeConfig(b, store, startClosedInbox(b), model))
	enqueue(b, m, mails, address)
	check(m.Close(b.Context()))
	fileSize := must(os.Stat(strings.TrimPrefix(store, "sqlite:"))).Size()

	in := startInbox(b, inbox.Options{Keep: -1})
	s := harness.Serve(b, writeConfig(b, store, in, model))
	start := time.Now()
	for seen := 0; seen < mails; seen = in.Count() {
		harness.Eventually(b, "mail to flow", func() bool { return in.Count() > seen })
		time.Sleep(10 * time.Millisecond)
	}
	d := drained{rate: float64(mails) / time.Since(start).Seconds(), peakMB: s.PeakMB()}
	s.Kill()
	d.cpuEach = float64(s.CPUTime().Microseconds()) / float64(mails)
	b.Logf("%d mails in a file of %d MB: %+v", mails, fileSize/1e6, d)
	return d
}

// BenchmarkLoneMail times a mail on a quiet service, from the call that sends it until the server has it.
func BenchmarkLoneMail(b *testing.B) {
	for name, newStore := range harness.DurableStores {
		b.Run(name, func(b *testing.B) {
			in := startInbox(b, inbox.Options{})
			m := open(b, writeConfig(b, newStore(b), in, "news"))
			defer m.Close(b.Context())
			var took []time.Duration
			for b.Loop() {
				time.Sleep(50 * time.Millisecond) // for the service to fall quiet
				began := time.Now()
				must(m.SendContent(b.Context(), "news", "ada@example.com", "<p>Your code is 481516.</p>"))
				must(in.Wait(b.Context(), len(took)+1))
				took = append(took, time.Since(began))
			}
			slices.Sort(took)
			b.ReportMetric(0, "ns/op")
			b.ReportMetric(took[len(took)/2].Seconds()*1000, "median-ms")
		})
	}
}
