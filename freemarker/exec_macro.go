package freemarker

import (
	"slices"

	"github.com/mailpool/mailpool/freemarker/internal/syntax"
)

// macro is a macro or a function, with where it was defined.
type macro struct {
	*syntax.Macro
	unit      unit
	namespace *object
	// first and last are the arguments that ?with_args and ?with_args_last have added.
	first, last arguments
}

type arguments struct {
	named      []entry
	positional []any
}

// invocation is a running macro or function.
type invocation struct {
	macro  *macro
	locals object
	args   value             // as they were given, if the macro reads .args
	site   *syntax.MacroCall // nil for a function
	caller frame
}

func (r *run) define(n *syntax.Macro) {
	r.spend(4)
	r.namespace.set(n.Name, &macro{Macro: n, unit: r.unit, namespace: r.namespace})
}

func (r *run) execMacroCall(n *syntax.MacroCall) flow {
	if d, ok := r.unimportedSpringMacro(n.Callee); ok {
		return d(r, n)
	}
	callee := r.need(n.Callee)
	if d, ok := callee.(directive); ok {
		return d(r, n)
	}
	m, ok := callee.(*macro)
	if !ok || m.IsFunction {
		r.mismatch(n.Callee, "a macro", callee)
	}
	args := arguments{positional: r.evalAll(n.Positional)}
	for _, arg := range n.Named {
		args.named = append(args.named, entry{arg.Name, r.eval(arg.Value)})
	}
	f := r.invoke(m, args, n, n)
	return pick(f == returning, proceed, f)
}

// callFunction runs a <#function>, whose output is dropped.
func (r *run) callFunction(m *macro, args []any, at syntax.Place) value {
	mark := len(r.out)
	f := r.invoke(m, arguments{positional: args}, nil, at)
	r.out = r.out[:mark]
	return pick(f == returning, r.returned, nil)
}

func (r *run) invoke(m *macro, args arguments, site *syntax.MacroCall, at syntax.Place) flow {
	r.spend(8 + len(m.Params))
	inv := &invocation{macro: m, site: site, caller: r.frame}
	r.bind(inv, args, at)
	r.descend()
	r.frame = frame{unit: m.unit, node: m.Macro, namespace: m.namespace, invocation: inv, depth: r.depth}
	r.applyDefaults(inv)
	if m.ReadsArgs {
		inv.args = inv.arguments(r)
	}
	f := r.execAll(m.Body)
	r.frame = inv.caller
	return f
}

// bind stores the arguments of a call as locals. It runs in the caller's frame, where faults belong.
func (r *run) bind(inv *invocation, args arguments, at syntax.Place) {
	m := inv.macro
	if added := len(m.first.named) + len(m.first.positional) + len(m.last.named) + len(m.last.positional); added > 0 {
		r.spendEach(added, 4)
		args.named = slices.Concat(m.first.named, args.named,
			slices.DeleteFunc(slices.Clone(m.last.named), func(e entry) bool {
				return slices.ContainsFunc(args.named, func(given entry) bool { return given.key == e.key })
			}))
		args.positional = slices.Concat(m.first.positional, args.positional, m.last.positional)
	}
	inv.locals.entries = make([]entry, 0, len(m.Params)+1)
	for i, param := range m.Params {
		var v any
		if i < len(args.positional) {
			v = args.positional[i]
		}
		inv.locals.set(param.Name, v)
	}
	surplus := list(args.positional[min(len(m.Params), len(args.positional)):])
	if len(surplus) > 0 && m.CatchAll == "" {
		r.fail(at, "%s takes %d arguments, but got %d", m.Name, len(m.Params), len(args.positional))
	}
	if unknown := r.bindNamed(inv, args.named, at); m.CatchAll != "" {
		inv.locals.set(m.CatchAll, pick[value](len(args.named) > 0 && len(surplus) == 0, unknown, surplus))
	}
	for _, param := range m.Params {
		if param.Value == nil && inv.locals.get(param.Name) == nil && !r.isClassic {
			r.fail(at, "%s needs its parameter %s, which is not given or is null", m.Name, param.Name)
		}
	}
}

