package freemarker

import (
	"iter"
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/mailpool/mailpool/freemarker/internal/regex"
	"github.com/mailpool/mailpool/freemarker/internal/syntax"
)

var searchBuiltins = map[string]builtin{
	"replace":          taking(2, 3, replace),
	"split":            taking(1, 2, split),
	"matches":          taking(1, 2, findMatches),
	"groups":           plain(groups),
	"keep_before":      taking(1, 2, keep),
	"keep_before_last": taking(1, 2, keep),
	"keep_after":       taking(1, 2, keep),
	"keep_after_last":  taking(1, 2, keep),
}

// search looks for plain text or a regular expression.
type search struct {
	*run
	at        syntax.Place
	wanted    string
	re        *regex.Regexp // nil if a plain search will do
	isRegexp  bool          // as far as the template knows
	firstOnly bool
}

type regexpKey struct {
	pattern string
	flags   regex.Flags
}

var regexpFlags = map[rune]regex.Flags{
	'i': regex.IgnoreCase,
	'm': regex.Multiline,
	's': regex.DotAll,
	'c': regex.Comments,
}

// flagsArg returns the letters of an optional argument such as "ri".
func (c *call) flagsArg(i int) string {
	if !c.has(i) {
		return ""
	}
	flags := c.stringArg(i)
	c.spend(len(flags))
	return flags
}

func (c *call) newSearch(wanted, letters string) *search {
	s := &search{run: c.run, at: c.at, wanted: wanted}
	s.isRegexp, s.firstOnly = strings.Contains(letters, "r"), strings.Contains(letters, "f")
	key := regexpKey{pattern: wanted}
	for _, letter := range letters {
		key.flags |= regexpFlags[letter]
	}
	if !s.isRegexp && (c.name == "replace" || c.name == "split") {
		key.flags &= regex.IgnoreCase // Java only warns of the others here
	}
	switch {
	case s.isRegexp:
	case key.flags == 0:
		return s
	case key.flags == regex.IgnoreCase:
		key.pattern = regex.Quote(wanted)
	default:
		c.fail(c.at, "the flags m, s and c need the flag r")
	}
	var err error
	s.re, err = compiled(c.run, &c.engine.regexps, key, key.pattern, func() (*regex.Regexp, error) {
		return regex.Compile(key.pattern, key.flags)
	})
	c.check(c.at, err)
	return s
}

// find returns the first match at or after an offset, or nil.
func (s *search) find(text string, from int) regex.Match {
	s.spend(2)
	if from > len(text) {
		return nil
	}
	if s.re != nil {
		m, err := s.re.Find(text, from, &s.steps)
		s.check(s.at, err)
		return m
	}
	i := strings.Index(text[from:], s.wanted)
	s.spend(len(s.wanted) / bytesPerStep)
	if i < 0 {
		return nil
	}
	return regex.Match{from + i, from + i + len(s.wanted)}
}

// all yields the matches, which do not overlap.
func (s *search) all(text string) iter.Seq[regex.Match] {
	return func(yield func(regex.Match) bool) {
		for m := s.find(text, 0); m != nil && yield(m); {
			m = s.find(text, pick(m[0] == m[1], nextOffset(text, m[1]), m[1]))
		}
	}
}

// last returns the match that starts last, although it may overlap another.
func (s *search) last(text string) (last regex.Match) {
	for m := s.find(text, 0); m != nil; m = s.find(text, nextOffset(text, m[0])) {
		last = m
	}
	return last
}

func nextOffset(text string, offset int) int {
	_, size := utf8.DecodeRuneInString(text[offset:])
	return offset + max(size, 1)
}

func replace(c *call) value {
	s, inserted := c.newSearch(c.textArg(0), c.flagsArg(2)), c.coercedArg(1)
	out := splice{run: c.run, isHTML: is[escaped](c.target) || is[escaped](inserted.value)}
	source, replacement := out.piece(operand{c.target, c.targetAt}), out.piece(inserted)
	// To replace what encloses some data would pass it off as the author's text, so then all of it counts as data.
	if out.isHTML && s.matchesEnclosure(source.text) {
		out.isHTML = false
		source = authored{text: escaped(c.disclose(source.text)).unescape()}
		replacement = authored{text: escaped(c.disclose(replacement.text)).unescape()}
	}
	done := 0
	for m := range s.all(source.text) {
		out.add(source.slice(done, m[0]))
		if s.isRegexp {
			s.expand(&out, replacement, source, m)
		} else {
			out.add(replacement)
		}
		done = m[1]
		if s.firstOnly {
			break
		}
	}
	out.add(source.from(done))
	return out.value()
}

