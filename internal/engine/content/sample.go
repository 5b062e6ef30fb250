package content

import (
	"encoding/json"
	"errors"
	"io/fs"
	"path/filepath"

	"github.com/mailpool/mailpool/internal/engine/intake"
)

// samplePath returns the path of a model's sample params, relative to the config's folder.
func samplePath(model string) string { return "params/" + model + ".json" }

// ReadSample returns a model's sample params, or nil if it has none.
func ReadSample(dir, model string) (json.RawMessage, error) {
	text, err := intake.ReadFile(filepath.Join(dir, samplePath(model)), samplePath(model))
	if errors.Is(err, fs.ErrNotExist) {
		return nil, nil
	}
	if err != nil {
		return nil, err
	}
	return intake.ParseParams(text, samplePath(model))
}

func (w *Workspace) sample(usage *modelUsage) (json.RawMessage, error) {
	given := w.samples[usage.Name]
	if given != nil {
		return given, nil
	}
	return ReadSample(w.layer.base.Config.Dir, usage.Name)
}
