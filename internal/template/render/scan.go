package render

import (
	"io/fs"
	"os"
	"reflect"
	"runtime"
	"time"
)

// Files are compared by their bytes, since an edit can leave the size and the time as they were. But where
// there are more than manyFiles, one that has not changed for restTime is judged by its inode, whose time of
// change no program can set.
const (
	manyFiles = 100
	restTime  = 3 * time.Second // longer than any file system's tick
)

// A Scan is one look at the files, for renderers that have the same [Options].
// What several of them watch, such as a folder or a layout, is read once.
type Scan struct {
	files, earlier map[location]watchedFile
	listings       map[fileGroup]listing
}

// NewScan returns a scan that has read nothing yet. last may be nil.
func NewScan(last *Scan) *Scan {
	s := &Scan{files: map[location]watchedFile{}, listings: map[fileGroup]listing{}}
	if last != nil && len(last.files) > manyFiles && runtime.GOOS != "windows" {
		s.earlier = last.files
	}
	return s
}

// readResult is what reading a file gave.
type readResult struct {
	raw string
	err error
}

// watchedFile is a file as a scan last read it.
type watchedFile struct {
	readResult
	inode         fs.FileInfo
	since, readAt time.Time // since is when the inode was first seen as it is now
}

// read returns a file's content. It reads each file once, and not at all if its inode shows that it is unchanged.
func (s *Scan) read(files *tree, name string) readResult {
	at := files.locationOf(name)
	file, seen := s.files[at]
	if seen {
		return file.readResult
	}
	file = s.earlier[at]
	if s.earlier != nil {
		inode, _ := fs.Stat(files.folderOf(at), at.name)
		if !os.SameFile(inode, file.inode) || !reflect.DeepEqual(inode.Sys(), file.inode.Sys()) {
			file = watchedFile{inode: inode, since: time.Now()}
		}
	}
	if file.err != nil || file.readAt.Sub(file.since) < restTime {
		file.readAt = time.Now()
		file.raw, file.err = files.read(name)
	}
	s.files[at] = file
	return file.readResult
}

// list returns the names in a group. It ignores a folder that cannot be read, since reading its files reports that.
func (s *Scan) list(t *tree, group fileGroup) []string {
	names, _ := s.listRoot(t, group)
	names, _ = t.withOutside(group, names)
	return names
}

// A listing is what listing a group gave. Renderers share the names, so none may change them.
type listing struct {
	names []string
	err   error
}

func (s *Scan) listRoot(t *tree, group fileGroup) ([]string, error) {
	found, ok := s.listings[group]
	if !ok {
		found.names, found.err = t.listRoot(group)
		s.listings[group] = found
	}
	return found.names, found.err
}
