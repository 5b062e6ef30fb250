package store

import (
	"context"
	"time"

	"github.com/mailpool/mailpool/queue"
)

// Counter counts outcomes in the writes that store them, so that its figures
// survive a crash and are the same for every process.
type Counter interface {
	// Figures is cheap however much mail has been sent.
	Figures(ctx context.Context) (Figures, error)
	// AddTallies counts what leaves no message behind, such as a refused send.
	AddTallies(ctx context.Context, tallies []Tally) error
}

const (
	// TallyStep is the stretch of time that a tally covers.
	TallyStep = 10 * time.Second
	// TallySpan is how long the tallies of different steps are kept apart, at least. After that Prune adds them up.
	TallySpan = 15 * time.Minute
	// LatestUndelivered is how many of each model's undelivered messages are listed in [Figures.Latest].
	LatestUndelivered = 5
)

// Undelivered are the states of mail that has missed someone, or may have.
var Undelivered = []queue.State{queue.Failed, queue.Partial, queue.Unknown, queue.Expired}

// Figures sum up the messages that a store has.
type Figures struct {
	// Tallies are in any order. Those of a final state add up to the messages that are stored in it.
	Tallies []Tally
	// Undelivered counts, by model, the undelivered messages that match [Filter.Undecided]. Duplicates counts those
	// that match [Filter.Duplicates].
	Undelivered, Duplicates map[string]int
	// Bounced and Complained count, by model, the messages that a [Report] has marked.
	Bounced, Complained map[string]int
	// Latest are the ids of the undelivered messages that ended last, in any order.
	Latest []string
}

// NewFigures returns figures that have counted nothing.
func NewFigures() Figures {
	return Figures{
		Undelivered: map[string]int{},
		Duplicates:  map[string]int{},
		Bounced:     map[string]int{},
		Complained:  map[string]int{},
	}
}

// Tally counts how often something happened to a model's mail.
type Tally struct {
	Model string
	// What is a final state, or the cause of a refusal.
	What string
	// Step is when it happened: see [StepOf]. It is 0 for the total of all that is older than [TallySpan].
	Step  int64
	Count int
}

// StepOf returns the start of the step that t is in, in seconds since 1970.
func StepOf(t time.Time) int64 { return t.Truncate(TallyStep).Unix() }
