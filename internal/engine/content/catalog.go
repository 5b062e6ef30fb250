package content

import (
	"errors"
	"io/fs"
	"maps"
	"slices"
	"strings"

	"github.com/mailpool/mailpool/internal/config"
	"github.com/mailpool/mailpool/internal/engine/setup"
	"github.com/mailpool/mailpool/internal/template/render"
)

// A catalog says, for one version and one state of the files, which models use
// which items, and which edits are live. It never changes.
type catalog struct {
	version version
	users   []*modelUsage     // in the config's order
	live    map[string]string // the text of each edit that has not ended, by item
}

// A modelUsage is a model, as its files and the config define it, with the items that it uses.
type modelUsage struct {
	*setup.Model
	own       map[string]bool // the items that it uses whatever is published
	includes  []string        // the files that it uses only through its edits
	foreign   []string        // other models' files that its computed includes would match
	claims    claims          // shared by all models
	published scope           // what the catalog's version lets its edits read
	// sharedBrand is the config's top-level brand, with its files given by their items' names.
	sharedBrand config.Brand
	// computed reports whether params could make the model include a file, even one that does not exist yet.
	computed func(file string) bool
}

// claims records which files belong to some model.
type claims struct {
	named map[string]bool // the files that the config names, such as a model's body or layout
	used  map[string]bool // all files that any model uses
}

const modelPrefix = "model:"

func subjectItem(model string) string { return modelPrefix + model + ":subject" }
func contentItem(model string) string { return modelPrefix + model + ":content" }
func isFile(item string) bool {
	return !strings.HasPrefix(item, modelPrefix) && !strings.HasPrefix(item, brandItem)
}

func newCatalog(base *setup.Setup, ver version, texts map[hash]string, ended *endings) *catalog {
	c := &catalog{version: ver, live: map[string]string{}}
	all := claims{named: map[string]bool{}, used: map[string]bool{}}
	for _, model := range base.Config.Models {
		usage := &modelUsage{
			Model:     base.Models[model.Name],
			own:       map[string]bool{},
			claims:    all,
			published: ver.Scopes[model.Name],
		}
		usage.own[subjectItem(usage.Name)] = usage.Subject != "" && usage.SubjectTemplate == ""
		usage.own[contentItem(usage.Name)] = usage.Content != ""
		usage.sharedBrand = usage.Renderer.RootedBrand(base.Config.Brand)
		usage.own[brandItem] = usage.isMarkdown()
		if usage.isMarkdown() && usage.Brand.Footer == "" {
			usage.own[spareFooter] = true
		}
		for _, file := range usage.parts() {
			all.named[file] = true
		}
		c.users = append(c.users, usage)
	}
	c.claim(func(usage *modelUsage) []string {
		// invite_hr.ftl is no translation of invite.ftl if it is another model's body.
		return slices.DeleteFunc(usage.Renderer.Files(), func(file string) bool {
			return all.named[file] && !slices.Contains(usage.parts(), file) && file != render.Original(file)
		})
	})
	// A computed include is one whose path depends on params. The more of its path is spelled out, the earlier it
	// may claim files.
	for _, vagueness := range []render.Vagueness{render.KnownPrefix, render.InFolder, render.Anywhere} {
		taken := all.used
		if vagueness == render.KnownPrefix {
			taken = all.named
		}
		c.claim(func(usage *modelUsage) (files []string) {
			files, usage.computed = usage.Renderer.DynamicIncludes(vagueness, func(file string) bool {
				if usage.own[file] {
					return false
				}
				return taken[file] || taken[render.Original(file)] || slices.Contains(usage.published.Foreign, file)
			})
			return files
		})
	}
	used := slices.Sorted(maps.Keys(all.used))
	for _, usage := range c.users {
		for _, file := range used {
			if usage.computed(file) && !usage.own[file] {
				usage.foreign = append(usage.foreign, file)
			}
		}
	}
	c.findLive(texts, ended)
	for _, usage := range c.users {
		if usage.usesAny(c.live) {
			usage.includes = usage.published.Includes
		}
	}
	c.findLive(texts, ended) // again, for the items that only those includes reach
	return c
}

// claim gives each model the files that the function returns for it. The files are marked as used only afterwards,
// so that no model sees another's claims from the same round.
func (c *catalog) claim(files func(*modelUsage) []string) {
	var claimed []string
	for _, usage := range c.users {
		for _, file := range files(usage) {
			usage.own[file] = true
			claimed = append(claimed, file)
		}
	}
	for _, file := range claimed {
		c.users[0].claims.used[file] = true
	}
}

