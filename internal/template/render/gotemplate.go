package render

import (
	"errors"
	"fmt"
	htmltemplate "html/template"
	"io"
	"maps"
	"path"
	"regexp"
	"slices"
	"strings"
	texttemplate "text/template"
	"text/template/parse"
)

// contentName is how a layout calls for the body.
const contentName = "content"

// A goTemplate is a template of html/template or text/template.
type goTemplate struct {
	compiled interface {
		Execute(io.Writer, any) error
	}
	form  form // nil unless the template is that simple
	reads []string

	nullFields bool // see converter
	timed      bool
	dropsBody  bool // its layout never calls for the body
}

func (t goTemplate) variables() ([]string, error) { return t.reads, nil }

func (t goTemplate) execute(r *run) (err error) {
	if r.plain == nil || r.nullFields != t.nullFields {
		r.plain, err = plainParams(r.params, t.nullFields)
		if err != nil {
			return err
		}
		r.nullFields = t.nullFields
	}
	if filled, ok := t.form.fill(r.output, r.plain); ok {
		r.output = filled
		return nil
	}
	r.timed = t.timed
	return withoutInternals(t.compiled.Execute(r, r.plain))
}

// A goSet gathers the trees that make up one template.
type goSet struct {
	version  *version
	locale   locale
	funcs    map[string]any
	trees    map[string]*parse.Tree
	sources  map[string]string // by file
	markdown bool
	ownFile  string // the part's, as against its layout and includes
}

func (e *version) compileGo(p part, l locale) (template, error) {
	s := &goSet{
		version:  e,
		locale:   l,
		funcs:    e.goFuncs(l),
		trees:    map[string]*parse.Tree{},
		sources:  map[string]string{},
		ownFile:  p.name,
		markdown: p.enclose != nil,
	}
	if s.markdown {
		p.enclose.addGoFuncs(s.funcs)
	}
	main, err := s.addPart(p)
	if err != nil {
		return nil, err
	}
	if err := s.addIncludes(); err != nil {
		return nil, err
	}
	t := goTemplate{
		reads:     goVariables(s.trees, main, e.sketch),
		timed:     e.overlay != nil,
		dropsBody: p.layout != "" && s.dropsBody(main),
	}
	for _, file := range slices.Sorted(maps.Keys(s.sources)) {
		t.nullFields = t.nullFields ||
			slices.ContainsFunc(goAction.FindAllString(s.sources[file], -1), nullField.MatchString)
		s.checkMessages(file)
	}
	for _, tree := range s.trees {
		instrument(tree)
		if s.markdown {
			encloseActions(tree)
		}
		if p.escape {
			keepConditionalComments(tree)
		}
	}
	if p.escape {
		t.compiled, err = s.linkHTML(main)
	} else {
		t.compiled, err = s.linkText(main)
	}
	if err != nil {
		return nil, err
	}
	t.form = formOf(s.trees[main])
	if e.onTrial {
		for _, tree := range s.trees {
			refuseCollections(tree)
		}
	}
	return t, nil
}

// dropsBody is true if the layout reaches nothing of the body's file, or not its text.
func (s *goSet) dropsBody(main string) bool {
	reached, usesFile := []string{main}, false
	for i := 0; i < len(reached); i++ {
		tree := s.trees[reached[i]]
		usesFile = usesFile || tree.ParseName == s.ownFile
		for node := range statements(tree.Root) {
			if call, ok := node.(*parse.TemplateNode); ok && !slices.Contains(reached, call.Name) {
				reached = append(reached, call.Name)
			}
		}
	}
	return !usesFile || !slices.Contains(reached, contentName) && !parse.IsEmptyTree(s.trees[contentName].Root)
}

var goMessageKey = regexp.MustCompile(`[{(|]-?\s*msg\s+"([^"\\]+)"`)

