package freemarker

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"slices"

	"github.com/mailpool/mailpool/freemarker/internal/syntax"
)

// Variables returns, sorted, the top-level names that the template may read from its data.
//
// It follows each <#include> and <#import> whose path is a constant, and fails if such a file
// is missing or malformed, so it also checks a template as a whole. A name counts unless the
// template has defined it earlier in the source or, for one read in a macro, anywhere.
// Config.Warn hears of functions and messages that do not exist.
func (t *Template) Variables() ([]string, error) {
	finder := variableFinder{
		Template: t,
		reads:    nameSet{},
		globals:  nameSet{},
		visited:  map[visit]bool{},
		imported: nameSet{},
		optional: nameSet{},
	}
	main := &nameSet{}
	for _, file := range []namedFile{t.engine.prelude, t.main} {
		if err := finder.walkFile(file, main, nil, false); err != nil {
			return nil, err
		}
	}
	for _, read := range finder.inMacros {
		finder.read(read.name, read.namespace)
	}
	if t.engine.config.Warn != nil {
		finder.warn()
	}
	return slices.Sorted(maps.Keys(finder.reads)), nil
}

var errNoFunction = errors.New("neither the templates nor the program's functions define this")

// warn reports the functions and messages that do not exist. It skips a name that any template tests for, as in
// name??, since the templates may then do without it.
func (f *variableFinder) warn() {
	for _, need := range f.dependencies {
		var cause error
		switch {
		case f.optional[need.Name]:
		case need.Kind == syntax.Calls && f.reads[need.Name] && need.Name != moneyName:
			cause = errNoFunction
		case need.Kind == syntax.ReadsMessage && f.usesBuiltinMsg():
			bundle, err := f.engine.findMessage(need.Name, f.locale)
			if bundle == nil {
				cause = cmp.Or(err,
					fmt.Errorf("no %s file for %s has the key %s",
						f.engine.config.Messages+"*.properties", f.locale.Name, need.Name))
			}
		}
		if cause != nil {
			f.engine.config.Warn(newFault(need.file, need.Span, cause).toError())
		}
	}
}

// usesBuiltinMsg reports whether msg is the engine's own, and not a function of the program's or a template's.
func (f *variableFinder) usesBuiltinMsg() bool {
	for v := range f.visited {
		if (*v.namespace)["msg"] {
			return false
		}
	}
	return f.engine.config.Funcs["msg"] == nil && !f.globals["msg"]
}

type nameSet map[string]bool

// variableFinder walks a template's files in the order in which they would run, and collects what they read.
type variableFinder struct {
	*Template
	reads, globals, imported, optional nameSet

	inMacros     []pendingRead // judged last, once all definitions are known
	dependencies []dependency
	visited      map[visit]bool
}

// dependency is the use of a function or a message, which ought to exist.
type dependency struct {
	syntax.Use
	file *syntax.File
}

type pendingRead struct {
	name      string
	namespace *nameSet
}

type visit struct {
	file      *syntax.File
	namespace *nameSet
}

// read notes that a name is read from the data, unless something else has defined it.
func (f *variableFinder) read(name string, namespace *nameSet) {
	if !(*namespace)[name] && !f.globals[name] && f.engine.shared[name] == nil {
		f.reads[name] = true
	}
}

// walkFile goes through the uses in one file, once for each namespace that the file runs in.
func (f *variableFinder) walkFile(file namedFile, namespace *nameSet, locals []string, inMacro bool) error {
	if file.File == nil || f.visited[visit{file.File, namespace}] {
		return nil
	}
	f.visited[visit{file.File, namespace}] = true
	for _, m := range file.Macros {
		(*namespace)[m.Name] = true
	}
	for _, use := range file.Uses {
		use.InMacro = use.InMacro || inMacro
		f.optional[use.Name] = f.optional[use.Name] || use.Optional
		switch use.Kind {
		case syntax.Calls, syntax.ReadsMessage:
			f.dependencies = append(f.dependencies, dependency{use, file.File})
		case syntax.CallsSpring:
			if f.engine.spring[use.Name] != nil {
				f.globals["spring"] = true
				delete(f.reads, "spring")
			}
		case syntax.Reads:
			switch {
			case slices.Contains(locals, use.Name), isMoneyCallee(use, file.Uses):
			case use.InMacro:
				f.inMacros = append(f.inMacros, pendingRead{use.Name, namespace})
			default:
				f.read(use.Name, namespace)
			}
		case syntax.ReadsData:
			f.reads[use.Name] = true
		case syntax.Defines:
			(*namespace)[use.Name] = true
		case syntax.DefinesGlobal:
			f.globals[use.Name] = true
		default:
			if err := f.follow(file, use, namespace, locals); err != nil {
				return err
			}
		}
	}
	return nil
}

// follow walks the file that an include or an import names.
func (f *variableFinder) follow(from namedFile, use syntax.Use, namespace *nameSet, locals []string) error {
	kind := templateFile
	if use.Kind == syntax.IncludesText {
		kind = textFile
	}
	file, err := f.engine.load(resolve(from.name, use.Name), f.locale, kind)
	switch {
	case err != nil && use.Optional && isAbsent(err),
		use.Kind == syntax.Imports && f.engine.isSpring(from.name, use.Name, f.locale):
		return nil
	case err != nil:
		return newFault(from.File, use.Span, err).toError()
	case use.Kind != syntax.Imports:
		return f.walkFile(file, namespace, slices.Concat(locals, use.Locals), use.InMacro)
	case f.imported[file.name]:
		return nil
	}
	f.imported[file.name] = true
	return f.walkFile(file, &nameSet{}, nil, use.InMacro)
}
