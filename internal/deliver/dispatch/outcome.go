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
	// immediateRetries is how often a message is tried again at once after a failure that was the server's. After that
	// the message backs off too, in case it is what makes the server fail.
	immediateRetries = 3

	lostReplyPrefix = "the server may have accepted the message, but its reply was lost: "
)

// applyVerdicts applies a finished delivery to its entry.
func (r *run) applyVerdicts(job *job, now time.Time) {
	entry := job.entry
	affectsAllRecipients := func(v transport.Verdict) bool {
		return v.Outcome != transport.Accepted && v.Scope != transport.Recipient
	}
	if len(job.Verdicts) == 0 || slices.ContainsFunc(job.Verdicts, affectsAllRecipients) {
		job.rest = nil
	}
	if !slices.ContainsFunc(job.Verdicts, func(v transport.Verdict) bool { return v != transport.Verdict{} }) {
		requeue(entry)
		return
	}
	// The attempt is recorded under its first verdict that is not an acceptance, unless a later one says that the
	// server cannot carry the message.
	notAccepted := func(v transport.Verdict) bool { return v.Outcome != transport.Accepted }
	first := max(0, slices.IndexFunc(job.Verdicts, notAccepted))
	lacksCapability := func(v transport.Verdict) bool { return v.Scope == transport.Capability }
	unfit := slices.IndexFunc(job.Verdicts, lacksCapability)
	if unfit >= 0 {
		first = unfit
	}
	spent := false
	for i, verdict := range job.Verdicts {
		if verdict.Outcome == transport.InDoubt {
			job.Verdicts[i].Text = lostReplyPrefix + verdict.Text
			entry.MaybeDuplicate = true
		} else if verdict.Scope == transport.Account { // it may be about another model's mail
			job.Verdicts[i].Text = address.Redact(verdict.Text, append([]string{job.From}, job.To...)...)
		}
		entry.ProviderID = cmp.Or(verdict.ProviderID, entry.ProviderID)
		spent = r.applyVerdict(&entry.Recipients[job.batch[i]], job.Verdicts[i]) || spent
	}

	verdict := job.Verdicts[first]
	if verdict.Outcome != transport.Accepted {
		entry.Error = cmp.Or(verdict.String(), entry.Error)
	}
	if verdict.Scope == transport.Capability {
		verdict.Text = "this server cannot carry the message: " + verdict.Text
		markUnfit(entry)
	}
	appendHistory(entry, queue.Attempt{At: now, Server: entry.Server, Code: verdict.Code, Reply: verdict.Text})
	if len(job.rest) > 0 {
		entry.State = queue.Queued
		entry.Attempts = max(entry.Attempts, entry.Recipients[job.batch[0]].Attempts)
		return
	}
	final := endIfComplete(entry, now)
	switch {
	case final:
	case verdict.UsedUp && !spent: // it is due again at once, on another connection
	case verdict.Scope == transport.Capability && len(unfitServers(entry, r.model)) == 0:
		end(entry, queue.Failed, queue.ReasonUnsupported, entry.Error, now)
	case verdict.Scope == transport.Account && verdict.Outcome == transport.Refused:
		entry.DueAt = now // behind the others, so that the next probe is another mail
		fallthrough
	default:
		r.reschedule(entry, spent, verdict.Wait, now)
	}
}

// applyVerdict applies a verdict to its recipient, and reports whether an attempt was spent.
func (r *run) applyVerdict(recipient *queue.Recipient, verdict transport.Verdict) (spent bool) {
	recipient.State, recipient.Code, recipient.Reply = queue.Queued, verdict.Code, verdict.Text
	switch {
	case verdict.Outcome == transport.InDoubt:
		markInDoubt(recipient, r.model)
		return true
	case verdict.Scope != transport.Recipient && verdict.Scope != transport.Message:
		return false
	}
	recipient.Attempts++
	if verdict.Outcome == transport.Accepted {
		recipient.State = queue.Sent
	} else if verdict.Outcome == transport.Refused || recipient.Attempts >= r.model.Retry.Attempts {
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

// unfitServers returns the model's servers that cannot carry the entry, or nil if that is true of all of them.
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

// reschedule sets when an entry with unfinished recipients is next due. spent says whether the attempt counted against
// it, and asked is the wait that the server asked for.
func (r *run) reschedule(entry *store.Entry, spent bool, asked time.Duration, now time.Time) {
	retry := r.model.Retry
	step := entry.Attempts
	switch {
	case !spent:
		step = failedAttempts(entry) - entry.Attempts - immediateRetries
		if step <= 0 {
			return
		}
	case entry.Recipients[recipientBatch(entry)[0]].Attempts < entry.Attempts:
		return // the next batch of recipients has not had this round's try
	default:
		r.pool.d.results.countRetry(entry.Model)
	}
	entry.DueAt = now.Add(max(asked, network.Backoff(retry.Backoff, retry.MaxBackoff, step)))
	r.pool.d.log.Info("mail deferred", "id", entry.ID, "model", entry.Model, "server", entry.Server,
		"attempts", entry.Attempts, "until", entry.DueAt, "error", address.Redact(entry.Error))
}

// failedAttempts counts the attempts in the entry's history that no server accepted.
func failedAttempts(e *store.Entry) (n int) {
	for _, attempt := range e.History {
		if attempt.Code/100 != 2 {
			n++
		}
	}
	return n
}

// appendHistory adds an attempt to the entry's history, which keeps only the latest maxHistory.
func appendHistory(entry *store.Entry, attempt queue.Attempt) {
	if len(entry.History) >= maxHistory {
		entry.History = slices.Delete(entry.History, 0, 1)
	}
	entry.History = append(entry.History, attempt)
}
