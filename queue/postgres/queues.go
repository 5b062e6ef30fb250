package postgres

import (
	"time"

	"github.com/riverqueue/river"
)

// idleAfter is how long a model's River queue keeps running without mail.
const idleAfter = 3 * time.Second

// modelQueue is one model's River queue on this node. River polls each queue
// that runs, so it runs only while the model has mail that is due, or about to be.
// It is guarded by the store's mutex.
type modelQueue struct {
	model     string
	unclaimed []*offer  // the longest due first
	prefetch  int       // what Claim last asked for
	busyAt    time.Time // when the model was last known to have mail
	running   int       // the prefetch that the queue was started for, or 0
	resizing  bool
	// stopped is closed when the queue stops.
	stopped chan struct{}
}

func (s *postgresStore) queueLocked(model string) *modelQueue {
	if s.queues[model] == nil {
		s.queues[model] = &modelQueue{model: model}
	}
	return s.queues[model]
}

// noteMail starts the queues of models that have mail.
func (s *postgresStore) noteMail(models ...string) {
	s.mu.Lock()
	defer s.mu.Unlock()
	for _, model := range models {
		q := s.queueLocked(model)
		q.busyAt = time.Now()
		s.adjustLocked(q)
	}
}

func (s *postgresStore) stopIdleQueues() {
	s.mu.Lock()
	defer s.mu.Unlock()
	for _, q := range s.queues {
		s.adjustLocked(q)
	}
}

// adjustLocked starts, widens or stops a queue, as need be.
func (s *postgresStore) adjustLocked(queue *modelQueue) {
	wanted := queue.prefetch
	if wanted > 0 && time.Since(queue.busyAt) > idleAfter {
		wanted = 0
	}
	wideEnough := wanted == queue.running || wanted > 0 && wanted < queue.running
	if wideEnough || queue.resizing || s.running.Err() != nil {
		return
	}
	wasRunning := queue.running > 0
	if !wasRunning {
		queue.stopped = make(chan struct{})
	} else if wanted == 0 {
		close(queue.stopped)
	}
	queue.running = wanted
	queue.resizing = true
	s.tasks.Go(func() { s.resize(queue, wanted, wasRunning) })
}

// resize restarts a model's River queue, or stops it for a prefetch of 0. River runs twice as many jobs as the model's
// pool can hold messages. Even with jobs of one message, the next is then ready before it is asked for.
func (s *postgresStore) resize(queue *modelQueue, prefetch int, wasRunning bool) {
	name := queueName(queue.model)
	var err error
	if wasRunning {
		err = s.river.Queues().Remove(s.running, name)
	}
	if err == nil && prefetch > 0 {
		err = s.river.Queues().Add(name, river.QueueConfig{MaxWorkers: min(2*prefetch, river.QueueNumWorkersMax)})
	}
	if err != nil && s.running.Err() == nil {
		s.log.Error("cannot start taking the model's mail; trying again", "model", queue.model, "error", err)
		_ = s.river.Queues().Remove(s.running, name) // it may or may not be there
		select {
		case <-time.After(time.Second):
		case <-s.running.Done():
		}
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	queue.resizing = false
	if err != nil {
		queue.running = 0
	}
	s.adjustLocked(queue)
}
