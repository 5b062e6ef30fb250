package render

import (
	"cmp"
	"encoding/json"
	"maps"
	"regexp"
	"slices"
	"strings"

	"github.com/mailpool/mailpool/internal/config"
	"github.com/mailpool/mailpool/internal/lazyregexp"
)

// inferredParam is what the templates' use of a param says about it: that it is a map, a list, or a value of
// some kind. nil stands for something that is not a param, and its methods do nothing.
type inferredParam struct {
	members map[string]*inferredParam
	item    *inferredParam
	example exampleJSON
}

// exampleJSON is an example of one kind of value, in JSON.
type exampleJSON string

const (
	aNumber   exampleJSON = `3`
	aDate     exampleJSON = `"2027-01-15T09:30:00Z"`
	aBoolean  exampleJSON = `true`
	aCurrency exampleJSON = `"EUR"`
)

// member notes that the param is a map with this member, and returns the member.
func (p *inferredParam) member(name string) *inferredParam {
	if p == nil {
		return nil
	}
	if p.members == nil {
		p.members = map[string]*inferredParam{}
	}
	p.members[name] = cmp.Or(p.members[name], &inferredParam{})
	return p.members[name]
}

func (p *inferredParam) at(names []string) *inferredParam {
	for _, name := range names {
		p = p.member(name)
	}
	return p
}

// each notes that the param is a list, and returns its item.
func (p *inferredParam) each() *inferredParam {
	if p == nil {
		return nil
	}
	p.item = cmp.Or(p.item, &inferredParam{})
	return p.item
}

// setKind notes the param's kind, unless that is known already.
func (p *inferredParam) setKind(kind exampleJSON) {
	if p != nil {
		p.example = cmp.Or(p.example, kind)
	}
}

// examplesByName guesses a param's kind from its name, for one whose use says nothing.
var examplesByName = []struct {
	name    func() *regexp.Regexp
	example exampleJSON
}{
	{lazyregexp.New(`(_at|[a-z]At|(^|_)(date|time)|[a-z](Date|Time))$`), aDate},
	{lazyregexp.New(`((^|_)(count|total|price|amount|quantity|qty)|[a-z](Count|Total|Price|Amount))$`), aNumber},
	{lazyregexp.New(`((^|_)(minutes|hours|days)|[a-z](Minutes|Hours|Days))$`), aNumber},
	{lazyregexp.New(`(?i)(url|link|href)$`), `"https://example.com/"`},
	{lazyregexp.New(`(?i)currency(_?code)?$`), aCurrency},
	{lazyregexp.New(`(?i)email$`), `"ada@example.com"`},
}

// value makes up a param. Text is its own name, so that it can be found in the mail.
func (p *inferredParam) value(name string) any {
	if p.item != nil {
		return []any{p.item.value(name)}
	}
	if p.members != nil {
		members := map[string]any{}
		for name, member := range p.members {
			members[name] = member.value(name)
		}
		return members
	}
	for _, guess := range examplesByName {
		if guess.name().MatchString(name) {
			p.setKind(guess.example)
		}
	}
	if p.example == "" {
		return name
	}
	return json.RawMessage(p.example)
}

// SampleParams returns params that fit the templates of the model m, as far as their text shows.
func (r *Renderer) SampleParams(model config.Model) json.RawMessage {
	current := r.current.Load()
	changed := *current.settings
	root := &inferredParam{members: map[string]*inferredParam{}}
	changed.logger = nil
	changed.inferred = root
	_, _ = newVersion(&changed, current.subject, r.cache, nil) // compiling a Go template records its params in root
	for _, name := range current.variables {
		root.member(name)
	}
	if current.freeMarker {
		current.inferFreeMarker(root)
	}
	for _, path := range model.DateParams {
		names := strings.Split(path, ".")
		if root.members[names[0]] != nil {
			at := root
			for _, name := range names {
				if name == "*" {
					at = at.each()
				} else {
					at = at.member(name)
				}
			}
			at.example = aDate
		}
	}
	maps.DeleteFunc(root.members, func(name string, _ *inferredParam) bool {
		rules := changed.rules
		return rules != nil && slices.Contains(rules.defaults, name) && rules.members[name].fallback != nil
	})
	root.item = nil
	params, _ := json.Marshal(root.value("")) // maps, lists and valid JSON cannot fail
	return params
}

const ftlName = `[\pL_][\pL\pN_]*`