// expand writes a replacement in which $1 and ${name} stand for groups and \ quotes.
func (s *search) expand(out *splice, replacement, source authored, m regex.Match) {
	s.spend(len(replacement.text) / 4)
	for {
		i := strings.IndexAny(replacement.text, `\$`)
		if i < 0 {
			out.add(replacement)
			return
		}
		out.add(replacement.slice(0, i))
		switch sign, rest := replacement.text[i], replacement.from(i+1); {
		case rest.text == "":
			s.fail(s.at, `the replacement ends with %c: put \ before it`, sign)
		case sign == '\\':
			out.add(rest.slice(0, 1))
			replacement = rest.from(1)
		default:
			group, after := s.cutGroup(rest.text, len(m)/2)
			if m[2*group] >= 0 {
				out.add(source.slice(m[2*group], m[2*group+1]))
			}
			replacement = rest.from(len(rest.text) - len(after))
		}
	}
}

// cutGroup reads what follows a $: a name in braces, or as many digits as still name a group.
func (s *search) cutGroup(reference string, groupCount int) (group int, rest string) {
	group, rest = -1, reference
	if named, ok := strings.CutPrefix(reference, "{"); ok {
		named, rest, _ = strings.Cut(named, "}")
		group = s.re.GroupNamed(named)
	} else {
		for rest != "" && '0' <= rest[0] && rest[0] <= '9' {
			longer := max(group, 0)*10 + int(rest[0]-'0')
			if longer >= groupCount {
				break
			}
			group, rest = longer, rest[1:]
		}
	}
	if group < 0 {
		s.fail(s.at, `a $ in the replacement names no group: write \$ for the sign itself`)
	}
	return group, rest
}

func split(c *call) value {
	text, s := c.text(), c.newSearch(c.textArg(0), c.flagsArg(1))
	if s.firstOnly {
		c.fail(c.at, "?split does not take the flag f")
	}
	if s.wanted == "" && !s.isRegexp {
		return c.listOfParts(strings.SplitSeq(text, ""))
	}
	var parts []string
	done := 0
	for m := range s.all(text) {
		if m[1] > 0 {
			parts, done = append(parts, text[done:m[0]]), m[1]
		}
	}
	parts = append(parts, text[done:])
	// Java's split by a regular expression drops the empty strings at the end.
	for s.isRegexp && text != "" && len(parts) > 0 && parts[len(parts)-1] == "" {
		parts = parts[:len(parts)-1]
	}
	return c.listOfParts(slices.Values(parts))
}

// listOfParts collects pieces of the target.
func (c *call) listOfParts(parts iter.Seq[string]) (l list) {
	for part := range parts {
		c.spend(4)
		l = append(l, c.like(c.target, part))
	}
	return l
}

// keep is ?keep_before, ?keep_after and their _last forms.
func keep(c *call) value {
	text, s := c.text(), c.newSearch(c.stringArg(0), c.flagsArg(1))
	m := s.find(text, 0)
	if strings.HasSuffix(c.name, "_last") {
		m = s.last(text)
	}
	if m == nil {
		m = regex.Match{len(text), len(text)}
	}
	return c.like(c.target, pick(strings.HasPrefix(c.name, "keep_before"), text[:m[0]], text[m[1]:]))
}

func ensureStartsWith(c *call) value {
	letters := pick(len(c.args) == 2, "r", c.flagsArg(2))
	s := c.newSearch(c.stringArg(0), letters)
	if m := s.find(c.text(), 0); m != nil && m[0] == 0 {
		return c.like(c.target, c.text())
	}
	text, prefix, result := c.blend(c.insertedArg(min(1, len(c.args)-1)))
	return c.like(result, prefix+text)
}

// match is one match of a regular expression: a string that also has ?groups.
type match struct {
	source  string
	offsets regex.Match
}

func (m *match) text() string    { return m.source[m.offsets[0]:m.offsets[1]] }
func (m *match) groupCount() int { return len(m.offsets) / 2 }

func (m *match) group(i int) value {
	if m.offsets[2*i] < 0 {
		return nil
	}
	return m.source[m.offsets[2*i]:m.offsets[2*i+1]]
}

// matches is the result of ?matches: true if the whole string matches, and a sequence of the matches within it.
type matches struct {
	whole *match
	all   func() list // searches when first called
}

func (m *matches) size() int        { return len(m.all()) }
func (m *matches) at(index int) any { return m.all()[index] }

func findMatches(c *call) value {
	text, s := c.text(), c.newSearch(c.textArg(0), "r"+c.flagsArg(1))
	offsets, err := s.re.MatchWhole(text, &c.steps)
	c.check(c.at, err)
	var found list
	result := &matches{all: func() list {
		if found == nil {
			s.at, found = s.node, list{} // the search may come in another file
			for m := range s.all(text) {
				found = append(found, &match{text, m})
			}
		}
		return found
	}}
	if offsets != nil {
		result.whole = &match{text, offsets}
	}
	return result
}

func groups(c *call) value {
	m, ok := c.target.(*match)
	if !ok {
		m = to[*matches](c.run, c.target, c.targetAt, "the result of ?matches").whole
		if m == nil {
			c.fail(c.at, "there are no groups, as the whole string does not match")
		}
	}
	l := c.newList(m.groupCount())
	for i := range m.groupCount() {
		group := m.group(i)
		if group == nil && !ok {
			group = "" // as in Java, which has null only in the groups of a listed match
		}
		l = append(l, group)
	}
	return l
}
