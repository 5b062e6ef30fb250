package freemarker

import (
	"errors"
	"fmt"
	"io/fs"
	"iter"
	"path"
	"regexp"
	"strings"

	"github.com/mailpool/mailpool/freemarker/internal/locale"
	"github.com/mailpool/mailpool/freemarker/internal/markup"
	"github.com/mailpool/mailpool/freemarker/internal/syntax"
	"github.com/mailpool/mailpool/internal/template/translated"
)

const byteOrderMark = "\ufeff"

// namedFile is a parsed file, with the name by which it was asked for. That name has no locale suffix, even if
// the file is a translation.
type namedFile struct {
	name string
	*syntax.File
}

// fileKind says how a file is to be understood.
type fileKind uint8

const (
	templateFile fileKind = iota
	textFile
	bundleFile
)

type fileKey struct {
	name string
	kind fileKind
}

// parsedFile is the result of reading and parsing a file: a template, a message bundle or an error.
type parsedFile struct {
	file         *syntax.File
	messages     map[string]string
	name, source string // of a bundle
	err          error
}

// absentError says that no translation of a file exists.
type absentError struct{ outsideRoot bool }

func (absentError) Is(target error) bool { return target == fs.ErrNotExist }

func (e absentError) Error() string {
	if e.outsideRoot {
		return "the path leads outside the template root"
	}
	return "no such file under the template root"
}

// resolve returns the path from the root for a name that is used in the file base.
func resolve(base, name string) string {
	if strings.HasPrefix(name, "/") {
		base = ""
	}
	return strings.TrimPrefix(path.Join(path.Dir(base), strings.TrimLeft(name, "/")), "/")
}

// load finds the best translation of a file. Its error is an *Error.
func (e *Engine) load(name string, loc locale.Locale, kind fileKind) (namedFile, error) {
	if !fs.ValidPath(name) {
		return namedFile{}, &Error{File: name, Err: absentError{outsideRoot: true}}
	}
	extension := path.Ext(name)
	for _, suffix := range e.suffixes(loc) {
		for candidate := range acquisitions(strings.TrimSuffix(name, extension) + suffix + extension) {
			if found, ok := e.read(candidate, kind); ok {
				return namedFile{name, found.file}, found.err
			}
		}
	}
	return namedFile{}, &Error{File: name, Err: absentError{}}
}

// suffixes returns what may be added to a file's name for a translation that suits a locale, best first.
func (e *Engine) suffixes(loc locale.Locale) []string {
	suffixes, known := e.localeSuffixes.get(loc)
	if known {
		return suffixes
	}
	suffixes = loc.Suffixes()
	if e.config.Lenient {
		suffixes = translated.Suffixes(loc.WithScript())
	}
	e.localeSuffixes.put(loc, suffixes)
	return suffixes
}

// acquisitions yields the paths at which to look for a file. That is just name, unless it uses what FreeMarker
// calls acquisition: for a/b/*/c it yields a/b/c, a/c and c.
func acquisitions(name string) iter.Seq[string] {
	return func(yield func(string) bool) {
		star := strings.LastIndex("/"+name, "/*/")
		if star < 0 {
			yield(name)
			return
		}
		dir := path.Clean(strings.ReplaceAll(name[:star], "*/", ""))
		rest := name[star+len("*/"):]
		for yield(path.Join(dir, rest)) && dir != "." {
			dir = path.Dir(dir)
		}
	}
}

// read returns what a file holds, or false if it is absent. A failure to read is not remembered.
func (e *Engine) read(name string, kind fileKind) (*parsedFile, bool) {
	key := fileKey{name, kind}
	if known, ok := e.files.Load(key); ok {
		return known.(*parsedFile), true
	}
	_, absent := e.absent.get(name)
	if absent || e.config.FS == nil {
		return nil, false
	}
	data, err := fs.ReadFile(e.config.FS, name)
	switch {
	case errors.Is(err, fs.ErrNotExist):
		if len(name) <= maxCachedText {
			e.absent.put(name, struct{}{})
		}
		return nil, false
	case err != nil:
		return &parsedFile{err: &Error{File: name, Err: err}}, true
	}
	result := new(parsedFile)
	source := string(data)
	switch kind {
	case templateFile:
		result.file, result.err = e.parse(name, source)
	case textFile:
		result.file = &syntax.File{Name: name, Body: []syntax.Node{&syntax.Text{Text: e.withoutBOM(source)}}}
	case bundleFile:
		result.name, result.source = name, source
		result.messages, result.err = parseBundle(name, source)
	}
	first, _ := e.files.LoadOrStore(key, result)
	return first.(*parsedFile), true
}

func (e *Engine) withoutBOM(source string) string {
	rest := strings.TrimPrefix(source, byteOrderMark)
	// A header must be the first thing in its file, so the mark is dropped before one even with KeepBOM.
	if e.config.KeepBOM && !strings.HasPrefix(rest, "<#ftl") && !strings.HasPrefix(rest, "[#ftl") {
		return source
	}
	return rest
}

func (e *Engine) parse(name, source string) (*syntax.File, error) {
	format := markup.Undefined
	if e.config.EscapeHTML {
		format = markup.LegacyHTML
	}
	square := e.config.TagSyntax == "square_bracket" ||
		e.config.TagSyntax == "auto_detect" && strings.HasPrefix(firstTag.FindString(source), "[")
	file, err := syntax.Parse(name, e.withoutBOM(source), syntax.Options{
		Format: markup.OfFile(name, format), NoEscape: e.config.NoEscape, Square: square, Check: e.checkName,
	})
	if bad, ok := errors.AsType[*syntax.Error](err); ok {
		return nil, newFault(bad.File, bad.Span, bad.Err).toError()
	}
	return file, err
}

// firstTag finds a file's first tag, whose bracket decides the syntax under auto_detect.
var firstTag = regexp.MustCompile(`[<\[](#--|#[a-z]+[\s/>\]]|@)`)

// parsePrelude writes the automatic imports and includes as a template, a line for each.
func (e *Engine) parsePrelude() (namedFile, error) {
	quoted := func(path string) string { return `r"/` + strings.Trim(path, `"' `) + `"` }
	var source string
	for _, library := range e.config.AutoImport {
		path, name, ok := strings.Cut(library, " as ")
		if !ok {
			return namedFile{}, fmt.Errorf(`the automatic import %q is not written as "lib/ui.ftl as ui"`, library)
		}
		source += "<#import " + quoted(path) + " as " + name + ">\n"
	}
	for _, path := range e.config.AutoInclude {
		source += "<#include " + quoted(path) + ">\n"
	}
	if source == "" {
		return namedFile{}, nil
	}
	const name = "auto_import or auto_include"
	file, err := e.parse(name, "<#ftl strip_text=true>"+source)
	return namedFile{name, file}, err
}

// checkName tells the parser which names the evaluator knows.
func (e *Engine) checkName(kind syntax.NameKind, name string) error {
	switch kind {
	case syntax.BuiltinName:
		if reason, ok := unsupportedBuiltins[name]; ok {
			return fmt.Errorf("%w: ?%s %s", errors.ErrUnsupported, name, reason)
		}
		if e.builtins[name].apply == nil {
			return fmt.Errorf("there is no built-in ?%s", name)
		}
	case syntax.LoopBuiltinName:
		if !e.builtins[name].needsLoop {
			return errNotLoopBuiltin
		}
	case syntax.SpecialName:
		return checkSpecialName(name)
	case syntax.SettingName:
		return checkSettingName(name)
	}
	return nil
}

var errNotLoopBuiltin = errors.New("not a built-in for loop variables")
