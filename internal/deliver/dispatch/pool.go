package dispatch

import (
	"cmp"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"github.com/mailpool/mailpool/internal/deliver/relay"
	"github.com/mailpool/mailpool/queue"
)

const (
	// claimTimeout is how long a claim is kept while there is no connection
	// for it. Then it goes back, since another machine may have one.
	claimTimeout = 5 * time.Second
	// storeRetry is the wait after the store has failed.
	storeRetry = time.Second
)

// pool is one model's workers.
//
// A worker claims an entry before it asks for a connection, so that nothing is
// dialled without mail. While it waits, the entry lies in held, where a worker
// who has a connection can take it: a pool larger than its server's cap would
// otherwise keep a few messages behind the whole queue.
type pool struct {
	d      *Dispatcher
	route  *relay.Route
	model  atomic.Pointer[Model]
	wake   chan struct{}
	idle   atomic.Int32 // workers with nothing to do
	pause  atomic.Pointer[Pause]
	notice delayNotice

	mu      sync.Mutex // guards the rest
	workers int
	waiting int            // workers who wait for a connection
	held    []*queue.Entry // claimed and not yet started, longest due first
}

func (p *pool) configure(model *Model) {
	p.model.Store(model)
	p.mu.Lock()
	defer p.mu.Unlock()
	for ; p.workers < model.Workers && p.d.delivers(); p.workers++ {
		p.d.tasks.Go(p.work)
	}
	p.nudge()
}

// nudge wakes one idle worker. Each that finds work wakes the next.
func (p *pool) nudge() {
	select {
	case p.wake <- struct{}{}:
	default:
	}
}

func (p *pool) work() {
	for p.d.running.Err() == nil {
		model := p.model.Load()
		if p.retire(model.Workers) {
			return
		}
		if p.d.guard("a worker", func() { p.turn(model) }) != nil {
			sleep(p.d.running, storeRetry)
		}
	}
}

// retire ends the calling worker if a reload has left too many.
func (p *pool) retire(wanted int) bool {
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.workers <= wanted {
		return false
	}
	p.workers--
	p.nudge()
	return true
}

// turn waits for mail, then for a connection, and sends for as long as it may.
func (p *pool) turn(model *Model) {
	if p.paused() {
		p.letGo(model)
		p.rest()
		return
	}
	e, err := p.take(model, false)
	if err != nil {
		if p.d.running.Err() == nil {
			p.d.log.Error("cannot read the queue", "model", model.Name, "error", err)
		}
		sleep(p.d.running, storeRetry)
		return
	}
	if e == nil {
		p.rest()
		return
	}
	p.nudge()
	if skip := unfitServers(&e.Status, model); len(skip) > 0 {
		p.detour(e, model, skip)
	} else if checkout := p.acquire(e); checkout != nil {
		(&run{pool: p, model: model, checkout: checkout}).send()
	} else if e := p.takeHeld(false); e != nil {
		p.d.record(e)
	}
}

// detour sends an entry by a server that can carry it, or puts it off until one may be well.
func (p *pool) detour(e *queue.Entry, model *Model, skip []string) {
	need := relay.Need{Recipients: len(recipientBatch(e)), Skip: skip}
	if checkout := p.route.Acquire(p.d.running, need, claimTimeout); checkout != nil {
		(&run{pool: p, model: model, checkout: checkout, detour: true, only: e}).send()
		return
	}
	e.DueAt = time.Now().Add(model.Retry.Backoff)
	p.d.record(e)
}

// letGo gives up the claims that a pause has overtaken.
func (p *pool) letGo(model *Model) {
	for e := p.takeHeld(true); e != nil; e = p.takeHeld(true) {
		p.d.record(e)
	}
	if p.d.store.Shared != nil {
		p.d.store.Shared.Rest(model.Name)
	}
}

func (p *pool) rest() {
	p.idle.Add(1)
	defer p.idle.Add(-1)
	select {
	case <-p.wake:
	case <-p.d.running.Done():
	}
}

func (p *pool) acquire(e *queue.Entry) *relay.Checkout {
	need := relay.Need{Recipients: len(recipientBatch(e))}
	p.hold(e, 1)
	defer func() {
		p.mu.Lock()
		defer p.mu.Unlock()
		p.waiting--
	}()
	return p.route.Acquire(p.d.running, need, claimTimeout)
}

// hold keeps a claimed entry for later, and counts that many more workers as waiting.
func (p *pool) hold(e *queue.Entry, waiting int) {
	p.mu.Lock()
	defer p.mu.Unlock()
	i, _ := slices.BinarySearchFunc(p.held, e, func(a, b *queue.Entry) int {
		return cmp.Or(a.DueAt.Compare(b.DueAt), cmp.Compare(a.ID, b.ID))
	})
	p.held = slices.Insert(p.held, i, e)
	p.waiting += waiting
}

// putBack keeps an entry that a run cannot send for the next worker.
func (p *pool) putBack(e *queue.Entry) {
	p.hold(e, 0)
	p.nudge()
}

// takeHeld leaves an entry for each waiting worker, unless told to steal.
func (p *pool) takeHeld(steal bool) *queue.Entry {
	p.mu.Lock()
	defer p.mu.Unlock()
	if len(p.held) == 0 || len(p.held) <= p.waiting && !steal {
		return nil
	}
	e := p.held[0]
	p.held = slices.Delete(p.held, 0, 1)
	return e
}

// take returns the next entry that is due and is to be sent, or nil.
func (p *pool) take(model *Model, steal bool) (*queue.Entry, error) {
	for p.d.running.Err() == nil && !p.paused() {
		e := p.takeHeld(steal)
		if e == nil {
			var err error
			if e, err = p.d.store.Claim(p.d.running, model.Name, model.prefetch()); e == nil {
				return nil, err
			}
		}
		if !p.d.endIfHopeless(e) && !model.sandbox.suppress(e) {
			if final, err := p.d.skipSuppressed(e, model); err != nil {
				p.hold(e, 0)
				return nil, err
			} else if !final {
				return e, nil
			}
		}
		p.d.record(e)
	}
	return nil, nil
}

// prefetch is the most entries that a pool has in hand: for each worker, a
// pipeline in flight, one being recorded and one made ready.
func (m *Model) prefetch() int { return 3 * m.Workers * m.Depth }
