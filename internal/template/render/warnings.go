package render

import (
	"log/slog"
	"slices"
	"sync"
)

// maxWarnings bounds a version's warnings, since sends can add new ones, each in a locale of its own.
const maxWarnings = 100

// warnings are the likely mistakes that a version has met, each once.
type warnings struct {
	shared *warnings // if set, warnings are added there instead

	mu     sync.Mutex // guards the rest
	texts  []string
	logger *slog.Logger // nil while the version loads, since the loader asks for those warnings itself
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
