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

// A service uses documents in the store to tell other processes why a model's mail waits, and how each server is.
const (
	// noteEvery is the shortest time between two reads of a note, or two changes to it.
	noteEvery = time.Second
	// noteLife is how long a note of a problem stays valid. Its writer renews it well before then.
	noteLife = 15 * time.Second
	// usualAttempt is how long an attempt is taken to have lasted at most, since its start is not stored.
	usualAttempt = 5 * time.Second

	delayPrefix  = "delay/"
	serverPrefix = "server/"
)

// sharedNote is the document that describes one model's delay, or one server's state.
type sharedNote struct {
	At     time.Time      `json:"at"`
	Delay  relay.Delay    `json:"delay,omitzero"`
	Server relay.Snapshot `json:"server,omitzero"`
}

// reporter writes a service's notes and server events. It ignores errors, because the sweeper that
// calls it reports a failing store.
type reporter struct {
	d         *Dispatcher
	written   map[string]sharedNote // by document
	unhealthy map[string]bool       // by server, according to the last event recorded
	others    peerMonitor
}

func newReporter(d *Dispatcher) *reporter {
	return &reporter{d: d, written: map[string]sharedNote{}, unhealthy: map[string]bool{}}
}

func (r *reporter) report() {
	if r.d.shared != nil {
		r.reportAcceptances()
		r.writeNotes()
		r.others.check(r.d)
	}
	if r.d.plan.Load().ServerEvents {
		r.recordHealth()
	}
}

// reportAcceptances tells the relay of the mail that any process has lately sent. That may show that a server has
// recovered, even if this process gets no mail to try it with.
func (r *reporter) reportAcceptances() {
	d := r.d
	if !d.relay.AwaitsAcceptance() {
		return
	}
	latest, _, _ := store.List(d.running, d.store, store.Filter{States: store.Only(queue.Sent)}, 20, time.Time{})
	for _, entry := range latest {
		d.relay.NoteAcceptance(entry.Server, entry.FinishedAt)
		// A mail that was already on the wire when the refusals began proves nothing.
		began := entry.FinishedAt.Add(-usualAttempt)
		if entry.QueuedAt.After(began) {
			began = entry.QueuedAt
		}
		d.relay.NoteModelAcceptance(entry.Server, entry.Model, began)
	}
}

func (r *reporter) writeNotes() {
	for model, p := range r.d.allPools {
		var note sharedNote
		if p.busy() {
			note.Delay = p.route.Delay()
		}
		r.write(delayPrefix+model, note, note.Delay.Reason != "")
	}
	for _, server := range r.d.relay.Snapshots() {
		if !server.Untried {
			r.write(serverPrefix+serverKey(server), sharedNote{Server: shareable(server)}, unhealthy(server))
		}
	}
}

// write stores a note that has changed, or that describes a problem and would soon expire.
func (r *reporter) write(name string, note sharedNote, isProblem bool) {
	last := r.written[name]
	age := time.Since(last.At)
	note.At = last.At
	changed := !reflect.DeepEqual(note, last) && age >= noteEvery
	if !changed && (!isProblem || age < noteLife/2) {
		return
	}
	note.At = time.Now()
	text, _ := json.Marshal(note) // strings and times cannot fail
	if r.d.store.PutDocument(r.d.running, name, text) == nil {
		r.written[name] = note
	}
}

// recordHealth adds an event for each server that this process finds to have become unhealthy, or to have recovered.
func (r *reporter) recordHealth() {
	for _, server := range r.d.relay.Snapshots() {
		failing := server.Health != transport.OK
		if server.Untried || failing == r.unhealthy[server.Name] {
			continue
		}
		eventType := store.ServerHealthy
		if failing {
			eventType = store.ServerUnhealthy
		}
		data := event.Server{Name: server.Name, Health: string(server.Health), Problem: shareable(server).Problem}
		if r.d.store.AddEvent(r.d.running, event.AboutServer(eventType, data)) == nil {
			r.unhealthy[server.Name] = failing
		}
	}
}

// serverKey identifies a server in the store. It includes the address, because two configs may use one
// name for different servers.
func serverKey(r relay.Snapshot) string { return r.Address + "/" + r.Name }

func unhealthy(r relay.Snapshot) bool { return r.Health != transport.OK || len(r.Refusing) > 0 }

// shareable returns a report without this process's connection counts, and without addresses, which may
// belong to one model's mail.
func shareable(r relay.Snapshot) relay.Snapshot {
	r.Connections, r.MaxConnections = 0, 0
	r.Problem = address.Redact(r.Problem)
	return r
}

// SharedServers describes each server as all the store's services find it. It is unhealthy if any of them says so.
func (d *Dispatcher) SharedServers(ctx context.Context) (reports []relay.Snapshot, _ error) {
	texts, err := d.store.DocumentsUnder(ctx, serverPrefix)
	for _, report := range d.relay.Snapshots() {
		var note sharedNote
		noted := json.Unmarshal(texts[serverKey(report)], &note) == nil
		believable := time.Since(note.At) < noteLife || report.Untried && !unhealthy(note.Server)
		if noted && believable && !unhealthy(report) {
			report = note.Server
		}
		reports = append(reports, shareable(report))
	}
	return reports, err
}

// delayNote caches the note that says why a model's mail waits.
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
		n.seen = sharedNote{}
		n.seenAt = time.Now()
		_ = json.Unmarshal(text, &n.seen)
	}
	if now.Sub(n.seen.At) > noteLife {
		return relay.Delay{}
	}
	return n.seen.Delay
}
