package store

import (
	"sync/atomic"
	"time"
)

// Heartbeat tracks how recently a store has answered. A process that was frozen
// or cut off learns from it that what it knows may be out of date.
//
// One goroutine at a time may call Confirm or Interrupt.
type Heartbeat struct {
	// Trust is how long an answer is relied on.
	Trust time.Duration

	last atomic.Pointer[beat]
}

type beat struct {
	term  int64
	asked time.Time
}

// Term reports whether the last answer can still be relied on. The term rises after every gap.
func (h *Heartbeat) Term() (term int64, sure bool) {
	last := h.last.Load()
	if last == nil {
		return 0, false
	}
	// The monotonic clock stands still while a machine sleeps, and the wall clock may be set back.
	now := time.Now()
	age := max(now.Sub(last.asked), now.Round(0).Sub(last.asked))
	return last.term, age < h.Trust
}

// Confirm notes an answer. It is dated by when it was asked for, since the
// process may have been frozen while the answer was on its way.
func (h *Heartbeat) Confirm(asked time.Time) {
	term, sure := h.Term()
	if !sure {
		term++
	}
	h.last.Store(&beat{term: term, asked: asked})
}

// Interrupt ends the term at once.
func (h *Heartbeat) Interrupt() {
	term, _ := h.Term()
	h.last.Store(&beat{term: term})
}
