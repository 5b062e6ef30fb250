package postgres

import (
	"cmp"
	"context"
	"slices"
	"time"

	"github.com/riverqueue/river"

	"github.com/mailpool/mailpool/queue"
	"github.com/mailpool/mailpool/queue/internal/record"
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
	appetite int      // what Claim last asked for
	resizing bool
}

// offer is a message whose job is running here. That is its lease.
type offer struct {
	entry    *queue.Entry // the claimer's, once claimed
	revision int
	done     chan struct{}
}

func (s *store) Claim(_ context.Context, model string, appetite int) (*queue.Entry, error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	l := s.lanes[model]
	if l == nil {
		l = &lane{}
		s.lanes[model] = l
	}
	if appetite > l.appetite && !l.resizing && s.running.Err() == nil {
		replace := l.appetite > 0
		l.appetite, l.resizing = appetite, true
		s.tasks.Go(func() { s.resize(model, l, appetite, replace) })
	}
	if len(l.offered) == 0 {
		return nil, nil
	}
	e := l.offered[0].entry
	l.offered = slices.Delete(l.offered, 0, 1)
	return e, nil
}

// resize has River run as many of a model's jobs as its pool can hold, and as
// many again, so that the next is at hand before it is asked for.
func (s *store) resize(model string, l *lane, appetite int, replace bool) {
	var err error
	if replace {
		err = s.jobs.Queues().Remove(s.running, queueName(model))
	}
	if err == nil {
		err = s.jobs.Queues().Add(queueName(model), river.QueueConfig{MaxWorkers: min(2*appetite, river.QueueNumWorkersMax)})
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
		l.appetite = 0
	}
	s.mu.Unlock()
	s.ready(model)
}

// work is a job's life. It ends well, or asks to be run again.
func (s *store) work(ctx context.Context, id string) error {
	e, err := s.fetch(ctx, id)
	switch {
	case s.running.Err() != nil:
		return river.JobSnooze(0)
	case err != nil:
		s.log.Warn("cannot read a queued message", "id", id, "error", err)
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
func (s *store) fetch(ctx context.Context, id string) (*queue.Entry, error) {
	const query = "SELECT " + record.Columns + " FROM mailpool.message WHERE id = $1 AND state = 'queued'"
	found, err := s.entries(ctx, query, id)
	if len(found) == 0 {
		return nil, err
	}
	e := found[0]
	if err = record.Attach(e, func() (*queue.Mail, error) { return s.Load(ctx, id) }); err == nil && e.Mail == nil {
		if found, err = s.entries(ctx, query, id); len(found) == 0 { // it has been cancelled meanwhile
			return nil, err
		}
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
	o, l := &offer{entry: e, revision: e.Revision, done: make(chan struct{})}, s.lanes[e.Model]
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

// followLocked ends or keeps a lease after an update, which was made from the revision before.
func (s *store) followLocked(e *queue.Entry, before int, won bool) {
	switch o := s.offers[e.ID]; {
	case o == nil || o.revision != before:
	case won && e.State == queue.Sending:
		o.revision = e.Revision
	case won || o.entry == e:
		s.endLocked(e.ID, e.Model)
	}
}
