package dispatch

import (
	"slices"
	"time"

	"github.com/mailpool/mailpool/internal/deliver/relay"
	"github.com/mailpool/mailpool/internal/deliver/transport"
	"github.com/mailpool/mailpool/internal/store"
)

// maxPreparedBytes limits the content that is composed ahead, so that a whole pipeline of large
// messages is not in memory at once.
const maxPreparedBytes = 1 << 20

// run is one worker's use of one checkout. It is the connection's [transport.Feed].
type run struct {
	pool     *pool
	model    *Model
	checkout *relay.Checkout
	traits   transport.Traits
	// term is the store's term when the run began. Once that has changed, the run's entries may
	// belong to another process.
	term int64
	// A detour sends only one entry, which the model's usual server cannot carry.
	detour bool
	only   *store.Entry

	// A job moves down these lists.
	prepared []*job // composed, permitted, and stored as sending
	inFlight []*job // handed to the connection
	finished []*job // its outcome not yet stored
	started  bool   // the run has asked for its first entry

	pace      pace
	postponed *postponement
}

// send feeds the connection until there is nothing more for it, stores the outcomes and releases it.
func (r *run) send() {
	var err error
	defer func() { r.checkout.Release(err) }()
	r.traits = r.checkout.Conn().Traits()
	r.term, _ = r.pool.d.term()
	panicked := r.pool.d.catchPanic("a worker", func() { err = r.checkout.Conn().Send(r) })
	if panicked != nil {
		err = panicked
		for len(r.inFlight) > 0 {
			d := &r.inFlight[0].Delivery
			inDoubt := transport.Verdict{Outcome: transport.InDoubt, Scope: transport.Message, Text: err.Error()}
			d.Verdicts = slices.Repeat([]transport.Verdict{inDoubt}, len(d.To))
			r.Done(d)
		}
	}
	if r.only != nil {
		r.pool.putBack(r.only)
	}
	r.requeuePrepared()
	r.record(nil)
}

// Next returns the next delivery, or nil. It is the last chance to hold a message back.
func (r *run) Next() *transport.Delivery {
	if len(r.prepared) == 0 {
		r.prepare()
	}
	if len(r.prepared) == 0 {
		return nil
	}
	job := r.prepared[0]
	if !r.mayContinue() || overdue(job.entry, time.Now()) || !r.checkout.Proceed(job.permit) {
		r.requeuePrepared()
		return nil
	}
	r.prepared = slices.Delete(r.prepared, 0, 1)
	r.inFlight = append(r.inFlight, job)
	r.pace.started++
	d := r.pool.d
	if d.opts.OnAttempt != nil {
		_ = d.catchPanic("an attempt hook", func() {
			job.endAttempt = d.opts.OnAttempt(job.entry.Mail.Trace, job.entry.Clone())
		})
	}
	return &job.Delivery
}

// Done works out what the delivery means for its entry.
func (r *run) Done(delivery *transport.Delivery) {
	i := slices.IndexFunc(r.inFlight, func(j *job) bool { return &j.Delivery == delivery })
	job := r.inFlight[i]
	r.inFlight = slices.Delete(r.inFlight, i, i+1)
	r.checkout.Complete(job.permit, delivery)
	job.Verdicts = r.model.sandbox.verdicts(job)
	r.suppressHardBounces(job)
	r.applyVerdicts(job, time.Now())
	if len(job.rest) == 0 {
		buffers.Put(job.buffer)
	}
	r.finished = append(r.finished, job)
}

// Overlap does the slow work while the server is busy.
func (r *run) Overlap() {
	if !r.pace.paired {
		r.prepare()
	} else if r.postponed == nil && len(r.finished) > 0 {
		r.postponed = postpone(r.finished, func(jobs []*job) {
			_ = r.pool.d.catchPanic("a worker", func() { r.store(jobs, nil) })
		})
		r.finished = nil
	}
}

// mayContinue is false once there has been a shutdown, a reload, a pause or an eviction since the run began.
func (r *run) mayContinue() bool {
	return r.pool.d.running.Err() == nil && r.pool.model.Load() == r.model && r.pool.mayStart() && !r.Revoked()
}

// Revoked is true once this process may have been evicted from the store.
func (r *run) Revoked() bool {
	term, sure := r.pool.d.term()
	return !sure || term != r.term
}

// prepare gets as many messages ready as the connection can take at once, and
// stores the outcomes so far in the same write.
func (r *run) prepare() {
	first := len(r.prepared)
	size := 0
	depth := r.traits.Depth
	if r.pace.paired {
		depth = 2
	}
	for _, j := range r.prepared {
		size += j.Content.Size
	}
	for len(r.prepared) < depth && size < maxPreparedBytes && r.mayContinue() {
		j, more := r.newJob()
		if j != nil {
			r.prepared = append(r.prepared, j)
			size += j.Content.Size
		}
		if !more {
			break
		}
	}
	lost := r.record(r.prepared[first:])
	r.prepared = slices.DeleteFunc(r.prepared, func(job *job) bool {
		if !slices.Contains(lost, job.entry) {
			return false
		}
		r.discard(job)
		return true
	})
}

// requeuePrepared returns the prepared jobs to the queue, as if they had never been taken.
func (r *run) requeuePrepared() {
	for _, j := range r.prepared {
		r.discard(j)
		requeue(j.entry)
		j.rest = nil
	}
	r.finished = append(r.finished, r.prepared...)
	r.prepared = nil
}

// record stores the finished jobs and those that are about to start.
func (r *run) record(starting []*job) (lost []*store.Entry) {
	finished := r.finished
	postponed := r.postponed.end()
	if postponed != nil {
		finished = append(postponed, finished...)
	}
	r.finished, r.postponed = nil, nil
	if len(finished)+len(starting) == 0 {
		return nil
	}
	if r.traits.Depth == 1 && r.pool.d.Durable() {
		defer func(began time.Time) { r.pace.wrote(began, time.Now()) }(time.Now())
	}
	return r.store(finished, starting)
}

// store makes the write for record, and then ends the attempts of the finished jobs.
func (r *run) store(finished, starting []*job) (lost []*store.Entry) {
	d := r.pool.d
	entries := make([]*store.Entry, 0, len(finished)+len(starting))
	for _, j := range append(finished, starting...) {
		if !slices.Contains(entries, j.entry) {
			entries = append(entries, j.entry)
		}
	}
	lost = r.pool.record(entries...)
	for _, job := range finished {
		if slices.Contains(lost, job.entry) {
			r.pool.recordLate(job)
		}
		if job.endAttempt != nil {
			_ = d.catchPanic("an attempt hook", func() { job.endAttempt(job.entry.Clone()) })
		}
	}
	return lost
}
