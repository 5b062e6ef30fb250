package regex

import (
	"fmt"
	"math"
	"regexp"
	"strconv"
	"strings"
	"unicode/utf8"
)

const (
	maxPatternLength = 10_000
	unbounded        = math.MaxInt32
)

// syntaxError is the panic with which the parser gives up.
type syntaxError string

type parser struct {
	rest  string
	flags Flags
	re    *Regexp
	reach int // the greatest number of characters that the pattern so far can match, for a look-behind
}

// Compile parses a pattern.
func Compile(pattern string, flags Flags) (re *Regexp, err error) {
	defer func() {
		switch fault := recover().(type) {
		case nil:
		case syntaxError:
			err = fmt.Errorf("bad regular expression %.60q: %s", pattern, string(fault))
		default:
			panic(fault)
		}
	}()
	if len(pattern) > maxPatternLength {
		panic(syntaxError("it is longer than 10,000 bytes"))
	}
	p := &parser{rest: unquote(pattern), flags: flags, re: &Regexp{groups: 1, names: map[string]int{}}}
	whole := p.alternatives()
	if p.rest != "" {
		panic(syntaxError("a ) closes nothing"))
	}
	p.re.start = whole(accept)
	return p.re, nil
}

// Quote returns a pattern that matches text and nothing else.
func Quote(text string) string {
	var pattern strings.Builder
	for _, c := range text {
		if c < utf8.RuneSelf && !isWordChar(c) {
			pattern.WriteByte('\\')
		}
		pattern.WriteRune(c)
	}
	return pattern.String()
}

var escapeOrQuotation = regexp.MustCompile(`(?s)\\Q.*?(?:\\E|$)|\\.`)

// unquote rewrites each \Q…\E with backslashes.
func unquote(pattern string) string {
	return escapeOrQuotation.ReplaceAllStringFunc(pattern, func(s string) string {
		if text, ok := strings.CutPrefix(s, `\Q`); ok {
			return Quote(strings.TrimSuffix(text, `\E`))
		}
		return s
	})
}

func (p *parser) accept(prefix string) (ok bool) {
	p.rest, ok = strings.CutPrefix(p.rest, prefix)
	return ok
}

func (p *parser) next() rune {
	c, size := utf8.DecodeRuneInString(p.rest)
	if size == 0 {
		panic(syntaxError("it ends too early"))
	}
	p.rest = p.rest[size:]
	return c
}

func (p *parser) until(closing string) string {
	text, rest, ok := strings.Cut(p.rest, closing)
	if !ok {
		panic(syntaxError("a " + closing + " is missing"))
	}
	p.rest = rest
	return text
}

func (p *parser) skipComments() {
	for p.flags&Comments != 0 {
		p.rest = strings.TrimLeft(p.rest, " \t\n\v\f\r")
		if !p.accept("#") {
			return
		}
		_, p.rest, _ = strings.Cut(p.rest, "\n")
	}
}

func (p *parser) alternatives() piece {
	var options []piece
	for len(options) == 0 || p.accept("|") {
		var pieces []piece
		for p.skipComments(); p.rest != "" && p.rest[0] != '|' && p.rest[0] != ')'; p.skipComments() {
			pieces = append(pieces, p.repeated())
		}
		options = append(options, sequence(pieces))
	}
	if len(options) == 1 {
		return options[0]
	}
	return alternation(options)
}

// repeated parses an atom, with its quantifier if it has one.
func (p *parser) repeated() piece {
	reachBefore := p.reach
	atom, set := p.atom()
	if set != nil {
		atom = set.one
		p.reach = min(p.reach, unbounded-1) + 1
	}
	least, most, ok := p.quantifier()
	if !ok {
		return atom
	}
	p.reach = int(min(int64(reachBefore)+int64(p.reach-reachBefore)*int64(most), unbounded))
	isLazy := p.accept("?")
	switch {
	case set == nil:
		atom = repetition(atom, p.re.loops, least, most, isLazy)
		p.re.loops++
	case isLazy:
		atom = set.lazy(least, most)
	default:
		atom = set.greedy(least, most)
	}
	if !isLazy && p.accept("+") {
		return atomic(atom)
	}
	return atom
}

func (p *parser) quantifier() (least, most int, ok bool) {
	p.skipComments()
	switch {
	case p.accept("?"):
		return 0, 1, true
	case p.accept("*"):
		return 0, unbounded, true
	case p.accept("+"):
		return 1, unbounded, true
	case !p.accept("{"):
		return 0, 0, false
	}
	from, to, hasComma := strings.Cut(p.until("}"), ",")
	least = number(from, 10)
	switch {
	case !hasComma:
		return least, least, true
	case to == "":
		return least, unbounded, true
	case number(to, 10) < least:
		panic(syntaxError("a repetition's limits are reversed"))
	}
	return least, number(to, 10), true
}

