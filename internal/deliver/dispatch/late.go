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

// A process that was frozen or cut off may hear a server accept a message after
// the others have given it up for dead, and have queued the message again or ended it.

// recordLate stores the acceptances in a job whose write has lost to another's.
func (p *pool) recordLate(j *job) {
	d := p.d
	accepted := map[int]transport.Verdict{}
	for i, v := range j.Verdicts {
		if v.Outcome == transport.Accepted {
			accepted[j.batch[i]] = v
		}
	}
	if len(accepted) == 0 {
		return
	}
	late := j.entry.Copy()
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

// mergeLate reports false if it should be tried again, as when another attempt is under way.
func (p *pool) mergeLate(late *store.Entry, accepted map[int]transport.Verdict) (done bool) {
	d := p.d
	e, err := d.Entry(d.alive, late.ID)
	switch {
	case err != nil:
		return errors.Is(err, store.ErrNotFound) || errors.Is(err, ErrClosed)
	case e.Erased || len(e.Recipients) != len(late.Recipients):
		return true
	case e.State == queue.Sending:
		return false
	}

	now := time.Now()
	var reply transport.Verdict
	for i, v := range accepted {
		reply = v
		if r := &e.Recipients[i]; r.State != queue.Sent {
			r.State, r.Code, r.Reply = queue.Sent, v.Code, v.Text
			e.ProviderID = cmp.Or(e.ProviderID, v.ProviderID)
			e.Server = late.Server
			noteRedirected(e, i, slices.Contains(late.Route().Redirected, i))
		}
	}
	note(e, queue.Attempt{At: now, Server: late.Server, Code: reply.Code, Reply: reply.Text})
	if e.State.Final() { // which never changes
		written, _ := d.store.Amend(d.alive, e)
		return written
	}
	endIfComplete(e, now)
	return len(p.record(e)) == 0
}
