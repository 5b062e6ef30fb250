package render

import (
	"cmp"
	"errors"
	"io/fs"
	"maps"
	"path"
	"regexp"
	"slices"
	"strings"

	"github.com/mailpool/mailpool/internal/lazyregexp"
)

// maxWalk bounds the search of a root that holds much besides templates.
const maxWalk = 20_000

var (
	// inclusion captures the path in an include: terms that are joined by +.
	inclusion = lazyregexp.New(`(?:[<\[]#(?:include|import)\s|\.get_?[oO]ptional_?[tT]emplate\()\s*(` + pathTerm +
		`(?:\s*\+\s*` + pathTerm + `)*)`)
	term = lazyregexp.New(pathTerm)
	// unknownPart matches an interpolation within a path.
	unknownPart = lazyregexp.New(`\$\{[^}]*\}`)
)

const pathTerm = `(?:r?"(?:\$\{[^}]*\}|[^"])*"|r?'(?:\$\{[^}]*\}|[^'])*'|` +
	`(?:[\pL\pN_.?!]|\([^()]*\)|\[[^\]]*\]|"[^"]*"|'[^']*')+)`

// Vagueness is how little a computed include says of its path.
type Vagueness int

// The degrees of vagueness, from the least.
const (
	KnownPrefix Vagueness = iota // it starts with text, as "parts/${kind}.ftl" does
	InFolder                     // it starts with a param, so only the folder of the including file is known
	Anywhere                     // as InFolder, but that folder is the root
)

// DynamicIncludes finds the files that params can make the templates include. For <#include "parts/${kind}.ftl">, that
// is every .ftl under parts, with what those include.
//
// It leaves out includes that are vaguer than most, and the files for which skip is true. matches reports
// whether a path fits one of the includes, even if no such file exists yet.
func (r *Renderer) DynamicIncludes(
	most Vagueness, skip func(path string) bool,
) (files []string, matches func(path string) bool) {
	scratch := r.scratch()
	var patterns []*regexp.Regexp
	var candidates []string
	matches = func(file string) bool {
		matchesFile := func(p *regexp.Regexp) bool { return p.MatchString(file) || p.MatchString(Original(file)) }
		return slices.ContainsFunc(patterns, matchesFile)
	}
	searched := map[string]bool{}
	sources := r.current.Load().loaded
	for len(sources) > 0 {
		known := len(patterns)
		for name, src := range sources {
			searched[name] = true
			patterns = append(patterns, computedPaths(name, src.text, r.current.Load().loaded, most)...)
		}
		if known == 0 && len(patterns) > 0 {
			candidates = r.cache.tree.walk()
		}
		for _, name := range candidates {
			if !searched[name] && matches(name) && !skip(name) {
				_ = scratch.readWithIncludes(name) // it may be no template at all
			}
		}
		sources = scratch.files.sources()
		maps.DeleteFunc(sources, func(name string, _ source) bool { return searched[name] })
	}
	return r.paths(slices.Collect(maps.Keys(scratch.files.sources()))), matches
}

// readWithIncludes compiles a FreeMarker file by itself, in each of its translations.
func (v *version) readWithIncludes(name string) error {
	_, err := v.files.text(name)
	for _, loc := range slices.AppendSeq([]locale{v.locale}, maps.Values(v.files.translations(name))) {
		t, fault := v.loadFreeMarker(part{name: name, html: v.html, escape: v.escape}, loc)
		if fault == nil {
			_, fault = t.variables()
		}
		err = cmp.Or(err, fault)
	}
	return err
}

// CompileFile compiles a file that only params can lead to, and returns the files that it reads.
// A message that it lacks is an error too.
func (r *Renderer) CompileFile(file string) (reads []string, _ error) {
	scratch := r.scratch()
	if !scratch.freeMarker || IsMessages(file) {
		return nil, nil
	}
	err := scratch.readWithIncludes(Name(file))
	for _, warning := range scratch.warnings.list() {
		if err == nil && strings.Contains(warning, "has the key") {
			err = errors.New(warning)
		}
	}
	return r.paths(slices.Collect(maps.Keys(scratch.files.sources()))), err
}

// scratch returns a version that has read nothing, and that no send uses.
func (r *Renderer) scratch() *version {
	s := r.current.Load().settings
	return &version{settings: s, files: newView(s, r.cache, nil)}
}

// computedPaths returns a pattern for each of a file's includes that loading does not follow.
func computedPaths(name, text string, loaded map[string]source, most Vagueness) (patterns []*regexp.Regexp) {
	const anything = "\x00"
	if !containsAny(text, "#include", "#import", "ptional") {
		return nil
	}
	for _, include := range inclusion().FindAllStringSubmatch(text, -1) {
		glob := ""
		terms := term().FindAllString(include[1], -1)
		for _, t := range terms {
			t = strings.TrimPrefix(t, "r")
			if t != "" && strings.ContainsAny(t[:1], `"'`) {
				glob += unknownPart().ReplaceAllString(strings.Trim(t, `"'`), anything)
			} else {
				glob += anything
			}
		}
		if len(terms) == 1 && !strings.Contains(glob, anything) && !strings.HasPrefix(include[0], ".") {
			continue
		}
		if glob == anything { // as in a macro, whose callers name the file
			patterns = append(patterns, namedPaths(name, loaded)...)
		}
		vagueness := KnownPrefix
		if strings.HasPrefix(strings.TrimLeft(glob, "/"), anything) {
			vagueness = InFolder
			if glob[0] == '/' || path.Dir(name) == "." {
				vagueness = Anywhere
			}
		}
		if vagueness > most {
			continue
		}
		if !strings.HasPrefix(glob, "/") && (vagueness == KnownPrefix || most != Anywhere) {
			// The path is relative. At Anywhere it is left at the root, since a param may start with a slash.
			glob = path.Join(path.Dir(name), glob)
		}
		pattern := strings.ReplaceAll(regexp.QuoteMeta(strings.TrimLeft(glob, "/")), anything, ".*")
		if strings.HasSuffix(glob, anything) { // a path that is all unknown must not take in every file
			pattern += `(\.ftl[hx]?|` + regexp.QuoteMeta(path.Ext(name)) + `)`
		}
		patterns = append(patterns, regexp.MustCompile("^"+pattern+"$"))
	}
	return patterns
}

var fileInTag = lazyregexp.New(`[<\[][#@][^<>]*?["']([^"'<>$]+\.\w+)["']`)

// namedPaths returns a pattern for each file's name that stands in a tag, as the file from would resolve it.
func namedPaths(from string, loaded map[string]source) (patterns []*regexp.Regexp) {
	for _, src := range loaded {
		for _, m := range fileInTag().FindAllStringSubmatch(src.text, -1) {
			name, rooted := strings.CutPrefix(m[1], "/")
			if !rooted {
				name = path.Join(path.Dir(from), name)
			}
			patterns = append(patterns, regexp.MustCompile("^"+regexp.QuoteMeta(name)+"$"))
		}
	}
	return patterns
}

// walk returns the names of the files under the root, except for hidden ones and those in unreadable folders.
func (t *tree) walk() (names []string) {
	_ = fs.WalkDir(t.root, ".", func(name string, entry fs.DirEntry, err error) error {
		hidden := name != "." && strings.HasPrefix(path.Base(name), ".")
		switch {
		case len(names) == maxWalk:
			return fs.SkipAll
		case err != nil, hidden && entry.IsDir():
			return fs.SkipDir
		case !hidden && !entry.IsDir():
			names = append(names, name)
		}
		return nil
	})
	return names
}
