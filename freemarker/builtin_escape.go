package freemarker

import (
	"cmp"
	"fmt"
	"strings"
	"unicode/utf8"

	"golang.org/x/text/encoding/htmlindex"
	"golang.org/x/text/encoding/ianaindex"

	"github.com/mailpool/mailpool/freemarker/internal/markup"
)

var escapeBuiltins = map[string]builtin{
	"html":     legacyEscape(markup.HTML),
	"web_safe": legacyEscape(markup.HTML),
	"xhtml":    legacyEscape(markup.XHTML),
	"xml":      legacyEscape(markup.XML),
	"rtf":      plain(func(c *call) value { return c.escape(c.text(), markup.RTF) }),

	"esc": plain(func(c *call) value { return c.toMarkup(c.target, c.format, c.targetAt) }),
	"no_esc": plain(func(c *call) value {
		if m, ok := c.target.(markupText); ok {
			return c.convert(m, c.format, c.targetAt)
		}
		return markupText{format: c.format.Standard(), text: c.text()}
	}),
	"markup_string": plain(func(c *call) value {
		if s, ok := c.target.(escaped); ok {
			return string(s)
		}
		return to[markupText](c.run, c.target, c.targetAt, "markup").text
	}),

	"url":         taking(0, 1, escapeURL),
	"url_path":    taking(0, 1, escapeURL),
	"j_string":    rewriting(javaString),
	"js_string":   rewriting(func(s string) string { return scriptString(s, false) }),
	"json_string": rewriting(func(s string) string { return scriptString(s, true) }),
}

// legacyEscape makes ?html and its like, which under Config.EscapeHTML leave alone what is escaped already.
func legacyEscape(format markup.Format) builtin {
	return plain(func(c *call) value {
		switch {
		case c.format != markup.LegacyHTML:
			return c.escape(c.text(), format)
		case is[escaped](c.target) || is[markupText](c.target):
			return escaped(c.toMarkup(c.target, markup.HTML, c.targetAt).text)
		}
		return escaped(c.escape(c.text(), format))
	})
}

func escapeURL(c *call) value {
	text, charset := c.scannedText(), cmp.Or(c.urlCharset, c.outputEncoding)
	if s, ok := c.target.(escaped); ok {
		text = s.unescape()
	}
	if c.has(0) {
		charset = c.stringArg(0)
	}
	encode := c.encoder(charset)
	safe := pick(c.name == "url_path", "/_-.!~*'()", "_-.!~*'()")
	isSafe := func(c rune) bool {
		return 'a' <= c && c <= 'z' || 'A' <= c && c <= 'Z' || '0' <= c && c <= '9' || strings.ContainsRune(safe, c)
	}
	var out []byte
	for text != "" {
		rest := strings.TrimLeftFunc(text, isSafe)
		out = append(out, text[:len(text)-len(rest)]...)
		text = strings.TrimLeftFunc(rest, func(c rune) bool { return !isSafe(c) })
		unsafe := rest[:len(rest)-len(text)]
		c.fits(len(out) + 3*len(unsafe))
		c.spend(len(unsafe))
		for _, b := range []byte(encode(unsafe)) {
			const hex = "0123456789ABCDEF"
			out = append(out, '%', hex[b>>4], hex[b&15])
		}
	}
	if c.engine.config.Enclose != nil && len(out) > 0 {
		return authored{string(out), strings.Repeat(encodedByte, len(out))}
	}
	return string(out)
}

// encoder returns a function from text to its bytes in a charset, with "?" for what that lacks.
func (c *call) encoder(name string) func(string) string {
	if strings.EqualFold(name, "UTF-8") {
		return func(text string) string { return text }
	}
	// The web's names come second, as for them ISO-8859-1 and ASCII mean Windows-1252.
	charset, _ := ianaindex.IANA.Encoding(name)
	if charset == nil {
		charset, _ = htmlindex.Get(name)
	}
	if charset == nil {
		c.fail(c.at, "%.40q is not a known charset", name)
	}
	encoder := charset.NewEncoder()
	known := func(char rune) rune {
		_, err := encoder.String(string(char))
		return pick(err == nil, char, '?')
	}
	return func(text string) string {
		if text == "" {
			return "" // and no byte order mark
		}
		c.spend(4 * len(text))
		bytes, err := encoder.String(strings.Map(known, text))
		c.check(c.at, err)
		return bytes
	}
}

var shortEscapes = map[rune]string{'"': `\"`, '\\': `\\`, '\b': `\b`, '\f': `\f`, '\n': `\n`, '\r': `\r`, '\t': `\t`}

func javaString(s string) string {
	var out []byte
	for _, c := range s {
		switch {
		case shortEscapes[c] != "":
			out = append(out, shortEscapes[c]...)
		case c < ' ':
			out = fmt.Appendf(out, `\u%04x`, c)
		default:
			out = utf8.AppendRune(out, c)
		}
	}
	return string(out)
}

// scriptString escapes for a JavaScript or JSON string, and also what could end the <script>,
// comment or CDATA section around it, whatever comes before or after.
func scriptString(s string, isJSON bool) string {
	var out []byte
	for i, c := range s {
		before := s[:i]
		endsSection := c == '>' && (strings.HasSuffix(before, "]]") || strings.HasSuffix(before, "--") ||
			before == "" || before == "]" || before == "-")
		startsSection := c == '<' && (i+1 == len(s) || s[i+1] == '!' || s[i+1] == '?')
		isControl := c < ' ' || 0x7f <= c && c <= 0x9f || c == '\u2028' || c == '\u2029'
		switch {
		case shortEscapes[c] != "":
			out = append(out, shortEscapes[c]...)
		case c == '/' && (before == "" || strings.HasSuffix(before, "<")), !isJSON && (c == '\'' || endsSection):
			out = append(out, '\\', byte(c))
		case !endsSection && !startsSection && !isControl:
			out = utf8.AppendRune(out, c)
		case isJSON || c > 0xff:
			out = fmt.Appendf(out, `\u%04X`, c)
		default:
			out = fmt.Appendf(out, `\x%02X`, c)
		}
	}
	return string(out)
}
