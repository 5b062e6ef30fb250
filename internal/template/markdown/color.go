package markdown

import (
	"fmt"
	"math"
	"strconv"
	"strings"
)

// Brand is whose mail it is. Any part may be missing, but for the Palette.
type Brand struct {
	Name, URL string
	// LogoURL is a link or a cid: link. LogoFile is set too if the logo is a file of the model's.
	LogoURL  string
	LogoFile Image
	Palette  Palette
}

// Palette is the colours that follow from a brand's one.
type Palette struct {
	// A button has the brand's own colour, a label that can be read on it, and an edge that shows on white.
	button, label, edge string
	// Links have it as near as they can and still be read.
	link, darkLink string
}

// DefaultColor is that of a mail without a brand.
const DefaultColor = "#2f5bd0"

// readable is the contrast that WCAG 2 asks of ordinary text, at level AA.
const readable = 4.5

// NewPalette takes a colour written as #1a7f5a or #175.
func NewPalette(color string) (Palette, error) {
	brand, ok := parseColor(color)
	if !ok {
		return Palette{}, fmt.Errorf("%.40q is not a colour such as #1a7f5a", color)
	}
	white, black := rgb{255, 255, 255}, rgb{}
	label := white
	if brand.contrast(white) < readable {
		label = black
	}
	// A link may stand in a panel, which in either mode has less contrast than the sheet.
	panel, _ := parseColor(panelColor)
	darkPanel, _ := parseColor(darkPanelColor)
	return Palette{
		button:   brand.String(),
		label:    label.String(),
		edge:     brand.shiftedUntil(1.5, white, black).String(),
		link:     brand.shiftedUntil(readable, panel, black).String(),
		darkLink: brand.shiftedUntil(readable+1.5, darkPanel, white).String(),
	}, nil
}

type rgb [3]float64

func parseColor(text string) (color rgb, ok bool) {
	digits, ok := strings.CutPrefix(text, "#")
	if len(digits) == 3 {
		digits = string([]byte{digits[0], digits[0], digits[1], digits[1], digits[2], digits[2]})
	}
	n, err := strconv.ParseUint(digits, 16, 32)
	return rgb{float64(n >> 16), float64(n >> 8 & 0xff), float64(n & 0xff)}, ok && len(digits) == 6 && err == nil
}

func (c rgb) String() string { return fmt.Sprintf("#%02x%02x%02x", int(c[0]), int(c[1]), int(c[2])) }

// shiftedUntil mixes in as little of another colour as gives the wanted contrast with a background.
func (c rgb) shiftedUntil(contrast float64, background, toward rgb) rgb {
	const steps = 32
	mixed := c
	for step := 1.0; step <= steps && mixed.contrast(background) < contrast; step++ {
		for i := range mixed {
			mixed[i] = math.Round(c[i] + (toward[i]-c[i])*step/steps)
		}
	}
	return mixed
}

// contrast is WCAG 2's ratio, from 1 to 21.
func (c rgb) contrast(other rgb) float64 {
	a, b := c.luminance(), other.luminance()
	return (max(a, b) + 0.05) / (min(a, b) + 0.05)
}

func (c rgb) luminance() (sum float64) {
	for i, weight := range [3]float64{0.2126, 0.7152, 0.0722} {
		if value := c[i] / 255; value <= 0.04045 {
			sum += weight * value / 12.92
		} else {
			sum += weight * math.Pow((value+0.055)/1.055, 2.4)
		}
	}
	return sum
}
