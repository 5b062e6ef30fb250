package postgres

import (
	"cmp"
	"context"
	"slices"
	"time"

	"github.com/riverqueue/river"

	"github.com/mailpool/mailpool/queue"
	"github.com/mailpool/mailpool/queue/internal/record"
	"github.com/mailpool/mailpool/queue/internal/roster"
)

const (
	// longestOffer is how long a message waits for a worker here before other nodes get a chance at it.
	longestOffer = 5 * time.Second
	// longestHold is how long one job is kept running. A slower delivery goes on under the next.
	longestHold = 20 * time.Second
)

// lane is one model's River queue on this node.
type lane struct {
	offered  []*offer // not yet claimed, the longest due first
	prefetch int      // what Claim last asked for
	resizing bool
	// yielded is closed when the queue is left to a service.
	yielded chan struct{}
}

// offer is a message whose job is running here. That is its claim.
type offer struct {
	entry    *queue.Entry // the claimer's, once claimed
	revision int
	done     chan struct{}
	yielded  <-chan struct{}
}

func (s *store) Claim(ctx context.Context, model string, prefetch int) (*queue.Entry, error) {
	r, err := s.joined(ctx)
	if err != nil {
		return nil, err
	}
	if r.Share(model) < roster.Left {
		prefetch = 0
	}
	if e := s.claimOffer(model, prefetch); e != nil || !r.Self.Role.OwnsMail() {
		return e, nil
	}
	return s.own.Claim(ctx, model)
}

// claimOffer takes the model's jobs from now on or, with no prefetch, stops taking them.
func (s *store) claimOffer(model string, prefetch int) *queue.Entry {
	s.mu.Lock()
	defer s.mu.Unlock()
	l := s.lanes[model]
	if l == nil {
		l = &lane{}
		s.lanes[model] = l
	}
	if (prefetch > l.prefetch || prefetch == 0 && l.prefetch > 0) && !l.resizing && s.running.Err() == nil {
		replace := l.prefetch > 0
		if !replace {
			l.yielded = make(chan struct{})
		} else if prefetch == 0 {
			close(l.yielded)
		}
		l.prefetch, l.resizing = prefetch, true
		s.tasks.Go(func() { s.resize(model, l, prefetch, replace) })
	}
	if len(l.offered) == 0 || prefetch == 0 {
		return nil
	}
	e := l.offered[0].entry
	l.offered = slices.Delete(l.offered, 0, 1)
	return e
}

// resize has River run as many of a model's jobs as its pool can hold, and as
// many again, so that the next is at hand before it is asked for.
func (s *store) resize(model string, l *lane, prefetch int, replace bool) {
	var err error
	if replace {
		err = s.jobs.Queues().Remove(s.running, queueName(model))
	}
	if err == nil && prefetch > 0 {
		err = s.jobs.Queues().Add(queueName(model), river.QueueConfig{MaxWorkers: min(2*prefetch, river.QueueNumWorkersMax)})
	}
	if err != nil && s.running.Err() == nil {
		s.log.Error("cannot start taking the model's mail; trying again", "model", model, "error", err)
		_ = s.jobs.Queues().Remove(s.running, queueName(model)) // it may or may not be there
		select {
		case <-time.After(time.Second):
		case <-s.running.Done():
		}
	}
	s.mu.Lock()
	if l.resizing = false; err != nil {
		l.prefetch = 0
	}
	s.mu.Unlock()
	s.ready(model)
}

