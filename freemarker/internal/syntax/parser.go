package syntax

import (
	"errors"
	"fmt"
	"slices"
	"strings"
	"unicode"

	"github.com/mailpool/mailpool/freemarker/internal/markup"
)

const (
	// maxNesting bounds the height of the tree, and so the stack of whatever walks it.
	maxNesting = 1000
	// maxTokens bounds the size of the tree, which <#escape> can make far larger than the source.
	maxTokens = 2_000_000
)

// ErrTooComplex is the cause of the Error for a template that is too deep or too large.
var ErrTooComplex = errors.New("the template is too deeply nested or too large")

// Error is a fault in the source.
type Error struct {
	File *File
	Span Span
	Err  error
}

func (e *Error) Error() string { return e.Err.Error() }

// NameKind is a kind of name that the language defines.
type NameKind uint8

// The kinds of name whose meaning is left to the evaluator.
const (
	BuiltinName NameKind = iota
	LoopBuiltinName
	SpecialName
	SettingName
)

// Options are what Parse must be told.
type Options struct {
	// Format is the output format, unless the file's header sets another.
	Format markup.Format
	// NoEscape leaves every interpolation unescaped, whatever the format.
	NoEscape bool
	// Square says that tags are written [#…]. The bracket of the file's own header overrules it.
	Square bool
	// Check returns an error unless a name, in snake case, is of the given kind.
	Check func(kind NameKind, name string) error
}

// Parse parses a template. Its error is always an *Error.
func Parse(name, source string, options Options) (file *File, err error) {
	p := &parser{
		file:            &File{Name: name, Source: source, lineStarts: findLineStarts(source)},
		check:           options.Check,
		noEscape:        options.NoEscape,
		lexer:           lexer{source: source, square: options.Square},
		context:         context{format: options.Format, autoEscape: true},
		stripWhitespace: true,
		macroLocals:     map[string]bool{},
		trimLines:       map[int]bool{},
	}
	defer func() {
		switch fault := recover().(type) {
		case nil:
		case *Error:
			err = fault
		case lexError:
			err = &Error{p.file, p.locate(fault.Span), errors.New(fault.message)}
		default:
			panic(fault)
		}
	}()
	p.header()
	p.file.Format = p.format
	root := &Block{}
	root.Body = p.body()
	if p.token.kind != endOfFile {
		p.fail(p.token, "no open directive matches this tag")
	}
	stripWhitespace(root, p.stripWhitespace, p.trimLines)
	p.file.Body = root.Body
	return p.file, nil
}

// parser is a recursive descent parser, which reports a fault by panicking with it.
type parser struct {
	file     *File
	check    func(NameKind, string) error
	noEscape bool

	lexer   lexer
	token   token // the next token, not yet consumed
	lastEnd int   // where the last consumed token ends
	literal *Span // the string literal whose inside the lexer is reading, or nil
	tokens  int   // how many have been read, for maxTokens
	nesting int   // the depth in the tree, for maxNesting

	context
	locals          []local         // innermost last
	macroLocals     map[string]bool // the parameters and <#local>s of the open macro
	naming          naming
	stripWhitespace bool
	stripText       bool
	trimLines       map[int]bool // the lines that hold <#t>, <#lt>, <#rt> or <#nt>
}

// context is what the enclosing directives mean for their body. Each directive restores it at its end.
type context struct {
	format     markup.Format
	autoEscape bool // wanted, although the format may have nothing to escape
	escapes    []escape
	macro      *Macro
	openList   *openList

	canBreak, canContinue  bool
	inAttempt, inNamedArgs bool
	placeholder            Binding // of the <#escape> being applied
}

func (c *context) isAutoEscaping() bool { return c.autoEscape && c.format.IsMarkup() }

// local is a name that does not refer to the data model where it is in scope.
type local struct {
	name   string
	isLoop bool
}

func (p *parser) fail(at Place, format string, args ...any) {
	panic(&Error{p.file, at.Where(), fmt.Errorf(format, args...)})
}

