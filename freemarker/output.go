package freemarker

import (
	"strings"

	"github.com/mailpool/mailpool/freemarker/internal/javatext"
	"github.com/mailpool/mailpool/freemarker/internal/markup"
	"github.com/mailpool/mailpool/freemarker/internal/numfmt"
	"github.com/mailpool/mailpool/freemarker/internal/syntax"
	"github.com/mailpool/mailpool/internal/template/values"
)

func (r *run) write(text string) {
	r.fits(len(r.out) + len(text))
	r.spend(len(text) / bytesPerStep)
	r.out = append(r.out, text...)
}

func (r *run) writeEscaped(text string, format markup.Format) {
	if r.engine.config.Enclose != nil {
		r.write(r.escape(text, format))
		return
	}
	mark := len(r.out)
	r.fits(mark + len(text))
	r.out = format.Append(r.out, text)
	r.fits(len(r.out))
	r.spend((len(r.out) - mark) / bytesPerStep)
}

// capture runs nodes and takes their output back.
func (r *run) capture(nodes []syntax.Node) (string, flow) { return r.captureAs(nodes, r.escapesLater) }

func (r *run) captureAs(nodes []syntax.Node, escapesLater bool) (string, flow) {
	defer func(outer bool) { r.escapesLater = outer }(r.escapesLater)
	r.escapesLater = escapesLater
	mark := len(r.out)
	f := r.execAll(nodes)
	text := string(r.out[mark:])
	r.out = r.out[:mark]
	r.reserve(len(text))
	return text, f
}

func (r *run) interpolate(n *syntax.Interpolation) {
	switch v := r.need(n.Value).(type) {
	case markupText:
		if n.Format == markup.Undefined {
			r.write(v.text)
		} else {
			r.write(r.convert(v, n.Format, n.Value).text)
		}
	case escaped:
		if n.AutoEscape && n.Format.Standard() != markup.HTML {
			r.writeEscaped(v.unescape(), n.Format)
		} else {
			r.write(string(v))
		}
	default:
		if r.escapesLater && n.Format == markup.LegacyHTML {
			r.write(r.toText(v, n.Value))
		} else if n.AutoEscape && n.Format == markup.LegacyHTML && is[authored](v) {
			r.write(r.html(operand{v, n.Value}))
		} else if text := r.toText(v, n.Value); n.AutoEscape {
			r.writeEscaped(text, n.Format)
		} else {
			r.write(text)
		}
	}
}

// toText returns a string, or a number, date or boolean in the current format.
func (r *run) toText(v value, at syntax.Place) string {
	if isString(v) {
		return r.toString(v, at)
	}
	switch v := v.(type) {
	case number:
		if r.numbers == nil {
			r.numbers = r.numberFormatter(r.numberFormat, at)
		}
		return r.formatNumber(v, r.numbers)
	case date:
		return r.formatDate(v, r.dateFormats[v.kind], at)
	case goStruct:
		if inner, ok := values.Nullable(v.Value); ok {
			return r.toText(r.wrap(inner, at), at)
		}
	}
	b, ok := asBool(v)
	switch {
	case !ok:
		r.mismatch(at, "a string, a number or a date", v)
	case r.isClassic:
		return pick(b, "true", "")
	case r.booleans == nil:
		r.fail(at, `a boolean needs a format: add ?c or ?string("yes", "no"), or set boolean_format`)
	}
	return r.toString(pick(b, r.booleans[0], r.booleans[1]), at)
}

func pick[T any](condition bool, ifTrue, ifFalse T) T {
	if condition {
		return ifTrue
	}
	return ifFalse
}

func (r *run) formatNumber(n number, f *numfmt.Format) string {
	text := f.Format(n)
	r.spend(2 + n.Cost() + len(text)/4)
	if r.locale.CurrencySymbol == "¤" && r.node != nil && strings.Contains(text, "¤") {
		r.warn(r.node, localeGap{r.locale.Name, noCurrency})
	}
	return text
}

func (r *run) formatDate(d date, format string, at syntax.Place) string {
	text := r.dateFormatter(format, d.kind, at).Format(d.instant.In(r.zone))
	if r.locale.Borrowed && dependsOnLocale(format, text) {
		r.warn(at, localeGap{r.locale.Name, noDates})
	}
	return text
}

// toMarkup escapes a value for a format, unless it is markup already.
func (r *run) toMarkup(v value, format markup.Format, at syntax.Place) markupText {
	switch v := v.(type) {
	case markupText:
		return r.convert(v, format, at)
	case escaped:
		if format.Standard() == markup.HTML {
			return markupText{format: markup.HTML, text: string(v)}
		}
		return r.toMarkup(v.unescape(), format, at)
	}
	text := r.toText(v, at)
	return markupText{format.Standard(), r.escape(text, format), &text}
}

func (r *run) escape(text string, format markup.Format) string {
	r.fits(len(text))
	text = r.enclose(format.Escape(text), false)
	r.reserve(len(text))
	return text
}

func (r *run) convert(m markupText, format markup.Format, at syntax.Place) markupText {
	if m.format == format.Standard() {
		return m
	}
	if m.unescaped == nil {
		r.fail(at, "this is %s markup, which cannot be converted to %s", m.format, format)
	}
	return r.toMarkup(*m.unescaped, format, at)
}

func (r *run) execCompress(body []syntax.Node, singleLine bool) flow {
	text, f := r.capture(body)
	r.spend(len(text) / 4)
	for text = strings.TrimFunc(text, javatext.IsWhitespace); ; {
		end := strings.IndexFunc(text, javatext.IsWhitespace)
		if end < 0 {
			r.write(text)
			return f
		}
		rest := strings.TrimLeftFunc(text[end:], javatext.IsWhitespace)
		r.write(text[:end])
		r.write(pick(singleLine, " ", collapse(text[end:len(text)-len(rest)])))
		text = rest
	}
}

// collapse returns the first line break in a run of white space, or else one space.
func collapse(space string) string {
	switch i := strings.IndexAny(space, "\r\n"); {
	case i < 0:
		return " "
	case strings.HasPrefix(space[i:], "\r\n"):
		return "\r\n"
	default:
		return space[i : i+1]
	}
}
