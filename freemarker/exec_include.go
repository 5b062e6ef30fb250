package freemarker

import (
	"strings"

	"github.com/mailpool/mailpool/freemarker/internal/syntax"
)

// execFile runs a file in the current namespace and scope.
func (r *run) execFile(file namedFile) {
	outer := r.frame
	r.file = file
	r.node = nil
	for _, m := range file.Macros {
		r.define(m)
	}
	r.execAll(file.Body)
	r.frame = outer
}

func (r *run) include(file namedFile) {
	r.descend()
	r.execFile(file)
	r.depth--
}

// load finds a file by a path that is relative to the current one.
func (r *run) load(path string, kind fileKind) (namedFile, error) {
	name := resolve(r.file.name, path)
	r.spendEach(1+strings.Count(name, "/"), 50+len(name)/8) // it may look in each folder
	return r.engine.load(name, r.locale, kind)
}

func (r *run) execInclude(node *syntax.Include) {
	kind := templateFile
	if node.Parse != nil && !r.toOption(r.evalRequired(node.Parse), node.Parse) {
		kind = textFile
	}
	file, err := r.load(r.evalText(node.Path), kind)
	if isAbsent(err) && node.IgnoreMissing != nil && r.evalBool(node.IgnoreMissing) {
		return
	}
	r.check(node, err)
	r.include(file)
}

func (r *run) execImport(node *syntax.Import) {
	bind := func(library hash) {
		r.namespace.set(node.As, library)
		if r.namespace == &r.main {
			r.globals.set(node.As, library)
		}
	}
	path := r.evalText(node.Path)
	if r.engine.isSpring(r.file.name, path, r.locale) {
		bind(r.engine.spring)
		return
	}
	file, err := r.load(path, templateFile)
	r.check(node, err)
	r.importLibrary(file, func(library *object) { bind(library) })
}

// importLibrary passes a library's namespace to bind and then, the first time, runs the
// library in it. In that order, libraries can import each other.
func (r *run) importLibrary(file namedFile, bind func(*object)) {
	if library, ok := r.libraries[file.name]; ok {
		bind(library)
		return
	}
	if r.libraries == nil {
		r.libraries = map[string]*object{}
	}
	library := &object{isNamespace: true}
	r.libraries[file.name] = library
	bind(library)
	outer := r.namespace
	mark := len(r.out)
	r.namespace = library
	r.include(file)
	r.namespace = outer
	r.out = r.out[:mark]
}

// optionalTemplate is .get_optional_template(path, options).
func optionalTemplate(c *call) value {
	c.checkArgCount(1, 2)
	kind := templateFile
	if len(c.args) == 2 && mustBe[hash](c.run, c.arg(1), c.args[1], "a hash").get("parse") == false {
		kind = textFile
	}
	file, err := c.load(c.stringArg(0), kind)
	if isAbsent(err) {
		return goMap{"exists": false}
	}
	c.check(c.at, err)
	return goMap{
		"exists": true,
		"include": directive(func(r *run, _ *syntax.MacroCall) flow {
			r.include(file)
			return proceed
		}),
		"import": function(func(c *call) (namespace value) {
			c.importLibrary(file, func(library *object) { namespace = library })
			return namespace
		}),
	}
}