func number(digits string, base int) int {
	n, err := strconv.ParseUint(digits, base, 31)
	if err != nil {
		panic(syntaxError(fmt.Sprintf("%.10q stands where a number must", digits)))
	}
	return int(n)
}

// atom parses what a quantifier can follow: a set of characters, or else some other piece.
func (p *parser) atom() (piece, *countedSet) {
	length := len(p.rest)
	var has set
	char := p.next()
	switch char {
	case '(':
		return p.group(), nil
	case '^':
		return p.anchor(atStart, atLineStart), nil
	case '$':
		return p.anchor(atLastLineEnd, atLineEnd), nil
	case '*', '+', '?', '{':
		panic(syntaxError(string(char) + " has nothing to repeat"))
	case '.':
		has = not(isLineBreak)
		if p.flags&DotAll != 0 {
			has = between(0, utf8.MaxRune)
		}
	case '[':
		has = p.class()
	case '\\':
		special := p.specialEscape()
		if special != nil {
			return special, nil
		}
		has = p.setEscape()
		if has == nil {
			char = p.charEscape()
			has = p.folded(between(char, char))
		}
	default:
		has = p.folded(between(char, char))
	}
	return nil, &countedSet{has, (length - len(p.rest)) / 8}
}

func (p *parser) anchor(ofText, ofLine matcher) piece {
	if p.flags&Multiline != 0 {
		return assertion(ofLine, true)
	}
	return assertion(ofText, true)
}

// specialEscape parses an escape that is not one character wide, or returns nil.
func (p *parser) specialEscape() piece {
	switch {
	case p.accept("b"):
		return assertion(atWordEdge, true)
	case p.accept("B"):
		return assertion(atWordEdge, false)
	case p.accept("A"):
		return assertion(atStart, true)
	case p.accept("z"):
		return assertion(atEnd, true)
	case p.accept("Z"):
		return assertion(atLastLineEnd, true)
	case p.accept("R"):
		p.rest = `\r\n|\v)` + p.rest
		return p.groupBody()
	case p.accept("k<"):
		group := p.re.GroupNamed(p.until(">"))
		if group < 0 {
			panic(syntaxError(`\k names no group`))
		}
		return backReference(group, p.flags&IgnoreCase != 0)
	case p.rest != "" && '1' <= p.rest[0] && p.rest[0] <= '9':
		return backReference(int(p.next()-'0'), p.flags&IgnoreCase != 0)
	}
	return nil
}

func (p *parser) group() piece {
	switch {
	case p.accept("?="):
		return assertion(lookAhead(p.groupBody()), true)
	case p.accept("?!"):
		return assertion(lookAhead(p.groupBody()), false)
	case p.accept("?<="):
		return assertion(p.lookBehind(), true)
	case p.accept("?<!"):
		return assertion(p.lookBehind(), false)
	case p.accept("?>"):
		return atomic(p.groupBody())
	case p.accept("?<"):
		p.re.names[p.until(">")] = p.re.groups
	case p.accept("?"):
		return p.flagGroup()
	}
	group := p.re.groups
	p.re.groups++
	return capture(p.groupBody(), group)
}

func (p *parser) lookBehind() matcher {
	outer := p.reach
	p.reach = 0
	body := p.groupBody()
	reach := p.reach
	p.reach = outer
	return lookBehind(body, reach)
}

func (p *parser) groupBody() piece {
	outer := p.flags
	body := p.alternatives()
	p.flags = outer
	if !p.accept(")") {
		panic(syntaxError("a ( is never closed"))
	}
	return body
}

var flagLetters = map[rune]Flags{
	'i': IgnoreCase,
	'm': Multiline,
	's': DotAll,
	'x': Comments,
	'U': unicodeClasses,
	'u': 0,
	'd': 0,
}

// flagGroup parses the rest of (?i), (?-i:…) or (?:…).
func (p *parser) flagGroup() piece {
	outer := p.flags
	turnOn := true
	for {
		char := p.next()
		flag, isFlag := flagLetters[char]
		switch {
		case char == ')':
			return sequence(nil)
		case char == ':':
			body := p.groupBody()
			p.flags = outer
			return body
		case char == '-':
			turnOn = false
		case !isFlag:
			panic(syntaxError(string(char) + " is not a flag"))
		case turnOn:
			p.flags |= flag
		default:
			p.flags &^= flag
		}
	}
}
