package content

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/tidwall/gjson"

	"github.com/mailpool/mailpool/internal/access"
	"github.com/mailpool/mailpool/internal/template/render"
)

// A ModelPage is what the dashboard shows of one model.
type ModelPage struct {
	// Revision changes whenever a preview might have changed.
	Revision  int          `json:"revision"`
	Version   int          `json:"version"`
	ReadOnly  bool         `json:"read_only"`
	Models    []ModelTitle `json:"models"`
	Model     string       `json:"model"`
	From      string       `json:"from"`
	Items     []PageItem   `json:"items"`
	Variables []string     `json:"variables"`
	// Sample is JSON as text, by param, since JavaScript would round its numbers.
	Sample   [][2]string `json:"sample"`
	MadeUp   bool        `json:"made_up"`
	Warnings []string    `json:"warnings"`
	// Markdown is true if the model uses the brand. OwnBrand lists the brand's keys that the model sets itself.
	Markdown bool     `json:"markdown"`
	OwnBrand []string `json:"own_brand"`
	// Footer is the item that has the model's footer, or in which one can be started.
	Footer   string `json:"footer"`
	MaxImage int    `json:"max_image"`
	// Images holds the data: URL of each item that is an image. Such an item's text is its key in this map.
	// Images that the page already has are left out, since the page asks every second.
	Images map[string]string `json:"images"`
}

// ModelTitle names one of the caller's models. Kind is its engine, "content" or "caller".
type ModelTitle struct {
	Name     string `json:"name"`
	Kind     string `json:"kind"`
	Markdown bool   `json:"markdown"`
}

// A PageItem is an item with the job that it does for the model, and the file that it translates.
type PageItem struct {
	Item
	Role     string `json:"role"`
	Original string `json:"original"`
}

// ModelPage describes a model. If the caller has no model of that name, it describes the caller's first.
// known lists the keys of the images that the page already has.
func (w *Workspace) ModelPage(model string, known []string) ModelPage {
	page := ModelPage{Revision: w.layer.revision, Version: w.version.Number, ReadOnly: w.content.store == nil}
	callersModels := w.callersModels(w.users)
	if len(callersModels) == 0 {
		return page
	}
	for _, usage := range callersModels {
		page.Models = append(page.Models,
			ModelTitle{Name: usage.Name, Kind: usage.kind(), Markdown: usage.isMarkdown()})
	}
	usage := callersModels[max(0, slices.Index(modelNames(callersModels), model))]
	page.Model = usage.Name
	page.From = usage.From
	page.Items = w.pageItems(usage)
	page.Markdown = usage.isMarkdown()
	page.OwnBrand = usage.ownBrandKeys()
	page.Footer = usage.footer()
	page.MaxImage = MaxImage
	page.setImagesApart(known)
	inUse := w.inUse(usage).Renderer
	inspection := inUse.Inspect()
	page.Variables = inspection.Variables
	unused := w.layer.base.Unused(usage.Name, w.caller.May(access.Admin|access.EveryModel))
	page.Warnings = slices.Concat(w.layer.withEdits.Warnings[usage.Name], inspection.Warnings, unused)
	sample, err := w.sample(usage)
	if err != nil {
		page.Warnings = append(page.Warnings, err.Error())
	}
	page.MadeUp = sample == nil
	if page.MadeUp {
		sample = inUse.SampleParams(usage.Model.Model)
	}
	gjson.ParseBytes(sample).ForEach(func(name, value gjson.Result) bool {
		page.Sample = append(page.Sample, [2]string{name.String(), value.Raw})
		return true
	})
	return page
}

// setImagesApart moves the data of each image from its item to Images.
func (s *ModelPage) setImagesApart(known []string) {
	s.Images = map[string]string{}
	keyOf := func(url string) string {
		key := fmt.Sprintf("%.16s", hashOf(url))
		if url != "" && !slices.Contains(known, key) {
			s.Images[key] = url
		}
		return key
	}
	for i, item := range s.Items {
		if item.Role == "image" {
			s.Items[i].Text = keyOf(item.Text)
			s.Items[i].File = keyOf(item.File)
		}
	}
}

func (u *modelUsage) footer() string {
	return cmp.Or(u.Renderer.RootedBrand(u.Brand).Footer, spareFooter)
}

func (u *modelUsage) kind() string {
	switch {
	case u.Template != "":
		return u.Engine
	case u.Content != "":
		return "content"
	}
	return "caller"
}

// pageItems returns a model's items with their roles, in the order in which an author thinks of them.
func (w *Workspace) pageItems(usage *modelUsage) (items []PageItem) {
	order := []string{"subject", "body", "content", "text", "layout", "footer", "include", "messages", "image", "brand"}
	subject, body, text, layout := usage.Renderer.Parts()
	roles := map[string]string{subjectItem(usage.Name): "subject", contentItem(usage.Name): "content"}
	roles[subject] = "subject"
	roles[body] = "body"
	roles[text] = "text"
	roles[layout] = "layout"
	roles[usage.footer()] = "footer"
	roles[brandItem] = "brand"
	for _, name := range w.offered(usage) {
		item := PageItem{Item: w.item(name), Role: "include"}
		if isFile(name) {
			item.Original = render.Original(name)
		}
		if render.IsMessages(name) {
			item.Role = "messages"
		}
		if isFile(name) && render.IsImage(name) {
			item.Role = "image"
		}
		if roles[name] != "" || item.Original != "" && roles[item.Original] != "" {
			item.Role = cmp.Or(roles[name], roles[item.Original])
		}
		items = append(items, item)
	}
	byRole := func(a, b PageItem) int { return slices.Index(order, a.Role) - slices.Index(order, b.Role) }
	slices.SortStableFunc(items, byRole)
	return items
}
