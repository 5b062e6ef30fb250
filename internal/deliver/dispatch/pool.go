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
// A worker claims an entry before it asks for a connection, so that nothing is dialled without mail. While the worker
// waits, its entry is kept in held, from where a worker that has a connection can take it. Otherwise a pool with more
// workers than its server has connections would keep a few messages waiting behind the whole queue.
type pool struct {
	d         *Dispatcher
	name      string
	route     *relay.Route
	model     atomic.Pointer[Model]
	wake      chan struct{}
	idle      atomic.Int32 // workers with nothing to do
	delayNote delayNote

	paused        atomic.Bool
	slowCallbacks atomic.Int32 // OnResult callbacks that have outlasted slowCallback and are still running
	// heldBack is set by a worker that may not start mail, so that one is woken when it may.
	heldBack atomic.Bool

	mu      sync.Mutex // guards the rest
	workers int
	waiting int            // workers who wait for a connection
	held    []*store.Entry // claimed and not yet started, longest due first
}

// configure gives the pool its model's new settings, and starts any workers that it lacks.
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

// work is a worker's main loop.
func (p *pool) work() {
	for p.d.running.Err() == nil {
		model := p.model.Load()
		if p.retire(model.Workers) {
			if model.Workers == 0 { // the model has left the plan
				p.releaseClaims()
			}
			return
		}
		panicked := p.d.catchPanic("a worker", func() { p.workOnce(model) })
		if panicked != nil {
			sleep(p.d.running, storeRetry)
		}
	}
}

// retire reports whether the calling worker must stop because a reload has left too many. If
// so, it is no longer counted.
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
	return !p.paused.Load() && p.slowCallbacks.Load() == 0 && !p.d.leavesToOthers(p.name) && p.d.heardFromStoreLately()
}

// workOnce waits for mail, then for a connection, and sends for as long as it may.
func (p *pool) workOnce(model *Model) {
	if !p.mayStart() {
		p.heldBack.Store(true)
		p.releaseClaims()
		p.waitForWake()
		return
	}
	entry, err := p.take(model, false)
	if err != nil {
		if p.d.running.Err() == nil {
			p.d.log.Error("cannot read the queue", "model", model.Name, "error", err)
		}
		sleep(p.d.running, storeRetry)
		return
	}
	if entry == nil {
		if !p.mayStart() { // the pool has only just been held back, which the next call deals with
			return
		}
		p.waitForWake()
		return
	}
	p.wakeOne()
	skip := unfitServers(entry, model)
	if len(skip) > 0 {
		p.detour(entry, model, skip)
		return
	}
	checkout := p.acquire(entry)
	if checkout != nil {
		(&run{pool: p, model: model, checkout: checkout}).send()
		return
	}
	// No connection came in time. Storing an entry unchanged gives up the claim on it.
	unstarted := p.takeHeld(false)
	if unstarted != nil {
		p.record(unstarted)
	}
}

// detour sends an entry by a server that can carry it, or puts it off until one may be well.
func (p *pool) detour(entry *store.Entry, model *Model, skip []string) {
	need := relay.Need{Recipients: len(recipientBatch(entry)), Skip: skip}
	checkout := p.route.Acquire(p.d.running, need, claimTimeout)
	if checkout != nil {
		(&run{pool: p, model: model, checkout: checkout, detour: true, only: entry}).send()
		return
	}
	entry.DueAt = time.Now().Add(model.Retry.Backoff)
	p.record(entry)
}

// releaseClaims gives up the claims of a pool that may not start them.
func (p *pool) releaseClaims() {
	for e := p.takeHeld(true); e != nil; e = p.takeHeld(true) {
		p.record(e)
	}
	if p.d.shared != nil {
		p.d.shared.StopClaiming(p.name)
	}
}

// waitForWake idles until the worker is woken or the dispatcher stops.
func (p *pool) waitForWake() {
	p.idle.Add(1)
	defer p.idle.Add(-1)
	select {
	case <-p.wake:
	case <-p.d.running.Done():
	}
}

// acquire holds an entry, and waits up to claimTimeout for a connection. It returns nil if none came.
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
func (p *pool) hold(entry *store.Entry, waiting int) {
	p.mu.Lock()
	defer p.mu.Unlock()
	i, _ := slices.BinarySearchFunc(p.held, entry, store.CompareDue)
	p.held = slices.Insert(p.held, i, entry)
	p.waiting += waiting
}

// putBack keeps an entry that a run cannot send for the next worker.
func (p *pool) putBack(e *store.Entry) {
	p.hold(e, 0)
	p.wakeOne()
}

// takeHeld returns the held entry that is longest due, or nil. Unless steal is true, it leaves one for each worker that
// is waiting for a connection.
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

// take returns the next entry that is due and may be sent, or nil. On the way it ends those that may not, such as
// expired or suppressed mail.
func (p *pool) take(model *Model, steal bool) (*store.Entry, error) {
	for p.d.running.Err() == nil && p.mayStart() {
		entry, err := p.claim(model, steal)
		if entry == nil {
			return nil, err
		}
		final := p.d.endIfUndeliverable(entry) || model.sandbox.suppress(entry)
		if !final {
			final, err = p.d.skipSuppressed(entry, model)
		}
		if err != nil {
			p.hold(entry, 0)
			return nil, err
		}
		if !final {
			return entry, nil
		}
		p.record(entry)
	}
	return nil, nil
}

func (p *pool) claim(model *Model, steal bool) (*store.Entry, error) {
	e := p.takeHeld(steal)
	if e != nil {
		return e, nil
	}
	if p.d.opts.Role == Command {
		return p.d.awaited.claim(p.name), nil
	}
	return p.d.store.Claim(p.d.running, p.name, model.prefetch())
}

// prefetch is the most entries that a pool works on at once. Each worker has one pipeline of them in flight, one being
// recorded and one being prepared.
func (m *Model) prefetch() int { return 3 * m.Workers * m.Depth }
