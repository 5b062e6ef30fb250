package content

import (
	"fmt"
	"net/url"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/mailpool/mailpool/internal/config"
	"github.com/mailpool/mailpool/internal/config/notes"
	"github.com/mailpool/mailpool/internal/engine/setup"
	"github.com/mailpool/mailpool/internal/template/markdown"
	"github.com/mailpool/mailpool/internal/template/render"
)

const (
	// brandItem names the item that holds the config's top-level brand, as a line of "key: value" for each key.
	// The files of its logo and footer are given by their items' names.
	brandItem = "config:brand"
	// spareFooter is the file in which an editor may start a footer, where the config names none.
	spareFooter = "brand-footer.md"
)

// brandText returns a brand as the text of brandItem.
func brandText(b config.Brand) string {
	var text strings.Builder
	for i, value := range config.BrandValues(&b) {
		oneLine := strings.Join(strings.Fields(*value), " ")
		text.WriteString(strings.TrimSpace(config.BrandKeys[i]+": "+oneLine) + "\n")
	}
	return text.String()
}

// parseBrand reads the text of brandItem. A key that is left out is empty.
func parseBrand(text string) (brand config.Brand, _ error) {
	for i, line := range strings.Split(strings.TrimSpace(text), "\n") {
		key, value, _ := strings.Cut(line, ":")
		value = strings.TrimSpace(value)
		fault := &Fault{File: brandItem, Line: i + 1, About: value}
		at := slices.Index(config.BrandKeys, key)
		switch {
		case at < 0:
			fault.Message = "each line starts with one of " + strings.Join(config.BrandKeys, ", ") + ", and a colon"
		case key == "color" && value != "" && !isColor(value):
			fault.Kind = "bad_color"
			fault.Message = fmt.Sprintf("%.40q is not a colour such as #1a7f5a", value)
		case key == "url" && value != "" && !isWebLink(value):
			fault.Kind = "bad_link"
			fault.Message = fmt.Sprintf("%.60q is not a link such as https://example.com", value)
		default:
			*config.BrandValues(&brand)[at] = value
			continue
		}
		return brand, fault
	}
	return brand, nil
}

func isColor(text string) bool {
	_, err := markdown.NewPalette(text)
	return err == nil
}

func isWebLink(text string) bool {
	link, err := url.Parse(text)
	return err == nil && link.Host != "" && (link.Scheme == "https" || link.Scheme == "http")
}

// editedBrand returns the model's brand with any edit of the shared brand applied. A key that the model sets itself
// stays.
func (u *modelUsage) editedBrand(texts map[string]string) config.Brand {
	own := u.Renderer.RootedBrand(u.Brand)
	text, isEdited := texts[brandItem]
	if !isEdited {
		return own
	}
	edited, _ := parseBrand(text) // it was checked when it was drafted
	for i, value := range config.BrandValues(&own) {
		if !slices.Contains(u.ownBrandKeys(), config.BrandKeys[i]) {
			*value = *config.BrandValues(&edited)[i]
		}
	}
	return own
}

// ownBrandKeys returns the keys for which the model does not follow the shared brand.
func (u *modelUsage) ownBrandKeys() []string { return notes.Of(&u.Model.Model).OwnBrand }

// encodeBrand returns the config file with the keys that an edit changes.
func (u *modelUsage) encodeBrand(text, configPath string) ([]byte, error) {
	edited, err := parseBrand(text)
	if err != nil {
		return nil, err
	}
	data, err := os.ReadFile(configPath)
	for i, key := range config.BrandKeys {
		value := *config.BrandValues(&edited)[i]
		if err != nil || value == *config.BrandValues(&u.sharedBrand)[i] {
			continue
		}
		namesFile := key == "footer" || key == "logo" && !config.LogoIsLink(value)
		if value != "" && namesFile {
			value = relativeToConfig(configPath, u.Renderer.Locate(value))
		}
		data, err = config.Rebrand(configPath, data, key, value)
	}
	return data, err
}

// relativeToConfig returns a file's path as a config file would write it.
func relativeToConfig(configPath, file string) string {
	dir, _ := filepath.Abs(filepath.Dir(configPath)) // if this fails, so does Rel
	rel, err := filepath.Rel(dir, file)
	if err != nil {
		return file
	}
	return filepath.ToSlash(rel)
}

// withBrand gives the published brand to a model that is not Markdown, since a message may give it Markdown content.
// The footer may read only the files that all the models which use it may read.
func (c *catalog) withBrand(usage *modelUsage, model *setup.Model) *setup.Model {
	if usage.isMarkdown() {
		return model
	}
	brand := usage.editedBrand(c.live)
	mayRead := func(file string) bool {
		isBeyond := func(user *modelUsage) bool { return !user.mayRead(file, false) }
		return render.Original(file) == brand.Footer || !slices.ContainsFunc(c.usersOf(brand.Footer), isBeyond)
	}
	framed := *model
	framed.Renderer = model.Renderer.WithContentOverlay(render.Overlay{Texts: c.live, Brand: &brand, MayRead: mayRead})
	return &framed
}
