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
	"rtf":      noArgs(func(c *call) value { return c.escape(c.text(), markup.RTF) }),

	"esc": noArgs(func(c *call) value { return c.toMarkup(c.target, c.format, c.targetAt) }),
	"no_esc": noArgs(func(c *call) value {
		if m, ok := c.target.(markupText); ok {
			return c.convert(m, c.format, c.targetAt)
		}
		return markupText{format: c.format.Standard(), text: c.text()}
	}),
	"markup_string": noArgs(func(c *call) value {
		if s, ok := c.target.(escaped); ok {
			return string(s)
		}
		return mustBe[markupText](c.run, c.target, c.targetAt, "markup").text
	}),

	"url":         takingArgs(0, 1, escapeURL),
	"url_path":    takingArgs(0, 1, escapeURL),
	"j_string":    textBuiltin(javaString),
	"js_string":   textBuiltin(func(s string) string { return scriptString(s, false) }),
	"json_string": textBuiltin(func(s string) string { return scriptString(s, true) }),
}

// legacyEscape makes ?html and its like, which under Config.EscapeHTML leave alone what is escaped already.
func legacyEscape(format markup.Format) builtin {
	return noArgs(func(c *call) value {
		switch {
		case c.format != markup.LegacyHTML:
			return c.escape(c.text(), format)
		case is[escaped](c.target) || is[markupText](c.target):
			return escaped(c.toMarkup(c.target, markup.HTML, c.targetAt).text)
		}
		return escaped(c.escape(c.text(), format))
	})
}

// escapeURL is ?url and ?url_path.
func escapeURL(c *call) value {
	text := c.scannedText()
	charset := cmp.Or(c.urlCharset, c.outputEncoding)
	if s, ok := c.target.(escaped); ok {
		text = s.unescape()
	}
	if c.hasArg(0) {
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
		c.checkSize(len(out) + 3*len(unsafe))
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

// encoder returns a function that converts text to a charset. A character that the charset lacks becomes "?".
func (c *call) encoder(name string) func(string) string {
	if strings.EqualFold(name, "UTF-8") {
		return func(text string) string { return text }
	}
	// IANA's names are tried before the web's, in which ISO-8859-1 and ASCII mean Windows-1252.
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
			return "" // an encoder might write a byte order mark even for no text
		}
		c.spend(4 * len(text))
		bytes, err := encoder.String(strings.Map(known, text))
		c.check(c.at, err)
		return bytes
	}
}

var shortEscapes = map[rune]string{'"': `\"`, '\\': `\\`, '\b': `\b`, '\f': `\f`, '\n': `\n`, '\r': `\r`, '\t': `\t`}

// javaString escapes text for a string literal in Java.
func javaString(s string) string {
	var out []byte
	for _, char := range s {
		switch {
		case shortEscapes[char] != "":
			out = append(out, shortEscapes[char]...)
		case char < ' ':
			out = fmt.Appendf(out, `\u%04x`, char)
		default:
			out = utf8.AppendRune(out, char)
		}
	}
	return string(out)
}

// scriptString escapes text for a string literal in JavaScript or JSON. It also escapes anything that could end
// the <script>, comment or CDATA section around the literal, even together with the text before or after it.
func scriptString(text string, isJSON bool) string {
	var out []byte
	for i, char := range text {
		before := text[:i]
		endsSection := char == '>' && (strings.HasSuffix(before, "]]") || strings.HasSuffix(before, "--") ||
			before == "" || before == "]" || before == "-")
		startsSection := char == '<' && (i+1 == len(text) || text[i+1] == '!' || text[i+1] == '?')
		isControl := char < ' ' || 0x7f <= char && char <= 0x9f || char == '\u2028' || char == '\u2029'
		startsEndTag := char == '/' && (before == "" || strings.HasSuffix(before, "<"))
		switch {
		case shortEscapes[char] != "":
			out = append(out, shortEscapes[char]...)
		case startsEndTag, !isJSON && (char == '\'' || endsSection):
			out = append(out, '\\', byte(char))
		case !endsSection && !startsSection && !isControl:
			out = utf8.AppendRune(out, char)
		case isJSON || char > 0xff:
			out = fmt.Appendf(out, `\u%04X`, char)
		default:
			out = fmt.Appendf(out, `\x%02X`, char)
		}
	}
	return string(out)
}
