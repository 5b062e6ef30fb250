package render

import (
	"io/fs"
	"maps"
	"path"
	"slices"
	"strings"
	"sync"
)

// fileCache holds a tree's files as they were when first read or last accepted. Versions are compiled from it,
// so none of them sees a half-saved file.
type fileCache struct {
	tree *tree
	// loading is set only while the model is first loaded, when no other goroutine knows the cache.
	loading *Scan

	mu    sync.Mutex // guards files and listings
	files map[string]string
	// listings hold the names of the files that exist in each group. Remembering those, rather than the names
	// that were missed, keeps strange locales from filling memory.
	listings map[fileGroup][]string
}

// fileGroup is the files of one folder that have one extension. Only groups that a template has looked at are
// watched, so a database or a log that shares the folder is never opened.
type fileGroup struct{ dir, ext string }

func groupOf(name string) fileGroup { return fileGroup{path.Dir(name), path.Ext(name)} }

// maxWatchedGroups bounds the groups that are watched, since a param can name an include in any folder.
const maxWatchedGroups = 256

func newFileCache(t *tree) *fileCache {
	return &fileCache{tree: t, files: map[string]string{}, listings: map[fileGroup][]string{}}
}

// read returns a file's bytes, not yet decoded.
func (c *fileCache) read(name string) (string, error) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if raw, ok := c.files[name]; ok {
		return raw, nil
	}
	// Whether letter case matters is for the file system to say.
	sameName := func(listed string) bool { return strings.EqualFold(listed, name) }
	names, err := c.listLocked(groupOf(name))
	if err == nil && !slices.ContainsFunc(names, sameName) {
		return "", fs.ErrNotExist
	}
	file := c.scan().read(c.tree, name)
	if file.err == nil {
		c.files[name] = file.raw
	}
	return file.raw, file.err
}

// scan returns the Scan that models share while they load, or else a fresh one.
func (c *fileCache) scan() *Scan {
	if c.loading != nil {
		return c.loading
	}
	return NewScan(nil)
}

// startingWith returns the names in a group that have a prefix, or none if its folder cannot be listed.
func (c *fileCache) startingWith(group fileGroup, prefix string) []string {
	c.mu.Lock()
	defer c.mu.Unlock()
	names, _ := c.listLocked(group)
	first, _ := slices.BinarySearch(names, prefix)
	end := first
	for end < len(names) && strings.HasPrefix(names[end], prefix) {
		end++
	}
	return slices.Clone(names[first:end])
}

func (c *fileCache) listLocked(group fileGroup) ([]string, error) {
	if names, ok := c.listings[group]; ok {
		return names, nil
	}
	names, err := c.scan().listRoot(c.tree, group)
	if err == nil {
		names, err = c.tree.withOutside(group, names)
	}
	if err == nil && len(c.listings) < maxWatchedGroups {
		c.listings[group] = names
	}
	return names, err
}

// changes reads the tree again, and returns the files that differ or are new.
func (c *fileCache) changes(scan *Scan) map[string]readResult {
	c.mu.Lock()
	files := maps.Clone(c.files)
	listings := maps.Clone(c.listings)
	c.mu.Unlock()

	changed := map[string]readResult{}
	for name, old := range files {
		now := scan.read(c.tree, name)
		if now != (readResult{raw: old}) {
			changed[name] = now
		}
	}
	for group, known := range listings {
		names := scan.list(c.tree, group)
		if slices.Equal(names, known) {
			continue
		}
		for _, name := range names {
			if _, found := slices.BinarySearch(known, name); !found {
				changed[name] = scan.read(c.tree, name)
			}
		}
	}
	return changed
}

// accept takes in an edited or new file. One that no template has read, such
// as another model's, is only listed.
func (c *fileCache) accept(name, raw string, used bool) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if _, known := c.files[name]; known || used {
		c.files[name] = raw
	}
	group := groupOf(name)
	if names, ok := c.listings[group]; ok {
		c.listings[group] = withName(names, name)
	}
}