// work is a job's life. It ends well, or asks to be run again.
func (s *store) work(ctx context.Context, id string) error {
	r, owned := s.node.roster.Load(), false
	e, err := s.fetch(ctx, id, func(row *record.Row) bool {
		owned = row.Owner == r.Self.ID || slices.Contains(r.Owners(), row.Owner)
		return !owned
	})
	switch {
	case s.running.Err() != nil:
		return river.JobSnooze(0)
	case err != nil:
		s.log.Warn("cannot read a queued message", "id", id, "error", err)
		return river.JobSnooze(time.Second)
	case owned: // a command has adopted it, and the job is for when that ends
		return river.JobSnooze(time.Second)
	case e == nil:
		return nil
	case time.Until(e.DueAt) > 0:
		return river.JobSnooze(max(0, time.Until(e.DueAt)))
	}
	model, renewal := e.Model, jobFor(e)
	o := s.offer(e)
	if o == nil { // another job has it
		return nil
	}
	s.ready(model)
	if s.hold(id, model, o) {
		return nil
	}
	// A snooze would send it to the back of the queue. A new job keeps its place.
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), 2*time.Second)
	defer cancel()
	if _, err := s.jobs.Insert(ctx, renewal.Args, renewal.InsertOpts); err != nil {
		return river.JobSnooze(0)
	}
	return nil
}

// fetch returns a message with its mail, or nil unless it is queued.
func (s *store) fetch(ctx context.Context, id string, keep func(*record.Row) bool) (*queue.Entry, error) {
	return record.Fetch(func() ([]*queue.Entry, error) {
		return s.entries(ctx, keep, "SELECT "+record.Columns+" FROM mailpool.message WHERE id = $1 AND state = 'queued'", id)
	}, func() (*queue.Mail, error) { return s.Load(ctx, id) })
}

func (s *store) fetchOwn(ctx context.Context, id string) (*queue.Entry, error) {
	e, err := s.fetch(ctx, id, nil)
	if e != nil && time.Until(e.DueAt) > 0 {
		return nil, nil
	}
	return e, err
}

// offer returns nil if this revision of the message is on offer already.
func (s *store) offer(e *queue.Entry) *offer {
	s.mu.Lock()
	defer s.mu.Unlock()
	if old := s.offers[e.ID]; old != nil && old.revision >= e.Revision {
		return nil
	} else if old != nil {
		s.endLocked(e.ID, e.Model)
	}
	l := s.lanes[e.Model]
	o := &offer{entry: e, revision: e.Revision, done: make(chan struct{}), yielded: l.yielded}
	at, _ := slices.BinarySearchFunc(l.offered, e, func(other *offer, e *queue.Entry) int {
		return cmp.Or(other.entry.DueAt.Compare(e.DueAt), cmp.Compare(other.entry.ID, e.ID))
	})
	s.offers[e.ID], l.offered = o, slices.Insert(l.offered, at, o)
	return o
}

// hold keeps the job running, and reports whether the message was dealt with meanwhile.
func (s *store) hold(id, model string, o *offer) (dealtWith bool) {
	for _, wait := range []time.Duration{longestOffer, longestHold - longestOffer} {
		select {
		case <-o.done:
			return true
		case <-s.running.Done():
		case <-o.yielded:
		case <-time.After(wait):
		}
		if s.withdraw(id, model, o, wait != longestOffer) {
			break
		}
	}
	return false
}

func (s *store) withdraw(id, model string, o *offer, evenIfClaimed bool) bool {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.offers[id] != o || !evenIfClaimed && !slices.Contains(s.lanes[model].offered, o) {
		return false
	}
	s.endLocked(id, model)
	return true
}

func (s *store) endLocked(id, model string) {
	o, l := s.offers[id], s.lanes[model]
	delete(s.offers, id)
	l.offered = slices.DeleteFunc(l.offered, func(other *offer) bool { return other == o })
	close(o.done)
}

// follow ends or keeps a claim after an update, which was made from the revision before.
func (s *store) follow(e *queue.Entry, before int, won bool) {
	if r := s.node.roster.Load(); r != nil && r.Self.Role.OwnsMail() {
		s.own.Updated(e, before, won)
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	delete(s.unheard, e.ID)
	switch o := s.offers[e.ID]; {
	case o == nil || o.revision != before:
	case won && e.State == queue.Sending:
		o.revision = e.Revision
	case won || o.entry == e:
		s.endLocked(e.ID, e.Model)
	}
}
