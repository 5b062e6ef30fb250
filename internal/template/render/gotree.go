package render

import (
	"iter"
	"slices"
	"strings"
	"text/template/parse"
	"time"
)

// Go's templates have no limits of their own, so marks are put in their trees. A mark is an empty text, which
// prints nothing but makes the template call run.Write. The run tells the marks apart by their addresses.
var (
	marks                [2]byte
	enterMark, leaveMark = marks[0:0], marks[1:1]
)

// countStep handles the write of a mark. It counts a step, follows the depth, and checks the limits.
func (r *run) countStep(empty []byte) error {
	if cap(empty) > 0 {
		switch &empty[:1][0] {
		case &marks[0]:
			r.depth++
		case &marks[1]:
			r.depth--
		}
	}
	r.steps++
	switch {
	case r.steps > maxSteps:
		return errStepLimit
	case r.depth > maxDepth:
		return errDepthLimit
	case !r.timed || r.steps%16 != 0:
	case r.deadline.IsZero():
		r.deadline = time.Now().Add(maxTime)
	case time.Now().After(r.deadline):
		return errTimeLimit
	}
	return nil
}

// instrument puts marks at both ends of a tree and in each loop's body. It also makes each action fail if its
// value is missing.
func instrument(tree *parse.Tree) {
	mark := func(text []byte) []parse.Node {
		return []parse.Node{&parse.TextNode{NodeType: parse.NodeText, Text: text}}
	}
	for node := range statements(tree.Root) {
		switch typed := node.(type) {
		case *parse.RangeNode:
			typed.List.Nodes = slices.Concat(mark(nil), typed.List.Nodes)
		case *parse.ActionNode:
			if len(typed.Pipe.Decl) == 0 && mayBeNil(typed.Pipe) {
				check := parse.NewIdentifier(requiredName).SetTree(tree).SetPos(typed.Pos)
				typed.Pipe.Cmds = []*parse.CommandNode{
					{NodeType: parse.NodeCommand, Pos: typed.Pos, Args: []parse.Node{check, typed.Pipe.CopyPipe()}},
				}
			}
		}
	}
	tree.Root.Nodes = slices.Concat(mark(enterMark), tree.Root.Nodes, mark(leaveMark))
}

// refuseCollections makes each action fail if it prints a whole map or list. It must run after instrument and
// after escaping. It leaves alone an action in a script, where a map is printed as JSON.
func refuseCollections(tree *parse.Tree) {
	for node := range statements(tree.Root) {
		action, ok := node.(*parse.ActionNode)
		if !ok || strings.Contains(action.String(), "_html_template_jsvalescaper") {
			continue
		}
		args := action.Pipe.Cmds[0].Args
		if len(args) == 2 && args[0].String() == requiredName {
			check := parse.NewIdentifier(singleName).SetTree(tree).SetPos(action.Pos)
			call := &parse.CommandNode{NodeType: parse.NodeCommand, Pos: action.Pos, Args: []parse.Node{check, args[1]}}
			args[1] = &parse.PipeNode{NodeType: parse.NodePipe, Pos: action.Pos, Cmds: []*parse.CommandNode{call}}
		}
	}
}

// mayBeNil reports whether a pipeline needs the check for a missing value. One that ends in an escaper is left
// alone, because html/template wants the escaper last.
func mayBeNil(pipe *parse.PipeNode) bool {
	last, _ := pipe.Cmds[len(pipe.Cmds)-1].Args[0].(*parse.IdentifierNode)
	return last == nil || last.Ident != "html" && last.Ident != "urlquery"
}

func branchOf(node parse.Node) *parse.BranchNode {
	switch typed := node.(type) {
	case *parse.IfNode:
		return &typed.BranchNode
	case *parse.RangeNode:
		return &typed.BranchNode
	case *parse.WithNode:
		return &typed.BranchNode
	}
	return nil
}

// statements yields the nodes of a list, and of the lists within it.
func statements(list *parse.ListNode) iter.Seq[parse.Node] {
	return func(yield func(parse.Node) bool) { walk(list, yield) }
}

func walk(list *parse.ListNode, yield func(parse.Node) bool) bool {
	if list == nil {
		return true
	}
	for _, node := range list.Nodes {
		if !yield(node) {
			return false
		}
		branch := branchOf(node)
		if branch != nil && (!walk(branch.List, yield) || !walk(branch.ElseList, yield)) {
			return false
		}
	}
	return true
}
