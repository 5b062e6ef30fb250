package plaintext

import (
	"bytes"
	"strconv"

	"github.com/cespare/xxhash/v2"
	"github.com/tdewolff/parse/v2"
)

// style holds the winning values of the properties that matter to the text, in
// lower case. One that is not set is nil.
type style struct {
	display, visibility, opacity, whiteSpace, fontSize, color, background declaredValue
	width, maxWidth, height, maxHeight, overflowX, overflowY              declaredValue
	position, left, top, right, bottom, marginLeft, marginTop             declaredValue
	indent, clip, clipPath, backgroundClip                                declaredValue
	transform, scale, contentVisibility, filter, direction                declaredValue
	// spaced is set by a margin, padding, border or float.
	spaced bool
	// hasImage is set by a background image, against which any colour may show.
	hasImage bool
}

// declaredValue is the value of one property.
type declaredValue struct {
	value     []byte
	important bool
}

func (d declaredValue) is(words ...string) bool {
	for _, word := range words {
		if string(d.value) == word {
			return true
		}
	}
	return false
}

// read parses a style attribute. It changes text in place.
func (s *style) read(text []byte) {
	for text = parse.ToLower(text); len(text) > 0; {
		end := declarationEnd(text)
		name, value, ok := bytes.Cut(text[:end], []byte(":"))
		if ok {
			s.declare(bytes.TrimSpace(name), value)
		}
		text = text[min(end+1, len(text)):]
	}
}

// declarationEnd finds the first semicolon outside strings and brackets. It blanks the comments before it.
func declarationEnd(text []byte) int {
	var closer byte
	for i := 0; i < len(text); i++ {
		char := text[i]
		switch {
		case char > ';': // most are letters
		case closer != 0:
			if char == closer {
				closer = 0
			}
		case char == ';':
			return i
		case char == '"', char == '\'':
			closer = char
		case char == '(':
			closer = ')'
		case char == '/' && bytes.HasPrefix(text[i:], []byte("/*")):
			_, after, _ := bytes.Cut(text[i+2:], []byte("*/"))
			for ; i < len(text)-len(after); i++ {
				text[i] = ' '
			}
			i--
		}
	}
	return len(text)
}

// declare records one declaration, unless an earlier !important one beats it.
func (s *style) declare(name, value []byte) {
	set := func(d *declaredValue) {
		value, priority, _ := bytes.Cut(value, []byte("!"))
		important := len(priority) > 0
		if important || !d.important {
			*d = declaredValue{bytes.TrimSpace(value), important}
		}
	}
	switch string(name) {
	case "font":
		value = sizeInFont(value)
		set(&s.fontSize)
	case "overflow":
		set(&s.overflowX)
		set(&s.overflowY)
	case "background":
		set(&s.background)
		fallthrough
	case "background-image":
		s.hasImage = bytes.Contains(value, []byte("url(")) || bytes.Contains(value, []byte("gradient("))
	case "margin":
		s.spaced = s.spaced || bytes.ContainsAny(value, "123456789")
		sides := bytes.Fields(value[:min(len(value), 100)])
		if len(sides) > 0 {
			leftIndex := [...]int{0, 1, 1, 3} // among one, two, three and four values
			s.marginTop.value = sides[0]
			s.marginLeft.value = sides[leftIndex[min(len(sides), 4)-1]]
		}
	case "margin-left":
		set(&s.marginLeft)
		fallthrough
	case "margin-right", "padding", "padding-left", "padding-right", "border", "border-left", "border-right":
		s.spaced = s.spaced || bytes.ContainsAny(value, "123456789")
	case "float":
		s.spaced = true
	default:
		d := s.property(name)
		if d != nil {
			set(d)
		}
	}
}

// property returns the field for a property, or nil if the property does not matter to the text.
func (s *style) property(name []byte) *declaredValue {
	switch string(name) {
	case "display":
		return &s.display
	case "visibility":
		return &s.visibility
	case "opacity":
		return &s.opacity
	case "white-space", "white-space-collapse":
		return &s.whiteSpace
	case "font-size":
		return &s.fontSize
	case "color":
		return &s.color
	case "background-color":
		return &s.background
	case "width":
		return &s.width
	case "max-width":
		return &s.maxWidth
	case "height":
		return &s.height
	case "max-height":
		return &s.maxHeight
	case "overflow-x":
		return &s.overflowX
	case "overflow-y":
		return &s.overflowY
	case "position":
		return &s.position
	case "left":
		return &s.left
	case "top":
		return &s.top
	case "right":
		return &s.right
	case "bottom":
		return &s.bottom
	case "margin-top":
		return &s.marginTop
	case "background-clip", "-webkit-background-clip":
		return &s.backgroundClip
	case "text-indent":
		return &s.indent
	case "clip":
		return &s.clip
	case "clip-path":
		return &s.clipPath
	case "transform":
		return &s.transform
	case "scale":
		return &s.scale
	case "content-visibility":
		return &s.contentVisibility
	case "flex-direction", "flex-flow":
		return &s.direction
	case "filter":
		return &s.filter
	}
	return nil
}

