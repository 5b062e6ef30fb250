package relay

import (
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/mailpool/mailpool/internal/deliver/transport"
	"github.com/mailpool/mailpool/internal/mime/address"
	"github.com/mailpool/mailpool/queue"
)

// Snapshot is a server's state at one moment.
type Snapshot struct {
	Name, Address  string
	Health         transport.Health
	Untried        bool
	Problem        string
	RetryAt        time.Time
	Connections    int
	MaxConnections int // configured or learned; 0 is no cap
	// Refusing are the models whose mail it turns away, though it is reachable.
	Refusing []string
}

// Takes reports whether the server can be given a model's mail.
func (r Snapshot) Takes(model string) bool {
	return !slices.Contains(r.Refusing, model) && (r.Health == transport.OK || len(r.Refusing) > 0)
}

// Snapshots describes each configured server.
func (r *Relay) Snapshots() []Snapshot {
	r.mu.Lock()
	defer r.mu.Unlock()
	now := time.Now()
	snapshots := make([]Snapshot, len(r.configured))
	for i, server := range r.configured {
		server.resumeLocked(now)
		snapshots[i] = Snapshot{
			Name:           server.name,
			Address:        server.transport.Address(),
			Health:         server.health,
			Untried:        !server.tried,
			Problem:        server.problem,
			RetryAt:        server.retryAt,
			Connections:    len(server.idle) + server.lent,
			MaxConnections: server.capLocked(now),
		}
	}
	for _, model := range slices.Sorted(maps.Keys(r.routes)) {
		for _, target := range r.routes[model].targets {
			i := slices.Index(r.configured, target.server)
			if i < 0 || target.health != transport.OK || target.refusals.problem == "" {
				continue
			}
			// A server that refuses one model is reported as unhealthy, until it accepts another model's mail.
			snapshot := &snapshots[i]
			snapshot.Refusing = append(snapshot.Refusing, model)
			if snapshot.Health == transport.OK && !target.acceptedAt.After(target.refusals.since) {
				snapshot.Health = target.refusals.health()
				snapshot.Problem = target.refusals.problem
				snapshot.RetryAt = target.refusals.retryAt
			}
		}
	}
	return snapshots
}

// AwaitsAcceptance reports whether some server counts as unhealthy until it accepts a mail. That is so if it greets
// again after an outage, or has refused a model's account.
func (r *Relay) AwaitsAcceptance() bool {
	r.mu.Lock()
	defer r.mu.Unlock()
	for _, route := range r.routes {
		if slices.ContainsFunc(route.targets, func(t *target) bool { return t.refusals.problem != "" }) {
			return true
		}
	}
	return slices.ContainsFunc(r.configured, func(s *server) bool { return s.reachable() })
}

// NoteModelAcceptance records that a server accepted a model's mail, perhaps from another process, in an attempt that
// began at the given time. That ends any refusal of the account from before then.
func (r *Relay) NoteModelAcceptance(name, model string, began time.Time) {
	r.mu.Lock()
	defer r.mu.Unlock()
	route := r.routes[model]
	if route == nil {
		return
	}
	for _, t := range route.targets {
		if t.name == name && t.refusals.problem != "" && began.After(t.refusals.latest) {
			t.refusals.accept(began)
			r.arbitrateLocked()
		}
	}
}

// NoteAcceptance records that a server accepted a mail, perhaps from another process. That ends an outage after which
// the server had greeted again.
func (r *Relay) NoteAcceptance(name string, at time.Time) {
	r.mu.Lock()
	defer r.mu.Unlock()
	for _, s := range r.configured {
		if s.name == name && s.reachable() && at.After(s.reachedAt) {
			s.recoverLocked()
		}
	}
}

// Delay is what keeps a model's mail from leaving. The zero Delay means that nothing does.
type Delay struct {
	Reason queue.Reason `json:"reason"`
	Text   string       `json:"text"`
}

var reasons = map[transport.Health]queue.Reason{
	transport.Down:          queue.ReasonServerDown,
	transport.Throttled:     queue.ReasonServerThrottled,
	transport.LoginRefused:  queue.ReasonLoginRefused,
	transport.Misconfigured: queue.ReasonMisconfigured,
}

// Outage says what is wrong with the route's servers, if none of them is healthy.
func (rt *Route) Outage() Delay {
	rt.relay.mu.Lock()
	defer rt.relay.mu.Unlock()
	_, delay := rt.firstHealthyLocked(time.Now(), nil)
	return delay
}

// firstHealthyLocked returns the route's first healthy server or, if there is none, what is wrong with each.
func (rt *Route) firstHealthyLocked(now time.Time, skip []string) (_ *target, delay Delay) {
	var problems []string
	for _, target := range rt.targets {
		if slices.Contains(skip, target.name) {
			continue
		}
		target.resumeLocked(now)
		reason, problem := reasons[target.health], target.problem
		if reason == "" {
			if !target.refusals.permanent {
				return target, Delay{}
			}
			reason = queue.ReasonAccountRefused
			problem = "it refuses this model's mail: " + target.refusals.problem
		}
		problems = append(problems, "server "+target.name+": "+problem)
		if delay.Reason == "" {
			delay.Reason = reason
		}
	}
	delay.Text = address.Redact(strings.Join(problems, "; ")) // it goes into other people's statuses
	return nil, delay
}

// Delay says what holds up mail that is due: an outage, a rate or a connection cap. skip names the servers
// that cannot carry that mail.
func (rt *Route) Delay(skip ...string) Delay {
	rt.relay.mu.Lock()
	defer rt.relay.mu.Unlock()
	now := time.Now()
	target, outage := rt.firstHealthyLocked(now, skip)
	if target == nil {
		return outage
	}
	limit := target.capLocked(now)
	switch {
	case rt.messages.freeAt(1).After(now):
		return rateDelay(rt.messages.freeAt(1), rt.rates())
	case target.rateFull || target.freeAtLocked(1).After(now):
		return rateDelay(target.freeAtLocked(1), target.rates())
	case rt.notBefore.After(now): // the store does not say which
		return rateDelay(rt.notBefore, append(rt.rates(), target.rates()...))
	case limit > 0 && len(target.idle) == 0 && (target.lent >= limit || now.Before(target.noLeaseUntil.Add(leasePoll))):
		text := fmt.Sprintf("waiting for a connection to server %s, which allows %d at once", target.name, limit)
		return Delay{queue.ReasonConnectionCap, text}
	}
	return Delay{}
}

func (rt *Route) rates() []string { return describe(rt.messages.rates, "the model's rate") }

func (s *server) rates() []string {
	messages := describe(s.messages.rates, "server "+s.name+"'s rate")
	recipients := describe(s.recipients.rates, "server "+s.name+"'s recipient_rate")
	return append(messages, recipients...)
}

func describe(rates []queue.Rate, whose string) (texts []string) {
	for _, rate := range rates {
		texts = append(texts, whose+" of "+rate.String())
	}
	return texts
}

func rateDelay(until time.Time, rates []string) Delay {
	text := "waiting for room under " + strings.Join(rates, " and ")
	if time.Until(until) > time.Minute && until.Before(never) {
		text += ", until " + until.UTC().Format(time.RFC3339)
	}
	return Delay{queue.ReasonRate, text}
}
