package dispatch

import (
	"context"
	"crypto/rand"
	"encoding/json"
	"errors"
	"fmt"
	"strings"
	"sync"
	"time"
)

// An operator's orders reach every process through documents.
const (
	ordersPrefix = "order/"
	pausePrefix  = "pause/" // then a model; the value is a Pause
	wakePrefix   = "wake/"  // then a server; each new value is an order

)

// OrdersEvery is how often each process reads them.
const OrdersEvery = 500 * time.Millisecond

// OldNodeWarning is for as long as [store.Shared.HasOldNode].
const OldNodeWarning = "a process of an older mailpool is delivering from this store, and obeys no pause, sandbox or suppression; stop or upgrade it"

// Pause is an order to send none of a model's mail.
type Pause struct {
	At time.Time `json:"at"`
	By string    `json:"by"` // a token's name, or ""
}

type orders struct {
	mu    sync.Mutex        // keeps an earlier reading from undoing a later one
	known map[string][]byte // nil until the first reading
}

// SetPause pauses a model or, with nil, resumes it. Once it returns, this process starts no more of its mail.
func (d *Dispatcher) SetPause(ctx context.Context, model string, pause *Pause) error {
	var text []byte
	if pause != nil {
		text, _ = json.Marshal(pause) // a string and a time cannot fail
	}
	switch {
	case d.store.Documents != nil:
		return d.order(ctx, pausePrefix+model, text)
	case d.Durable():
		return fmt.Errorf("%w: this store cannot keep a pause", errors.ErrUnsupported)
	}
	d.pool(model).setPause(pause)
	return nil
}

// Wake has every process try a server again at once.
func (d *Dispatcher) Wake(ctx context.Context, server string) error {
	if d.store.Documents != nil {
		return d.order(ctx, wakePrefix+server, []byte(rand.Text()))
	}
	d.relay.Wake(server)
	return nil
}

func (d *Dispatcher) order(ctx context.Context, name string, value []byte) error {
	if err := d.store.Documents.PutDocument(ctx, ordersPrefix+name, value); err != nil {
		return err
	}
	return d.ReadOrders(ctx)
}

// ReadOrders obeys what any process has ordered so far.
func (d *Dispatcher) ReadOrders(ctx context.Context) error {
	if d.store.Documents == nil {
		return nil
	}
	d.orders.mu.Lock()
	defer d.orders.mu.Unlock()
	given, err := d.store.Documents.DocumentsUnder(ctx, ordersPrefix)
	if err != nil {
		return err
	}
	for name, value := range given {
		if server, ok := strings.CutPrefix(name, wakePrefix); ok && d.orders.known != nil && string(value) != string(d.orders.known[name]) {
			d.relay.Wake(server)
		}
	}
	d.orders.known = given
	for model, p := range d.pools.Range {
		p.(*pool).setPause(d.orders.pauseLocked(model.(string)))
	}
	return nil
}

func (o *orders) pauseLocked(model string) *Pause {
	text, paused := o.known[pausePrefix+model]
	if !paused {
		return nil
	}
	var pause Pause
	_ = json.Unmarshal(text, &pause) // a damaged one holds all the same
	return &pause
}

// addPool has a new pool start as the last orders say.
func (d *Dispatcher) addPool(model string, p *pool) {
	d.orders.mu.Lock()
	defer d.orders.mu.Unlock()
	p.setPause(d.orders.pauseLocked(model))
	d.pools.Store(model, p)
}

func (p *pool) setPause(pause *Pause) {
	switch was := p.pause.Swap(pause); {
	case was == nil && pause != nil:
		p.d.log.Warn("model is paused: it accepts mail, and sends none", "model", p.model.Load().Name)
		p.nudge()
	case was != nil && pause == nil:
		p.d.log.Info("model is resumed", "model", p.model.Load().Name)
		p.nudge()
	}
}

func (p *pool) paused() bool { return p.pause.Load() != nil }

// Has reports whether a model has a pool here, as one that a reload has removed does.
func (d *Dispatcher) Has(model string) bool { return d.pool(model) != nil }

// Paused returns a model's pause, or nil.
func (d *Dispatcher) Paused(model string) *Pause {
	if p := d.pool(model); p != nil {
		return p.pause.Load()
	}
	return nil
}

// HasOldNode reports whether [OldNodeWarning] applies.
func (d *Dispatcher) HasOldNode() bool { return d.store.Shared != nil && d.store.Shared.HasOldNode() }

// keepInTouch is for any process on a shared store. The sweeper, or a send, reports one that fails.
func (d *Dispatcher) keepInTouch() {
	for warned := false; ; {
		old := d.HasOldNode()
		if old && !warned {
			d.log.Warn(OldNodeWarning)
		}
		if warned = old; !sleep(d.running, OrdersEvery) {
			return
		}
		_ = d.ReadOrders(d.running)
		d.storeRefusals(d.running)
	}
}
