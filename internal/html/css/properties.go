package css

import (
	"regexp"
	"strings"
	"sync"
)

// families groups the properties that can set one another, as a shorthand or under another name. Its keys are a
// property's name, or the first word of that. Any other property is a family by itself.
var families = byMember(map[string]string{
	"background":  "background",
	"border":      "border",
	"margin":      "margin",
	"padding":     "padding",
	"outline":     "outline",
	"overflow":    "overflow",
	"list":        "list",
	"flex":        "flex",
	"mask":        "mask",
	"transition":  "transition",
	"animation":   "animation",
	"font":        "font line-height",
	"inset":       "inset top right bottom left",
	"grid":        "grid gap row-gap column columns",
	"place":       "place align justify",
	"white-space": "white-space white-space-collapse text-wrap text-wrap-mode text-wrap-style",
	"word-wrap":   "word-wrap overflow-wrap",
	"size":        "width height inline-size block-size",
	"decoration": "text-decoration text-decoration-line text-decoration-color text-decoration-style " +
		"text-decoration-thickness",
	"radius": "border-radius border-top-left-radius border-top-right-radius border-bottom-left-radius " +
		"border-bottom-right-radius",
})

// byMember inverts a table of groups, whose members are separated by spaces.
func byMember(groups map[string]string) map[string]string {
	index := map[string]string{}
	for group, members := range groups {
		for member := range strings.FieldsSeq(members) {
			index[member] = group
		}
	}
	return index
}

func setOf(words string) map[string]bool {
	set := map[string]bool{}
	for word := range strings.FieldsSeq(words) {
		set[word] = true
	}
	return set
}

// narrow are common properties of which no two set the same thing, even within a family.
var narrow = setOf(`font-family font-size font-style font-weight line-height width height top right bottom left
	margin-top margin-right margin-bottom margin-left padding-top padding-right padding-bottom padding-left
	border-top border-right border-bottom border-left
	background-color background-image background-size background-repeat`)

func familyOf(name string) (family string, isNarrow bool) {
	bare := strings.TrimPrefix(strings.TrimPrefix(name, "-webkit-"), "-moz-")
	first, _, _ := strings.Cut(bare, "-")
	switch {
	case families[bare] != "":
		return families[bare], narrow[name]
	case families[first] != "" && bare != "border-collapse" && bare != "border-spacing":
		return families[first], narrow[name]
	}
	return bare, false
}

// related reports whether two declarations are of one family, so that a third could overlap both.
func (d *declaration) related(other *declaration) bool {
	return d.family == other.family || d.name == "all" || other.name == "all"
}

// overlaps reports whether two declarations may set the same thing. A wrong yes does no harm.
func (d *declaration) overlaps(other *declaration) bool {
	return d.related(other) && (!d.narrow || !other.narrow || d.name == other.name)
}

const (
	length     = `(0|\d*\.?\d+(px|pt|em|%))`
	plainColor = `(#[\da-f]{3}|#[\da-f]{6}|black|white|red|green|blue|gray|transparent)`
)

// plainValues holds, by property, a pattern of the values that every mail client understands.
var plainValues = sync.OnceValue(func() map[string]*regexp.Regexp {
	byName := map[string]*regexp.Regexp{}
	for names, pattern := range map[string]string{
		"color background-color background border-color":                            plainColor,
		"font-size max-width padding-top padding-right padding-bottom padding-left": length,
		"width height margin-top margin-right margin-bottom margin-left":            length + `|auto`,
		"padding border-radius": length + `( ` + length + `){0,3}`,
		"margin":                `(auto|` + length + `)( auto| ` + length + `){0,3}`,
		"line-height":           length + `|\d*\.?\d+|normal`,
		"font-weight":           `[1-9]00|normal|bold`,
		"font-family":           `(([a-z][a-z -]*|"[^"]*"|'[^']*') ?, ?)+(serif|sans-serif|monospace)`,
		"font-style":            `normal|italic`,
		"text-align":            `left|center|right|justify`,
		"vertical-align":        `top|middle|bottom|baseline`,
		"text-decoration":       `none|underline|line-through`,
		"display":               `none|block|inline`,
	} {
		plain := regexp.MustCompile(`^(?i:` + pattern + `)$`)
		for name := range strings.FieldsSeq(names) {
			byName[name] = plain
		}
	}
	return byName
})

// isPlain reports whether every client understands the value. If not, a weaker declaration must be kept before
// this one as its fallback.
func (d *declaration) isPlain() bool {
	plain := plainValues()[d.name]
	return d.isVariable() || plain != nil && plain.MatchString(d.value)
}
