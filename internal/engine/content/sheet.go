package content

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/tidwall/gjson"

	"github.com/mailpool/mailpool/internal/access"
	"github.com/mailpool/mailpool/internal/template/render"
)

// A Sheet is what the dashboard shows of one model.
type Sheet struct {
	// Revision changes whenever a preview might have changed.
	Revision  int          `json:"revision"`
	Version   int          `json:"version"`
	ReadOnly  bool         `json:"read_only"`
	Models    []ModelTitle `json:"models"`
	Model     string       `json:"model"`
	From      string       `json:"from"`
	Items     []SheetItem  `json:"items"`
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

// A SheetItem is an item with the job that it does for the model, and the file that it translates.
type SheetItem struct {
	Item
	Role     string `json:"role"`
	Original string `json:"original"`
}

// Sheet describes a model. If the caller has no model of that name, it describes the caller's first.
// known lists the keys of the images that the page already has.
func (w *Workspace) Sheet(model string, known []string) Sheet {
	sheet := Sheet{Revision: w.layer.revision, Version: w.version.Number, ReadOnly: w.content.store == nil}
	callersModels := w.callersModels(w.users)
	if len(callersModels) == 0 {
		return sheet
	}
	for _, usage := range callersModels {
		sheet.Models = append(sheet.Models,
			ModelTitle{Name: usage.Name, Kind: usage.kind(), Markdown: usage.isMarkdown()})
	}
	usage := callersModels[max(0, slices.Index(modelNames(callersModels), model))]
	sheet.Model = usage.Name
	sheet.From = usage.From
	sheet.Items = w.sheetItems(usage)
	sheet.Markdown = usage.isMarkdown()
	sheet.OwnBrand = usage.ownBrandKeys()
	sheet.Footer = usage.footer()
	sheet.MaxImage = MaxImage
	sheet.setImagesApart(known)
	inUse := w.inUse(usage).Renderer
	report := inUse.Inspect()
	sheet.Variables = report.Variables
	unused := w.layer.base.Unused(usage.Name, w.caller.May(access.Admin|access.EveryModel))
	sheet.Warnings = slices.Concat(w.layer.withEdits.Warnings[usage.Name], report.Warnings, unused)
	sample, err := w.sample(usage)
	if err != nil {
		sheet.Warnings = append(sheet.Warnings, err.Error())
	}
	sheet.MadeUp = sample == nil
	if sheet.MadeUp {
		sample = inUse.SampleParams(usage.Model.Model)
	}
	gjson.ParseBytes(sample).ForEach(func(name, value gjson.Result) bool {
		sheet.Sample = append(sheet.Sample, [2]string{name.String(), value.Raw})
		return true
	})
	return sheet
}

// setImagesApart moves the data of each image from its item to Images.
func (s *Sheet) setImagesApart(known []string) {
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

// sheetItems returns a model's items with their roles, in the order in which an author thinks of them.
func (w *Workspace) sheetItems(usage *modelUsage) (items []SheetItem) {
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
		item := SheetItem{Item: w.item(name), Role: "include"}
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
	byRole := func(a, b SheetItem) int { return slices.Index(order, a.Role) - slices.Index(order, b.Role) }
	slices.SortStableFunc(items, byRole)
	return items
}
