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
	users   []*usage          // in the config's order
	live    map[string]string // the text of each edit that has not ended, by item
}

// A usage is a model, as its files and the config have it, with the items that it uses.
type usage struct {
	*setup.Model
	own       map[string]bool // whatever is published
	includes  []string        // through its edits
	foreign   []string        // see scope
	claims    claims
	published scope
	// sharedBrand is the config's top-level one, with its files named as items are.
	sharedBrand config.Brand
	// computed is true of a file that params may make it include, though that is not there yet.
	computed func(file string) bool
}

// claims are the files that any model has.
type claims struct {
	named map[string]bool // by the config, as a model's own body or the like
	used  map[string]bool
}

const modelPrefix = "model:"

func subjectItem(model string) string { return modelPrefix + model + ":subject" }
func contentItem(model string) string { return modelPrefix + model + ":content" }
func isFile(item string) bool {
	return !strings.HasPrefix(item, modelPrefix) && !strings.HasPrefix(item, brandItem)
}

func newCatalog(base *setup.Setup, v version, texts map[hash]string, ended *endings) *catalog {
	c := &catalog{version: v, live: map[string]string{}}
	all := claims{named: map[string]bool{}, used: map[string]bool{}}
	for _, mc := range base.Config.Models {
		u := &usage{Model: base.Models[mc.Name], own: map[string]bool{}, claims: all, published: v.Scopes[mc.Name]}
		u.own[subjectItem(u.Name)] = u.Subject != "" && u.SubjectTemplate == ""
		u.own[contentItem(u.Name)] = u.Content != ""
		u.sharedBrand = u.Renderer.RootedBrand(base.Config.Brand)
		u.own[brandItem] = u.isMarkdown()
		if u.isMarkdown() && u.Brand.Footer == "" {
			u.own[spareFooter] = true
		}
		for _, file := range u.parts() {
			all.named[file] = true
		}
		c.users = append(c.users, u)
	}
	c.claim(func(u *usage) []string { // invite_hr.ftl is no translation of invite.ftl if it is another model's body
		return slices.DeleteFunc(u.Renderer.Files(), func(file string) bool {
			return all.named[file] && !slices.Contains(u.parts(), file) && file != render.Original(file)
		})
	})
	// The more that a computed include says of its path, the better its claim.
	for _, vagueness := range []render.Vagueness{render.Spelled, render.InFolder, render.Anywhere} {
		taken := all.used
		if vagueness == render.Spelled {
			taken = all.named
		}
		c.claim(func(u *usage) (files []string) {
			files, u.computed = u.Renderer.Computed(vagueness, func(file string) bool {
				return !u.own[file] &&
					(taken[file] || taken[render.Original(file)] || slices.Contains(u.published.Foreign, file))
			})
			return files
		})
	}
	used := slices.Sorted(maps.Keys(all.used))
	for _, u := range c.users {
		for _, file := range used {
			if u.computed(file) && !u.own[file] {
				u.foreign = append(u.foreign, file)
			}
		}
	}
	c.findLive(texts, ended)
	for _, u := range c.users {
		if u.usesAny(c.live) {
			u.includes = u.published.Includes
		}
	}
	c.findLive(texts, ended) // for what only those includes reach
	return c
}

// claim gives each model some files. None sees another's claims of the same round.
func (c *catalog) claim(files func(*usage) []string) {
	var claimed []string
	for _, u := range c.users {
		for _, file := range files(u) {
			u.own[file], claimed = true, append(claimed, file)
		}
	}
	for _, file := range claimed {
		c.users[0].claims.used[file] = true
	}
}

func (u *usage) isMarkdown() bool { return u.ContentType == config.Markdown }

func (u *usage) parts() []string {
	subject, body, text, layout := u.Renderer.Parts()
	return []string{subject, body, text, layout}
}

func (c *catalog) findLive(texts map[hash]string, ended *endings) {
	for item, e := range c.version.Edits {
		users := c.usersOf(item)
		if e.Text == "" || len(users) == 0 {
			continue
		}
		// Another program on this store may have another file by that name.
		file := hashOf(users[0].fileText(item))
		wasEditedFor := func(u *usage) bool { return slices.Contains(e.Models, u.Name) }
		isOurs := file == e.File || slices.ContainsFunc(users, wasEditedFor)
		if !ended.judge(item, e, file) && isOurs {
			c.live[item] = texts[e.Text]
		}
	}
}

// owns is true of the translations of its own items too, whether or not they exist.
func (u *usage) owns(item string) bool {
	return u.own[item] || isFile(item) && !u.claims.named[item] && u.own[render.Original(item)]
}

func (u *usage) uses(item string) bool {
	return u.owns(item) ||
		slices.Contains(u.includes, item) ||
		!u.claims.named[item] && slices.Contains(u.includes, render.Original(item))
}

func (u *usage) usesAny(texts map[string]string) bool {
	return slices.ContainsFunc(slices.Collect(maps.Keys(texts)), u.uses)
}

// mayRead is what its edited templates are confined to.
func (u *usage) mayRead(file string, trusted bool) bool {
	isForeign := func(file string) bool { return u.claims.used[file] || slices.Contains(u.published.Foreign, file) }
	return isFile(file) &&
		(u.uses(file) || u.computed(file) && (trusted || !isForeign(file) && !isForeign(render.Original(file))))
}

// read returns what an item's file, or the config, holds.
func (u *usage) read(item string) (text string, err error) {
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
	return plain(text), err
}

// fileText is read, to which a file that cannot be read is no file.
func (u *usage) fileText(item string) string {
	text, _ := u.read(item)
	return text
}

func (c *catalog) usersOf(item string) []*usage {
	return slices.DeleteFunc(slices.Clone(c.users), func(u *usage) bool { return !u.uses(item) })
}

func names(users []*usage) (names []string) {
	for _, u := range users {
		names = append(names, u.Name)
	}
	return names
}

// text returns what is in use for an item, or "" if there is no such thing.
func (c *catalog) text(item string) string {
	if text, ok := c.live[item]; ok {
		return text
	} else if users := c.usersOf(item); len(users) > 0 {
		return users[0].fileText(item)
	}
	return ""
}

// inConflict is true of an item whose file has changed under a live edit.
func (c *catalog) inConflict(item string) bool {
	_, live := c.live[item]
	return live && hashOf(c.usersOf(item)[0].fileText(item)) != c.version.Edits[item].File
}

// items returns those that a model uses, or that exist in the texts as translations of them.
func (u *usage) items(texts map[string]string) []string {
	items := slices.Concat(slices.Collect(maps.Keys(u.own)), u.includes, slices.Collect(maps.Keys(texts)))
	slices.Sort(items)
	isLeftOut := func(item string) bool { return !u.uses(item) || texts[item]+u.fileText(item) == "" }
	return slices.DeleteFunc(slices.Compact(items), isLeftOut)
}

// overlaid compiles the model with texts in place of its items.
func (u *usage) overlaid(texts map[string]string, o render.Overlay) (*setup.Model, error) {
	o.Subject, o.Texts = u.Subject, texts
	if subject, ok := texts[subjectItem(u.Name)]; ok {
		o.Subject = subject
	}
	if u.isMarkdown() {
		o.Brand = new(u.brandUnder(texts))
	}
	return u.Overlaid(o, texts[contentItem(u.Name)])
}
