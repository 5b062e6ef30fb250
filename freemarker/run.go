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

	// out holds all the output so far. A directive that captures or discards the output of its body cuts that
	// off the end again.
	out   []byte
	steps int // left to spend

	data          hash
	main, globals object
	libraries     map[string]*object
	decoded       map[rawKey]value
	returned      value  // by the last <#return>
	recovering    *fault // the fault that the running <#recover> handles, for .error
	warned        []warning
	// escapesLater is set within <@html_escape>, where Config.EscapeHTML would escape data a second time.
	escapesLater bool
}

// frame is the position of a run. Code that changes the frame restores it afterwards, and catch restores it
// after a fault.
type frame struct {
	file       namedFile
	node       syntax.Node
	namespace  *object
	invocation *invocation // of the innermost macro or function
	scope      *scope
	depth      int
}

// maxPooledOutput keeps one huge output from pinning its buffer in the pool.
const maxPooledOutput = 1 << 20

var runs = sync.Pool{New: func() any { return new(run) }}

func newRun(t *Template) *run {
	r := runs.Get().(*run)
	r.engine = t.engine
	r.template = t
	r.settings = t.engine.defaults
	r.steps = t.engine.config.MaxSteps
	r.setLocale(t.locale)
	r.file = t.main
	r.namespace = &r.main
	r.main.isNamespace = true
	return r
}

// release returns the run to the pool, unless its output buffer has grown too large to keep.
func (r *run) release() {
	if cap(r.out) <= maxPooledOutput {
		*r = run{out: r.out[:0]}
		runs.Put(r)
	}
}

func (r *run) start(data any) {
	switch model := r.wrap(data, nowhere).(type) {
	case nil:
		r.data = emptyValue{}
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

// fail stops the run with a fault at a place in the current file.
func (r *run) fail(at syntax.Place, format string, args ...any) {
	r.check(at, fmt.Errorf(format, args...))
}

// check stops the run with a fault at a place in the current file, unless err is nil.
func (r *run) check(at syntax.Place, err error) {
	if err != nil {
		panic(newFault(r.file.File, at.Where(), err))
	}
}

// catch calls f. If that fails, it undoes f's output and returns the fault.
func (r *run) catch(f func()) (caught *fault) {
	frame := r.frame
	mark := len(r.out)
	defer func() {
		switch p := recover().(type) {
		case nil:
		case *fault:
			r.frame = frame
			r.out = r.out[:mark]
			caught = p
		default:
			panic(p)
		}
	}()
	f()
	return nil
}

// attempt is catch for a template's own error handling. It does not catch ErrLimit, so no template escapes a limit.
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

// failLimit stops the run with an ErrLimit, at the node that is running.
func (r *run) failLimit(format string, limit int) {
	at := nowhere
	if r.node != nil {
		at = r.node
	}
	r.fail(at, "%w: "+format, ErrLimit, limit)
}

// spend takes steps from the run's budget, and fails when that is used up.
func (r *run) spend(steps int) {
	r.steps -= steps
	if r.steps < 0 {
		r.outOfSteps()
	}
}

// spendEach spends some steps for each of count items. It checks first, since the product could overflow.
func (r *run) spendEach(count, steps int) {
	if count > r.steps/steps {
		r.outOfSteps()
	}
	r.spend(count * steps)
}

func (r *run) outOfSteps() {
	r.failLimit("the template takes more than %d steps", r.engine.config.MaxSteps)
}

// reserve charges a string of the given size against the limits on size and steps. If the string can be much
// longer than its inputs, call reserve before making it.
func (r *run) reserve(size int) {
	r.checkSize(size)
	r.spend(size / bytesPerStep)
}

// checkSize fails if a string or the output would be longer than Config.MaxOutput.
func (r *run) checkSize(size int) {
	if size > r.engine.config.MaxOutput {
		r.failLimit("the output or a string is longer than %d bytes", r.engine.config.MaxOutput)
	}
}

// descend counts a level of calls or includes. The caller restores the frame.
func (r *run) descend() {
	r.depth++
	if r.depth > r.engine.config.MaxDepth {
		r.failLimit("calls and includes are nested more than %d deep", r.engine.config.MaxDepth)
	}
}
