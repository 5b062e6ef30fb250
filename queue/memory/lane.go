package memory

import (
	"time"

	shared "github.com/mailpool/mailpool/internal/store"
	"github.com/mailpool/mailpool/queue"
	"github.com/mailpool/mailpool/queue/internal/measure"
)

// lane is one model's queue. A record that is not final is in one of waiting
// and held, in arrivals, and in expiring if it expires.
type lane struct {
	model string

	waiting index              // by DueAt: what Claim takes from
	held    map[string]*record // by id: claimed or sending, and so few

	arrivals index // by when their wait begins
	expiring index // by ExpiresAt

	size  footprint
	keys  map[string]*record // final ones too
	flood flood
	alarm *time.Timer // for the first in waiting

	recent tallies
	totals map[string]int // step 0, by what it counts
}

func newLane(model string) *lane {
	return &lane{
		model:    model,
		waiting:  index{compare: byDue},
		held:     map[string]*record{},
		arrivals: index{compare: byAge},
		expiring: index{compare: byExpiry},
		keys:     map[string]*record{},
		totals:   map[string]int{},
	}
}

func (l *lane) len() int { return l.waiting.len + len(l.held) }

// admit adds a new record if the limits allow it.
func (l *lane) admit(r *record, limits queue.Limits) error {
	if limits.Entries > 0 && l.len() >= limits.Entries {
		return queue.ErrFull
	}
	l.size.add(r.Mail)
	if limits.Bytes > 0 && l.size.bytes > limits.Bytes && l.len() > 0 { // any one mail fits an empty queue
		l.size.remove(r.Mail)
		return queue.ErrFull
	}
	if limits.PerRecipient.Count > 0 && !l.flood.admit(shared.Named(&r.Status), limits.PerRecipient) {
		l.size.remove(r.Mail)
		return queue.ErrRateLimited
	}
	if r.Key != "" {
		l.keys[r.Key] = r
	}
	if !r.ExpiresAt.IsZero() {
		l.expiring.insert(r)
	}
	l.waiting.insert(r)
	l.arrivals.insert(r)
	return nil
}

// replace gives a record its next status, and moves it to where that belongs.
func (l *lane) replace(r *record, next *queue.Status) {
	if l.held[r.ID] == nil {
		l.waiting.remove(r)
	} else if next.State != queue.Sending {
		delete(l.held, r.ID)
	}
	r.update(*next)

	switch next.State {
	case queue.Queued:
		l.waiting.insert(r)
	case queue.Sending:
		l.held[r.ID] = r
	default:
		l.arrivals.remove(r)
		l.size.remove(r.Mail)
		if !r.ExpiresAt.IsZero() {
			l.expiring.remove(r)
		}
	}
}

func (l *lane) backlog(now time.Time) queue.Backlog {
	var b queue.Backlog
	next := l.waiting.first()
	for _, r := range l.held {
		if r.State == queue.Sending {
			b.Sending++
		}
		if next == nil || byDue(r, next) < 0 {
			next = r
		}
	}
	b.Queued, b.NextDue = l.len()-b.Sending, next.DueAt
	if since := measure.Since(&l.arrivals.first().Status); !since.After(now) {
		b.Oldest = since
	}
	return b
}
