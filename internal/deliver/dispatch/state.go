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

// recipientBatch returns the indexes of the unfinished recipients who have had the fewest attempts.
func recipientBatch(e *store.Entry) (batch []int) {
	fewest := math.MaxInt
	for i, recipient := range e.Recipients {
		if recipient.State.Final() || recipient.Attempts > fewest {
			continue
		}
		if recipient.Attempts < fewest {
			fewest = recipient.Attempts
			batch = batch[:0]
		}
		batch = append(batch, i)
	}
	return batch
}

func overdue(e *store.Entry, now time.Time) bool { return !now.Before(e.ExpiresAt) }

// requeue undoes the marks of a delivery that came to nothing.
func requeue(entry *store.Entry) {
	entry.State = queue.Queued
	for i := range entry.Recipients {
		if entry.Recipients[i].State == queue.Sending {
			entry.Recipients[i].State = queue.Queued
		}
	}
	entry.Server = ""
	if len(entry.History) > 0 {
		entry.Server = entry.History[len(entry.History)-1].Server
	}
}

// markInDoubt counts an attempt whose reply was lost. The recipient is queued again, or ends as unknown.
func markInDoubt(recipient *queue.Recipient, model *Model) {
	recipient.Attempts++
	recipient.State = queue.Queued
	if model.InDoubt == config.InDoubtStop || recipient.Attempts >= model.Retry.Attempts {
		recipient.State = queue.Unknown
	}
}

// endIfComplete sets an entry's state from its recipients', and reports whether it is final.
func endIfComplete(entry *store.Entry, now time.Time) (final bool) {
	for _, recipient := range entry.Recipients {
		entry.Attempts = max(entry.Attempts, recipient.Attempts)
	}
	unwanted := suppressArchives(entry)
	sent := countRecipients(entry, queue.Sent)
	owed := len(entry.Recipients) - countRecipients(entry, queue.Suppressed)
	switch {
	case countRecipients(entry, queue.Queued) > 0:
		entry.State = queue.Queued
		return false
	case owed == 0, unwanted:
		end(entry, queue.Cancelled, queue.ReasonSuppressed, entry.Recipients[0].Reply, now)
	case sent == owed:
		end(entry, queue.Sent, "", "", now)
	case sent > 0:
		end(entry, queue.Partial, store.ReasonFor(entry.Recipients), describeMisses(entry), now)
	case countRecipients(entry, queue.Unknown) > 0:
		end(entry, queue.Unknown, queue.ReasonInDoubt, entry.Error, now)
	default:
		end(entry, queue.Failed, store.ReasonFor(entry.Recipients), entry.Error, now)
	}
	return true
}

// end is the one place where a message becomes final. Its unfinished recipients end in the same state. A message that
// has reached somebody ends as partial, unless it was sent to all or cancelled.
func end(entry *store.Entry, state queue.State, reason queue.Reason, text string, now time.Time) {
	for i := range entry.Recipients {
		if !entry.Recipients[i].State.Final() {
			entry.Recipients[i].State = state
		}
	}
	if entry.MaybeDuplicate && (state == queue.Expired || state == queue.Cancelled) {
		text += "; an earlier attempt may have arrived"
	}
	entry.State = state
	entry.Reason = reason
	entry.Error = text
	entry.FinishedAt = now
	if state != queue.Sent && state != queue.Cancelled && countRecipients(entry, queue.Sent) > 0 {
		entry.State = queue.Partial
	}
}

func countRecipients(e *store.Entry, state queue.State) (n int) {
	for _, recipient := range e.Recipients {
		if recipient.State == state {
			n++
		}
	}
	return n
}

// describeMisses returns the error text of a partial entry: how many recipients it missed, and why it missed the first.
func describeMisses(entry *store.Entry) string {
	first := entry.Recipients[slices.IndexFunc(entry.Recipients, store.Missed)]
	reply := first.Reply
	if first.Code != 0 {
		reply = strconv.Itoa(first.Code) + " " + reply
	}
	outcome := "not reached"
	if countRecipients(entry, queue.Unknown) > 0 {
		outcome = "not known to be reached"
	}
	missed := len(entry.Recipients) - countRecipients(entry, queue.Sent) - countRecipients(entry, queue.Suppressed)
	return fmt.Sprintf("%d of %d recipients %s; %s: %s", missed, len(entry.Recipients), outcome, first.Address, reply)
}
