package render

import (
	"cmp"
	"maps"
	"regexp"
	"slices"
	"text/template/parse"
)

// maxVisits bounds the analysis of templates that hand parts of their params to one another.
const maxVisits = 1000

// goAnalyzer walks a Go template, and infers the params that it reads. Throughout, dot is the param that {{.}}
// stands for, or nil if that is not a param.
type goAnalyzer struct {
	trees     map[string]*parse.Tree
	root      *inferredParam
	variables map[string]*inferredParam
	visited   map[goVisit]bool
	open      []string // the templates that are being walked
}

type goVisit struct {
	name string
	dot  *inferredParam
}

// goVariables returns the names of the params that a template reads. It also records their structure in root,
// unless that is nil.
func goVariables(trees map[string]*parse.Tree, main string, root *inferredParam) []string {
	analyzer := goAnalyzer{trees: trees, root: cmp.Or(root, &inferredParam{}), visited: map[goVisit]bool{}}
	analyzer.template(main, analyzer.root)
	return slices.Collect(maps.Keys(analyzer.root.members))
}

func (a *goAnalyzer) template(name string, dot *inferredParam) {
	if dot == nil || a.visited[goVisit{name, dot}] {
		return
	}
	if dot != a.root && (slices.Contains(a.open, name) || len(a.visited) > maxVisits) {
		return
	}
	a.visited[goVisit{name, dot}] = true
	outer := a.variables
	a.variables = map[string]*inferredParam{"$": dot}
	a.open = append(a.open, name)
	a.list(a.trees[name].Root, dot)
	a.open = a.open[:len(a.open)-1]
	a.variables = outer
}

func (a *goAnalyzer) list(list *parse.ListNode, dot *inferredParam) {
	if list == nil {
		return
	}
	for _, node := range list.Nodes {
		switch n := node.(type) {
		case *parse.ActionNode:
			a.declare(n.Pipe, a.value(n.Pipe, dot))
		case *parse.TemplateNode:
			if n.Pipe != nil {
				a.template(n.Name, a.value(n.Pipe, dot))
			}
		}
		branch := branchOf(node)
		if branch != nil {
			inner := a.value(branch.Pipe, dot)
			if branch.NodeType == parse.NodeRange && inner == a.root {
				inner = nil
			} else if branch.NodeType == parse.NodeRange {
				inner = inner.each()
			}
			a.declare(branch.Pipe, inner)
			if branch.NodeType == parse.NodeIf {
				inner = dot
			}
			a.list(branch.List, inner)
			a.list(branch.ElseList, dot)
		}
	}
}

// declare gives the value to the last of a pipeline's variables. One before that is a loop's index.
func (a *goAnalyzer) declare(pipe *parse.PipeNode, value *inferredParam) {
	for _, variable := range slices.Backward(pipe.Decl) {
		a.variables[variable.Ident[0]] = value
		value = nil
	}
}

// value notes what an expression reads, and returns the param that it is.
func (a *goAnalyzer) value(node parse.Node, dot *inferredParam) (param *inferredParam) {
	switch typed := node.(type) {
	case *parse.DotNode:
		return dot
	case *parse.FieldNode:
		return dot.at(typed.Ident)
	case *parse.VariableNode:
		return a.variables[typed.Ident[0]].at(typed.Ident[1:])
	case *parse.ChainNode:
		return a.value(typed.Node, dot).at(typed.Field)
	case *parse.PipeNode:
		for _, command := range typed.Cmds {
			param = a.command(command.Args, dot, param)
		}
	}
	return param
}

var numberVerb = regexp.MustCompile(`%[\d.+ ]*[dfg]`)

// command notes what a command reads, and what its function says about the kinds of its arguments.
func (a *goAnalyzer) command(args []parse.Node, dot, piped *inferredParam) *inferredParam {
	var values []*inferredParam
	hasNumber := false
	for _, arg := range args {
		values = append(values, a.value(arg, dot))
		hasNumber = hasNumber || arg.Type() == parse.NodeNumber
	}
	if args[0].Type() != parse.NodeIdentifier {
		return values[0]
	}
	values = append(values[1:], piped)
	var kind exampleJSON
	name := args[0].String()
	switch {
	case name == "index" && len(args) > 2:
		return indexed(values[0], args[2:])
	case name == "date", name == "time", name == "datetime":
		kind = aDate
	case name == "money" && len(values) > 1:
		values[0].setKind(aNumber)
		values[1].setKind(aCurrency)
	case slices.Contains([]string{"number", "lt", "le", "gt", "ge"}, name), hasNumber && (name == "eq" || name == "ne"),
		name == "printf" && len(args) > 1 && numberVerb.MatchString(args[1].String()):
		kind = aNumber
	}
	for _, value := range values {
		value.setKind(kind)
	}
	return nil
}

// indexed returns the param that {{index param keys…}} yields, if the keys are constants.
func indexed(param *inferredParam, keys []parse.Node) *inferredParam {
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
