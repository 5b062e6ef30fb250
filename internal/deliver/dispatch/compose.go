package dispatch

import (
	"cmp"
	"errors"
	"fmt"
	"time"

	"github.com/mailpool/mailpool/internal/mime/compose"
	"github.com/mailpool/mailpool/internal/store"
	"github.com/mailpool/mailpool/queue"
)

// A mail that takes more memory than there is would kill the process again at
// each start. So a large one is marked in its history while it is composed.
const (
	maxDeaths = 3

	composing     = "putting the message together"
	diedComposing = "the process stopped while " + composing
)

// compose gives a job its content. Otherwise it deals with the entry, and reports false.
func (r *run) compose(j *job) bool {
	e, d := j.entry, r.pool.d
	if !d.Durable() || e.Mail != nil && store.Size(e.Mail) <= store.SmallMail {
		return r.assemble(j)
	}
	if deaths(e) > 0 { // one suspect at a time, so that a bystander does not die with it again
		d.suspect <- struct{}{}
		defer func() { <-d.suspect }()
	}
	e.State = queue.Sending
	note(e, queue.Attempt{At: time.Now(), Server: e.Server, Reply: composing})
	if lost := d.record(e); len(lost) > 0 {
		return false
	}
	e.History = e.History[:len(e.History)-1]
	return r.assemble(j) && len(d.record(j.start(r.model.sandbox).entry)) == 0
}

func (r *run) assemble(j *job) bool {
	e, d := j.entry, r.pool.d
	var err error
	if e.Mail == nil {
		e.Mail, err = d.store.Load(d.running, e.ID)
	}
	if err != nil && !errors.Is(err, store.ErrDamaged) && !errors.Is(err, queue.ErrNotFound) {
		if d.running.Err() == nil {
			d.log.Error("cannot read a queued message", "id", e.ID, "error", err)
		}
		requeue(e)
		e.DueAt = time.Now().Add(storeRetry)
		d.record(e)
		return false
	}
	if err == nil {
		opts := compose.Options{Signer: r.model.Signer, Unsigned: r.traits.Replaced, Base64: r.traits.Base64, EightBit: r.traits.EightBit}
		panicked := d.guard("composing", func() { j.Content, err = compose.Content(j.buffer, r.model.sandbox.withoutLiveLink(e), opts) })
		err = cmp.Or(panicked, err)
	}
	if err != nil {
		end(e, queue.Failed, queue.ReasonDamaged, fmt.Sprintf("composing the message: %v", err), time.Now())
		d.record(e)
	}
	return err == nil
}

func isComposing(e *queue.Entry) bool {
	return len(e.History) > 0 && e.History[len(e.History)-1].Reply == composing
}

// stoppedComposing queues again an entry that has the mark, or gives it up. No server has seen it.
func stoppedComposing(e *queue.Entry, now time.Time) {
	e.History[len(e.History)-1].Reply, e.State = diedComposing, queue.Queued
	if n := deaths(e); n >= maxDeaths {
		end(e, queue.Failed, queue.ReasonDamaged, fmt.Sprintf("%s, %d times: it may need more memory than there is", diedComposing, n), now)
	}
}

func deaths(e *queue.Entry) (n int) {
	for _, attempt := range e.History {
		if attempt.Reply == diedComposing {
			n++
		}
	}
	return n
}
