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
	r.checkSize(len(r.out) + len(text))
	r.spend(len(text) / bytesPerStep)
	r.out = append(r.out, text...)
}

func (r *run) writeEscaped(text string, format markup.Format) {
	if r.engine.config.Enclose != nil {
		r.write(r.escape(text, format))
		return
	}
	mark := len(r.out)
	r.checkSize(mark + len(text))
	r.out = format.Append(r.out, text)
	r.checkSize(len(r.out))
	r.spend((len(r.out) - mark) / bytesPerStep)
}

// capture runs nodes, and returns their output instead of printing it.
func (r *run) capture(nodes []syntax.Node) (string, flow) { return r.captureAs(nodes, r.escapesLater) }

// captureAs is capture with r.escapesLater set as given while the nodes run.
func (r *run) captureAs(nodes []syntax.Node, escapesLater bool) (string, flow) {
	defer func(outer bool) { r.escapesLater = outer }(r.escapesLater)
	r.escapesLater = escapesLater
	mark := len(r.out)
	outcome := r.execAll(nodes)
	text := string(r.out[mark:])
	r.out = r.out[:mark]
	r.reserve(len(text))
	return text, outcome
}

func (r *run) interpolate(node *syntax.Interpolation) {
	switch val := r.evalRequired(node.Value).(type) {
	case markupText:
		if node.Format == markup.Undefined {
			r.write(val.text)
		} else {
			r.write(r.convert(val, node.Format, node.Value).text)
		}
	case escaped:
		if node.AutoEscape && node.Format.Standard() != markup.HTML {
			r.writeEscaped(val.unescape(), node.Format)
		} else {
			r.write(string(val))
		}
	default:
		switch {
		case r.escapesLater && node.Format == markup.LegacyHTML:
			r.write(r.toText(val, node.Value))
		case node.AutoEscape && node.Format == markup.LegacyHTML && is[authored](val):
			r.write(r.html(operand{val, node.Value}))
		case node.AutoEscape:
			r.writeEscaped(r.toText(val, node.Value), node.Format)
		default:
			r.write(r.toText(val, node.Value))
		}
	}
}

// toText returns a string, or a number, date or boolean in the current format.
func (r *run) toText(val value, at syntax.Place) string {
	if isString(val) {
		return r.toString(val, at)
	}
	switch val := val.(type) {
	case number:
		if r.numbers == nil {
			r.numbers = r.numberFormatter(r.numberFormat, at)
		}
		return r.formatNumber(val, r.numbers)
	case date:
		return r.formatDate(val, r.dateFormats[val.kind], at)
	case goStruct:
		if inner, ok := values.Nullable(val.Value); ok {
			return r.toText(r.wrap(inner, at), at)
		}
	}
	truth, ok := asBool(val)
	switch {
	case !ok:
		r.failType(at, "a string, a number or a date", val)
	case r.isClassic:
		return pick(truth, "true", "")
	case r.booleans == nil:
		r.fail(at, `a boolean needs a format: add ?c or ?string("yes", "no"), or set boolean_format`)
	}
	return r.toString(pick(truth, r.booleans[0], r.booleans[1]), at)
}

// pick returns ifTrue or ifFalse. Both are evaluated, unlike the branches of an if statement.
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
func (r *run) toMarkup(val value, format markup.Format, at syntax.Place) markupText {
	switch val := val.(type) {
	case markupText:
		return r.convert(val, format, at)
	case escaped:
		if format.Standard() == markup.HTML {
			return markupText{format: markup.HTML, text: string(val)}
		}
		return r.toMarkup(val.unescape(), format, at)
	}
	text := r.toText(val, at)
	return markupText{format.Standard(), r.escape(text, format), &text}
}

func (r *run) escape(text string, format markup.Format) string {
	r.checkSize(len(text))
	text = r.enclose(format.Escape(text), false)
	r.reserve(len(text))
	return text
}

// convert returns markup in another format, and fails if its unescaped text is not known.
func (r *run) convert(source markupText, format markup.Format, at syntax.Place) markupText {
	if source.format == format.Standard() {
		return source
	}
	if source.unescaped == nil {
		r.fail(at, "this is %s markup, which cannot be converted to %s", source.format, format)
	}
	return r.toMarkup(*source.unescaped, format, at)
}

func (r *run) execCompress(body []syntax.Node, singleLine bool) flow {
	text, outcome := r.capture(body)
	r.spend(len(text) / 4)
	text = strings.TrimFunc(text, javatext.IsWhitespace)
	for {
		end := strings.IndexFunc(text, javatext.IsWhitespace)
		if end < 0 {
			r.write(text)
			return outcome
		}
		rest := strings.TrimLeftFunc(text[end:], javatext.IsWhitespace)
		r.write(text[:end])
		r.write(pick(singleLine, " ", collapse(text[end:len(text)-len(rest)])))
		text = rest
	}
}

// collapse returns the first line break in a run of white space, or else one space.
func collapse(space string) string {
	i := strings.IndexAny(space, "\r\n")
	switch {
	case i < 0:
		return " "
	case strings.HasPrefix(space[i:], "\r\n"):
		return "\r\n"
	default:
		return space[i : i+1]
	}
}
