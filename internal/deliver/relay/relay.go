// Package relay owns the connections to servers, and lends them to workers.
//
// A worker asks its model's [Route] for a [Checkout]. The arbiter grants an open connection and room under every rate
// together, by priority, from the first healthy server on the route. The holder asks for a [Permit] for each message,
// and so gives way when someone else's turn has come.
//
// Health belongs to the server, not to any message: dials back off as a whole,
// and happen in the background, so that a server that hangs holds up no worker
// who has another to go to. A server that refuses one model's mail is paused
// for that model alone.
package relay

import (
	"context"
	"log/slog"
	"sync"
	"time"

	"github.com/mailpool/mailpool/internal/config"
	"github.com/mailpool/mailpool/internal/deliver/transport"
	"github.com/mailpool/mailpool/internal/store"
)

// Server is a server's limits, and the transport that reaches it.
type Server struct {
	Config    config.Server
	Transport transport.Transport
}

// Relay is all of a mailer's servers.
type Relay struct {
	log    *slog.Logger
	shared store.Shared // nil unless limits are shared through it
	ctx    context.Context
	cut    context.CancelFunc
	tasks  sync.WaitGroup

	// mu guards the rest, and every server, route and link. It is never held
	// over I/O, so one lock serves all servers and keeps fail-over simple.
	mu         sync.Mutex
	servers    map[string]*server // also those that a reload has removed
	configured []*server
	routes     map[string]*Route
	waiters    []*waiter
	turns      uint64
	alarm      *time.Timer
	alarmAt    time.Time
	closed     bool
}

// New returns a relay with no servers. shared may be nil.
func New(shared store.Shared, log *slog.Logger) *Relay {
	r := &Relay{log: log, shared: shared, servers: map[string]*server{}, routes: map[string]*Route{}}
	r.ctx, r.cut = context.WithCancel(context.Background())
	r.alarm = time.AfterFunc(time.Until(never), func() {
		r.mu.Lock()
		defer r.mu.Unlock()
		r.alarmAt = time.Time{}
		r.arbitrateLocked()
	})
	return r
}

// Configure sets the servers, and the routes of the models. What has been spent
// of a rate carries over, but whatever was paused is tried again at once. Routes
// that are left out stay as they were, for the mail that they still hold.
func (r *Relay) Configure(servers []Server, models []config.Model) {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.configured = nil
	for _, given := range servers {
		s := r.servers[given.Config.Name]
		if s == nil {
			s = &server{relay: r, name: given.Config.Name}
			r.servers[s.name] = s
		}
		s.configureLocked(given)
		r.configured = append(r.configured, s)
	}
	for _, model := range models {
		if r.routes[model.Name] == nil {
			r.routes[model.Name] = &Route{relay: r, model: model.Name}
		}
		r.routes[model.Name].configureLocked(model)
	}
	r.arbitrateLocked()
}

// Wake ends a server's pause, and also its pauses for single models.
func (r *Relay) Wake(name string) {
	r.mu.Lock()
	defer r.mu.Unlock()
	server := r.servers[name]
	if server == nil {
		return // this process only queues
	}
	server.retryNow()
	for _, route := range r.routes {
		for _, t := range route.targets {
			if t.server == server {
				t.refusals.retryNow()
				t.askForProbeLocked()
			}
		}
	}
	r.arbitrateLocked()
}

// Route returns the route of a model that has been configured.
func (r *Relay) Route(model string) *Route {
	r.mu.Lock()
	defer r.mu.Unlock()
	return r.routes[model]
}

// Cut closes every connection at once, whatever it is doing.
func (r *Relay) Cut() { r.cut() }

// Close ends the connections, with a proper goodbye until ctx ends. A connection that is still checked out is cut.
func (r *Relay) Close(ctx context.Context) {
	r.mu.Lock()
	r.closed = true
	r.alarm.Stop()
	for _, s := range r.servers {
		s.hangUpIdleLocked()
		s.cancelDialsLocked()
	}
	r.mu.Unlock()

	stop := context.AfterFunc(ctx, r.cut)
	r.tasks.Wait()
	stop()
	r.cut()
}
