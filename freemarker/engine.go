package freemarker

import (
	"cmp"
	"errors"
	"fmt"
	"io"
	"slices"
	"sync"
	"time"

	"github.com/mailpool/mailpool/freemarker/internal/datefmt"
	"github.com/mailpool/mailpool/freemarker/internal/locale"
	"github.com/mailpool/mailpool/freemarker/internal/numfmt"
	"github.com/mailpool/mailpool/freemarker/internal/regex"
)

// Engine loads templates. It reads and parses each file once and keeps it, so to see changed
// files, make a new Engine. It is safe for concurrent use.
type Engine struct {
	config   Config
	defaults settings
	builtins map[string]builtin
	shared   map[string]value // the functions and directives that every template can call
	spring   goMap            // Spring's macros; nil unless Config.Lenient is set
	prelude  namedFile        // the automatic imports and includes, if there are any

	files          sync.Map // from fileKey to *parsedFile, for each file that exists
	absent         cache[string, struct{}]
	localeSuffixes cache[locale.Locale, []string]
	numberFormats  cache[formatKey, *numfmt.Format]
	moneyFormats   cache[moneyKey, numfmt.Money]
	dateFormats    cache[formatKey, datefmt.Format]
	regexps        cache[regexpKey, *regex.Regexp]
	zones          cache[string, *time.Location]
}

// New returns an Engine, or an error if a setting or a function in config is unusable. It reads no file.
func New(config Config) (*Engine, error) {
	if config.MaxOutput < 0 || config.MaxDepth < 0 || config.MaxSteps < 0 {
		return nil, errors.New("freemarker: a limit cannot be negative")
	}
	config.MaxOutput = cmp.Or(config.MaxOutput, 10<<20)
	config.MaxDepth = cmp.Or(config.MaxDepth, 200)
	config.MaxSteps = cmp.Or(config.MaxSteps, 10_000_000)
	config.Messages = cmp.Or(config.Messages, "messages")
	if !slices.Contains([]string{"", "angle_bracket", "square_bracket", "auto_detect"}, config.TagSyntax) {
		return nil, fmt.Errorf("freemarker: the tag syntax %.40q is not angle_bracket, square_bracket or auto_detect",
			config.TagSyntax)
	}
	defaults, err := newSettings(config)
	if err != nil {
		return nil, fmt.Errorf("freemarker: %w", err)
	}
	engine := &Engine{
		config:   config,
		defaults: defaults,
		builtins: allBuiltins(),
		shared:   map[string]value{"msg": function(func(c *call) value { return c.message(false) })},
	}
	for name, d := range standardDirectives {
		engine.shared[name] = d
	}
	if config.Lenient {
		engine.spring = springMacros()
	}
	engine.prelude, err = engine.parsePrelude()
	if err != nil {
		return nil, fmt.Errorf("freemarker: %w", err)
	}
	for name, f := range config.Funcs {
		engine.shared[name], err = goFunction(f)
		if err != nil {
			return nil, fmt.Errorf("freemarker: function %s: %w", name, err)
		}
	}
	return engine, nil
}

// Template loads a file from the template root, in the translation that best suits a locale:
// for a.ftlh and zh_CN, the first of a_zh_CN.ftlh, a_zh.ftlh and a.ftlh. The template runs in
// that locale; "" is the Engine's. If there is no such file, the error matches [io/fs.ErrNotExist].
func (e *Engine) Template(name, locale string) (*Template, error) {
	loc, err := e.locale(locale)
	if err != nil {
		return nil, &Error{File: name, Err: err}
	}
	main, err := e.load(resolve("", name), loc, templateFile)
	if err != nil {
		return nil, err
	}
	return &Template{e, main, loc}, nil
}

// Parse makes a template of the text in source, to run in a locale; "" is the Engine's. No file called name is
// read. The name only gives the template a folder for its includes, an output format by its extension, and a
// file name for errors. A syntax error is an [*Error].
func (e *Engine) Parse(name, source, locale string) (*Template, error) {
	loc, err := e.locale(locale)
	if err != nil {
		return nil, &Error{File: name, Err: err}
	}
	file, err := e.parse(name, source)
	if err != nil {
		return nil, err
	}
	return &Template{e, namedFile{name, file}, loc}, nil
}

func (e *Engine) locale(name string) (locale.Locale, error) {
	if name == "" {
		return e.defaults.locale, nil
	}
	return locale.Parse(name)
}

// Template is a parsed template and the locale that it runs in. It is safe for concurrent use.
type Template struct {
	engine *Engine
	main   namedFile
	locale locale.Locale
}

// Execute renders the template with data, which must be nil, a map, a struct or a JSON object
// in a json.RawMessage. It writes to w once, and not at all if rendering fails. The error is
// an [*Error], unless it comes from w.
func (t *Template) Execute(w io.Writer, data any) error {
	r := newRun(t)
	defer r.release()
	caught := r.catch(func() { r.start(data) })
	if caught != nil {
		return caught.toError()
	}
	_, err := w.Write(r.out)
	return err
}
