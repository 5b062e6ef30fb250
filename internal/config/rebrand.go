package config

import (
	"encoding/xml"
	"fmt"
	"path/filepath"
	"reflect"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/mailpool/mailpool/internal/mime/charset"
)

// BrandKeys are a brand's keys, in the order of [BrandValues].
var BrandKeys = []string{"name", "url", "color", "logo", "footer"}

// BrandValues returns a brand's fields, in the order of [BrandKeys].
func BrandValues(b *Brand) []*string { return []*string{&b.Name, &b.URL, &b.Color, &b.Logo, &b.Footer} }

// Rebrand returns a config file with a new value for one key of the top-level brand, which it adds if need be.
// Like [Reword], it tries several edits, and keeps the first that changes nothing but that value.
func Rebrand(path string, data []byte, key, value string) ([]byte, error) {
	want, err := Parse(path, data)
	if err != nil {
		return nil, err
	}
	*BrandValues(&want.Brand)[slices.Index(BrandKeys, key)] = value
	encoding := ""
	rewrites := yamlRewrites
	additions := yamlBrandAdditions
	if strings.EqualFold(filepath.Ext(path), ".xml") {
		encoding = declaredEncoding(data)
		rewrites = xmlRewrites
		additions = xmlBrandAdditions
	}
	source, _ := decode(data, encoding) // it has just been parsed
	candidates := slices.Concat(slices.Collect(rewrites(string(source), key, value)),
		additions(string(source), key, value))
	for _, candidate := range candidates {
		next, err := charset.EncodeLike(data, encoding, candidate)
		if err != nil {
			continue
		}
		got, err := Parse(path, next)
		if err == nil && reflect.DeepEqual(got, want) {
			return next, nil
		}
	}
	return nil, fmt.Errorf("%s: brand.%s cannot be replaced alone: copy it from the dashboard by hand", path, key)
}

var (
	flowBrand  = regexp.MustCompile(`(?m)^brand:\s*\{`)
	blockBrand = regexp.MustCompile(`(?m)^brand:.*\n(?:[ \t]*(?:#.*)?\n)*([ \t]+)`)
)

func yamlBrandAdditions(source, key, value string) []string {
	entry := key + ": " + strconv.Quote(value) // YAML has all of Go's escapes
	at := flowBrand.FindStringIndex(source)
	if at != nil {
		return []string{source[:at[1]] + entry + ", " + source[at[1]:]}
	}
	at = blockBrand.FindStringSubmatchIndex(source)
	if at != nil {
		return []string{source[:at[1]] + entry + "\n" + source[at[2]:]}
	}
	return []string{strings.TrimRight(source, "\n") + "\n\nbrand:\n  " + entry + "\n"}
}

func xmlBrandAdditions(source, key, value string) (candidates []string) {
	var escaped strings.Builder
	_ = xml.EscapeText(&escaped, []byte(value)) // a Builder cannot fail
	attribute := " " + key + `="` + escaped.String() + `"`
	for _, at := range regexp.MustCompile(`<brand\b`).FindAllStringIndex(source, -1) {
		candidates = append(candidates, source[:at[1]]+attribute+source[at[1]:])
	}
	return append(candidates, strings.Replace(source, "</mailpool>", "  <brand"+attribute+"/>\n</mailpool>", 1))
}
