package render

import (
	"cmp"
	"encoding/json"
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strings"

	"github.com/mailpool/mailpool/internal/html/plaintext"
	"github.com/mailpool/mailpool/internal/lazyregexp"
	"github.com/mailpool/mailpool/internal/template/values"
)

// Check renders sample params, a JSON object, in each locale. It returns what went wrong or looks
// wrong, beyond what [Renderer.Inspect] tells. Without a sample it makes up none, so
// it reports whether the templates could be rendered.
func (r *Renderer) Check(sample json.RawMessage) (found []string, rendered bool) {
	current := r.current.Load()
	s := *current.settings
	s.logger, s.onTrial = nil, true
	e, err := newVersion(&s, current.subject, r.library, nil)
	if err != nil {
		return []string{err.Error()}, false
	}
	t := trial{version: e, hasSample: sample != nil, rendered: true, known: e.warnings.list()}
	if sample == nil {
		sample = json.RawMessage("{}")
	}
	t.params, err = e.shaped(sample, e.zone)
	if err != nil {
		return []string{err.Error()}, false
	}
	t.gather("", t.params)
	for _, l := range slices.Concat([]locale{e.locale}, e.locales) {
		if e.hasFilesFor(l) {
			t.render(l)
		}
	}
	for _, warning := range e.warnings.list() {
		t.report(e.locale, warning+t.millisAdvice(warning))
	}
	return t.found, t.rendered
}

// A trial is the rendering of one model's sample.
type trial struct {
	*version
	params    any
	values    []sampleValue
	hasSample bool
	rendered  bool
	known     []string // what needs no telling
	found     []string
}

// A sampleValue is a text or number in the sample, at a path as date_params writes it.
type sampleValue struct {
	path  string
	value any
}

func (t *trial) gather(path string, value any) {
	if isNull(value) {
		return
	}
	switch v := opened(value).(type) {
	case *values.Object:
		for _, name := range v.Names {
			t.gather(path+"."+name, v.Values[name])
		}
	case []any:
		for _, item := range v {
			t.gather(path+".*", item)
		}
	default:
		t.values = append(t.values, sampleValue{strings.TrimPrefix(path, "."), v})
	}
}

func (t *trial) report(l locale, text string) {
	if slices.Contains(t.known, text) {
		return
	}
	t.known = append(t.known, text)
	if l != t.locale {
		text = "in " + l.tag() + ": " + text
	}
	t.found = append(t.found, text)
}

func (t *trial) render(l locale) {
	parts, err := t.compile(l)
	if err != nil {
		t.report(l, err.Error())
		return
	}
	body := t.execute(l, parts.body)
	if t.html {
		body = plaintext.FromHTML(body)
	}
	shown := body + "\n" + t.execute(l, parts.subject) + "\n" + t.execute(l, parts.text)
	for _, v := range t.values {
		text, _ := v.value.(string)
		if tag := surelyTag.FindString(text); tag != "" && t.html && strings.Contains(body, tag) {
			t.report(l,
				fmt.Sprintf("the param %s holds markup, which the reader will see as tags: "+
					"list it in html_params if you trust it, or print it through sanitize", v.path))
		}
		at, ok := values.ParseTime(text, t.zone)
		if ok && at.HasDate && strings.Contains(text, "T") && strings.Contains(shown, text) {
			t.report(l, fmt.Sprintf("the param %s is printed as ISO 8601 text: list it in date_params", v.path))
		}
		n, _ := v.value.(json.Number)
		if nowInMillis.MatchString(string(n)) &&
			strings.Contains(shown, nowInMillis.ReplaceAllString(string(n), "$1,$2,$3,$4,$5")) {
			t.report(l,
				fmt.Sprintf("the param %s looks like a time, but is printed as a number: "+
					"list it in date_params, or print it with ?c", v.path))
		}
	}
	t.checkMessageMarkup(l, body)
	if err := t.droppedBody(parts, l); err != nil {
		t.report(l, err.Error())
	}
}

// DroppedBody returns an error if the model's layout never prints its body.
func (r *Renderer) DroppedBody(sample json.RawMessage) error {
	t := trial{version: r.current.Load()}
	t.params, _ = t.shaped(sample, t.zone) // a rendering reports that
	return t.droppedBody(t.standard, t.locale)
}

func (t *trial) droppedBody(parts *translation, l locale) error {
	if t.layout == "" || t.layoutPrintsBody(parts.body, l) {
		return nil
	}
	return fmt.Errorf("%s never prints the body, %s: %s", t.layout, t.body, t.layoutAdvice())
}

