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

// compose gives a job its content. If it cannot, it stores what becomes of the entry and reports false. On a durable
// store, a large mail is marked as composing meanwhile, so that a crash can be counted against it.
func (r *run) compose(job *job) bool {
	entry, pool := job.entry, r.pool
	if !pool.d.Durable() || entry.Mail != nil && entry.Mail.Size() <= store.SmallMail {
		return r.assemble(job)
	}
	if entry.Crashes > 0 { // one such mail at a time, so that a harmless one is not blamed for another's crash again
		pool.d.composingSuspect <- struct{}{}
		defer func() { <-pool.d.composingSuspect }()
	}
	entry.State = queue.Sending
	entry.Composing = true
	lost := pool.record(entry)
	if len(lost) > 0 {
		return false
	}
	entry.Composing = false
	if !r.assemble(job) {
		return false
	}
	job.start(r.model.sandbox)
	return len(pool.record(entry)) == 0
}

// assemble loads the job's mail if need be, and turns it into signed MIME. It reports failure as compose does.
func (r *run) assemble(job *job) bool {
	entry, d := job.entry, r.pool.d
	var err error
	if entry.Mail == nil {
		entry.Mail, err = d.store.Load(d.running, entry.ID)
	}
	if err != nil && !errors.Is(err, store.ErrDamaged) && !errors.Is(err, store.ErrNotFound) {
		if d.running.Err() == nil {
			d.log.Error("cannot read a queued message", "id", entry.ID, "error", err)
		}
		requeue(entry)
		entry.DueAt = time.Now().Add(storeRetry)
		r.pool.record(entry)
		return false
	}
	if err == nil {
		signer, keyErr := r.model.Keys.SignerFor(entry.Mail)
		if keyErr != nil {
			r.awaitKey(entry, keyErr)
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
		panicked := d.catchPanic("composing", func() {
			job.Content, err = compose.Content(job.buffer, r.model.sandbox.confine(entry), opts)
		})
		err = cmp.Or(panicked, err)
	}
	if err != nil {
		end(entry, queue.Failed, queue.ReasonDamaged, fmt.Sprintf("composing the message: %v", err), time.Now())
		r.pool.record(entry)
	}
	return err == nil
}

// awaitKey puts off a mail that cannot be signed, until its key is back or it expires. That costs it no attempt.
func (r *run) awaitKey(entry *store.Entry, cause error) {
	now := time.Now()
	retry := r.model.Retry
	requeue(entry)
	entry.Error = cause.Error()
	// The wait grows with the mail's age, as a back-off would with its attempts.
	entry.DueAt = now.Add(min(max(now.Sub(entry.WaitingSince()), retry.Backoff), retry.MaxBackoff))
	r.pool.d.log.Warn("mail deferred", "id", entry.ID, "model", entry.Model, "until", entry.DueAt, "error", cause)
	r.pool.record(entry)
}

// recoverComposing requeues an entry whose process stopped while composing it, or fails it after maxCrashes. No server
// has seen the mail, so it is not in doubt.
func recoverComposing(entry *store.Entry, now time.Time) {
	const text = "the process stopped while putting the message together"
	entry.State = queue.Queued
	entry.Composing = false
	entry.Crashes++
	appendHistory(entry, queue.Attempt{At: now, Server: entry.Server, Reply: text})
	if entry.Crashes >= maxCrashes {
		why := fmt.Sprintf("%s, %d times: it may need more memory than there is", text, entry.Crashes)
		end(entry, queue.Failed, queue.ReasonDamaged, why, now)
	}
}
