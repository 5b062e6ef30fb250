package content

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/mailpool/mailpool/internal/access"
	"github.com/mailpool/mailpool/internal/lazyregexp"
	"github.com/mailpool/mailpool/internal/template/render"
)

// The limits on one publication.
const (
	maxChanges = 200
	maxText    = 1 << 20
	maxNote    = 1000
)

// A request is refused with one of these errors, or with a [*Fault].
var (
	ErrForbidden = errors.New("not allowed")
	ErrStale     = errors.New("changed meanwhile")
	ErrNotFound  = errors.New("not found")
	ErrInvalid   = errors.New("invalid request")
)

// Changes holds the new text of each item. A nil text gives the item back to its file.
type Changes map[string]*string

// A Workspace is the content as one caller may see and change it.
type Workspace struct {
	*catalog
	content *Content
	layer   *layer
	caller  access.Caller
	// samples, by model, take the place of the sample files.
	samples map[string]json.RawMessage
}

// Workspace returns the latest version, for a caller.
func (c *Content) Workspace(
	ctx context.Context, caller access.Caller, samples map[string]json.RawMessage,
) (*Workspace, error) {
	l, err := c.sync(ctx)
	if err != nil {
		return nil, err
	}
	return &Workspace{catalog: l.catalog(), content: c, layer: l, caller: caller, samples: samples}, nil
}

// Version returns the number of the version.
func (w *Workspace) Version() int { return w.version.Number }

// callersModels returns those of users that the caller's token covers.
func (w *Workspace) callersModels(users []*modelUsage) []*modelUsage {
	return slices.DeleteFunc(slices.Clone(users), func(usage *modelUsage) bool { return !w.caller.Has(usage.Name) })
}

// mayRead reports whether the caller has one of the models that use an item.
func (w *Workspace) mayRead(item string) bool { return len(w.callersModels(w.usersOf(item))) > 0 }

// mayEdit reports whether the caller has all the models that use an item.
func (w *Workspace) mayEdit(item string) bool {
	users := w.usersOf(item)
	return len(users) > 0 && len(w.callersModels(users)) == len(users)
}

// An Item is one text that a model uses.
type Item struct {
	Name     string   `json:"name" doc:"A file's path, model:NAME:subject, model:NAME:content or config:brand."`
	Text     string   `json:"text" doc:"What is in use, with LF for line ends. An image is a data: URL."`
	Edited   bool     `json:"edited" doc:"Whether that is a published edit."`
	Editable bool     `json:"editable" doc:"False if a model that the token lacks uses it too."`
	Models   []string `json:"models" nullable:"false" doc:"Those of the token's models that use it."`
	Conflict bool     `json:"conflict" doc:"Whether the file has changed under the edit."`
	File     string   `json:"file,omitempty" doc:"What the file holds, under an edit."`
}

// Items returns all that the caller may read, by name.
func (w *Workspace) Items() []Item {
	var all []string
	for _, usage := range w.callersModels(w.users) {
		all = append(all, w.offered(usage)...)
	}
	slices.Sort(all)
	items := []Item{}
	for _, name := range slices.Compact(all) {
		items = append(items, w.item(name))
	}
	return items
}

// offered returns a model's items, except for a subject that its Markdown overrules.
// Such a subject is still offered while it has a conflict, so that someone can resolve that.
func (w *Workspace) offered(usage *modelUsage) []string {
	subjectFile, _, _, _ := usage.Renderer.Parts()
	isOverruled := w.inUse(usage).Renderer.OverrulesSubject()
	return slices.DeleteFunc(usage.items(w.live), func(item string) bool {
		isSubject := item == subjectItem(usage.Name) || render.Original(item) == subjectFile
		return isOverruled && isSubject && !w.inConflict(item)
	})
}

func (w *Workspace) item(name string) Item {
	users := w.usersOf(name)
	item := Item{
		Name:     name,
		Text:     w.text(name),
		Editable: w.mayEdit(name),
		Models:   modelNames(w.callersModels(users)),
		Conflict: w.inConflict(name),
	}
	_, item.Edited = w.live[name]
	if item.Edited {
		item.File = users[0].fileText(name)
	}
	return item
}

// A draft is a set of changes that the caller is allowed to make, but has not published.
type draft struct {
	changed []string          // the items that would differ
	texts   map[string]string // every edit that would be live
	uploads []string          // the images that it brings
	// overrules is true if publishing resolves the conflicts of the changed items.
	overrules bool
}

