package render

import (
	"log/slog"
	"slices"
	"sync"
)

// maxWarnings bounds those that sends can add, each in a locale of its own.
const maxWarnings = 100

// warnings are the likely mistakes that a version has met, each once.
type warnings struct {
	shared *warnings // if set, it takes them instead

	mu     sync.Mutex // guards the rest
	texts  []string
	logger *slog.Logger // nil until the version has loaded, since whoever loads it asks
}

func (w *warnings) add(text string) {
	if w.shared != nil {
		w.shared.add(text)
		return
	}
	w.mu.Lock()
	defer w.mu.Unlock()
	if len(w.texts) < maxWarnings && !slices.Contains(w.texts, text) {
		w.texts = append(w.texts, text)
		if w.logger != nil {
			w.logger.Warn("likely mistake in a template", "warning", text)
		}
	}
}

func (w *warnings) list() []string {
	w.mu.Lock()
	defer w.mu.Unlock()
	return slices.Clone(w.texts)
}
