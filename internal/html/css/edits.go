package css

import (
	"slices"
	"strconv"
	"strings"
)

// sheetEdits takes out the rules that are inlined whole, and adds the repeats.
func (p *page) sheetEdits(styles []*style, raised []*declaration) (edits []edit) {
	repeats := p.repeats(styles, raised)
	for _, s := range p.sheets {
		for _, r := range s.rules {
			if !r.stays {
				from := s.text.from + len(strings.TrimRight(p.source[s.text.from:r.text.from], " \t\r\n"))
				edits = append(edits, edit{span: span{from, r.text.to}})
			}
		}
		if added := repeats[s]; added != nil && added.Len() > 0 {
			edits = append(edits, edit{span{s.end, s.end}, added.String()})
		}
	}
	return edits
}

// tagEdits appends those of the start tags.
func (p *page) tagEdits(edits []edit) []edit {
	edits = slices.Grow(edits, len(p.tags))
	for _, t := range p.tags {
		if t.element == nil || t.fixed || p.budget < 0 {
			continue
		}
		s := t.element.style
		if own := p.source[t.style.from:t.style.to]; s.written == nil || s.written.own != own {
			s.written = s.write(own)
		}
		if s.written.value == "" {
			continue
		}
		p.budget.spend(len(s.written.value))
		if t.style.to == 0 {
			edits = append(edits, edit{span{t.end, t.end}, s.written.attribute})
		} else {
			edits = append(edits, p.set(t, "style", t.style, s.written.value))
		}
		if s.written.width+s.written.height != "" && sized[t.name] {
			edits = append(edits, p.sizeEdits(t, s.written.width, s.written.height)...)
		}
	}
	return edits
}

// written is a style as it goes in the tags whose own attribute is written in one way.
type written struct {
	own              string
	value, attribute string // "" if there is nothing to add
	width, height    string
}

func (s *style) write(own string) *written {
	before, after := join(s.before, ""), s.ending()
	if before+after == "" {
		return &written{own: own}
	}
	value := styleValue(own, before, after)
	return &written{own, value, " style=" + value, s.winner("width"), s.winner("height")}
}

// ending is what follows the attribute's own declarations.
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

// set gives an attribute a value, which has its quotes.
func (p *page) set(t *tag, name string, old span, value string) edit {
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

func (p *page) sizeEdits(t *tag, width, height string) (edits []edit) {
	for _, side := range []struct {
		name, value, across string
		old, oldAcross      span
	}{{"width", width, height, t.width, t.height}, {"height", height, width, t.height, t.width}} {
		// With height:auto, a new width beside the old height would stretch an image.
		stretches := t.name == "img" && side.across != "" && pixels(side.across) == "" && side.oldAcross.to != 0
		size := pixels(side.value)
		if old, _ := t.attribute(side.name); size != "" && size != old && !stretches {
			edits = append(edits, p.set(t, side.name, side.old, `"`+size+`"`))
		}
	}
	return edits
}

// winner returns the attribute's value for a property, or "".
func (s *style) winner(name string) (value string) {
	for _, list := range [][]*declaration{s.before, s.owned(false), s.after, s.owned(true)} {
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
