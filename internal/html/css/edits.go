package css

import (
	"slices"
	"strconv"
	"strings"
)

// sheetEdits returns the edits to the style sheets. They remove the rules that have been inlined completely,
// and add the rules that repeat promoted and raised declarations.
func (p *page) sheetEdits(styles []*style, raised []*declaration) (edits []edit) {
	repeats := p.repeatedRules(styles, raised)
	for _, sheet := range p.sheets {
		for _, r := range sheet.rules {
			if !r.stays {
				from := sheet.text.from + len(strings.TrimRight(p.source[sheet.text.from:r.text.from], " \t\r\n"))
				edits = append(edits, edit{span: span{from, r.text.to}})
			}
		}
		added := repeats[sheet]
		if added != nil && added.Len() > 0 {
			edits = append(edits, edit{span{sheet.end, sheet.end}, added.String()})
		}
	}
	return edits
}

// tagEdits appends the edits to the start tags: their style attributes, and the sizes that Outlook needs.
func (p *page) tagEdits(edits []edit) []edit {
	edits = slices.Grow(edits, len(p.tags))
	for _, tag := range p.tags {
		if tag.element == nil || tag.readOnly || p.budget < 0 {
			continue
		}
		style := tag.element.style
		own := p.source[tag.style.from:tag.style.to]
		if style.written == nil || style.written.own != own {
			style.written = style.write(own)
		}
		if style.written.value == "" {
			continue
		}
		p.budget.spend(len(style.written.value))
		if tag.style.to == 0 {
			edits = append(edits, edit{span{tag.end, tag.end}, style.written.attribute})
		} else {
			edits = append(edits, p.setAttribute(tag, "style", tag.style, style.written.value))
		}
		if style.written.width+style.written.height != "" && sized[tag.name] {
			edits = append(edits, p.sizeEdits(tag, style.written.width, style.written.height)...)
		}
	}
	return edits
}

// styleText is the text of a style's attribute. It suits every tag whose own attribute is spelled as own is.
type styleText struct {
	own              string
	value, attribute string // "" if there is nothing to add
	width, height    string
}

// write combines the inlined declarations with a tag's own attribute, which is given as the source spells it.
func (s *style) write(own string) *styleText {
	before, after := join(s.before, ""), s.ending()
	if before+after == "" {
		return &styleText{own: own}
	}
	value := styleValue(own, before, after)
	return &styleText{own, value, " style=" + value, s.winner("width"), s.winner("height")}
}

// ending returns what follows the attribute's own declarations.
func (s *style) ending() string {
	guard := join(s.guarded, " !important")
	if s.mark != "" {
		guard = s.mark + "1"
	}
	return joinTexts(join(s.after, ""), guard)
}

func joinTexts(texts ...string) string {
	return strings.Join(slices.DeleteFunc(texts, func(text string) bool { return text == "" }), ";")
}

// styleValue returns the attribute's value, in quotes, with the author's text as it was written.
func styleValue(own, before, after string) string {
	quote, other := `"`, `'`
	if len(own) >= 2 && strings.ContainsAny(own[:1], `"'`) {
		if own[0] == '\'' {
			quote, other = other, quote
		}
		own = own[1 : len(own)-1]
	} else {
		own = strings.ReplaceAll(own, `"`, "&quot;")
	}
	escape := func(text string) string {
		if !strings.Contains(text, other) { // some clients do not decode references here
			text = strings.ReplaceAll(text, quote, other)
		}
		return strings.ReplaceAll(attributeEscaper.Replace(text), quote, "&#"+strconv.Itoa(int(quote[0]))+";")
	}
	if after != "" && strings.HasSuffix(own, ";") && !strings.Contains(own, "&") {
		own = own[:len(own)-1]
	}
	return quote + joinTexts(escape(before), own, escape(after)) + quote
}

var attributeEscaper = strings.NewReplacer("&", "&amp;", "<", "&lt;", ">", "&gt;")

// setAttribute returns the edit that gives an attribute a value, which must include its quotes. old is the span
// of the present value, or zero if the tag lacks the attribute.
func (p *page) setAttribute(t *tag, name string, old span, value string) edit {
	switch {
	case old.to == 0:
		return edit{span{t.end, t.end}, " " + name + "=" + value}
	case old.from == old.to && !strings.HasSuffix(strings.TrimSpace(p.source[:old.from]), "="):
		return edit{old, "=" + value}
	}
	return edit{old, value}
}

// sized are the elements whose size Outlook takes from attributes alone.
var sized = setOf("table tr td th col img hr")

// sizeEdits copies a width and a height in pixels from the style to the attributes of those names.
func (p *page) sizeEdits(startTag *tag, width, height string) (edits []edit) {
	type dimension struct {
		name, value, across string // across is the value of the other dimension
		old, oldAcross      span
	}
	for _, side := range []dimension{
		{"width", width, height, startTag.width, startTag.height},
		{"height", height, width, startTag.height, startTag.width},
	} {
		// With height:auto, a new width beside the old height would stretch an image.
		stretches := startTag.name == "img" && side.across != "" && pixels(side.across) == "" && side.oldAcross.to != 0
		size := pixels(side.value)
		old, _ := startTag.attribute(side.name)
		if size != "" && size != old && !stretches {
			edits = append(edits, p.setAttribute(startTag, side.name, side.old, `"`+size+`"`))
		}
	}
	return edits
}

// winner returns the value that a property ends up with in the attribute, or "".
func (s *style) winner(name string) (value string) {
	for _, list := range [][]*declaration{s.before, s.ownDeclarations(false), s.after, s.ownDeclarations(true)} {
		for _, d := range list {
			if d.name == name {
				value = d.value
			}
		}
	}
	return value
}

// pixels returns the number in a length, or "" if that is in another unit.
func pixels(value string) string {
	number, inPixels := strings.CutSuffix(strings.ToLower(value), "px")
	if (inPixels || number == "0") && strings.Trim(number, "0123456789.") == "" {
		return number
	}
	return ""
}
