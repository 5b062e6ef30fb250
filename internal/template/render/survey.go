package render

import (
	"io/fs"
	"os"
	"reflect"
	"runtime"
	"time"
)

// Files are compared by their bytes, since an edit can leave size and time as
// they were. Where there are very many, one that has long been at rest is judged
// by its inode, whose time of change no program can set.
const (
	manyFiles = 100
	atRest    = 3 * time.Second // longer than any file system's tick
)

// A Survey is one look at the files, for renderers that have the same [Options].
// What several of them watch, such as a folder or a layout, is read once.
type Survey struct {
	files, earlier map[place]watched
	shelves        map[shelf]listing
}

// NewSurvey returns a survey that has read nothing yet. last may be nil.
func NewSurvey(last *Survey) *Survey {
	s := &Survey{files: map[place]watched{}, shelves: map[shelf]listing{}}
	if last != nil && len(last.files) > manyFiles && runtime.GOOS != "windows" {
		s.earlier = last.files
	}
	return s
}

// A sighting is what reading a file gave.
type sighting struct {
	raw string
	err error
}

type watched struct {
	sighting
	inode         fs.FileInfo
	since, readAt time.Time // since when the inode has been so
}

func (s *Survey) read(t *tree, name string) sighting {
	at := t.place(name)
	file, seen := s.files[at]
	if seen {
		return file.sighting
	}
	file = s.earlier[at]
	if s.earlier != nil {
		inode, _ := fs.Stat(t.folderOf(at), at.name)
		if !os.SameFile(inode, file.inode) || !reflect.DeepEqual(inode.Sys(), file.inode.Sys()) {
			file = watched{inode: inode, since: time.Now()}
		}
	}
	if file.err != nil || file.readAt.Sub(file.since) < atRest {
		file.readAt = time.Now()
		file.raw, file.err = t.read(name)
	}
	s.files[at] = file
	return file.sighting
}

// list passes over a folder that cannot be read, since its files say so.
func (s *Survey) list(t *tree, on shelf) []string {
	names, _ := s.listRoot(t, on)
	names, _ = t.withOutside(on, names)
	return names
}

// A listing is what listing a shelf gave. Renderers share the names, so none may change them.
type listing struct {
	names []string
	err   error
}

func (s *Survey) listRoot(t *tree, on shelf) ([]string, error) {
	found, ok := s.shelves[on]
	if !ok {
		found.names, found.err = t.listRoot(on)
		s.shelves[on] = found
	}
	return found.names, found.err
}
