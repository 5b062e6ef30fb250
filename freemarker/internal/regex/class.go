package regex

import (
	"slices"
	"strings"
	"unicode"
	"unicode/utf16"
	"unicode/utf8"
)

func between(low, high rune) set { return func(c rune) bool { return low <= c && c <= high } }
func oneOf(chars string) set     { return func(c rune) bool { return strings.ContainsRune(chars, c) } }
func not(s set) set              { return func(c rune) bool { return !s(c) } }
func both(a, b set) set          { return func(c rune) bool { return a(c) && b(c) } }
func ascii(s set) set            { return both(between(0, unicode.MaxASCII), s) }

func inTables(tables ...*unicode.RangeTable) set {
	return func(c rune) bool { return unicode.In(c, tables...) }
}

func union(sets ...set) set {
	return func(c rune) bool { return slices.ContainsFunc(sets, func(s set) bool { return s(c) }) }
}

// folded widens s to the other letter case, if case is being ignored.
func (p *parser) folded(s set) set {
	if p.flags&IgnoreCase == 0 {
		return s
	}
	return func(c rune) bool { return s(c) || s(unicode.ToLower(c)) || s(unicode.ToUpper(c)) }
}

// class parses what follows a [.
func (p *parser) class() set {
	isNegated := p.accept("^")
	members := p.classMembers()
	for p.accept("&&") {
		members = both(members, p.classMembers())
	}
	p.next()
	if isNegated {
		return not(members)
	}
	return members
}

func (p *parser) classMembers() set {
	members := []set{p.classMember()}
	for p.skipComments(); !strings.HasPrefix(p.rest, "]") && !strings.HasPrefix(p.rest, "&&"); p.skipComments() {
		members = append(members, p.classMember())
	}
	return union(members...)
}

func (p *parser) classMember() set {
	low := p.next()
	switch low {
	case '[':
		return p.class()
	case '\\':
		s := p.setEscape()
		if s != nil {
			return s
		}
		low = p.charEscape()
	}
	high := low
	if !strings.HasPrefix(p.rest, "-]") && !strings.HasPrefix(p.rest, "-[") && p.accept("-") {
		high = p.next()
		if high == '\\' {
			high = p.charEscape()
		}
	}
	if high < low {
		panic(syntaxError("a range of characters is reversed"))
	}
	return p.folded(between(low, high))
}

// setEscape parses what follows a backslash if it is a set such as d or p{L}, or returns nil.
func (p *parser) setEscape() set {
	if p.rest == "" || !strings.Contains("dDsSwWhHvVpP", p.rest[:1]) {
		return nil
	}
	letter := p.next()
	var members set
	switch unicode.ToLower(letter) {
	case 'd':
		members = p.asciiByDefault(unicode.IsDigit)
	case 's':
		members = p.asciiByDefault(unicode.IsSpace)
	case 'w':
		members = p.asciiByDefault(isWordChar)
	case 'h':
		members = union(oneOf("\t\u180e"), inTables(unicode.Zs))
	case 'v':
		members = union(oneOf("\v\f"), isLineBreak)
	case 'p':
		members = p.property()
	}
	if unicode.IsUpper(letter) {
		return not(members)
	}
	return members
}

// asciiByDefault narrows a set to ASCII, as Java does unless the pattern has the flag U.
func (p *parser) asciiByDefault(s set) set {
	if p.flags&unicodeClasses != 0 {
		return s
	}
	return ascii(s)
}

var (
	posixClasses = map[string]set{
		"Lower": unicode.IsLower, "Upper": unicode.IsUpper, "Alpha": unicode.IsLetter, "Digit": unicode.IsDigit,
		"Alnum": inTables(unicode.L, unicode.Nd), "Punct": inTables(unicode.P, unicode.S), "Space": unicode.IsSpace,
		"Graph": both(unicode.IsPrint, not(unicode.IsSpace)), "Print": unicode.IsPrint, "Blank": oneOf(" \t"),
		"Cntrl": unicode.IsControl, "XDigit": inTables(unicode.ASCII_Hex_Digit), "ASCII": between(0, unicode.MaxASCII),
	}
	namedClasses = map[string]set{
		"Alphabetic":                  unicode.IsLetter,
		"Letter":                      unicode.IsLetter,
		"Digit":                       unicode.IsDigit,
		"Punctuation":                 unicode.IsPunct,
		"Lowercase":                   unicode.IsLower,
		"Uppercase":                   unicode.IsUpper,
		"WhiteSpace":                  unicode.IsSpace,
		"javaLowerCase":               unicode.IsLower,
		"javaUpperCase":               unicode.IsUpper,
		"javaWhitespace":              unicode.IsSpace,
		"InCJKUnifiedIdeographs":      between(0x4e00, 0x9fff),
		"InCombiningDiacriticalMarks": between(0x300, 0x36f),
	}
)

// property parses the name that follows \p.
func (p *parser) property() set {
	name := string(p.next())
	if name == "{" {
		name = p.until("}")
	}
	if s, ok := posixClasses[name]; ok {
		return p.asciiByDefault(s)
	}
	name = strings.TrimPrefix(name[strings.IndexByte(name, '=')+1:], "Is")
	switch {
	case namedClasses[name] != nil:
		return namedClasses[name]
	case unicode.Categories[name] != nil:
		return inTables(unicode.Categories[name])
	case unicode.Scripts[name] != nil:
		return inTables(unicode.Scripts[name])
	case unicode.Properties[name] != nil:
		return inTables(unicode.Properties[name])
	}
	panic(syntaxError("it names an unknown class of characters"))
}

// charEscape parses what follows a backslash as one character.
func (p *parser) charEscape() rune {
	char := p.next()
	i := strings.IndexRune("tnrfae", char)
	switch {
	case i >= 0:
		return rune("\t\n\r\f\a\x1b"[i])
	case char == 'c':
		return p.next() ^ 64
	case char == '0':
		return p.codePoint(min(3, len(p.rest)-len(strings.TrimLeft(p.rest, "01234567"))), 8)
	case char == 'x' && p.accept("{"):
		return rune(number(p.until("}"), 16))
	case char == 'x':
		return p.codePoint(2, 16)
	case char == 'u':
		char = p.codePoint(4, 16)
		if 0xd800 <= char && char < 0xdc00 && p.accept(`\u`) {
			return utf16.DecodeRune(char, p.codePoint(4, 16))
		}
	case char < utf8.RuneSelf && char != '_' && isWordChar(char):
		panic(syntaxError(`\` + string(char) + " is not a known escape"))
	}
	return char
}

func (p *parser) codePoint(length, base int) rune {
	var digits []rune
	for range length {
		digits = append(digits, p.next())
	}
	return rune(number(string(digits), base))
}
