package config

import (
	"net/url"
	"os"
	"path/filepath"
	"slices"
	"strings"
)

// PrivateFiles returns the absolute paths that no template of a resolved Config
// may read: its own file, those that hold its secrets, and its store's. They
// need not exist.
func PrivateFiles(c Config) []string { return c.private }

// Succeeding returns c as the successor of old, whose files stay private: they
// hold their secrets whether or not c names them.
func Succeeding(c, old Config) Config {
	c.private = union(c.private, old.private)
	return c
}

// secretFiles returns the files that c's keys name as secret.
func (c *Config) secretFiles() (files []string) {
	c.keys().walk(func(f field) {
		if f.files != nil {
			files = append(files, f.files(*c)...)
		}
	})
	return slices.DeleteFunc(files, func(path string) bool { return path == "" })
}

func union(a, b []string) []string {
	return slices.Compact(slices.Sorted(slices.Values(slices.Concat(a, b))))
}

// storeFiles returns a SQLite database with its companions, or the key and
// password files that a PostgreSQL address names.
func (c Config) storeFiles() (files []string) {
	if path, ok := sqlitePath(c.Store); ok {
		path = linkTarget(c.path(path))
		return []string{path, path + "-wal", path + "-shm", path + "-journal", path + ".lock"}
	}
	_, query, _ := strings.Cut(c.Store, "?")
	params, _ := url.ParseQuery(query) // the store reports a bad address
	for _, name := range slices.Concat(params["sslkey"], params["passfile"], params["servicefile"]) {
		if path, err := filepath.Abs(name); err == nil {
			files = append(files, path)
		}
	}
	return files
}

// linkTarget follows symbolic links, even to a file that has yet to be made.
// SQLite keeps a database's companions beside the target.
func linkTarget(path string) string {
	const maxLinks = 40
	for range maxLinks {
		target, err := os.Readlink(path)
		if err != nil {
			break
		}
		if dir, _ := filepath.Split(path); !filepath.IsAbs(target) {
			target = dir + target // Join would resolve ".." without regard to links
		}
		path = target
	}
	return path
}
