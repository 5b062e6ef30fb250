package freemarker

import (
	"errors"
	"fmt"
	"sync"

	"github.com/mailpool/mailpool/freemarker/internal/syntax"
)

// bytesPerStep is how much text can be read or made for one step.
const bytesPerStep = 32

// run is the state of one execution. Its methods report a failure by panicking with a *fault.
type run struct {
	engine   *Engine
	template *Template
	settings
	frame

	// out holds all output. A directive that captures or discards its body's takes it off the end.
	out   []byte
	steps int // left to spend

	data          hash
	main, globals object
	libraries     map[string]*object
	decoded       map[rawKey]value
	returned      value  // by the last <#return>
	recovering    *fault // for .error
	warned        []warning
	// escapesLater is set within <@html_escape>, where Config.EscapeHTML would escape data a second time.
	escapesLater bool
}

// frame is where a run is. What changes it puts it back, and so does catch.
type frame struct {
	unit       unit
	node       syntax.Node
	namespace  *object
	invocation *invocation // of the innermost macro or function
	scope      *scope
	depth      int
}

var runs = sync.Pool{New: func() any { return new(run) }}

func newRun(t *Template) *run {
	r := runs.Get().(*run)
	r.engine, r.template, r.settings, r.steps = t.engine, t, t.engine.defaults, t.engine.config.MaxSteps
	r.setLocale(t.locale)
	r.unit, r.namespace, r.main.isNamespace = t.main, &r.main, true
	return r
}

func (r *run) release() {
	if cap(r.out) <= 1<<20 {
		*r = run{out: r.out[:0]}
		runs.Put(r)
	}
}

func (r *run) start(data any) {
	switch model := r.wrap(data, nowhere).(type) {
	case nil:
		r.data = nothing{}
	case hash:
		r.data = model
	default:
		r.fail(nowhere, "the data must be a map, a struct or a JSON object, not %s", describe(model))
	}
	if r.engine.prelude.File != nil {
		r.execFile(r.engine.prelude)
	}
	r.execFile(r.template.main)
}

// nowhere is the place of a fault that is not in the source.
var nowhere syntax.Place = syntax.Span{}

func (r *run) fail(at syntax.Place, format string, args ...any) {
	r.check(at, fmt.Errorf(format, args...))
}

func (r *run) check(at syntax.Place, err error) {
	if err != nil {
		panic(newFault(r.unit.File, at.Where(), err))
	}
}

// catch calls f. If that fails, it undoes f's output and returns the fault.
func (r *run) catch(f func()) (caught *fault) {
	frame, mark := r.frame, len(r.out)
	defer func() {
		switch p := recover().(type) {
		case nil:
		case *fault:
			r.frame, r.out, caught = frame, r.out[:mark], p
		default:
			panic(p)
		}
	}()
	f()
	return nil
}

// attempt is catch for a template's own use, from which a limit cannot be escaped.
func (r *run) attempt(f func()) *fault {
	caught := r.catch(f)
	if caught != nil {
		if errors.Is(caught.err, ErrLimit) {
			panic(caught)
		}
		r.spend(50) // unwinding is slow
	}
	return caught
}

func (r *run) exceed(format string, limit int) {
	at := nowhere
	if r.node != nil {
		at = r.node
	}
	r.fail(at, "%w: "+format, ErrLimit, limit)
}

func (r *run) spend(steps int) {
	r.steps -= steps
	if r.steps < 0 {
		r.outOfSteps()
	}
}

// spendEach spends some steps for each of count things, of which there may be too many to multiply.
func (r *run) spendEach(count, steps int) {
	if count > r.steps/steps {
		r.outOfSteps()
	}
	r.spend(count * steps)
}

func (r *run) outOfSteps() {
	r.exceed("the template takes more than %d steps", r.engine.config.MaxSteps)
}

// reserve accounts for a string of the given size, before it is made if it can be much longer than its inputs.
func (r *run) reserve(size int) {
	r.fits(size)
	r.spend(size / bytesPerStep)
}

func (r *run) fits(size int) {
	if size > r.engine.config.MaxOutput {
		r.exceed("the output or a string is longer than %d bytes", r.engine.config.MaxOutput)
	}
}

// descend counts a level of calls or includes. The caller restores the frame.
func (r *run) descend() {
	r.depth++
	if r.depth > r.engine.config.MaxDepth {
		r.exceed("calls and includes are nested more than %d deep", r.engine.config.MaxDepth)
	}
}
