package crash

import (
	"context"
	"fmt"
	"math/rand/v2"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/jackc/pgx/v5"

	"github.com/mailpool/mailpool/internal/inbox"
	"github.com/mailpool/mailpool/test/internal/harness"
)

// The benchmarks here give a service some work at one size and at ten times
// that, and report its processor time and its peak memory for each.

// idleSpell is how long a service with nothing to do is watched.
const idleSpell = 10 * time.Second

// trial starts a service, and returns the work that is to be measured.
type trial func(b *testing.B, store string, size int) (s *harness.Service, work func())

// atTwoSizes runs a trial on each kind of store, at its usual size and at ten times that.
func atTwoSizes(b *testing.B, usual int, try trial, stores ...string) {
	if _, err := os.Stat("/proc/self/schedstat"); err != nil {
		b.Skip("time and memory are read from /proc")
	}
	harness.Binary(b)
	for _, kind := range stores {
		for _, size := range []int{usual, 10 * usual} {
			b.Run(fmt.Sprint(kind, "/", size), func(b *testing.B) {
				var cpu time.Duration
				for b.Loop() {
					store := kind
					if newStore := harness.DurableStores[kind]; newStore != nil {
						store = newStore(b)
					}
					s, work := try(b, store, size)
					cpu -= cpuSoFar(s.Process)
					work()
					cpu += cpuSoFar(s.Process)
					b.ReportMetric(s.PeakMB(), "peak-MB")
					s.Kill()
				}
				b.ReportMetric(cpu.Seconds()*1000/float64(b.N), "cpu-ms")
			})
		}
	}
}

// cpuSoFar is the processor time of the service's threads so far.
func cpuSoFar(s *harness.Process) (total time.Duration) {
	for _, path := range must(filepath.Glob(fmt.Sprintf("/proc/%d/task/*/schedstat", s.PID()))) {
		var running time.Duration
		must(fmt.Sscan(string(must(os.ReadFile(path))), &running))
		total += running
	}
	return total
}

func startSink(b *testing.B) *inbox.Inbox { return startInbox(b, inbox.Options{Keep: -1}) }

func addresses(n int) (all []string) {
	for i := range n {
		all = append(all, address(i))
	}
	return all
}

// editConfig changes the first place in a config that has the old text.
func editConfig(config, old, replacement string) {
	text := strings.Replace(string(must(os.ReadFile(config))), old, replacement, 1)
	check(os.WriteFile(config, []byte(text), 0o600))
}

// sendJSON sends to the model news, with further fields.
func sendJSON(s *harness.Service, fields string) (id string) {
	body := `{"model": "news", "to": "ada@example.com", ` + fields + "}"
	answer := s.Request("POST", "/v1/messages", body, http.StatusAccepted)
	return strings.Split(answer, `"`)[3] // the id is the answer's first field
}

func BenchmarkCostOfUnclosedTags(b *testing.B) {
	atTwoSizes(b, 40_000, func(b *testing.B, store string, paragraphs int) (*harness.Service, func()) {
		s := harness.Serve(b, writeConfig(b, store, startSink(b), "news"))
		page := "<div>" + strings.Repeat("<b id=1>", paragraphs/100) + "</div>" + strings.Repeat("<p>x</p>", paragraphs)
		return s, func() { s.AwaitSent(sendJSON(s, `"content": "`+page+`"`)) }
	}, "memory")
}

func BenchmarkCostOfUnreadParams(b *testing.B) {
	for name, c := range map[string]struct{ usual, status int }{
		"sent":    {24_000, http.StatusAccepted},
		"refused": {1_300_000, http.StatusRequestEntityTooLarge},
	} {
		b.Run(name, func(b *testing.B) {
			atTwoSizes(b, c.usual, func(b *testing.B, store string, values int) (*harness.Service, func()) {
				s := harness.Serve(b, withTemplates(writeConfig(b, store, startSink(b), "news"), 1))
				body := `{"model": "news", "to": "ada@example.com", "key": "k", "params": {"unread": [` +
					strings.Repeat("{},", values) + "{}]}}"
				return s, func() { s.Request("POST", "/v1/messages", body, c.status) }
			}, "memory")
		})
	}
}

