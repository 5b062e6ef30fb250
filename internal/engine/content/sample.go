package content

import (
	"encoding/json"
	"errors"
	"io/fs"
	"path/filepath"

	"github.com/mailpool/mailpool/internal/engine/intake"
)

// samplePath is where a model's sample params lie, from the config's folder.
func samplePath(model string) string { return "params/" + model + ".json" }

// ReadSample returns nil if the model has no sample.
func ReadSample(dir, model string) (json.RawMessage, error) {
	text, err := intake.ReadFile(filepath.Join(dir, samplePath(model)), samplePath(model))
	if errors.Is(err, fs.ErrNotExist) {
		return nil, nil
	} else if err != nil {
		return nil, err
	}
	return intake.ParseParams(text, samplePath(model))
}

func (w *Workspace) sample(u *usage) (json.RawMessage, error) {
	if given := w.samples[u.Name]; given != nil {
		return given, nil
	}
	return ReadSample(w.layer.base.Config.Dir, u.Name)
}
