package freemarker

import (
	"github.com/mailpool/mailpool/freemarker/internal/markup"
	"github.com/mailpool/mailpool/freemarker/internal/syntax"
)

// flow is how a node ended.
type flow uint8

const (
	proceed flow = iota
	breaking
	continuing
	returning
)

func (r *run) execAll(nodes []syntax.Node) flow {
	outer := r.node
	for _, n := range nodes {
		r.node = n
		r.spend(1)
		if f := r.exec(n); f != proceed {
			r.node = outer
			return f
		}
	}
	r.node = outer
	return proceed
}

func (r *run) exec(n syntax.Node) flow {
	switch n := n.(type) {
	case *syntax.Text:
		r.write(n.Text)
	case *syntax.Interpolation:
		r.interpolate(n)
	case *syntax.Block:
		return r.execAll(n.Body)
	case *syntax.If:
		return r.execIf(n)
	case *syntax.Switch:
		return r.execSwitch(n)
	case *syntax.List:
		return r.execList(n, nil)
	case *syntax.ListElse:
		return r.execList(n.Body[0].(*syntax.List), n.Body[1:])
	case *syntax.Items:
		return r.execItems(n)
	case *syntax.Sep:
		if r.innermostLoop(n).hasNext {
			return r.execAll(n.Body)
		}
	case *syntax.Break:
		return breaking
	case *syntax.Continue:
		return continuing
	case *syntax.Assign:
		r.execAssign(n)
	case *syntax.Assignments:
		return r.execAll(n.Body)
	case *syntax.Capture:
		return r.execCapture(n)
	case *syntax.Macro:
		r.define(n)
	case *syntax.MacroCall:
		return r.execMacroCall(n)
	case *syntax.Nested:
		return r.execNested(n)
	case *syntax.Return:
		if n.Value != nil {
			r.returned = r.eval(n.Value)
		}
		return returning
	case *syntax.Include:
		r.execInclude(n)
	case *syntax.Import:
		r.execImport(n)
	case *syntax.Setting:
		r.execSetting(n)
	case *syntax.Attempt:
		return r.execAttempt(n)
	case *syntax.Compress:
		return r.execCompress(n.Body, false)
	case *syntax.Stop:
		if n.Reason == nil {
			r.fail(n, "the template stopped")
		}
		r.fail(n, "the template stopped: %s", r.evalText(n.Reason))
	case *syntax.Comment, *syntax.Flush:
	}
	return proceed
}

func (r *run) execIf(n *syntax.If) flow {
	for _, child := range n.Body {
		if branch := child.(*syntax.Branch); branch.Test == nil || r.evalBool(branch.Test) {
			return r.execAll(branch.Body)
		}
	}
	return proceed
}

func (r *run) execSwitch(n *syntax.Switch) flow {
	f := proceed
	for _, child := range r.chosenCases(n) {
		r.spend(1)
		f = r.execAll(child.(*syntax.Branch).Body)
		if f != proceed {
			break
		}
	}
	// As in Java, <#continue> in a case only leaves the switch.
	return pick(f == returning, returning, proceed)
}

// chosenCases returns the matching case and all that it can fall through to, or the default alone.
func (r *run) chosenCases(n *syntax.Switch) (byDefault []syntax.Node) {
	for i, child := range n.Body {
		switch branch, ok := child.(*syntax.Branch); {
		case !ok:
			r.spend(1)
		case branch.Test == nil:
			byDefault = n.Body[i : i+1]
		case r.equal(child, r.need(n.Value), r.need(branch.Test)):
			return n.Body[i:]
		}
	}
	return byDefault
}

func (r *run) execAssign(n *syntax.Assign) {
	variables := r.variablesOf(n.Target, n)
	if n.Op == syntax.Equals {
		variables.set(n.Name, r.need(n.Value))
		return
	}
	old := r.wrap(variables.get(n.Name), n)
	if old == nil {
		r.fail(n, "%s %w: it must first be assigned in the same scope", n.Name, errMissing)
	}
	if n.Op == syntax.Plus {
		variables.set(n.Name, r.add(n, operand{value: old, at: n}, r.operand(n.Value)))
		return
	}
	variables.set(n.Name, r.calculate(n, n.Op, r.toNumber(old, n), r.evalNumber(n.Value)))
}

func (r *run) execCapture(n *syntax.Capture) flow {
	text, f := r.captureAs(n.Body, false)
	if f != proceed {
		return f
	}
	var v value = text
	if n.Format == markup.LegacyHTML {
		v = escaped(text)
	} else if n.Format.IsMarkup() {
		v = markupText{format: n.Format, text: text}
	}
	r.variablesOf(n.Target, n).set(n.Name, v)
	return proceed
}

func (r *run) variablesOf(target syntax.Target, at syntax.Place) *object {
	switch {
	case target.In != nil:
		namespace, ok := r.need(target.In).(*object)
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

func (r *run) execAttempt(n *syntax.Attempt) (f flow) {
	mark := len(r.out)
	caught := r.attempt(func() { f = r.exec(n.Body[0]) })
	if caught == nil {
		if f != proceed {
			r.out = r.out[:mark] // Java prints only an attempt that ran to its end
		}
		return f
	}
	defer func(outer *fault) { r.recovering = outer }(r.recovering)
	r.recovering = caught
	return r.exec(n.Body[1])
}
