// Package dispatch takes mail from a store to its servers: each model's pool
// of workers, retries, expiry and shutdown.
//
// The rules on failure:
//
//   - An attempt is spent when a server refuses a recipient, or once content
//     has started. A server that is down, throttling, or refusing the login or
//     the account spends none; expiry is what ends that wait.
//   - A message that a server cannot carry goes to the model's next one.
//   - Only the recipients still owed are tried again.
//   - An entry is stored as sending before it is offered, and its outcome
//     before the next but one message's content. So a crash can repeat at most
//     two messages a connection, and the store knows which.
//   - Every write is a compare-and-swap. A worker that loses one, to a cancel
//     or an expiry, drops the entry. If a server has accepted it, that is recorded still.
//   - A process that may have been evicted from the store starts nothing.
package dispatch

import (
	"context"
	"log/slog"
	"sync"
	"sync/atomic"
	"time"

	"github.com/mailpool/mailpool/internal/config"
	"github.com/mailpool/mailpool/internal/deliver/relay"
	"github.com/mailpool/mailpool/internal/feedback/suppress"
	"github.com/mailpool/mailpool/internal/html/css"
	"github.com/mailpool/mailpool/internal/mime/compose"
	"github.com/mailpool/mailpool/internal/store"
	"github.com/mailpool/mailpool/queue"
)

// Role says which mail a process delivers from a shared store.
type Role int

const (
	// Service delivers all the mail of its models.
	Service Role = iota
	// Command delivers only the messages that it awaits, and only while no service has their model.
	Command
	// Producer delivers nothing.
	Producer
)

// AttemptHook is called as a worker offers a message to a server. The function that it returns is called once the
// outcome is stored. trace is the trace context that was stored with the mail.
type AttemptHook func(trace string, status queue.Status) (end func(queue.Status))

// Options are fixed for a dispatcher's life.
type Options struct {
	Logger *slog.Logger
	Role   Role
	// OnResult are called with each final state that this process stores, and with the final state of
	// each message that it awaits.
	OnResult  []func(queue.Status)
	OnAttempt AttemptHook // may be nil
	// OnClose, if set, is called once the last outcome is stored, while the store is open.
	OnClose func(context.Context)
}

// Plan is what a reload can change.
type Plan struct {
	Servers []relay.Server
	Models  []Model
	Sandbox *Sandbox
	// Profile is what a service tells the store's other members.
	Profile store.Profile
	// ServerEvents has a service record each change in a server's health.
	ServerEvents bool
	// RecordsBounces turns on the suppression of addresses that a server says do not exist.
	RecordsBounces bool
}

// Model is a resolved model config, with its DKIM keys.
type Model struct {
	config.Model
	Keys compose.Keys
	// Styles remembers inlined CSS for all of a plan's models. It may be nil.
	Styles *css.Cache
	// Origin is what [store.Entry.Origin] is for mail that this config queues.
	Origin uint32
	// Depth is the most messages that a connection to any of its servers has in flight.
	Depth int

	sandbox *Sandbox
}

// Dispatcher owns a store, the relay, and the workers between them.
type Dispatcher struct {
	opts         Options
	log          *slog.Logger
	store        store.Store
	shared       store.Shared // nil for memory
	relay        *relay.Relay
	suppressions *suppress.List
	plan         atomic.Pointer[Plan]
	failedWrite  atomic.Pointer[failedWrite] // nil if the latest write went well
	pools        sync.Map                    // model name → *pool

	// Shutdown ends these contexts in order. Once stop has ended running, no new message starts. Once kill has ended
	// alive, the store is no longer used.
	running, alive context.Context
	stop, kill     context.CancelFunc
	tasks          sync.WaitGroup

	results  results
	awaited  awaited
	controls controls
	// composingSuspect is a semaphore, held while composing a mail that may have crashed a process before.
	composingSuspect chan struct{}
}

// New returns a dispatcher that has no store yet, because opening a store needs [Dispatcher.Ready] as a callback.
func New(opts Options) *Dispatcher {
	d := &Dispatcher{opts: opts, log: opts.Logger, composingSuspect: make(chan struct{}, 1)}
	d.results.byModel = map[string]*Counts{}
	d.results.refusals = map[store.Tally]int{}
	d.results.waiters = map[string][]*waiter{}
	d.awaited.messages = map[string]*awaitedMessage{}
	d.awaited.isForeign = d.isForeign
	d.awaited.queued = map[string][]*store.Entry{}
	d.controls.heartbeat.Trust = controlsTrust
	d.alive, d.kill = context.WithCancel(context.Background())
	d.running, d.stop = context.WithCancel(d.alive)
	return d
}

