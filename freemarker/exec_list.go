package freemarker

import "github.com/mailpool/mailpool/freemarker/internal/syntax"

// loop is the progress of a <#list>.
type loop struct {
	source  value
	from    syntax.Expr // the expression that source came from
	index   int
	hasNext bool
	started bool // <#items> has run
}

// collection is a sequence or a hash.
type collection interface{ size() int }

func (r *run) execList(node *syntax.List, otherwise []syntax.Node) flow {
	current := &loop{source: r.evalRequiredLazily(node.Source), from: node.Source}
	if r.isClassic && !is[collection](current.source) {
		current.source = list{current.source}
	}
	if node.Vars != nil {
		r.checkListable(current, node.Vars)
	}
	if !hasIndex(mustBe[collection](r, current.source, node.Source, "a sequence or a hash"), 0) {
		return r.execAll(otherwise)
	}
	if node.Vars != nil {
		return r.iterate(current, node.Vars, node.Body)
	}
	r.scope = &scope{outer: r.scope, loop: current}
	outcome := r.execAll(node.Body)
	r.scope = r.scope.outer
	return outcome
}

func (r *run) execItems(node *syntax.Items) flow {
	current := r.innermostLoop(node)
	if current.started {
		r.fail(node, "<#items> can run only once for each <#list>")
	}
	current.started = true
	r.checkListable(current, node.Vars)
	return r.iterate(current, node.Vars, node.Body)
}

// checkListable fails unless the source suits the loop's variables: a sequence for one, and a hash for two.
func (r *run) checkListable(current *loop, vars []string) {
	switch {
	case len(vars) == 2:
		mustBe[hash](r, current.source, current.from, "a hash")
	case is[hash](current.source) && !is[sequence](current.source):
		r.fail(current.from, `a hash is listed with two variables: write "as key, value"`)
	default:
		mustBe[sequence](r, current.source, current.from, "a sequence")
	}
}

func (r *run) iterate(current *loop, vars []string, body []syntax.Node) flow {
	var keys []string
	source := current.source.(collection)
	if len(vars) == 2 {
		keys = r.keys(current.source.(hash))
		source = numberRange{count: len(keys)}
	}
	inner := &scope{outer: r.scope, names: vars, values: make([]value, len(vars)), loop: current}
	r.scope = inner
	outcome := proceed
	for i := 0; (outcome == proceed || outcome == continuing) && hasIndex(source, i); i++ {
		r.spend(1)
		// Looking ahead in a lazy source runs its lambda, which must still see the loop's previous index.
		hasNext := hasIndex(source, i+1)
		current.index = i
		current.hasNext = hasNext
		if keys == nil {
			inner.values[0] = r.wrap(current.source.(sequence).at(i), current.from)
		} else {
			r.spend(len(keys[i]) / bytesPerStep)
			inner.values[0] = keys[i]
			inner.values[1] = r.wrap(current.source.(hash).get(keys[i]), current.from)
		}
		outcome = r.execAll(body)
	}
	r.scope = inner.outer
	return pick(outcome == returning, returning, proceed)
}

func (r *run) innermostLoop(at syntax.Place) *loop {
	return r.findLoop(at, func(*scope) bool { return true })
}

func (r *run) findLoop(at syntax.Place, wanted func(*scope) bool) *loop {
	for s := r.scope; s != nil; s = s.outer {
		r.spend(1)
		if s.loop != nil && wanted(s) {
			return s.loop
		}
	}
	r.fail(at, "there is no loop running here")
	return nil
}
