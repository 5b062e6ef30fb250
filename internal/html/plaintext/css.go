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
	display, visibility, opacity, whiteSpace, fontSize, color, background declared
	width, maxWidth, height, maxHeight, overflowX, overflowY              declared
	position, left, top, right, bottom, marginLeft, marginTop             declared
	indent, clip, clipPath, backgroundClip                                declared
	transform, scale, contentVisibility, filter, direction                declared
	// spaced is set by a margin, padding, border or float.
	spaced bool
	// pictured is set by a background image, against which any colour may show.
	pictured bool
}

type declared struct {
	value     []byte
	important bool
}

func (d declared) is(words ...string) bool {
	for _, word := range words {
		if string(d.value) == word {
			return true
		}
	}
	return false
}

// read takes in a style attribute, which it changes.
func (s *style) read(text []byte) {
	for text = parse.ToLower(text); len(text) > 0; {
		end := declarationEnd(text)
		if name, value, ok := bytes.Cut(text[:end], []byte(":")); ok {
			s.declare(bytes.TrimSpace(name), value)
		}
		text = text[min(end+1, len(text)):]
	}
}

// declarationEnd finds the first semicolon outside strings and brackets. It blanks the comments before it.
func declarationEnd(text []byte) int {
	var closer byte
	for i := 0; i < len(text); i++ {
		switch c := text[i]; {
		case c > ';': // most are letters
		case closer != 0:
			if c == closer {
				closer = 0
			}
		case c == ';':
			return i
		case c == '"', c == '\'':
			closer = c
		case c == '(':
			closer = ')'
		case c == '/' && bytes.HasPrefix(text[i:], []byte("/*")):
			_, after, _ := bytes.Cut(text[i+2:], []byte("*/"))
			for ; i < len(text)-len(after); i++ {
				text[i] = ' '
			}
			i--
		}
	}
	return len(text)
}

func (s *style) declare(name, value []byte) {
	set := func(d *declared) {
		value, priority, _ := bytes.Cut(value, []byte("!"))
		if important := len(priority) > 0; important || !d.important {
			*d = declared{bytes.TrimSpace(value), important}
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
		s.pictured = bytes.Contains(value, []byte("url(")) || bytes.Contains(value, []byte("gradient("))
	case "margin":
		s.spaced = s.spaced || bytes.ContainsAny(value, "123456789")
		if sides := bytes.Fields(value[:min(len(value), 100)]); len(sides) > 0 {
			s.marginTop.value, s.marginLeft.value = sides[0], sides[[...]int{0, 1, 1, 3}[min(len(sides), 4)-1]]
		}
	case "margin-left":
		set(&s.marginLeft)
		fallthrough
	case "margin-right", "padding", "padding-left", "padding-right", "border", "border-left", "border-right":
		s.spaced = s.spaced || bytes.ContainsAny(value, "123456789")
	case "float":
		s.spaced = true
	default:
		if d := s.property(name); d != nil {
			set(d)
		}
	}
}

func (s *style) property(name []byte) *declared {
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
		if n, unit, ok := number(size); ok && (n == 0 || len(unit) > 0) { // not a weight
			return size
		}
	}
	return []byte("medium")
}

func number(value []byte) (n float64, unit []byte, ok bool) {
	end := 0
	for end < len(value) && ('0' <= value[end] && value[end] <= '9' || value[end] == '.' || value[end] == '-') {
		end++
	}
	if end == 0 {
		return 0, nil, false
	}
	n, err := strconv.ParseFloat(string(value[:end]), 64)
	return n, value[end:], err == nil
}

// pixels is near enough to tell what is tiny or far away.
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

func isFarOff(value []byte) bool {
	n, ok := pixels(value)
	return ok && n <= -500
}

func isFarOn(value []byte) bool {
	n, ok := pixels(value)
	return ok && n >= 2000
}

// isZero is for a factor, which may be a percentage.
func isZero(value []byte) bool {
	n, _, ok := number(value)
	return ok && n <= 0.01
}

// arguments returns those of a call to a CSS function that value starts with.
func arguments(value []byte, function string) [][]byte {
	rest, ok := bytes.CutPrefix(value, []byte(function))
	if !ok {
		return nil
	}
	_, rest, _ = bytes.Cut(rest, []byte("("))
	rest, _, _ = bytes.Cut(rest[:min(len(rest), 100)], []byte(")"))
	return bytes.FieldsFunc(rest, func(r rune) bool { return r == ',' || r == '/' || r <= ' ' })
}

// color is equal for the usual spellings of one colour. Zero is not known.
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
		declared{value: value}.is("initial", "unset", "revert", "inherit", "none"):
		return 0
	default:
		rgb = xxhash.Sum64(value)
	}
	return color(rgb<<2 | 2)
}
