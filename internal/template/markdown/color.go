package markdown

import (
	"fmt"
	"math"
	"strconv"
	"strings"
)

// Brand is the sender's identity, as a mail shows it. Any part may be missing, except for the Palette.
type Brand struct {
	Name, URL string
	// LogoURL is a link or a cid: link. LogoFile is set too if the logo is a file of the model's.
	LogoURL  string
	LogoFile Image
	Palette  Palette
}

// Palette holds the colours that are derived from a brand's one colour.
type Palette struct {
	// A button has the brand's own colour, a label that can be read on it, and an edge that shows on white.
	button, label, edge string
	// Links have the colour nearest to the brand's that can still be read, in light mode and in dark mode.
	link, darkLink string
}

// DefaultColor is the colour of a mail that has no brand.
const DefaultColor = "#2f5bd0"

// minContrast is the contrast that WCAG 2 asks of ordinary text, at level AA.
const minContrast = 4.5

// NewPalette derives a palette from a colour that is written as #1a7f5a or #175.
func NewPalette(color string) (Palette, error) {
	brand, ok := parseColor(color)
	if !ok {
		return Palette{}, fmt.Errorf("%.40q is not a colour such as #1a7f5a", color)
	}
	white, black := rgb{255, 255, 255}, rgb{}
	label := white
	if brand.contrast(white) < minContrast {
		label = black
	}
	// A link may stand in a panel, which in either mode has less contrast than the sheet.
	panel, _ := parseColor(panelColor)
	darkPanel, _ := parseColor(darkPanelColor)
	return Palette{
		button:   brand.String(),
		label:    label.String(),
		edge:     brand.shiftedUntil(1.5, white, black).String(),
		link:     brand.shiftedUntil(minContrast, panel, black).String(),
		darkLink: brand.shiftedUntil(minContrast+1.5, darkPanel, white).String(),
	}, nil
}

type rgb [3]float64

func parseColor(text string) (color rgb, ok bool) {
	digits, ok := strings.CutPrefix(text, "#")
	if len(digits) == 3 {
		digits = string([]byte{digits[0], digits[0], digits[1], digits[1], digits[2], digits[2]})
	}
	n, err := strconv.ParseUint(digits, 16, 32)
	color = rgb{float64(n >> 16), float64(n >> 8 & 0xff), float64(n & 0xff)}
	return color, ok && len(digits) == 6 && err == nil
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
		value := c[i] / 255
		if value <= 0.04045 {
			sum += weight * value / 12.92
		} else {
			sum += weight * math.Pow((value+0.055)/1.055, 2.4)
		}
	}
	return sum
}
