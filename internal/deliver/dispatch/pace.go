package dispatch

import "time"

// longestPostponement is how long an outcome waits to be stored with the next.
const longestPostponement = 10 * time.Millisecond

// pace decides how often a connection that sends one message at a time writes to a durable store.
//
// A write for each message overlaps with the server's round trip. A write for each pair of messages cannot, but it
// halves the commits. Pairing therefore wins where the server is so near that a write takes longer than a round trip.
// The bounds on what a crash can repeat hold either way.
type pace struct {
	paired    bool // one write serves two messages
	roundTrip time.Duration
	wroteAt   time.Time
	started   int // messages started since wroteAt
}

// wrote takes the times of a write, and decides whether the next messages are paired.
func (p *pace) wrote(began, ended time.Time) {
	if p.paired && p.started > 0 {
		p.roundTrip = began.Sub(p.wroteAt) / time.Duration(p.started)
	} else {
		// The round trip cannot be measured while unpaired, so the estimate decays until pairing is tried again.
		p.roundTrip -= p.roundTrip / 16
	}
	p.paired = p.roundTrip < min(ended.Sub(began), longestPostponement)
	p.wroteAt = ended
	p.started = 0
}

// postponement holds outcomes for the next write, and stores them itself if the server is slow.
type postponement struct {
	jobs   []*job
	timer  *time.Timer
	stored chan struct{}
}

func postpone(jobs []*job, store func([]*job)) *postponement {
	postponed := &postponement{jobs: jobs, stored: make(chan struct{})}
	postponed.timer = time.AfterFunc(longestPostponement, func() {
		defer close(postponed.stored)
		store(jobs)
	})
	return postponed
}

// end returns the jobs that are still to be stored. p may be nil.
func (p *postponement) end() []*job {
	if p == nil {
		return nil
	}
	if p.timer.Stop() {
		return p.jobs
	}
	<-p.stored
	return nil
}
