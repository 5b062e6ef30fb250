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

// Report is a server's state at one moment.
type Report struct {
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
func (r Report) Takes(model string) bool {
	return !slices.Contains(r.Refusing, model) && (r.Health == transport.OK || len(r.Refusing) > 0)
}

// Reports describes each configured server.
func (r *Relay) Reports() []Report {
	r.mu.Lock()
	defer r.mu.Unlock()
	now := time.Now()
	reports := make([]Report, len(r.configured))
	for i, s := range r.configured {
		s.resumeLocked(now)
		reports[i] = Report{
			s.name, s.transport.Address(), s.health, !s.tried, s.problem, s.retryAt, len(s.idle) + s.lent,
			s.capLocked(now), nil,
		}
	}
	for _, model := range slices.Sorted(maps.Keys(r.routes)) {
		for _, t := range r.routes[model].targets {
			i := slices.Index(r.configured, t.server)
			if i < 0 || t.health != transport.OK || t.refusals.problem == "" {
				continue
			}
			// A server that refuses one model is unwell, until it accepts another's mail.
			report := &reports[i]
			report.Refusing = append(report.Refusing, model)
			if report.Health == transport.OK && !t.acceptedAt.After(t.refusals.since) {
				report.Health = t.refusals.health()
				report.Problem = t.refusals.problem
				report.RetryAt = t.refusals.retryAt
			}
		}
	}
	return reports
}

// AwaitsProof reports whether some server is unwell until it accepts a mail: it greets again after
// an outage, or has refused a model's account.
func (r *Relay) AwaitsProof() bool {
	r.mu.Lock()
	defer r.mu.Unlock()
	for _, route := range r.routes {
		if slices.ContainsFunc(route.targets, func(t *target) bool { return t.refusals.problem != "" }) {
			return true
		}
	}
	return slices.ContainsFunc(r.configured, func(s *server) bool { return s.reachable() })
}

// VouchForAccount is told that a server accepted a model's mail, perhaps from another process,
// and when that attempt began. It ends a refusal from before then.
func (r *Relay) VouchForAccount(name, model string, began time.Time) {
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

// Vouch is told when a server accepted a mail, perhaps another process's.
func (r *Relay) Vouch(name string, at time.Time) {
	r.mu.Lock()
	defer r.mu.Unlock()
	for _, s := range r.configured {
		if s.name == name && s.reachable() && at.After(s.reachedAt) {
			s.recoverLocked()
		}
	}
}

// Delay is what keeps a model's mail from leaving. The zero Delay is nothing.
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

// Outage says what is wrong with the route's servers, if none of them is well.
func (rt *Route) Outage() Delay {
	rt.relay.mu.Lock()
	defer rt.relay.mu.Unlock()
	_, delay := rt.firstWellLocked(time.Now(), nil)
	return delay
}

func (rt *Route) firstWellLocked(now time.Time, skip []string) (_ *target, delay Delay) {
	var problems []string
	for _, t := range rt.targets {
		if slices.Contains(skip, t.name) {
			continue
		}
		t.resumeLocked(now)
		reason, problem := reasons[t.health], t.problem
		if reason == "" && t.refusals.forGood {
			reason, problem = queue.ReasonAccountRefused, "it refuses this model's mail: "+t.refusals.problem
		} else if reason == "" {
			return t, Delay{}
		}
		problems = append(problems, "server "+t.name+": "+problem)
		if delay.Reason == "" {
			delay.Reason = reason
		}
	}
	delay.Text = address.Redact(strings.Join(problems, "; ")) // it goes into other people's statuses
	return nil, delay
}

// Delay says what holds up mail that is due, and must skip some servers: an outage, a rate or a connection cap.
func (rt *Route) Delay(skip ...string) Delay {
	rt.relay.mu.Lock()
	defer rt.relay.mu.Unlock()
	now := time.Now()
	t, outage := rt.firstWellLocked(now, skip)
	if t == nil {
		return outage
	}
	limit := t.capLocked(now)
	switch {
	case rt.messages.freeAt(1).After(now):
		return rateDelay(rt.messages.freeAt(1), rt.rates())
	case t.rateFull || t.freeAtLocked(1).After(now):
		return rateDelay(t.freeAtLocked(1), t.rates())
	case rt.notBefore.After(now): // the store does not say which
		return rateDelay(rt.notBefore, append(rt.rates(), t.rates()...))
	case limit > 0 && len(t.idle) == 0 && (t.lent >= limit || now.Before(t.noLeaseUntil.Add(leasePoll))):
		text := fmt.Sprintf("waiting for a connection to server %s, which allows %d at once", t.name, limit)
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
