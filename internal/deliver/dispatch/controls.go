package dispatch

import (
	"bytes"
	"context"
	"crypto/rand"
	"encoding/json"
	"strings"
	"sync"
	"time"

	"github.com/mailpool/mailpool/internal/store"
)

// An operator's pauses and wakes reach every process through documents.
const (
	controlsPrefix = "order/"
	pausePrefix    = "pause/" // then a model; the value is a Pause
	wakePrefix     = "wake/"  // then a server; each new value is another wake
)

const (
	// ControlsEvery is how often each process reads them.
	ControlsEvery = 500 * time.Millisecond
	// controlsTrust is how long a process starts mail on one reading. After that it may have missed a pause.
	controlsTrust = 2 * time.Second
)

// Pause holds a model's mail back.
type Pause struct {
	At time.Time `json:"at"`
	By string    `json:"by"` // a token's name, or ""
}

type controls struct {
	heartbeat store.Heartbeat
	// reading keeps an earlier reading from undoing a later one. It is held over I/O.
	reading sync.Mutex

	mu    sync.Mutex        // guards known
	known map[string][]byte // nil until the first reading
}

// SetPause pauses a model or, with nil, resumes it. Once it returns, this process starts no more of its mail.
func (d *Dispatcher) SetPause(ctx context.Context, model string, pause *Pause) error {
	var text []byte
	if pause != nil {
		text, _ = json.Marshal(pause) // a string and a time cannot fail
	}
	return d.putControl(ctx, pausePrefix+model, text)
}

// Wake has every process try a server again at once.
func (d *Dispatcher) Wake(ctx context.Context, server string) error {
	return d.putControl(ctx, wakePrefix+server, []byte(rand.Text()))
}

func (d *Dispatcher) putControl(ctx context.Context, name string, value []byte) error {
	if err := d.store.PutDocument(ctx, controlsPrefix+name, value); err != nil {
		return err
	}
	return d.ReadControls(ctx)
}

// ReadControls takes up the pauses and wakes that any process has stored so far.
func (d *Dispatcher) ReadControls(ctx context.Context) error {
	c := &d.controls
	c.reading.Lock()
	defer c.reading.Unlock()
	asked := time.Now()
	stored, err := d.store.DocumentsUnder(ctx, controlsPrefix)
	if err != nil {
		return err
	}

	c.mu.Lock()
	defer c.mu.Unlock()
	for name, value := range stored {
		server, isWake := strings.CutPrefix(name, wakePrefix)
		if isWake && c.known != nil && !bytes.Equal(value, c.known[name]) {
			d.relay.Wake(server)
		}
	}
	c.known = stored
	for model, p := range d.allPools {
		p.setPause(c.pauseLocked(model))
	}
	c.heartbeat.Confirm(asked)
	return nil
}

func (c *controls) pauseLocked(model string) *Pause {
	text, paused := c.known[pausePrefix+model]
	if !paused {
		return nil
	}
	var pause Pause
	_ = json.Unmarshal(text, &pause) // a damaged one holds all the same
	return &pause
}

// Paused returns a model's pause, or nil. The model need not be in the plan.
func (d *Dispatcher) Paused(model string) *Pause {
	d.controls.mu.Lock()
	defer d.controls.mu.Unlock()
	return d.controls.pauseLocked(model)
}

// addPool has a new pool start paused, if its model is.
func (d *Dispatcher) addPool(model *Model) *pool {
	p := &pool{d: d, name: model.Name, route: d.relay.Route(model.Name), wake: make(chan struct{}, 1)}
	p.model.Store(model)
	d.controls.mu.Lock()
	defer d.controls.mu.Unlock()
	p.setPause(d.controls.pauseLocked(model.Name))
	d.pools.Store(model.Name, p)
	return p
}

func (p *pool) setPause(pause *Pause) {
	paused := pause != nil
	if p.paused.Swap(paused) == paused {
		return
	}
	if paused {
		p.d.log.Warn("model is paused: it accepts mail, and sends none", "model", p.name)
	} else {
		p.d.log.Info("model is resumed", "model", p.name)
	}
	p.wakeOne()
}

// inTouch reports whether this process has lately heard from the store, both
// that it is a member and which models are paused.
func (d *Dispatcher) inTouch() bool {
	if d.shared == nil {
		return true
	}
	_, member := d.shared.Term()
	_, informed := d.controls.heartbeat.Term()
	return member && informed
}

// followControls is for any process on a shared store. The sweeper, or a send, reports one that fails.
func (d *Dispatcher) followControls() {
	for sleep(d.running, ControlsEvery) {
		_ = d.ReadControls(d.running)
		for _, p := range d.allPools {
			if p.heldBack.Load() && p.mayStart() {
				p.heldBack.Store(false)
				p.wakeOne()
			}
		}
		d.storeRefusals(d.running)
	}
}
