package syntax

import (
	"errors"
	"slices"
	"strings"

	"github.com/mailpool/mailpool/freemarker/internal/markup"
)

// header parses <#ftl …> if the file starts with it, and moves to the first content.
func (p *parser) header() {
	start := prefixLength(p.file.Source, isSpace)
	ahead := lexer{source: p.file.Source, offset: start, square: strings.HasPrefix(p.file.Source[start:], "[")}
	if !strings.HasPrefix(ahead.rest(), "<#ftl") && !strings.HasPrefix(ahead.rest(), "[#ftl") {
		p.advanceToContent()
		return
	}
	p.lexer = ahead
	p.advanceToContent()
	if p.token.text != "ftl" {
		return
	}
	p.openTag()
	var wantsEscaping Place
	for p.token.kind == nameToken {
		at := p.token
		name := p.languageName()
		p.expect("=")
		p.headerParam(at, name, p.expr())
		if name == "auto_esc" && p.autoEscape {
			wantsEscaping = at
		}
	}
	if wantsEscaping != nil && !p.format.IsMarkup() {
		p.fail(wantsEscaping, "the %s output format has nothing to escape", p.format)
	}
	// The header takes the rest of its line with it, if that is blank.
	blank := p.lexer.rest()[:prefixLength(p.lexer.rest(), isSpace)]
	if firstLineLength(blank) > 0 {
		p.lexer.offset += firstLineLength(blank)
	}
	p.closeEmptyTag(&Block{})
}

func (p *parser) headerParam(at Place, name string, value Expr) {
	switch name {
	case "strip_whitespace":
		p.stripWhitespace = p.constantBool(value)
	case "strip_text":
		p.stripText = p.constantBool(value)
	case "auto_esc":
		p.autoEscape = p.constantBool(value)
	case "output_format":
		p.format = p.outputFormat(value)
	case "strict_syntax":
		p.lexer.bareTags = !p.constantBool(value) && !p.lexer.square
	case "encoding", "attributes", "ns_prefixes":
		// Files arrive decoded, and the other two matter only to Java code and to XML documents.
	default:
		p.fail(at, "<#ftl> has no such parameter")
	}
}

func (p *parser) constantBool(expr Expr) bool {
	if literal, ok := expr.(*Literal); ok {
		if b, ok := ParseBool(literal.Value); ok {
			return b
		}
	}
	p.fail(expr, "expected true or false")
	return false
}

// ParseBool reads the value of a directive's option: a bool, or a string such as "yes" or "n".
func ParseBool(v any) (b, ok bool) {
	if s, isString := v.(string); isString {
		i := slices.Index([]string{"true", "t", "yes", "y", "false", "f", "no", "n"}, strings.ToLower(s))
		return i < 4, i >= 0
	}
	b, ok = v.(bool)
	return b, ok
}

func (p *parser) outputFormat(expr Expr) markup.Format {
	name, _ := StringLiteral(expr)
	format, ok := markup.Named(name)
	switch {
	case strings.Contains(name, "{"):
		p.fail(expr, "%w: combined output formats", errors.ErrUnsupported)
	case !ok:
		p.fail(expr, `expected "HTML", "XHTML", "XML", "RTF", "plainText", "CSS", "JavaScript", "JSON" or "undefined"`)
	}
	return format
}

// body parses nodes up to the end of the file, an end tag or a tag such as <#else>.
func (p *parser) body() []Node {
	defer func(nesting int) { p.nesting = nesting }(p.nesting)
	p.descend()
	var nodes []Node
	for {
		switch p.token.kind {
		case textToken:
			node := &Text{Text: p.token.text}
			p.begin(node)
			p.advanceToContent()
			p.finish(node)
			if !p.stripText || p.nesting > 1 {
				nodes = append(nodes, node)
			}
		case commentToken:
			node := p.begin(&Comment{})
			p.advanceToContent()
			nodes = append(nodes, p.finish(node))
		case interpolationStart:
			nodes = append(nodes, p.interpolation())
		case callStart:
			nodes = append(nodes, p.macroCall())
		case directiveStart:
			if slices.Contains([]string{"else", "elseif", "case", "default", "recover"}, p.tagName()) {
				return nodes
			}
			nodes = append(nodes, p.directive())
		default:
			return nodes
		}
	}
}

var camelCaseTags = []string{"elseIf", "forEach", "noParse", "noEscape", "outputFormat", "autoEsc", "noAutoEsc"}

// tagName returns the directive that the current token starts or ends, in lower case.
func (p *parser) tagName() string {
	for _, camel := range camelCaseTags {
		lower := strings.ToLower(camel)
		switch p.token.text {
		case camel:
			p.requireNaming(p.token, camelCase)
			return lower
		case lower:
			p.requireNaming(p.token, snakeCase)
		}
	}
	return p.token.text
}

func (p *parser) atDirective(name string) bool {
	return p.token.kind == directiveStart && p.tagName() == name
}

func (p *parser) atEndTag(name string) bool {
	return p.token.kind == directiveEnd && p.tagName() == name
}

// begin notes that n starts with the current token.
func (p *parser) begin(node Node) Node {
	e := node.element()
	e.Span = p.token.Span
	line := p.file.line(e.Start)
	e.firstLine = line
	// Java gives a tab the column at which it ends, so a text that starts with one is not in column 1.
	e.startsLine = p.file.lineStarts[line-1] == e.Start && !strings.HasPrefix(p.token.text, "\t")
	return node
}

// finish notes that n ends with the last consumed token.
func (p *parser) finish(node Node) Node {
	node.element().lastLine = p.file.line(p.lastEnd - 1)
	return node
}

// openTag consumes the token that starts a tag.
func (p *parser) openTag() {
	p.lexer.inTag = true
	tag := p.advance()
	if tag.kind == directiveStart && p.token.Start == tag.End && p.atExpr() {
		p.fail(tag, "the name of a directive must be followed by a space")
	}
}

// startTag begins a node at the current token, which starts its tag, and consumes that token.
func startTag[N Node](p *parser, n N) N {
	p.begin(n)
	p.openTag()
	return n
}

// closeTag consumes the > of n's tag.
func (p *parser) closeTag(node Node) {
	if p.token.kind != tagClose {
		_, closing := p.lexer.tagBrackets()
		p.expected(`"` + closing + `"`)
	}
	node.element().End = p.advanceToContent().End
}

// closeEmptyTag consumes the > or /> of a tag that needs no end tag, and finishes n.
func (p *parser) closeEmptyTag(node Node) Node {
	if p.token.kind == emptyTagClose {
		p.token.kind = tagClose
	}
	p.closeTag(node)
	return p.finish(node)
}

// endTag consumes the end tag of n, and finishes n.
func (p *parser) endTag(node Node, name string) Node {
	switch {
	case p.token.kind == endOfFile:
		p.fail(node, "</#%s> is missing", name)
	case !p.atEndTag(name):
		p.fail(p.token, "expected </#%s> for the tag on line %d", name, node.element().firstLine)
	}
	p.openTag()
	p.closeTag(&Block{})
	return p.finish(node)
}

// block consumes the > of n's tag, its body and its end tag.
func (p *parser) block(node Node, name string) Node {
	p.closeTag(node)
	node.element().Body = p.body()
	return p.endTag(node, name)
}