// sizeInFont finds the size in a value of the font shorthand.
func sizeInFont(font []byte) []byte {
	for field := range bytes.FieldsSeq(font) {
		size, _, _ := bytes.Cut(field, []byte("/"))
		n, unit, ok := number(size)
		if ok && (n == 0 || len(unit) > 0) { // not a weight
			return size
		}
	}
	return []byte("medium")
}

// number splits a value into its leading number and its unit.
func number(value []byte) (amount float64, unit []byte, ok bool) {
	end := 0
	for end < len(value) && ('0' <= value[end] && value[end] <= '9' || value[end] == '.' || value[end] == '-') {
		end++
	}
	if end == 0 {
		return 0, nil, false
	}
	amount, err := strconv.ParseFloat(string(value[:end]), 64)
	return amount, value[end:], err == nil
}

// pixels converts a length roughly to pixels, which is enough to tell what is tiny or far away.
func pixels(value []byte) (_ float64, ok bool) {
	n, unit, ok := number(value)
	switch string(unit) {
	case "", "px", "pt", "%":
		return n, ok
	}
	return 16 * n, ok
}

func isTiny(value []byte) bool {
	n, ok := pixels(value)
	return ok && 0 <= n && n <= 1
}

// isFarNegative reports whether a left or top offset, or an indent, moves an element off the screen.
func isFarNegative(value []byte) bool {
	n, ok := pixels(value)
	return ok && n <= -500
}

// isFarPositive reports whether a right or bottom offset moves an element off the screen.
func isFarPositive(value []byte) bool {
	n, ok := pixels(value)
	return ok && n >= 2000
}

// isZero reports whether an opacity or a scale, which may be a percentage, is as good as zero.
func isZero(value []byte) bool {
	n, _, ok := number(value)
	return ok && n <= 0.01
}

// arguments returns the arguments of a CSS function, if value starts with a call of it.
func arguments(value []byte, function string) [][]byte {
	rest, ok := bytes.CutPrefix(value, []byte(function))
	if !ok {
		return nil
	}
	_, rest, _ = bytes.Cut(rest, []byte("("))
	rest, _, _ = bytes.Cut(rest[:min(len(rest), 100)], []byte(")"))
	return bytes.FieldsFunc(rest, func(r rune) bool { return r == ',' || r == '/' || r <= ' ' })
}

// color identifies a colour, so that its usual spellings compare equal. Zero stands for an unknown colour.
type color uint64

const transparent color = 1

func colorOf(value []byte) color {
	hex, isHex := bytes.CutPrefix(value, []byte("#"))
	var rgb uint64
	if isHex {
		rgb, _ = strconv.ParseUint(string(hex), 16, 32)
	}
	args := append(arguments(value, "rgb"), arguments(value, "hsl")...)
	switch {
	case string(value) == "transparent", len(args) == 4 && isZero(args[3]),
		isHex && (len(hex) == 4 && rgb&0xf == 0 || len(hex) == 8 && rgb&0xff == 0):
		return transparent
	case string(value) == "white":
		rgb = 0xffffff
	case string(value) == "black":
		rgb = 0
	case isHex && len(hex) == 3:
		rgb = (rgb&0xf00<<8 | rgb&0xf0<<4 | rgb&0xf) * 0x11
	case isHex && len(hex) == 6:
	case len(args) == 3 && value[0] == 'r':
		for _, arg := range args {
			n, _, _ := number(arg)
			rgb = rgb<<8 | uint64(n)
		}
	case len(value) == 0 ||
		bytes.ContainsAny(value, " (") ||
		declaredValue{value: value}.is("initial", "unset", "revert", "inherit", "none"):
		return 0
	default:
		rgb = xxhash.Sum64(value)
	}
	return color(rgb<<2 | 2)
}
