package postgres

import (
	"errors"
	"time"

	"github.com/riverqueue/river"
)

// restAfter is how long a model's queue keeps running without mail.
const restAfter = 3 * time.Second

// lane is one model's River queue on this node. River polls each queue that
// runs, so it runs only while the model has mail that is due, or about to be.
type lane struct {
	offered  []*offer  // not yet claimed, the longest due first
	prefetch int       // what Claim last asked for
	busyAt   time.Time // when the model was last known to have mail
	running  int       // the prefetch that the queue was started for
	resizing bool
	// yielded is closed when the queue stops.
	yielded chan struct{}
}

func (s *store) laneLocked(model string) *lane {
	if s.lanes[model] == nil {
		s.lanes[model] = &lane{}
	}
	return s.lanes[model]
}

// rouse notes that models have mail.
func (s *store) rouse(models ...string) {
	s.mu.Lock()
	defer s.mu.Unlock()
	for _, model := range models {
		l := s.laneLocked(model)
		l.busyAt = time.Now()
		s.adjustLocked(model, l)
	}
}

// afterBeat is told of all the models that have mail, and lets the others rest.
func (s *store) afterBeat(busy []string) {
	s.rouse(busy...)
	s.own.Wake()
	s.mu.Lock()
	defer s.mu.Unlock()
	for model, l := range s.lanes {
		s.adjustLocked(model, l)
	}
}

// adjustLocked starts, widens or stops a model's queue, as need be.
func (s *store) adjustLocked(model string, l *lane) {
	wanted := l.prefetch
	if time.Since(l.busyAt) > restAfter {
		wanted = 0
	}
	if l.resizing || s.running.Err() != nil || wanted == l.running || wanted > 0 && wanted < l.running {
		return
	}
	replace := l.running > 0
	if !replace {
		l.yielded = make(chan struct{})
	} else if wanted == 0 {
		close(l.yielded)
	}
	l.running, l.resizing = wanted, true
	s.tasks.Go(func() { s.resize(model, l, wanted, replace) })
}

// resize has River run as many of a model's jobs as its pool can hold, and three
// times as many again: the next is at hand before it is asked for, and a fetch brings many.
func (s *store) resize(model string, l *lane, prefetch int, replace bool) {
	queues := []string{queueName(model), queueName(model) + rawQueue}
	remove := func() error {
		errs := make(chan error, len(queues))
		for _, name := range queues { // together, since each waits for its jobs to end
			go func() { errs <- s.jobs.Queues().Remove(s.running, name) }()
		}
		return errors.Join(<-errs, <-errs)
	}
	var err error
	if replace {
		err = remove()
	}
	for i := 0; i < len(queues) && err == nil && prefetch > 0; i++ {
		err = s.jobs.Queues().Add(queues[i], river.QueueConfig{MaxWorkers: min(4*prefetch, river.QueueNumWorkersMax)})
	}
	if err != nil && s.running.Err() == nil {
		s.log.Error("cannot start taking the model's mail; trying again", "model", model, "error", err)
		_ = remove() // they may or may not be there
		select {
		case <-time.After(time.Second):
		case <-s.running.Done():
		}
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	if l.resizing = false; err != nil {
		l.running = 0
	}
	s.adjustLocked(model, l)
}
