package syntax

import (
	"errors"
	"maps"
	"slices"
)

// directive parses the directive that the current token starts.
func (p *parser) directive() Node {
	defer func(outer context) { p.context = outer }(p.context)
	switch name := p.tagName(); name {
	case "if":
		return p.ifDirective()
	case "switch":
		return p.switchDirective()
	case "list":
		return p.listDirective()
	case "foreach":
		return p.foreachDirective()
	case "items":
		return p.itemsDirective()
	case "sep":
		return p.sepDirective()
	case "break":
		return p.within(p.canBreak, "a loop or <#switch>", p.closeEmptyTag(start(p, &Break{})))
	case "continue":
		return p.within(p.canContinue, "a loop", p.closeEmptyTag(start(p, &Continue{})))
	case "assign":
		return p.assignment(name, Namespace)
	case "global":
		return p.assignment(name, Global)
	case "local":
		return p.within(p.macro != nil, "a macro or function", p.assignment(name, Local))
	case "macro", "function":
		return p.macroDefinition(name)
	case "call":
		return p.legacyCall()
	case "nested":
		n := start(p, &Nested{})
		n.Args = p.list(p.expr)
		return p.within(p.macro != nil, "a macro", p.closeEmptyTag(n))
	case "return":
		return p.returnDirective()
	case "include":
		return p.includeDirective()
	case "import":
		return p.importDirective()
	case "setting":
		return p.settingDirective()
	case "attempt":
		return p.attemptDirective()
	case "stop":
		n := start(p, &Stop{})
		if p.atExpr() {
			n.Reason = p.expr()
		}
		return p.closeEmptyTag(n)
	case "flush":
		return p.closeEmptyTag(start(p, &Flush{}))
	case "compress":
		return p.block(start(p, &Compress{}), name)
	case "escape", "noescape", "outputformat", "autoesc", "noautoesc":
		return p.escapingDirective(name)
	case "noparse", "comment":
		return p.unparsedDirective(name)
	case "t", "lt", "rt", "nt":
		return p.trimDirective(name)
	case "ftl":
		p.fail(p.token, "<#ftl> must come first in the file")
	case "visit", "recurse", "fallback", "transform":
		p.fail(p.token, "%w: <#%s> needs Java objects", errors.ErrUnsupported, name)
	}
	p.fail(p.token, "unknown directive")
	return nil
}

// within returns n, which is only allowed inside the named place.
func (p *parser) within(inside bool, place string, n Node) Node {
	if !inside {
		p.fail(n, "this directive must be inside %s", place)
	}
	return n
}

func (p *parser) ifDirective() Node {
	n := &If{}
	p.begin(n)
	n.Body = []Node{p.branch(true)}
	n.Span = n.Body[0].Where()
	for p.atDirective("elseif") {
		n.Body = append(n.Body, p.branch(true))
	}
	if p.atDirective("else") {
		n.Body = append(n.Body, p.branch(false))
	}
	return p.endTag(n, "if")
}

func (p *parser) branch(hasTest bool) Node {
	mayBeEmptyTag := p.token.text != "if" && p.token.text != "case"
	n := start(p, &Branch{})
	if hasTest {
		n.Test = p.expr()
	}
	if mayBeEmptyTag {
		p.closeEmptyTag(n)
	} else {
		p.closeTag(n)
	}
	n.Body = p.body()
	return p.finish(n)
}

func (p *parser) switchDirective() Node {
	n := start(p, &Switch{})
	n.Value = p.expr()
	p.closeTag(n)
	// What precedes the first case never runs, but once it has a comment it counts in stripping.
	n.Body = p.blanksAndComments()
	if len(n.Body) == 1 && is[*Text](n.Body[0]) {
		n.Body = nil
	}
	p.canBreak = true
	for hasDefault := false; p.atDirective("case") || p.atDirective("default"); {
		isCase := p.atDirective("case")
		if !isCase && hasDefault {
			p.fail(p.token, "a <#switch> can have only one <#default>")
		}
		hasDefault = hasDefault || !isCase
		n.Body = append(n.Body, p.branch(isCase))
	}
	return p.endTag(n, "switch")
}

func (p *parser) blanksAndComments() (nodes []Node) {
	for p.token.kind == commentToken || p.token.kind == textToken && isBlank(p.token.text) {
		var n Node = &Comment{}
		if p.token.kind == textToken {
			n = &Text{Text: p.token.text}
		}
		p.begin(n)
		p.advanceToContent()
		nodes = append(nodes, p.finish(n))
	}
	return nodes
}

func is[T Node](n Node) bool {
	_, ok := n.(T)
	return ok
}

// openList is a <#list> whose body is being parsed.
type openList struct {
	looping  bool // its variables are in scope
	hasItems bool
}

func (p *parser) listDirective() Node {
	outer := p.context
	n := start(p, &List{})
	n.Source = p.expr()
	p.openList = &openList{}
	if p.accept("as") {
		n.Vars = p.loopVars()
	}
	p.loopBody(n, n.Vars)
	if n.Vars == nil && !p.openList.hasItems {
		p.fail(n, `a <#list> without "as" needs <#items> inside`)
	}
	p.context = outer
	if !p.atDirective("else") {
		return p.endTag(n, "list")
	}
	both := &ListElse{n.Element}
	otherwise := &Block{*p.branch(false).element()}
	both.Body = []Node{n, otherwise}
	p.endTag(both, "list")
	p.finish(n)
	return both
}

