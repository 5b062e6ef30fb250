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

// A tree is the files that a model may read: those under the template root, and those that its config names,
// wherever they are. Private files are excluded from both.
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

func newTree(options Options) (*tree, error) {
	files := &tree{named: map[string]namedFile{}, guard: guard{private: options.Private}}
	if options.FS != nil {
		files.locate = func(p string) string { return filepath.Join(string(filepath.Separator), p) }
		files.folder = func(p string) fs.FS {
			// Sub fails only for an unclean path, and a located one is clean.
			sub, _ := fs.Sub(options.FS, cmp.Or(filepath.ToSlash(p[1:]), "."))
			return sub
		}
		files.rootPath = files.locate(options.Root)
		files.root = files.folder(files.rootPath)
		return files, nil
	}

	dir, err := filepath.Abs(options.Dir)
	if err != nil {
		return nil, err
	}
	files.locate = func(p string) string {
		if filepath.IsAbs(p) {
			return filepath.Clean(p)
		}
		return filepath.Join(dir, p)
	}
	files.folder = os.DirFS
	files.rootPath = files.locate(options.Root)
	files.root = confinedDir(files.rootPath)
	return files, nil
}

// addConfigured adds a file that the config names to the tree, and returns its name under the root.
func (t *tree) addConfigured(configured string) string {
	if configured == "" {
		return ""
	}
	located := t.locate(strings.ReplaceAll(configured, `\`, "/"))
	file := namedFile{dir: filepath.Dir(located)}
	name, err := filepath.Rel(t.rootPath, located)
	if err != nil || !filepath.IsLocal(name) {
		name = filepath.Base(located)
		file.outside = true
	}
	name = filepath.ToSlash(name)
	t.named[name] = file
	return name
}

const bundleExtension = ".properties"

// addMessages adds the message files to the tree, and returns their base name under the root. A Spring project
// keeps them beside the templates' folder, so their path may also start at the config's folder.
func (t *tree) addMessages(configured string) (string, error) {
	if configured == "" {
		return "messages", nil
	}
	base := strings.TrimSuffix(strings.ReplaceAll(configured, `\`, "/"), bundleExtension) + bundleExtension
	for _, located := range []string{filepath.Join(t.rootPath, base), t.locate(base)} {
		entries, _ := fs.ReadDir(t.folder(filepath.Dir(located)), ".")
		for _, entry := range entries {
			original, _ := splitTranslation(entry.Name())
			if original == path.Base(base) || entry.Name() == path.Base(base) {
				return strings.TrimSuffix(t.addConfigured(located), bundleExtension), nil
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

// location is where a file lies. Unless the config names the file, it is confined to the root.
type location struct {
	dir, name string
	named     bool
}

func (t *tree) locationOf(name string) location {
	original, _ := splitTranslation(name)
	if file, ok := t.named[name]; ok {
		return location{file.dir, path.Base(name), true}
	}
	file := t.named[original]
	if file.outside {
		return location{file.dir, name, true}
	}
	return location{t.rootPath, name, false}
}

// fullPath returns the full path of a file that templates know by name.
func (t *tree) fullPath(name string) string {
	at := t.locationOf(name)
	return filepath.Join(at.dir, at.name)
}

func (t *tree) folderOf(at location) fs.FS {
	if at.named {
		return t.folder(at.dir)
	}
	return t.root
}

func (t *tree) readOnce(name string) ([]byte, error) {
	at := t.locationOf(name)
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
	return t.guard.read(folder, at.name, t.fullPath(name), info)
}

// listRoot returns the sorted names of the files in a group. A folder that does not exist is empty.
func (t *tree) listRoot(group fileGroup) ([]string, error) {
	entries, err := fs.ReadDir(t.root, group.dir)
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return nil, err
	}
	var names []string
	for _, entry := range entries {
		if !entry.IsDir() && hasExtension(entry.Name(), group.ext) {
			names = append(names, path.Join(group.dir, entry.Name()))
		}
	}
	return names, nil
}

// withOutside adds to a group's listing the files that lie outside the root, but appear at its top.
func (t *tree) withOutside(group fileGroup, names []string) ([]string, error) {
	for name, file := range t.named {
		if !file.outside || groupOf(name) != group {
			continue
		}
		entries, err := fs.ReadDir(t.folder(file.dir), ".")
		if err != nil {
			return nil, err
		}
		for _, entry := range entries {
			original, _ := splitTranslation(entry.Name())
			if original == name || entry.Name() == name {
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
