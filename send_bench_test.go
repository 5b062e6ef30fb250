package mailpool_test

import (
	"fmt"
	"runtime"
	"testing"
	"time"

	"github.com/mailpool/mailpool"
	"github.com/mailpool/mailpool/internal/template/render"
)

const unboundedModels = `
  - {name: welcome, from: shop@example.com, subject: "Welcome, {{.name}}", template: welcome.html, queue: 0}
  - {name: closed, from: shop@example.com, subject: Closed, content: <p>Sorry to see you go.</p>, queue: 0}
`

// BenchmarkSendWhileServerHangs reports what a send costs its caller beyond
// rendering. The two alternate, so that both meet the same machine.
func BenchmarkSendWhileServerHangs(b *testing.B) {
	const perRound = 1000
	s := openSite(b, hung, unboundedModels)
	renderer, err := render.New(s.Config().Models[0], render.Options{Dir: s.dir})
	if err != nil {
		b.Fatal(err)
	}
	ctx := b.Context()
	params := map[string]any{"name": "Ada"}
	timeLot := func(f func() error) time.Duration {
		start := time.Now()
		for range perRound {
			if err := f(); err != nil {
				b.Fatal(err)
			}
		}
		return time.Since(start)
	}
	var rendering, sending time.Duration
	for b.Loop() {
		rendering += timeLot(func() error {
			_, err := renderer.Render(params, "")
			return err
		})
		sending += timeLot(func() error {
			_, err := s.SendTemplate(ctx, "welcome", "ada@example.com", params)
			return err
		})
	}
	each := func(d time.Duration) float64 { return float64(d.Nanoseconds()) / float64(b.N*perRound) }
	b.ReportMetric(0, "ns/op")
	b.ReportMetric(each(rendering), "ns/render")
	b.ReportMetric(each(sending), "ns/send")
	b.ReportMetric(each(sending-rendering), "ns/extra")
}

// BenchmarkQueuedMemory reports the heap that each waiting mail keeps alive.
func BenchmarkQueuedMemory(b *testing.B) {
	for _, tc := range []struct {
		name        string
		count       int
		attachments []mailpool.Attachment
	}{
		{"a million fixed", 1_000_000, nil},
		{
			"10,000 with one 1 MB file",
			10_000,
			[]mailpool.Attachment{{Filename: "terms.pdf", Content: make([]byte, 1<<20)}},
		},
	} {
		b.Run(tc.name, func(b *testing.B) {
			for b.Loop() {
				s := openSite(b, hung, unboundedModels)
				before := liveHeap()
				for i := range tc.count {
					s.queued(s.Send(b.Context(), mailpool.Message{
						Model:       "closed",
						To:          to(fmt.Sprintf("user%d@example.com", i)),
						Attachments: tc.attachments,
					}))
				}
				b.ReportMetric(float64(liveHeap()-before)/float64(tc.count), "B/mail")
			}
			b.ReportMetric(0, "ns/op")
		})
	}
}

func liveHeap() int64 {
	var stats runtime.MemStats
	runtime.GC()
	runtime.ReadMemStats(&stats)
	return int64(stats.HeapAlloc)
}
