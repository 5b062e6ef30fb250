package syntax

import (
	"regexp"
	"strconv"
	"strings"

	"github.com/mailpool/mailpool/freemarker/internal/markup"
)

// maxEscapes bounds the nesting of <#escape>, as each level deepens every interpolation within.
const maxEscapes = 8

// escape is an open <#escape placeholder as expression>.
type escape struct {
	placeholder string
	expression  lexer // a copy of the lexer, about to read the expression
}

func (p *parser) interpolation() Node {
	node := &Interpolation{Format: p.format, AutoEscape: p.isAutoEscaping() && !p.noEscape}
	p.begin(node)
	node.Value = p.interpolatedValue()
	node.End = p.token.End
	if _, numerical := node.Value.(*Numerical); !numerical {
		node.Value = p.escaped(node.Value)
	}
	p.advanceToContent()
	return p.finish(node)
}

// interpolatedValue parses ${…} or #{…}, and leaves its closing brace as the current token.
func (p *parser) interpolatedValue() Expr {
	p.lexer.inTag = false
	opening := p.advance()
	value := p.expr()
	if opening.text != "${" {
		value = p.numerical(value)
	}
	if !p.token.is("}") {
		p.expected(`"}"`)
	}
	return value
}

var decimalsFormat = regexp.MustCompile(`^(?:m(\d\d?))?(?:M(\d\d?))?(?:m(\d\d?))?$`)

func (p *parser) numerical(value Expr) Expr {
	expr := &Numerical{Term{value.Where()}, value, 0, 50}
	if !p.accept(";") {
		return expr
	}
	at := p.token
	match := decimalsFormat.FindStringSubmatch(p.name())
	if match == nil {
		p.fail(at, "expected a format such as m1M3")
	}
	expr.MinDecimals, _ = strconv.Atoi(match[1] + match[3])
	expr.MaxDecimals = expr.MinDecimals
	if match[2] != "" {
		expr.MaxDecimals, _ = strconv.Atoi(match[2])
	}
	if expr.MinDecimals > expr.MaxDecimals || expr.MaxDecimals > 50 {
		p.fail(at, "the least number of decimals must not exceed the most, nor the most 50")
	}
	return expr
}

// escaped wraps value in the open escapes, by parsing each again with value as its placeholder.
func (p *parser) escaped(value Expr) Expr {
	lexer := p.lexer
	token := p.token
	context := p.context
	for i := len(context.escapes) - 1; i >= 0; i-- {
		p.lexer = context.escapes[i].expression
		p.placeholder = Binding{context.escapes[i].placeholder, value}
		p.advance()
		value = p.expr()
	}
	p.lexer = lexer
	p.token = token
	p.context = context
	return value
}

func (p *parser) escapeDirective(node *Block) {
	switch {
	case p.isAutoEscaping() && p.format != markup.LegacyHTML:
		p.fail(node, "<#escape> would escape twice, as %s is escaped automatically here", p.format)
	case len(p.escapes) == maxEscapes:
		p.fail(node, "%w", ErrTooComplex)
	}
	e := escape{placeholder: p.name(), expression: p.lexer}
	p.expect("as")
	p.declare(false, e.placeholder)
	p.expr()
	p.locals = p.locals[:len(p.locals)-1]
	p.escapes = append(p.escapes[:len(p.escapes):len(p.escapes)], e)
	p.autoEscape = p.autoEscape || p.format == markup.LegacyHTML
}

func (p *parser) noEscapeDirective(node *Block) {
	if len(p.escapes) == 0 {
		p.fail(node, "<#noescape> must be inside <#escape>")
	}
	p.escapes = p.escapes[:len(p.escapes)-1]
	p.autoEscape = p.autoEscape && p.format != markup.LegacyHTML
}

// hasInterpolation reports whether the current token, a string literal, has ${ or #{ in it. It looks at the
// source and not at the token's text, since $\{ is no interpolation.
func (p *parser) hasInterpolation(t token) bool {
	written := p.lexer.source[p.lexer.offset-(t.End-t.Start) : p.lexer.offset]
	return strings.Contains(written, "${") || strings.Contains(written, "#{")
}

// interpolated parses the inside of the current token, a string literal.
func (p *parser) interpolated(current token) Expr {
	outerLexer := p.lexer
	outerLiteral := p.literal
	inNamedArgs := p.inNamedArgs
	p.lexer = lexer{source: current.text, inString: true}
	p.literal = &current.Span
	p.inNamedArgs = false
	expr := &Interpolated{Term: Term{current.Span}}
	for p.advanceToContent(); p.token.kind != endOfFile; p.advanceToContent() {
		if p.token.kind == textToken {
			expr.Parts = append(expr.Parts, p.stringLiteral(p.token))
		} else {
			expr.Parts = append(expr.Parts, p.interpolatedValue())
		}
	}
	p.lexer = outerLexer
	p.literal = outerLiteral
	p.inNamedArgs = inNamedArgs
	p.token = current
	return expr
}
