package render

import (
	"errors"
	"fmt"
	"io/fs"
	"log/slog"
	"maps"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"github.com/mailpool/mailpool/internal/config"
	"github.com/mailpool/mailpool/internal/mime/charset"
)

// An Overlay is text from the dashboard, laid over a model's files. It knows a file
// by its path from the template root, which starts with ../ for one that lies outside.
type Overlay struct {
	Subject string
	Texts   map[string]string
	// Brand, unless it is nil, replaces the model's. See [Renderer.RootedBrand].
	Brand *config.Brand
	// MayRead confines the templates. To them, any other file does not exist.
	MayRead func(path string) bool
	// Logger hears of likely mistakes that sends meet. Nil is silent.
	Logger *slog.Logger
}

// Overlaid compiles the files as they are now, under an overlay. The result follows no later edit to them.
func (r *Renderer) Overlaid(o Overlay) (*Renderer, error) {
	return r.overlaid(*r.current.Load().settings, o)
}

func (r *Renderer) overlaid(s settings, o Overlay) (_ *Renderer, err error) {
	s.overlay, s.logger = &o, o.Logger
	if o.Brand != nil {
		s.brand, err = brandFromRooted(*o.Brand)
		if err != nil {
			return nil, err
		}
	}
	e, err := newVersion(&s, o.Subject, r.library, nil)
	if err != nil {
		return nil, err
	}
	overlaid := &Renderer{library: r.library, under: r}
	overlaid.current.Store(e)
	return overlaid, nil
}

// path returns the path from the root of a file that templates know by name.
func (t *tree) path(name string) string {
	if at := t.place(name); at.named {
		if rel, err := filepath.Rel(t.rootPath, t.file(name)); err == nil {
			return filepath.ToSlash(rel)
		}
	}
	return name
}

// Name returns what templates, and their errors, call the file at a path.
func Name(file string) string {
	if strings.HasPrefix(file, "../") {
		return path.Base(file)
	}
	return file
}

// Original returns the file that another translates, or that file itself.
func Original(file string) string {
	original, _ := splitTranslation(file)
	return original
}

// IsMessages reports whether a file holds messages, rather than a template.
func IsMessages(file string) bool { return hasExtension(file, bundleExtension) }

// Parts returns the paths of the files that the config names. A model may lack any of them.
func (r *Renderer) Parts() (subject, body, text, layout string) {
	e, t := r.current.Load(), r.library.tree
	return t.path(e.subjectFile), t.path(e.body), t.path(e.text), t.path(e.layout)
}

// Files returns the paths that the templates read whatever the params. Some may exist only in translation.
func (r *Renderer) Files() []string {
	e := r.current.Load()
	names := slices.AppendSeq([]string{e.subjectFile, e.body, e.text, e.layout}, maps.Keys(e.loaded))
	names = append(names, e.files.images()...)
	if e.usesBundles {
		names = append(names, e.formats.Messages+bundleExtension)
	}
	return r.paths(slices.DeleteFunc(names, func(name string) bool { return name == "" }))
}

// Reached returns the paths that have been read so far, by renderings too.
func (r *Renderer) Reached() []string {
	files := r.current.Load().files
	return r.paths(slices.AppendSeq(files.images(), maps.Keys(files.sources())))
}

func (r *Renderer) paths(names []string) []string {
	for i, name := range names {
		names[i] = r.library.tree.path(name)
	}
	slices.Sort(names)
	return slices.Compact(names)
}

// Locales returns those in which the model has files of their own, and can be rendered.
func (r *Renderer) Locales() (tags []string) {
	e := r.current.Load()
	for _, l := range e.locales {
		if e.hasFilesFor(l) {
			tags = append(tags, l.tag())
		}
	}
	return tags
}

// Unresolved returns a warning for each use of a message or function that does not exist.
func (r *Renderer) Unresolved() []string { return r.current.Load().unresolved }

// Read returns the text of a file, whatever lies over it. That of an image is a data: URL.
func (r *Renderer) Read(file string) (string, error) {
	raw, err := r.library.read(Name(file))
	if err != nil {
		return "", err
	}
	if IsImage(file) {
		return DataURL(file, raw), nil
	}
	return r.current.Load().decode(Name(file), raw)
}

// Locate returns where a file lies on disk.
func (r *Renderer) Locate(file string) string { return r.library.tree.file(Name(file)) }

// Encode returns text as a file would hold it. A new translation follows its original.
func (r *Renderer) Encode(file, text string) ([]byte, error) {
	if IsImage(file) {
		data, _, err := DecodeImage(text)
		return data, err
	}
	s, name := r.current.Load().settings, Name(file)
	old, err := r.library.read(name)
	if errors.Is(err, fs.ErrNotExist) {
		old, _ = r.library.read(Original(name)) // without that too, the model's encoding decides
	} else if err != nil {
		return nil, fmt.Errorf("%s:1: %w", name, err)
	}
	data, err := charset.EncodeLike([]byte(old), s.encodingOf(name, text, old), text)
	if misfit, ok := errors.AsType[*charset.MisfitError](err); ok {
		return nil, fmt.Errorf("%s:%d: %w", name, misfit.Line, err)
	} else if err != nil {
		return nil, fmt.Errorf("%s:1: %w", name, err)
	}
	back, err := s.decode(name, string(data))
	if err == nil && strings.ReplaceAll(back, "\r\n", "\n") != text {
		err = fmt.Errorf("%s:1: the file's encoding cannot hold this text: it would be read as another", name)
	}
	return data, err
}
