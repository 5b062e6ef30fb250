package postgres

import (
	"cmp"
	"context"
	"maps"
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
	l := s.laneLocked(model)
	l.prefetch = prefetch
	s.adjustLocked(model, l)
	if len(l.offered) == 0 || prefetch == 0 {
		return nil
	}
	e := l.offered[0].entry
	l.offered = slices.Delete(l.offered, 0, 1)
	return e
}

func (s *store) Rest(model string) { s.claimOffer(model, 0) }

func (s *store) LoadLazily() { s.lazy.Store(true) }

// work is a job's life. It ends well, or asks to be run again.
func (s *store) work(ctx context.Context, id string) error {
	f := &fetch{id: id}
	err := s.fetches.do(ctx, f)
	e := f.entry
	switch {
	case s.running.Err() != nil:
		return river.JobSnooze(0)
	case err != nil:
		s.log.Warn("cannot read a queued message", "id", id, "error", err)
		return river.JobSnooze(time.Second)
	case f.owned: // a command has adopted it, and the job is for when that ends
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

// fetch asks for a job's message.
type fetch struct {
	id    string
	entry *queue.Entry // nil unless it is queued
	owned bool         // by a running command
}

func (s *store) fetchAll(ctx context.Context, fetches []*fetch) error {
	r, wanted := s.node.roster.Load(), map[string]*fetch{}
	for _, f := range fetches {
		wanted[f.id] = f // a second job for one message has nothing to do
	}
	owners := append(r.Owners(), r.Self.ID)
	found, err := s.claimable(ctx, func(id, _, owner string) bool {
		wanted[id].owned = slices.Contains(owners, owner)
		return !wanted[id].owned
	}, "id = ANY ($1)", slices.Collect(maps.Keys(wanted)))
	for _, e := range found {
		wanted[e.ID].entry = e
	}
	return err
}

// claimable returns the queued entries that meet a condition, as Claim is to hand them out.
func (s *store) claimable(ctx context.Context, keep func(id, model, owner string) bool, condition string, args ...any) ([]*queue.Entry, error) {
	// OFFSET keeps the server to one look-up for each, whatever it believes of the tables' sizes.
	found, err := s.entries(ctx, &record.Reader{Keep: keep, Codec: &s.codec}, "SELECT "+record.Columns+`, head, body FROM mailpool.message
		LEFT JOIN LATERAL (SELECT head, body FROM mailpool.mail WHERE message = id AND bytes <= `+record.SmallMail+` OFFSET 0) AS mail ON true
		WHERE state = 'queued' IS TRUE AND `+condition, args...)
	if err != nil || s.lazy.Load() {
		return found, err
	}
	return record.LoadAll(ctx, s, found)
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