// bindNamed returns the arguments that are left for the catch-all parameter.
func (r *run) bindNamed(inv *invocation, args []entry, at syntax.Place) (unknown *object) {
	if inv.macro.CatchAll != "" {
		unknown = new(object)
	}
	for _, arg := range args {
		switch {
		case inv.locals.find(arg.key) >= 0:
			inv.locals.set(arg.key, arg.value)
		case unknown != nil:
			unknown.set(arg.key, arg.value)
		default:
			r.fail(at, "%s has no parameter %.60s", inv.macro.Name, arg.key)
		}
	}
	return unknown
}

// applyDefaults makes as many passes as help, since a default can refer to a later parameter.
func (r *run) applyDefaults(inv *invocation) {
	for {
		var unresolved *fault
		progressed := false
		for _, param := range inv.macro.Params {
			if param.Value == nil || inv.locals.get(param.Name) != nil {
				continue
			}
			missing := r.forgiveMissing(func() { inv.locals.set(param.Name, r.need(param.Value)) })
			progressed = progressed || missing == nil
			if unresolved == nil {
				unresolved = missing
			}
		}
		if unresolved == nil {
			return
		}
		if !progressed {
			panic(unresolved)
		}
	}
}

// arguments is .args: a hash for a macro, and a sequence for a function.
func (inv *invocation) arguments(r *run) value {
	rest := inv.locals.get(inv.macro.CatchAll)
	named, positional := new(object), r.newList(len(inv.macro.Params))
	for _, param := range inv.macro.Params {
		named.set(param.Name, inv.locals.get(param.Name))
		positional = append(positional, inv.locals.get(param.Name))
	}
	if inv.macro.IsFunction {
		surplus, _ := rest.(list)
		return r.concatSequences(positional, surplus)
	}
	if unknown, ok := rest.(hash); ok {
		r.merge(named, unknown)
	}
	return named
}

// execNested runs the body of the call in the caller's frame.
func (r *run) execNested(n *syntax.Nested) flow {
	site, args := r.invocation.site, r.evalAll(n.Args)
	if site == nil {
		return proceed
	}
	inside := r.frame
	r.descend()
	r.frame = inside.invocation.caller
	r.depth = inside.depth + 1
	if count := min(len(site.Vars), len(args)); count > 0 {
		r.scope = &scope{outer: r.scope, names: site.Vars[:count], values: args}
	}
	f := r.execAll(site.Body)
	r.frame = inside
	return f
}

// withArgs is ?with_args and ?with_args_last.
func withArgs(c *call) value {
	if f, ok := c.target.(function); ok {
		return goFunctionWithArgs(c, f)
	}
	m := *to[*macro](c.run, c.target, c.targetAt, "a macro or a function")
	var args arguments
	switch given := c.arg(0).(type) {
	case sequence:
		args.positional = appendItems(c.newList(given.size()), given, 0, given.size(), 1)
	case hash:
		if m.IsFunction {
			c.mismatch(c.args[0], "a sequence", given)
		}
		var named object
		c.merge(&named, given)
		args.named = named.entries
	default:
		c.mismatch(c.args[0], "a sequence or a hash", given)
	}
	if c.name == "with_args" {
		m.first = c.joinArguments(m.first, args)
	} else {
		m.last = c.joinArguments(args, m.last)
	}
	return &m
}

func goFunctionWithArgs(c *call, f function) function {
	given := to[sequence](c.run, c.arg(0), c.args[0], "a sequence")
	return func(site *call) value {
		added, whole := site.constants(given, site.at), *site
		whole.args = pick(c.name == "with_args", slices.Concat(added, site.args), slices.Concat(site.args, added))
		return f(&whole)
	}
}

// constants returns the items of s as the arguments of a call.
func (r *run) constants(s sequence, at syntax.Place) (args []syntax.Expr) {
	for _, item := range r.items(s, at) {
		args = append(args, constant(item, at))
	}
	return args
}

func (r *run) joinArguments(a, b arguments) arguments {
	sum := arguments{slices.Concat(a.named, b.named), slices.Concat(a.positional, b.positional)}
	r.spendEach(len(sum.named)+len(sum.positional), 2)
	return sum
}
