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
	// maxStepsPerLock is how many records a long task visits before it lets others have the lock.
	maxStepsPerLock = 512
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
	for _, addition := range additions {
		model := addition.Entry.Model
		s.mu.Lock()
		switch {
		case addition.Entry.RetryOf != "":
			addition.ID, addition.Err = s.addRetryLocked(addition)
		case addition.Entry.ResendOf != "":
			addition.ID, addition.Err = s.addResendLocked(addition)
		default:
			addition.ID, addition.Err = s.addLocked(addition)
		}
		s.mu.Unlock()
		if addition.Err == nil {
			s.ready(model)
		}
	}
}

func (s *Store) addRetryLocked(addition *store.Addition) (string, error) {
	original := s.lookupLocked(addition.Entry.RetryOf)
	if original == nil || original.Erased || original.ReplacedBy != "" {
		return "", store.ErrNotFound
	}
	if original.RetriedAs != "" {
		return original.RetriedAs, nil
	}
	id, err := s.addLocked(addition)
	if err == nil {
		original.RetriedAs = id
	}
	return id, err
}

func (s *Store) addResendLocked(addition *store.Addition) (string, error) {
	original := s.lookupLocked(addition.Entry.ResendOf)
	if original == nil || original.Erased {
		return "", store.ErrNotFound
	}
	return s.addLocked(addition)
}

func (s *Store) queueLocked(model string) *modelQueue {
	queue := s.queues[model]
	if queue == nil {
		queue = newModelQueue(model)
		s.queues[model] = queue
	}
	return queue
}

func (s *Store) addLocked(addition *store.Addition) (string, error) {
	rec := (*record)(addition.Entry)
	limits := addition.Limits
	queue := s.queueLocked(rec.Model)
	earlier := queue.keys[rec.Key]
	switch {
	case earlier == nil:
	case earlier.isPastRetention():
		queue.freeKey(earlier)
		earlier = nil
	case addition.Repeats((*store.Entry)(earlier)):
		return earlier.ID, nil
	case !addition.Replace:
		return "", store.ErrKeyConflict
	case earlier.Revision == 0 && slices.Equal(store.Addresses(earlier.Recipients), store.Addresses(rec.Recipients)):
		limits = limits.InPlaceOf((*store.Entry)(earlier).IsScheduled(), addition.Entry)
		limits.Entries = 0 // in memory, that bound counts scheduled mail too
	}
	if err := queue.admit(rec, limits); err != nil {
		return "", err
	}
	for ; earlier != nil; earlier = s.lookupLocked(earlier.RetriedAs) {
		queue.markReplaced(earlier, rec.ID)
		addition.Replaced = earlier.ID
	}
	s.all.insert(rec)
	if rec.DueAt.After(rec.QueuedAt) {
		s.setAlarmLocked(queue)
	}
	return rec.ID, nil
}

func (s *Store) Claim(_ context.Context, model string, _ int) (*store.Entry, error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	queue := s.queues[model]
	if queue == nil || queue.waiting.len == 0 || s.setAlarmLocked(queue) {
		return nil, nil
	}
	r := queue.waiting.first()
	queue.waiting.remove(r)
	queue.held[r.ID] = r
	return r.clone(r.Mail), nil
}

// setAlarmLocked arranges a call of ready if the first record in waiting is
// not due yet, and reports whether that is so.
func (s *Store) setAlarmLocked(queue *modelQueue) bool {
	if queue.waiting.len == 0 {
		return false
	}
	wait := min(time.Until(queue.waiting.first().DueAt), maxSleep)
	switch {
	case wait <= 0:
		return false
	case s.closed:
	case queue.alarm == nil:
		queue.alarm = time.AfterFunc(wait, func() { s.onAlarm(queue) })
	default:
		queue.alarm.Reset(wait)
	}
	return true
}

func (s *Store) onAlarm(queue *modelQueue) {
	s.mu.Lock()
	early := s.setAlarmLocked(queue)
	s.mu.Unlock()
	if !early {
		s.ready(queue.model)
	}
}

func (s *Store) Update(_ context.Context, entries ...*store.Entry) (stale []*store.Entry, _ error) {
	for _, entry := range entries {
		if !s.update(entry) {
			stale = append(stale, entry)
			continue
		}
		entry.Revision++
		if entry.State == queue.Queued {
			s.ready(entry.Model)
		}
	}
	return stale, nil
}

func (s *Store) update(entry *store.Entry) bool {
	s.mu.Lock()
	defer s.mu.Unlock()
	q := s.queues[entry.Model]
	if q == nil {
		return false
	}
	rec := q.held[entry.ID]
	if rec == nil {
		rec = s.lookupLocked(entry.ID)
	}
	if rec == nil || rec.Model != entry.Model || rec.Revision != entry.Revision || rec.State.Final() {
		return false
	}
	if rec.ReplacedBy != "" && rec.State == queue.Queued && entry.State == queue.Sending {
		return false
	}
	q.advance(rec, entry)
	switch {
	case rec.State == queue.Queued:
		s.setAlarmLocked(q)
	case rec.State.Final():
		step := store.StepOf(rec.FinishedAt)
		q.recent.add(store.Tally{Model: rec.Model, What: string(rec.State), Step: step, Count: 1})
		s.finishLocked(rec)
	}
	return true
}

// finishLocked files a record that has become final.
func (s *Store) finishLocked(rec *record) {
	s.outcomes.insert(rec)
	if s.subscribedLocked() {
		e := store.OutcomeOf(&rec.Status)
		e.Status = &rec.Status
		s.addEventLocked(e)
	}
	if rec.State.Retryable() || rec.Keep > 0 {
		s.withMail.insert(rec)
		s.mailSize.add(rec.Mail)
	} else {
		rec.Mail = nil
	}
	if s.outcomes.len == 1 || rec.pruneAt().Before(s.nextPrune) {
		s.nextPrune = rec.pruneAt()
	}
	for s.mailSize.bytes > maxMailBytes {
		s.eraseLocked(s.withMail.first())
	}
	if s.outcomes.len > maxOutcomes {
		s.forgetLocked(s.outcomes.first())
	}
}

// eraseLocked drops a final record's Mail.
func (s *Store) eraseLocked(r *record) {
	s.withMail.remove(r)
	s.mailSize.remove(r.Mail)
	r.Mail = nil
}

// forgetLocked deletes a final record.
func (s *Store) forgetLocked(rec *record) {
	if rec.Mail != nil {
		s.eraseLocked(rec)
	}
	s.outcomes.remove(rec)
	s.all.remove(rec)
	q := s.queues[rec.Model]
	q.freeKey(rec)
	q.totals[string(rec.State)]--
	delete(s.suppressions.bounced, rec)
	delete(s.suppressions.complained, rec)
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
