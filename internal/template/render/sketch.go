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

// A sketch is what templates take a param to be: a map, a list, or a value of some kind.
// A nil sketch stands for what is no param, and forgets all that it is told.
type sketch struct {
	members map[string]*sketch
	item    *sketch
	example specimen
}

// A specimen is a value of one kind, in JSON.
type specimen string

const (
	aNumber   specimen = `3`
	aDate     specimen = `"2027-01-15T09:30:00Z"`
	aBoolean  specimen = `true`
	aCurrency specimen = `"EUR"`
)

func (s *sketch) member(name string) *sketch {
	if s == nil {
		return nil
	} else if s.members == nil {
		s.members = map[string]*sketch{}
	}
	s.members[name] = cmp.Or(s.members[name], &sketch{})
	return s.members[name]
}

func (s *sketch) at(names []string) *sketch {
	for _, name := range names {
		s = s.member(name)
	}
	return s
}

func (s *sketch) each() *sketch {
	if s == nil {
		return nil
	}
	s.item = cmp.Or(s.item, &sketch{})
	return s.item
}

func (s *sketch) is(kind specimen) {
	if s != nil {
		s.example = cmp.Or(s.example, kind)
	}
}

// byName guesses at a value whose use says nothing.
var byName = []struct {
	name    func() *regexp.Regexp
	example specimen
}{
	{lazyregexp.New(`(_at|[a-z]At|(^|_)(date|time)|[a-z](Date|Time))$`), aDate},
	{lazyregexp.New(`((^|_)(count|total|price|amount|quantity|qty)|[a-z](Count|Total|Price|Amount))$`), aNumber},
	{lazyregexp.New(`((^|_)(minutes|hours|days)|[a-z](Minutes|Hours|Days))$`), aNumber},
	{lazyregexp.New(`(?i)(url|link|href)$`), `"https://example.com/"`},
	{lazyregexp.New(`(?i)currency(_?code)?$`), aCurrency},
	{lazyregexp.New(`(?i)email$`), `"ada@example.com"`},
}

// value makes up a param. Text is its own name, so that it can be found in the mail.
func (s *sketch) value(name string) any {
	if s.item != nil {
		return []any{s.item.value(name)}
	} else if s.members != nil {
		members := map[string]any{}
		for name, member := range s.members {
			members[name] = member.value(name)
		}
		return members
	}
	for _, guess := range byName {
		if guess.name().MatchString(name) {
			s.is(guess.example)
		}
	}
	if s.example == "" {
		return name
	}
	return json.RawMessage(s.example)
}

// MakeUp returns params that fit the templates of the model m, as far as their text shows.
func (r *Renderer) MakeUp(m config.Model) json.RawMessage {
	current := r.current.Load()
	s, root := *current.settings, &sketch{members: map[string]*sketch{}}
	s.logger, s.sketch = nil, root
	_, _ = newVersion(&s, current.subject, r.library, nil) // Go's templates sketch as they compile
	for _, name := range current.variables {
		root.member(name)
	}
	if current.freeMarker {
		current.sketchFreeMarker(root)
	}
	for _, path := range m.DateParams {
		if names := strings.Split(path, "."); root.members[names[0]] != nil {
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
	maps.DeleteFunc(root.members, func(name string, _ *sketch) bool {
		return s.shape != nil && slices.Contains(s.shape.defaults, name) && s.shape.members[name].fallback != nil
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
		example specimen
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

// sketchFreeMarker reads the tags twice, since a macro may stand before the call that explains its parameters.
func (e *version) sketchFreeMarker(root *sketch) {
	text := e.subject
	for _, name := range slices.Sorted(maps.Keys(e.loaded)) {
		if !IsMessages(name) {
			text += e.loaded[name].text
		}
	}
	names := maps.Clone(root.members)
	for range 2 {
		for _, tag := range ftlTag().FindAllString(text, -1) {
			// A tag may have more tags within its strings.
			for _, expr := range append([]string{tag}, ftlTag().FindAllString(tag[1:], -1)...) {
				sketchTag(ftlGetter().ReplaceAllStringFunc(ftlString().ReplaceAllStringFunc(expr, formatKind),
					beanProperty), names)
			}
		}
	}
}

// formatKind reduces a string to whether it could format a number or a date.
func formatKind(literal string) string {
	if strings.ContainsAny(literal, "0#") ||
		strings.Contains(literal, "currency") ||
		strings.Contains(literal, "percent") {
		return `"n"`
	}
	return `"d"`
}

func beanProperty(getter string) string {
	name := strings.TrimPrefix(strings.TrimPrefix(strings.TrimSuffix(getter, "()"), ".get"), ".is")
	return "." + strings.ToLower(name[:1]) + name[1:]
}

// sketchTag notes the uses in one tag, and adds to names those that it defines.
func sketchTag(tag string, names map[string]*sketch) {
	for _, at := range ftlPath().FindAllStringIndex(tag, -1) {
		before, path, after := tag[:at[0]], tag[at[0]:at[1]], tag[at[1]:]
		steps := ftlStep().FindAllString(path, -1)
		s := names[steps[0]]
		if s == nil || strings.ContainsAny(path[:1], ".?#@") {
			continue
		}
		for _, step := range steps[1:] {
			if strings.ContainsAny(step[:1], "[?") {
				s = s.each()
			} else {
				s = s.member(step)
			}
		}
		loop, alias := ftlLoop().FindStringSubmatch(after), ftlAlias().FindStringSubmatch(before)
		switch listed := strings.HasSuffix(strings.TrimRight(before, " ("), "#list"); {
		case listed && loop != nil && (loop[2] != "" || strings.HasPrefix(after, "?keys")):
			names[loop[2]] = s.member("key")
		case listed && loop != nil:
			names[loop[1]] = s.each()
		case listed, ftlList().MatchString(after):
			s.each()
		case alias != nil && (after == "" || strings.ContainsAny(after[:1], " /\n")):
			names[alias[1]] = s
		}
		for _, use := range ftlUses {
			if use.around().MatchString(before[max(0, len(before)-20):] + "§" + after[:min(len(after), 30)]) {
				s.is(use.example)
			}
		}
	}
}
