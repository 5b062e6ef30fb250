package content

import (
	"cmp"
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
}

// ModelTitle names one of the caller's models. Kind is its engine, "content" or "caller".
type ModelTitle struct {
	Name string `json:"name"`
	Kind string `json:"kind"`
}

// A SheetItem is an item with the job that it does for the model, and the file that it translates.
type SheetItem struct {
	Item
	Role     string `json:"role"`
	Original string `json:"original"`
}

// Sheet describes the model or, if the caller has none by that name, its first.
func (w *Workspace) Sheet(model string) Sheet {
	s := Sheet{Revision: w.layer.revision, Version: w.version.Number, ReadOnly: w.content.store == nil}
	mine := w.mine(w.users)
	if len(mine) == 0 {
		return s
	}
	for _, u := range mine {
		s.Models = append(s.Models, ModelTitle{u.Name, u.kind()})
	}
	u := mine[max(0, slices.Index(names(mine), model))]
	s.Model, s.From, s.Items = u.Name, u.From, w.sheetItems(u)
	inUse := w.inUse(u).Renderer
	report := inUse.Inspect()
	s.Variables = report.Variables
	unused := w.layer.base.Unused(u.Name, w.caller.Role == access.FullAdmin)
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
	order := []string{"subject", "body", "content", "text", "layout", "include", "messages"}
	subject, body, text, layout := u.Renderer.Parts()
	roles := map[string]string{subjectItem(u.Name): "subject", contentItem(u.Name): "content"}
	roles[subject], roles[body], roles[text], roles[layout] = "subject", "body", "text", "layout"
	for _, name := range u.items(w.live) {
		item := SheetItem{Item: w.item(name), Role: "include"}
		if isFile(name) {
			item.Original = render.Original(name)
		}
		if render.IsMessages(name) {
			item.Role = "messages"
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
