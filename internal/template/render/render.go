// Package render turns a model's template files and a message's params into a subject and bodies. It puts two
// template languages, Go's and FreeMarker, behind one interface, and handles what they share: encodings,
// translations and reloading.
//
// Files pass through these types on their way to a mail:
//
//   - A tree says which files the model may read, and reads them.
//   - A fileCache holds their bytes, so that each is read once.
//   - A view decodes them, and lays edits or an [Overlay] over them.
//   - A version is the model's templates, compiled from one view. It has a translation for each locale.
//   - A run is the rendering of one message.
//
// Rendering uses the current version and touches no file. [Renderer.Refresh] compiles saved edits into a new
// version, and puts that in use only if it compiles.
package render

import (
	"cmp"
	"fmt"
	"io/fs"
	"log/slog"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"github.com/mailpool/mailpool/internal/config"
	"github.com/mailpool/mailpool/internal/store"
)

// Options are the settings that all models share.
type Options struct {
	// FS holds the templates. Nil is the disk; otherwise Dir is ignored.
	FS fs.FS
	// Dir is where a model's paths start. Root, taken from Dir, is the folder
	// that no include may leave.
	Dir, Root string
	// Private are the paths on disk of files that no template may read.
	Private []string
	// Funcs are functions that templates in either language can call.
	Funcs map[string]any
	// UnsubscribeParam names the param that has the link of a list's mail. It is empty for other mail.
	UnsubscribeParam string
	// Logger is told of edits that are reloaded or refused. It may be nil.
	Logger *slog.Logger
	// Scan, if set, is where [New] gets its files, so that models which are loaded
	// together list a folder once, and read a layout once. The renderer does not keep it.
	Scan *Scan
}

// Output is a rendered mail. Text is empty unless the model has a text template.
type Output struct {
	Subject, Body, Text string
	// Files are the images that a Markdown mail shows.
	Files []store.Attachment
	// onlyFrame is set for a Markdown mail with nothing inside its frame.
	onlyFrame bool
}

// LacksBody reports whether a reader would find nothing in the mail but its brand.
func (o Output) LacksBody() bool { return o.onlyFrame || strings.TrimSpace(o.Body) == "" }

// A Renderer renders one model's mail. It is safe for concurrent use.
type Renderer struct {
	current atomic.Pointer[version]
	cache   *fileCache
	base    *Renderer // the renderer that this one was derived from, which watches the files; or nil
	// framing, unless it is nil, returns the renderer that makes mail of Markdown content.
	framing func() (*Renderer, error)
	logger  *slog.Logger
	zone    *time.Location // nil unless it overrules the model's

	mu    sync.Mutex // guards the fields below, and is held to replace current
	edits map[string]*edit
	retry bool // whether edits that were refused deserve another try
}

// New loads a resolved model's templates, with their includes and
// translations, so that a fault in any of them shows at once.
func New(model config.Model, options Options) (*Renderer, error) {
	conf, tree, err := newSettings(model, options)
	if err != nil {
		return nil, err
	}
	conf.logger = cmp.Or(options.Logger, slog.New(slog.DiscardHandler)).With("model", model.Name)
	renderer := &Renderer{cache: newFileCache(tree), logger: conf.logger, edits: map[string]*edit{}}
	renderer.cache.loading = options.Scan
	first, err := newVersion(conf, model.Subject, renderer.cache, nil)
	renderer.cache.loading = nil
	if err != nil {
		return nil, tree.explain(err)
	}
	renderer.current.Store(first)
	return renderer, nil
}

// Render renders the subject and the bodies. Params are nil, a map, a struct
// or a [encoding/json.RawMessage]. An empty locale is the model's.
func (r *Renderer) Render(params any, locale string) (Output, error) {
	templates, run, err := r.start(params, locale)
	if err != nil {
		return Output{}, err
	}
	defer run.finish()
	out, err := templates.renderBodies(run)
	if err != nil {
		return Output{}, err
	}
	out.Subject, err = templates.renderSubject(run)
	if err != nil {
		return Output{}, err
	}
	return out, nil
}

// Body is Render without the subject, for a message that brings its own.
func (r *Renderer) Body(params any, locale string) (Output, error) {
	t, run, err := r.start(params, locale)
	if err != nil {
		return Output{}, err
	}
	defer run.finish()
	return t.renderBodies(run)
}

// Subject renders the subject alone, for a message whose body is not a template.
func (r *Renderer) Subject(params any, locale string) (string, error) {
	t, run, err := r.start(params, locale)
	if err != nil {
		return "", err
	}
	defer run.finish()
	return t.renderSubject(run)
}

// Sources returns, by name, the text of the files that were read before any send.
func (r *Renderer) Sources() map[string]string {
	texts := map[string]string{}
	for name, src := range r.current.Load().loaded {
		texts[name] = src.text
	}
	return texts
}

