package main

import (
	"encoding/json"
	"errors"
	"io/fs"
	"path/filepath"
)

// readSample reads params/MODEL.json, which check renders and previews start from. It returns nil if there is none.
func readSample(dir, model string) (json.RawMessage, error) {
	params, err := readParams(filepath.Join(dir, "params", model+".json"), nil)
	if errors.Is(err, fs.ErrNotExist) {
		return nil, nil
	}
	return params, err
}

func readSamples(dir string, models []string) map[string]json.RawMessage {
	samples := map[string]json.RawMessage{}
	for _, model := range models {
		if params, _ := readSample(dir, model); params != nil { // check tells of a broken one
			samples[model] = params
		}
	}
	return samples
}
