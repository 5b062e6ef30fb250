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

// escapedText is the result of an action that ends in html.
type escapedText string

// afterEscaper names, for each of Go's own escapers, the function that keeps its result from being escaped again.
var afterEscaper = map[string]string{"html": "_escapedText", "urlquery": "_escapedQuery"}

// addGoFuncs adds the functions that [encloseActions] calls.
func (enclose encloser) addGoFuncs(funcs map[string]any) {
	funcs[encloseName] = enclose.goFunc
	funcs[afterEscaper["html"]] = func(text string) escapedText { return escapedText(text) }
	funcs[afterEscaper["urlquery"]] = func(text string) htmltemplate.URL { return htmltemplate.URL(text) }
}

func (enclose encloser) goFunc(value any) (string, error) {
	switch value := value.(type) {
	case htmltemplate.HTML:
		return enclose(string(value), true)
	case escapedText:
		return enclose(string(value), false)
	case htmltemplate.URL, htmltemplate.CSS:
		return enclose(html.EscapeString(fmt.Sprint(value)), true)
	}
	return enclose(html.EscapeString(fmt.Sprint(value)), false)
}

// encloseActions pipes each action that prints into the encloser. It must run after instrument,
// so that the encloser is the last command of each pipeline.
func encloseActions(tree *parse.Tree) {
	for node := range statements(tree.Root) {
		action, ok := node.(*parse.ActionNode)
		if !ok || len(action.Pipe.Decl) > 0 {
			continue
		}
		pipeInto := func(function string) {
			call := parse.NewIdentifier(function).SetTree(tree).SetPos(action.Pos)
			action.Pipe.Cmds = append(action.Pipe.Cmds,
				&parse.CommandNode{NodeType: parse.NodeCommand, Pos: action.Pos, Args: []parse.Node{call}})
		}
		last, isCall := action.Pipe.Cmds[len(action.Pipe.Cmds)-1].Args[0].(*parse.IdentifierNode)
		if isCall && afterEscaper[last.Ident] != "" {
			pipeInto(afterEscaper[last.Ident])
		}
		pipeInto(encloseName)
	}
}

// silentAction is an action that prints nothing itself, or a comment.
const silentAction = `\{\{(?:\s*(?:(?:if|else|end|range|with|define|block|template|break|continue)\b|\$\w+\s*:?=)` +
	`(?:[^}\n]|\}[^}\n])*|/\*(?:[^*]|\*+[^*/])*\*+/)\}\}`

var silentLine = regexp.MustCompile(`(?m)^[ \t]*(?:` + silentAction + `[ \t]*)+\r?\n`)

// withoutActionLines keeps a line such as {{range .rows}} from printing a blank line, which would end a table.
// The line break moves into a comment, so that errors keep their line numbers.
func withoutActionLines(text string) string {
	return silentLine.ReplaceAllStringFunc(text, func(line string) string {
		return strings.TrimSpace(line) + "{{/*\n*/}}"
	})
}