var (
	ftlTag = lazyregexp.New(`<[#@]\pL(?:"[^"]*"|\([^()]*\)|->|[^>])*|\[[#@]\pL(?:"[^"]*"|\[[^\]]*\]|[^\]])*|` +
		`[$#]\{[^}]*`)
	ftlString = lazyregexp.New(`"[^"]*"|'[^']*'`)
	ftlPath   = lazyregexp.New(`[.?#@]?` + ftlName + `(?:\.` + ftlName + `|\[\d+\]|\?(?:first|last)\b)*`)
	ftlStep   = lazyregexp.New(`\[\d+\]|\?\w+|` + ftlName)
	ftlGetter = lazyregexp.New(`\.(?:get|is)\p{Lu}\w*\(\)`)
	ftlLoop   = lazyregexp.New(`\sas\s+(` + ftlName + `)\s*(?:,\s*(` + ftlName + `))?\s*$`)
	ftlAlias  = lazyregexp.New(`\s(` + ftlName + `)\s*=\s*$`)
	ftlList   = lazyregexp.New(`^\?(size|join|seq_|sort|reverse|chunk|filter|map)`)

	// ftlUses match the text round a path, which stands as § in it.
	ftlUses = []struct {
		around  func() *regexp.Regexp
		example exampleJSON
	}{
		{lazyregexp.New(`§\?(then|string\(\s*"\w*"\s*,)|(#if|#elseif|&&|\|\|)[\s!(]*§[\s)]*($|&&|\|\|)`), aBoolean},
		{lazyregexp.New(`\bmoney\(\s*§`), aNumber},
		{lazyregexp.New(`§\?(date|time|iso|string(\(|\[)"d")`), aDate},
		{
			lazyregexp.New(`§(\?(c\b|abs|round|floor|ceiling|int\b|number|` +
				`string(\.(cur|per|num|com)|(\(|\[)"n"))|\s*([-*%<>]|/\s*\S|[gl]te?\b|([=!]=|\+)\s*\d))|` +
				`([-*/%<>]=?|\b[gl]te?|\.\.|#\{)\s*§`),
			aNumber,
		},
	}
)

// inferFreeMarker records in root how the FreeMarker templates use their params. It reads the tags twice, since
// a macro may stand before the call that explains its parameters.
func (v *version) inferFreeMarker(root *inferredParam) {
	text := v.subject
	for _, name := range slices.Sorted(maps.Keys(v.loaded)) {
		if !IsMessages(name) {
			text += v.loaded[name].text
		}
	}
	names := maps.Clone(root.members)
	for range 2 {
		for _, tag := range ftlTag().FindAllString(text, -1) {
			// A tag may have more tags within its strings.
			for _, expr := range append([]string{tag}, ftlTag().FindAllString(tag[1:], -1)...) {
				expr = ftlString().ReplaceAllStringFunc(expr, formatKind)
				expr = ftlGetter().ReplaceAllStringFunc(expr, beanProperty)
				inferFromTag(expr, names)
			}
		}
	}
}

// formatKind replaces a string literal with "n" if it could be the format of a number, and otherwise with "d".
func formatKind(literal string) string {
	if strings.ContainsAny(literal, "0#") ||
		strings.Contains(literal, "currency") ||
		strings.Contains(literal, "percent") {
		return `"n"`
	}
	return `"d"`
}

// beanProperty turns .getFoo() or .isFoo() into .foo.
func beanProperty(getter string) string {
	name := strings.TrimPrefix(strings.TrimPrefix(strings.TrimSuffix(getter, "()"), ".get"), ".is")
	return "." + strings.ToLower(name[:1]) + name[1:]
}

// inferFromTag notes the uses in one tag, and adds to names those that it defines.
func inferFromTag(tag string, names map[string]*inferredParam) {
	for _, at := range ftlPath().FindAllStringIndex(tag, -1) {
		before := tag[:at[0]]
		path := tag[at[0]:at[1]]
		after := tag[at[1]:]
		steps := ftlStep().FindAllString(path, -1)
		param := names[steps[0]]
		if param == nil || strings.ContainsAny(path[:1], ".?#@") {
			continue
		}
		for _, step := range steps[1:] {
			if strings.ContainsAny(step[:1], "[?") {
				param = param.each()
			} else {
				param = param.member(step)
			}
		}
		loop := ftlLoop().FindStringSubmatch(after)
		alias := ftlAlias().FindStringSubmatch(before)
		listed := strings.HasSuffix(strings.TrimRight(before, " ("), "#list")
		switch {
		case listed && loop != nil && (loop[2] != "" || strings.HasPrefix(after, "?keys")):
			names[loop[2]] = param.member("key")
		case listed && loop != nil:
			names[loop[1]] = param.each()
		case listed, ftlList().MatchString(after):
			param.each()
		case alias != nil && (after == "" || strings.ContainsAny(after[:1], " /\n")):
			names[alias[1]] = param
		}
		for _, use := range ftlUses {
			if use.around().MatchString(before[max(0, len(before)-20):] + "§" + after[:min(len(after), 30)]) {
				param.setKind(use.example)
			}
		}
	}
}
