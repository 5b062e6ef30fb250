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
	// ControlsEvery is how often each process reads the pauses and wakes.
	ControlsEvery = 500 * time.Millisecond
	// controlsTrust is how long after a reading a process may still start mail. Later it may have missed a pause.
	controlsTrust = 2 * time.Second
)

// Pause holds a model's mail back.
type Pause struct {
	At time.Time `json:"at"`
	By string    `json:"by"` // a token's name, or ""
}

// controls is this process's copy of the stored pauses and wakes.
type controls struct {
	heartbeat store.Heartbeat
	// reading keeps an earlier reading from undoing a later one. It is held over I/O.
	reading sync.Mutex

	mu    sync.Mutex        // guards known
	known map[string][]byte // nil until the first reading
}

// SetPause pauses a model or, given nil, resumes it. Once a pause has been set, this process starts no
// more of the model's mail.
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

// ReadControls applies the pauses and wakes that any process has stored so far.
func (d *Dispatcher) ReadControls(ctx context.Context) error {
	controls := &d.controls
	controls.reading.Lock()
	defer controls.reading.Unlock()
	asked := time.Now()
	stored, err := d.store.DocumentsUnder(ctx, controlsPrefix)
	if err != nil {
		return err
	}

	controls.mu.Lock()
	defer controls.mu.Unlock()
	for name, value := range stored {
		server, isWake := strings.CutPrefix(name, wakePrefix)
		if isWake && controls.known != nil && !bytes.Equal(value, controls.known[name]) {
			d.relay.Wake(server)
		}
	}
	controls.known = stored
	for model, p := range d.allPools {
		p.setPause(controls.pauseLocked(model))
	}
	controls.heartbeat.Confirm(asked)
	return nil
}

func (c *controls) pauseLocked(model string) *Pause {
	text, paused := c.known[pausePrefix+model]
	if !paused {
		return nil
	}
	var pause Pause
	_ = json.Unmarshal(text, &pause) // a damaged document still pauses the model
	return &pause
}

// Paused returns a model's pause, or nil. The model need not be in the plan.
func (d *Dispatcher) Paused(model string) *Pause {
	d.controls.mu.Lock()
	defer d.controls.mu.Unlock()
	return d.controls.pauseLocked(model)
}

// addPool creates a model's pool, which starts out paused if the model is.
func (d *Dispatcher) addPool(model *Model) *pool {
	pool := &pool{d: d, name: model.Name, route: d.relay.Route(model.Name), wake: make(chan struct{}, 1)}
	pool.model.Store(model)
	d.controls.mu.Lock()
	defer d.controls.mu.Unlock()
	pool.setPause(d.controls.pauseLocked(model.Name))
	d.pools.Store(model.Name, pool)
	return pool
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

// heardFromStoreLately reports whether this process has lately heard from the store, both
// that it is a member and which models are paused.
func (d *Dispatcher) heardFromStoreLately() bool {
	if d.shared == nil {
		return true
	}
	_, member := d.shared.Term()
	_, informed := d.controls.heartbeat.Term()
	return member && informed
}

// followControls polls a shared store for pauses and wakes until shutdown. It ignores errors, because the sweeper or a
// send reports a failing store.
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
