package dispatch

import "time"

// longestPostponement is how long an outcome waits to be stored with the next.
const longestPostponement = 10 * time.Millisecond

// pace decides how a connection that sends one message at a time shares out its
// writes to a durable store. A write for each message hides in the server's
// round trip. One for each pair must wait for that, but halves the commits, and
// so wins where the server is near, and a write takes longer than its round trip.
// The bounds on what a crash can repeat hold for both.
type pace struct {
	paired    bool
	roundTrip time.Duration
	wroteAt   time.Time
	started   int // messages, since then
}

// wrote follows a write.
func (p *pace) wrote(began, ended time.Time) {
	if p.paired && p.started > 0 {
		p.roundTrip = began.Sub(p.wroteAt) / time.Duration(p.started)
	} else {
		p.roundTrip -= p.roundTrip / 16 // it is hidden now, and must be measured again in time
	}
	p.paired, p.wroteAt, p.started = p.roundTrip < min(ended.Sub(began), longestPostponement), ended, 0
}

// postponement holds outcomes for the next write, and stores them itself if the server is slow.
type postponement struct {
	jobs   []*job
	timer  *time.Timer
	stored chan struct{}
}

func postpone(jobs []*job, store func([]*job)) *postponement {
	p := &postponement{jobs: jobs, stored: make(chan struct{})}
	p.timer = time.AfterFunc(longestPostponement, func() {
		defer close(p.stored)
		store(jobs)
	})
	return p
}

// end returns the jobs that are still to be stored. p may be nil.
func (p *postponement) end() []*job {
	if p == nil {
		return nil
	} else if p.timer.Stop() {
		return p.jobs
	}
	<-p.stored
	return nil
}
