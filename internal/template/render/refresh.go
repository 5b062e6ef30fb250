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

// An edit is a file that differs from the fileCache's copy.
type edit struct {
	readResult
	calls   int   // how many calls of Refresh in a row have seen these bytes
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

// Refresh compiles saved edits and puts them in use. A file that is still changing, empty, gone or broken
// leaves its last good text in use, and is logged once. settling is true while a file is still changing, and
// the next call is then due in 300ms.
func (r *Renderer) Refresh(scan *Scan) (changed, settling bool) {
	r.mu.Lock()
	defer r.mu.Unlock()
	before := r.current.Load()
	r.observeLocked(scan)

	saved := map[string]string{}
	for name, pending := range r.edits {
		switch {
		case pending.calls < settleCalls:
			settling = true
		case pending.fault() != nil:
			if r.current.Load().files.uses(name) {
				r.refuseLocked(name, pending.fault())
			}
		default:
			saved[name] = pending.raw
			r.retry = r.retry || pending.refusal == nil
		}
	}
	if len(saved) > 0 && r.retry {
		r.retry = false
		r.applyAllLocked(saved)
	}
	return r.current.Load() != before, settling
}

// applyAllLocked tries the saved files together, since they may need each other. If that fails it tries each by
// itself, so that a broken one does not hold back the rest.
func (r *Renderer) applyAllLocked(saved map[string]string) {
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
func (r *Renderer) observeLocked(scan *Scan) {
	changes := r.cache.changes(scan)
	for name := range r.edits {
		if _, ok := changes[name]; !ok {
			delete(r.edits, name)
		}
	}
	for name, now := range changes {
		e := r.edits[name]
		if e == nil || e.raw != now.raw || (e.err == nil) != (now.err == nil) {
			e = &edit{readResult: now}
			r.edits[name] = e
		}
		e.calls = min(e.calls+1, settleCalls)
	}
}

// applyLocked compiles a version with the saved files, and puts it in use unless that fails.
func (r *Renderer) applyLocked(saved map[string]string) error {
	old := r.current.Load()
	next, err := old.revise(old.subject, saved)
	if err != nil {
		return err
	}
	for name, raw := range saved {
		used := next.files.uses(name)
		r.cache.accept(name, raw, used)
		delete(r.edits, name)
		if used {
			r.logger.Info("template reloaded", "file", name)
		}
	}
	r.current.Store(next)
	r.retry = true
	return nil
}

// refuseLocked records why an edit is not in use, and logs that the first time.
func (r *Renderer) refuseLocked(name string, err error) {
	e := r.edits[name]
	if e.refusal == nil {
		e.refusal = err
		r.logger.Error("template not reloaded; the last good one stays in use", "file", name, "error", err)
	}
}

// refusedEdits says which saved files are not in use, and why.
func (r *Renderer) refusedEdits() []string {
	if r.base != nil {
		return r.base.refusedEdits()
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