// locate maps a span of the lexer's source to one of the file. Escapes within a string
// literal can make it fall a little short.
func (p *parser) locate(s Span) Span {
	if p.literal == nil {
		return s
	}
	return Span{min(p.literal.Start+1+s.Start, p.literal.End), min(p.literal.Start+1+s.End, p.literal.End)}
}

// advance consumes the current token and reads the next as code.
func (p *parser) advance() token { return p.shift(p.lexer.code()) }

// advanceToContent consumes the current token, which ends a tag, and reads what follows it.
func (p *parser) advanceToContent() token { return p.shift(p.lexer.content()) }

func (p *parser) shift(next token) token {
	consumed := p.token
	p.tokens++
	if p.tokens > maxTokens {
		p.fail(consumed, "%w", ErrTooComplex)
	}
	next.Span = p.locate(next.Span)
	p.token = next
	p.lastEnd = consumed.End
	return consumed
}

// peek returns the nth token after the current one.
func (p *parser) peek(n int) token {
	ahead := p.lexer
	t := p.token
	for ; n > 0 && t.kind != tagClose && t.kind != emptyTagClose && !t.is("}"); n-- {
		t = ahead.code()
	}
	return t
}

func (t token) is(symbol string) bool { return t.kind == symbolToken && t.text == symbol }

func (p *parser) accept(symbol string) bool {
	if !p.token.is(symbol) {
		return false
	}
	p.advance()
	return true
}

func (p *parser) expect(symbol string) {
	if !p.accept(symbol) {
		p.expected(`"` + symbol + `"`)
	}
}

func (p *parser) expected(what string) {
	if p.token.kind == endOfFile {
		p.fail(p.token, "expected %s before the end of the text", what)
	}
	p.fail(p.token, "expected %s here", what)
}

func (p *parser) name() string {
	if p.token.kind != nameToken {
		p.expected("a name")
	}
	return p.advance().text
}

// descend counts one more level of the tree. The caller restores p.nesting.
func (p *parser) descend() {
	p.nesting++
	if p.nesting > maxNesting {
		p.fail(p.token, "%w", ErrTooComplex)
	}
}

// naming is the convention for the language's own names, to which a file must keep.
type naming uint8

const (
	eitherNaming naming = iota
	snakeCase
	camelCase
)

// requireNaming fails if the file has already used the other naming convention.
func (p *parser) requireNaming(at Place, convention naming) {
	if p.naming != eitherNaming && p.naming != convention {
		p.fail(at, "a template cannot mix the snake_case and camelCase names of the language")
	}
	p.naming = convention
}

// languageName consumes the name of a built-in, a setting or the like, and returns it in snake case.
func (p *parser) languageName() string {
	at := p.token
	name := p.name()
	if strings.Contains(name, "_") {
		p.requireNaming(at, snakeCase)
		return name
	}
	var snake strings.Builder
	previous := '_'
	for _, char := range name {
		if unicode.IsUpper(char) {
			p.requireNaming(at, camelCase)
			if !unicode.IsUpper(previous) {
				snake.WriteByte('_')
			}
		}
		snake.WriteRune(unicode.ToLower(char))
		previous = char
	}
	return capitalRuns.Replace(snake.String())
}

// capitalRuns separates the words that camel case runs together, as in truncateCM and isoUtcHNZ.
var capitalRuns = strings.NewReplacer("_cm", "_c_m", "_wm", "_w_m", "_hnz", "_h_nz", "_mnz", "_m_nz")

func (p *parser) checkName(at Place, kind NameKind, name string) {
	if err := p.check(kind, name); err != nil {
		p.fail(at, "%w", err)
	}
}

func (p *parser) declare(isLoop bool, names ...string) {
	for _, name := range names {
		if len(p.locals) == maxNesting {
			p.fail(p.token, "%w", ErrTooComplex)
		}
		p.locals = append(p.locals, local{name, isLoop})
	}
}

func (p *parser) findLocal(name string) (local, bool) {
	for _, l := range slices.Backward(p.locals) {
		if l.name == name {
			return l, true
		}
	}
	return local{name: name}, p.macroLocals[name]
}