// Start begins work on the plan. Unless it fails, the dispatcher now owns the store.
func (d *Dispatcher) Start(ctx context.Context, s store.Store, plan Plan) error {
	d.store = s
	d.shared, _ = s.(store.Shared)
	if d.shared == nil { // no other process can deliver from memory
		d.opts.Role = Service
	}
	d.relay = relay.New(d.shared, d.log)
	d.suppressions = suppress.New(s)
	if err := d.Configure(ctx, plan); err != nil {
		d.relay.Close(ctx)
		return err
	}
	switch d.opts.Role {
	case Service:
		d.tasks.Go(d.sweepAsService)
	case Command:
		d.tasks.Go(d.sweepAsCommand)
	}
	if d.shared != nil {
		d.tasks.Go(d.followControls)
		d.tasks.Go(d.followOutcomes)
	}
	return nil
}

// Configure applies a plan. Calls must not overlap one another or Close.
//
// The mail of a model that has left the plan waits in a shared store. In memory
// it would be lost, so there the model keeps its pool.
func (d *Dispatcher) Configure(ctx context.Context, plan Plan) error {
	if err := d.ReadControls(ctx); err != nil {
		return err
	}
	if err := d.join(ctx, plan); err != nil {
		return err
	}
	d.plan.Store(&plan)

	planned := map[string]bool{}
	var models []config.Model
	for _, model := range plan.Models {
		planned[model.Name] = true
		models = append(models, model.Model)
	}
	d.relay.Configure(plan.Servers, models)
	for name, pool := range d.allPools {
		if planned[name] {
			continue
		}
		model := *pool.model.Load()
		model.sandbox = plan.Sandbox
		if d.shared != nil {
			model.Workers = 0
			d.pools.Delete(name)
		}
		pool.configure(&model)
	}
	for _, model := range plan.Models {
		model.sandbox = plan.Sandbox
		pool := d.pool(model.Name)
		if pool == nil {
			pool = d.addPool(&model)
		}
		pool.configure(&model)
	}
	return nil
}

// join registers a service or a command as a member of a shared store.
func (d *Dispatcher) join(ctx context.Context, plan Plan) error {
	switch {
	case d.shared == nil, d.opts.Role == Producer:
		return nil
	case d.opts.Role == Command:
		return d.shared.Join(ctx, store.Profile{})
	}
	return d.shared.Join(ctx, plan.Profile)
}

// Peers returns the store's other members. A producer sees none.
func (d *Dispatcher) Peers() *store.Peers {
	if d.shared == nil {
		return &store.Peers{}
	}
	return d.shared.Peers()
}

// leavesToOthers reports whether another process has the right to a model's mail just now.
func (d *Dispatcher) leavesToOthers(model string) bool {
	switch {
	case d.shared == nil:
		return false
	case d.opts.Role == Service:
		return d.shared.Peers().Reserves(model)
	case d.opts.Role == Command:
		return d.shared.Peers().Serves(model)
	}
	return true
}

// term is [store.Shared.Term], for any store.
func (d *Dispatcher) term() (term int64, sure bool) {
	if d.shared == nil {
		return 0, true
	}
	return d.shared.Term()
}

func (d *Dispatcher) pool(model string) *pool {
	p, _ := d.pools.Load(model)
	found, _ := p.(*pool)
	return found
}

func (d *Dispatcher) allPools(yield func(model string, p *pool) bool) {
	d.pools.Range(func(model, p any) bool { return yield(model.(string), p.(*pool)) })
}

// Has reports whether a model has a pool here.
func (d *Dispatcher) Has(model string) bool { return d.pool(model) != nil }

// Ready wakes a worker of a model that may have mail to claim.
func (d *Dispatcher) Ready(model string) {
	p := d.pool(model)
	if p != nil {
		p.wakeOne()
	}
}

// Store is where to add mail and to look it up.
func (d *Dispatcher) Store() store.Store { return d.store }

// Durable reports whether the store outlives the process.
func (d *Dispatcher) Durable() bool { return d.shared != nil }

// Servers describes the state of each server.
func (d *Dispatcher) Servers() []relay.Snapshot { return d.relay.Snapshots() }

// sleep reports false if ctx ended first.
func sleep(ctx context.Context, d time.Duration) bool {
	select {
	case <-ctx.Done():
		return false
	case <-time.After(d):
		return true
	}
}
