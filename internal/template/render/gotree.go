package render

import (
	"iter"
	"slices"
	"strings"
	"text/template/parse"
	"time"
)

// Go's templates have no limits of their own, so marks are planted in their
// trees: empty texts, which the run knows by their address as they are written.
var (
	marks                [2]byte
	enterMark, leaveMark = marks[0:0], marks[1:1]
)

// pass counts an empty write as a step, and follows the depth.
func (r *run) pass(empty []byte) error {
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

// instrument marks a tree's ends and each loop's body, and has each action
// refuse to print nothing.
func instrument(tree *parse.Tree) {
	mark := func(text []byte) []parse.Node {
		return []parse.Node{&parse.TextNode{NodeType: parse.NodeText, Text: text}}
	}
	for node := range statements(tree.Root) {
		switch n := node.(type) {
		case *parse.RangeNode:
			n.List.Nodes = slices.Concat(mark(nil), n.List.Nodes)
		case *parse.ActionNode:
			if len(n.Pipe.Decl) == 0 && mayBeNil(n.Pipe) {
				check := parse.NewIdentifier(requiredName).SetTree(tree).SetPos(n.Pos)
				n.Pipe.Cmds = []*parse.CommandNode{
					{NodeType: parse.NodeCommand, Pos: n.Pos, Args: []parse.Node{check, n.Pipe.CopyPipe()}},
				}
			}
		}
	}
	tree.Root.Nodes = slices.Concat(mark(enterMark), tree.Root.Nodes, mark(leaveMark))
}

// refuseCollections follows instrument and escaping. It spares a script, where a map is printed as JSON.
func refuseCollections(tree *parse.Tree) {
	for node := range statements(tree.Root) {
		action, ok := node.(*parse.ActionNode)
		if !ok || strings.Contains(action.String(), "_html_template_jsvalescaper") {
			continue
		}
		if args := action.Pipe.Cmds[0].Args; len(args) == 2 && args[0].String() == requiredName {
			check := parse.NewIdentifier(singleName).SetTree(tree).SetPos(action.Pos)
			call := &parse.CommandNode{NodeType: parse.NodeCommand, Pos: action.Pos, Args: []parse.Node{check, args[1]}}
			args[1] = &parse.PipeNode{NodeType: parse.NodePipe, Pos: action.Pos, Cmds: []*parse.CommandNode{call}}
		}
	}
}

// mayBeNil spares the pipelines that end in an escaper, which html/template wants last.
func mayBeNil(pipe *parse.PipeNode) bool {
	last, _ := pipe.Cmds[len(pipe.Cmds)-1].Args[0].(*parse.IdentifierNode)
	return last == nil || last.Ident != "html" && last.Ident != "urlquery"
}

func branchOf(node parse.Node) *parse.BranchNode {
	switch n := node.(type) {
	case *parse.IfNode:
		return &n.BranchNode
	case *parse.RangeNode:
		return &n.BranchNode
	case *parse.WithNode:
		return &n.BranchNode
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
		if b := branchOf(node); !yield(node) || b != nil && (!walk(b.List, yield) || !walk(b.ElseList, yield)) {
			return false
		}
	}
	return true
}
