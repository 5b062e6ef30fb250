package dispatch

import (
	"slices"
	"time"

	"github.com/mailpool/mailpool/internal/deliver/relay"
	"github.com/mailpool/mailpool/internal/deliver/transport"
	"github.com/mailpool/mailpool/internal/store"
)

// aheadBytes stops a whole pipeline of large messages being composed at once.
const aheadBytes = 1 << 20

// run is one worker's use of one checkout. It is the connection's [transport.Feed].
type run struct {
	pool     *pool
	model    *Model
	checkout *relay.Checkout
	traits   transport.Traits
	// term is the store's as the run began. In any other, what the run has in hand may be another process's.
	term int64
	// A detour sends only one entry, which the model's usual server cannot carry.
	detour bool
	only   *store.Entry

	// A job moves down these lists.
	ahead    []*job // composed, permitted, and stored as sending
	flying   []*job // with the connection
	finished []*job // its outcome not yet stored
	started  bool

	pace      pace
	postponed *postponement
}

func (r *run) send() {
	var err error
	defer func() { r.checkout.Release(err) }()
	r.traits = r.checkout.Conn().Traits()
	r.term, _ = r.pool.d.term()
	if panicked := r.pool.d.guard("a worker", func() { err = r.checkout.Conn().Send(r) }); panicked != nil {
		err = panicked
		for len(r.flying) > 0 {
			d := &r.flying[0].Delivery
			inDoubt := transport.Verdict{Outcome: transport.InDoubt, Scope: transport.Message, Text: err.Error()}
			d.Verdicts = slices.Repeat([]transport.Verdict{inDoubt}, len(d.To))
			r.Done(d)
		}
	}
	if r.only != nil {
		r.pool.putBack(r.only)
	}
	r.giveBack()
	r.record(nil)
}

// Next is the last chance to hold a message back.
func (r *run) Next() *transport.Delivery {
	if len(r.ahead) == 0 {
		r.prepare()
	}
	if len(r.ahead) == 0 {
		return nil
	}
	j := r.ahead[0]
	if !r.current() || overdue(j.entry, time.Now()) || !r.checkout.Proceed(j.permit) {
		r.giveBack()
		return nil
	}
	r.ahead = slices.Delete(r.ahead, 0, 1)
	r.flying = append(r.flying, j)
	r.pace.started++
	if d := r.pool.d; d.opts.OnAttempt != nil {
		_ = d.guard("an attempt hook", func() { j.endAttempt = d.opts.OnAttempt(j.entry.Mail.Trace, j.entry.Clone()) })
	}
	return &j.Delivery
}

// Done works out what the delivery means for its entry.
func (r *run) Done(d *transport.Delivery) {
	i := slices.IndexFunc(r.flying, func(j *job) bool { return &j.Delivery == d })
	j := r.flying[i]
	r.flying = slices.Delete(r.flying, i, i+1)
	r.checkout.Settle(j.permit, d)
	j.Verdicts = r.model.sandbox.verdicts(j)
	r.noteDeadAddresses(j)
	r.conclude(j, time.Now())
	if len(j.rest) == 0 {
		buffers.Put(j.buffer)
	}
	r.finished = append(r.finished, j)
}

// Overlap does the slow work while the server is busy.
func (r *run) Overlap() {
	if !r.pace.paired {
		r.prepare()
	} else if r.postponed == nil && len(r.finished) > 0 {
		r.postponed, r.finished = postpone(r.finished, func(jobs []*job) {
			_ = r.pool.d.guard("a worker", func() { r.store(jobs, nil) })
		}), nil
	}
}

// current is false once shutdown, a reload, a pause or the like has overtaken the run.
func (r *run) current() bool {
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
	first, size, depth := len(r.ahead), 0, r.traits.Depth
	if r.pace.paired {
		depth = 2
	}
	for _, j := range r.ahead {
		size += j.Content.Size
	}
	for len(r.ahead) < depth && size < aheadBytes && r.current() {
		j, more := r.newJob()
		if j != nil {
			r.ahead, size = append(r.ahead, j), size+j.Content.Size
		}
		if !more {
			break
		}
	}
	lost := r.record(r.ahead[first:])
	r.ahead = slices.DeleteFunc(r.ahead, func(j *job) bool {
		if !slices.Contains(lost, j.entry) {
			return false
		}
		r.discard(j)
		return true
	})
}

// giveBack returns what was made ready to the queue, as if never taken.
func (r *run) giveBack() {
	for _, j := range r.ahead {
		r.discard(j)
		requeue(j.entry)
		j.rest = nil
	}
	r.finished, r.ahead = append(r.finished, r.ahead...), nil
}

// record stores the finished jobs and those that are about to start.
func (r *run) record(starting []*job) (lost []*store.Entry) {
	finished := r.finished
	if postponed := r.postponed.end(); postponed != nil {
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

func (r *run) store(finished, starting []*job) (lost []*store.Entry) {
	d := r.pool.d
	entries := make([]*store.Entry, 0, len(finished)+len(starting))
	for _, j := range append(finished, starting...) {
		if !slices.Contains(entries, j.entry) {
			entries = append(entries, j.entry)
		}
	}
	lost = r.pool.record(entries...)
	for _, j := range finished {
		if slices.Contains(lost, j.entry) {
			r.pool.recordLate(j)
		}
		if j.endAttempt != nil {
			_ = d.guard("an attempt hook", func() { j.endAttempt(j.entry.Clone()) })
		}
	}
	return lost
}
