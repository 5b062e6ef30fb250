package freemarker

import "github.com/mailpool/mailpool/freemarker/internal/syntax"

// loop is the progress of a <#list>.
type loop struct {
	source  value
	from    syntax.Expr
	index   int
	hasNext bool
	started bool // by <#items>
}

type collection interface{ size() int }

func (r *run) execList(n *syntax.List, otherwise []syntax.Node) flow {
	l := &loop{source: r.needLazily(n.Source), from: n.Source}
	if r.isClassic && !is[collection](l.source) {
		l.source = list{l.source}
	}
	if n.Vars != nil {
		r.checkListable(l, n.Vars)
	}
	if !reaches(to[collection](r, l.source, n.Source, "a sequence or a hash"), 0) {
		return r.execAll(otherwise)
	}
	if n.Vars != nil {
		return r.iterate(l, n.Vars, n.Body)
	}
	r.scope = &scope{outer: r.scope, loop: l}
	f := r.execAll(n.Body)
	r.scope = r.scope.outer
	return f
}

func (r *run) execItems(n *syntax.Items) flow {
	l := r.innermostLoop(n)
	if l.started {
		r.fail(n, "<#items> can run only once for each <#list>")
	}
	l.started = true
	r.checkListable(l, n.Vars)
	return r.iterate(l, n.Vars, n.Body)
}

func (r *run) checkListable(l *loop, vars []string) {
	switch {
	case len(vars) == 2:
		to[hash](r, l.source, l.from, "a hash")
	case is[hash](l.source) && !is[sequence](l.source):
		r.fail(l.from, `a hash is listed with two variables: write "as key, value"`)
	default:
		to[sequence](r, l.source, l.from, "a sequence")
	}
}

func (r *run) iterate(l *loop, vars []string, body []syntax.Node) flow {
	var keys []string
	source := l.source.(collection)
	if len(vars) == 2 {
		keys = r.keys(l.source.(hash))
		source = numberRange{count: len(keys)}
	}
	s := &scope{outer: r.scope, names: vars, values: make([]value, len(vars)), loop: l}
	r.scope = s
	f := proceed
	for i := 0; (f == proceed || f == continuing) && reaches(source, i); i++ {
		r.spend(1)
		l.index, l.hasNext = i, reaches(source, i+1)
		if keys == nil {
			s.values[0] = r.wrap(l.source.(sequence).at(i), l.from)
		} else {
			r.spend(len(keys[i]) / bytesPerStep)
			s.values[0], s.values[1] = keys[i], r.wrap(l.source.(hash).get(keys[i]), l.from)
		}
		f = r.execAll(body)
	}
	r.scope = s.outer
	return pick(f == returning, returning, proceed)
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
