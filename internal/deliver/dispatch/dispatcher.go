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
//     or an expiry, drops the entry.
package dispatch

import (
	"cmp"
	"context"
	"log/slog"
	"sync"
	"sync/atomic"
	"time"

	"github.com/mailpool/mailpool/internal/config"
	"github.com/mailpool/mailpool/internal/deliver/relay"
	"github.com/mailpool/mailpool/internal/feedback/suppress"
	"github.com/mailpool/mailpool/internal/mime/compose"
	"github.com/mailpool/mailpool/internal/store"
	"github.com/mailpool/mailpool/queue"
)

// Options are fixed for a dispatcher's life.
type Options struct {
	Logger *slog.Logger
	// Member is this process's part on a store that others share.
	Member store.Member
	// OnResult are told of each final state, on the goroutine that stored it.
	OnResult []func(queue.Status)
	// OnAttempt, if set, is told when an attempt starts, and end when it is over.
	OnAttempt func(trace string, status queue.Status) (end func(queue.Status))
	// OnClose, if set, is called once the last outcome is stored, while the store is open.
	OnClose func(context.Context)
}

// Plan is what a reload can change.
type Plan struct {
	Servers   []relay.Server
	Models    []Model
	Retention time.Duration
	Sandbox   *Sandbox
	// Events has the store keep them, and NotesBounces the addresses that a server says do not exist.
	Events, NotesBounces bool
}

// Model is a resolved model config, with its DKIM key if it has one.
type Model struct {
	config.Model
	Signer *compose.Signer
	// Depth is the most messages that a connection to any of its servers has in flight.
	Depth int

	sandbox *Sandbox
}

// Dispatcher owns a store, the relay, and the workers between them.
type Dispatcher struct {
	opts  Options
	log   *slog.Logger
	store store.Store
	relay *relay.Relay
	pools sync.Map // model name → *pool

	// Shutdown ends these in order: no new message starts; the store is let go.
	running, alive context.Context
	stop, kill     context.CancelFunc
	tasks          sync.WaitGroup

	retention    atomic.Int64 // a time.Duration
	suppressions *suppress.List
	notesBounces atomic.Bool
	unwell       map[string]bool // by server; only the sweeper uses it
	results      results
	orders       orders
	posted       map[string]notice // by name; only the sweeper uses it
	suspect      chan struct{}     // held to compose a mail that may have killed the process
}

// New returns a dispatcher that has no store yet, since a store is opened with its Ready.
func New(opts Options) *Dispatcher {
	opts.Member.Role = cmp.Or(opts.Member.Role, store.Service)
	d := &Dispatcher{opts: opts, log: opts.Logger, posted: map[string]notice{}, unwell: map[string]bool{}, suspect: make(chan struct{}, 1)}
	d.results.tallies, d.results.refusals, d.results.waiters = map[string]*Tally{}, map[store.Tally]int{}, map[string][]*waiter{}
	d.alive, d.kill = context.WithCancel(context.Background())
	d.running, d.stop = context.WithCancel(d.alive)
	return d
}

// Start begins work on the plan. Unless it fails, the dispatcher now owns the store.
func (d *Dispatcher) Start(ctx context.Context, s store.Store, plan Plan) error {
	d.store, d.relay, d.suppressions = s, relay.New(s.Durable, d.log), suppress.New(s)
	if s.Bulk != nil {
		s.Bulk.LoadLazily()
	}
	if err := d.Configure(ctx, plan); err != nil {
		d.relay.Close(ctx)
		return err
	}
	if d.delivers() {
		d.reportOrphans(ctx)
		d.tasks.Go(d.sweepUntilStopped)
	}
	if s.Bulk != nil {
		d.tasks.Go(d.pollForWaiters)
	}
	if s.Documents != nil {
		d.tasks.Go(d.keepInTouch)
	}
	return nil
}

func (d *Dispatcher) delivers() bool { return d.opts.Member.Role != store.Producer }

// Configure applies a plan. A model that has left it keeps its pool, so that
// the mail it has accepted still goes out. Calls must not overlap one another
// or Close.
func (d *Dispatcher) Configure(ctx context.Context, plan Plan) error {
	if plan.NotesBounces && d.store.Suppressions == nil {
		return suppress.ErrUnsupported
	}
	if err := d.ReadOrders(ctx); err != nil {
		return err
	}
	if err := d.join(ctx, plan.Models); err != nil {
		return err
	}
	d.retention.Store(int64(plan.Retention))
	d.notesBounces.Store(plan.NotesBounces)
	if d.suppressions.Events.Store(plan.Events); d.store.Events != nil {
		d.store.Events.KeepEvents(plan.Events)
	}
	models := make([]config.Model, len(plan.Models))
	for i, model := range plan.Models {
		models[i] = model.Model
	}
	d.relay.Configure(plan.Servers, models)
	for _, p := range d.pools.Range { // the sandbox also holds for those that have left the plan
		model := *p.(*pool).model.Load()
		model.sandbox = plan.Sandbox
		p.(*pool).model.Store(&model)
	}
	for _, model := range plan.Models {
		model.sandbox = plan.Sandbox
		p := d.pool(model.Name)
		if p == nil {
			p = &pool{d: d, route: d.relay.Route(model.Name), wake: make(chan struct{}, 1)}
			p.model.Store(&model)
			d.addPool(model.Name, p)
		}
		p.configure(&model)
	}
	return nil
}

// join tells a shared store of every model that has a pool here, or is about to.
func (d *Dispatcher) join(ctx context.Context, models []Model) error {
	if d.store.Shared == nil {
		return nil
	}
	names := []string{}
	for name := range d.pools.Range {
		names = append(names, name.(string))
	}
	for _, model := range models {
		if d.pool(model.Name) == nil {
			names = append(names, model.Name)
		}
	}
	if err := d.store.Shared.Join(ctx, d.opts.Member.Role, names); err != nil {
		return err
	}
	return d.Adopt(ctx, d.opts.Member.Inherits...)
}

// Adopt has a command deliver messages that an earlier run queued, as it does its own.
func (d *Dispatcher) Adopt(ctx context.Context, ids ...string) error {
	if len(ids) == 0 || !d.isCommand() {
		return nil
	}
	return d.store.Shared.Adopt(ctx, ids...)
}

func (d *Dispatcher) isCommand() bool { return d.store.Shared != nil && d.opts.Member.Role.OwnsMail() }

func (d *Dispatcher) pool(model string) *pool {
	p, _ := d.pools.Load(model)
	found, _ := p.(*pool)
	return found
}

// Ready wakes a worker of a model that may have mail to claim.
func (d *Dispatcher) Ready(model string) {
	if p := d.pool(model); p != nil {
		p.nudge()
	}
}

// Store is where to add mail and to look it up.
func (d *Dispatcher) Store() store.Store { return d.store }

// Durable reports whether the store outlives the process.
func (d *Dispatcher) Durable() bool { return d.store.Durable != nil }

// Servers describes the state of each server.
func (d *Dispatcher) Servers() []relay.Report { return d.relay.Reports() }

// sleep reports false if ctx ended first.
func sleep(ctx context.Context, d time.Duration) bool {
	select {
	case <-ctx.Done():
		return false
	case <-time.After(d):
		return true
	}
}
