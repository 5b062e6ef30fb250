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
	// Logger is told of likely mistakes that sends meet. It may be nil.
	Logger *slog.Logger
}

// Overlaid compiles the files as they are now, under an overlay. The result follows no later edit to them.
func (r *Renderer) Overlaid(overlay Overlay) (*Renderer, error) {
	return r.overlaid(*r.current.Load().settings, overlay)
}

func (r *Renderer) overlaid(changed settings, overlay Overlay) (_ *Renderer, err error) {
	changed.overlay = &overlay
	changed.logger = overlay.Logger
	if overlay.Brand != nil {
		changed.brand, err = brandFromRooted(*overlay.Brand)
		if err != nil {
			return nil, err
		}
	}
	next, err := newVersion(&changed, overlay.Subject, r.cache, nil)
	if err != nil {
		return nil, err
	}
	overlaid := &Renderer{cache: r.cache, base: r}
	overlaid.current.Store(next)
	return overlaid, nil
}

// path returns the path from the root of a file that templates know by name.
func (t *tree) path(name string) string {
	at := t.locationOf(name)
	if at.named {
		rel, err := filepath.Rel(t.rootPath, t.fullPath(name))
		if err == nil {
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
	current := r.current.Load()
	t := r.cache.tree
	return t.path(current.subjectFile), t.path(current.body), t.path(current.text), t.path(current.layout)
}

// Files returns the paths that the templates read whatever the params. Some may exist only in translation.
func (r *Renderer) Files() []string {
	current := r.current.Load()
	names := []string{current.subjectFile, current.body, current.text, current.layout}
	names = slices.AppendSeq(names, maps.Keys(current.loaded))
	names = append(names, current.files.images()...)
	if current.usesBundles {
		names = append(names, current.formats.Messages+bundleExtension)
	}
	return r.paths(slices.DeleteFunc(names, func(name string) bool { return name == "" }))
}

// FilesRead returns the paths of all files that have been read so far, including those that only a rendering reached.
func (r *Renderer) FilesRead() []string {
	files := r.current.Load().files
	return r.paths(slices.AppendSeq(files.images(), maps.Keys(files.sources())))
}

func (r *Renderer) paths(names []string) []string {
	for i, name := range names {
		names[i] = r.cache.tree.path(name)
	}
	slices.Sort(names)
	return slices.Compact(names)
}

// Locales returns the locales in which the model has files of their own, and can be rendered.
func (r *Renderer) Locales() (tags []string) {
	current := r.current.Load()
	for _, loc := range current.locales {
		if current.hasFilesFor(loc) {
			tags = append(tags, loc.tag())
		}
	}
	return tags
}

// Unresolved returns a warning for each use of a message or function that does not exist.
func (r *Renderer) Unresolved() []string { return r.current.Load().unresolved }

// Read returns the text of a file, ignoring any overlay. An image is returned as a data: URL.
func (r *Renderer) Read(file string) (string, error) {
	raw, err := r.cache.read(Name(file))
	if err != nil {
		return "", err
	}
	if IsImage(file) {
		return DataURL(file, raw), nil
	}
	return r.current.Load().decode(Name(file), raw)
}

// Locate returns where a file lies on disk.
func (r *Renderer) Locate(file string) string { return r.cache.tree.fullPath(Name(file)) }

// Encode returns text in the encoding of a file. A translation that does not exist yet gets that of its original.
func (r *Renderer) Encode(file, text string) ([]byte, error) {
	if IsImage(file) {
		data, _, err := DecodeImage(text)
		return data, err
	}
	conf := r.current.Load().settings
	name := Name(file)
	old, err := r.cache.read(name)
	if errors.Is(err, fs.ErrNotExist) {
		old, _ = r.cache.read(Original(name)) // without that too, the model's encoding decides
	} else if err != nil {
		return nil, fmt.Errorf("%s:1: %w", name, err)
	}
	data, err := charset.EncodeLike([]byte(old), conf.encodingOf(name, text, old), text)
	if misfit, ok := errors.AsType[*charset.MisfitError](err); ok {
		return nil, fmt.Errorf("%s:%d: %w", name, misfit.Line, err)
	}
	if err != nil {
		return nil, fmt.Errorf("%s:1: %w", name, err)
	}
	back, err := conf.decode(name, string(data))
	if err == nil && strings.ReplaceAll(back, "\r\n", "\n") != text {
		err = fmt.Errorf("%s:1: the file's encoding cannot hold this text: it would be read as another", name)
	}
	return data, err
}
