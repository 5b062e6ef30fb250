package config

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
)

const (
	// systemConfigDir is where the config of a system's service lies.
	systemConfigDir = "/etc/mailpool"
	// systemStateDir is where that service may write.
	systemStateDir = "/var/lib/mailpool"
)

// DefaultStoreFile returns the SQLite file that the commands use for the config
// at an absolute path, if that has no store. No variable moves it, so that every
// process with one config finds the same mail and the same suppressions.
func DefaultStoreFile(configPath string) string {
	dir := filepath.Dir(configPath)
	name := filepath.Base(configPath)
	if isSameFolder(dir, systemConfigDir) {
		dir = systemStateDir
	}
	return filepath.Join(dir, strings.TrimSuffix(name, filepath.Ext(name))+".db")
}

// isSameFolder reports whether two paths name one folder, even through a link. A process that starts in a linked
// folder knows it only by its target's path.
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

// NeedsStore reports whether a model relies on something that a restart must not forget.
func NeedsStore(m Model) bool { return Suppresses(m) || m.Keep > 0 }

// CheckStoreIsChosen fails for a config that would forget at a restart what its models rely on.
func CheckStoreIsChosen(c Config) error {
	for _, m := range c.Models {
		switch {
		case m.Keep > 0 && !Durable(c):
			return fmt.Errorf("store: model %q has keep, which needs a durable store: "+
				"set store to sqlite:PATH or postgres://…", m.Name)
		case Suppresses(m) && c.Store == "":
			return fmt.Errorf(
				"store: model %q has list or suppress, and without a store a restart forgets who has left: "+
					"set store to sqlite:PATH or postgres://…, or to memory if that is what you want",
				m.Name,
			)
		}
	}
	return nil
}
