package render

import (
	"fmt"
	"html"
	htmltemplate "html/template"
	"regexp"
	"strings"
	"text/template/parse"
)

// encloseName is the function through which every action of a Markdown template prints.
const encloseName = "_enclose"

func (enclose encloser) goFunc(value any) (string, error) {
	switch value := value.(type) {
	case htmltemplate.HTML:
		return enclose(string(value), true)
	case htmltemplate.URL, htmltemplate.CSS:
		return enclose(html.EscapeString(fmt.Sprint(value)), true)
	}
	return enclose(html.EscapeString(fmt.Sprint(value)), false)
}

// encloseActions follows instrument.
func encloseActions(tree *parse.Tree) {
	for node := range statements(tree.Root) {
		if action, ok := node.(*parse.ActionNode); ok && len(action.Pipe.Decl) == 0 {
			call := parse.NewIdentifier(encloseName).SetTree(tree).SetPos(action.Pos)
			action.Pipe.Cmds = append(action.Pipe.Cmds,
				&parse.CommandNode{NodeType: parse.NodeCommand, Pos: action.Pos, Args: []parse.Node{call}})
		}
	}
}

// silentAction is an action that prints nothing itself, or a comment.
const silentAction = `\{\{(?:\s*(?:(?:if|else|end|range|with|define|block|break|continue)\b|\$\w+\s*:?=)` +
	`(?:[^}\n]|\}[^}\n])*|/\*(?:[^*]|\*[^/])*\*/)\}\}`

var silentLine = regexp.MustCompile(`(?m)^[ \t]*(?:` + silentAction + `[ \t]*)+\r?\n`)

// withoutActionLines keeps a line such as {{range .rows}} from printing a blank line, which would end a table.
// The line break moves into a comment, so that errors keep their line numbers.
func withoutActionLines(text string) string {
	return silentLine.ReplaceAllStringFunc(text, func(line string) string {
		return strings.TrimSpace(line) + "{{/*\n*/}}"
	})
}
