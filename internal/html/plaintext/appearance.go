package plaintext

import (
	"bytes"
	"slices"

	"github.com/cespare/xxhash/v2"
	"github.com/tdewolff/parse/v2"
)

// appearance is how an element is displayed, as far as its own attributes and those of its ancestors say.
type appearance struct {
	// gone hides the element with all that it holds. The fields below can hide text too, but an element inside
	// can undo them.
	gone              bool
	invisible, tiny   bool
	color, background color
	keep              whiteSpace
	// face is a hash of what styles inline text. It changes where text may look different, as an old price does
	// beside the new one.
	face uint64
	// inRow is set if the element lays its children side by side, as a flex row does.
	inRow bool
}

// unreadable reports whether text cannot be seen here. An image may still show.
func (a *appearance) unreadable() bool {
	return a.invisible || a.tiny || a.color == transparent || a.color != 0 && a.color == a.background
}

// cachedAppearance is the appearance that a tag gave its element, within a parent of some appearance.
type cachedAppearance struct {
	parent, result appearance
	display        display
}

// maxAppearances is the number of different parents for which a tag's appearance is cached.
const maxAppearances = 4

// appearanceIn returns the appearance of the tag's element within a parent. For a cached tag, that is cached too.
func (t *tag) appearanceIn(parent *appearance) (appearance, display) {
	if !t.cached {
		return t.computeAppearance(parent)
	}
	known := t.appearances
	for i := range known {
		if known[i].parent == *parent {
			return known[i].result, known[i].display
		}
	}
	if len(known) == maxAppearances {
		known = slices.Delete(known, 0, 1)
	}
	l, d := t.computeAppearance(parent)
	t.appearances = append(known, cachedAppearance{*parent, l, d})
	return l, d
}

func (t *tag) computeAppearance(parent *appearance) (appearance, display) {
	var a attributes
	a.read(t.source)
	return appearanceOf(t.kind, &a, parent)
}

// appearanceOf works out the appearance and the display of an element from its kind, attributes and parent.
func appearanceOf(elemKind *kind, attrs *attributes, parent *appearance) (appearance, display) {
	result := *parent
	layout := elemKind.display
	result.inRow = false
	if result.gone {
		return result, none
	}
	if elemKind.id == idA {
		result.color = 0
	}
	isClosedDialog := elemKind.id == idDialog && attrs.open == nil
	isTrackingPixel := elemKind.id == idImg && (isTiny(attrs.width) || isTiny(attrs.height))
	if attrs.hidden != nil || isClosedDialog || isTrackingPixel {
		layout = none
	}
	if elemKind.keep != collapse {
		result.keep = elemKind.keep
	}
	var inlineStyle style
	inlineStyle.read(attrs.style)
	result.setColors(parse.ToLower(attrs.color), parse.ToLower(attrs.bgcolor))
	isStyled := attrs.style != nil || attrs.class != nil || attrs.color != nil || attrs.size != nil
	if layout == inline && (elemKind.standsOut || isStyled) {
		result.face = 31*result.face + uint64(elemKind.id) +
			xxhash.Sum64(attrs.style) + 3*xxhash.Sum64(attrs.class) +
			5*xxhash.Sum64(attrs.color) + 7*xxhash.Sum64(attrs.size)
	}
	result.tiny = result.tiny && attrs.size == nil
	if len(attrs.style) > 0 {
		layout = result.apply(&inlineStyle, elemKind, layout)
	}
	if attrs.background != nil || inlineStyle.hasImage {
		result.background = 0
	}
	result.gone = layout == none
	if parent.inRow && !result.gone {
		layout = cell
	}
	return result, layout
}

// setColors sets the colours of the text and the background, where they are given.
func (a *appearance) setColors(text, background []byte) {
	if text != nil && string(text) != "inherit" {
		a.color = colorOf(text)
	}
	if background != nil && colorOf(background) != transparent && string(background) != "none" {
		a.background = colorOf(background)
	}
}

