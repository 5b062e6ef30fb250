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

const (
	// noticeEvery is how often a notice is read, or changed.
	noticeEvery = time.Second
	// noticeLife is how long bad news is believed. Its writer renews it well before.
	noticeLife = 15 * time.Second

	delayPrefix, serverPrefix = "delay/", "server/"
)

// notice is what a process that delivers tells the others, through the store:
// why a model's mail waits, or how a server is.
type notice struct {
	At     time.Time    `json:"at"`
	Delay  relay.Delay  `json:"delay,omitzero"`
	Server relay.Report `json:"server,omitzero"`
}

// postNotices is for the sweeper alone, which reports a store that fails.
func (d *Dispatcher) postNotices() {
	if d.store.Documents == nil {
		return
	}
	for model, value := range d.pools.Range {
		var n notice
		if p := value.(*pool); p.busy() {
			n.Delay = p.route.Delay()
		}
		d.post(delayPrefix+model.(string), n, n.Delay.Reason != "")
	}
	for _, report := range d.relay.Reports() {
		if !report.Untried && d.opts.Member.Role == store.Service {
			d.post(serverPrefix+placeOf(report), notice{Server: shareable(report)}, unwell(report))
		}
	}
}

func (d *Dispatcher) post(name string, n notice, renew bool) {
	last := d.posted[name]
	age := time.Since(last.At)
	if n.At = last.At; !reflect.DeepEqual(n, last) && age >= noticeEvery || renew && age >= noticeLife/2 {
		n.At = time.Now()
		text, _ := json.Marshal(n) // strings and times cannot fail
		if d.store.Documents.PutDocument(d.running, name, text) == nil {
			d.posted[name] = n
		}
	}
}

// vouchForServers goes by the latest mail of all processes, since this one may get none for a server that has returned.
func (d *Dispatcher) vouchForServers() {
	if !d.Durable() || !d.relay.AwaitsProof() {
		return
	}
	latest, _ := d.store.Find(d.running, queue.Query{State: queue.Sent, Limit: 20}) // the sweeper reports a store that fails
	for _, e := range latest {
		d.relay.Vouch(e.Server, e.FinishedAt)
	}
}

// noteHealth adds an event for each server that this process finds to have fallen ill, or recovered.
func (d *Dispatcher) noteHealth() {
	for _, r := range d.relay.Reports() {
		eventType, ill := store.ServerHealthy, r.Health != transport.OK
		if ill {
			eventType = store.ServerUnhealthy
		}
		if ill != d.unwell[r.Name] && !r.Untried && d.suppressions.Events.Load() &&
			d.store.Events.AddEvent(d.running, event.AboutServer(eventType, event.Server{Name: r.Name, Health: string(r.Health), Problem: shareable(r).Problem})) == nil {
			d.unwell[r.Name] = ill
		}
	}
}

// placeOf tells apart servers that two configs give one name.
func placeOf(r relay.Report) string { return r.Address + "/" + r.Name }

func unwell(r relay.Report) bool { return r.Health != transport.OK || len(r.Refusing) > 0 }

// shareable leaves out what is this process's alone, or one model's.
func shareable(r relay.Report) relay.Report {
	r.Connections, r.MaxConnections, r.Problem = 0, 0, address.Redact(r.Problem)
	return r
}

// SharedServers describes each server as all the store's services find it: unwell if any of them does.
func (d *Dispatcher) SharedServers(ctx context.Context) (reports []relay.Report, err error) {
	var texts map[string][]byte
	if d.store.Documents != nil {
		texts, err = d.store.Documents.DocumentsUnder(ctx, serverPrefix)
	}
	for _, own := range d.relay.Reports() {
		var n notice
		switch name := placeOf(own); {
		case unwell(own), json.Unmarshal(texts[name], &n) != nil:
		case own.Untried && !unwell(n.Server), time.Since(n.At) < noticeLife:
			own = n.Server
		}
		reports = append(reports, shareable(own))
	}
	return reports, err
}

// delayNotice is the last that was read of a model's.
type delayNotice struct {
	mu     sync.Mutex // guards the rest
	seen   notice
	seenAt time.Time
}

func (n *delayNotice) read(d *Dispatcher, model string, now time.Time) relay.Delay {
	if d.store.Documents == nil {
		return relay.Delay{}
	}
	n.mu.Lock()
	defer n.mu.Unlock()
	if now.Sub(n.seenAt) >= noticeEvery {
		ctx, cancel := context.WithTimeout(d.alive, noticeEvery)
		defer cancel()
		text, _ := d.store.Documents.Document(ctx, delayPrefix+model) // without one, a status says less
		n.seen, n.seenAt = notice{}, time.Now()
		_ = json.Unmarshal(text, &n.seen)
	}
	if now.Sub(n.seen.At) > noticeLife {
		return relay.Delay{}
	}
	return n.seen.Delay
}
