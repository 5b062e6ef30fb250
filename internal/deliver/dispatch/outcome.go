package dispatch

import (
	"cmp"
	"slices"
	"time"

	"github.com/mailpool/mailpool/internal/deliver/transport"
	"github.com/mailpool/mailpool/internal/mime/address"
	"github.com/mailpool/mailpool/internal/network"
	"github.com/mailpool/mailpool/internal/store"
	"github.com/mailpool/mailpool/queue"
)

const (
	maxHistory = 20
	// freeSetbacks is how often a message is tried again at once after the
	// server's own failure. After that it backs off too, in case it is the very
	// thing that makes the server fail.
	freeSetbacks = 3

	lostVerdict = "the server may have accepted the message, but its reply was lost: "
)

// conclude applies a finished delivery to its entry.
func (r *run) conclude(j *job, now time.Time) {
	e := j.entry
	if len(j.Verdicts) == 0 || slices.ContainsFunc(j.Verdicts, func(v transport.Verdict) bool {
		return v.Outcome != transport.Accepted && v.Scope != transport.Recipient
	}) {
		j.rest = nil
	}
	if !slices.ContainsFunc(j.Verdicts, func(v transport.Verdict) bool { return v != transport.Verdict{} }) {
		requeue(e)
		return
	}
	// The first miss speaks for the attempt.
	notAccepted := func(v transport.Verdict) bool { return v.Outcome != transport.Accepted }
	first := max(0, slices.IndexFunc(j.Verdicts, notAccepted))
	lacksCapability := func(v transport.Verdict) bool { return v.Scope == transport.Capability }
	if unfit := slices.IndexFunc(j.Verdicts, lacksCapability); unfit >= 0 {
		first = unfit
	}
	spent := false
	for i, v := range j.Verdicts {
		if v.Outcome == transport.InDoubt {
			j.Verdicts[i].Text, e.MaybeDuplicate = lostVerdict+v.Text, true
		} else if v.Scope == transport.Account { // it may be about another model's mail
			j.Verdicts[i].Text = address.Redact(v.Text, append([]string{j.From}, j.To...)...)
		}
		e.ProviderID = cmp.Or(v.ProviderID, e.ProviderID)
		spent = r.judge(&e.Recipients[j.batch[i]], j.Verdicts[i]) || spent
	}

	v := j.Verdicts[first]
	if v.Outcome != transport.Accepted {
		e.Error = cmp.Or(v.String(), e.Error)
	}
	if v.Scope == transport.Capability {
		v.Text = "this server cannot carry the message: " + v.Text
		markUnfit(e)
	}
	note(e, queue.Attempt{At: now, Server: e.Server, Code: v.Code, Reply: v.Text})
	switch {
	case len(j.rest) > 0:
		e.State, e.Attempts = queue.Queued, max(e.Attempts, e.Recipients[j.batch[0]].Attempts)
	case endIfComplete(e, now), v.UsedUp && !spent:
	case v.Scope == transport.Capability && len(unfitServers(e, r.model)) == 0:
		end(e, queue.Failed, queue.ReasonUnsupported, e.Error, now)
	case v.Scope == transport.Account && v.Outcome == transport.Refused:
		e.DueAt = now // behind the others, so that the next probe is another mail
		fallthrough
	default:
		r.reschedule(e, spent, v.Wait, now)
	}
}

// judge applies a verdict to its recipient, and reports whether an attempt was spent.
func (r *run) judge(recipient *queue.Recipient, v transport.Verdict) (spent bool) {
	recipient.State, recipient.Code, recipient.Reply = queue.Queued, v.Code, v.Text
	switch {
	case v.Outcome == transport.InDoubt:
		doubt(recipient, r.model)
		return true
	case v.Scope != transport.Recipient && v.Scope != transport.Message:
		return false
	}
	recipient.Attempts++
	if v.Outcome == transport.Accepted {
		recipient.State = queue.Sent
	} else if v.Outcome == transport.Refused || recipient.Attempts >= r.model.Retry.Attempts {
		recipient.State = queue.Failed
	}
	return true
}

// markUnfit notes that the server of the latest attempt cannot carry the entry.
func markUnfit(e *store.Entry) {
	if !slices.Contains(e.Route().UnfitServers, e.Server) {
		e.Reroute(func(r *store.Routing) { r.UnfitServers = append(r.UnfitServers, e.Server) })
	}
}

// unfitServers returns those of the model's that cannot carry the entry, unless that is all of them.
func unfitServers(e *store.Entry, model *Model) (unfit []string) {
	for _, server := range e.Route().UnfitServers {
		if slices.Contains(model.Servers, server) {
			unfit = append(unfit, server)
		}
	}
	if len(unfit) == len(model.Servers) {
		return nil
	}
	return unfit
}

// reschedule says when an entry that still owes recipients is next due.
func (r *run) reschedule(e *store.Entry, spent bool, asked time.Duration, now time.Time) {
	retry, n := r.model.Retry, e.Attempts
	switch {
	case !spent:
		n = setbacks(e) - e.Attempts - freeSetbacks
		if n <= 0 {
			return
		}
	case e.Recipients[recipientBatch(e)[0]].Attempts < e.Attempts:
		return // the next batch of recipients has not had this round's try
	default:
		r.pool.d.results.countRetry(e.Model)
	}
	e.DueAt = now.Add(max(asked, network.Backoff(retry.Backoff, retry.MaxBackoff, n)))
	r.pool.d.log.Info("mail deferred", "id", e.ID, "model", e.Model, "server", e.Server,
		"attempts", e.Attempts, "until", e.DueAt, "error", address.Redact(e.Error))
}

// setbacks counts the entry's latest attempts that did not go well.
func setbacks(e *store.Entry) (n int) {
	for _, attempt := range e.History {
		if attempt.Code/100 != 2 {
			n++
		}
	}
	return n
}

func note(e *store.Entry, attempt queue.Attempt) {
	if len(e.History) >= maxHistory {
		e.History = slices.Delete(e.History, 0, 1)
	}
	e.History = append(e.History, attempt)
}