// apply changes the appearance as a style attribute says, and returns the element's display.
func (a *appearance) apply(inlineStyle *style, elemKind *kind, layout display) display {
	a.setColors(inlineStyle.color.value, inlineStyle.background.value)
	if inlineStyle.backgroundClip.is("text") {
		a.color = 0
	}
	if inlineStyle.visibility.is("hidden", "collapse", "visible") {
		a.invisible = !inlineStyle.visibility.is("visible")
	}
	size := inlineStyle.fontSize.value
	if size != nil {
		_, unit, _ := number(size)
		relative := string(unit) == "em" || string(unit) == "%" ||
			inlineStyle.fontSize.is("inherit", "smaller", "larger")
		a.tiny = isTiny(size) || relative && a.tiny
	}
	switch {
	case inlineStyle.whiteSpace.is("pre", "pre-wrap", "break-spaces", "preserve"):
		a.keep = keepAll
	case inlineStyle.whiteSpace.is("pre-line", "preserve-breaks"):
		a.keep = keepLines
	case inlineStyle.whiteSpace.is("normal", "nowrap", "collapse"):
		a.keep = collapse
	}
	if elemKind.display == none || inlineStyle.hides(elemKind) {
		return none
	}
	a.inRow = inlineStyle.display.is("flex", "inline-flex") &&
		!bytes.HasPrefix(inlineStyle.direction.value, []byte("column"))
	layout = inlineStyle.applyDisplay(elemKind, layout)
	if layout == inline && inlineStyle.spaced && elemKind.id == idA {
		return word
	}
	if layout == inline && inlineStyle.spaced {
		return apart
	}
	return layout
}

// applyDisplay obeys the display property, except on images and the parts of a table. Mail sets it on those
// parts only for the sake of phones.
func (s *style) applyDisplay(elemKind *kind, layout display) display {
	switch {
	case s.display.value == nil:
		return layout
	case elemKind.nesting == tablePart || elemKind.id == idImg:
		return elemKind.display
	case s.display.is("inline", "contents"):
		return inline
	case s.display.is("inline-block", "inline-flex", "inline-table", "inline-grid"):
		return max(apart, min(elemKind.display, cell))
	case s.display.is("table-cell"):
		return cell
	case s.display.is("block", "flex", "grid", "list-item", "table", "table-row", "flow-root"):
		return max(line, elemKind.display)
	}
	return layout
}

// hides reports whether a style uses one of the ways in which mail hides its preview line. mso-hide is not
// one of them, since it only keeps from Outlook what every other client shows.
func (s *style) hides(k *kind) bool {
	return s.display.is("none") || s.contentVisibility.is("hidden") ||
		s.isTransparent() || s.isClippedAway(k) || s.isOffScreen() || s.isScaledAway()
}

func (s *style) isTransparent() bool {
	return isZero(s.opacity.value) || slices.ContainsFunc(arguments(s.filter.value, "opacity"), isZero)
}

func (s *style) isClippedAway(elemKind *kind) bool {
	clipped := func(overflow declaredValue, sizes ...declaredValue) bool {
		return (elemKind.id == idImg || overflow.is("hidden", "clip", "auto", "scroll")) &&
			slices.ContainsFunc(sizes, func(size declaredValue) bool { return isTiny(size.value) })
	}
	// A cell grows to fit its content, whatever its size.
	if elemKind.id != idCell &&
		(clipped(s.overflowY, s.height, s.maxHeight) || clipped(s.overflowX, s.width, s.maxWidth)) {
		return true
	}
	rect := arguments(s.clip.value, "rect")
	if len(rect) == 4 && (isTiny(rect[1]) || isTiny(rect[2])) {
		return true
	}
	inset := arguments(s.clipPath.value, "inset")
	return len(inset) == 1 && (string(inset[0]) == "50%" || string(inset[0]) == "100%")
}

func (s *style) isOffScreen() bool {
	if s.position.is("absolute", "fixed", "relative") {
		if isFarNegative(s.left.value) || isFarNegative(s.top.value) {
			return true
		}
		if isFarPositive(s.right.value) || isFarPositive(s.bottom.value) {
			return true
		}
	}
	return isFarNegative(s.marginLeft.value) || isFarNegative(s.marginTop.value) || isFarNegative(s.indent.value) ||
		slices.ContainsFunc(arguments(s.transform.value, "translate"), isFarNegative)
}

func (s *style) isScaledAway() bool {
	return isZero(s.scale.value) || slices.ContainsFunc(arguments(s.transform.value, "scale"), isZero)
}
