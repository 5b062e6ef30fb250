package dispatch

import (
	"context"
	"encoding/json"
	"reflect"
	"sync"
	"time"

	"github.com/mailpool/mailpool/internal/deliver/relay"
	"github.com/mailpool/mailpool/internal/deliver/transport"
	"github.com/mailpool/mailpool/internal/feedback/event"
	"github.com/mailpool/mailpool/internal/mime/address"
	"github.com/mailpool/mailpool/internal/store"
	"github.com/mailpool/mailpool/queue"
)

// A service tells the other processes, through documents, why a model's mail waits and how each server is.
const (
	// noteEvery is how often a note is read, or changed.
	noteEvery = time.Second
	// noteLife is how long bad news is believed. Its writer renews it well before.
	noteLife = 15 * time.Second
	// usualAttempt is how long an attempt is taken to have lasted at most, since its start is not stored.
	usualAttempt = 5 * time.Second

	delayPrefix  = "delay/"
	serverPrefix = "server/"
)

// sharedNote is such a document.
type sharedNote struct {
	At     time.Time    `json:"at"`
	Delay  relay.Delay  `json:"delay,omitzero"`
	Server relay.Report `json:"server,omitzero"`
}

// reporter belongs to a service's sweeper, which reports a store that fails.
type reporter struct {
	d       *Dispatcher
	written map[string]sharedNote // by document
	unwell  map[string]bool       // by server, as the events have it
	others  othersWatch
}

func newReporter(d *Dispatcher) *reporter {
	return &reporter{d: d, written: map[string]sharedNote{}, unwell: map[string]bool{}}
}

func (r *reporter) report() {
	if r.d.shared != nil {
		r.vouchForServers()
		r.writeNotes()
		r.others.look(r.d)
	}
	if r.d.plan.Load().ServerEvents {
		r.recordHealth()
	}
}

// vouchForServers goes by the latest mail of all processes, since this one may get none for a server that has returned.
func (r *reporter) vouchForServers() {
	d := r.d
	if !d.relay.AwaitsProof() {
		return
	}
	latest, _, _ := store.List(d.running, d.store, store.Filter{States: store.Only(queue.Sent)}, 20, time.Time{})
	for _, e := range latest {
		d.relay.Vouch(e.Server, e.FinishedAt)
		// A mail that was already on the wire when the refusals began proves nothing.
		began := e.FinishedAt.Add(-usualAttempt)
		if e.QueuedAt.After(began) {
			began = e.QueuedAt
		}
		d.relay.VouchForAccount(e.Server, e.Model, began)
	}
}

func (r *reporter) writeNotes() {
	for model, p := range r.d.allPools {
		var n sharedNote
		if p.busy() {
			n.Delay = p.route.Delay()
		}
		r.write(delayPrefix+model, n, n.Delay.Reason != "")
	}
	for _, server := range r.d.relay.Reports() {
		if !server.Untried {
			r.write(serverPrefix+placeOf(server), sharedNote{Server: shareable(server)}, unwell(server))
		}
	}
}

// write stores a note that has changed, or that is bad news and would soon be forgotten.
func (r *reporter) write(name string, n sharedNote, badNews bool) {
	last := r.written[name]
	age := time.Since(last.At)
	n.At = last.At
	changed := !reflect.DeepEqual(n, last) && age >= noteEvery
	if !changed && (!badNews || age < noteLife/2) {
		return
	}
	n.At = time.Now()
	text, _ := json.Marshal(n) // strings and times cannot fail
	if r.d.store.PutDocument(r.d.running, name, text) == nil {
		r.written[name] = n
	}
}

// recordHealth adds an event for each server that this process finds to have fallen ill, or recovered.
func (r *reporter) recordHealth() {
	for _, server := range r.d.relay.Reports() {
		ill := server.Health != transport.OK
		if server.Untried || ill == r.unwell[server.Name] {
			continue
		}
		eventType := store.ServerHealthy
		if ill {
			eventType = store.ServerUnhealthy
		}
		data := event.Server{Name: server.Name, Health: string(server.Health), Problem: shareable(server).Problem}
		if r.d.store.AddEvent(r.d.running, event.AboutServer(eventType, data)) == nil {
			r.unwell[server.Name] = ill
		}
	}
}

// placeOf tells apart servers that two configs give one name.
func placeOf(r relay.Report) string { return r.Address + "/" + r.Name }

func unwell(r relay.Report) bool { return r.Health != transport.OK || len(r.Refusing) > 0 }

// shareable leaves out what is this process's alone, or one model's.
func shareable(r relay.Report) relay.Report {
	r.Connections, r.MaxConnections = 0, 0
	r.Problem = address.Redact(r.Problem)
	return r
}

// SharedServers describes each server as all the store's services find it: unwell if any of them does.
func (d *Dispatcher) SharedServers(ctx context.Context) (reports []relay.Report, _ error) {
	texts, err := d.store.DocumentsUnder(ctx, serverPrefix)
	for _, report := range d.relay.Reports() {
		var n sharedNote
		noted := json.Unmarshal(texts[placeOf(report)], &n) == nil
		believable := time.Since(n.At) < noteLife || report.Untried && !unwell(n.Server)
		if noted && believable && !unwell(report) {
			report = n.Server
		}
		reports = append(reports, shareable(report))
	}
	return reports, err
}

// delayNote is the last that was read of a model's note.
type delayNote struct {
	mu     sync.Mutex // guards the rest
	seen   sharedNote
	seenAt time.Time
}

func (n *delayNote) read(d *Dispatcher, model string, now time.Time) relay.Delay {
	n.mu.Lock()
	defer n.mu.Unlock()
	if now.Sub(n.seenAt) >= noteEvery {
		ctx, cancel := context.WithTimeout(d.alive, noteEvery)
		defer cancel()
		text, _ := d.store.Document(ctx, delayPrefix+model) // without one, a status says less
		n.seen, n.seenAt = sharedNote{}, time.Now()
		_ = json.Unmarshal(text, &n.seen)
	}
	if now.Sub(n.seen.At) > noteLife {
		return relay.Delay{}
	}
	return n.seen.Delay
}
