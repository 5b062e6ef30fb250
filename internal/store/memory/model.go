package memory

import (
	"time"

	"github.com/mailpool/mailpool/internal/store"
	"github.com/mailpool/mailpool/queue"
)

// modelQueue is one model's queue. An unfinished record is in either waiting or held. It is also in arrivals and, if it
// has an expiry, in expiring.
type modelQueue struct {
	model string

	waiting index              // by DueAt: what Claim takes from
	held    map[string]*record // by id: claimed or sending, and so few

	arrivals index // by when their wait begins
	expiring index // by ExpiresAt

	size         footprint
	scheduled    int                // how many unfinished records are scheduled
	keys         map[string]*record // by idempotency key; final records too
	perRecipient recipientLimit
	alarm        *time.Timer // fires when the first record in waiting is due

	recent tallies
	totals map[string]int // the tallies that are past the span, by what they count
}

func newModelQueue(model string) *modelQueue {
	return &modelQueue{
		model:    model,
		waiting:  index{compare: byDue},
		held:     map[string]*record{},
		arrivals: index{compare: byAge},
		expiring: index{compare: byExpiry},
		keys:     map[string]*record{},
		totals:   map[string]int{},
	}
}

func (q *modelQueue) len() int { return q.waiting.len + len(q.held) }

// admit adds a new record if the limits allow it.
func (q *modelQueue) admit(rec *record, limits store.Limits) error {
	if limits.Entries > 0 && q.len() >= limits.Entries {
		return store.ErrFull
	}
	scheduled := (*store.Entry)(rec).IsScheduled()
	if scheduled && limits.Scheduled > 0 && q.scheduled >= limits.Scheduled {
		return store.ErrFull
	}
	q.size.add(rec.Mail)
	if limits.Bytes > 0 && q.size.bytes > limits.Bytes && q.len() > 0 { // any one mail fits an empty queue
		q.size.remove(rec.Mail)
		return store.ErrFull
	}
	if limits.PerRecipient.Count > 0 && !q.perRecipient.admit(store.Named(&rec.Status), limits.PerRecipient) {
		q.size.remove(rec.Mail)
		return store.ErrRateLimited
	}
	if scheduled {
		q.scheduled++
	}
	if rec.Key != "" {
		q.keys[rec.Key] = rec
	}
	if !rec.ExpiresAt.IsZero() {
		q.expiring.insert(rec)
	}
	q.waiting.insert(rec)
	q.arrivals.insert(rec)
	return nil
}

// markReplaced records that another record has taken over this one's key. An unfinished record expires at once,
// so that a sweep finds it.
func (q *modelQueue) markReplaced(r *record, by string) {
	r.ReplacedBy = by
	if !r.State.Final() {
		q.setExpiry(r, time.Now())
	}
}

// setExpiry changes when an unfinished record expires.
func (q *modelQueue) setExpiry(rec *record, at time.Time) {
	if !rec.ExpiresAt.IsZero() {
		q.expiring.remove(rec)
	}
	rec.ExpiresAt = at
	if !at.IsZero() {
		q.expiring.insert(rec)
	}
}

// advance gives a record its next status, and moves it to where that belongs.
func (q *modelQueue) advance(rec *record, next *store.Entry) {
	if q.held[rec.ID] == nil {
		q.waiting.remove(rec)
	} else if next.State != queue.Sending {
		delete(q.held, rec.ID)
	}
	rec.update(next)

	switch next.State {
	case queue.Queued:
		q.waiting.insert(rec)
	case queue.Sending:
		q.held[rec.ID] = rec
	default:
		if (*store.Entry)(rec).IsScheduled() {
			q.scheduled--
		}
		q.arrivals.remove(rec)
		q.size.remove(rec.Mail)
		if !rec.ExpiresAt.IsZero() {
			q.expiring.remove(rec)
		}
	}
}

func (q *modelQueue) backlog(now time.Time) store.Backlog {
	backlog := store.Backlog{Scheduled: q.scheduled}
	next := q.waiting.first()
	for _, rec := range q.held {
		if rec.State == queue.Sending {
			backlog.Sending++
		}
		if next == nil || byDue(rec, next) < 0 {
			next = rec
		}
	}
	backlog.Queued = q.len() - backlog.Sending
	backlog.NextDue = next.DueAt
	since := q.arrivals.first().waitingSince()
	if !since.After(now) {
		backlog.Oldest = since
	}
	return backlog
}