var (
	surelyTag   = regexp.MustCompile(`(?i)</[a-z]+\d?>|<(br|hr|img|p)(\s[^<>]*)?/?>`)
	nowInMillis = regexp.MustCompile(`^(1)([5-9]\d\d)(\d{3})(\d{3})(\d{3})$`)
)

// checkMessageMarkup looks for a message file's tags in the text that a reader sees.
func (t *trial) checkMessageMarkup(l locale, shown string) {
	tag := surelyTag.FindString(shown)
	isParam := func(v sampleValue) bool { return strings.Contains(fmt.Sprint(v.value), tag) }
	if tag == "" || !t.html || slices.ContainsFunc(t.values, isParam) {
		return
	}
	for _, name := range slices.Sorted(maps.Keys(t.loaded)) {
		if at := strings.Index(t.loaded[name].text, tag); at >= 0 && hasExtension(name, bundleExtension) {
			t.report(l,
				fmt.Sprintf("%s:%d: the reader will see %s as text: move the markup to the template",
					name, lineAt(t.loaded[name].text, at), tag))
			return
		}
	}
}

func (t *trial) layoutAdvice() string {
	if t.freeMarker {
		return "put ${content} in it"
	}
	return `put {{template "content" .}} in it`
}

// missingParam captures the name in either language's error.
var missingParam = lazyregexp.New(`: ([\pL_][\pL\pN_]*): is null or missing$|` +
	`at <\.([\pL_][\pL\pN_]*)[^>]*>: map has no entry for key`)

// execute goes on past a missing param, with a stand-in for it, to find the next.
func (t *trial) execute(l locale, part template) string {
	params := opened(t.params).(*values.Object)
	for first := true; ; first = false {
		run := &run{params: params}
		out, err := run.execute(part)
		if err == nil {
			return out
		}
		m := missingParam().FindStringSubmatch(err.Error())
		switch {
		case !t.hasSample &&
			slices.ContainsFunc(t.variables, func(name string) bool { return params.Values[name] == nil }):
			t.rendered = false
			return ""
		case first || m != nil: // any other error may be the stand-in's
			if !t.isForetold(err) {
				t.report(l, err.Error())
			}
		}
		if m == nil || params.Values[m[1]+m[2]] != nil {
			return ""
		}
		params.Set(m[1]+m[2], "1")
	}
}

// isForetold is true of an error at a place where loading found a function or a message to be missing.
func (t *trial) isForetold(err error) bool {
	place, _, _ := strings.Cut(err.Error(), ": ")
	return slices.ContainsFunc(t.warnings.list(), func(warning string) bool {
		return strings.HasPrefix(warning, place+": ") &&
			slices.Contains(t.known, warning) &&
			!strings.Contains(warning, "milliseconds")
	})
}

// millisAdvice names the params that a warning about milliseconds may mean.
func (t *trial) millisAdvice(warning string) string {
	if !strings.HasSuffix(warning, "milliseconds") {
		return ""
	}
	all, named := map[string]bool{}, map[string]bool{}
	for _, v := range t.values {
		if n, ok := v.value.(json.Number); ok && len(n) >= len("100000000000") {
			all[v.path] = true
			if strings.Contains(warning, v.path[strings.LastIndexByte(v.path, '.')+1:]+": ") {
				named[v.path] = true
			}
		}
	}
	if len(named) == 0 {
		named = all
	}
	return ": list " + cmp.Or(strings.Join(slices.Sorted(maps.Keys(named)), " or "), "its param") + " in date_params"
}

// layoutPrintsBody is true too of a body that prints nothing, and only defines what the layout uses.
func (t *trial) layoutPrintsBody(whole template, l locale) bool {
	if mail, ok := whole.(*markdownMail); ok {
		reads, _ := mail.layout.variables() // it has loaded
		return slices.Contains(reads, contentName)
	}
	if compiled, ok := whole.(goTemplate); ok {
		return !compiled.dropsBody
	}
	p := part{name: t.body, html: t.html, escape: t.escape}
	body, bodyErr := t.loadFreeMarker(p, l)
	p.name = t.layout
	layout, err := t.loadFreeMarker(p, l)
	if err != nil || bodyErr != nil {
		return true
	}
	reads, _ := layout.variables()
	out, err := (&run{params: t.params}).execute(body)
	return slices.Contains(reads, contentName) || err == nil && strings.TrimSpace(out) == ""
}
