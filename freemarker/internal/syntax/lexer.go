package syntax

import (
	"regexp"
	"strconv"
	"strings"
	"unicode"
	"unicode/utf16"
	"unicode/utf8"
)

// maxNameLength bounds the time that it takes to look a variable up.
const maxNameLength = 500

type tokenKind uint8

const (
	endOfFile tokenKind = iota

	// Between tags.
	textToken
	commentToken
	interpolationStart // ${ or #{
	directiveStart     // <#name
	directiveEnd       // </#name
	callStart          // <@
	callEnd            // </@

	// Within tags and interpolations.
	nameToken
	numberToken
	stringToken
	rawStringToken
	symbolToken
	tagClose      // >
	emptyTagClose // />
)

type token struct {
	Span
	kind tokenKind
	// text is a name or a string without its escapes, or a symbol in its usual spelling.
	text string
}

// lexer cuts source into tokens. What a character means depends on where it stands, so the
// parser calls content between tags and code within them. A lexer is copied to look ahead.
type lexer struct {
	source string
	offset int

	square   bool // tags are written [#…]
	bareTags bool // tags may lack their #
	inString bool // the source is a string literal, which holds no tags
	inTag    bool // code can end with a closing bracket
	parens   int  // how many ( are open
	brackets int  // how many [ are open
}

// lexError is the panic of a lexer, which the parser turns into an Error.
type lexError struct {
	Span
	message string
}

func (l *lexer) fail(start, end int, message string) {
	panic(lexError{Span{start, min(end, len(l.source))}, message})
}

func (l *lexer) rest() string { return l.source[l.offset:] }

// take returns the next length bytes as a token, and moves past them.
func (l *lexer) take(kind tokenKind, length int, text string) token {
	l.offset += length
	return token{Span{l.offset - length, l.offset}, kind, text}
}

// tagBrackets returns the characters that open and close a tag.
func (l *lexer) tagBrackets() (opening, closing string) {
	if l.square {
		return "[", "]"
	}
	return "<", ">"
}

// content returns the next token between tags.
func (l *lexer) content() token {
	start := l.offset
	for l.offset < len(l.source) {
		kind, length := l.markupAhead()
		if kind == textToken {
			l.offset++
			continue
		}
		if l.offset > start {
			break
		}
		if kind == commentToken {
			return l.comment()
		}
		return l.take(kind, length, strings.TrimLeft(l.rest()[:length], "<[/#@"))
	}
	if l.offset == start {
		return l.take(endOfFile, 0, "")
	}
	return token{Span{start, l.offset}, textToken, l.source[start:l.offset]}
}

// markupAhead tells what starts at the current offset, which is text unless it is markup.
func (l *lexer) markupAhead() (kind tokenKind, length int) {
	rest := l.rest()
	opening, _ := l.tagBrackets()
	switch {
	case strings.HasPrefix(rest, "${"), strings.HasPrefix(rest, "#{"):
		return interpolationStart, 2
	case rest[0] != opening[0] || l.inString:
		return textToken, 0
	}
	rest = rest[1:]
	switch {
	case strings.HasPrefix(rest, "#--"):
		return commentToken, 4
	case strings.HasPrefix(rest, "@"):
		return callStart, 2
	case strings.HasPrefix(rest, "/@"):
		return callEnd, 3
	case strings.HasPrefix(rest, "#") && directiveNameLength(rest[1:]) > 0:
		return directiveStart, 2 + directiveNameLength(rest[1:])
	case strings.HasPrefix(rest, "/#") && directiveNameLength(rest[2:]) > 0:
		return directiveEnd, 3 + directiveNameLength(rest[2:])
	case l.bareTags && bareStart.MatchString(rest):
		return directiveStart, 1 + directiveNameLength(rest)
	case l.bareTags && bareEnd.MatchString(rest):
		return directiveEnd, 2 + directiveNameLength(rest[1:])
	}
	return textToken, 0
}

// These match a directive's tag without its #, after the <. Any other such tag is text.
var (
	bareStart = regexp.MustCompile(`^((if|else[iI]f|list|items|for[eE]ach|switch|case|assign|global|local|` +
		`include|import|` +
		`function|macro|stop|return|call|setting|nested|escape)\s|` +
		`(attempt|recover|sep|compress|comment|no[pP]arse|else|break|continue|return|stop|flush|t|lt|rt|nt|default|` +
		`nested|no[eE]scape)\s*/?>)`)
	bareEnd = regexp.MustCompile(`^/(if|list|items|sep|attempt|recover|for[eE]ach|local|global|assign|function|` +
		`macro|compress|switch|escape|no[eE]scape)\s*>`)
)

