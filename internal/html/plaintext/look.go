package plaintext

import (
	"bytes"
	"slices"

	"github.com/cespare/xxhash/v2"
	"github.com/tdewolff/parse/v2"
)

// look is how an element shows, as far as its attributes and its ancestors' say.
type look struct {
	// gone hides all that it holds. An element within can undo the next three.
	gone              bool
	invisible, tiny   bool
	color, background color
	keep              whiteSpace
	// face differs where inline text may look different, as a price beside the old one.
	face uint64
	// inRow lays its children side by side.
	inRow bool
}

// unreadable is about text alone: an image may still show.
func (l *look) unreadable() bool {
	return l.invisible || l.tiny || l.color == transparent || l.color != 0 && l.color == l.background
}

// appearance is what a tag made of its element, within a parent.
type appearance struct {
	parent, look look
	display      display
}

// maxAppearances is how many parents a tag remembers its look in.
const maxAppearances = 4

// within remembers its answers for a tag that is remembered.
func (t *tag) within(parent *look) (look, display) {
	if !t.remembered {
		return t.lookIn(parent)
	}
	known := t.appearances
	for i := range known {
		if known[i].parent == *parent {
			return known[i].look, known[i].display
		}
	}
	if len(known) == maxAppearances {
		known = slices.Delete(known, 0, 1)
	}
	l, d := t.lookIn(parent)
	t.appearances = append(known, appearance{*parent, l, d})
	return l, d
}

func (t *tag) lookIn(parent *look) (look, display) {
	var a attributes
	a.read(t.source)
	return lookOf(t.kind, &a, parent)
}

func lookOf(k *kind, a *attributes, parent *look) (look, display) {
	l, d := *parent, k.display
	l.inRow = false
	if l.gone {
		return l, none
	}
	if k.id == idA {
		l.color = 0
	}
	if a.hidden != nil || k.id == idDialog && a.open == nil || k.id == idImg && (isTiny(a.width) || isTiny(a.height)) {
		d = none
	}
	if k.keep != collapse {
		l.keep = k.keep
	}
	var s style
	s.read(a.style)
	l.paint(parse.ToLower(a.color), parse.ToLower(a.bgcolor))
	if d == inline && (k.marks || a.style != nil || a.class != nil || a.color != nil || a.size != nil) {
		l.face = 31*l.face + uint64(k.id) + xxhash.Sum64(a.style) + 3*xxhash.Sum64(a.class) + 5*xxhash.Sum64(a.color) +
			7*xxhash.Sum64(a.size)
	}
	l.tiny = l.tiny && a.size == nil
	if len(a.style) > 0 {
		d = l.apply(&s, k, d)
	}
	if a.background != nil || s.pictured {
		l.background = 0
	}
	l.gone = d == none
	if parent.inRow && !l.gone {
		d = cell
	}
	return l, d
}

func (l *look) paint(text, background []byte) {
	if text != nil && string(text) != "inherit" {
		l.color = colorOf(text)
	}
	if background != nil && colorOf(background) != transparent && string(background) != "none" {
		l.background = colorOf(background)
	}
}

func (l *look) apply(s *style, k *kind, d display) display {
	l.paint(s.color.value, s.background.value)
	if s.backgroundClip.is("text") {
		l.color = 0
	}
	if s.visibility.is("hidden", "collapse", "visible") {
		l.invisible = !s.visibility.is("visible")
	}
	if size := s.fontSize.value; size != nil {
		_, unit, _ := number(size)
		relative := string(unit) == "em" || string(unit) == "%" || s.fontSize.is("inherit", "smaller", "larger")
		l.tiny = isTiny(size) || relative && l.tiny
	}
	switch {
	case s.whiteSpace.is("pre", "pre-wrap", "break-spaces", "preserve"):
		l.keep = keepAll
	case s.whiteSpace.is("pre-line", "preserve-breaks"):
		l.keep = keepLines
	case s.whiteSpace.is("normal", "nowrap", "collapse"):
		l.keep = collapse
	}
	if k.display == none || s.hides(k) {
		return none
	}
	l.inRow = s.display.is("flex", "inline-flex") && !bytes.HasPrefix(s.direction.value, []byte("column"))
	d = s.place(k, d)
	if d == inline && s.spaced && k.id == idA {
		return word
	} else if d == inline && s.spaced {
		return apart
	}
	return d
}

// place obeys the display property. Mail sets that on the parts of a table only for phones.
func (s *style) place(k *kind, d display) display {
	switch {
	case s.display.value == nil:
		return d
	case k.nesting == tablePart || k.id == idImg:
		return k.display
	case s.display.is("inline", "contents"):
		return inline
	case s.display.is("inline-block", "inline-flex", "inline-table", "inline-grid"):
		return max(apart, min(k.display, cell))
	case s.display.is("table-cell"):
		return cell
	case s.display.is("block", "flex", "grid", "list-item", "table", "table-row", "flow-root"):
		return max(line, k.display)
	}
	return d
}

// hides knows the ways in which mail hides its preview line. mso-hide is not
// one, since it keeps from Outlook what every other client shows.
func (s *style) hides(k *kind) bool {
	clipped := func(overflow declared, sizes ...declared) bool {
		return (k.id == idImg || overflow.is("hidden", "clip", "auto", "scroll")) &&
			slices.ContainsFunc(sizes, func(size declared) bool { return isTiny(size.value) })
	}
	positioned := s.position.is("absolute", "fixed", "relative")
	rect, inset := arguments(s.clip.value, "rect"), arguments(s.clipPath.value, "inset")
	return s.display.is("none") || s.contentVisibility.is("hidden") ||
		isZero(s.opacity.value) || slices.ContainsFunc(arguments(s.filter.value, "opacity"), isZero) ||
		// A cell grows to fit.
		k.id != idCell && (clipped(s.overflowY, s.height, s.maxHeight) || clipped(s.overflowX, s.width, s.maxWidth)) ||
		positioned &&
			(isFarOff(s.left.value) || isFarOff(s.top.value) || isFarOn(s.right.value) || isFarOn(s.bottom.value)) ||
		isFarOff(s.marginLeft.value) || isFarOff(s.marginTop.value) || isFarOff(s.indent.value) ||
		slices.ContainsFunc(arguments(s.transform.value, "translate"), isFarOff) ||
		len(rect) == 4 && (isTiny(rect[1]) || isTiny(rect[2])) ||
		len(inset) == 1 && (string(inset[0]) == "50%" || string(inset[0]) == "100%") ||
		isZero(s.scale.value) || slices.ContainsFunc(arguments(s.transform.value, "scale"), isZero)
}
