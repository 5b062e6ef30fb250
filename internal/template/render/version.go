package render

import (
	"errors"
	"io/fs"
	"maps"
	"regexp"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"github.com/mailpool/mailpool/internal/store"
)

// A version is a model's templates, compiled from one state of its files.
type version struct {
	*settings
	subject string // as the config has it
	files   *view

	standard    *translation // in the model's locale
	locales     []locale     // those that have files of their own
	variables   []string
	loaded      map[string]source // the files read before any send
	goFiles     sync.Map          // the names of the files that were parsed as Go templates
	attachments []store.Attachment
	usesBundles bool
	warnings    warnings
	unresolved  []string // the warnings that loading gave
	// loadedWarnings are those about the files in loaded, which are searched once.
	loadedWarnings func() []string

	mu    sync.Mutex                              // held to replace byTag
	byTag atomic.Pointer[map[string]*translation] // by the locale as a message spells it

	// These serve the messages that have a time zone of their own.
	zones boundedCache[string, *time.Location]
	zoned boundedCache[zonedKey, *translation]
}

// maxTranslations bounds byTag, whose keys come from outside.
const maxTranslations = 128

// subjectName stands for a file name in errors about the config's subject.
const subjectName = "subject"

// newVersion compiles a model's templates in every locale that has files.
func newVersion(s *settings, subject string, l *library, edits map[string]string) (_ *version, err error) {
	defer catch(&err)
	e := &version{settings: s, subject: subject, files: newView(s, l, edits)}
	e.byTag.Store(&map[string]*translation{})
	if err := e.loadAttachments(); err != nil {
		return nil, err
	}
	e.standard, err = e.load(s.locale)
	if err != nil {
		return nil, err
	}
	e.locales, err = e.findLocales()
	if err != nil {
		return nil, err
	}
	for _, l := range e.locales {
		if !e.hasFilesFor(l) {
			continue
		}
		if _, err := e.load(l); err != nil {
			return nil, err
		}
	}
	slices.Sort(e.variables)
	e.variables = slices.Compact(e.variables)
	e.loaded, e.unresolved, e.warnings.logger = e.files.sources(), e.warnings.list(), s.logger
	e.loadedWarnings = sync.OnceValue(e.inspectFiles)
	return e, nil
}

// revise returns the version that follows e. That one also reads the files
// which only sends have reached, as when a param names an include, so that
// edits to those are checked too.
func (e *version) revise(subject string, edits map[string]string) (_ *version, err error) {
	defer catch(&err)
	next, err := newVersion(e.settings, subject, e.files.library, edits)
	if err != nil {
		return nil, err
	}
	for name, old := range e.files.sources() {
		if _, ok := e.loaded[name]; ok {
			continue
		}
		text, err := next.files.text(name)
		if err == nil && text != old.text {
			err = next.checkFreeMarkerEdit(name, old.text, text)
		}
		if err != nil {
			return nil, err
		}
	}
	return next, nil
}

// load compiles a translation with all that it includes, and notes its variables.
func (e *version) load(l locale) (*translation, error) {
	t, err := e.compile(l)
	if err != nil {
		return nil, err
	}
	names, err := t.variables()
	e.variables = append(e.variables, names...)
	return t, err
}

// messageCall matches the use of a message, in either language.
var messageCall = regexp.MustCompile(`\bmsg\s*(\(|\?with|\s["$.])|@\w+\.message`)

func usesMessages(text string) bool {
	return containsAny(text, "msg", ".message") && messageCall.MatchString(text)
}

// findLocales lists the locales into which any file in use is translated. It
// reads the message bundles too, which FreeMarker would leave until a send.
func (e *version) findLocales() ([]locale, error) {
	var locales []locale
	usesBundles := e.namesMessages || usesMessages(e.subject)
	for name, src := range e.files.sources() {
		original, _ := splitTranslation(name)
		locales = slices.AppendSeq(locales, maps.Values(e.files.translations(name)))
		locales = slices.AppendSeq(locales, maps.Values(e.files.translations(original)))
		usesBundles = usesBundles || usesMessages(src.text)
	}
	e.usesBundles = usesBundles && (e.body != "" || e.subjectFile != "")
	if e.usesBundles {
		bundleName := e.formats.Messages + bundleExtension
		bundles := e.files.translations(bundleName)
		locales = slices.AppendSeq(locales, maps.Values(bundles))
		for _, name := range append(slices.Sorted(maps.Keys(bundles)), bundleName) {
			_, err := e.files.text(name)
			if _, misfit := errors.AsType[*encodingError](err); misfit {
				return nil, err
			}
		}
	}
	slices.Sort(locales)
	return slices.Compact(locales), nil
}

