package dispatch

import (
	"fmt"
	"math"
	"slices"
	"strconv"
	"time"

	"github.com/mailpool/mailpool/internal/config"
	"github.com/mailpool/mailpool/internal/store"
	"github.com/mailpool/mailpool/queue"
)

// The functions here change an entry in memory. Dispatcher.record stores it.

// recipientBatch returns the indexes of the owed recipients who have had the fewest attempts.
func recipientBatch(e *store.Entry) (batch []int) {
	fewest := math.MaxInt
	for i, recipient := range e.Recipients {
		if recipient.State.Final() || recipient.Attempts > fewest {
			continue
		}
		if recipient.Attempts < fewest {
			fewest, batch = recipient.Attempts, batch[:0]
		}
		batch = append(batch, i)
	}
	return batch
}

func overdue(e *store.Entry, now time.Time) bool { return !now.Before(e.ExpiresAt) }

// requeue undoes the marks of a delivery that came to nothing.
func requeue(e *store.Entry) {
	e.State = queue.Queued
	for i := range e.Recipients {
		if e.Recipients[i].State == queue.Sending {
			e.Recipients[i].State = queue.Queued
		}
	}
	e.Server = ""
	if len(e.History) > 0 {
		e.Server = e.History[len(e.History)-1].Server
	}
}

// doubt spends an attempt whose verdict nobody heard.
func doubt(recipient *queue.Recipient, model *Model) {
	recipient.Attempts++
	recipient.State = queue.Queued
	if model.InDoubt == config.InDoubtStop || recipient.Attempts >= model.Retry.Attempts {
		recipient.State = queue.Unknown
	}
}

// endIfComplete sets an entry's state from its recipients', and reports whether it is final.
func endIfComplete(e *store.Entry, now time.Time) (final bool) {
	for _, recipient := range e.Recipients {
		e.Attempts = max(e.Attempts, recipient.Attempts)
	}
	unwanted := suppressArchives(e)
	switch sent, owed := count(e, queue.Sent), len(e.Recipients)-count(e, queue.Suppressed); {
	case count(e, queue.Queued) > 0:
		e.State = queue.Queued
		return false
	case owed == 0, unwanted:
		end(e, queue.Cancelled, queue.ReasonSuppressed, e.Recipients[0].Reply, now)
	case sent == owed:
		end(e, queue.Sent, "", "", now)
	case sent > 0:
		end(e, queue.Partial, store.ReasonFor(e.Recipients), unreached(e), now)
	case count(e, queue.Unknown) > 0:
		end(e, queue.Unknown, queue.ReasonInDoubt, e.Error, now)
	default:
		end(e, queue.Failed, store.ReasonFor(e.Recipients), e.Error, now)
	}
	return true
}

// end is the one place where a message becomes final. Recipients who are still
// owed end with it. One that has reached somebody is partial, unless it was cancelled.
func end(e *store.Entry, state queue.State, reason queue.Reason, text string, now time.Time) {
	for i := range e.Recipients {
		if !e.Recipients[i].State.Final() {
			e.Recipients[i].State = state
		}
	}
	if e.MaybeDuplicate && (state == queue.Expired || state == queue.Cancelled) {
		text += "; an earlier attempt may have arrived"
	}
	e.State, e.Reason, e.Error, e.FinishedAt = state, reason, text, now
	if state != queue.Sent && state != queue.Cancelled && count(e, queue.Sent) > 0 {
		e.State = queue.Partial
	}
}

func count(e *store.Entry, state queue.State) (n int) {
	for _, recipient := range e.Recipients {
		if recipient.State == state {
			n++
		}
	}
	return n
}

// unreached sums up a partial entry by its first miss.
func unreached(e *store.Entry) string {
	first := e.Recipients[slices.IndexFunc(e.Recipients, store.Missed)]
	reply := first.Reply
	if first.Code != 0 {
		reply = strconv.Itoa(first.Code) + " " + reply
	}
	outcome := "not reached"
	if count(e, queue.Unknown) > 0 {
		outcome = "not known to be reached"
	}
	return fmt.Sprintf("%d of %d recipients %s; %s: %s",
		len(e.Recipients)-count(e, queue.Sent)-count(e, queue.Suppressed), len(e.Recipients), outcome, first.Address,
		reply)
}