func directiveNameLength(s string) int {
	return prefixLength(s, func(c rune) bool { return c == '_' || c < utf8.RuneSelf && unicode.IsLetter(c) })
}

func (l *lexer) comment() token {
	_, closing := l.tagBrackets()
	end := strings.Index(l.rest()[len("<#--"):], "--"+closing)
	if end < 0 {
		l.fail(l.offset, l.offset+len("<#--"), "the comment is never closed")
	}
	return l.take(commentToken, len("<#--")+end+len("-->"), "")
}

// unparsed returns the text up to the end tag of the named directive, and passes that tag.
func (l *lexer) unparsed(name string) (text string, ok bool) {
	opening, closing := l.tagBrackets()
	for start := l.offset; ; {
		i := strings.Index(l.rest(), opening+"/")
		if i < 0 {
			return "", false
		}
		text = l.source[start : l.offset+i]
		l.offset += i + len("</")
		rest, hasHash := strings.CutPrefix(l.rest(), "#")
		if !strings.HasPrefix(rest, name) || !hasHash && !l.bareTags {
			continue
		}
		l.offset = len(l.source) - len(rest) + len(name)
		l.offset += prefixLength(l.rest(), isSpace)
		if strings.HasPrefix(l.rest(), closing) {
			l.offset++
			return text, true
		}
	}
}

// symbols maps each spelling of an operator to its usual one. A spelling comes before any shorter one that it
// starts with, so that the first match is the longest.
var symbols = []struct{ spelling, usual string }{
	{"&amp;&amp;", "&&"}, {"&lt;=", "<="}, {"&lt;", "<"}, {"&gt;=", ">="}, {"&gt;", ">"}, {"-&gt;", "->"},
	{`\and`, "&&"}, {`\lte`, "<="}, {`\lt`, "<"}, {`\gte`, ">="}, {`\gt`, ">"},
	{"...", "..."}, {"..<", "..<"}, {"..!", "..<"}, {"..*", "..*"}, {"..", ".."},
	{"??", "??"}, {"==", "=="}, {"!=", "!="}, {"<=", "<="}, {">=", ">="}, {"->", "->"},
	{"+=", "+="}, {"-=", "-="}, {"*=", "*="}, {"/=", "/="}, {"%=", "%="}, {"++", "++"}, {"--", "--"},
	{"&&", "&&"}, {"&", "&&"}, {"||", "||"}, {"|", "||"},
}

// keywords are symbols that look like names, and can be names after a dot.
var keywords = map[string]string{
	"lt": "<", "lte": "<=", "gt": ">", "gte": ">=",
	"true": "true", "false": "false", "in": "in", "as": "as", "using": "using",
}

// code returns the next token within a tag or an interpolation.
func (l *lexer) code() token {
	l.skipSpaceAndComments()
	rest := l.rest()
	if rest == "" {
		return l.take(endOfFile, 0, "")
	}
	_, closing := l.tagBrackets()
	if l.inTag && l.parens == 0 {
		if strings.HasPrefix(rest, closing) && (!l.square || l.brackets == 0) {
			return l.take(tagClose, 1, closing)
		}
		if strings.HasPrefix(rest, "/"+closing) {
			return l.take(emptyTagClose, 2, rest[:2])
		}
	}
	char, size := utf8.DecodeRuneInString(rest)
	switch {
	case char == '"' || char == '\'':
		return l.quoted()
	case strings.HasPrefix(rest, `r"`), strings.HasPrefix(rest, "r'"):
		return l.raw()
	case strings.HasPrefix(rest, "${"), strings.HasPrefix(rest, "#{"):
		l.fail(l.offset, l.offset+2, "an interpolation cannot stand inside an expression: write x, not ${x}")
	case isDigit(char):
		return l.number()
	case isNamePart(char) || isNameEscape(rest):
		return l.name()
	case !strings.ContainsRune(`.?=!<>+-*/%&|\,;:()[]{}`, char):
		l.fail(l.offset, l.offset+size, "unexpected character "+strconv.QuoteRune(char))
	}
	return l.symbol()
}

func (l *lexer) symbol() token {
	rest := l.rest()
	for _, s := range symbols {
		if strings.HasPrefix(rest, s.spelling) {
			return l.take(symbolToken, len(s.spelling), s.usual)
		}
	}
	switch rest[0] {
	case '(':
		l.parens++
	case ')':
		l.parens--
	case '[':
		l.brackets++
	case ']':
		l.brackets--
	}
	return l.take(symbolToken, 1, rest[:1])
}

