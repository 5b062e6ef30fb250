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
func newVersion(conf *settings, subject string, cache *fileCache, edits map[string]string) (_ *version, err error) {
	defer catch(&err)
	result := &version{settings: conf, subject: subject, files: newView(conf, cache, edits)}
	result.byTag.Store(&map[string]*translation{})
	if err := result.loadAttachments(); err != nil {
		return nil, err
	}
	result.standard, err = result.load(conf.locale)
	if err != nil {
		return nil, err
	}
	result.locales, err = result.findLocales()
	if err != nil {
		return nil, err
	}
	for _, loc := range result.locales {
		if !result.hasFilesFor(loc) {
			continue
		}
		if _, err := result.load(loc); err != nil {
			return nil, err
		}
	}
	slices.Sort(result.variables)
	result.variables = slices.Compact(result.variables)
	result.loaded = result.files.sources()
	result.unresolved = result.warnings.list()
	result.warnings.logger = conf.logger
	result.loadedWarnings = sync.OnceValue(result.inspectFiles)
	return result, nil
}

// revise compiles the next version, with a new subject or edited files. It also reads the files that only sends
// have reached, as when a param names an include, so that edits to those are checked too.
func (v *version) revise(subject string, edits map[string]string) (_ *version, err error) {
	defer catch(&err)
	next, err := newVersion(v.settings, subject, v.files.cache, edits)
	if err != nil {
		return nil, err
	}
	for name, old := range v.files.sources() {
		if _, ok := v.loaded[name]; ok {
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
func (v *version) load(loc locale) (*translation, error) {
	templates, err := v.compile(loc)
	if err != nil {
		return nil, err
	}
	names, err := templates.variables()
	v.variables = append(v.variables, names...)
	return templates, err
}

// messageCall matches the use of a message, in either language.
var messageCall = regexp.MustCompile(`\bmsg\s*(\(|\?with|\s["$.])|@\w+\.message`)

func usesMessages(text string) bool {
	return containsAny(text, "msg", ".message") && messageCall.MatchString(text)
}

// findLocales lists the locales into which any file in use is translated. It
// reads the message bundles too, which FreeMarker would leave until a send.
func (v *version) findLocales() ([]locale, error) {
	var locales []locale
	usesBundles := v.namesMessages || usesMessages(v.subject)
	for name, src := range v.files.sources() {
		original, _ := splitTranslation(name)
		locales = slices.AppendSeq(locales, maps.Values(v.files.translations(name)))
		locales = slices.AppendSeq(locales, maps.Values(v.files.translations(original)))
		usesBundles = usesBundles || usesMessages(src.text)
	}
	v.usesBundles = usesBundles && (v.body != "" || v.subjectFile != "")
	if v.usesBundles {
		bundleName := v.formats.Messages + bundleExtension
		bundles := v.files.translations(bundleName)
		locales = slices.AppendSeq(locales, maps.Values(bundles))
		for _, name := range append(slices.Sorted(maps.Keys(bundles)), bundleName) {
			_, err := v.files.text(name)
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
func (v *version) hasFilesFor(loc locale) bool {
	return !slices.ContainsFunc([]string{v.body, v.text, v.subjectFile, v.layout}, func(name string) bool {
		if name == "" {
			return false
		}
		_, _, err := v.files.find(name, loc)
		return errors.Is(err, fs.ErrNotExist)
	})
}

// translation returns the templates for a message's locale. After the first
// message in that locale it takes no lock.
func (v *version) translation(tag string) (*translation, error) {
	if tag == "" {
		return v.standard, nil
	}
	if t, ok := (*v.byTag.Load())[tag]; ok {
		return t, nil
	}
	return v.addTranslation(tag)
}

func (v *version) addTranslation(tag string) (templates *translation, err error) {
	defer catch(&err)
	loc, err := parseLocale(tag)
	if err != nil {
		return nil, err
	}
	templates = v.standard
	if loc != v.locale {
		templates, err = v.compile(loc)
		if err != nil {
			return nil, err
		}
	}

	v.mu.Lock()
	defer v.mu.Unlock()
	byTag := map[string]*translation{strings.Clone(tag): templates}
	// A full cache starts afresh: the locales in real use soon come back.
	old := *v.byTag.Load()
	if len(old) < maxTranslations {
		maps.Copy(byTag, old)
	}
	v.byTag.Store(&byTag)
	return templates, nil
}

// A part is a template to compile, such as the subject, the body or the text, with how it must be escaped.
type part struct {
	name, text string
	layout     string // the file that wraps it, if any
	html       bool   // if not, nothing in it is ever escaped
	escape     bool

	// These are for a piece of a Markdown mail. Only its body and its footer have an encloser.
	inFreeMarker bool
	enclose      encloser
}

func (v *version) compile(loc locale) (templates *translation, err error) {
	templates = &translation{literalSubject: v.subject}
	templates.content = sync.OnceValues(func() (m *markdownMail, err error) {
		defer catch(&err)
		m, _, err = v.compileMarkdown("", loc)
		return m, err
	})
	switch {
	case v.markdown && v.body != "":
		templates.body, templates.subject, err = v.compileMarkdown(v.body, loc)
	case v.markdown:
		_, err = templates.content() // so that a fault in the brand's files shows at once
	default:
		templates.body, err = v.compileFile(part{name: v.body, layout: v.layout, html: v.html, escape: v.escape}, loc)
	}
	if err != nil {
		return nil, err
	}
	templates.text, err = v.compileFile(part{name: v.text}, loc)
	if err != nil {
		return nil, err
	}
	subject := part{name: subjectName, text: v.subject}
	switch {
	case templates.subject != nil: // the Markdown file's own
	case v.subjectFile != "":
		templates.subject, err = v.compileFile(part{name: v.subjectFile}, loc)
	case v.body == "":
		// With no template there is no language, so the subject is literal.
	case v.freeMarker && mayBeFreeMarker(v.subject):
		templates.subject, err = v.parseFreeMarker(subject, loc)
	case !v.freeMarker && strings.Contains(v.subject, "{{"):
		templates.subject, err = v.compileGo(subject, loc)
	}
	if subject, ok := templates.subject.(freeMarkerTemplate); ok && err == nil && len(v.dialect.AutoInclude) > 0 {
		templates.subject, err = v.withoutPrelude(subject, loc)
	}
	if err != nil {
		return nil, err
	}
	return templates, nil
}

func (v *version) compileFile(spec part, loc locale) (template, error) {
	if spec.name == "" {
		return nil, nil
	}
	found, text, err := v.files.find(spec.name, loc)
	if err != nil {
		return nil, err
	}
	if v.isFreeMarker(spec.name, text) {
		return v.loadFreeMarker(spec, loc)
	}
	spec.name, spec.text = found, text
	return v.compileGo(spec, loc)
}

// isFreeMarker says which language one of the model's files is in. Beside a
// FreeMarker body, a .txt file may be in either, and its tags tell.
func (v *version) isFreeMarker(name, text string) bool {
	switch {
	case name == v.body:
		return v.freeMarker
	case hasFreeMarkerExtension(name):
		return true
	case v.freeMarker:
		return isSurelyNotGo(text)
	}
	return false
}

func isSurelyNotGo(text string) bool {
	return !strings.Contains(text, "{{") || freeMarkerSyntax.MatchString(text)
}