// draft checks changes and makes a draft of them. It gives the same error for another editor's item as for one that
// does not exist, so that it reveals neither.
func (w *Workspace) draft(changes Changes) (*draft, error) {
	if len(changes) > maxChanges {
		return nil, fmt.Errorf("%w: more than %d changes", ErrInvalid, maxChanges)
	}
	dr := &draft{texts: maps.Clone(w.live)}
	items := slices.DeleteFunc(slices.Sorted(maps.Keys(changes)), isUpload)
	for _, item := range items {
		if w.mayRead(item) && !w.mayEdit(item) {
			return nil, fmt.Errorf("%w: %s is also used by a model that this token does not have", ErrForbidden, item)
		}
		if !w.mayEdit(item) {
			return nil, fmt.Errorf("%w: %.200q is neither an item of this token's models, nor a translation of one",
				ErrForbidden, item)
		}
	}
	for _, item := range items {
		file, err := w.usersOf(item)[0].read(item)
		if err != nil {
			return nil, &Fault{File: item, Line: 1, Message: err.Error()}
		}
		text := file
		given := changes[item]
		if given != nil {
			text, err = w.accept(item, normalizeText(*given), file)
			if err != nil {
				return nil, err
			}
		}
		if text != w.text(item) {
			dr.changed = append(dr.changed, item)
		}
		dr.texts[item] = text
		if text == file {
			delete(dr.texts, item)
		}
	}
	return dr, w.draftUploads(dr, changes)
}

// accept checks the text that is given for an item, and returns it as it would be read back from its file.
func (w *Workspace) accept(item, text, file string) (string, error) {
	switch {
	case item == brandItem:
		brand, err := parseBrand(text)
		return brandText(brand), err
	case isFile(item) && render.IsImage(item):
		if text == file { // which may be larger than an upload
			return text, nil
		}
		if _, _, err := imageText(item, text); err != nil {
			return "", err
		}
		data, _, err := render.DecodeImage(text)
		return render.DataURL(item, string(data)), err
	case strings.HasSuffix(item, ":subject") && !isFile(item) && text != w.text(item):
		text = strings.TrimSpace(text)
	}
	return text, checkText(item, text)
}

func checkText(item, text string) error {
	at := strings.IndexByte(text, 0)
	switch {
	case len(text) > maxText:
		return &Fault{File: item, Line: 1, Message: fmt.Sprintf("the text is over the limit of %d MB", maxText>>20)}
	case strings.TrimSpace(text) == "":
		return &Fault{File: item, Line: 1, Kind: kindEmpty, Message: "the text is empty"}
	case at >= 0:
		return &Fault{File: item, Line: lineAt(text, at), Message: "the text holds a NUL character"}
	}
	return nil
}

var templateFile = lazyregexp.New(`(?i)\.(ftl[hx]?|html?|gohtml|tmpl|png|jpe?g|gif)$`)

// readLimits confines a draft to the files that the caller may read. It may also include a file that this model
// once had and no other names and, for an admin of every model, any template or image that no model uses.
func (w *Workspace) readLimits(usage *modelUsage) render.Overlay {
	callersModels := w.callersModels(w.users)
	had := w.version.Scopes[usage.Name].Had
	return render.Overlay{MayRead: func(file string) bool {
		namesIt := func(other *modelUsage) bool { return slices.Contains(other.Renderer.Files(), file) }
		usesIt := func(other *modelUsage) bool { return other.uses(file) }
		switch {
		case usage.mayRead(file, false), isUpload(file):
			return true
		case isFile(file) && slices.ContainsFunc(callersModels, usesIt):
			return true
		case slices.Contains(had, file) && !slices.ContainsFunc(w.users, namesIt):
			return true
		}
		isAdmin := w.caller.May(access.Admin | access.EveryModel)
		return isAdmin && templateFile().MatchString(file) && len(w.usersOf(file)) == 0
	}}
}

// usageOf looks up one of the caller's models. A token that is limited to some models gets the same error for
// another model as for one that does not exist.
func (w *Workspace) usageOf(model string) (*modelUsage, error) {
	if !w.caller.Has(model) {
		return nil, fmt.Errorf("%w: this token may not use that model", ErrForbidden)
	}
	if _, err := w.layer.base.Model(model); err != nil {
		return nil, err
	}
	return w.users[slices.Index(modelNames(w.users), model)], nil
}
