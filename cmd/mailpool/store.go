package main

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"

	"github.com/mailpool/mailpool/internal/config"
	"github.com/mailpool/mailpool/internal/engine"
)

// storeUse says when a command uses the default store, for a config that names none.
// At other times it works in memory.
type storeUse int

const (
	// ifItExists is for a command that sends nothing, and so never creates the store.
	ifItExists storeUse = iota
	// ifNeeded is for a command that sends mail or changes the queue. It creates the store if a model needs one.
	ifNeeded
	// always is for "serve".
	always
)

// loadConfig returns the config with its defaults filled in.
func (a *app) loadConfig(use storeUse) (config.Config, error) {
	path, err := a.configPath()
	if err != nil {
		return config.Config{}, err
	}
	cfg, err := config.Load(path)
	if err != nil {
		return cfg, err
	}
	resolved, err := config.Resolve(cfg)
	if err != nil || cfg.Store != "" {
		return resolved, err
	}

	a.defaultStore = config.DefaultStoreFile(filepath.Join(cfg.Dir, filepath.Base(path)))
	needed := use == always || (use == ifNeeded && slices.ContainsFunc(resolved.Models, config.NeedsStore))
	if needed || !a.defaultStoreIsMissing() {
		cfg.Store = "sqlite:" + a.defaultStore
	}
	return config.Resolve(cfg)
}

// defaultStoreIsMissing reports whether the config has no store, and the default one has yet to be created.
// A file that this user may not even look at counts as existing, since a memory store would ignore its suppressions.
func (a *app) defaultStoreIsMissing() bool {
	if a.defaultStore == "" {
		return false
	}
	_, err := os.Lstat(a.defaultStore)
	return errors.Is(err, fs.ErrNotExist)
}

// needsDurableStore is the error for something that cannot be done in memory.
func (a *app) needsDurableStore(what string) error {
	if a.defaultStore != "" {
		return fmt.Errorf(`%s needs a durable store, and there is none yet: "mailpool serve" creates %s, `+
			"or you can set store in the config", what, a.defaultStore)
	}
	return fmt.Errorf("%s needs a durable store, and the config's is memory: "+
		"set store to sqlite:PATH or postgres://…", what)
}

// explainStore names the key to set, if an error is about the default store.
func (a *app) explainStore(err error) error {
	if _, opening := errors.AsType[*engine.OpenError](err); opening && a.defaultStore != "" {
		return fmt.Errorf("%w (that is the default: set store in the config to use another)", err)
	}
	return err
}
