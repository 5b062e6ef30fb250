package render

import (
	"io/fs"
	"maps"
	"path"
	"slices"
	"strings"
	"sync"
)

// A library remembers a tree's files as they were when first read or last
// accepted. Versions are compiled from it, so none sees a half-saved file.
type library struct {
	tree *tree
	// loading is set only while the model is first loaded, when no other goroutine knows the library.
	loading *Survey

	mu    sync.Mutex // guards files and shelves
	files map[string]string
	// shelves hold the names that exist. Remembering those, rather than the
	// names that were missed, keeps strange locales from filling memory.
	shelves map[shelf][]string
}

// A shelf is the files of one folder that have one extension. Only shelves
// that a template has looked at are watched, so a database or a log that
// shares the folder is never opened.
type shelf struct{ dir, ext string }

func shelfOf(name string) shelf { return shelf{path.Dir(name), path.Ext(name)} }

// maxShelves bounds what includes that are named by params can make us watch.
const maxShelves = 256

func newLibrary(t *tree) *library {
	return &library{tree: t, files: map[string]string{}, shelves: map[shelf][]string{}}
}

// read returns a file's bytes, not yet decoded.
func (l *library) read(name string) (string, error) {
	l.mu.Lock()
	defer l.mu.Unlock()
	if raw, ok := l.files[name]; ok {
		return raw, nil
	}
	// Whether letter case matters is for the file system to say.
	sameName := func(listed string) bool { return strings.EqualFold(listed, name) }
	if names, err := l.listLocked(shelfOf(name)); err == nil && !slices.ContainsFunc(names, sameName) {
		return "", fs.ErrNotExist
	}
	file := l.survey().read(l.tree, name)
	if file.err == nil {
		l.files[name] = file.raw
	}
	return file.raw, file.err
}

// survey returns the look at the files that models share while they load, or else a fresh one.
func (l *library) survey() *Survey {
	if l.loading != nil {
		return l.loading
	}
	return NewSurvey(nil)
}

// startingWith returns the names on a shelf that have a prefix, or none if its folder cannot be listed.
func (l *library) startingWith(s shelf, prefix string) []string {
	l.mu.Lock()
	defer l.mu.Unlock()
	names, _ := l.listLocked(s)
	first, _ := slices.BinarySearch(names, prefix)
	end := first
	for end < len(names) && strings.HasPrefix(names[end], prefix) {
		end++
	}
	return slices.Clone(names[first:end])
}

func (l *library) listLocked(s shelf) ([]string, error) {
	if names, ok := l.shelves[s]; ok {
		return names, nil
	}
	names, err := l.survey().listRoot(l.tree, s)
	if err == nil {
		names, err = l.tree.withOutside(s, names)
	}
	if err == nil && len(l.shelves) < maxShelves {
		l.shelves[s] = names
	}
	return names, err
}

// changes reads the tree again, and returns the files that differ or are new.
func (l *library) changes(survey *Survey) map[string]sighting {
	l.mu.Lock()
	files, shelves := maps.Clone(l.files), maps.Clone(l.shelves)
	l.mu.Unlock()

	changed := map[string]sighting{}
	for name, old := range files {
		if now := survey.read(l.tree, name); now != (sighting{raw: old}) {
			changed[name] = now
		}
	}
	for s, known := range shelves {
		names := survey.list(l.tree, s)
		if slices.Equal(names, known) {
			continue
		}
		for _, name := range names {
			if _, found := slices.BinarySearch(known, name); !found {
				changed[name] = survey.read(l.tree, name)
			}
		}
	}
	return changed
}

// accept takes in an edited or new file. One that no template has read, such
// as another model's, is only listed.
func (l *library) accept(name, raw string, used bool) {
	l.mu.Lock()
	defer l.mu.Unlock()
	if _, known := l.files[name]; known || used {
		l.files[name] = raw
	}
	s := shelfOf(name)
	if names, ok := l.shelves[s]; ok {
		l.shelves[s] = withName(names, name)
	}
}
