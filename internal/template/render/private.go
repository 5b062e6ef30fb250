package render

import (
	"bytes"
	"errors"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
)

var (
	errPrivate  = errors.New("refused: no template may read the config, a password or key file, or the store")
	errReplaced = errors.New("replaced while it was being read")
)

// A guard keeps templates from the private files. It compares files, not names,
// so that no link, letter case or spelling of a path gets round it.
type guard struct {
	private []string
	// allowed holds, by path, the fs.FileInfo of each file as it was when it was last found not to be private.
	// So a refresh need not look again at the private files, of which there may be hundreds.
	allowed sync.Map
}

// read returns the content of the file that info describes, unless it is private. It finds that out before
// opening the file, because closing a database would drop SQLite's locks on it. The file is name within folder,
// and path is its full path.
func (g *guard) read(folder fs.FS, name, path string, info fs.FileInfo) ([]byte, error) {
	content, err := g.readUnlisted(folder, name, path, info)
	// A private folder may hold thousands of keys, and links to keys that lie elsewhere. Those are known by content.
	if bytes.Contains(content, []byte("PRIVATE KEY-----")) && slices.ContainsFunc(g.private, isFolder) {
		return nil, errPrivate
	}
	return content, err
}

func isFolder(path string) bool {
	info, err := os.Stat(path)
	return err == nil && info.IsDir()
}

// readUnlisted reads a file, unless it is one of the private files or lies within a private folder.
func (g *guard) readUnlisted(folder fs.FS, name, path string, info fs.FileInfo) ([]byte, error) {
	// SameFile knows only the files of package os. Another, such as an embedded
	// one, may be a copy of a private file, and only its path can tell.
	if !os.SameFile(info, info) {
		if slices.ContainsFunc(g.private, func(private string) bool { return hasSuffixFold(private, path) }) {
			return nil, errPrivate
		}
		return fs.ReadFile(folder, name)
	}

	last, known := g.allowed.Load(path)
	known = known && unchanged(last.(fs.FileInfo), info)
	if !known && g.isPrivate(path, info) {
		return nil, errPrivate
	}
	file, err := folder.Open(name)
	if err != nil {
		return nil, err
	}
	defer file.Close()
	opened, err := file.Stat()
	if err != nil || !os.SameFile(info, opened) {
		return nil, errReplaced
	}
	if !known {
		g.allowed.Store(path, info)
	}
	return io.ReadAll(file)
}

func (g *guard) isPrivate(path string, info fs.FileInfo) bool {
	return slices.ContainsFunc(g.private, func(privatePath string) bool {
		private, err := os.Stat(privatePath)
		return err == nil && (os.SameFile(info, private) || private.IsDir() && liesWithin(path, private))
	})
}

// liesWithin reports whether a file is anywhere under a folder, once all links are followed.
func liesWithin(path string, folder fs.FileInfo) bool {
	path, err := filepath.EvalSymlinks(path)
	if err != nil {
		return false
	}
	for path != filepath.Dir(path) {
		path = filepath.Dir(path)
		parent, err := os.Stat(path)
		if err == nil && os.SameFile(parent, folder) {
			return true
		}
	}
	return false
}

func unchanged(a, b fs.FileInfo) bool {
	return os.SameFile(a, b) && a.Size() == b.Size() && a.ModTime().Equal(b.ModTime())
}

func hasSuffixFold(path, suffix string) bool {
	fold := func(p string) string { return strings.ToLower(filepath.ToSlash(p)) }
	return strings.HasSuffix(fold(path), fold(suffix))
}
