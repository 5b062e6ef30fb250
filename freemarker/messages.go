package freemarker

import (
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"unicode/utf16"

	"github.com/magiconair/properties"

	"github.com/mailpool/mailpool/freemarker/internal/datefmt"
	"github.com/mailpool/mailpool/freemarker/internal/locale"
	"github.com/mailpool/mailpool/freemarker/internal/msgfmt"
	"github.com/mailpool/mailpool/freemarker/internal/syntax"
)

func (e *Engine) errNoMessage() error {
	return fmt.Errorf("%w: no %s_*.properties file for the locale has this key", errMissing, e.config.Messages)
}

func isMessageCall(expr syntax.Expr) bool {
	if c, ok := expr.(*syntax.Call); ok {
		callee, ok := c.Callee.(*syntax.Variable)
		return ok && callee.Name == "msg"
	}
	return false
}

// surrogatePair is how native2ascii writes an emoji, which the properties library would read as two bad characters.
var surrogatePair = regexp.MustCompile(`\\\\|\\u[dD][89abAB][[:xdigit:]]{2}\\u[dD][c-fC-F][[:xdigit:]]{2}`)

func joinSurrogates(pair string) string {
	if pair == `\\` {
		return pair
	}
	high, _ := strconv.ParseUint(pair[2:6], 16, 16)
	low, _ := strconv.ParseUint(pair[8:], 16, 16)
	return string(utf16.DecodeRune(rune(high), rune(low)))
}

// badLine captures the line number and the cause in an error of the properties library.
var badLine = regexp.MustCompile(`^properties: Line (\d+): (.*)`)

// faultIn places an error at the line of a bundle that gives a key its message.
func (p *parsedFile) faultIn(key string, err error) error {
	lines := regexp.MustCompile(`(?m)^[ \t]*`+regexp.QuoteMeta(key)+`[=:\s]`).FindAllStringIndex(p.source, -1)
	if lines == nil {
		return &Error{File: p.name, Err: err}
	}
	return &Error{
		File:   p.name,
		Line:   1 + strings.Count(p.source[:lines[len(lines)-1][0]], "\n"),
		Column: 1,
		Expr:   key,
		Err:    err,
	}
}

func parseBundle(name, source string) (map[string]string, error) {
	source = strings.ReplaceAll(strings.TrimPrefix(source, byteOrderMark), "\r\n", "\n")
	loader := properties.Loader{Encoding: properties.UTF8, DisableExpansion: true}
	bundle, err := loader.LoadBytes([]byte(surrogatePair.ReplaceAllStringFunc(source, joinSurrogates) + "\n"))
	if err != nil {
		fault := &Error{File: name, Err: err}
		m := badLine.FindStringSubmatch(err.Error())
		if m != nil {
			fault.Line, _ = strconv.Atoi(m[1])
			fault.Column = 1
			fault.Err = errors.New(m[2])
		}
		return nil, fault
	}
	return bundle.Map(), nil
}

// findMessage returns the bundle that has a key, or nil. It searches as Java's ResourceBundle does: in the locale's
// files, and then in the base file. The default locale's files come before the base file if the locale has no file
// of its own, and otherwise after it.
func (e *Engine) findMessage(key string, wanted locale.Locale) (*parsedFile, error) {
	mayUseBaseFile := e.config.Lenient
	for _, loc := range []locale.Locale{wanted, e.defaults.locale} {
		for _, suffix := range e.suffixes(loc) {
			if suffix == "" && !mayUseBaseFile {
				break
			}
			file, ok := e.read(e.config.Messages+suffix+".properties", bundleFile)
			if !ok {
				continue
			}
			if _, found := file.messages[key]; found {
				return file, nil
			}
			if file.err != nil {
				return nil, file.err
			}
			mayUseBaseFile = true
		}
		mayUseBaseFile = true
	}
	return nil, nil
}

// message is msg(key, args…). The result is HTML, with the arguments escaped, if asHTML is set or an argument
// is markup. It is nil if no bundle has the key.
func (c *call) message(asHTML bool) value {
	c.checkArgCount(1, unlimited)
	c.spend(60)
	key := c.textArg(0)
	bundle, err := c.engine.findMessage(key, c.locale)
	c.check(c.at, err)
	if bundle == nil {
		return nil
	}
	m := messageWriter{call: c, bundle: bundle, key: key, values: c.evalAll(c.args[1:]), out: &textBuilder{run: c.run}}
	isMarkup := func(v value) bool { return is[escaped](v) || is[markupText](v) }
	m.out.isHTML = asHTML || slices.ContainsFunc(m.values, isMarkup)
	m.write(bundle.messages[key], msgfmt.Parse)
	return m.out.value()
}

