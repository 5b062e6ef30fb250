// Package memory is the default store. It keeps the queue in the process, so
// mail that is still waiting when the process dies is lost.
//
// What it remembers of finished mail is bounded: the last 10,000 outcomes with
// their keys, the last 64 MB of content that could be retried, and 100,000 events.
package memory

import (
	"context"
	"errors"
	"sync"
	"time"

	shared "github.com/mailpool/mailpool/internal/store"
	"github.com/mailpool/mailpool/queue"
)

const (
	maxOutcomes   = 10_000
	maxRetryBytes = 64 << 20
	// stride is how many records a long job visits before others get the lock.
	stride = 512
	// maxSleep bounds how late mail is after the wall clock jumps.
	maxSleep = time.Minute
)

func init() {
	queue.Register("memory", func(_ context.Context, address string, opts queue.Options) (queue.Store, error) {
		if address != "memory" {
			return nil, errors.New(`the memory store takes no address: write "memory" alone`)
		}
		return New(opts), nil
	})
}

type store struct {
	ready func(model string)

	mu        sync.Mutex // guards everything below
	closed    bool
	lanes     map[string]*lane
	all       index // by id
	outcomes  index // by FinishedAt: the final records
	retryable index // by FinishedAt: the final records that have their Mail
	retrySize footprint

	suppressions suppressions
	keepsEvents  bool
	events       []shared.Event
	newestEvent  int64
}

// New returns an empty store. Its outcomes can still be read after Close.
func New(opts queue.Options) queue.Store {
	s := &store{
		ready:     opts.Ready,
		lanes:     map[string]*lane{},
		all:       index{compare: byID},
		outcomes:  index{compare: byFinish},
		retryable: index{compare: byFinish},

		suppressions: newSuppressions(),
	}
	if s.ready == nil {
		s.ready = func(string) {}
	}
	return s
}

func (s *store) Add(_ context.Context, e *queue.Entry, limits queue.Limits) (string, error) {
	return s.add(e, limits, s.addLocked)
}

func (s *store) AddRetry(_ context.Context, e *queue.Entry, limits queue.Limits) (string, error) {
	return s.add(e, limits, s.addRetryLocked)
}

func (s *store) add(e *queue.Entry, limits queue.Limits, addLocked func(*record, queue.Limits) (string, error)) (string, error) {
	model := e.Model
	s.mu.Lock()
	id, err := addLocked((*record)(e), limits)
	s.mu.Unlock()
	if err == nil {
		s.ready(model)
	}
	return id, err
}

func (s *store) addRetryLocked(r *record, limits queue.Limits) (string, error) {
	original := s.lookupLocked(r.RetryOf)
	if original == nil || original.Erased {
		return "", queue.ErrNotFound
	} else if original.RetriedAs != "" {
		return original.RetriedAs, nil
	}
	id, err := s.addLocked(r, limits)
	if err == nil {
		original.RetriedAs = id
	}
	return id, err
}

func (s *store) laneLocked(model string) *lane {
	l := s.lanes[model]
	if l == nil {
		l = newLane(model)
		s.lanes[model] = l
	}
	return l
}

func (s *store) addLocked(r *record, limits queue.Limits) (string, error) {
	l := s.laneLocked(r.Model)
	if first := l.keys[r.Key]; first != nil {
		if first.Fingerprint != r.Fingerprint {
			return "", queue.ErrKeyConflict
		}
		return first.ID, nil
	}
	if err := l.admit(r, limits); err != nil {
		return "", err
	}
	s.all.insert(r)
	if r.DueAt.After(r.QueuedAt) {
		s.setAlarmLocked(l)
	}
	return r.ID, nil
}

func (s *store) Claim(_ context.Context, model string, _ int) (*queue.Entry, error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	l := s.lanes[model]
	if l == nil || l.waiting.len == 0 || s.setAlarmLocked(l) {
		return nil, nil
	}
	r := l.waiting.first()
	l.waiting.remove(r)
	l.held[r.ID] = r
	return r.clone(r.Mail), nil
}