// BenchmarkCostOfOneAttachmentToMany runs a batch, which reads the file once as a Go program would.
func BenchmarkCostOfOneAttachmentToMany(b *testing.B) {
	atTwoSizes(b, 2, func(b *testing.B, store string, megabytes int) (*harness.Service, func()) {
		dir, file := b.TempDir(), make([]byte, megabytes<<20)
		must(rand.NewChaCha8([32]byte{}).Read(file))
		check(os.WriteFile(dir+"/terms.pdf", file, 0o600))
		check(os.WriteFile(dir+"/rows.csv", []byte("to\n"+strings.Join(addresses(40), "\n")), 0o600))
		in := startInbox(b, inbox.Options{Keep: -1, RoundTrip: 20 * time.Millisecond})
		config := writeConfig(b, store, in, "news, workers: 16")
		rows, attachment := dir+"/rows.csv", dir+"/terms.pdf"
		batch := harness.Start(b, "send", "-c", config, "news", "--batch", rows, "--attach", attachment)
		return &harness.Service{Process: batch}, func() { must(in.Wait(b.Context(), 24)) }
	}, "memory", "sqlite", "postgres")
}

func BenchmarkCostOfLargeMailInAnOutage(b *testing.B) {
	atTwoSizes(b, 3, func(b *testing.B, store string, mails int) (*harness.Service, func()) {
		config := writeConfig(b, store, startClosedInbox(b), "news, queue_bytes: 1GB")
		s := harness.Serve(b, config)
		for i := range mails {
			s.Send(harness.Message{Model: "news", To: address(i), Content: strings.Repeat("Hello. ", 1_500_000)})
		}
		s.Kill()
		return harness.Serve(b, config), func() { time.Sleep(idleSpell) }
	}, "postgres")
}

// withTemplates gives each of so many models a template of its own, all in one folder.
func withTemplates(config string, models int) string {
	for i := range models {
		name := fmt.Sprint(i, ".html")
		check(os.WriteFile(filepath.Join(filepath.Dir(config), name), []byte("<p>Hello</p>"), 0o600))
		editConfig(config, "content: <p>Hello</p>", "template: "+name)
	}
	return config
}

func BenchmarkCostOfIdleModels(b *testing.B) {
	atTwoSizes(b, 40, func(b *testing.B, store string, models int) (*harness.Service, func()) {
		var names []string
		for i := range models {
			names = append(names, fmt.Sprint("model", i))
		}
		s := harness.Serve(b, withTemplates(writeConfig(b, store, startSink(b), names...), models))
		time.Sleep(2 * time.Second)
		return s, func() { idle(b, store) }
	}, "memory", "sqlite", "postgres")
}

// idle waits for idleSpell, and reports how busy PostgreSQL was meanwhile, if that is the store.
func idle(b *testing.B, store string) {
	if !strings.HasPrefix(store, "postgres") {
		time.Sleep(idleSpell)
		return
	}
	conn := must(pgx.Connect(b.Context(), store))
	defer conn.Close(b.Context())
	transactions := func() (n float64) {
		const query = "SELECT xact_commit FROM pg_stat_database WHERE datname = current_database()"
		check(conn.QueryRow(b.Context(), query).Scan(&n))
		return n
	}
	before := transactions()
	time.Sleep(idleSpell)
	b.ReportMetric((transactions()-before)/idleSpell.Seconds(), "transactions/s")
}

func BenchmarkCostOfLongPolls(b *testing.B) {
	atTwoSizes(b, 200, func(b *testing.B, store string, polls int) (*harness.Service, func()) {
		s := harness.Serve(b, writeConfig(b, store, startClosedInbox(b), "news"))
		ctx, cancel := context.WithCancel(b.Context())
		var polling sync.WaitGroup
		b.Cleanup(func() {
			cancel()
			polling.Wait()
		})
		for i := range polls {
			id := s.Send(harness.Message{Model: "news", To: address(i), SendAt: time.Now().Add(time.Hour)})
			polling.Go(func() {
				url := s.URL + "/v1/messages/" + id + "?wait=2m"
				request := must(http.NewRequestWithContext(ctx, http.MethodGet, url, nil))
				response, err := s.Client.Do(request)
				if err == nil {
					response.Body.Close()
				}
			})
		}
		time.Sleep(12 * time.Second) // PostgreSQL counts transactions late, and the sends must not be measured
		return s, func() { idle(b, store) }
	}, "postgres")
}

func BenchmarkCostOfOneRecipientAtATime(b *testing.B) {
	atTwoSizes(b, 100, func(b *testing.B, store string, recipients int) (*harness.Service, func()) {
		config := writeConfig(b, store, startSink(b), "news")
		editConfig(config, "security: none", "security: none, max_recipients: 1")
		s := harness.Serve(b, config)
		return s, func() {
			s.AwaitSent(sendJSON(s, fmt.Sprintf(`"bcc": %q`, strings.Join(addresses(recipients-1), ","))))
		}
	}, "memory", "sqlite", "postgres")
}
