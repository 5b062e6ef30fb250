package syntax

import (
	"errors"
	"maps"
	"slices"
)

// directive parses the directive that the current token starts.
func (p *parser) directive() Node {
	defer func(outer context) { p.context = outer }(p.context)
	name := p.tagName()
	switch name {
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
		return p.requireInside(p.canBreak, "a loop or <#switch>", p.closeEmptyTag(startTag(p, &Break{})))
	case "continue":
		return p.requireInside(p.canContinue, "a loop", p.closeEmptyTag(startTag(p, &Continue{})))
	case "assign":
		return p.assignment(name, Namespace)
	case "global":
		return p.assignment(name, Global)
	case "local":
		return p.requireInside(p.macro != nil, "a macro or function", p.assignment(name, Local))
	case "macro", "function":
		return p.macroDefinition(name)
	case "call":
		return p.legacyCall()
	case "nested":
		n := startTag(p, &Nested{})
		n.Args = p.list(p.expr)
		return p.requireInside(p.macro != nil, "a macro", p.closeEmptyTag(n))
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
		n := startTag(p, &Stop{})
		if p.atExpr() {
			n.Reason = p.expr()
		}
		return p.closeEmptyTag(n)
	case "flush":
		return p.closeEmptyTag(startTag(p, &Flush{}))
	case "compress":
		return p.block(startTag(p, &Compress{}), name)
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

// requireInside returns the node if inside is true. Otherwise it fails, and says that the node belongs in place.
func (p *parser) requireInside(inside bool, place string, node Node) Node {
	if !inside {
		p.fail(node, "this directive must be inside %s", place)
	}
	return node
}

func (p *parser) ifDirective() Node {
	node := &If{}
	p.begin(node)
	node.Body = []Node{p.branch(true)}
	node.Span = node.Body[0].Where()
	for p.atDirective("elseif") {
		node.Body = append(node.Body, p.branch(true))
	}
	if p.atDirective("else") {
		node.Body = append(node.Body, p.branch(false))
	}
	return p.endTag(node, "if")
}

func (p *parser) branch(hasTest bool) Node {
	mayBeEmptyTag := p.token.text != "if" && p.token.text != "case"
	node := startTag(p, &Branch{})
	if hasTest {
		node.Test = p.expr()
	}
	if mayBeEmptyTag {
		p.closeEmptyTag(node)
	} else {
		p.closeTag(node)
	}
	node.Body = p.body()
	return p.finish(node)
}

func (p *parser) switchDirective() Node {
	node := startTag(p, &Switch{})
	node.Value = p.expr()
	p.closeTag(node)
	// What precedes the first case never runs. But if it has a comment, it counts in white-space stripping.
	node.Body = p.blanksAndComments()
	if len(node.Body) == 1 && is[*Text](node.Body[0]) {
		node.Body = nil
	}
	p.canBreak = true
	hasDefault := false
	for p.atDirective("case") || p.atDirective("default") {
		isCase := p.atDirective("case")
		if !isCase && hasDefault {
			p.fail(p.token, "a <#switch> can have only one <#default>")
		}
		hasDefault = hasDefault || !isCase
		node.Body = append(node.Body, p.branch(isCase))
	}
	return p.endTag(node, "switch")
}

func (p *parser) blanksAndComments() (nodes []Node) {
	for p.token.kind == commentToken || p.token.kind == textToken && isBlank(p.token.text) {
		var node Node = &Comment{}
		if p.token.kind == textToken {
			node = &Text{Text: p.token.text}
		}
		p.begin(node)
		p.advanceToContent()
		nodes = append(nodes, p.finish(node))
	}
	return nodes
}

func is[T Node](node Node) bool {
	_, ok := node.(T)
	return ok
}

// openList is a <#list> whose body is being parsed.
type openList struct {
	looping  bool // its variables are in scope
	hasItems bool
}

func (p *parser) listDirective() Node {
	outer := p.context
	node := startTag(p, &List{})
	node.Source = p.expr()
	p.openList = &openList{}
	if p.accept("as") {
		node.Vars = p.loopVars()
	}
	p.loopBody(node, node.Vars)
	if node.Vars == nil && !p.openList.hasItems {
		p.fail(node, `a <#list> without "as" needs <#items> inside`)
	}
	p.context = outer
	if !p.atDirective("else") {
		return p.endTag(node, "list")
	}
	both := &ListElse{node.Element}
	otherwise := &Block{*p.branch(false).element()}
	both.Body = []Node{node, otherwise}
	p.endTag(both, "list")
	p.finish(node)
	return both
}

func (p *parser) foreachDirective() Node {
	node := startTag(p, &List{})
	node.Vars = []string{p.name()}
	p.expect("in")
	node.Source = p.expr()
	p.openList = &openList{}
	p.loopBody(node, node.Vars)
	return p.endTag(node, "foreach")
}

func (p *parser) itemsDirective() Node {
	node := startTag(p, &Items{})
	p.requireInside(p.openList != nil && !p.openList.looping, `a <#list> without "as"`, node)
	p.expect("as")
	node.Vars = p.loopVars()
	p.openList.hasItems = true
	p.loopBody(node, node.Vars)
	return p.endTag(node, "items")
}

func (p *parser) loopVars() []string {
	vars := []string{p.name()}
	if p.accept(",") {
		at := p.token
		if at.text == vars[0] {
			p.fail(at, "the key and the value need different names")
		}
		vars = append(vars, p.name())
	}
	return vars
}

func (p *parser) loopBody(node Node, vars []string) {
	p.closeTag(node)
	outer := len(p.locals)
	if vars != nil {
		p.declare(true, vars...)
		p.openList.looping = true
		p.canBreak = true
		p.canContinue = true
	}
	node.element().Body = p.body()
	p.openList.looping = false
	p.locals = p.locals[:outer]
}

func (p *parser) sepDirective() Node {
	node := startTag(p, &Sep{})
	p.closeTag(node)
	p.requireInside(p.openList != nil, "<#list>", node)
	node.Body = p.body()
	if p.atEndTag("sep") {
		return p.endTag(node, "sep")
	}
	return p.finish(node)
}

func (p *parser) includeDirective() Node {
	node := startTag(p, &Include{})
	node.Path = p.expr()
	p.accept(";")
	for p.token.kind == nameToken {
		at := p.token
		option := p.languageName()
		p.expect("=")
		value := p.expr()
		switch option {
		case "parse":
			node.Parse = value
		case "ignore_missing":
			node.IgnoreMissing = value
		case "encoding": // files arrive decoded
		default:
			p.fail(at, `expected "parse", "encoding" or "ignore_missing"`)
		}
	}
	p.closeEmptyTag(node)
	if path, ok := StringLiteral(node.Path); ok {
		use := p.recordUse(node, Includes, path)
		if !isAbsentOr(node.Parse, true) {
			use.Kind = IncludesText
		}
		use.Optional = p.inAttempt || !isAbsentOr(node.IgnoreMissing, false)
		use.Locals = slices.Collect(maps.Keys(p.macroLocals))
		for _, l := range p.locals {
			use.Locals = append(use.Locals, l.name)
			if l.isLoop {
				use.Locals = append(use.Locals, l.name+"_index", l.name+"_has_next")
			}
		}
		p.tokens += len(use.Locals)
	}
	return node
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
	node := startTag(p, &Import{})
	node.Path = p.expr()
	p.expect("as")
	node.As = p.name()
	p.closeEmptyTag(node)
	if path, ok := StringLiteral(node.Path); ok {
		p.recordUse(node, Imports, path).Optional = p.inAttempt
	}
	p.recordUse(node, DefinesGlobal, node.As)
	return node
}

func (p *parser) settingDirective() Node {
	node := startTag(p, &Setting{})
	at := p.token
	node.Name = p.languageName()
	p.checkName(at, SettingName, node.Name)
	p.expect("=")
	node.Value = p.expr()
	return p.closeEmptyTag(node)
}

func (p *parser) attemptDirective() Node {
	node := startTag(p, &Attempt{})
	p.closeTag(node)
	inAttempt := p.inAttempt
	p.inAttempt = true
	attempted := p.begin(&Block{})
	attempted.element().Body = p.body()
	p.finish(attempted)
	p.inAttempt = inAttempt
	if !p.atDirective("recover") {
		p.fail(node, "<#recover> is missing")
	}
	node.Body = []Node{attempted, &Block{*p.branch(false).element()}}
	if p.atEndTag("recover") {
		return p.endTag(node, "recover")
	}
	return p.endTag(node, "attempt")
}

func (p *parser) escapingDirective(name string) Node {
	node := startTag(p, &Block{})
	node.vanishesIfEmpty = name != "escape" && name != "noescape"
	switch name {
	case "escape":
		p.escapeDirective(node)
	case "noescape":
		p.noEscapeDirective(node)
	case "outputformat":
		p.format = p.outputFormat(p.expr())
	case "autoesc":
		p.autoEscape = true
		if !p.format.IsMarkup() {
			p.fail(node, "the %s output format has nothing to escape", p.format)
		}
	case "noautoesc":
		p.autoEscape = false
	}
	return p.block(node, name)
}

func (p *parser) unparsedDirective(name string) Node {
	spelling := p.token.text
	node := startTag(p, &Text{})
	if p.token.kind != tagClose {
		p.closeTag(node)
	}
	text, ok := p.lexer.unparsed(spelling)
	if !ok {
		p.fail(node, "</#%s> is missing", spelling)
	}
	p.token.End = p.lexer.offset
	p.advanceToContent()
	p.finish(node)
	if name == "comment" {
		return &Comment{node.Element}
	}
	node.Text = text
	return node
}

func (p *parser) trimDirective(name string) Node {
	n := startTag(p, &trim{left: name == "t" || name == "lt", right: name == "t" || name == "rt"})
	p.closeEmptyTag(n)
	p.trimLines[n.firstLine], p.trimLines[n.lastLine] = true, true
	return n
}
