package syntax

import (
	"slices"
	"strings"

	"github.com/mailpool/mailpool/freemarker/internal/decimal"
	"github.com/mailpool/mailpool/freemarker/internal/markup"
)

// levels lists the binary operators from the loosest to the tightest.
var levels = []struct {
	operators map[string]Op
	chains    bool // a op b op c is allowed
}{
	{map[string]Op{"||": Or}, true},
	{map[string]Op{"&&": And}, true},
	{map[string]Op{"==": Equals, "=": Equals, "!=": NotEquals}, false},
	{map[string]Op{"<": Less, "<=": LessOrEqual, ">": Greater, ">=": GreaterOrEqual}, false},
	{map[string]Op{"..": Through, "..<": Until, "..*": Count}, false},
	{map[string]Op{"+": Plus, "-": Minus}, true},
	{map[string]Op{"*": Times, "/": Divide, "%": Modulo}, true},
}

func (p *parser) expr() Expr {
	defer func(nesting int) { p.nesting = nesting }(p.nesting)
	p.descend()
	return p.binary(0)
}

// term returns the Term that spans from start to the end of the last consumed token.
func (p *parser) term(start int) Term { return Term{Span{start, p.lastEnd}} }

// binary parses the operators of one precedence level, and all those that bind tighter.
func (p *parser) binary(level int) Expr {
	if level == len(levels) {
		return p.unary()
	}
	start := p.token.Start
	left := p.binary(level + 1)
	for {
		op, ok := levels[level].operators[p.token.text]
		if !ok || p.token.kind != symbolToken {
			return left
		}
		p.advance()
		p.descend()
		var right Expr
		if op != Through || p.atExpr() {
			right = p.binary(level + 1)
		}
		if op >= Through {
			return &Range{p.term(start), op, left, right}
		}
		left = &Binary{p.term(start), op, left, right}
		if !levels[level].chains {
			return left
		}
	}
}

// atExpr reports whether the current token can start an expression.
func (p *parser) atExpr() bool {
	switch p.token.kind {
	case nameToken, numberToken, stringToken, rawStringToken:
		return true
	case symbolToken:
		return slices.Contains([]string{"(", "[", "{", ".", "!", "-", "+", "true", "false"}, p.token.text)
	}
	return false
}

func (p *parser) unary() Expr {
	defer func(nesting int) { p.nesting = nesting }(p.nesting)
	start := p.token.Start
	var op Op
	var operand Expr
	switch {
	case p.accept("!"):
		p.descend()
		op = Not
		operand = p.unary()
	case p.accept("-"):
		op = Minus
		operand = p.postfix(false)
	case p.accept("+"):
		op = Plus
		operand = p.postfix(false)
	default:
		return p.postfix(false)
	}
	return &Unary{p.term(start), op, operand}
}

// postfix parses a primary expression and all that is attached to it. With endsAtSpace,
// as for the name of a macro being called, white space ends it.
func (p *parser) postfix(endsAtSpace bool) Expr {
	start := p.token.Start
	expr := p.primary()
	for !endsAtSpace || p.token.Start == p.lastEnd {
		switch {
		case p.accept("."):
			name := p.memberName()
			expr = &Dot{p.term(start), expr, name}
			p.useMember(expr)
		case p.accept("["):
			key := p.enclosed("]")
			expr = &Index{p.term(start), expr, key}
			p.useMember(expr)
		case p.accept("("):
			args := p.listUntil(")", p.expr)
			p.useCall(p.term(start), expr, args)
			expr = &Call{p.term(start), expr, args}
		case p.accept("?"):
			acceptMissing := []string{"has_content", "hasContent", "default", "exists", "if_exists", "ifExists"}
			if slices.Contains(acceptMissing, p.token.text) {
				p.allowMissing(start)
			}
			expr = p.builtin(start, expr)
		case p.accept("??"):
			p.allowMissing(start)
			expr = &Exists{p.term(start), expr}
		case p.accept("!"):
			p.allowMissing(start)
			var fallback Expr
			// In <@m a=x! b=2/> the space keeps b from being the fallback.
			if p.atExpr() && (!p.inNamedArgs || p.token.Start == p.lastEnd) {
				fallback = p.expr()
			}
			expr = &Default{p.term(start), expr, fallback}
		default:
			return expr
		}
		p.descend()
	}
	return expr
}

func (p *parser) memberName() string {
	if p.token.kind == symbolToken {
		spelling := p.lexer.source[p.lexer.offset-(p.token.End-p.token.Start) : p.lexer.offset]
		if keywords[spelling] != "" {
			p.advance()
			return spelling
		}
	}
	return p.name()
}

// enclosed parses an expression and the bracket that closes it.
func (p *parser) enclosed(closing string) Expr {
	defer func(was bool) { p.inNamedArgs = was }(p.inNamedArgs)
	p.inNamedArgs = p.inNamedArgs && closing != ")"
	e := p.expr()
	p.expect(closing)
	return e
}

// list parses any number of items, between which commas are optional.
func (p *parser) list(item func() Expr) []Expr {
	var items []Expr
	for p.atExpr() || len(items) > 0 && p.accept(",") {
		items = append(items, item())
	}
	return items
}

func (p *parser) listUntil(closing string, item func() Expr) []Expr {
	defer func(was bool) { p.inNamedArgs = was }(p.inNamedArgs)
	p.inNamedArgs = false
	items := p.list(item)
	p.expect(closing)
	return items
}

