package httpapi

import (
	"context"
	"maps"
	"slices"
	"sync"
	"time"

	"github.com/mailpool/mailpool"
)

const (
	sampleEvery = 2 * time.Second
	keptSamples = int(15 * time.Minute / sampleEvery)
)

// history is the queues' recent depth, so that its chart is full when a page opens.
type history struct {
	mu      sync.Mutex
	samples []sample // oldest first; a sample never changes
}

type sample struct {
	At      int64          `json:"at"`      // Unix milliseconds
	Waiting map[string]int `json:"waiting"` // by model
}

// record takes a sample, and sets a timer for the next. A timer leaves no goroutine behind that would need stopping.
func (h *Handler) record() {
	if h.stopping() {
		return
	}
	ctx, cancel := context.WithTimeout(h.serving, sampleEvery)
	defer cancel()
	// A failure leaves a gap in the chart, and the dashboard shows the store's error elsewhere.
	stats, err := h.mailer.Stats(ctx)
	if err == nil {
		h.history.add(time.Now(), stats)
	}
	time.AfterFunc(sampleEvery, h.record)
}

func (h *history) add(at time.Time, stats mailpool.Stats) {
	s := sample{At: at.UnixMilli(), Waiting: make(map[string]int, len(stats.Models))}
	for _, m := range stats.Models {
		s.Waiting[m.Name] = m.Queued + m.Sending
	}
	h.mu.Lock()
	defer h.mu.Unlock()
	h.samples = append(h.samples[max(0, len(h.samples)+1-keptSamples):], s)
}

func (h *history) after(at int64) []sample {
	h.mu.Lock()
	defer h.mu.Unlock()
	return slices.DeleteFunc(slices.Clone(h.samples), func(s sample) bool { return s.At <= at })
}

type historyParams struct {
	After int64 `query:"after"`
}

type historyPage struct {
	Samples []sample `json:"samples"`
}

func (h *Handler) recentHistory(_ context.Context, c call, in *historyParams) (historyPage, error) {
	samples := orEmpty(h.history.after(in.After))
	for i, s := range samples {
		samples[i].Waiting = maps.Clone(s.Waiting)
		maps.DeleteFunc(samples[i].Waiting, func(name string, _ int) bool { return !c.caller.Has(name) })
	}
	return historyPage{Samples: samples}, nil
}
