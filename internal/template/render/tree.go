package render

import (
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"
)

// A tree is the files that a model may read: those under the template root,
// and those that its config names, wherever they are, but for the private ones.
type tree struct {
	root     fs.FS
	rootPath string
	locate   func(configured string) string // to a path comparable with rootPath
	folder   func(path string) fs.FS        // opens a located folder, unconfined
	named    map[string]namedFile           // by name under the root
	guard    guard
}

// A namedFile is one that the config names. That is the operator's choice, so
// it may lie outside the root, or be a link that leads there.
type namedFile struct {
	dir     string
	outside bool // if so, it and its translations appear at the top of the root
}

func newTree(o Options) (*tree, error) {
	t := &tree{named: map[string]namedFile{}, guard: guard{private: o.Private}}
	if o.FS != nil {
		t.locate = func(p string) string { return filepath.Join(string(filepath.Separator), p) }
		t.folder = func(p string) fs.FS {
			// Sub fails only for an unclean path, and a located one is clean.
			sub, _ := fs.Sub(o.FS, cmp.Or(filepath.ToSlash(p[1:]), "."))
			return sub
		}
		t.rootPath = t.locate(o.Root)
		t.root = t.folder(t.rootPath)
		return t, nil
	}

	dir, err := filepath.Abs(o.Dir)
	if err != nil {
		return nil, err
	}
	t.locate = func(p string) string {
		if filepath.IsAbs(p) {
			return filepath.Clean(p)
		}
		return filepath.Join(dir, p)
	}
	t.folder = os.DirFS
	t.rootPath = t.locate(o.Root)
	t.root = confinedDir(t.rootPath)
	return t, nil
}

// admit takes a path from the config, and returns the file's name under the root.
func (t *tree) admit(configured string) string {
	if configured == "" {
		return ""
	}
	located := t.locate(strings.ReplaceAll(configured, `\`, "/"))
	file := namedFile{dir: filepath.Dir(located)}
	name, err := filepath.Rel(t.rootPath, located)
	if err != nil || !filepath.IsLocal(name) {
		name, file.outside = filepath.Base(located), true
	}
	name = filepath.ToSlash(name)
	t.named[name] = file
	return name
}

const bundleExtension = ".properties"

// admitMessages returns the name under the root of the message files' base. A Spring
// project keeps them beside the templates' folder, so they may start at the config's too.
func (t *tree) admitMessages(configured string) (string, error) {
	if configured == "" {
		return "messages", nil
	}
	base := strings.TrimSuffix(strings.ReplaceAll(configured, `\`, "/"), bundleExtension) + bundleExtension
	for _, located := range []string{filepath.Join(t.rootPath, base), t.locate(base)} {
		entries, _ := fs.ReadDir(t.folder(filepath.Dir(located)), ".")
		for _, entry := range entries {
			original, _ := splitTranslation(entry.Name())
			if original == path.Base(base) || entry.Name() == path.Base(base) {
				return strings.TrimSuffix(t.admit(located), bundleExtension), nil
			}
		}
	}
	return "", fmt.Errorf("messages: there is no %s, nor a translation of it, "+
		"under template_root or the config's folder", base)
}

// read is the only way by which a template gets at a file.
func (t *tree) read(name string) (string, error) {
	data, err := t.readOnce(name)
	if errors.Is(err, errReplaced) { // as by an editor's save
		data, err = t.readOnce(name)
	}
	return string(data), withoutPath(err)
}

// A place is where a file lies. Unless it is named, it is confined to the root.
type place struct {
	dir, name string
	named     bool
}

func (t *tree) place(name string) place {
	original, _ := splitTranslation(name)
	if file, ok := t.named[name]; ok {
		return place{file.dir, path.Base(name), true}
	} else if file := t.named[original]; file.outside {
		return place{file.dir, name, true}
	}
	return place{t.rootPath, name, false}
}

func (t *tree) file(name string) string {
	at := t.place(name)
	return filepath.Join(at.dir, at.name)
}

func (t *tree) folderOf(at place) fs.FS {
	if at.named {
		return t.folder(at.dir)
	}
	return t.root
}

func (t *tree) readOnce(name string) ([]byte, error) {
	at := t.place(name)
	folder := t.folderOf(at)
	info, err := fs.Stat(folder, at.name)
	switch {
	case err != nil:
		return nil, err
	case !info.Mode().IsRegular():
		return nil, errors.New("not a regular file")
	case info.Size() > maxOutput:
		return nil, fmt.Errorf("larger than %d MB", maxOutput>>20)
	}
	return t.guard.read(folder, at.name, t.file(name), info)
}

// listRoot returns the sorted names of the files on a shelf. A folder that does not exist is empty.
func (t *tree) listRoot(s shelf) ([]string, error) {
	entries, err := fs.ReadDir(t.root, s.dir)
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return nil, err
	}
	var names []string
	for _, entry := range entries {
		if !entry.IsDir() && hasExtension(entry.Name(), s.ext) {
			names = append(names, path.Join(s.dir, entry.Name()))
		}
	}
	return names, nil
}

// withOutside adds to a listing the named files that only appear to be on its shelf.
func (t *tree) withOutside(s shelf, names []string) ([]string, error) {
	for name, file := range t.named {
		if !file.outside || shelfOf(name) != s {
			continue
		}
		entries, err := fs.ReadDir(t.folder(file.dir), ".")
		if err != nil {
			return nil, err
		}
		for _, entry := range entries {
			if original, _ := splitTranslation(entry.Name()); original == name || entry.Name() == name {
				names = withName(names, entry.Name())
			}
		}
	}
	return names, nil
}

// withName returns a sorted list that has name, and leaves the one given as it is.
func withName(names []string, name string) []string {
	if at, found := slices.BinarySearch(names, name); !found {
		return slices.Insert(slices.Clip(names), at, name)
	}
	return names
}

// explain adds to an error about a missing file where it was looked for.
func (t *tree) explain(err error) error {
	if !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	for name, file := range t.named {
		if file.outside {
			return fmt.Errorf("%w (%s lies outside template_root, %s, which includes cannot leave)",
				err, name, t.rootPath)
		}
	}
	return fmt.Errorf("%w (template_root is %s)", err, t.rootPath)
}

// withoutPath drops the path from an error, for callers that name the file themselves.
func withoutPath(err error) error {
	if pathErr, ok := errors.AsType[*fs.PathError](err); ok {
		return pathErr.Err
	}
	return err
}

// A confinedDir is a folder on disk that neither ".." nor a link can leave. It
// is opened anew each time, since a deployment may swap the folder itself.
type confinedDir string

func (d confinedDir) Open(name string) (fs.File, error) {
	file, err := os.OpenInRoot(string(d), filepath.FromSlash(name))
	if err != nil {
		return nil, err
	}
	return file, nil
}

// Stat does not open the file, which for a named pipe would block.
func (d confinedDir) Stat(name string) (fs.FileInfo, error) {
	root, err := os.OpenRoot(string(d))
	if err != nil {
		return nil, err
	}
	defer root.Close()
	return root.Stat(filepath.FromSlash(name))
}
