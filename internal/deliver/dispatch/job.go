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
	rest       []int // recipients that the permit had no room for, as long as they can follow at once
	permit     relay.Permit
	buffer     *[]byte
	endAttempt func(queue.Status)
}

var buffers = sync.Pool{New: func() any { return new([]byte) }}

// start fills in the envelope, and marks the entry as sending.
func (j *job) start(sandbox *Sandbox) *job {
	entry := j.entry
	j.ID = entry.ID
	j.RetryOf = entry.RetryOf
	j.From = entry.Mail.EnvelopeFrom
	j.To = sandbox.envelope(entry, j.batch)
	j.Repeat = failedAttempts(entry) > 0
	entry.State = queue.Sending
	for _, i := range j.batch {
		entry.Recipients[i].State = queue.Sending
		noteRedirected(entry, i, sandbox.redirects(entry, i))
	}
	return j
}

// newJob takes an entry, gets it a permit and composes it. more is false when
// there is no point in asking again just now.
func (r *run) newJob() (_ *job, more bool) {
	i := slices.IndexFunc(r.finished, func(j *job) bool { return len(j.rest) > 0 })
	if i >= 0 {
		return r.resume(r.finished[i])
	}
	entry := r.take()
	if entry == nil {
		return nil, false
	}
	job := r.permit(entry, recipientBatch(entry))
	if job == nil {
		r.pool.putBack(entry)
		return nil, false
	}
	entry.Server = r.checkout.Server()
	job.buffer = buffers.Get().(*[]byte)
	if !r.compose(job) {
		r.discard(job)
		return nil, true
	}
	return job.start(r.model.sandbox), true
}

// resume returns a job for the recipients that the last job had no room for. They get the same content, and are marked
// as sending in the write that stores the last job's outcome.
func (r *run) resume(last *job) (_ *job, more bool) {
	job := r.permit(last.entry, last.rest)
	last.rest = nil
	if job == nil {
		return nil, false
	}
	job.Content, job.buffer = last.Content, last.buffer
	return job.start(r.model.sandbox), true
}

// permit returns a job for as many of the batch's recipients as the rates allow now, or nil if they allow none.
func (r *run) permit(entry *store.Entry, batch []int) *job {
	permit, ok := r.checkout.Permit(len(batch))
	if !ok {
		return nil
	}
	return &job{entry: entry, batch: batch[:permit.Recipients], rest: batch[permit.Recipients:], permit: permit}
}

// take returns the next entry for this connection, or nil.
func (r *run) take() (entry *store.Entry) {
	first := !r.started
	r.started = true
	switch {
	case r.detour:
		entry = r.only
		r.only = nil
		return entry
	case !first && r.pool.idle.Load() > 0:
		// The next message leaves sooner with an idle worker than behind this connection's current one.
		return nil
	}
	// An entry held for a waiting worker is left to it if a connection is being dialled. An error is ignored here,
	// because the worker's next claim reports a failing store.
	entry, _ = r.pool.take(r.model, !r.checkout.Expanding())
	if entry != nil && slices.Contains(unfitServers(entry, r.model), r.checkout.Server()) {
		r.pool.putBack(entry)
		return nil
	}
	return entry
}

// discard gives back the permit and the buffer of a job that will not be sent.
func (r *run) discard(j *job) {
	r.checkout.Refund(j.permit)
	buffers.Put(j.buffer)
}
