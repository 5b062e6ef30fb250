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
	tag := start(p, &Assignments{})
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
	for _, n := range tag.Body {
		n.(*Assign).In = in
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
	n := &Assign{}
	p.begin(n)
	n.Target = Target{Name: p.definedName(), Scope: scope}
	if !isAssignmentOp(p.token) {
		p.expected(`"="`)
	}
	op := p.advance()
	n.Op = assignmentOps[op.text]
	switch op.text {
	case "++":
		n.Value = &Literal{Term: Term{op.Span}, Value: decimal.Int(1)}
	case "--":
		n.Value = &Literal{Term: Term{op.Span}, Value: decimal.Int(-1)}
	default:
		n.Value = p.expr()
	}
	n.End = p.lastEnd
	p.define(n, n.Target)
	return p.finish(n)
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
		p.use(at, Defines, target.Name)
	case Global:
		p.use(at, DefinesGlobal, target.Name)
	case Local:
		p.macroLocals[target.Name] = true
	}
}

func (p *parser) macroDefinition(directive string) Node {
	n := start(p, &Macro{IsFunction: directive == "function"})
	if p.macro != nil {
		p.fail(n, "a macro or function cannot be defined inside another")
	}
	n.Name = p.definedName()
	p.macro, p.canBreak, p.canContinue = n, false, false
	defer clear(p.macroLocals)
	p.accept("(")
	for p.token.kind == nameToken {
		p.macroParam(n)
		p.accept(",")
	}
	p.accept(")")
	p.file.Macros = append(p.file.Macros, n)
	return p.block(n, directive)
}

func (p *parser) macroParam(n *Macro) {
	at := p.token
	param := Binding{Name: p.name()}
	if n.CatchAll != "" {
		p.fail(at, "the catch-all parameter must be the last")
	}
	p.macroLocals[param.Name] = true
	if len(n.Params) == maxNesting {
		p.fail(at, "%w", ErrTooComplex)
	}
	switch {
	case p.accept("..."):
		n.CatchAll = param.Name
		return
	case p.accept("="):
		param.Value = p.expr()
	case len(n.Params) > 0 && n.Params[len(n.Params)-1].Value != nil:
		p.fail(at, "parameters without a default must come before those with one")
	}
	n.Params = append(n.Params, param)
}

func (p *parser) returnDirective() Node {
	n := start(p, &Return{})
	if p.atExpr() {
		n.Value = p.expr()
	}
	p.within(p.macro != nil, "a macro or function", p.closeEmptyTag(n))
	if p.macro.IsFunction != (n.Value != nil) {
		p.fail(n, "a function must return a value, and a macro cannot")
	}
	return n
}

func (p *parser) macroCall() Node {
	n := start(p, &MacroCall{})
	nesting := p.nesting
	n.Callee = p.postfix(true)
	p.nesting = nesting
	p.arguments(n)
	p.useCall(n.Callee, n.Callee, n.Positional)
	p.useCapture(n)
	if p.accept(";") {
		for p.token.kind == nameToken && len(n.Vars) == 0 || len(n.Vars) > 0 && p.accept(",") {
			n.Vars = append(n.Vars, p.name())
		}
	}
	if p.token.kind == emptyTagClose {
		return p.closeEmptyTag(n)
	}
	p.closeTag(n)
	p.declare(false, n.Vars...)
	n.Body = p.body()
	p.locals = p.locals[:len(p.locals)-len(n.Vars)]
	p.endOfCall(n)
	return p.finish(n)
}

func (p *parser) endOfCall(n *MacroCall) {
	callee := p.file.Source[n.Callee.Where().Start:n.Callee.Where().End]
	switch {
	case p.token.kind == endOfFile:
		p.fail(n, "</@%s> is missing: end a call that has no body with />", callee)
	case p.token.kind != callEnd:
		p.fail(p.token, "expected </@%s> for the tag on line %d", callee, n.firstLine)
	}
	tag := p.token.Span
	for p.openTag(); p.token.kind == nameToken || p.token.kind == symbolToken; {
		p.advance()
	}
	if name := strings.TrimSpace(p.file.Source[tag.End:p.token.Start]); name != "" && name != callee {
		p.fail(Span{tag.Start, p.token.End}, "expected </@%s> for the tag on line %d", callee, n.firstLine)
	}
	p.closeTag(&Block{})
}

func (p *parser) arguments(n *MacroCall) {
	if p.token.kind != nameToken || !p.peek(1).is("=") {
		n.Positional = p.list(p.expr)
		return
	}
	p.inNamedArgs = true
	for p.token.kind == nameToken {
		name := p.name()
		p.expect("=")
		if len(n.Named) == maxNesting {
			p.fail(n, "%w", ErrTooComplex)
		}
		n.Named = slices.DeleteFunc(n.Named, func(earlier Binding) bool { return earlier.Name == name })
		n.Named = append(n.Named, Binding{name, p.expr()})
	}
	p.inNamedArgs = false
	// A catch-all parameter shows the order, which must be Java's for the output to be.
	javatext.SortAsHashMap(n.Named, func(arg Binding) string { return arg.Name })
}

// legacyCall parses <#call name(args)>, the forerunner of <@name args/>.
func (p *parser) legacyCall() Node {
	n := start(p, &MacroCall{})
	at := p.token.Span
	n.Callee = &Variable{Term{at}, p.name()}
	if p.accept("(") {
		n.Positional = p.listUntil(")", p.expr)
	} else {
		p.arguments(n)
	}
	return p.closeEmptyTag(n)
}
