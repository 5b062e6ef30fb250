package render

import (
	"cmp"
	"encoding/json"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/mailpool/mailpool/internal/html/plaintext"
	"github.com/mailpool/mailpool/internal/lazyregexp"
	"github.com/mailpool/mailpool/internal/template/values"
)

// Check renders sample params, a JSON object, in each locale. It returns what went wrong or looks wrong, beyond
// what [Renderer.Inspect] tells. If sample is nil it makes up no params, and rendered is false if the templates
// need some.
func (r *Renderer) Check(sample json.RawMessage) (found []string, rendered bool) {
	current := r.current.Load()
	conf := *current.settings
	conf.logger = nil
	conf.strict = true
	checked, err := newVersion(&conf, current.subject, r.cache, nil)
	if err != nil {
		return []string{err.Error()}, false
	}
	check := checker{version: checked, hasSample: sample != nil, rendered: true, known: checked.warnings.list()}
	if sample == nil {
		sample = json.RawMessage("{}")
	}
	check.params, err = checked.applyRules(sample, checked.zone)
	if err != nil {
		return []string{err.Error()}, false
	}
	check.collectValues("", check.params)
	for _, loc := range slices.Concat([]locale{checked.locale}, checked.locales) {
		if checked.hasFilesFor(loc) {
			check.render(loc)
		}
	}
	for _, warning := range checked.warnings.list() {
		check.report(checked.locale, warning+check.millisAdvice(warning))
	}
	return check.found, check.rendered
}

// checker renders one model's sample, and collects what is wrong with the result.
type checker struct {
	*version
	params    any
	values    []sampleValue
	hasSample bool
	rendered  bool
	known     []string // the findings that have been reported already, here or by Inspect
	found     []string
}

// A sampleValue is a text or number in the sample, at a path as date_params writes it.
type sampleValue struct {
	path  string
	value any
}

// collectValues adds every text and number within a value to the list of the sample's values.
func (c *checker) collectValues(path string, value any) {
	if isNull(value) {
		return
	}
	switch typed := unpack(value).(type) {
	case *values.Object:
		for _, name := range typed.Names {
			c.collectValues(path+"."+name, typed.Values[name])
		}
	case []any:
		for _, item := range typed {
			c.collectValues(path+".*", item)
		}
	default:
		c.values = append(c.values, sampleValue{strings.TrimPrefix(path, "."), typed})
	}
}

// report adds a finding, unless it is known. One in a translation is prefixed with its locale.
func (c *checker) report(loc locale, text string) {
	if slices.Contains(c.known, text) {
		return
	}
	c.known = append(c.known, text)
	if loc != c.locale {
		text = "in " + loc.tag() + ": " + text
	}
	c.found = append(c.found, text)
}

// render renders the sample in one locale, and looks for params that are printed in a way that nobody wants.
func (c *checker) render(loc locale) {
	parts, err := c.compile(loc)
	if err != nil {
		c.report(loc, err.Error())
		return
	}
	body := c.execute(loc, parts.body)
	if c.html {
		body = plaintext.FromHTML(body)
	}
	shown := body + "\n" + c.execute(loc, parts.subject) + "\n" + c.execute(loc, parts.text)
	for _, sample := range c.values {
		text, _ := sample.value.(string)
		tag := surelyTag().FindString(text)
		if tag != "" && c.html && strings.Contains(body, tag) {
			c.report(loc,
				fmt.Sprintf("the param %s holds markup, which the reader will see as tags: "+
					"list it in html_params if you trust it, or print it through sanitize", sample.path))
		}
		at, ok := values.ParseTime(text, c.zone)
		if ok && at.HasDate && strings.Contains(text, "T") && strings.Contains(shown, text) {
			c.report(loc, fmt.Sprintf("the param %s is printed as ISO 8601 text: list it in date_params", sample.path))
		}
		n, _ := sample.value.(json.Number)
		if nowInMillis().MatchString(string(n)) &&
			strings.Contains(shown, nowInMillis().ReplaceAllString(string(n), "$1,$2,$3,$4,$5")) {
			c.report(loc,
				fmt.Sprintf("the param %s looks like a time, but is printed as a number: "+
					"list it in date_params, or print it with ?c", sample.path))
		}
	}
	c.checkMessageMarkup(loc, body)
	if err := c.droppedBody(parts, loc); err != nil {
		c.report(loc, err.Error())
	}
}

// DroppedBody returns an error if the model's layout never prints its body.
func (r *Renderer) DroppedBody(sample json.RawMessage) error {
	check := checker{version: r.current.Load()}
	check.params, _ = check.applyRules(sample, check.zone) // rendering the sample reports such an error
	return check.droppedBody(check.standard, check.locale)
}