func (p *parser) primary() Expr {
	current := p.token
	switch {
	case current.kind == nameToken:
		p.advance()
		return p.variable(current)
	case current.kind == numberToken:
		p.advance()
		n, err := decimal.Parse(current.text)
		if err != nil {
			p.fail(current, "%w", err)
		}
		return &Literal{Term: Term{current.Span}, Value: n}
	case current.kind == stringToken && p.hasInterpolation(current):
		e := p.interpolated(current)
		p.advance()
		return e
	case current.kind == stringToken, current.kind == rawStringToken:
		p.advance()
		return p.stringLiteral(current)
	case p.accept("true"), p.accept("false"):
		return &Literal{Term: Term{current.Span}, Value: current.text == "true"}
	case p.accept("("):
		inner := p.enclosed(")")
		return &Paren{p.term(current.Start), inner}
	case p.accept("["):
		items := p.listUntil("]", p.expr)
		return &Sequence{p.term(current.Start), items}
	case p.accept("{"):
		return p.hash(current.Start)
	case p.accept("."):
		return p.special(current.Start)
	}
	p.expected("an expression")
	return nil
}

func (p *parser) stringLiteral(t token) Expr {
	isHTML := p.format == markup.LegacyHTML && strings.ContainsAny(t.text, `<>&"'`)
	return &Literal{Term: Term{t.Span}, Value: t.text, IsHTML: isHTML}
}

func (p *parser) variable(current token) Expr {
	if current.text == p.placeholder.Name && p.placeholder.Value != nil {
		return p.placeholder.Value
	}
	_, isLocal := p.findLocal(current.text)
	loop, _ := p.findLocal(strings.TrimSuffix(strings.TrimSuffix(current.text, "_index"), "_has_next"))
	if !isLocal && !loop.isLoop {
		p.recordUse(current, Reads, current.text)
	}
	return &Variable{Term{current.Span}, current.text}
}

func (p *parser) hash(start int) Expr {
	hash := &Hash{}
	for !p.accept("}") {
		if len(hash.Keys) > 0 {
			p.expect(",")
		}
		key := p.expr()
		if literal, ok := key.(*Literal); ok {
			if _, isString := literal.Value.(string); !isString {
				p.fail(key, "the keys of a hash are strings")
			}
		}
		hash.Keys = append(hash.Keys, key)
		if !p.accept(",") {
			p.expect(":")
		}
		hash.Values = append(hash.Values, p.expr())
	}
	hash.Term = p.term(start)
	return hash
}

func (p *parser) special(start int) Expr {
	name := p.languageName()
	term := p.term(start)
	switch name {
	case "output_format":
		return &Literal{Term: term, Value: p.format.String()}
	case "auto_esc":
		return &Literal{Term: term, Value: p.isAutoEscaping()}
	case "args":
		if p.macro == nil {
			p.fail(term, ".args must be inside a macro or function")
		}
		p.macro.ReadsArgs = true
	}
	p.checkName(term, SpecialName, name)
	return &Special{term, name}
}

func (p *parser) builtin(start int, target Expr) Expr {
	builtin := &Builtin{Target: target, Name: p.languageName(), Format: p.format}
	builtin.Term = p.term(start)
	p.checkBuiltin(builtin)
	takesKey := slices.Contains([]string{"string", "date", "time", "datetime"}, builtin.Name)
	switch {
	case p.accept("("):
		builtin.Called = true
		builtin.Args = p.listUntil(")", p.argument)
	case takesKey && p.accept("."):
		key := &Literal{Term: Term{p.token.Span}}
		key.Value = p.name()
		builtin.Keyed = true
		builtin.Args = []Expr{key}
	case takesKey && p.accept("["):
		builtin.Keyed = true
		builtin.Args = []Expr{p.enclosed("]")}
	}
	builtin.Term = p.term(start)
	return builtin
}

func (p *parser) checkBuiltin(builtin *Builtin) {
	p.checkName(builtin, BuiltinName, builtin.Name)
	switch builtin.Name {
	case "html", "xhtml", "xml", "rtf", "web_safe":
		if p.isAutoEscaping() && p.format != markup.LegacyHTML {
			p.fail(builtin, "?%s would escape twice, as %s is escaped automatically here", builtin.Name, p.format)
		}
	case "esc", "no_esc":
		if !p.format.IsMarkup() {
			p.fail(builtin, "?%s needs a markup output format such as HTML, but the format here is %s",
				builtin.Name, p.format)
		}
	}
	if p.check(LoopBuiltinName, builtin.Name) == nil {
		var loop local
		if v, ok := builtin.Target.(*Variable); ok {
			loop, _ = p.findLocal(v.Name)
		}
		if !loop.isLoop {
			p.fail(builtin, "?%s needs the variable of an enclosing <#list> or <#items>", builtin.Name)
		}
	}
}

// argument parses an argument of a built-in, the only place for a lambda.
func (p *parser) argument() Expr {
	start := p.token.Start
	parenthesized := p.token.is("(") && p.peek(2).is(")") && p.peek(3).is("->")
	if !parenthesized && !p.peek(1).is("->") {
		return p.expr()
	}
	p.accept("(")
	param := p.name()
	if parenthesized {
		p.expect(")")
	}
	p.expect("->")
	p.declare(false, param)
	body := p.expr()
	p.locals = p.locals[:len(p.locals)-1]
	return &Lambda{p.term(start), param, body}
}
