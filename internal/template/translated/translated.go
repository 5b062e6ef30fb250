// Package translated says which of a file's translations suit a reader.
package translated

import (
	"slices"
	"strings"
)

// chineseRegions lists the regions that use each Chinese script. Chinese files are mostly named by region alone.
var chineseRegions = map[string][]string{"Hans": {"CN", "SG"}, "Hant": {"TW", "HK", "MO"}}

// Suffixes returns what may be added to a file's name, best first and ending in
// "", for a locale such as de, de_CH_formal or zh_Hant_HK.
func Suffixes(locale string) (suffixes []string) {
	// add takes a name and each shorter one, but not the language alone.
	add := func(parts ...string) {
		for ; len(parts) > 1; parts = parts[:len(parts)-1] {
			suffix := "_" + strings.Join(parts, "_")
			if !slices.Contains(suffixes, suffix) {
				suffixes = append(suffixes, suffix)
			}
		}
	}
	parts := strings.Split(locale, "_")
	language := parts[0]
	script := ""
	place := parts[1:]
	add(parts...)
	if len(place) > 0 && len(place[0]) == len("Hant") {
		script = place[0]
		place = place[1:]
	}
	// A region's files suit the reader only if that region uses the reader's script: zh_CN does not suit zh_Hant_CN.
	inScript := true
	for usual, regions := range chineseRegions {
		if language == "zh" && len(place) > 0 && slices.Contains(regions, place[0]) {
			inScript = script == "" || script == usual
			if inScript {
				script = usual
			}
		}
	}
	if inScript {
		add(append([]string{language}, place...)...)
	}
	if language == "zh" && script != "" {
		add(language, script)
		for _, region := range chineseRegions[script] {
			add(language, region)
		}
	}
	return append(suffixes, "_"+language, "")
}
