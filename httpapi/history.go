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

// history is the recent past, so that the charts are full when a page opens.
type history struct {
	mu      sync.Mutex
	samples []sample // oldest first; a sample never changes
}

type sample struct {
	At     int64                  `json:"at"` // Unix milliseconds
	Models map[string]modelSample `json:"models"`
}

type modelSample struct {
	Waiting int `json:"waiting"`
	// Sent and Lost count from the start of the process.
	Sent int64 `json:"sent"`
	Lost int64 `json:"lost"`
}

// record takes a sample, and sets a timer for the next. Between samples no
// goroutine is left to be stopped.
func (h *Handler) record() {
	if h.stopping() {
		return
	}
	ctx, cancel := context.WithTimeout(h.serving, sampleEvery)
	defer cancel()
	// A failure leaves a gap. The dashboard asks for the same stats, and shows why.
	if stats, err := h.mailer.Stats(ctx); err == nil {
		h.history.add(time.Now(), stats)
	}
	time.AfterFunc(sampleEvery, h.record)
}

func (h *history) add(at time.Time, stats mailpool.Stats) {
	s := sample{At: at.UnixMilli(), Models: make(map[string]modelSample, len(stats.Models))}
	for _, m := range stats.Models {
		s.Models[m.Name] = modelSample{
			Waiting: m.Queued + m.Sending,
			Sent:    m.Outcomes[mailpool.StateSent] + m.Outcomes[mailpool.StatePartial],
			Lost:    m.Outcomes[mailpool.StateFailed] + m.Outcomes[mailpool.StateExpired] + m.Outcomes[mailpool.StateUnknown],
		}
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
	Now     int64    `json:"now"`
	Samples []sample `json:"samples"`
}

func (h *Handler) recentHistory(_ context.Context, c call, in *historyParams) (historyPage, error) {
	samples := orEmpty(h.history.after(in.After))
	for i, s := range samples {
		samples[i].Models = maps.Clone(s.Models)
		maps.DeleteFunc(samples[i].Models, func(name string, _ modelSample) bool { return !c.caller.MayUse(name) })
	}
	return historyPage{Now: time.Now().UnixMilli(), Samples: samples}, nil
}
