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
	"replace":          takingArgs(2, 3, replace),
	"split":            takingArgs(1, 2, split),
	"matches":          takingArgs(1, 2, findMatches),
	"groups":           noArgs(groups),
	"keep_before":      takingArgs(1, 2, keepPart),
	"keep_before_last": takingArgs(1, 2, keepPart),
	"keep_after":       takingArgs(1, 2, keepPart),
	"keep_after_last":  takingArgs(1, 2, keepPart),
}

// search looks for plain text or a regular expression.
type search struct {
	*run
	at        syntax.Place
	wanted    string
	re        *regex.Regexp // nil if a plain search will do
	isRegexp  bool          // the template asked for a regular expression, with the flag r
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
	if !c.hasArg(i) {
		return ""
	}
	flags := c.stringArg(i)
	c.spend(len(flags))
	return flags
}

// newSearch prepares a search for wanted, with flags such as "ri" in letters.
func (c *call) newSearch(wanted, letters string) *search {
	finder := &search{run: c.run, at: c.at, wanted: wanted}
	finder.isRegexp = strings.Contains(letters, "r")
	finder.firstOnly = strings.Contains(letters, "f")
	key := regexpKey{pattern: wanted}
	for _, letter := range letters {
		key.flags |= regexpFlags[letter]
	}
	if !finder.isRegexp && (c.name == "replace" || c.name == "split") {
		key.flags &= regex.IgnoreCase // Java only warns of the others here
	}
	switch {
	case finder.isRegexp:
	case key.flags == 0:
		return finder
	case key.flags == regex.IgnoreCase:
		key.pattern = regex.Quote(wanted)
	default:
		c.fail(c.at, "the flags m, s and c need the flag r")
	}
	var err error
	finder.re, err = compileCached(c.run, &c.engine.regexps, key, key.pattern, func() (*regex.Regexp, error) {
		return regex.Compile(key.pattern, key.flags)
	})
	c.check(c.at, err)
	return finder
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

// nextOffset returns the offset of the next character, or one past the end of the text.
func nextOffset(text string, offset int) int {
	_, size := utf8.DecodeRuneInString(text[offset:])
	return offset + max(size, 1)
}

// replace is ?replace.
func replace(c *call) value {
	finder := c.newSearch(c.textArg(0), c.flagsArg(2))
	inserted := c.coercedArg(1)
	out := textBuilder{run: c.run, isHTML: is[escaped](c.target) || is[escaped](inserted.value)}
	source := out.piece(operand{c.target, c.targetAt})
	replacement := out.piece(inserted)
	// Replacing the marks that Config.Enclose put around data would pass that data off as the author's text. So
	// if the search matches a mark, the whole text is treated as data.
	if out.isHTML && finder.matchesEnclosure(source.text) {
		out.isHTML = false
		source = authored{text: escaped(c.disclose(source.text)).unescape()}
		replacement = authored{text: escaped(c.disclose(replacement.text)).unescape()}
	}
	done := 0
	for found := range finder.all(source.text) {
		out.add(source.slice(done, found[0]))
		if finder.isRegexp {
			finder.expand(&out, replacement, source, found)
		} else {
			out.add(replacement)
		}
		done = found[1]
		if finder.firstOnly {
			break
		}
	}
	out.add(source.from(done))
	return out.value()
}

// expand writes a replacement in which $1 and ${name} stand for groups and \ quotes.
func (s *search) expand(out *textBuilder, replacement, source authored, found regex.Match) {
	s.spend(len(replacement.text) / 4)
	for {
		i := strings.IndexAny(replacement.text, `\$`)
		if i < 0 {
			out.add(replacement)
			return
		}
		out.add(replacement.slice(0, i))
		sign := replacement.text[i]
		rest := replacement.from(i + 1)
		switch {
		case rest.text == "":
			s.fail(s.at, `the replacement ends with %c: put \ before it`, sign)
		case sign == '\\':
			out.add(rest.slice(0, 1))
			replacement = rest.from(1)
		default:
			group, after := s.cutGroup(rest.text, len(found)/2)
			if found[2*group] >= 0 {
				out.add(source.slice(found[2*group], found[2*group+1]))
			}
			replacement = rest.from(len(rest.text) - len(after))
		}
	}
}

// cutGroup reads what follows a $: a name in braces, or as many digits as still name a group.
func (s *search) cutGroup(reference string, groupCount int) (group int, rest string) {
	group = -1
	rest = reference
	if named, ok := strings.CutPrefix(reference, "{"); ok {
		named, rest, _ = strings.Cut(named, "}")
		group = s.re.GroupNamed(named)
	} else {
		for rest != "" && '0' <= rest[0] && rest[0] <= '9' {
			longer := max(group, 0)*10 + int(rest[0]-'0')
			if longer >= groupCount {
				break
			}
			group = longer
			rest = rest[1:]
		}
	}
	if group < 0 {
		s.fail(s.at, `a $ in the replacement names no group: write \$ for the sign itself`)
	}
	return group, rest
}

// split is ?split.
func split(c *call) value {
	text := c.text()
	finder := c.newSearch(c.textArg(0), c.flagsArg(1))
	if finder.firstOnly {
		c.fail(c.at, "?split does not take the flag f")
	}
	if finder.wanted == "" && !finder.isRegexp {
		return c.listOfParts(strings.SplitSeq(text, ""))
	}
	var parts []string
	done := 0
	for m := range finder.all(text) {
		if m[1] > 0 {
			parts = append(parts, text[done:m[0]])
			done = m[1]
		}
	}
	parts = append(parts, text[done:])
	// Java's split by a regular expression drops the empty strings at the end.
	for finder.isRegexp && text != "" && len(parts) > 0 && parts[len(parts)-1] == "" {
		parts = parts[:len(parts)-1]
	}
	return c.listOfParts(slices.Values(parts))
}

// listOfParts collects pieces of the target into a list. They count as escaped if the target is.
func (c *call) listOfParts(parts iter.Seq[string]) (l list) {
	for part := range parts {
		c.spend(4)
		l = append(l, c.escapedLike(c.target, part))
	}
	return l
}

// keepPart is ?keep_before, ?keep_after and their _last forms.
func keepPart(c *call) value {
	text := c.text()
	s := c.newSearch(c.stringArg(0), c.flagsArg(1))
	found := s.find(text, 0)
	if strings.HasSuffix(c.name, "_last") {
		found = s.last(text)
	}
	if found == nil {
		found = regex.Match{len(text), len(text)}
	}
	return c.escapedLike(c.target, pick(strings.HasPrefix(c.name, "keep_before"), text[:found[0]], text[found[1]:]))
}

// ensureStartsWith is ?ensure_starts_with(prefix) and ?ensure_starts_with(pattern, prefix, flags).
func ensureStartsWith(c *call) value {
	letters := pick(len(c.args) == 2, "r", c.flagsArg(2))
	s := c.newSearch(c.stringArg(0), letters)
	m := s.find(c.text(), 0)
	if m != nil && m[0] == 0 {
		return c.escapedLike(c.target, c.text())
	}
	text, prefix, result := c.targetAndInsert(c.insertedArg(min(1, len(c.args)-1)))
	return c.escapedLike(result, prefix+text)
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

// findMatches is ?matches.
func findMatches(c *call) value {
	text := c.text()
	finder := c.newSearch(c.textArg(0), "r"+c.flagsArg(1))
	offsets, err := finder.re.MatchWhole(text, &c.steps)
	c.check(c.at, err)
	var found list
	result := &matches{all: func() list {
		if found == nil {
			finder.at = finder.node // by now the run may be in another file
			found = list{}
			for m := range finder.all(text) {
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

// groups is ?groups.
func groups(c *call) value {
	matched, ok := c.target.(*match)
	if !ok {
		matched = mustBe[*matches](c.run, c.target, c.targetAt, "the result of ?matches").whole
		if matched == nil {
			c.fail(c.at, "there are no groups, as the whole string does not match")
		}
	}
	result := c.newList(matched.groupCount())
	for i := range matched.groupCount() {
		group := matched.group(i)
		if group == nil && !ok {
			group = "" // as in Java, which has null only in the groups of a listed match
		}
		result = append(result, group)
	}
	return result
}
