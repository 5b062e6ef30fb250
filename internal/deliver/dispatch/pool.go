package dispatch

import (
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"github.com/mailpool/mailpool/internal/deliver/relay"
	"github.com/mailpool/mailpool/internal/store"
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
	d         *Dispatcher
	name      string
	route     *relay.Route
	model     atomic.Pointer[Model]
	wake      chan struct{}
	idle      atomic.Int32 // workers with nothing to do
	delayNote delayNote

	paused        atomic.Bool
	slowCallbacks atomic.Int32
	// heldBack is set by a worker that may not start mail, so that one is woken when it may.
	heldBack atomic.Bool

	mu      sync.Mutex // guards the rest
	workers int
	waiting int            // workers who wait for a connection
	held    []*store.Entry // claimed and not yet started, longest due first
}

func (p *pool) configure(model *Model) {
	p.model.Store(model)
	p.mu.Lock()
	defer p.mu.Unlock()
	for ; p.workers < model.Workers && p.d.opts.Role != Producer; p.workers++ {
		p.d.tasks.Go(p.work)
	}
	p.wakeOne()
}

// wakeOne wakes one idle worker. Each that finds work wakes the next.
func (p *pool) wakeOne() {
	select {
	case p.wake <- struct{}{}:
	default:
	}
}

func (p *pool) work() {
	for p.d.running.Err() == nil {
		model := p.model.Load()
		if p.retire(model.Workers) {
			if model.Workers == 0 { // the model has left the plan
				p.letGo()
			}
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
	p.wakeOne()
	return true
}

// mayStart reports whether this process may start the model's mail just now.
func (p *pool) mayStart() bool {
	return !p.paused.Load() && p.slowCallbacks.Load() == 0 && !p.d.leavesToOthers(p.name) && p.d.inTouch()
}

// turn waits for mail, then for a connection, and sends for as long as it may.
func (p *pool) turn(model *Model) {
	if !p.mayStart() {
		p.heldBack.Store(true)
		p.letGo()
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
		if !p.mayStart() { // that has only just come about
			return
		}
		p.rest()
		return
	}
	p.wakeOne()
	if skip := unfitServers(e, model); len(skip) > 0 {
		p.detour(e, model, skip)
	} else if checkout := p.acquire(e); checkout != nil {
		(&run{pool: p, model: model, checkout: checkout}).send()
	} else if e := p.takeHeld(false); e != nil {
		p.record(e)
	}
}

// detour sends an entry by a server that can carry it, or puts it off until one may be well.
func (p *pool) detour(e *store.Entry, model *Model, skip []string) {
	need := relay.Need{Recipients: len(recipientBatch(e)), Skip: skip}
	if checkout := p.route.Acquire(p.d.running, need, claimTimeout); checkout != nil {
		(&run{pool: p, model: model, checkout: checkout, detour: true, only: e}).send()
		return
	}
	e.DueAt = time.Now().Add(model.Retry.Backoff)
	p.record(e)
}

// letGo gives up the claims of a pool that may not start them.
func (p *pool) letGo() {
	for e := p.takeHeld(true); e != nil; e = p.takeHeld(true) {
		p.record(e)
	}
	if p.d.shared != nil {
		p.d.shared.StopClaiming(p.name)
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

func (p *pool) acquire(e *store.Entry) *relay.Checkout {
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
func (p *pool) hold(e *store.Entry, waiting int) {
	p.mu.Lock()
	defer p.mu.Unlock()
	i, _ := slices.BinarySearchFunc(p.held, e, store.CompareDue)
	p.held = slices.Insert(p.held, i, e)
	p.waiting += waiting
}

// putBack keeps an entry that a run cannot send for the next worker.
func (p *pool) putBack(e *store.Entry) {
	p.hold(e, 0)
	p.wakeOne()
}

// takeHeld leaves an entry for each waiting worker, unless told to steal.
func (p *pool) takeHeld(steal bool) *store.Entry {
	p.mu.Lock()
	defer p.mu.Unlock()
	if len(p.held) == 0 || len(p.held) <= p.waiting && !steal {
		return nil
	}
	e := p.held[0]
	p.held = slices.Delete(p.held, 0, 1)
	return e
}

// take returns the next entry that is due and is to be sent, or nil. It ends those that are not to be.
func (p *pool) take(model *Model, steal bool) (*store.Entry, error) {
	for p.d.running.Err() == nil && p.mayStart() {
		e, err := p.claim(model, steal)
		if e == nil {
			return nil, err
		}
		final := p.d.endIfHopeless(e) || model.sandbox.suppress(e)
		if !final {
			final, err = p.d.skipSuppressed(e, model)
		}
		if err != nil {
			p.hold(e, 0)
			return nil, err
		}
		if !final {
			return e, nil
		}
		p.record(e)
	}
	return nil, nil
}

func (p *pool) claim(model *Model, steal bool) (*store.Entry, error) {
	if e := p.takeHeld(steal); e != nil {
		return e, nil
	}
	if p.d.opts.Role == Command {
		return p.d.awaited.claim(p.name), nil
	}
	return p.d.store.Claim(p.d.running, p.name, model.prefetch())
}

// prefetch is the most entries that a pool has in hand: for each worker, a
// pipeline in flight, one being recorded and one made ready.
func (m *Model) prefetch() int { return 3 * m.Workers * m.Depth }
