package crash

import (
	"database/sql"
	"encoding/json"
	"fmt"
	"net/http"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/jackc/pgx/v5"

	"github.com/mailpool/mailpool"
	"github.com/mailpool/mailpool/internal/engine/intake"
	"github.com/mailpool/mailpool/internal/inbox"
	"github.com/mailpool/mailpool/internal/store"
	"github.com/mailpool/mailpool/queue"
	"github.com/mailpool/mailpool/test/internal/harness"
)

// BenchmarkSteering has two services work on 100,000 mails, which commands pause, cancel and retry.
func BenchmarkSteering(b *testing.B) {
	const mails = 100_000
	for kind, newStore := range harness.DurableStores {
		b.Run(kind, func(b *testing.B) {
			var refusing atomic.Bool
			var lastOffer atomic.Pointer[time.Time]
			in := startInbox(b, inbox.Options{Keep: -1, Hook: func(step inbox.Step) (a inbox.Action) {
				if step.Verb == "RCPT" && strings.HasPrefix(step.Arg, "user") {
					lastOffer.Store(new(time.Now()))
					if refusing.Load() {
						a.Reply = "550 5.1.1 no such user"
					}
				}
				return a
			}})
			config := writeConfig(b, newStore(b), in, "news, queue: 0, workers: 16", "code, priority: 1")
			s := harness.Serve(b, config)
			m := must(mailpool.Open(config, mailpool.EnqueueOnly(), mailpool.WithLogger(quiet)))
			defer m.Close(b.Context())
			harness.Serve(b, config)
			fill := func() {
				check(m.Pause(b.Context(), "news"))
				enqueue(b, m, mails, address)
				check(m.Resume(b.Context(), "news"))
			}

			fill()
			must(in.Wait(b.Context(), in.Count()+1000))
			check(m.Pause(b.Context(), "news"))
			paused := time.Now()
			time.Sleep(5 * time.Second)
			b.ReportMetric(lastOffer.Load().Sub(paused).Seconds(), "pause-s")

			measureBulk(b, s, "cancel", config)
			check(m.Resume(b.Context(), "news"))
			began := time.Now()
			s.AwaitSent(s.Send(harness.Message{Model: "news", To: "next@example.com"}))
			b.ReportMetric(time.Since(began).Seconds(), "next-mail-s")

			refusing.Store(true)
			fill()
			check(m.Flush(b.Context()))
			refusing.Store(false)
			before := in.Count()
			codes := measureBulk(b, s, "retry", config)
			check(m.Flush(b.Context()))
			if in.Count()-before-codes != mails {
				b.Errorf("%d retries arrived", in.Count()-before-codes)
			}
			b.ReportMetric(0, "ns/op")
		})
	}
}

// measureBulk runs a command, and meanwhile sends login codes, which it counts.
func measureBulk(b *testing.B, s *harness.Service, verb, config string) (codes int) {
	began := time.Now()
	command := harness.Start(b, "queue", verb, "--model", "news", "-c", config)
	var slowest time.Duration
	var mostMB float64
	var ended atomic.Bool
	var sending sync.WaitGroup
	sending.Go(func() {
		for !ended.Load() {
			asked := time.Now()
			mostMB = max(mostMB, command.PeakMB())
			s.AwaitSent(s.Send(harness.Message{Model: "code", To: "login@example.com"}))
			slowest = max(slowest, time.Since(asked))
			codes++
			time.Sleep(100 * time.Millisecond)
		}
	})
	command.AwaitSuccess()
	b.ReportMetric(time.Since(began).Seconds(), verb+"-s")
	ended.Store(true)
	sending.Wait()
	b.ReportMetric(mostMB, verb+"-MB")
	b.ReportMetric(slowest.Seconds(), verb+"-slowest-code-s")
	return codes
}

