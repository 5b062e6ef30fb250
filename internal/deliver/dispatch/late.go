package dispatch

import (
	"cmp"
	"errors"
	"slices"
	"time"

	"github.com/mailpool/mailpool/internal/deliver/transport"
	"github.com/mailpool/mailpool/internal/store"
	"github.com/mailpool/mailpool/queue"
)

// A process that was frozen or cut off may hear a server accept a message after the other members have evicted it, and
// have requeued or ended that message. The functions here record such a late acceptance.

// recordLate stores the acceptances of a job whose write was stale, because another process had changed the entry.
func (p *pool) recordLate(job *job) {
	d := p.d
	accepted := map[int]transport.Verdict{}
	for i, v := range job.Verdicts {
		if v.Outcome == transport.Accepted {
			accepted[job.batch[i]] = v
		}
	}
	if len(accepted) == 0 {
		return
	}
	late := job.entry.Copy()
	d.log.Error("a server accepted a message after others had taken it over from this process",
		"id", late.ID, "model", late.Model, "server", late.Server)
	if p.mergeLate(late, accepted) {
		return
	}
	d.tasks.Go(func() {
		for sleep(d.running, slowestPoll) {
			if p.mergeLate(late, accepted) {
				return
			}
		}
	})
}

// mergeLate applies late acceptances to the entry as it is now stored. It reports false if it should be called again,
// as when another attempt is under way.
func (p *pool) mergeLate(late *store.Entry, accepted map[int]transport.Verdict) (done bool) {
	d := p.d
	entry, err := d.Entry(d.alive, late.ID)
	switch {
	case err != nil:
		return errors.Is(err, store.ErrNotFound) || errors.Is(err, ErrClosed)
	case entry.Erased || len(entry.Recipients) != len(late.Recipients):
		return true
	case entry.State == queue.Sending:
		return false
	}

	now := time.Now()
	var reply transport.Verdict
	for i, verdict := range accepted {
		reply = verdict
		r := &entry.Recipients[i]
		if r.State != queue.Sent {
			r.State, r.Code, r.Reply = queue.Sent, verdict.Code, verdict.Text
			entry.ProviderID = cmp.Or(entry.ProviderID, verdict.ProviderID)
			entry.Server = late.Server
			noteRedirected(entry, i, slices.Contains(late.Route().Redirected, i))
		}
	}
	appendHistory(entry, queue.Attempt{At: now, Server: late.Server, Code: reply.Code, Reply: reply.Text})
	if entry.State.Final() { // a final state never changes, so only the details are amended
		written, _ := d.store.Amend(d.alive, entry)
		return written
	}
	endIfComplete(entry, now)
	return len(p.record(entry)) == 0
}
