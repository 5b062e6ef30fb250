package render

import (
	"fmt"
	"sync"
	"time"

	"github.com/mailpool/mailpool/freemarker"
	"github.com/mailpool/mailpool/internal/store"
)

// The limits on one execution of a template, in either language.
const (
	maxOutput = 10 << 20
	maxDepth  = 200
	maxSteps  = 10_000_000
	// A step of a Go template may be a call that takes long, so one from the dashboard is timed too.
	maxTime = 5 * time.Second
)

var (
	errOutputLimit = fmt.Errorf("%w: more than %d MB of output", freemarker.ErrLimit, maxOutput>>20)
	errDepthLimit  = fmt.Errorf("%w: templates nested more than %d deep", freemarker.ErrLimit, maxDepth)
	errTimeLimit   = fmt.Errorf("%w: more than %v", freemarker.ErrLimit, maxTime)
	errStepLimit   = fmt.Errorf("%w: more than %d steps", freemarker.ErrLimit, maxSteps)
)

// maxPooledOutput keeps one huge mail from pinning its buffer.
const maxPooledOutput = 256 << 10

// A run is the rendering of one message: its params, and the output so far.
type run struct {
	params any
	plain  any // params as a Go template reads them, once one has
	output []byte
	files  []store.Attachment // those that the mail shows
	// onlyFrame is set for a Markdown mail with nothing inside its frame.
	onlyFrame bool
	// nullFields is the setting with which plain was made.
	nullFields bool
	// Only Go templates count these. FreeMarker keeps its own.
	steps, depth int
	timed        bool
	deadline     time.Time
}

var runs = sync.Pool{New: func() any { return new(run) }}

func startRun(params any) *run {
	r := runs.Get().(*run)
	r.params = params
	return r
}

func (r *run) finish() {
	r.params = nil
	r.plain = nil
	r.files = nil
	r.onlyFrame = false
	if cap(r.output) <= maxPooledOutput {
		runs.Put(r)
	}
}

func (r *run) setParam(name string, value any) {
	r.params = unpack(WithParam(r.params, name, value))
	r.plain = nil
}

// execute returns what t writes. A nil template writes nothing.
func (r *run) execute(compiled template) (_ string, err error) {
	if compiled == nil {
		return "", nil
	}
	defer catch(&err)
	r.output = r.output[:0]
	r.steps = 0
	r.depth = 0
	r.deadline = time.Time{}
	if err := compiled.execute(r); err != nil {
		return "", err
	}
	return string(r.output), nil
}

// Write adds to the output. An empty write is one of the marks that instrument puts in a Go template.
func (r *run) Write(p []byte) (int, error) {
	if len(p) == 0 {
		return 0, r.countStep(p)
	}
	if len(r.output)+len(p) > maxOutput {
		return 0, errOutputLimit
	}
	r.output = append(r.output, p...)
	return len(p), nil
}
