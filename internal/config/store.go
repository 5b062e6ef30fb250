package config

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
)

// systemConfigs is where a service's config lies on a machine, and systemState where that service may write.
const systemConfigs, systemState = "/etc/mailpool", "/var/lib/mailpool"

// DefaultStoreFile returns the SQLite file that the commands use for the config
// at an absolute path, if that has no store. No variable moves it, so that every
// process with one config finds the same mail and the same suppressions.
func DefaultStoreFile(configPath string) string {
	dir, name := filepath.Dir(configPath), filepath.Base(configPath)
	if isSameFolder(dir, systemConfigs) {
		dir = systemState
	}
	return filepath.Join(dir, strings.TrimSuffix(name, filepath.Ext(name))+".db")
}

// isSameFolder sees through links. A process that starts in a linked folder knows it only by its target's path.
func isSameFolder(a, b string) bool {
	if filepath.ToSlash(a) == filepath.ToSlash(b) {
		return true
	}
	infoA, errA := os.Stat(a)
	infoB, errB := os.Stat(b)
	return errA == nil && errB == nil && os.SameFile(infoA, infoB)
}

// Durable reports whether c's store keeps mail when the process ends.
func Durable(c Config) bool { return c.Store != "" && !strings.EqualFold(c.Store, StoreMemory) }

// CheckStoreIsChosen fails for a config that has no store, and a model that obeys
// suppressions. In memory, a restart would forget who has asked not to be mailed.
func CheckStoreIsChosen(c Config) error {
	at := slices.IndexFunc(c.Models, Suppresses)
	if c.Store != "" || at < 0 {
		return nil
	}
	return fmt.Errorf("store: model %q has list or suppress, and without a store a restart forgets who has left: "+
		"set store to sqlite:PATH or postgres://…, or to memory if that is what you want", c.Models[at].Name)
}
