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

// maxCrashes is how many processes may stop while they compose one mail. A mail
// that takes more memory than there is would otherwise kill every one that starts.
const maxCrashes = 3

// compose gives a job its content. Otherwise it deals with the entry, and reports false.
// On a durable store, a large mail is marked as composing meanwhile.
func (r *run) compose(j *job) bool {
	e, p := j.entry, r.pool
	if !p.d.Durable() || e.Mail != nil && e.Mail.Size() <= store.SmallMail {
		return r.assemble(j)
	}
	if e.Crashes > 0 { // one suspect at a time, so that a bystander does not crash with it again
		p.d.composingSuspect <- struct{}{}
		defer func() { <-p.d.composingSuspect }()
	}
	e.State = queue.Sending
	e.Composing = true
	if lost := p.record(e); len(lost) > 0 {
		return false
	}
	e.Composing = false
	if !r.assemble(j) {
		return false
	}
	j.start(r.model.sandbox)
	return len(p.record(e)) == 0
}

func (r *run) assemble(j *job) bool {
	e, d := j.entry, r.pool.d
	var err error
	if e.Mail == nil {
		e.Mail, err = d.store.Load(d.running, e.ID)
	}
	if err != nil && !errors.Is(err, store.ErrDamaged) && !errors.Is(err, store.ErrNotFound) {
		if d.running.Err() == nil {
			d.log.Error("cannot read a queued message", "id", e.ID, "error", err)
		}
		requeue(e)
		e.DueAt = time.Now().Add(storeRetry)
		r.pool.record(e)
		return false
	}
	if err == nil {
		signer, keyErr := r.model.Keys.SignerFor(e.Mail)
		if keyErr != nil {
			r.awaitKey(e, keyErr)
			return false
		}
		opts := compose.Options{
			Signer:   signer,
			Styles:   r.model.Styles,
			Unsigned: r.traits.Replaced,
			Base64:   r.traits.Base64,
			EightBit: r.traits.EightBit,

			OneSignature: r.traits.OneSignature,
			Added:        r.traits.Added,
			IDField:      r.traits.IDField,
		}
		panicked := d.guard("composing", func() {
			j.Content, err = compose.Content(j.buffer, r.model.sandbox.withoutLiveLink(e), opts)
		})
		err = cmp.Or(panicked, err)
	}
	if err != nil {
		end(e, queue.Failed, queue.ReasonDamaged, fmt.Sprintf("composing the message: %v", err), time.Now())
		r.pool.record(e)
	}
	return err == nil
}

// awaitKey puts off a mail that cannot be signed, until its key is back or it expires. That costs it no attempt.
func (r *run) awaitKey(e *store.Entry, cause error) {
	now, retry := time.Now(), r.model.Retry
	requeue(e)
	e.Error = cause.Error()
	// The wait grows with the mail's age, as a back-off would with its attempts.
	e.DueAt = now.Add(min(max(now.Sub(e.WaitingSince()), retry.Backoff), retry.MaxBackoff))
	r.pool.d.log.Warn("mail deferred", "id", e.ID, "model", e.Model, "until", e.DueAt, "error", cause)
	r.pool.record(e)
}

// stoppedComposing queues again an entry whose process stopped while composing it, or gives it up.
// No server has seen it.
func stoppedComposing(e *store.Entry, now time.Time) {
	const text = "the process stopped while putting the message together"
	e.State = queue.Queued
	e.Composing = false
	e.Crashes++
	note(e, queue.Attempt{At: now, Server: e.Server, Reply: text})
	if e.Crashes >= maxCrashes {
		why := fmt.Sprintf("%s, %d times: it may need more memory than there is", text, e.Crashes)
		end(e, queue.Failed, queue.ReasonDamaged, why, now)
	}
}
