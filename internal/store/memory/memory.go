// Package memory is the default store. It keeps the queue in the process, so
// mail that is still waiting when the process dies is lost.
//
// What it remembers of finished mail is bounded: the last 10,000 outcomes with
// their keys, the last 64 MB of content that is kept or could be retried, and 100,000 events.
package memory

import (
	"context"
	"errors"
	"slices"
	"sync"
	"time"

	"github.com/mailpool/mailpool/internal/store"
	"github.com/mailpool/mailpool/queue"
)

const (
	maxOutcomes  = 10_000
	maxMailBytes = 64 << 20
	// stride is how many records a long job visits before others get the lock.
	stride = 512
	// maxSleep bounds how late mail is after the wall clock jumps.
	maxSleep = time.Minute
)

func init() {
	store.Register("memory", store.Driver{Open: open, Peek: peek})
}

func open(_ context.Context, address string, opts store.Options) (store.Store, error) {
	if address != "memory" {
		return nil, errors.New(`the memory store takes no address: write "memory" alone`)
	}
	return New(opts.Ready), nil
}

// peek finds nothing, since no memory store exists until it is opened.
func peek(context.Context, string, string) (map[string][]byte, error) { return nil, nil }

// Store is a [store.Store] in the memory of this process.
type Store struct {
	ready func(model string)

	mu       sync.Mutex // guards everything below
	closed   bool
	queues   map[string]*modelQueue
	all      index // by id
	outcomes index // by FinishedAt: the final records
	withMail index // by FinishedAt: the final records that have their Mail
	mailSize footprint
	// nextPrune is the earliest pruneAt of the outcomes, or earlier.
	nextPrune time.Time

	suppressions suppressions
	documents    map[string][]byte

	// Events are recorded until subscribedUntil, and kept for eventRetention.
	subscribedUntil time.Time
	eventRetention  time.Duration
	events          []store.Event
	newestEvent     int64
}

// New returns an empty store, which calls ready as [store.Options] describes.
// Its outcomes can still be read after Close.
func New(ready func(model string)) *Store {
	return &Store{
		ready:        ready,
		queues:       map[string]*modelQueue{},
		all:          index{compare: byID},
		outcomes:     index{compare: byFinish},
		withMail:     index{compare: byFinish},
		suppressions: newSuppressions(),
		documents:    map[string][]byte{},
	}
}

func (s *Store) Add(_ context.Context, additions ...*store.Addition) {
	for _, a := range additions {
		model := a.Entry.Model
		s.mu.Lock()
		switch {
		case a.Entry.RetryOf != "":
			a.ID, a.Err = s.addRetryLocked(a)
		case a.Entry.ResendOf != "":
			a.ID, a.Err = s.addResendLocked(a)
		default:
			a.ID, a.Err = s.addLocked(a)
		}
		s.mu.Unlock()
		if a.Err == nil {
			s.ready(model)
		}
	}
}

func (s *Store) addRetryLocked(a *store.Addition) (string, error) {
	original := s.lookupLocked(a.Entry.RetryOf)
	if original == nil || original.Erased || original.ReplacedBy != "" {
		return "", store.ErrNotFound
	} else if original.RetriedAs != "" {
		return original.RetriedAs, nil
	}
	id, err := s.addLocked(a)
	if err == nil {
		original.RetriedAs = id
	}
	return id, err
}

func (s *Store) addResendLocked(a *store.Addition) (string, error) {
	original := s.lookupLocked(a.Entry.ResendOf)
	if original == nil || original.Erased {
		return "", store.ErrNotFound
	}
	return s.addLocked(a)
}

func (s *Store) queueLocked(model string) *modelQueue {
	q := s.queues[model]
	if q == nil {
		q = newModelQueue(model)
		s.queues[model] = q
	}
	return q
}

func (s *Store) addLocked(a *store.Addition) (string, error) {
	r, limits := (*record)(a.Entry), a.Limits
	q := s.queueLocked(r.Model)
	earlier := q.keys[r.Key]
	switch {
	case earlier == nil:
	case earlier.isPastRetention():
		q.freeKey(earlier)
		earlier = nil
	case a.Repeats((*store.Entry)(earlier)):
		return earlier.ID, nil
	case !a.Replace:
		return "", store.ErrKeyConflict
	case earlier.Revision == 0 && slices.Equal(store.Addresses(earlier.Recipients), store.Addresses(r.Recipients)):
		limits = store.Limits{}
	}
	if err := q.admit(r, limits); err != nil {
		return "", err
	}
	for ; earlier != nil; earlier = s.lookupLocked(earlier.RetriedAs) {
		q.markReplaced(earlier, r.ID)
		a.Replaced = earlier.ID
	}
	s.all.insert(r)
	if r.DueAt.After(r.QueuedAt) {
		s.setAlarmLocked(q)
	}
	return r.ID, nil
}

