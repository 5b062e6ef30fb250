// Package render turns a model's template files and a message's params into
// a subject and bodies. It hides two languages, Go's and FreeMarker, behind
// one seam, and owns what they share: encodings, translations and reloading.
//
// Files are read once, into a library. A version is the model's templates
// compiled from that library. Rendering uses the current version and touches
// no file; [Renderer.Refresh] compiles saved edits into a new version, and
// publishes it only if it is sound.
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
	// Logger hears of edits taken up and refused. Nil is silent.
	Logger *slog.Logger
	// Survey, if set, is where [New] gets its files, so that models which are loaded
	// together list a folder once, and read a layout once. The renderer does not keep it.
	Survey *Survey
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
	library *library
	under   *Renderer // the one that an overlay lies on, which watches the files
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
func New(m config.Model, o Options) (*Renderer, error) {
	s, tree, err := newSettings(m, o)
	if err != nil {
		return nil, err
	}
	s.logger = cmp.Or(o.Logger, slog.New(slog.DiscardHandler)).With("model", m.Name)
	r := &Renderer{library: newLibrary(tree), logger: s.logger, edits: map[string]*edit{}}
	r.library.loading = o.Survey
	e, err := newVersion(s, m.Subject, r.library, nil)
	r.library.loading = nil
	if err != nil {
		return nil, tree.explain(err)
	}
	r.current.Store(e)
	return r, nil
}

// Render renders the subject and the bodies. Params are nil, a map, a struct
// or a [encoding/json.RawMessage]. An empty locale is the model's.
func (r *Renderer) Render(params any, locale string) (Output, error) {
	t, run, err := r.start(params, locale)
	if err != nil {
		return Output{}, err
	}
	defer run.finish()
	out, err := t.renderBodies(run)
	if err != nil {
		return Output{}, err
	}
	out.Subject, err = t.renderSubject(run)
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

func (r *Renderer) start(params any, locale string) (t *translation, _ *run, err error) {
	defer catch(&err)
	e := r.current.Load()
	if r.zone == nil {
		t, err = e.translation(locale)
	} else {
		t, err = e.translationIn(r.zone, locale)
	}
	if err == nil {
		params, err = e.shaped(params, cmp.Or(r.zone, e.zone))
	}
	if err != nil {
		return nil, nil, err
	}
	return t, startRun(params), nil
}

// SetSubject replaces the model's subject. On error the old one stays.
func (r *Renderer) SetSubject(subject string) error {
	r.mu.Lock()
	defer r.mu.Unlock()
	old := r.current.Load()
	if subject == old.subject {
		return nil
	}
	e, err := old.revise(subject, nil)
	if err != nil {
		return err
	}
	r.current.Store(e)
	return nil
}

// File renders a lone template, with its folder as the root. A FreeMarker file
// comes out as it would from Java: only .ftlh escapes, and a byte order mark stays.
func File(
	path string, params any, locale, zone, encoding string, private ...string,
) (body, contentType string, _ error) {
	if _, err := loadZone(zone); err != nil && zone != "" {
		return "", "", err
	}
	dir, name := filepath.Split(path)
	m := config.Model{
		Template:    name,
		Engine:      config.EngineGo,
		ContentType: "text/html",
		Locale:      locale,
		TimeZone:    zone,
		Encoding:    encoding,
	}
	switch {
	case hasExtension(name, ".md"):
		m.ContentType = config.Markdown
		if raw, _ := os.ReadFile(path); isSurelyNotGo(string(raw)) { // it is read again, with a better error
			m.Engine = config.EngineFreeMarker
		}
	case hasFreeMarkerExtension(name), onlyFreeMarkerTags(path):
		m.Engine, m.Escape = config.EngineFreeMarker, new(false)
	case hasExtension(name, ".txt"):
		m.ContentType = "text/plain"
	}
	s, tree, err := newSettings(m, Options{Dir: dir, Private: private})
	if err != nil {
		return "", "", err
	}
	if m.Engine == config.EngineFreeMarker && !s.markdown {
		s.keepBOM, s.dialect.Lenient = true, false
	}
	e := &version{settings: s, files: newView(s, newLibrary(tree), nil)}
	t, err := e.compile(s.locale)
	if err != nil {
		return "", "", err
	}
	run := &run{params: params}
	body, err = run.execute(t.body)
	return body, config.SentType(m.ContentType), err
}

// onlyFreeMarkerTags stands in for the engine key, which a lone file has no model to give.
func onlyFreeMarkerTags(path string) bool {
	raw, _ := os.ReadFile(path) // it is read again, with a better error
	return freeMarkerSyntax.Match(raw) && !goSyntax.Match(raw)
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
	out.Files, out.onlyFrame = run.files, run.onlyFrame
	return out, nil
}

func (t *translation) variables() ([]string, error) { return variablesOf(t.subject, t.body, t.text) }

// variablesOf passes over a nil template.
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
	if v := recover(); v != nil {
		*err = fmt.Errorf("template panicked: %v", v)
	}
}
