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
	s := survey{
		Template: t,
		reads:    nameSet{},
		globals:  nameSet{},
		visited:  map[visit]bool{},
		imported: nameSet{},
		optional: nameSet{},
	}
	main := &nameSet{}
	for _, u := range []unit{t.engine.prelude, t.main} {
		if err := s.file(u, main, nil, false); err != nil {
			return nil, err
		}
	}
	for _, read := range s.inMacros {
		s.read(read.name, read.namespace)
	}
	if t.engine.config.Warn != nil {
		s.warn()
	}
	return slices.Sorted(maps.Keys(s.reads)), nil
}

var errNoFunction = errors.New("neither the templates nor the program's functions define this")

// warn passes over what the templates ask about anywhere, since they may then do without it.
func (s *survey) warn() {
	for _, need := range s.needs {
		var cause error
		switch {
		case s.optional[need.Name]:
		case need.Kind == syntax.Calls && s.reads[need.Name] && need.Name != moneyName:
			cause = errNoFunction
		case need.Kind == syntax.ReadsMessage && s.isOurMessage():
			if bundle, err := s.engine.findMessage(need.Name, s.locale); bundle == nil {
				cause = cmp.Or(err,
					fmt.Errorf("no %s file for %s has the key %s",
						s.engine.config.Messages+"*.properties", s.locale.Name, need.Name))
			}
		}
		if cause != nil {
			s.engine.config.Warn(newFault(need.file, need.Span, cause).public())
		}
	}
}

// isOurMessage is false if the program or a template has a msg of its own.
func (s *survey) isOurMessage() bool {
	for v := range s.visited {
		if (*v.namespace)["msg"] {
			return false
		}
	}
	return s.engine.config.Funcs["msg"] == nil && !s.globals["msg"]
}

type nameSet map[string]bool

// survey walks a template's files in the order in which they would run.
type survey struct {
	*Template
	reads, globals, imported, optional nameSet

	inMacros []pendingRead
	needs    []need
	visited  map[visit]bool
}

// need is the use of a function or a message.
type need struct {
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

func (s *survey) read(name string, namespace *nameSet) {
	if !(*namespace)[name] && !s.globals[name] && s.engine.shared[name] == nil {
		s.reads[name] = true
	}
}

func (s *survey) file(u unit, namespace *nameSet, locals []string, inMacro bool) error {
	if u.File == nil || s.visited[visit{u.File, namespace}] {
		return nil
	}
	s.visited[visit{u.File, namespace}] = true
	for _, m := range u.Macros {
		(*namespace)[m.Name] = true
	}
	for _, use := range u.Uses {
		use.InMacro = use.InMacro || inMacro
		s.optional[use.Name] = s.optional[use.Name] || use.Optional
		switch use.Kind {
		case syntax.Calls, syntax.ReadsMessage:
			s.needs = append(s.needs, need{use, u.File})
		case syntax.CallsSpring:
			if s.engine.spring[use.Name] != nil {
				s.globals["spring"] = true
				delete(s.reads, "spring")
			}
		case syntax.Reads:
			switch {
			case slices.Contains(locals, use.Name), isMoneyCallee(use, u.Uses):
			case use.InMacro:
				s.inMacros = append(s.inMacros, pendingRead{use.Name, namespace})
			default:
				s.read(use.Name, namespace)
			}
		case syntax.ReadsData:
			s.reads[use.Name] = true
		case syntax.Defines:
			(*namespace)[use.Name] = true
		case syntax.DefinesGlobal:
			s.globals[use.Name] = true
		default:
			if err := s.follow(u, use, namespace, locals); err != nil {
				return err
			}
		}
	}
	return nil
}

func (s *survey) follow(from unit, use syntax.Use, namespace *nameSet, locals []string) error {
	kind := templateFile
	if use.Kind == syntax.IncludesText {
		kind = textFile
	}
	u, err := s.engine.load(resolve(from.name, use.Name), s.locale, kind)
	switch {
	case err != nil && use.Optional && isAbsent(err),
		use.Kind == syntax.Imports && s.engine.isSpring(from.name, use.Name, s.locale):
		return nil
	case err != nil:
		return newFault(from.File, use.Span, err).public()
	case use.Kind != syntax.Imports:
		return s.file(u, namespace, slices.Concat(locals, use.Locals), use.InMacro)
	case s.imported[u.name]:
		return nil
	}
	s.imported[u.name] = true
	return s.file(u, &nameSet{}, nil, use.InMacro)
}
