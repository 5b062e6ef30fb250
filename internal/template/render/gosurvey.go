package render

import (
	"cmp"
	"maps"
	"regexp"
	"slices"
	"text/template/parse"
)

// maxVisits bounds the survey of templates that hand parts of their params to one another.
const maxVisits = 1000

// A goSurvey sketches the params that a template reads.
type goSurvey struct {
	trees     map[string]*parse.Tree
	root      *sketch
	variables map[string]*sketch
	visited   map[goVisit]bool
	open      []string // the templates that are being surveyed
}

type goVisit struct {
	name string
	dot  *sketch
}

// goVariables returns the names of the params. It draws on root, unless that is nil.
func goVariables(trees map[string]*parse.Tree, main string, root *sketch) []string {
	s := goSurvey{trees: trees, root: cmp.Or(root, &sketch{}), visited: map[goVisit]bool{}}
	s.template(main, s.root)
	return slices.Collect(maps.Keys(s.root.members))
}

func (s *goSurvey) template(name string, dot *sketch) {
	if dot == nil ||
		s.visited[goVisit{name, dot}] ||
		dot != s.root && (slices.Contains(s.open, name) || len(s.visited) > maxVisits) {
		return
	}
	outer := s.variables
	s.visited[goVisit{name, dot}], s.open, s.variables = true, append(s.open, name), map[string]*sketch{"$": dot}
	s.list(s.trees[name].Root, dot)
	s.open, s.variables = s.open[:len(s.open)-1], outer
}

func (s *goSurvey) list(list *parse.ListNode, dot *sketch) {
	if list == nil {
		return
	}
	for _, node := range list.Nodes {
		switch n := node.(type) {
		case *parse.ActionNode:
			s.declare(n.Pipe, s.value(n.Pipe, dot))
		case *parse.TemplateNode:
			if n.Pipe != nil {
				s.template(n.Name, s.value(n.Pipe, dot))
			}
		}
		if b := branchOf(node); b != nil {
			inner := s.value(b.Pipe, dot)
			if b.NodeType == parse.NodeRange && inner == s.root {
				inner = nil
			} else if b.NodeType == parse.NodeRange {
				inner = inner.each()
			}
			s.declare(b.Pipe, inner)
			if b.NodeType == parse.NodeIf {
				inner = dot
			}
			s.list(b.List, inner)
			s.list(b.ElseList, dot)
		}
	}
}

// declare gives the value to the last of a pipeline's variables. One before that is a loop's index.
func (s *goSurvey) declare(pipe *parse.PipeNode, value *sketch) {
	for _, variable := range slices.Backward(pipe.Decl) {
		s.variables[variable.Ident[0]], value = value, nil
	}
}

// value notes what an expression reads, and returns the param that it is.
func (s *goSurvey) value(node parse.Node, dot *sketch) (param *sketch) {
	switch n := node.(type) {
	case *parse.DotNode:
		return dot
	case *parse.FieldNode:
		return dot.at(n.Ident)
	case *parse.VariableNode:
		return s.variables[n.Ident[0]].at(n.Ident[1:])
	case *parse.ChainNode:
		return s.value(n.Node, dot).at(n.Field)
	case *parse.PipeNode:
		for _, command := range n.Cmds {
			param = s.command(command.Args, dot, param)
		}
	}
	return param
}

var numberVerb = regexp.MustCompile(`%[\d.+ ]*[dfg]`)

func (s *goSurvey) command(args []parse.Node, dot, piped *sketch) *sketch {
	var values []*sketch
	hasNumber := false
	for _, arg := range args {
		values, hasNumber = append(values, s.value(arg, dot)), hasNumber || arg.Type() == parse.NodeNumber
	}
	if args[0].Type() != parse.NodeIdentifier {
		return values[0]
	}
	values = append(values[1:], piped)
	var kind specimen
	switch name := args[0].String(); {
	case name == "index" && len(args) > 2:
		return indexed(values[0], args[2:])
	case name == "date", name == "time", name == "datetime":
		kind = aDate
	case name == "money" && len(values) > 1:
		values[0].is(aNumber)
		values[1].is(aCurrency)
	case slices.Contains([]string{"number", "lt", "le", "gt", "ge"}, name), hasNumber && (name == "eq" || name == "ne"),
		name == "printf" && len(args) > 1 && numberVerb.MatchString(args[1].String()):
		kind = aNumber
	}
	for _, value := range values {
		value.is(kind)
	}
	return nil
}

func indexed(param *sketch, keys []parse.Node) *sketch {
	for _, key := range keys {
		switch key := key.(type) {
		case *parse.StringNode:
			param = param.member(key.Text)
		case *parse.NumberNode:
			param = param.each()
		default:
			return nil
		}
	}
	return param
}
