package dispatch

import (
	"slices"
	"sync"

	"github.com/mailpool/mailpool/internal/deliver/relay"
	"github.com/mailpool/mailpool/internal/deliver/transport"
	"github.com/mailpool/mailpool/internal/store"
	"github.com/mailpool/mailpool/queue"
)

// job is one delivery of an entry: to all its recipients, or a batch of them.
type job struct {
	transport.Delivery
	entry      *store.Entry
	batch      []int // indexes into entry.Recipients
	rest       []int // those of the batch that the permit left out, while they can follow at once
	permit     relay.Permit
	buffer     *[]byte
	endAttempt func(queue.Status)
}

var buffers = sync.Pool{New: func() any { return new([]byte) }}

// start fills in the envelope, and marks the entry as sending.
func (j *job) start(sandbox *Sandbox) *job {
	e := j.entry
	j.ID, j.RetryOf = e.ID, e.RetryOf
	j.From, j.To = e.Mail.EnvelopeFrom, sandbox.envelope(e, j.batch)
	j.Repeat = setbacks(e) > 0
	e.State = queue.Sending
	for _, i := range j.batch {
		e.Recipients[i].State = queue.Sending
		noteRedirected(e, i, sandbox.redirects(e, i))
	}
	return j
}

// newJob takes an entry, gets it a permit and composes it. more is false when
// there is no point in asking again just now.
func (r *run) newJob() (_ *job, more bool) {
	if i := slices.IndexFunc(r.finished, func(j *job) bool { return len(j.rest) > 0 }); i >= 0 {
		return r.resume(r.finished[i])
	}
	e := r.take()
	if e == nil {
		return nil, false
	}
	j := r.permit(e, recipientBatch(e))
	if j == nil {
		r.pool.putBack(e)
		return nil, false
	}
	e.Server = r.checkout.Server()
	j.buffer = buffers.Get().(*[]byte)
	if !r.compose(j) {
		r.discard(j)
		return nil, true
	}
	return j.start(r.model.sandbox), true
}

// resume goes on with an entry's next recipients. They get the same content,
// and start in the write that stores the last ones' outcome.
func (r *run) resume(last *job) (_ *job, more bool) {
	j := r.permit(last.entry, last.rest)
	last.rest = nil
	if j == nil {
		return nil, false
	}
	j.Content, j.buffer = last.Content, last.buffer
	return j.start(r.model.sandbox), true
}

// permit returns a job for as many of a batch as may go now, or nil.
func (r *run) permit(e *store.Entry, batch []int) *job {
	permit, ok := r.checkout.Permit(len(batch))
	if !ok {
		return nil
	}
	return &job{entry: e, batch: batch[:permit.Recipients], rest: batch[permit.Recipients:], permit: permit}
}

// take returns the next entry for this connection, or nil.
func (r *run) take() (e *store.Entry) {
	first := !r.started
	r.started = true
	switch {
	case r.detour:
		e, r.only = r.only, nil
		return e
	case !first && r.pool.idle.Load() > 0:
		// A message is better off with an idle worker, or with one whose
		// connection is coming, than behind another.
		return nil
	}
	e, _ = r.pool.take(r.model, !r.checkout.Expanding()) // the next turn reports a store that fails
	if e != nil && slices.Contains(unfitServers(e, r.model), r.checkout.Server()) {
		r.pool.putBack(e)
		return nil
	}
	return e
}

func (r *run) discard(j *job) {
	r.checkout.Refund(j.permit)
	buffers.Put(j.buffer)
}
