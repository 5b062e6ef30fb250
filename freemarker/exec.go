package freemarker

import (
	"github.com/mailpool/mailpool/freemarker/internal/markup"
	"github.com/mailpool/mailpool/freemarker/internal/syntax"
)

// flow says how control left a node: by reaching its end, or by <#break>, <#continue> or <#return>.
type flow uint8

const (
	proceed flow = iota
	breaking
	continuing
	returning
)

func (r *run) execAll(nodes []syntax.Node) flow {
	outer := r.node
	for _, node := range nodes {
		r.node = node
		r.spend(1)
		outcome := r.exec(node)
		if outcome != proceed {
			r.node = outer
			return outcome
		}
	}
	r.node = outer
	return proceed
}

func (r *run) exec(node syntax.Node) flow {
	switch node := node.(type) {
	case *syntax.Text:
		r.write(node.Text)
	case *syntax.Interpolation:
		r.interpolate(node)
	case *syntax.Block:
		return r.execAll(node.Body)
	case *syntax.If:
		return r.execIf(node)
	case *syntax.Switch:
		return r.execSwitch(node)
	case *syntax.List:
		return r.execList(node, nil)
	case *syntax.ListElse:
		return r.execList(node.Body[0].(*syntax.List), node.Body[1:])
	case *syntax.Items:
		return r.execItems(node)
	case *syntax.Sep:
		if r.innermostLoop(node).hasNext {
			return r.execAll(node.Body)
		}
	case *syntax.Break:
		return breaking
	case *syntax.Continue:
		return continuing
	case *syntax.Assign:
		r.execAssign(node)
	case *syntax.Assignments:
		return r.execAll(node.Body)
	case *syntax.Capture:
		return r.execCapture(node)
	case *syntax.Macro:
		r.define(node)
	case *syntax.MacroCall:
		return r.execMacroCall(node)
	case *syntax.Nested:
		return r.execNested(node)
	case *syntax.Return:
		if node.Value != nil {
			r.returned = r.eval(node.Value)
		}
		return returning
	case *syntax.Include:
		r.execInclude(node)
	case *syntax.Import:
		r.execImport(node)
	case *syntax.Setting:
		r.execSetting(node)
	case *syntax.Attempt:
		return r.execAttempt(node)
	case *syntax.Compress:
		return r.execCompress(node.Body, false)
	case *syntax.Stop:
		if node.Reason == nil {
			r.fail(node, "the template stopped")
		}
		r.fail(node, "the template stopped: %s", r.evalText(node.Reason))
	case *syntax.Comment, *syntax.Flush:
	}
	return proceed
}

func (r *run) execIf(node *syntax.If) flow {
	for _, child := range node.Body {
		branch := child.(*syntax.Branch)
		if branch.Test == nil || r.evalBool(branch.Test) {
			return r.execAll(branch.Body)
		}
	}
	return proceed
}

func (r *run) execSwitch(node *syntax.Switch) flow {
	outcome := proceed
	for _, child := range r.chosenCases(node) {
		r.spend(1)
		outcome = r.execAll(child.(*syntax.Branch).Body)
		if outcome != proceed {
			break
		}
	}
	// As in Java, <#continue> in a case only leaves the switch.
	return pick(outcome == returning, returning, proceed)
}

// chosenCases returns the matching case and all that it can fall through to, or the default alone.
func (r *run) chosenCases(node *syntax.Switch) (byDefault []syntax.Node) {
	for i, child := range node.Body {
		branch, ok := child.(*syntax.Branch)
		switch {
		case !ok:
			r.spend(1)
		case branch.Test == nil:
			byDefault = node.Body[i : i+1]
		case r.equal(child, r.evalRequired(node.Value), r.evalRequired(branch.Test)):
			return node.Body[i:]
		}
	}
	return byDefault
}

func (r *run) execAssign(node *syntax.Assign) {
	variables := r.variablesOf(node.Target, node)
	if node.Op == syntax.Equals {
		variables.set(node.Name, r.evalRequired(node.Value))
		return
	}
	old := r.wrap(variables.get(node.Name), node)
	if old == nil {
		r.fail(node, "%s %w: it must first be assigned in the same scope", node.Name, errMissing)
	}
	if node.Op == syntax.Plus {
		variables.set(node.Name, r.add(node, operand{value: old, at: node}, r.operand(node.Value)))
		return
	}
	variables.set(node.Name, r.calculate(node, node.Op, r.toNumber(old, node), r.evalNumber(node.Value)))
}

func (r *run) execCapture(node *syntax.Capture) flow {
	text, outcome := r.captureAs(node.Body, false)
	if outcome != proceed {
		return outcome
	}
	var val value = text
	switch {
	case node.Format == markup.LegacyHTML:
		val = escaped(text)
	case node.Format.IsMarkup():
		val = markupText{format: node.Format, text: text}
	}
	r.variablesOf(node.Target, node).set(node.Name, val)
	return proceed
}

// variablesOf returns the set of variables in which an assignment stores its value.
func (r *run) variablesOf(target syntax.Target, at syntax.Place) *object {
	switch {
	case target.In != nil:
		namespace, ok := r.evalRequired(target.In).(*object)
		if !ok || !namespace.isNamespace {
			r.fail(at, `"in" must be followed by a namespace`)
		}
		return namespace
	case target.Scope == syntax.Global:
		return &r.globals
	case target.Scope == syntax.Local:
		return &r.invocation.locals
	}
	return r.namespace
}

func (r *run) execAttempt(node *syntax.Attempt) (outcome flow) {
	mark := len(r.out)
	caught := r.attempt(func() { outcome = r.exec(node.Body[0]) })
	if caught == nil {
		if outcome != proceed {
			r.out = r.out[:mark] // Java prints only an attempt that ran to its end
		}
		return outcome
	}
	defer func(outer *fault) { r.recovering = outer }(r.recovering)
	r.recovering = caught
	return r.exec(node.Body[1])
}
