package freemarker

import (
	"slices"

	"github.com/mailpool/mailpool/freemarker/internal/syntax"
)

// macro is a macro or a function, with where it was defined.
type macro struct {
	*syntax.Macro
	file      namedFile
	namespace *object
	// first and last are the arguments that ?with_args and ?with_args_last have added.
	first, last arguments
}

type arguments struct {
	named      []entry
	positional []any
}

func (a *arguments) count() int { return len(a.named) + len(a.positional) }

// invocation is a running macro or function.
type invocation struct {
	macro  *macro
	locals object
	args   value             // as they were given, if the macro reads .args
	site   *syntax.MacroCall // nil for a function
	caller frame
}

func (r *run) define(node *syntax.Macro) {
	r.spend(4)
	r.namespace.set(node.Name, &macro{Macro: node, file: r.file, namespace: r.namespace})
}

func (r *run) execMacroCall(node *syntax.MacroCall) flow {
	if d, ok := r.unimportedSpringMacro(node.Callee); ok {
		return d(r, node)
	}
	callee := r.evalRequired(node.Callee)
	if d, ok := callee.(directive); ok {
		return d(r, node)
	}
	called, ok := callee.(*macro)
	if !ok || called.IsFunction {
		r.failType(node.Callee, "a macro", callee)
	}
	args := arguments{positional: r.evalAll(node.Positional)}
	for _, arg := range node.Named {
		args.named = append(args.named, entry{arg.Name, r.eval(arg.Value)})
	}
	outcome := r.invoke(called, args, node, node)
	return pick(outcome == returning, proceed, outcome)
}

// callFunction runs a <#function>, whose output is dropped.
func (r *run) callFunction(m *macro, args []any, at syntax.Place) value {
	mark := len(r.out)
	outcome := r.invoke(m, arguments{positional: args}, nil, at)
	r.out = r.out[:mark]
	return pick(outcome == returning, r.returned, nil)
}

func (r *run) invoke(callee *macro, args arguments, site *syntax.MacroCall, at syntax.Place) flow {
	r.spend(8 + len(callee.Params))
	inv := &invocation{macro: callee, site: site, caller: r.frame}
	r.bind(inv, args, at)
	r.descend()
	r.frame = frame{file: callee.file, node: callee.Macro, namespace: callee.namespace, invocation: inv, depth: r.depth}
	r.applyDefaults(inv)
	if callee.ReadsArgs {
		inv.args = inv.arguments(r)
	}
	outcome := r.execAll(callee.Body)
	r.frame = inv.caller
	return outcome
}

// bind stores the arguments of a call as locals. It runs in the caller's frame, so that a fault points at the call.
func (r *run) bind(inv *invocation, args arguments, at syntax.Place) {
	callee := inv.macro
	added := callee.first.count() + callee.last.count()
	if added > 0 {
		r.spendEach(added, 4)
		args.named = slices.Concat(callee.first.named, args.named,
			slices.DeleteFunc(slices.Clone(callee.last.named), func(e entry) bool {
				return slices.ContainsFunc(args.named, func(given entry) bool { return given.key == e.key })
			}))
		args.positional = slices.Concat(callee.first.positional, args.positional, callee.last.positional)
	}
	inv.locals.entries = make([]entry, 0, len(callee.Params)+1)
	for i, param := range callee.Params {
		var v any
		if i < len(args.positional) {
			v = args.positional[i]
		}
		inv.locals.set(param.Name, v)
	}
	surplus := list(args.positional[min(len(callee.Params), len(args.positional)):])
	if len(surplus) > 0 && callee.CatchAll == "" {
		r.fail(at, "%s takes %d arguments, but got %d", callee.Name, len(callee.Params), len(args.positional))
	}
	unknown := r.bindNamed(inv, args.named, at)
	if callee.CatchAll != "" {
		inv.locals.set(callee.CatchAll, pick[value](len(args.named) > 0 && len(surplus) == 0, unknown, surplus))
	}
	for _, param := range callee.Params {
		if param.Value == nil && inv.locals.get(param.Name) == nil && !r.isClassic {
			r.fail(at, "%s needs its parameter %s, which is not given or is null", callee.Name, param.Name)
		}
	}
}

// bindNamed stores the named arguments as locals, and returns those that are left for the catch-all parameter.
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

// applyDefaults gives each parameter that has no value its default. A default can refer to a later parameter,
// so it goes over them again for as long as that resolves any.
func (r *run) applyDefaults(inv *invocation) {
	for {
		var unresolved *fault
		progressed := false
		for _, param := range inv.macro.Params {
			if param.Value == nil || inv.locals.get(param.Name) != nil {
				continue
			}
			missing := r.catchMissing(func() { inv.locals.set(param.Name, r.evalRequired(param.Value)) })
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
	named := new(object)
	positional := r.newList(len(inv.macro.Params))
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
func (r *run) execNested(node *syntax.Nested) flow {
	site := r.invocation.site
	args := r.evalAll(node.Args)
	if site == nil {
		return proceed
	}
	inside := r.frame
	r.descend()
	r.frame = inside.invocation.caller
	r.depth = inside.depth + 1
	count := min(len(site.Vars), len(args))
	if count > 0 {
		r.scope = &scope{outer: r.scope, names: site.Vars[:count], values: args}
	}
	outcome := r.execAll(site.Body)
	r.frame = inside
	return outcome
}

// withArgs is ?with_args and ?with_args_last.
func withArgs(c *call) value {
	if f, ok := c.target.(function); ok {
		return goFunctionWithArgs(c, f)
	}
	callee := *mustBe[*macro](c.run, c.target, c.targetAt, "a macro or a function")
	var args arguments
	switch given := c.arg(0).(type) {
	case sequence:
		args.positional = appendItems(c.newList(given.size()), given, 0, given.size(), 1)
	case hash:
		if callee.IsFunction {
			c.failType(c.args[0], "a sequence", given)
		}
		var named object
		c.merge(&named, given)
		args.named = named.entries
	default:
		c.failType(c.args[0], "a sequence or a hash", given)
	}
	if c.name == "with_args" {
		callee.first = c.joinArguments(callee.first, args)
	} else {
		callee.last = c.joinArguments(args, callee.last)
	}
	return &callee
}

// goFunctionWithArgs is withArgs for a function that is written in Go.
func goFunctionWithArgs(c *call, f function) function {
	given := mustBe[sequence](c.run, c.arg(0), c.args[0], "a sequence")
	return func(site *call) value {
		added := site.constants(given, site.at)
		whole := *site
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
	r.spendEach(sum.count(), 2)
	return sum
}
