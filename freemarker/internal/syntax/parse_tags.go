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
	if blank := p.lexer.rest()[:prefixLength(p.lexer.rest(), isSpace)]; firstLineLength(blank) > 0 {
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
		// Files arrive decoded, and the other two speak to Java code and to XML.
	default:
		p.fail(at, "<#ftl> has no such parameter")
	}
}

func (p *parser) constantBool(e Expr) bool {
	if literal, ok := e.(*Literal); ok {
		if b, ok := ParseBool(literal.Value); ok {
			return b
		}
	}
	p.fail(e, "expected true or false")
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

func (p *parser) outputFormat(e Expr) markup.Format {
	name, _ := StringLiteral(e)
	format, ok := markup.Named(name)
	switch {
	case strings.Contains(name, "{"):
		p.fail(e, "%w: combined output formats", errors.ErrUnsupported)
	case !ok:
		p.fail(e, `expected "HTML", "XHTML", "XML", "RTF", "plainText", "CSS", "JavaScript", "JSON" or "undefined"`)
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
			n := &Text{Text: p.token.text}
			p.begin(n)
			p.advanceToContent()
			p.finish(n)
			if !p.stripText || p.nesting > 1 {
				nodes = append(nodes, n)
			}
		case commentToken:
			n := p.begin(&Comment{})
			p.advanceToContent()
			nodes = append(nodes, p.finish(n))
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
		switch lower := strings.ToLower(camel); p.token.text {
		case camel:
			p.keepTo(p.token, camelCase)
			return lower
		case lower:
			p.keepTo(p.token, snakeCase)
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
func (p *parser) begin(n Node) Node {
	e := n.element()
	e.Span = p.token.Span
	line := p.file.line(e.Start)
	// Java gives a tab the column at which it ends.
	e.firstLine, e.startsLine = line, p.file.lineStarts[line-1] == e.Start && !strings.HasPrefix(p.token.text, "\t")
	return n
}

// finish notes that n ends with the last consumed token.
func (p *parser) finish(n Node) Node {
	n.element().lastLine = p.file.line(p.lastEnd - 1)
	return n
}

// openTag consumes the token that starts a tag.
func (p *parser) openTag() {
	p.lexer.inTag = true
	tag := p.advance()
	if tag.kind == directiveStart && p.token.Start == tag.End && p.atExpr() {
		p.fail(tag, "the name of a directive must be followed by a space")
	}
}

// start begins n at the current token, which starts its tag.
func start[N Node](p *parser, n N) N {
	p.begin(n)
	p.openTag()
	return n
}

// closeTag consumes the > of n's tag.
func (p *parser) closeTag(n Node) {
	if p.token.kind != tagClose {
		_, closing := p.lexer.tagBrackets()
		p.expected(`"` + closing + `"`)
	}
	n.element().End = p.advanceToContent().End
}

// closeEmptyTag consumes the > or /> of a tag that needs no end tag, and finishes n.
func (p *parser) closeEmptyTag(n Node) Node {
	if p.token.kind == emptyTagClose {
		p.token.kind = tagClose
	}
	p.closeTag(n)
	return p.finish(n)
}

// endTag consumes the end tag of n, and finishes n.
func (p *parser) endTag(n Node, name string) Node {
	switch {
	case p.token.kind == endOfFile:
		p.fail(n, "</#%s> is missing", name)
	case !p.atEndTag(name):
		p.fail(p.token, "expected </#%s> for the tag on line %d", name, n.element().firstLine)
	}
	p.openTag()
	p.closeTag(&Block{})
	return p.finish(n)
}

// block consumes the > of n's tag, its body and its end tag.
func (p *parser) block(n Node, name string) Node {
	p.closeTag(n)
	n.element().Body = p.body()
	return p.endTag(n, name)
}
