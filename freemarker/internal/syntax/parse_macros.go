package syntax

import (
	"slices"
	"strings"

	"github.com/mailpool/mailpool/freemarker/internal/decimal"
	"github.com/mailpool/mailpool/freemarker/internal/javatext"
)

// definedName consumes the name of a variable or macro being defined, which may be quoted.
func (p *parser) definedName() string {
	if p.token.kind == stringToken || p.token.kind == rawStringToken {
		return p.advance().text
	}
	return p.name()
}

var assignmentOps = map[string]Op{
	"=": Equals, "+=": Plus, "-=": Minus, "*=": Times, "/=": Divide, "%=": Modulo, "++": Increment, "--": Increment,
}

func isAssignmentOp(t token) bool {
	_, ok := assignmentOps[t.text]
	return ok && t.kind == symbolToken
}

func (p *parser) assignment(directive string, scope Scope) Node {
	tag := startTag(p, &Assignments{})
	if !isAssignmentOp(p.peek(1)) {
		n := &Capture{tag.Element, Target{Name: p.definedName(), Scope: scope}, p.format}
		n.In = p.targetNamespace(scope)
		p.block(n, directive)
		p.define(n, n.Target)
		return n
	}
	for len(tag.Body) == 0 || p.accept(",") || isAssignmentOp(p.peek(1)) {
		tag.Body = append(tag.Body, p.assign(scope))
	}
	in := p.targetNamespace(scope)
	for _, node := range tag.Body {
		node.(*Assign).In = in
	}
	p.closeEmptyTag(tag)
	if len(tag.Body) > 1 {
		return tag
	}
	only := tag.Body[0].(*Assign)
	only.layout = tag.layout
	return only
}

func (p *parser) assign(scope Scope) Node {
	node := &Assign{}
	p.begin(node)
	node.Target = Target{Name: p.definedName(), Scope: scope}
	if !isAssignmentOp(p.token) {
		p.expected(`"="`)
	}
	op := p.advance()
	node.Op = assignmentOps[op.text]
	switch op.text {
	case "++":
		node.Value = &Literal{Term: Term{op.Span}, Value: decimal.Int(1)}
	case "--":
		node.Value = &Literal{Term: Term{op.Span}, Value: decimal.Int(-1)}
	default:
		node.Value = p.expr()
	}
	node.End = p.lastEnd
	p.define(node, node.Target)
	return p.finish(node)
}

func (p *parser) targetNamespace(scope Scope) Expr {
	if scope != Namespace || !p.accept("in") {
		return nil
	}
	return p.expr()
}

func (p *parser) define(at Place, target Target) {
	switch target.Scope {
	case Namespace:
		p.recordUse(at, Defines, target.Name)
	case Global:
		p.recordUse(at, DefinesGlobal, target.Name)
	case Local:
		p.macroLocals[target.Name] = true
	}
}

func (p *parser) macroDefinition(directive string) Node {
	node := startTag(p, &Macro{IsFunction: directive == "function"})
	if p.macro != nil {
		p.fail(node, "a macro or function cannot be defined inside another")
	}
	node.Name = p.definedName()
	p.macro = node
	p.canBreak = false
	p.canContinue = false
	defer clear(p.macroLocals)
	p.accept("(")
	for p.token.kind == nameToken {
		p.macroParam(node)
		p.accept(",")
	}
	p.accept(")")
	p.file.Macros = append(p.file.Macros, node)
	return p.block(node, directive)
}

func (p *parser) macroParam(node *Macro) {
	at := p.token
	param := Binding{Name: p.name()}
	if node.CatchAll != "" {
		p.fail(at, "the catch-all parameter must be the last")
	}
	p.macroLocals[param.Name] = true
	if len(node.Params) == maxNesting {
		p.fail(at, "%w", ErrTooComplex)
	}
	switch {
	case p.accept("..."):
		node.CatchAll = param.Name
		return
	case p.accept("="):
		param.Value = p.expr()
	case len(node.Params) > 0 && node.Params[len(node.Params)-1].Value != nil:
		p.fail(at, "parameters without a default must come before those with one")
	}
	node.Params = append(node.Params, param)
}

func (p *parser) returnDirective() Node {
	node := startTag(p, &Return{})
	if p.atExpr() {
		node.Value = p.expr()
	}
	p.requireInside(p.macro != nil, "a macro or function", p.closeEmptyTag(node))
	if p.macro.IsFunction != (node.Value != nil) {
		p.fail(node, "a function must return a value, and a macro cannot")
	}
	return node
}

func (p *parser) macroCall() Node {
	node := startTag(p, &MacroCall{})
	nesting := p.nesting
	node.Callee = p.postfix(true)
	p.nesting = nesting
	p.arguments(node)
	p.useCall(node.Callee, node.Callee, node.Positional)
	p.useCapture(node)
	if p.accept(";") {
		for p.token.kind == nameToken && len(node.Vars) == 0 || len(node.Vars) > 0 && p.accept(",") {
			node.Vars = append(node.Vars, p.name())
		}
	}
	if p.token.kind == emptyTagClose {
		return p.closeEmptyTag(node)
	}
	p.closeTag(node)
	p.declare(false, node.Vars...)
	node.Body = p.body()
	p.locals = p.locals[:len(p.locals)-len(node.Vars)]
	p.endOfCall(node)
	return p.finish(node)
}

func (p *parser) endOfCall(node *MacroCall) {
	callee := p.file.Source[node.Callee.Where().Start:node.Callee.Where().End]
	switch {
	case p.token.kind == endOfFile:
		p.fail(node, "</@%s> is missing: end a call that has no body with />", callee)
	case p.token.kind != callEnd:
		p.fail(p.token, "expected </@%s> for the tag on line %d", callee, node.firstLine)
	}
	tag := p.token.Span
	p.openTag()
	for p.token.kind == nameToken || p.token.kind == symbolToken {
		p.advance()
	}
	name := strings.TrimSpace(p.file.Source[tag.End:p.token.Start])
	if name != "" && name != callee {
		p.fail(Span{tag.Start, p.token.End}, "expected </@%s> for the tag on line %d", callee, node.firstLine)
	}
	p.closeTag(&Block{})
}

func (p *parser) arguments(node *MacroCall) {
	if p.token.kind != nameToken || !p.peek(1).is("=") {
		node.Positional = p.list(p.expr)
		return
	}
	p.inNamedArgs = true
	for p.token.kind == nameToken {
		name := p.name()
		p.expect("=")
		if len(node.Named) == maxNesting {
			p.fail(node, "%w", ErrTooComplex)
		}
		node.Named = slices.DeleteFunc(node.Named, func(earlier Binding) bool { return earlier.Name == name })
		node.Named = append(node.Named, Binding{name, p.expr()})
	}
	p.inNamedArgs = false
	// A catch-all parameter shows the order of the arguments, so for the same output it must be Java's order.
	javatext.SortAsHashMap(node.Named, func(arg Binding) string { return arg.Name })
}

// legacyCall parses <#call name(args)>, the forerunner of <@name args/>.
func (p *parser) legacyCall() Node {
	node := startTag(p, &MacroCall{})
	at := p.token.Span
	node.Callee = &Variable{Term{at}, p.name()}
	if p.accept("(") {
		node.Positional = p.listUntil(")", p.expr)
	} else {
		p.arguments(node)
	}
	return p.closeEmptyTag(node)
}
