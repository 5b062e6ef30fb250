package render

import (
	"errors"
	"fmt"
	"io"
	"io/fs"
	"maps"
	"path"
	"slices"
	"strings"
	"sync"
)

// A view is the files as one version sees them: decoded, and with unconfirmed edits or an overlay laid over
// them. It is the file system that FreeMarker reads.
type view struct {
	settings *settings
	cache    *fileCache
	edits    map[string]string

	mu       sync.Mutex // guards the rest
	used     map[string]source
	binaries map[string]bool // the other files that it has read
	shown    []string        // those of them that a Markdown model shows
}

// A source is a file that a version has read.
type source struct{ raw, text string }

func newView(s *settings, cache *fileCache, edits map[string]string) *view {
	return &view{settings: s, cache: cache, edits: edits, used: map[string]source{}, binaries: map[string]bool{}}
}

// text returns a file as UTF-8. Its errors do not name the file, unless they
// can give a line too.
func (v *view) text(name string) (string, error) {
	if src, ok := v.source(name); ok {
		return src.text, nil
	}
	if !isUnderRoot(name) {
		return "", errOutsideRoot
	}
	src, err := v.read(name)
	if err != nil {
		return "", err
	}
	if err := checkLanguage(name, src.text); err != nil {
		return "", err
	}
	v.mu.Lock()
	defer v.mu.Unlock()
	v.used[name] = src
	return src.text, nil
}

// binary returns a file that is no text, such as an attachment.
func (v *view) binary(name string) ([]byte, error) {
	if !isUnderRoot(name) {
		return nil, errOutsideRoot
	}
	// In a model that is not Markdown, only the brand shows images. They are not the model's files, so an
	// overlay's MayRead does not apply to them.
	if v.settings.markdown && !v.mayRead(name) {
		return nil, fs.ErrNotExist
	}
	data, err := v.readBinary(name)
	if err != nil {
		return nil, err
	}
	v.mu.Lock()
	defer v.mu.Unlock()
	v.binaries[name] = true
	return data, nil
}

func (v *view) readBinary(name string) ([]byte, error) {
	o := v.settings.overlay
	if o != nil {
		if url, ok := o.Texts[v.cache.tree.path(name)]; ok {
			data, _, err := DecodeImage(url)
			return data, err
		}
	}
	raw, err := v.readRaw(name)
	return []byte(raw), err
}

// image returns a file that Markdown shows, and notes it as one that an overlay may replace.
func (v *view) image(name string) ([]byte, error) {
	data, err := v.binary(name)
	if err != nil || !v.settings.markdown {
		return data, err
	}
	v.mu.Lock()
	defer v.mu.Unlock()
	if !slices.Contains(v.shown, name) {
		v.shown = append(v.shown, name)
	}
	return data, nil
}

// images returns the names of the images that the version has read so far.
func (v *view) images() []string {
	v.mu.Lock()
	defer v.mu.Unlock()
	return slices.Clone(v.shown)
}

var errOutsideRoot = errors.New("not a path under template_root")

func isUnderRoot(name string) bool { return fs.ValidPath(name) && !strings.ContainsAny(name, "\\\x00") }

// readRaw returns a file's bytes, or those of the edit to it that is being tried.
func (v *view) readRaw(name string) (string, error) {
	if raw, edited := v.edits[name]; edited {
		return raw, nil
	}
	return v.cache.read(name)
}

// uses reports whether the version has read a file.
func (v *view) uses(name string) bool {
	v.mu.Lock()
	defer v.mu.Unlock()
	_, asText := v.used[name]
	return asText || v.binaries[name]
}

func (v *view) read(name string) (src source, err error) {
	if !v.mayRead(name) {
		return src, fs.ErrNotExist
	}
	o := v.settings.overlay
	if o != nil {
		if text, ok := o.Texts[v.cache.tree.path(name)]; ok {
			return source{text, text}, nil
		}
	}
	raw, err := v.readRaw(name)
	if err != nil {
		return src, err
	}
	text, err := v.settings.decode(name, raw)
	return source{raw, text}, err
}

func (v *view) mayRead(name string) bool {
	return v.settings.overlay == nil || v.settings.overlay.MayRead(v.cache.tree.path(name))
}

// find returns the best translation of a file, and that translation's name.
func (v *view) find(name string, loc locale) (found, text string, err error) {
	for _, found = range loc.candidates(name) {
		text, err = v.text(found)
		if !errors.Is(err, fs.ErrNotExist) {
			break
		}
	}
	located := errors.As(err, new(*encodingError)) || errors.As(err, new(*foreignError))
	if err != nil && !located {
		err = fmt.Errorf("%s: %w", found, err)
	}
	return found, text, err
}

// source returns a file if the version has read it.
func (v *view) source(name string) (source, bool) {
	v.mu.Lock()
	defer v.mu.Unlock()
	src, ok := v.used[name]
	return src, ok
}

// sources returns the files that the version has read so far.
func (v *view) sources() map[string]source {
	v.mu.Lock()
	defer v.mu.Unlock()
	return maps.Clone(v.used)
}

// translations returns the translations that exist of a file, by name.
func (v *view) translations(name string) map[string]locale {
	found := map[string]locale{}
	stem := strings.TrimSuffix(name, path.Ext(name))
	siblings := slices.AppendSeq(v.cache.startingWith(groupOf(name), stem+"_"), maps.Keys(v.edits))
	o := v.settings.overlay
	if o != nil {
		for file := range o.Texts {
			siblings = append(siblings, Name(file))
		}
	}
	for _, sibling := range siblings {
		original, loc := splitTranslation(sibling)
		if original == name && loc != "" && v.mayRead(sibling) {
			found[sibling] = loc
		}
	}
	return found
}

func (v *view) ReadFile(name string) ([]byte, error) {
	text, err := v.text(name)
	return []byte(text), err
}

func (v *view) Open(name string) (fs.File, error) {
	text, err := v.text(name)
	if err != nil {
		return nil, err
	}
	return textFile{strings.NewReader(text)}, nil
}

// A textFile is an open file of a view. It can only be read.
type textFile struct{ io.Reader }

func (textFile) Stat() (fs.FileInfo, error) { return nil, errors.ErrUnsupported }
func (textFile) Close() error               { return nil }
