package syntax

import "slices"

// recordUse adds a Use to the file. The pointer is good until the next one is added.
func (p *parser) recordUse(at Place, kind UseKind, name string) *Use {
	p.file.Uses = append(p.file.Uses, Use{Span: at.Where(), Kind: kind, Name: name, InMacro: p.macro != nil})
	return &p.file.Uses[len(p.file.Uses)-1]
}

// useMember records .vars.name, .data_model["name"] and their like as reading a variable.
func (p *parser) useMember(expr Expr) {
	var target Expr
	var name string
	switch e := expr.(type) {
	case *Dot:
		target = e.Target
		name = e.Name
	case *Index:
		target = e.Target
		name, _ = StringLiteral(e.Key)
	}
	if special, ok := target.(*Special); ok && name != "" {
		_, isLocal := p.findLocal(name)
		switch {
		case special.Name == "data_model":
			p.recordUse(expr, ReadsData, name)
		case special.Name == "globals", special.Name == "vars" && !isLocal:
			p.recordUse(expr, Reads, name)
		}
	}
}

// useCall records the call of a function or macro, and the key if that prints a message.
func (p *parser) useCall(at Place, callee Expr, args []Expr) {
	printsMessage := false
	switch callee := callee.(type) {
	case *Variable:
		if _, isLocal := p.findLocal(callee.Name); !isLocal {
			p.recordUse(at, Calls, callee.Name).Optional = p.inAttempt
			printsMessage = callee.Name == "msg"
		}
	case *Dot:
		if name, ok := SpringMacro(callee); ok {
			p.recordUse(at, CallsSpring, name)
			printsMessage = name == "message" || name == "messageArgs"
		}
	}
	if printsMessage && len(args) > 0 {
		if key, ok := StringLiteral(args[0]); ok {
			p.recordUse(at, ReadsMessage, key).Optional = p.inAttempt
		}
	}
}

// SpringMacro returns the name in spring.name.
func SpringMacro(callee Expr) (name string, ok bool) {
	if dot, ok := callee.(*Dot); ok {
		library, ok := dot.Target.(*Variable)
		return dot.Name, ok && library.Name == "spring"
	}
	return "", false
}

// useCapture records the variable that <@capture_output> defines.
func (p *parser) useCapture(node *MacroCall) {
	if callee, ok := node.Callee.(*Variable); !ok || callee.Name != "capture_output" {
		return
	}
	for _, arg := range node.Named {
		scope, isScope := CaptureScopes[arg.Name]
		name, ok := StringLiteral(arg.Value)
		if ok && isScope {
			p.define(node, Target{Name: name, Scope: scope})
		}
	}
}

// CaptureScopes are the parameters with which <@capture_output> names its variable.
var CaptureScopes = map[string]Scope{"var": Namespace, "local": Local, "global": Global}

// allowMissing marks as optional the uses in the expression that began at start and has just ended.
func (p *parser) allowMissing(start int) {
	for i, use := range slices.Backward(p.file.Uses) {
		if use.Start < start || use.Optional {
			return
		}
		p.file.Uses[i].Optional = true
	}
}