var (
	// elision matches an apostrophe between a letter and an argument, as in the French l'{0}.
	elision    = regexp.MustCompile(`\pL'\{\d`)
	errElision = errors.New("in this message, an apostrophe before { quotes it, so the argument is not printed: " +
		"write two, as in l''{0}")
)

// messageWriter formats one message with its arguments.
type messageWriter struct {
	*call
	bundle *parsedFile
	key    string
	values []value
	out    *textBuilder
	count  number // what # stands for, within a plural
}

func (m messageWriter) write(pattern string, parse func(string, bool) ([]msgfmt.Part, error)) {
	m.spend(len(pattern) / 4)
	parts, err := parse(pattern, m.engine.config.Lenient)
	lenient := m.engine.config.Lenient
	switch {
	case err != nil && lenient && len(m.values) == 0: // Spring does not read such a message as a pattern
		parts = []msgfmt.Part{{Text: pattern}}
	case err != nil:
		m.check(m.at, m.bundle.faultIn(m.key, fmt.Errorf("the message is malformed: %w", err)))
	case lenient && strings.Contains(pattern, "'{") && elision.MatchString(pattern):
		m.warn(m.at, errElision)
	}
	for _, part := range parts {
		switch {
		case part.IsArgument:
			m.writeArgument(part)
		case part.IsCount:
			m.writeText(m.formatNumber(m.count, m.numberFormatter("number", m.at)))
		default:
			m.writeText(part.Text)
		}
	}
}

// writeText writes words of the message itself. Like a template's text, they are the author's and are not escaped.
func (m messageWriter) writeText(text string) {
	if m.engine.config.EscapeHTML {
		m.out.add(authorText(text))
	} else {
		m.out.add(authored{text: text})
	}
}

func (m messageWriter) writeArgument(part msgfmt.Part) {
	if part.Index >= len(m.values) {
		m.writeText("{" + strconv.Itoa(part.Index) + "}")
		return
	}
	val := m.values[part.Index]
	at := m.args[1+part.Index]
	if val == nil {
		m.check(at, errMissing)
	}
	if part.Plural != nil {
		m.writePlural(part.Plural, m.toDecimal(val, at))
		return
	}
	if part.Type != "choice" {
		m.out.add(m.out.piece(operand{m.styled(val, part, at), at}))
		return
	}
	chosen, err := msgfmt.Choose(part.Style, m.toNumber(val, at).Float64(), m.engine.config.Lenient)
	m.check(m.at, err)
	if !strings.Contains(chosen, "{") {
		m.writeText(chosen)
		return
	}
	m.descend()
	m.write(chosen, msgfmt.Parse)
	m.depth--
}

func (m messageWriter) writePlural(cases *msgfmt.Plural, n number) {
	chosen, count, err := cases.Choose(n, m.locale.Name)
	m.check(m.at, err)
	m.count = count
	m.descend()
	m.write(chosen, msgfmt.ParseCase)
	m.depth--
}

var messageNumberStyles = map[string]string{
	"":         "number",
	"integer":  "#,##0",
	"currency": "currency",
	"percent":  "percent",
}

// styled formats a number, date or boolean as MessageFormat does, whatever the template's settings.
func (m messageWriter) styled(val value, part msgfmt.Part, at syntax.Place) value {
	keyword := strings.ToLower(strings.TrimSpace(part.Style))
	switch {
	case part.Type == "number", part.Type == "" && is[number](val):
		format, ok := messageNumberStyles[keyword]
		return m.formatNumber(m.toNumber(val, at), m.numberFormatter(pick(ok, format, part.Style), m.at))
	case part.Type == "" && is[date](val):
		return m.formatDate(date{val.(date).instant, datefmt.DateTime}, "short", m.at)
	case part.Type == "" && is[bool](val):
		return fmt.Sprint(val)
	case part.Type == "":
		return val
	}
	val = m.dateFromText(val)
	if n, ok := val.(number); ok {
		val = dateOfMillis(n, datefmt.DateTime)
	}
	d := date{mustBe[date](m.run, val, at, "a date").instant, pick(part.Type == "date", datefmt.Date, datefmt.Time)}
	isKeyword := slices.Contains([]string{"", "short", "medium", "long", "full"}, keyword)
	return m.formatDate(d, pick(isKeyword, keyword, part.Style), m.at)
}