func (l *lexer) skipSpaceAndComments() {
	for {
		l.offset += prefixLength(l.rest(), isSpace)
		rest := l.rest()
		startsComment := len(rest) >= 4 && rest[2:4] == "--" &&
			strings.Contains("<[", rest[:1]) && strings.Contains("#!", rest[1:2])
		if !startsComment {
			return
		}
		end := 4
		for !strings.HasPrefix(rest[end:], "-->") && !strings.HasPrefix(rest[end:], "--]") {
			end++
			if end > len(rest) {
				l.fail(l.offset, l.offset+4, "the comment is never closed")
			}
		}
		l.offset += end + len("-->")
	}
}

func (l *lexer) number() token {
	rest := l.rest()
	length := prefixLength(rest, isDigit)
	after, ok := strings.CutPrefix(rest[length:], ".")
	if ok && prefixLength(after, isDigit) > 0 {
		length += 1 + prefixLength(after, isDigit)
	}
	return l.take(numberToken, length, rest[:length])
}

func (l *lexer) name() token {
	rest := l.rest()
	length := prefixLength(rest, isNamePart)
	for isNameEscape(rest[length:]) {
		length += 2 + prefixLength(rest[length+2:], isNamePart)
	}
	if length > maxNameLength {
		l.fail(l.offset, l.offset+length, "the name is longer than 500 bytes")
	}
	if usual, ok := keywords[rest[:length]]; ok {
		return l.take(symbolToken, length, usual)
	}
	return l.take(nameToken, length, strings.ReplaceAll(rest[:length], `\`, ""))
}

func (l *lexer) raw() token {
	rest := l.rest()
	end := strings.IndexByte(rest[2:], rest[1])
	if end < 0 {
		l.fail(l.offset, l.offset+2, "the string is never closed")
	}
	return l.take(rawStringToken, end+3, rest[2:2+end])
}

var stringEscapes = map[byte]byte{
	'"': '"', '\'': '\'', '\\': '\\', '{': '{', '=': '=',
	'n': '\n', 'r': '\r', 't': '\t', 'b': '\b', 'f': '\f', 'l': '<', 'g': '>', 'a': '&',
}

func (l *lexer) quoted() token {
	rest := l.rest()
	var text []byte
	for i := 1; i < len(rest); {
		c := rest[i]
		switch {
		case c == rest[0]:
			return l.take(stringToken, i+1, string(text))
		case c != '\\' || i+1 == len(rest):
			text = append(text, c)
			i++
		case stringEscapes[rest[i+1]] != 0:
			text = append(text, stringEscapes[rest[i+1]])
			i += 2
		default:
			c, length := codePointEscape(rest[i:])
			if length == 0 {
				_, size := utf8.DecodeRuneInString(rest[i+1:])
				l.fail(l.offset+i, l.offset+i+1+size, `unknown escape in a string: write \\ for a backslash`)
			}
			text = utf8.AppendRune(text, c)
			i += length
		}
	}
	l.fail(l.offset, l.offset+1, "the string is never closed")
	return token{}
}

// codePointEscape decodes \x with one to four hex digits, or a surrogate pair of two such.
func codePointEscape(s string) (c rune, length int) {
	c, length = unitEscape(s)
	low, n := unitEscape(s[length:])
	if utf16.DecodeRune(c, low) != unicode.ReplacementChar {
		return utf16.DecodeRune(c, low), length + n
	}
	return c, length
}

// unitEscape decodes one \x escape. The length is 0 if s does not start with one.
func unitEscape(s string) (unit rune, length int) {
	hex, ok := strings.CutPrefix(s[:min(len(s), len(`\xFFFF`))], `\x`)
	hex = hex[:prefixLength(hex, func(c rune) bool { return strings.ContainsRune("0123456789abcdefABCDEF", c) })]
	n, err := strconv.ParseUint(hex, 16, 16)
	if !ok || err != nil {
		return 0, 0
	}
	return rune(n), 2 + len(hex)
}

func prefixLength(s string, matches func(rune) bool) int {
	return len(s) - len(strings.TrimLeftFunc(s, matches))
}

func isSpace(c rune) bool { return c == ' ' || c == '\t' || c == '\n' || c == '\r' }
func isDigit(c rune) bool { return '0' <= c && c <= '9' }

func isNamePart(c rune) bool {
	return c == '_' || c == '$' || c == '@' || unicode.In(c, unicode.Letter, unicode.Digit, unicode.Mark)
}

func isNameEscape(s string) bool {
	return len(s) >= 2 && s[0] == '\\' && strings.Contains("-.:#", s[1:2])
}
