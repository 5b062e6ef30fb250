package freemarker

import (
	"strings"

	"github.com/mailpool/mailpool/freemarker/internal/syntax"
)

// execFile runs a file in the current namespace and scope.
func (r *run) execFile(u unit) {
	outer := r.frame
	r.unit, r.node = u, nil
	for _, m := range u.Macros {
		r.define(m)
	}
	r.execAll(u.Body)
	r.frame = outer
}

func (r *run) include(u unit) {
	r.descend()
	r.execFile(u)
	r.depth--
}

// load finds a file by a path that is relative to the current one.
func (r *run) load(path string, kind fileKind) (unit, error) {
	name := resolve(r.unit.name, path)
	r.spendEach(1+strings.Count(name, "/"), 50+len(name)/8) // it may look in each folder
	return r.engine.load(name, r.locale, kind)
}

func (r *run) execInclude(n *syntax.Include) {
	kind := templateFile
	if n.Parse != nil && !r.toOption(r.need(n.Parse), n.Parse) {
		kind = textFile
	}
	u, err := r.load(r.evalText(n.Path), kind)
	if isAbsent(err) && n.IgnoreMissing != nil && r.evalBool(n.IgnoreMissing) {
		return
	}
	r.check(n, err)
	r.include(u)
}

func (r *run) execImport(n *syntax.Import) {
	bind := func(library hash) {
		r.namespace.set(n.As, library)
		if r.namespace == &r.main {
			r.globals.set(n.As, library)
		}
	}
	path := r.evalText(n.Path)
	if r.engine.isSpring(r.unit.name, path, r.locale) {
		bind(r.engine.spring)
		return
	}
	u, err := r.load(path, templateFile)
	r.check(n, err)
	r.importLibrary(u, func(library *object) { bind(library) })
}

// importLibrary passes a library's namespace to bind and then, the first time, runs the
// library in it. In that order, libraries can import each other.
func (r *run) importLibrary(u unit, bind func(*object)) {
	if library, ok := r.libraries[u.name]; ok {
		bind(library)
		return
	}
	if r.libraries == nil {
		r.libraries = map[string]*object{}
	}
	library := &object{isNamespace: true}
	r.libraries[u.name] = library
	bind(library)
	outer, mark := r.namespace, len(r.out)
	r.namespace = library
	r.include(u)
	r.namespace, r.out = outer, r.out[:mark]
}

// optionalTemplate is .get_optional_template(path, options).
func optionalTemplate(c *call) value {
	c.arity(1, 2)
	kind := templateFile
	if len(c.args) == 2 && to[hash](c.run, c.arg(1), c.args[1], "a hash").get("parse") == false {
		kind = textFile
	}
	u, err := c.load(c.stringArg(0), kind)
	if isAbsent(err) {
		return goMap{"exists": false}
	}
	c.check(c.at, err)
	return goMap{
		"exists": true,
		"include": directive(func(r *run, _ *syntax.MacroCall) flow {
			r.include(u)
			return proceed
		}),
		"import": function(func(c *call) (namespace value) {
			c.importLibrary(u, func(library *object) { namespace = library })
			return namespace
		}),
	}
}
