package freemarker

import (
	"strings"

	"github.com/mailpool/mailpool/freemarker/internal/markup"
)

// Config.EscapeHTML escapes data in files that were written with no automatic escaping in mind.
// The two kinds of string here keep it from escaping anything else.

// escaped is HTML that must not be escaped again: the result of ?html, or captured output. The
// template's author knew it as a string, so unlike markupText it still is one.
type escaped string

var unescaper = strings.NewReplacer("&lt;", "<", "&gt;", ">", "&amp;", "&", "&quot;", `"`, "&#39;", "'", "&apos;", "'")

func (e escaped) unescape() string { return unescaper.Replace(string(e)) }

// authored is a string that has the author's own markup in it, as name!"&nbsp;" or "<b>" + name
// may. It is its plain text to every operation, and printing escapes only the bytes from elsewhere.
type authored struct {
	text string
	mask string // one of the constants below for each byte of text; "" if all are foreign
}

const (
	ownByte     = "o"
	foreignByte = "f"
	// encodedByte is data that ?url has encoded. Config.Enclose is told to trust it, so that it is not encoded again.
	encodedByte = "e"
)

// own returns text that is all the author's.
func own(text string) authored { return authored{text, strings.Repeat(ownByte, len(text))} }

func (a authored) slice(from, to int) authored {
	if a.mask == "" {
		return authored{text: a.text[from:to]}
	}
	return authored{a.text[from:to], a.mask[from:to]}
}

func (a authored) from(offset int) authored { return a.slice(offset, len(a.text)) }

func (r *run) authoredHTML(a authored) string {
	out := make([]byte, 0, len(a.text))
	appendForeign := func(text string) {
		if text != "" {
			out = append(out, r.enclose(markup.HTML.Escape(text), false)...)
		}
	}
	for a.mask != "" {
		kind := a.mask[:1]
		end := len(a.mask) - len(strings.TrimLeft(a.mask, kind))
		switch kind {
		case ownByte:
			out = append(out, a.text[:end]...)
		case encodedByte:
			out = append(out, r.enclose(markup.HTML.Escape(a.text[:end]), true)...)
		default:
			appendForeign(a.text[:end])
		}
		a = a.from(end)
	}
	appendForeign(a.text)
	return string(out)
}

// splice builds a string of pieces, and remembers which bytes are the author's.
type splice struct {
	*run
	isHTML     bool // an operand is escaped, so the others are escaped as they come
	text, mask strings.Builder
}

// piece returns o in the form in which it is added.
func (s *splice) piece(o operand) authored {
	if s.isHTML {
		return authored{text: s.html(o)}
	}
	text := s.toText(o.value, o.at)
	if a, ok := o.value.(authored); ok {
		return a
	}
	return authored{text: text}
}

func (s *splice) add(piece authored) {
	s.fits(s.text.Len() + len(piece.text))
	s.spend((len(piece.text) + len(piece.mask)) / bytesPerStep)
	if piece.mask != "" {
		s.padMask()
		s.mask.WriteString(piece.mask)
	}
	s.text.WriteString(piece.text)
}

func (s *splice) padMask() {
	s.mask.WriteString(strings.Repeat(foreignByte, s.text.Len()-s.mask.Len()))
}

func (s *splice) value() value {
	switch {
	case s.isHTML:
		return escaped(s.text.String())
	case s.mask.Len() == 0:
		return s.text.String()
	}
	s.padMask()
	return authored{s.text.String(), s.mask.String()}
}

// html returns what o contributes to escaped text.
func (r *run) html(o operand) string {
	if a, ok := o.value.(authored); ok && !r.engine.config.NoEscape {
		html := r.authoredHTML(a)
		r.reserve(len(html))
		r.spend(len(a.text) / 8)
		return html
	}
	return r.besideMarkup(o, markup.HTML).text
}

// besideMarkup converts a value that is joined to markup, which is automatic escaping as well.
func (r *run) besideMarkup(o operand, format markup.Format) markupText {
	if r.engine.config.NoEscape && !is[markupText](o.value) {
		return markupText{format: format, text: r.toText(o.value, o.at)}
	}
	return r.toMarkup(o.value, format, o.at)
}