// start returns the templates for a locale, and a run with the params made ready. The caller must finish the run.
func (r *Renderer) start(params any, locale string) (templates *translation, _ *run, err error) {
	defer catch(&err)
	current := r.current.Load()
	if r.zone == nil {
		templates, err = current.translation(locale)
	} else {
		templates, err = current.translationIn(r.zone, locale)
	}
	if err == nil {
		params, err = current.applyRules(params, cmp.Or(r.zone, current.zone))
	}
	if err != nil {
		return nil, nil, err
	}
	return templates, startRun(params), nil
}

// SetSubject replaces the model's subject. On error the old one stays.
func (r *Renderer) SetSubject(subject string) error {
	r.mu.Lock()
	defer r.mu.Unlock()
	old := r.current.Load()
	if subject == old.subject {
		return nil
	}
	next, err := old.revise(subject, nil)
	if err != nil {
		return err
	}
	r.current.Store(next)
	return nil
}

// File renders a lone template, with its folder as the root. A FreeMarker file
// comes out as it would from Java: only .ftlh escapes, and a byte order mark stays.
func File(
	path string, params any, locale, zone, encoding string, private ...string,
) (body, contentType string, _ error) {
	if zone != "" {
		if _, err := loadZone(zone); err != nil {
			return "", "", err
		}
	}
	dir, name := filepath.Split(path)
	model := config.Model{
		Template:    name,
		Engine:      config.EngineGo,
		ContentType: "text/html",
		Locale:      locale,
		TimeZone:    zone,
		Encoding:    encoding,
	}
	switch {
	case hasExtension(name, ".md"):
		model.ContentType = config.Markdown
		raw, _ := os.ReadFile(path)
		if isSurelyNotGo(string(raw)) { // it is read again, with a better error
			model.Engine = config.EngineFreeMarker
		}
	case hasFreeMarkerExtension(name), onlyFreeMarkerTags(path):
		model.Engine = config.EngineFreeMarker
		model.Escape = new(false)
	case hasExtension(name, ".txt"):
		model.ContentType = "text/plain"
	}
	conf, tree, err := newSettings(model, Options{Dir: dir, Private: private})
	if err != nil {
		return "", "", err
	}
	if model.Engine == config.EngineFreeMarker && !conf.markdown {
		conf.keepBOM, conf.dialect.Lenient = true, false
	}
	lone := &version{settings: conf, files: newView(conf, newFileCache(tree), nil)}
	t, err := lone.compile(conf.locale)
	if err != nil {
		return "", "", err
	}
	run := &run{params: params}
	body, err = run.execute(t.body)
	return body, config.SentType(model.ContentType), err
}

// onlyFreeMarkerTags reports whether a file has FreeMarker's syntax and none of Go's. That chooses the language
// of a lone file, which has no model with an engine key.
func onlyFreeMarkerTags(path string) bool {
	raw, _ := os.ReadFile(path) // it is read again, with a better error
	return freeMarkerSyntax.Match(raw) && !goSyntax().Match(raw)
}

// A template is a compiled file or subject, in either language.
type template interface {
	// execute writes to the run's output.
	execute(*run) error
	// variables lists the params that the template reads. It loads whatever
	// the template includes by a fixed name, and so finds the faults there.
	variables() ([]string, error)
}

// A translation is a model's templates in one locale. Any of them may be nil.
type translation struct {
	subject, body, text template
	literalSubject      string // used when subject is nil
	// content makes mail of a message's own Markdown. It is compiled when it is first needed.
	content func() (*markdownMail, error)
}

func (t *translation) renderSubject(run *run) (string, error) {
	if t.subject == nil {
		return t.literalSubject, nil
	}
	subject, err := run.execute(t.subject)
	return strings.TrimSpace(subject), err
}

func (t *translation) renderBodies(run *run) (out Output, err error) {
	out.Body, err = run.execute(t.body)
	if err != nil {
		return Output{}, err
	}
	out.Text, err = run.execute(t.text)
	if err != nil {
		return Output{}, err
	}
	out.Files = run.files
	out.onlyFrame = run.onlyFrame
	return out, nil
}

func (t *translation) variables() ([]string, error) { return variablesOf(t.subject, t.body, t.text) }

// variablesOf lists the params that some templates read. Any of the templates may be nil.
func variablesOf(parts ...template) ([]string, error) {
	var all []string
	for _, part := range parts {
		if part == nil {
			continue
		}
		names, err := part.variables()
		if err != nil {
			return nil, err
		}
		all = append(all, names...)
	}
	return all, nil
}

// catch, when deferred, turns a panic into an error.
func catch(err *error) {
	v := recover()
	if v != nil {
		*err = fmt.Errorf("template panicked: %v", v)
	}
}
