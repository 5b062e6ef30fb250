package freemarker

import (
	"strings"

	"github.com/mailpool/mailpool/freemarker/internal/markup"
)

// Config.EscapeHTML escapes data in files that were written with no automatic escaping in mind. It must not escape
// text a second time, nor escape the author's own markup. The two kinds of string in this file tell those from data.

// escaped is HTML that must not be escaped again: the result of ?html, or captured output. In Java it would be
// a string, so templates can use it as one, which they cannot do with a markupText.
type escaped string

var unescaper = strings.NewReplacer("&lt;", "<", "&gt;", ">", "&amp;", "&", "&quot;", `"`, "&#39;", "'", "&apos;", "'")

func (e escaped) unescape() string { return unescaper.Replace(string(e)) }

// authored is a string that mixes the author's own markup with data, as name!"&nbsp;" or "<b>" + name may.
// Every operation treats it as plain text. When it is printed, only the bytes that came from data are escaped.
type authored struct {
	text string
	mask string // one of the constants below for each byte of text; "" if all of it is data
}

// The origins of a byte, as a mask records them.
const (
	ownByte     = "o" // written by the template's author
	foreignByte = "f" // taken from data
	// encodedByte is data that ?url has encoded. Config.Enclose is told to trust it, so that it is not encoded again.
	encodedByte = "e"
)

// authorText returns text that is all the author's, so that none of it is escaped.
func authorText(text string) authored { return authored{text, strings.Repeat(ownByte, len(text))} }

func (a authored) slice(from, to int) authored {
	if a.mask == "" {
		return authored{text: a.text[from:to]}
	}
	return authored{a.text[from:to], a.mask[from:to]}
}

func (a authored) from(offset int) authored { return a.slice(offset, len(a.text)) }

// authoredHTML returns the text as HTML, in which the data is escaped and the author's markup is left alone.
func (r *run) authoredHTML(mixed authored) string {
	out := make([]byte, 0, len(mixed.text))
	appendForeign := func(text string) {
		if text != "" {
			out = append(out, r.enclose(markup.HTML.Escape(text), false)...)
		}
	}
	for mixed.mask != "" {
		kind := mixed.mask[:1]
		end := len(mixed.mask) - len(strings.TrimLeft(mixed.mask, kind))
		switch kind {
		case ownByte:
			out = append(out, mixed.text[:end]...)
		case encodedByte:
			out = append(out, r.enclose(markup.HTML.Escape(mixed.text[:end]), true)...)
		default:
			appendForeign(mixed.text[:end])
		}
		mixed = mixed.from(end)
	}
	appendForeign(mixed.text)
	return string(out)
}

// textBuilder builds a string of pieces, and remembers which bytes are the author's.
type textBuilder struct {
	*run
	isHTML     bool // an operand is escaped, so the others are escaped as they come
	text, mask strings.Builder
}

// piece converts an operand to the form in which add takes it.
func (b *textBuilder) piece(part operand) authored {
	if b.isHTML {
		return authored{text: b.html(part)}
	}
	text := b.toText(part.value, part.at)
	if a, ok := part.value.(authored); ok {
		return a
	}
	return authored{text: text}
}

func (b *textBuilder) add(piece authored) {
	b.checkSize(b.text.Len() + len(piece.text))
	b.spend((len(piece.text) + len(piece.mask)) / bytesPerStep)
	if piece.mask != "" {
		b.padMask()
		b.mask.WriteString(piece.mask)
	}
	b.text.WriteString(piece.text)
}

// padMask marks as data all the text that the mask does not cover yet.
func (b *textBuilder) padMask() {
	b.mask.WriteString(strings.Repeat(foreignByte, b.text.Len()-b.mask.Len()))
}

func (b *textBuilder) value() value {
	switch {
	case b.isHTML:
		return escaped(b.text.String())
	case b.mask.Len() == 0:
		return b.text.String()
	}
	b.padMask()
	return authored{b.text.String(), b.mask.String()}
}

// html returns an operand as HTML, ready to be joined to text that is escaped already.
func (r *run) html(part operand) string {
	if a, ok := part.value.(authored); ok && !r.engine.config.NoEscape {
		html := r.authoredHTML(a)
		r.reserve(len(html))
		r.spend(len(a.text) / 8)
		return html
	}
	return r.operandAsMarkup(part, markup.HTML).text
}

// operandAsMarkup converts a value that is being joined to markup. That counts as automatic escaping, so
// Config.NoEscape turns it off.
func (r *run) operandAsMarkup(part operand, format markup.Format) markupText {
	if r.engine.config.NoEscape && !is[markupText](part.value) {
		return markupText{format: format, text: r.toText(part.value, part.at)}
	}
	return r.toMarkup(part.value, format, part.at)
}
