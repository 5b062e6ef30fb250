package config

import (
	"net/url"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/mailpool/mailpool/internal/config/notes"
)

// PrivateFiles returns the absolute paths that no template of a resolved Config
// may read: its own file, those that hold its secrets, its folders of keys, and
// its store's files. They need not exist.
func PrivateFiles(c Config) []string { return notes.Of(&c).Private }

// WithPrivateFilesOf returns c, for use in place of old after a reload. The private files of old stay
// private, since they hold secrets whether or not c still names them.
func WithPrivateFilesOf(c, old Config) Config {
	notes.Of(&c).Private = union(notes.Of(&c).Private, notes.Of(&old).Private)
	return c
}

// secretFiles returns the files that c's keys name as secret.
func secretFiles(c Config) (files []string) {
	configKeys(&c).walk(func(f field) {
		if f.files != nil {
			files = append(files, f.files(c)...)
		}
	})
	return slices.DeleteFunc(files, func(path string) bool { return path == "" })
}

// union returns the strings that are in a or b, sorted and without duplicates.
func union(a, b []string) []string {
	return slices.Compact(slices.Sorted(slices.Values(slices.Concat(a, b))))
}

// storeFiles returns a SQLite database with its companions, or the key and
// password files that a PostgreSQL address names.
func storeFiles(c Config) (files []string) {
	if path, ok := sqlitePath(c.Store); ok {
		path = linkTarget(pathIn(c, path))
		return []string{path, path + "-wal", path + "-shm", path + "-journal", path + ".lock"}
	}
	_, query, _ := strings.Cut(c.Store, "?")
	params, _ := url.ParseQuery(query) // the store reports a bad address
	for _, name := range slices.Concat(params["sslkey"], params["passfile"], params["servicefile"]) {
		path, err := filepath.Abs(name)
		if err == nil {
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
		dir, _ := filepath.Split(path)
		if !filepath.IsAbs(target) {
			target = dir + target // Join would resolve ".." without regard to links
		}
		path = target
	}
	return path
}
