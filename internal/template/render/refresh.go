package render

import (
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"
)

// settleCalls is how many calls of Refresh in a row must see the same bytes
// before a file counts as saved. At 300ms a call, a writer may pause for 600ms.
const settleCalls = 3

// An edit is a file that differs from the library's copy.
type edit struct {
	sighting
	calls   int   // how many in a row have seen it so
	refusal error // why it is not in use, once that has been logged
}

var errEmpty = errors.New("the file is empty")

// fault says why the file cannot be a finished save, without parsing it.
func (e *edit) fault() error {
	text := e.raw
	for _, mark := range byteOrderMarks {
		text = strings.TrimPrefix(text, mark)
	}
	if e.err == nil && strings.TrimSpace(text) == "" {
		return errEmpty
	}
	return e.err
}

// Refresh takes up saved edits. A file that is still changing, empty, gone or
// broken leaves its last good text in use, and is logged once. While one is
// settling, the next call is due in 300ms.
func (r *Renderer) Refresh(survey *Survey) (changed, settling bool) {
	r.mu.Lock()
	defer r.mu.Unlock()
	before := r.current.Load()
	r.observeLocked(survey)

	saved := map[string]string{}
	for name, e := range r.edits {
		switch {
		case e.calls < settleCalls:
			settling = true
		case e.fault() != nil:
			if r.current.Load().files.uses(name) {
				r.refuseLocked(name, e.fault())
			}
		default:
			saved[name] = e.raw
			r.retry = r.retry || e.refusal == nil
		}
	}
	if len(saved) > 0 && r.retry {
		r.retry = false
		r.takeUpLocked(saved)
	}
	return r.current.Load() != before, settling
}

// takeUpLocked tries the files together, since they may need each other.
// Failing that, a broken one must not hold back the rest.
func (r *Renderer) takeUpLocked(saved map[string]string) {
	if len(saved) > 1 && r.applyLocked(saved) == nil {
		return
	}
	for _, name := range slices.Sorted(maps.Keys(saved)) {
		if err := r.applyLocked(map[string]string{name: saved[name]}); err != nil {
			r.refuseLocked(name, err)
		}
	}
}

// observeLocked brings r.edits up to date with the files.
func (r *Renderer) observeLocked(survey *Survey) {
	changes := r.library.changes(survey)
	for name := range r.edits {
		if _, ok := changes[name]; !ok {
			delete(r.edits, name)
		}
	}
	for name, now := range changes {
		e := r.edits[name]
		if e == nil || e.raw != now.raw || (e.err == nil) != (now.err == nil) {
			e = &edit{sighting: now}
			r.edits[name] = e
		}
		e.calls = min(e.calls+1, settleCalls)
	}
}

// applyLocked publishes a version with the saved files, if it is sound.
func (r *Renderer) applyLocked(saved map[string]string) error {
	old := r.current.Load()
	next, err := old.revise(old.subject, saved)
	if err != nil {
		return err
	}
	for name, raw := range saved {
		used := next.files.uses(name)
		r.library.accept(name, raw, used)
		delete(r.edits, name)
		if used {
			r.logger.Info("template reloaded", "file", name)
		}
	}
	r.current.Store(next)
	r.retry = true
	return nil
}

func (r *Renderer) refuseLocked(name string, err error) {
	if e := r.edits[name]; e.refusal == nil {
		e.refusal = err
		r.logger.Error("template not reloaded; the last good one stays in use", "file", name, "error", err)
	}
}

// refusedEdits says which saved files are not in use, and why.
func (r *Renderer) refusedEdits() []string {
	if r.under != nil {
		return r.under.refusedEdits()
	}
	r.mu.Lock()
	defer r.mu.Unlock()
	var warnings []string
	for _, name := range slices.Sorted(maps.Keys(r.edits)) {
		if err := r.edits[name].refusal; err != nil {
			warnings = append(warnings, fmt.Sprintf("the edit to %s is not in use: %v", name, err))
		}
	}
	return warnings
}