func (s *goSet) checkMessages(file string) {
	if s.version.funcs["msg"] != nil {
		return
	}
	text, msg := s.sources[file], s.version.messageFunc(s.locale)
	for _, at := range goAction.FindAllStringIndex(text, -1) {
		if action := text[at[0]:at[1]]; !strings.HasPrefix(strings.TrimLeft(action, "{- "), "/*") {
			for _, call := range goMessageKey.FindAllStringSubmatch(action, -1) {
				if _, err := msg(call[1]); err != nil {
					s.version.warnings.add(fmt.Sprintf("%s:%d: %v", file, lineAt(text, at[0]), err))
				}
			}
		}
	}
}

// addPart returns the name of the tree to run. The layout is parsed first, so
// that the body's definitions replace its blocks.
func (s *goSet) addPart(p part) (main string, err error) {
	if p.layout == "" {
		return p.name, s.add(p.name, p.name, p.text)
	}
	if err := s.addFile(p.layout); err != nil {
		return "", err
	}
	fallback := s.trees[contentName]
	if err := s.add(p.name, p.name, p.text); err != nil {
		return "", err
	}
	if s.trees[contentName] == fallback {
		s.trees[contentName] = s.trees[p.name]
		delete(s.trees, p.name)
	}
	return p.layout, nil
}

func (s *goSet) addFile(name string) error {
	found, text, err := s.version.files.find(name, s.locale)
	if err != nil {
		return err
	}
	return s.add(name, found, text)
}

// add parses a file, whose top level will go by name.
func (s *goSet) add(name, file, text string) error {
	s.version.goFiles.Store(file, true)
	s.sources[file] = text
	if s.markdown {
		text = withoutActionLines(text)
	}
	parsed, err := texttemplate.New(file).Funcs(s.funcs).Parse(text)
	if err != nil {
		return explainParseError(file, text, err)
	}
	for _, t := range parsed.Templates() {
		if t == parsed {
			s.trees[name] = t.Tree
		} else {
			s.trees[t.Name()] = t.Tree
		}
	}
	return nil
}

// addIncludes loads the file for each {{template "name"}} that nothing defines.
// As in FreeMarker, its path starts at the file that names it, or with "/" at the root.
func (s *goSet) addIncludes() error {
	for {
		tree, call := s.undefinedCall()
		if call == nil {
			return nil
		}
		name, rooted := strings.CutPrefix(call.Name, "/")
		if !rooted {
			name = path.Join(path.Dir(tree.ParseName), name)
		}
		if s.trees[name] == nil {
			if err := s.addFile(name); err != nil {
				location, _ := tree.ErrorContext(call)
				return fmt.Errorf("%s: %q is not defined, and cannot be read: %w", location, call.Name, err)
			}
		}
		call.Name = name
	}
}

// undefinedCall prefers a name that looks like a file's, which may define the others.
func (s *goSet) undefinedCall() (tree *parse.Tree, call *parse.TemplateNode) {
	for _, name := range slices.Sorted(maps.Keys(s.trees)) {
		for node := range statements(s.trees[name].Root) {
			if n, ok := node.(*parse.TemplateNode); ok &&
				s.trees[n.Name] == nil &&
				(call == nil || path.Ext(call.Name) == "") {
				tree, call = s.trees[name], n
			}
		}
	}
	return tree, call
}

func (s *goSet) linkText(main string) (*texttemplate.Template, error) {
	set := texttemplate.New("").Option("missingkey=error").Funcs(s.funcs)
	for name, tree := range s.trees {
		if _, err := set.AddParseTree(name, tree); err != nil {
			return nil, err
		}
	}
	return set.Lookup(main), nil
}

func (s *goSet) linkHTML(main string) (*htmltemplate.Template, error) {
	set := htmltemplate.New("").Option("missingkey=error").Funcs(s.funcs)
	for name, tree := range s.trees {
		if _, err := set.AddParseTree(name, tree); err != nil {
			return nil, err
		}
	}
	// Escaping is worked out at the first execution, which here stops at its first mark.
	t := set.Lookup(main)
	if unescapable, ok := errors.AsType[*htmltemplate.Error](t.Execute(&run{steps: maxSteps}, nil)); ok {
		return nil, s.explainEscapeError(unescapable)
	}
	for _, tree := range s.trees {
		locateEscapers(tree)
	}
	return t.Funcs(goFilters), nil // only now, since escaping installs the originals
}