// BenchmarkSearches times the first page of each search, among 100,000 outcomes and among a million.
func BenchmarkSearches(b *testing.B) {
	const size = 100_000
	start := time.Now().Add(-time.Hour).UTC()
	searches := []string{
		"",
		"model=rare",
		"state=failed",
		"to=user7@example.com",
		"to=ops@example.com",
		"tag=order-7",
		"tag=batch",
		"key=k7",
		"tag=batch&state=failed",
		"tag=batch&model=rare",
		"to=ops@example.com&state=failed",
		"view=undelivered",
		"since=" + start.Add(time.Second).Format(time.RFC3339),
		"until=" + start.Add(10*time.Second).Format(time.RFC3339),
		"q=ops",
		"q=nobody",
		"overview",
	}
	for kind, newStore := range harness.DurableStores {
		b.Run(kind, func(b *testing.B) {
			var services []*harness.Service
			for _, outcomes := range []int{size, 10 * size} {
				store := newStore(b)
				config := writeConfig(b, store, startSink(b), "news", "rare")
				check(open(b, config).Close(b.Context()))
				insertOutcomes(b, store, start, outcomes)
				services = append(services, harness.Serve(b, config))
			}
			for _, search := range searches {
				path, rounds := "/v1/messages?"+search, 41
				switch search {
				case "overview":
					path = "/dashboard/overview"
				case "q=nobody":
					rounds = 3 // each reads every message, and the first may have to wait for the disk
				}
				var took [2][]time.Duration
				for i := range 2 * rounds {
					began := time.Now()
					services[i%2].Request("GET", path, "", http.StatusOK)
					took[i%2] = append(took[i%2], time.Since(began))
				}
				small := slices.Sorted(slices.Values(took[0]))[rounds/2]
				large := slices.Sorted(slices.Values(took[1]))[rounds/2]
				const precision = 10 * time.Microsecond
				ratio := float64(large) / float64(small)
				small, large = small.Round(precision), large.Round(precision)
				fmt.Printf("%-8s %-34s %10v %10v %5.2f\n", kind, search, small, large, ratio)
			}
		})
	}
}

// insertOutcomes writes a mail for each millisecond straight into the tables, since to send a million takes too long.
func insertOutcomes(b *testing.B, database string, start time.Time, n int) {
	entry := func(i int) *store.Entry {
		at := start.Add(time.Duration(i) * time.Millisecond)
		e := &store.Entry{Status: queue.Status{
			ID:         intake.FirstID(at),
			Model:      "news",
			State:      queue.Sent,
			Key:        fmt.Sprint("k", i),
			Subject:    "News",
			QueuedAt:   at,
			FinishedAt: at,
			Recipients: []queue.Recipient{
				{Address: address(i)},
				{Address: "ops@example.com"},
			},
			Tags: []string{"batch", fmt.Sprint("order-", i)},
		}}
		if i < 60 {
			e.Model = "rare"
		} else if i%(n/60) == 0 {
			e.State = queue.Failed
		}
		return e
	}
	columns := []string{
		"id", "model", "key", "state", "since", "due_at", "finished_at",
		"tags", "status", "addresses", "request_digest", "bytes", "retention",
	}
	values := func(e *store.Entry, at any) []any {
		tags, status := string(must(json.Marshal(e.Tags))), string(must(json.Marshal(e)))
		addresses := strings.Join(store.Addresses(e.Recipients), "\n")
		return []any{ // in the order of columns
			e.ID, e.Model, e.Key, string(e.State), at, at, at,
			tags, status, addresses, 0, 0, time.Hour.Microseconds(),
		}
	}
	if path, ok := strings.CutPrefix(database, "sqlite:"); ok {
		db := must(sql.Open("sqlite", path+"?_pragma=cache_size(-500000)"))
		defer db.Close()
		tx := must(db.Begin())
		names := strings.Join(columns, ", ")
		placeholders := "?" + strings.Repeat(", ?", len(columns)-1)
		insert := must(tx.Prepare(fmt.Sprintf("INSERT INTO message (%s) VALUES (%s)", names, placeholders)))
		for i := range n {
			e := entry(i)
			must(insert.Exec(values(e, e.QueuedAt.UnixMicro())...))
		}
		must(tx.Exec(`
			INSERT INTO addressed (address, id)
				SELECT value ->> 'address', message.id FROM message, json_each(status, '$.recipients') ORDER BY 1, 2;
			INSERT INTO tagged SELECT value, message.id FROM message, json_each(tags) ORDER BY 1, 2;
			INSERT INTO backlog VALUES ('news', 0, 0, 0), ('rare', 0, 0, 0)`))
		check(tx.Commit())
		return
	}
	conn := must(pgx.Connect(b.Context(), database))
	defer conn.Close(b.Context())
	rows := pgx.CopyFromSlice(n, func(i int) ([]any, error) {
		e := entry(i)
		return values(e, e.QueuedAt), nil
	})
	must(conn.CopyFrom(b.Context(), pgx.Identifier{"mailpool", "message"}, columns, rows))
	must(conn.Exec(b.Context(), `
		INSERT INTO mailpool.addressed (id, address)
			SELECT id, string_to_table(addresses, E'\n') FROM mailpool.message;
		INSERT INTO mailpool.tagged (id, tag) SELECT id, json_array_elements_text(tags::json) FROM mailpool.message;
		INSERT INTO mailpool.backlog (model, entries, bytes) VALUES ('news', 0, 0), ('rare', 0, 0);
		ANALYZE`))
}
