package storecopy

import (
	"crypto/rand"
	"flag"
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/mailpool/mailpool/internal/store"
	"github.com/mailpool/mailpool/internal/testenv/pgtest"
	"github.com/mailpool/mailpool/test/internal/harness"
)

var (
	messagesToCopy = flag.Int("messages", 1_000_000, "how many messages BenchmarkCopy stores")
	largeMB        = flag.Int("large-mb", 25, "the size of each of BenchmarkCopy's ten large messages")
)

// BenchmarkCopy copies a large store from SQLite to PostgreSQL, and that one back to SQLite. It reports the time and
// the command's peak memory, which is known only on Linux. It fails at 200 MB, or if a copy gives any other answer.
//
//	PGTEST_FSYNC=1 go test ./test/storecopy -run '^$' -bench Copy -benchtime 1x -timeout 1h
func BenchmarkCopy(b *testing.B) {
	first := harness.NewSQLite(b)
	fillWithMany(b, first, *messagesToCopy)
	addLargeMail(b, first)
	want := answersOf(b, first)
	for range b.N {
		there, back := pgtest.URL(b), harness.NewSQLite(b)
		measureCopy(b, "to-postgres", first, there)
		measureCopy(b, "to-sqlite", there, back)
		wantSameAnswers(b, want, answersOf(b, there))
		wantSameAnswers(b, want, answersOf(b, back))
	}
	b.ReportMetric(0, "ns/op") // most of which would be the time to fill and to search
}

// addLargeMail adds ten messages, most of them with an attachment of their own.
// A body and a text part are stored in other ways, so one message has each of those instead.
func addLargeMail(b *testing.B, address string) {
	content := make([]byte, *largeMB*1e6)
	withStore(b, address, func(s store.Store) {
		for i := range 10 {
			e := newEntry(fmt.Sprint("large", i), "order", "ada@example.com")
			switch i {
			case 0:
				e.Mail.Body = strings.Repeat("a", len(content))
			case 1:
				e.Mail.Text = strings.Repeat("a", len(content))
			default:
				must(rand.Read(content))
				e.Mail.Attachments = []store.Attachment{{Filename: "scan.pdf", Content: store.NewBlob(content)}}
			}
			add(b, s, e)
		}
	})
}

func measureCopy(b *testing.B, name, from, to string) {
	p := harness.Start(b, "store", "copy", from, to)
	start := time.Now()
	var peakMB float64
	for !p.Exited() { // with no deadline but the benchmark's own
		peakMB = max(peakMB, p.PeakMB())
		time.Sleep(10 * time.Millisecond)
	}
	p.AwaitSuccess()
	b.ReportMetric(time.Since(start).Seconds(), name+"-seconds")
	b.ReportMetric(peakMB, name+"-peak-MB")
	if peakMB >= 200 {
		b.Errorf("the copy %s took %.0f MB", name, peakMB)
	}
}