func (u *modelUsage) isMarkdown() bool { return u.ContentType == config.Markdown }

// parts returns the template files that the config names for the model.
func (u *modelUsage) parts() []string {
	subject, body, text, layout := u.Renderer.Parts()
	return []string{subject, body, text, layout}
}

// findLive notes each edit that a model here uses and that has not ended.
func (c *catalog) findLive(texts map[hash]string, ended *endings) {
	for item, change := range c.version.Edits {
		users := c.usersOf(item)
		if change.Text == "" || len(users) == 0 {
			continue
		}
		// Another program on this store may have another file by that name.
		file := hashOf(users[0].fileText(item))
		wasEditedFor := func(usage *modelUsage) bool { return slices.Contains(change.Models, usage.Name) }
		isOurs := file == change.File || slices.ContainsFunc(users, wasEditedFor)
		hasEnded := ended.observe(item, change, file)
		if !hasEnded && isOurs {
			c.live[item] = texts[change.Text]
		}
	}
}

// owns reports whether an item is the model's own, or a translation of one, whether or not that exists.
func (u *modelUsage) owns(item string) bool {
	return u.own[item] || isFile(item) && !u.claims.named[item] && u.own[render.Original(item)]
}

func (u *modelUsage) uses(item string) bool {
	return u.owns(item) ||
		slices.Contains(u.includes, item) ||
		!u.claims.named[item] && slices.Contains(u.includes, render.Original(item))
}

func (u *modelUsage) usesAny(texts map[string]string) bool {
	return slices.ContainsFunc(slices.Collect(maps.Keys(texts)), u.uses)
}

// mayRead reports whether the model's edited templates may read a file. Unless they are trusted, a computed include
// cannot reach another model's file.
func (u *modelUsage) mayRead(file string, trusted bool) bool {
	isForeign := func(file string) bool { return u.claims.used[file] || slices.Contains(u.published.Foreign, file) }
	if !isFile(file) {
		return false
	}
	if u.uses(file) {
		return true
	}
	return u.computed(file) && (trusted || !isForeign(file) && !isForeign(render.Original(file)))
}

// read returns what an item's file, or the config, holds.
func (u *modelUsage) read(item string) (text string, err error) {
	switch item {
	case subjectItem(u.Name):
		text = u.Subject
	case contentItem(u.Name):
		text = u.Content
	case brandItem:
		text = brandText(u.sharedBrand)
	default:
		text, err = u.Renderer.Read(item)
		if errors.Is(err, fs.ErrNotExist) {
			err = nil
		}
	}
	return normalizeText(text), err
}

// fileText is like read, but ignores errors: a file that cannot be read counts as absent.
func (u *modelUsage) fileText(item string) string {
	text, _ := u.read(item)
	return text
}

func (c *catalog) usersOf(item string) []*modelUsage {
	return slices.DeleteFunc(slices.Clone(c.users), func(usage *modelUsage) bool { return !usage.uses(item) })
}

func modelNames(users []*modelUsage) (names []string) {
	for _, usage := range users {
		names = append(names, usage.Name)
	}
	return names
}

// text returns what is in use for an item, or "" if there is no such thing.
func (c *catalog) text(item string) string {
	if text, ok := c.live[item]; ok {
		return text
	}
	users := c.usersOf(item)
	if len(users) > 0 {
		return users[0].fileText(item)
	}
	return ""
}

// inConflict reports whether an item's file has changed since its live edit was made.
func (c *catalog) inConflict(item string) bool {
	_, live := c.live[item]
	return live && hashOf(c.usersOf(item)[0].fileText(item)) != c.version.Edits[item].File
}

// items returns the items that the model uses, including translations that exist only in texts.
func (u *modelUsage) items(texts map[string]string) []string {
	items := slices.Concat(slices.Collect(maps.Keys(u.own)), u.includes, slices.Collect(maps.Keys(texts)))
	slices.Sort(items)
	isLeftOut := func(item string) bool { return !u.uses(item) || texts[item]+u.fileText(item) == "" }
	return slices.DeleteFunc(slices.Compact(items), isLeftOut)
}

// overlaid compiles the model with texts in place of its items.
func (u *modelUsage) overlaid(texts map[string]string, overlay render.Overlay) (*setup.Model, error) {
	overlay.Subject = u.Subject
	overlay.Texts = texts
	if subject, ok := texts[subjectItem(u.Name)]; ok {
		overlay.Subject = subject
	}
	if u.isMarkdown() {
		overlay.Brand = new(u.editedBrand(texts))
	}
	return u.Overlaid(overlay, texts[contentItem(u.Name)])
}