func (p *parser) foreachDirective() Node {
	n := start(p, &List{})
	n.Vars = []string{p.name()}
	p.expect("in")
	n.Source = p.expr()
	p.openList = &openList{}
	p.loopBody(n, n.Vars)
	return p.endTag(n, "foreach")
}

func (p *parser) itemsDirective() Node {
	n := start(p, &Items{})
	p.within(p.openList != nil && !p.openList.looping, `a <#list> without "as"`, n)
	p.expect("as")
	n.Vars = p.loopVars()
	p.openList.hasItems = true
	p.loopBody(n, n.Vars)
	return p.endTag(n, "items")
}

func (p *parser) loopVars() []string {
	vars := []string{p.name()}
	if p.accept(",") {
		if at := p.token; at.text == vars[0] {
			p.fail(at, "the key and the value need different names")
		}
		vars = append(vars, p.name())
	}
	return vars
}

func (p *parser) loopBody(n Node, vars []string) {
	p.closeTag(n)
	outer := len(p.locals)
	if vars != nil {
		p.declare(true, vars...)
		p.openList.looping, p.canBreak, p.canContinue = true, true, true
	}
	n.element().Body = p.body()
	p.openList.looping = false
	p.locals = p.locals[:outer]
}

func (p *parser) sepDirective() Node {
	n := start(p, &Sep{})
	p.closeTag(n)
	p.within(p.openList != nil, "<#list>", n)
	n.Body = p.body()
	if p.atEndTag("sep") {
		return p.endTag(n, "sep")
	}
	return p.finish(n)
}

func (p *parser) includeDirective() Node {
	n := start(p, &Include{})
	n.Path = p.expr()
	p.accept(";")
	for p.token.kind == nameToken {
		at := p.token
		option := p.languageName()
		p.expect("=")
		switch value := p.expr(); option {
		case "parse":
			n.Parse = value
		case "ignore_missing":
			n.IgnoreMissing = value
		case "encoding": // files arrive decoded
		default:
			p.fail(at, `expected "parse", "encoding" or "ignore_missing"`)
		}
	}
	p.closeEmptyTag(n)
	if path, ok := StringLiteral(n.Path); ok {
		use := p.use(n, Includes, path)
		if !isAbsentOr(n.Parse, true) {
			use.Kind = IncludesText
		}
		use.Optional = p.inAttempt || !isAbsentOr(n.IgnoreMissing, false)
		use.Locals = slices.Collect(maps.Keys(p.macroLocals))
		for _, l := range p.locals {
			use.Locals = append(use.Locals, l.name)
			if l.isLoop {
				use.Locals = append(use.Locals, l.name+"_index", l.name+"_has_next")
			}
		}
		p.tokens += len(use.Locals)
	}
	return n
}

// isAbsentOr reports whether an option is certain to have its default value.
func isAbsentOr(option Expr, byDefault bool) bool {
	if literal, ok := option.(*Literal); ok {
		b, ok := ParseBool(literal.Value)
		return ok && b == byDefault
	}
	return option == nil
}

func (p *parser) importDirective() Node {
	n := start(p, &Import{})
	n.Path = p.expr()
	p.expect("as")
	n.As = p.name()
	p.closeEmptyTag(n)
	if path, ok := StringLiteral(n.Path); ok {
		p.use(n, Imports, path).Optional = p.inAttempt
	}
	p.use(n, DefinesGlobal, n.As)
	return n
}

func (p *parser) settingDirective() Node {
	n := start(p, &Setting{})
	at := p.token
	n.Name = p.languageName()
	p.checkName(at, SettingName, n.Name)
	p.expect("=")
	n.Value = p.expr()
	return p.closeEmptyTag(n)
}

func (p *parser) attemptDirective() Node {
	n := start(p, &Attempt{})
	p.closeTag(n)
	inAttempt := p.inAttempt
	p.inAttempt = true
	attempted := p.begin(&Block{})
	attempted.element().Body = p.body()
	p.finish(attempted)
	p.inAttempt = inAttempt
	if !p.atDirective("recover") {
		p.fail(n, "<#recover> is missing")
	}
	n.Body = []Node{attempted, &Block{*p.branch(false).element()}}
	if p.atEndTag("recover") {
		return p.endTag(n, "recover")
	}
	return p.endTag(n, "attempt")
}

func (p *parser) escapingDirective(name string) Node {
	n := start(p, &Block{})
	n.vanishesIfEmpty = name != "escape" && name != "noescape"
	switch name {
	case "escape":
		p.escapeDirective(n)
	case "noescape":
		p.noEscapeDirective(n)
	case "outputformat":
		p.format = p.outputFormat(p.expr())
	case "autoesc":
		p.autoEscape = true
		if !p.format.IsMarkup() {
			p.fail(n, "the %s output format has nothing to escape", p.format)
		}
	case "noautoesc":
		p.autoEscape = false
	}
	return p.block(n, name)
}

func (p *parser) unparsedDirective(name string) Node {
	spelling := p.token.text
	n := start(p, &Text{})
	if p.token.kind != tagClose {
		p.closeTag(n)
	}
	text, ok := p.lexer.unparsed(spelling)
	if !ok {
		p.fail(n, "</#%s> is missing", spelling)
	}
	p.token.End = p.lexer.offset
	p.advanceToContent()
	p.finish(n)
	if name == "comment" {
		return &Comment{n.Element}
	}
	n.Text = text
	return n
}

func (p *parser) trimDirective(name string) Node {
	n := start(p, &trim{left: name == "t" || name == "lt", right: name == "t" || name == "rt"})
	p.closeEmptyTag(n)
	p.trimLines[n.firstLine], p.trimLines[n.lastLine] = true, true
	return n
}
