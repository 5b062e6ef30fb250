package render

import (
	"regexp"
	"strconv"
	"text/template/parse"
)

// markupName is the function that prints a piece of the template's own text as HTML.
const markupName = "_markup"

// conditionalMark matches the start of one of Outlook's conditional comments,
// which it captures, or the end of one.
var conditionalMark = regexp.MustCompile(`(?i)(<!--\s*\[if\s[^\]<>]*\]>(?:\s*<!--(?:\s*--)?>)?)|` +
	`(?:<!--\s*)?<!\[endif\]\s*-->`)

// revealedMark matches either end of a revealed conditional comment, whose content all clients but Outlook
// show. It also matches an XML declaration. html/template would print these as text.
var revealedMark = regexp.MustCompile(`(?i)<!\[(?:if\s[^\]<>]*|endif)\]>|<\?xml[\s:][^<>]*>`)

// keepConditionalComments hides the marks of <!--[if mso]>…<![endif]--> from
// html/template, which drops all comments. What lies between them is then
// escaped as the HTML that Outlook takes it for.
func keepConditionalComments(tree *parse.Tree) {
	if conditionalMarksPair(tree) {
		keepMarks(tree, conditionalMark)
	}
	keepMarks(tree, revealedMark)
}

// keepMarks replaces each match of marks in the tree's text with an action that prints it as HTML.
func keepMarks(tree *parse.Tree, marks *regexp.Regexp) {
	lists := []*parse.ListNode{tree.Root}
	for node := range statements(tree.Root) {
		b := branchOf(node)
		if b != nil && b.ElseList != nil {
			lists = append(lists, b.List, b.ElseList)
		} else if b != nil {
			lists = append(lists, b.List)
		}
	}
	for _, list := range lists {
		var nodes []parse.Node
		for _, node := range list.Nodes {
			if text, ok := node.(*parse.TextNode); ok {
				nodes = append(nodes, splitAtMarks(tree, text, marks)...)
			} else {
				nodes = append(nodes, node)
			}
		}
		list.Nodes = nodes
	}
}

// conditionalMarksPair reports whether starts and ends of conditional comments alternate. If they do not, a
// mark may belong to an ordinary comment.
func conditionalMarksPair(tree *parse.Tree) bool {
	open := false
	for node := range statements(tree.Root) {
		if text, ok := node.(*parse.TextNode); ok {
			for _, mark := range conditionalMark.FindAllSubmatch(text.Text, -1) {
				starts := mark[1] != nil
				if starts == open {
					return false
				}
				open = !open
			}
		}
	}
	return !open
}

func splitAtMarks(tree *parse.Tree, text *parse.TextNode, marks *regexp.Regexp) []parse.Node {
	var nodes []parse.Node
	for {
		at := marks.FindIndex(text.Text)
		if at == nil {
			return append(nodes, text)
		}
		mark := string(text.Text[at[0]:at[1]])
		call := &parse.CommandNode{NodeType: parse.NodeCommand, Pos: text.Pos, Args: []parse.Node{
			parse.NewIdentifier(markupName).SetTree(tree).SetPos(text.Pos),
			&parse.StringNode{NodeType: parse.NodeString, Pos: text.Pos, Quoted: strconv.Quote(mark), Text: mark},
		}}
		pipe := &parse.PipeNode{NodeType: parse.NodePipe, Pos: text.Pos, Cmds: []*parse.CommandNode{call}}
		before := *text
		before.Text, text.Text = text.Text[:at[0]], text.Text[at[1]:]
		nodes = append(nodes, &before, &parse.ActionNode{NodeType: parse.NodeAction, Pos: text.Pos, Pipe: pipe})
	}
}
