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
	// Revision differs whenever a preview might.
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
	// Markdown is true of a model that has the brand. OwnBrand are the keys of that which it overrules.
	Markdown bool     `json:"markdown"`
	OwnBrand []string `json:"own_brand"`
	// Footer is the item that has the model's footer, or in which one can be started.
	Footer   string `json:"footer"`
	MaxImage int    `json:"max_image"`
	// Images has the data: URLs of the items that are images, whose texts are keys to it.
	// It leaves out those that the page has, since the page asks every second.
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

// Sheet describes the model or, if the caller has none by that name, its first.
// known are the keys of the images that the caller has.
func (w *Workspace) Sheet(model string, known []string) Sheet {
	s := Sheet{Revision: w.layer.revision, Version: w.version.Number, ReadOnly: w.content.store == nil}
	mine := w.mine(w.users)
	if len(mine) == 0 {
		return s
	}
	for _, u := range mine {
		s.Models = append(s.Models, ModelTitle{u.Name, u.kind(), u.isMarkdown()})
	}
	u := mine[max(0, slices.Index(names(mine), model))]
	s.Model, s.From, s.Items = u.Name, u.From, w.sheetItems(u)
	s.Markdown, s.OwnBrand, s.Footer, s.MaxImage = u.isMarkdown(), u.ownBrandKeys(), u.footer(), MaxImage
	s.setImagesApart(known)
	inUse := w.inUse(u).Renderer
	report := inUse.Inspect()
	s.Variables = report.Variables
	unused := w.layer.base.Unused(u.Name, w.caller.May(access.Admin|access.EveryModel))
	s.Warnings = slices.Concat(w.layer.laid.Warnings[u.Name], report.Warnings, unused)
	sample, err := w.sample(u)
	if err != nil {
		s.Warnings = append(s.Warnings, err.Error())
	}
	s.MadeUp = sample == nil
	if s.MadeUp {
		sample = inUse.MakeUp(u.Model.Model)
	}
	gjson.ParseBytes(sample).ForEach(func(name, value gjson.Result) bool {
		s.Sample = append(s.Sample, [2]string{name.String(), value.Raw})
		return true
	})
	return s
}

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
			s.Items[i].Text, s.Items[i].File = keyOf(item.Text), keyOf(item.File)
		}
	}
}

func (u *usage) footer() string { return cmp.Or(u.Renderer.RootedBrand(u.Brand).Footer, spareFooter) }

func (u *usage) kind() string {
	switch {
	case u.Template != "":
		return u.Engine
	case u.Content != "":
		return "content"
	}
	return "caller"
}

// sheetItems come in the order in which an author thinks of them.
func (w *Workspace) sheetItems(u *usage) (items []SheetItem) {
	order := []string{"subject", "body", "content", "text", "layout", "footer", "include", "messages", "image", "brand"}
	subject, body, text, layout := u.Renderer.Parts()
	roles := map[string]string{subjectItem(u.Name): "subject", contentItem(u.Name): "content"}
	roles[subject], roles[body], roles[text], roles[layout] = "subject", "body", "text", "layout"
	roles[u.footer()], roles[brandItem] = "footer", "brand"
	for _, name := range w.offered(u) {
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