// setAlarmLocked arranges a call of ready if the first record in waiting is
// not due yet, and reports whether that is so.
func (s *store) setAlarmLocked(l *lane) bool {
	if l.waiting.len == 0 {
		return false
	}
	wait := min(time.Until(l.waiting.first().DueAt), maxSleep)
	switch {
	case wait <= 0:
		return false
	case s.closed:
	case l.alarm == nil:
		l.alarm = time.AfterFunc(wait, func() { s.ring(l) })
	default:
		l.alarm.Reset(wait)
	}
	return true
}

func (s *store) ring(l *lane) {
	s.mu.Lock()
	early := s.setAlarmLocked(l)
	s.mu.Unlock()
	if !early {
		s.ready(l.model)
	}
}

func (s *store) Update(_ context.Context, entries ...*queue.Entry) (stale []*queue.Entry, _ error) {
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

func (s *store) update(e *queue.Entry) bool {
	s.mu.Lock()
	defer s.mu.Unlock()
	l := s.lanes[e.Model]
	if l == nil {
		return false
	}
	r := l.held[e.ID]
	if r == nil {
		r = s.lookupLocked(e.ID)
	}
	if r == nil || r.Model != e.Model || r.Revision != e.Revision || r.State.Final() {
		return false
	}
	l.replace(r, &e.Status)
	switch {
	case r.State == queue.Queued:
		s.setAlarmLocked(l)
	case r.State.Final():
		l.recent.add(shared.Tally{Model: r.Model, What: string(r.State), Step: shared.StepOf(r.FinishedAt), Count: 1})
		s.finishLocked(r)
	}
	return true
}

// finishLocked files a record that has become final.
func (s *store) finishLocked(r *record) {
	if s.outcomes.insert(r); s.keepsEvents {
		e := shared.OutcomeOf(&r.Status)
		e.Status = &r.Status
		s.addEventLocked(e)
	}
	if r.State.Retryable() {
		s.retryable.insert(r)
		s.retrySize.add(r.Mail)
	} else {
		r.Mail = nil
	}
	for s.retrySize.bytes > maxRetryBytes {
		s.eraseLocked(s.retryable.first())
	}
	if s.outcomes.len > maxOutcomes {
		s.forgetLocked(s.outcomes.first())
	}
}

func (s *store) eraseLocked(r *record) {
	s.retryable.remove(r)
	s.retrySize.remove(r.Mail)
	r.Mail = nil
}

func (s *store) forgetLocked(r *record) {
	if r.Mail != nil {
		s.eraseLocked(r)
	}
	s.outcomes.remove(r)
	s.all.remove(r)
	l := s.lanes[r.Model]
	delete(l.keys, r.Key)
	l.totals[string(r.State)]--
	delete(s.suppressions.bounced, r)
	delete(s.suppressions.complained, r)
}

func (s *store) Sweep(_ context.Context, retention time.Duration) ([]*queue.Entry, error) {
	now := time.Now()
	s.repeat(func() bool {
		r := s.outcomes.first()
		if r == nil || now.Sub(r.FinishedAt) <= retention {
			return false
		}
		s.forgetLocked(r)
		return true
	})
	s.repeat(func() bool { return s.forgetEventLocked(now.Add(-retention)) })
	var expired []*queue.Entry
	for _, l := range s.allLanes() {
		s.repeat(func() bool { return l.flood.forget(now) })
		s.mu.Lock()
		l.recent.sum(now, l.totals)
		for r := range l.expiring.ascend() {
			if len(expired) == queue.SweepBatch || r.ExpiresAt.After(now) {
				break
			}
			if r.State == queue.Queued {
				expired = append(expired, r.clone(nil))
			}
		}
		s.mu.Unlock()
	}
	return expired, nil
}

// repeat calls step under the lock until it returns false, letting others in
// between strides.
func (s *store) repeat(step func() bool) {
	for more := true; more; {
		s.mu.Lock()
		for i := 0; more && i < stride; i++ {
			more = step()
		}
		s.mu.Unlock()
	}
}

func (s *store) allLanes() []*lane {
	s.mu.Lock()
	defer s.mu.Unlock()
	lanes := make([]*lane, 0, len(s.lanes))
	for _, l := range s.lanes {
		lanes = append(lanes, l)
	}
	return lanes
}

func (s *store) Close() error {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.closed = true
	for _, l := range s.lanes {
		if l.alarm != nil {
			l.alarm.Stop()
		}
	}
	return nil
}
