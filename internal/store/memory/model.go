package memory

import (
	"time"

	"github.com/mailpool/mailpool/internal/store"
	"github.com/mailpool/mailpool/queue"
)

// modelQueue is one model's queue. A record that is not final is in one of waiting
// and held, in arrivals, and in expiring if it expires.
type modelQueue struct {
	model string

	waiting index              // by DueAt: what Claim takes from
	held    map[string]*record // by id: claimed or sending, and so few

	arrivals index // by when their wait begins
	expiring index // by ExpiresAt

	size         footprint
	scheduled    int                // of the records that are not final
	keys         map[string]*record // final ones too
	perRecipient recipientLimit
	alarm        *time.Timer // for the first in waiting

	recent tallies
	totals map[string]int // step 0, by what it counts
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
func (q *modelQueue) admit(r *record, limits store.Limits) error {
	if limits.Entries > 0 && q.len() >= limits.Entries {
		return store.ErrFull
	}
	scheduled := (*store.Entry)(r).IsScheduled()
	if scheduled && limits.Scheduled > 0 && q.scheduled >= limits.Scheduled {
		return store.ErrFull
	}
	q.size.add(r.Mail)
	if limits.Bytes > 0 && q.size.bytes > limits.Bytes && q.len() > 0 { // any one mail fits an empty queue
		q.size.remove(r.Mail)
		return store.ErrFull
	}
	if limits.PerRecipient.Count > 0 && !q.perRecipient.admit(store.Named(&r.Status), limits.PerRecipient) {
		q.size.remove(r.Mail)
		return store.ErrRateLimited
	}
	if scheduled {
		q.scheduled++
	}
	if r.Key != "" {
		q.keys[r.Key] = r
	}
	if !r.ExpiresAt.IsZero() {
		q.expiring.insert(r)
	}
	q.waiting.insert(r)
	q.arrivals.insert(r)
	return nil
}

// markReplaced notes that another record has a record's key. An unfinished one expires, so that a sweep finds it.
func (q *modelQueue) markReplaced(r *record, by string) {
	r.ReplacedBy = by
	if !r.State.Final() {
		q.setExpiry(r, time.Now())
	}
}

// setExpiry takes an unfinished record.
func (q *modelQueue) setExpiry(r *record, at time.Time) {
	if !r.ExpiresAt.IsZero() {
		q.expiring.remove(r)
	}
	r.ExpiresAt = at
	if !at.IsZero() {
		q.expiring.insert(r)
	}
}

// advance gives a record its next status, and moves it to where that belongs.
func (q *modelQueue) advance(r *record, next *store.Entry) {
	if q.held[r.ID] == nil {
		q.waiting.remove(r)
	} else if next.State != queue.Sending {
		delete(q.held, r.ID)
	}
	r.update(next)

	switch next.State {
	case queue.Queued:
		q.waiting.insert(r)
	case queue.Sending:
		q.held[r.ID] = r
	default:
		if (*store.Entry)(r).IsScheduled() {
			q.scheduled--
		}
		q.arrivals.remove(r)
		q.size.remove(r.Mail)
		if !r.ExpiresAt.IsZero() {
			q.expiring.remove(r)
		}
	}
}

func (q *modelQueue) backlog(now time.Time) store.Backlog {
	b := store.Backlog{Scheduled: q.scheduled}
	next := q.waiting.first()
	for _, r := range q.held {
		if r.State == queue.Sending {
			b.Sending++
		}
		if next == nil || byDue(r, next) < 0 {
			next = r
		}
	}
	b.Queued, b.NextDue = q.len()-b.Sending, next.DueAt
	if since := q.arrivals.first().waitingSince(); !since.After(now) {
		b.Oldest = since
	}
	return b
}
