package config

import (
	"errors"
	"regexp"
	"slices"

	"github.com/goccy/go-yaml"
	"github.com/goccy/go-yaml/ast"
	"github.com/goccy/go-yaml/parser"
	"github.com/goccy/go-yaml/token"
)

const yamlQuotes = "put the value in quotes"

// quotedInput matches where the parser's messages repeat what they read.
var quotedInput = regexp.MustCompile(` ?"(\\.|[^"\\])*"`)

// yamlParser works from the syntax tree, so that a scalar stays as it was
// written: a password 0123 is no octal number, and a name "no" no boolean.
type yamlParser struct {
	anchors map[string]*node
}

func parseYAML(data []byte) (*node, *Error) {
	source, fault := decode(data, "")
	if fault != nil {
		return nil, fault
	}
	file, err := parser.ParseBytes(source, 0, parser.AllowDuplicateMapKey())
	if err != nil {
		return nil, yamlSyntaxError(err)
	}
	var root *node
	for _, doc := range file.Docs {
		if doc.Body == nil || doc.Body.Type() == ast.DirectiveType {
			continue
		}
		if root != nil {
			return nil, &Error{Line: lineOf(doc.Body), Message: "a second YAML document starts here: a config is one"}
		}
		root = yamlParser{anchors: map[string]*node{}}.value(doc.Body)
	}
	if root == nil {
		root = &node{line: 1}
	}
	return root, nil
}

// yamlSyntaxError describes a parser's error without the parser's excerpt, which may show a secret.
func yamlSyntaxError(err error) *Error {
	fault := &Error{Message: "bad YAML"}
	if syntax, ok := errors.AsType[yaml.Error](err); ok {
		fault.Message += ": " + quotedInput.ReplaceAllString(syntax.GetMessage(), "")
		at := syntax.GetToken()
		if at != nil {
			fault.Line = at.Position.Line
		}
	}
	fault.Message += ` (indent with spaces, and quote a value that holds ": " or starts with a sign such as { [ @ or %)`
	return fault
}

func lineOf(n ast.Node) int { return n.GetToken().Position.Line }

func (p yamlParser) value(source ast.Node) *node {
	if source == nil {
		return &node{}
	}
	n := &node{line: lineOf(source)}
	switch source := source.(type) {
	case *ast.NullNode:
		n.typed = true
	case *ast.StringNode:
		n.text = source.Value
	case *ast.LiteralNode:
		n.text = source.Value.Value
	case *ast.MappingNode:
		p.fill(n, source.Values...)
	case *ast.MappingValueNode:
		p.fill(n, source)
	case *ast.SequenceNode:
		n.items = make([]*node, len(source.Values))
		for i, item := range source.Values {
			n.items[i] = p.value(item)
		}
	case *ast.AnchorNode:
		n = p.value(source.Value)
		p.anchors[source.Name.GetToken().Value] = n
	case *ast.AliasNode:
		anchored := p.anchors[source.Value.GetToken().Value]
		if anchored != nil {
			return anchored
		}
		n.fault = "starts with * but names no anchor: " + yamlQuotes
	case *ast.TagNode:
		if source.Start.Value == "!!str" {
			text := *p.value(source.Value)
			text.typed = false
			return &text
		}
		n.fault = "starts with !, which YAML takes for a tag: " + yamlQuotes
	default:
		n.text = source.GetToken().Value
		n.typed = true
	}
	return n
}

// fill gives n the pairs of a mapping, and those that it merges with <<.
func (p yamlParser) fill(n *node, pairs ...*ast.MappingValueNode) {
	var merged []*node
	for _, pair := range pairs {
		field := *p.value(pair.Value)
		if pair.Key.IsMergeKey() {
			for _, from := range append([]*node{&field}, field.items...) {
				merged = append(merged, from.fields...)
				if from.fault != "" || from.text != "" {
					n.fault = "<< must name the anchor of a mapping"
				}
			}
			continue
		}
		field.key = p.value(pair.Key).text
		field.line = lineOf(pair.Key)

		// In {password: a,b} the parser sees a key b with no value.
		last := len(n.fields) - 1
		if last >= 0 && n.fields[last].line == field.line && isImplicitNull(pair.Value) {
			n.fields[last].fault = "is cut short by a comma: " + yamlQuotes
			continue
		}
		n.fields = append(n.fields, &field)
	}
	for _, field := range merged {
		if !slices.ContainsFunc(n.fields, func(f *node) bool { return f.key == field.key }) {
			n.fields = append(n.fields, field)
		}
	}
}

func isImplicitNull(n ast.Node) bool {
	return n.GetToken().Type == token.ImplicitNullType
}