func (s *Store) Claim(_ context.Context, model string, _ int) (*store.Entry, error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	q := s.queues[model]
	if q == nil || q.waiting.len == 0 || s.setAlarmLocked(q) {
		return nil, nil
	}
	r := q.waiting.first()
	q.waiting.remove(r)
	q.held[r.ID] = r
	return r.clone(r.Mail), nil
}

// setAlarmLocked arranges a call of ready if the first record in waiting is
// not due yet, and reports whether that is so.
func (s *Store) setAlarmLocked(q *modelQueue) bool {
	if q.waiting.len == 0 {
		return false
	}
	wait := min(time.Until(q.waiting.first().DueAt), maxSleep)
	switch {
	case wait <= 0:
		return false
	case s.closed:
	case q.alarm == nil:
		q.alarm = time.AfterFunc(wait, func() { s.onAlarm(q) })
	default:
		q.alarm.Reset(wait)
	}
	return true
}

func (s *Store) onAlarm(q *modelQueue) {
	s.mu.Lock()
	early := s.setAlarmLocked(q)
	s.mu.Unlock()
	if !early {
		s.ready(q.model)
	}
}

func (s *Store) Update(_ context.Context, entries ...*store.Entry) (stale []*store.Entry, _ error) {
	for _, e := range entries {
		if !s.update(e) {
			stale = append(stale, e)
			continue
		}
		e.Revision++
		if e.State == queue.Queued {
			s.ready(e.Model)
		}
	}
	return stale, nil
}

func (s *Store) update(e *store.Entry) bool {
	s.mu.Lock()
	defer s.mu.Unlock()
	q := s.queues[e.Model]
	if q == nil {
		return false
	}
	r := q.held[e.ID]
	if r == nil {
		r = s.lookupLocked(e.ID)
	}
	if r == nil || r.Model != e.Model || r.Revision != e.Revision || r.State.Final() {
		return false
	}
	if r.ReplacedBy != "" && r.State == queue.Queued && e.State == queue.Sending {
		return false
	}
	q.advance(r, e)
	switch {
	case r.State == queue.Queued:
		s.setAlarmLocked(q)
	case r.State.Final():
		q.recent.add(store.Tally{Model: r.Model, What: string(r.State), Step: store.StepOf(r.FinishedAt), Count: 1})
		s.finishLocked(r)
	}
	return true
}

// finishLocked files a record that has become final.
func (s *Store) finishLocked(r *record) {
	s.outcomes.insert(r)
	if s.subscribedLocked() {
		e := store.OutcomeOf(&r.Status)
		e.Status = &r.Status
		s.addEventLocked(e)
	}
	if r.State.Retryable() || r.Keep > 0 {
		s.withMail.insert(r)
		s.mailSize.add(r.Mail)
	} else {
		r.Mail = nil
	}
	if s.outcomes.len == 1 || r.pruneAt().Before(s.nextPrune) {
		s.nextPrune = r.pruneAt()
	}
	for s.mailSize.bytes > maxMailBytes {
		s.eraseLocked(s.withMail.first())
	}
	if s.outcomes.len > maxOutcomes {
		s.forgetLocked(s.outcomes.first())
	}
}

func (s *Store) eraseLocked(r *record) {
	s.withMail.remove(r)
	s.mailSize.remove(r.Mail)
	r.Mail = nil
}

func (s *Store) forgetLocked(r *record) {
	if r.Mail != nil {
		s.eraseLocked(r)
	}
	s.outcomes.remove(r)
	s.all.remove(r)
	q := s.queues[r.Model]
	q.freeKey(r)
	q.totals[string(r.State)]--
	delete(s.suppressions.bounced, r)
	delete(s.suppressions.complained, r)
}

func (s *Store) Close() error {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.closed = true
	for _, q := range s.queues {
		if q.alarm != nil {
			q.alarm.Stop()
		}
	}
	return nil
}