// hasFilesFor reports whether each of the model's files exists in a locale. One
// may not, where there is a_en.ftl but no a.ftl.
func (e *version) hasFilesFor(l locale) bool {
	return !slices.ContainsFunc([]string{e.body, e.text, e.subjectFile, e.layout}, func(name string) bool {
		if name == "" {
			return false
		}
		_, _, err := e.files.find(name, l)
		return errors.Is(err, fs.ErrNotExist)
	})
}

// translation returns the templates for a message's locale. After the first
// message in that locale it takes no lock.
func (e *version) translation(tag string) (*translation, error) {
	if tag == "" {
		return e.standard, nil
	}
	if t, ok := (*e.byTag.Load())[tag]; ok {
		return t, nil
	}
	return e.addTranslation(tag)
}

func (e *version) addTranslation(tag string) (t *translation, err error) {
	defer catch(&err)
	l, err := parseLocale(tag)
	if err != nil {
		return nil, err
	}
	t = e.standard
	if l != e.locale {
		t, err = e.compile(l)
		if err != nil {
			return nil, err
		}
	}

	e.mu.Lock()
	defer e.mu.Unlock()
	byTag := map[string]*translation{strings.Clone(tag): t}
	// A full cache starts afresh: the locales in real use soon come back.
	if old := *e.byTag.Load(); len(old) < maxTranslations {
		maps.Copy(byTag, old)
	}
	e.byTag.Store(&byTag)
	return t, nil
}

// A part is the job that a template does in a mail.
type part struct {
	name, text string
	layout     string // the file that wraps it, if any
	html       bool   // if not, nothing in it is ever escaped
	escape     bool

	// These are for a piece of a Markdown mail. Only its body and its footer have an encloser.
	inFreeMarker bool
	enclose      encloser
}

func (e *version) compile(l locale) (t *translation, err error) {
	t = &translation{literalSubject: e.subject}
	t.content = sync.OnceValues(func() (m *markdownMail, err error) {
		defer catch(&err)
		m, _, err = e.compileMarkdown("", l)
		return m, err
	})
	switch {
	case e.markdown && e.body != "":
		t.body, t.subject, err = e.compileMarkdown(e.body, l)
	case e.markdown:
		_, err = t.content() // so that a fault in the brand's files shows at once
	default:
		t.body, err = e.compileFile(part{name: e.body, layout: e.layout, html: e.html, escape: e.escape}, l)
	}
	if err != nil {
		return nil, err
	}
	t.text, err = e.compileFile(part{name: e.text}, l)
	if err != nil {
		return nil, err
	}
	subject := part{name: subjectName, text: e.subject}
	switch {
	case t.subject != nil: // the Markdown file's own
	case e.subjectFile != "":
		t.subject, err = e.compileFile(part{name: e.subjectFile}, l)
	case e.body == "":
		// With no template there is no language, so the subject is literal.
	case e.freeMarker && mayBeFreeMarker(e.subject):
		t.subject, err = e.parseFreeMarker(subject, l)
	case !e.freeMarker && strings.Contains(e.subject, "{{"):
		t.subject, err = e.compileGo(subject, l)
	}
	if subject, ok := t.subject.(freeMarkerTemplate); ok && err == nil && len(e.dialect.AutoInclude) > 0 {
		t.subject, err = e.withoutPrelude(subject, l)
	}
	if err != nil {
		return nil, err
	}
	return t, nil
}

func (e *version) compileFile(p part, l locale) (template, error) {
	if p.name == "" {
		return nil, nil
	}
	found, text, err := e.files.find(p.name, l)
	if err != nil {
		return nil, err
	}
	if e.isFreeMarker(p.name, text) {
		return e.loadFreeMarker(p, l)
	}
	p.name, p.text = found, text
	return e.compileGo(p, l)
}

// isFreeMarker says which language one of the model's files is in. Beside a
// FreeMarker body, a .txt file may be in either, and its tags tell.
func (e *version) isFreeMarker(name, text string) bool {
	switch {
	case name == e.body:
		return e.freeMarker
	case hasFreeMarkerExtension(name):
		return true
	case e.freeMarker:
		return isSurelyNotGo(text)
	}
	return false
}

func isSurelyNotGo(text string) bool {
	return !strings.Contains(text, "{{") || freeMarkerSyntax.MatchString(text)
}