func (c *checker) droppedBody(parts *translation, loc locale) error {
	if c.layout == "" || c.layoutPrintsBody(parts.body, loc) {
		return nil
	}
	return fmt.Errorf("%s never prints the body, %s: %s", c.layout, c.body, c.layoutAdvice())
}

var (
	// surelyTag matches text that can only be an HTML tag.
	surelyTag = lazyregexp.New(`(?i)</[a-z]+\d?>|<(br|hr|img|p)(\s[^<>]*)?/?>`)
	// nowInMillis matches a time from 2017 to 2033 in milliseconds, and captures its groups of digits.
	nowInMillis = lazyregexp.New(`^(1)([5-9]\d\d)(\d{3})(\d{3})(\d{3})$`)
)

// checkMessageMarkup looks for a message file's tags in the text that a reader sees.
func (c *checker) checkMessageMarkup(loc locale, shown string) {
	tag := surelyTag().FindString(shown)
	isParam := func(v sampleValue) bool { return strings.Contains(fmt.Sprint(v.value), tag) }
	if tag == "" || !c.html || slices.ContainsFunc(c.values, isParam) {
		return
	}
	for _, name := range slices.Sorted(maps.Keys(c.loaded)) {
		at := strings.Index(c.loaded[name].text, tag)
		if at >= 0 && hasExtension(name, bundleExtension) {
			c.report(loc,
				fmt.Sprintf("%s:%d: the reader will see %s as text: move the markup to the template",
					name, lineAt(c.loaded[name].text, at), tag))
			return
		}
	}
}

func (c *checker) layoutAdvice() string {
	if c.freeMarker {
		return "put ${content} in it"
	}
	return `put {{template "content" .}} in it`
}

// missingParam captures the name of the param in either language's error about a missing one.
var missingParam = lazyregexp.New(`: ([\pL_][\pL\pN_]*): is null or missing$|` +
	`at <\.([\pL_][\pL\pN_]*)[^>]*>: map has no entry for key`)

// execute renders one part, and reports its errors. When a param is missing, it makes up a value and tries
// again, so that it finds the next one too.
func (c *checker) execute(loc locale, part template) string {
	params := unpack(c.params).(*values.Object)
	isMissing := func(name string) bool { return params.Values[name] == nil }
	for first := true; ; first = false {
		run := &run{params: params}
		out, err := run.execute(part)
		if err == nil {
			return out
		}
		match := missingParam().FindStringSubmatch(err.Error())
		switch {
		case !c.hasSample && slices.ContainsFunc(c.variables, isMissing):
			c.rendered = false
			return ""
		case first || match != nil: // any other error may have been caused by a made-up value
			if !c.wasWarnedOf(err) {
				c.report(loc, err.Error())
			}
		}
		if match == nil || params.Values[match[1]+match[2]] != nil {
			return ""
		}
		params.Set(match[1]+match[2], "1")
	}
}

// wasWarnedOf reports whether an error is at a place where loading has already warned of a missing function or message.
func (c *checker) wasWarnedOf(err error) bool {
	place, _, _ := strings.Cut(err.Error(), ": ")
	return slices.ContainsFunc(c.warnings.list(), func(warning string) bool {
		return strings.HasPrefix(warning, place+": ") &&
			slices.Contains(c.known, warning) &&
			!strings.Contains(warning, "milliseconds")
	})
}

// millisAdvice names the params that a warning about milliseconds may mean.
func (c *checker) millisAdvice(warning string) string {
	if !strings.HasSuffix(warning, "milliseconds") {
		return ""
	}
	all, named := map[string]bool{}, map[string]bool{}
	for _, v := range c.values {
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

// layoutPrintsBody reports whether the layout prints the body. It is also true if the body prints nothing, and
// only defines what the layout uses.
func (c *checker) layoutPrintsBody(whole template, loc locale) bool {
	if mail, ok := whole.(*markdownMail); ok {
		reads, _ := mail.layout.variables() // it gave no error when the model was loaded
		return slices.Contains(reads, contentName)
	}
	if compiled, ok := whole.(goTemplate); ok {
		return !compiled.dropsBody
	}
	p := part{name: c.body, html: c.html, escape: c.escape}
	body, bodyErr := c.loadFreeMarker(p, loc)
	p.name = c.layout
	layout, err := c.loadFreeMarker(p, loc)
	if err != nil || bodyErr != nil {
		return true
	}
	reads, _ := layout.variables()
	out, err := (&run{params: c.params}).execute(body)
	return slices.Contains(reads, contentName) || err == nil && strings.TrimSpace(out) == ""
}
