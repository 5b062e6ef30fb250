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

	nullFields bool // see paramConverter
	timed      bool // it comes from the dashboard, so maxTime applies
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
	ownFile  string // the file of the part itself, as against its layout and includes
}

func (v *version) compileGo(spec part, loc locale) (template, error) {
	set := &goSet{
		version:  v,
		locale:   loc,
		funcs:    v.goFuncs(loc),
		trees:    map[string]*parse.Tree{},
		sources:  map[string]string{},
		ownFile:  spec.name,
		markdown: spec.enclose != nil,
	}
	if set.markdown {
		spec.enclose.addGoFuncs(set.funcs)
	}
	main, err := set.addPart(spec)
	if err != nil {
		return nil, err
	}
	if err := set.addIncludes(); err != nil {
		return nil, err
	}
	result := goTemplate{
		reads:     goVariables(set.trees, main, v.inferred),
		timed:     v.overlay != nil,
		dropsBody: spec.layout != "" && set.dropsBody(main),
	}
	for _, file := range slices.Sorted(maps.Keys(set.sources)) {
		result.nullFields = result.nullFields ||
			slices.ContainsFunc(goAction.FindAllString(set.sources[file], -1), nullField.MatchString)
		set.checkMessages(file)
	}
	for _, tree := range set.trees {
		instrument(tree)
		if set.markdown {
			encloseActions(tree)
		}
		if spec.escape {
			keepConditionalComments(tree)
		}
	}
	if spec.escape {
		result.compiled, err = set.linkHTML(main)
	} else {
		result.compiled, err = set.linkText(main)
	}
	if err != nil {
		return nil, err
	}
	result.form = formOf(set.trees[main])
	if v.strict {
		for _, tree := range set.trees {
			refuseCollections(tree)
		}
	}
	return result, nil
}

// dropsBody reports whether the layout never prints the body. That is so if it calls nothing from the body's
// file, or if the body has text of its own and the layout never calls for that.
func (s *goSet) dropsBody(main string) bool {
	reached := []string{main}
	usesFile := false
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

// checkMessages warns of each message that a file uses by a constant key, and that does not exist.
func (s *goSet) checkMessages(file string) {
	if s.version.funcs["msg"] != nil {
		return
	}
	text := s.sources[file]
	msg := s.version.messageFunc(s.locale)
	for _, at := range goAction.FindAllStringIndex(text, -1) {
		action := text[at[0]:at[1]]
		if !strings.HasPrefix(strings.TrimLeft(action, "{- "), "/*") {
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
func (s *goSet) addPart(spec part) (main string, err error) {
	if spec.layout == "" {
		return spec.name, s.add(spec.name, spec.name, spec.text)
	}
	if err := s.addFile(spec.layout); err != nil {
		return "", err
	}
	fallback := s.trees[contentName]
	if err := s.add(spec.name, spec.name, spec.text); err != nil {
		return "", err
	}
	if s.trees[contentName] == fallback {
		s.trees[contentName] = s.trees[spec.name]
		delete(s.trees, spec.name)
	}
	return spec.layout, nil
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

// undefinedCall returns a call of a template that is not defined yet, or nil. It prefers a name that looks like
// a file's, since that file may define the others.
func (s *goSet) undefinedCall() (tree *parse.Tree, call *parse.TemplateNode) {
	for _, name := range slices.Sorted(maps.Keys(s.trees)) {
		for node := range statements(s.trees[name].Root) {
			n, ok := node.(*parse.TemplateNode)
			if ok && s.trees[n.Name] == nil && (call == nil || path.Ext(call.Name) == "") {
				tree = s.trees[name]
				call = n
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
	// html/template works out the escaping at the first execution. This one has no steps left, so it stops at once.
	linked := set.Lookup(main)
	err := linked.Execute(&run{steps: maxSteps}, nil)
	if unescapable, ok := errors.AsType[*htmltemplate.Error](err); ok {
		return nil, s.explainEscapeError(unescapable)
	}
	for _, tree := range s.trees {
		locateEscapers(tree)
	}
	return linked.Funcs(goFilters), nil // only now, since escaping installs the originals
}
