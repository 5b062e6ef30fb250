package content

import (
	"errors"
	"io/fs"
	"maps"
	"slices"
	"strings"

	"github.com/mailpool/mailpool/internal/render"
	"github.com/mailpool/mailpool/internal/setup"
)

// A catalog says, for one version and one state of the files, which models use
// which items, and which edits are live. It never changes.
type catalog struct {
	version version
	users   []*user           // in the config's order
	live    map[string]string // the text of each edit that has not ended, by item
}

// A user is a model, as its files and the config have it, with the items that it uses.
type user struct {
	*setup.Model
	own      map[string]bool // whatever is published
	includes []string        // through its edits
	foreign  []string
	// computed is true of a file that params may make it include, though that is not there yet.
	computed func(file string) bool
}

const modelPrefix = "model:"

func subjectItem(model string) string { return modelPrefix + model + ":subject" }
func contentItem(model string) string { return modelPrefix + model + ":content" }
func isFile(item string) bool         { return !strings.HasPrefix(item, modelPrefix) }

func newCatalog(base *setup.Setup, v version, texts map[hash]string, ended *endings) *catalog {
	c := &catalog{version: v, live: map[string]string{}}
	fixed := map[string]bool{} // the files that any model reads whatever its params
	for _, mc := range base.Config.Models {
		u := &user{Model: base.Models[mc.Name], own: map[string]bool{}}
		for _, file := range u.Renderer.Files() {
			u.own[file], fixed[file] = true, true
		}
		c.users = append(c.users, u)
	}
	for _, u := range c.users {
		u.findComputed(fixed, v.Scopes[u.Name].Foreign)
		if u.Subject != "" && u.SubjectTemplate == "" {
			u.own[subjectItem(u.Name)] = true
		}
		if u.Content != "" {
			u.own[contentItem(u.Name)] = true
		}
	}
	c.findLive(texts, ended)
	for _, u := range c.users {
		if u.usesAny(c.live) {
			u.includes = v.Scopes[u.Name].Includes
		}
	}
	c.findLive(texts, ended) // for what only those includes reach
	return c
}

// findComputed gives the model what its computed includes may reach, but for other models' files.
func (u *user) findComputed(fixed map[string]bool, foreign []string) {
	isForeign := func(file string) bool {
		original := render.Original(file)
		return fixed[file] || fixed[original] || slices.Contains(foreign, file) || slices.Contains(foreign, original)
	}
	files, matches := u.Renderer.Computed(isForeign)
	for _, file := range files {
		u.own[file] = true
	}
	for _, file := range slices.Sorted(maps.Keys(fixed)) {
		if matches(file) && !u.own[file] {
			u.foreign = append(u.foreign, file)
		}
	}
	u.computed = func(file string) bool { return matches(file) && !isForeign(file) }
}

func (c *catalog) findLive(texts map[hash]string, ended *endings) {
	for item, e := range c.version.Edits {
		users := c.usersOf(item)
		if e.Text == "" || len(users) == 0 {
			continue
		}
		// Another program on this store may have another file by that name.
		file := hashOf(users[0].file(item))
		isOurs := file == e.File || slices.ContainsFunc(users, func(u *user) bool { return slices.Contains(e.Models, u.Name) })
		if !ended.judge(item, e, file) && isOurs {
			c.live[item] = texts[e.Text]
		}
	}
}

// uses is true of the translations of what it uses too, whether or not they exist.
func (u *user) uses(item string) bool {
	has := func(item string) bool { return u.own[item] || slices.Contains(u.includes, item) }
	return has(item) || isFile(item) && has(render.Original(item))
}

func (u *user) usesAny(texts map[string]string) bool {
	return slices.ContainsFunc(slices.Collect(maps.Keys(texts)), u.uses)
}

// mayRead is what its edited templates are confined to.
func (u *user) mayRead(file string) bool { return isFile(file) && (u.uses(file) || u.computed(file)) }

// read returns what an item's file, or the config, holds.
func (u *user) read(item string) (text string, err error) {
	switch item {
	case subjectItem(u.Name):
		text = u.Subject
	case contentItem(u.Name):
		text = u.Content
	default:
		if text, err = u.Renderer.Read(item); errors.Is(err, fs.ErrNotExist) {
			err = nil
		}
	}
	return plain(text), err
}

// file is read, to which a file that cannot be read is no file.
func (u *user) file(item string) string {
	text, _ := u.read(item)
	return text
}

func (c *catalog) usersOf(item string) []*user {
	return slices.DeleteFunc(slices.Clone(c.users), func(u *user) bool { return !u.uses(item) })
}

func names(users []*user) (names []string) {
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
		return users[0].file(item)
	}
	return ""
}

// inConflict is true of an item whose file has changed under a live edit.
func (c *catalog) inConflict(item string) bool {
	_, live := c.live[item]
	return live && hashOf(c.usersOf(item)[0].file(item)) != c.version.Edits[item].File
}

// items returns those that a model uses, or that exist in the texts as translations of them.
func (u *user) items(texts map[string]string) []string {
	items := slices.Concat(slices.Collect(maps.Keys(u.own)), u.includes, slices.Collect(maps.Keys(texts)))
	slices.Sort(items)
	return slices.DeleteFunc(slices.Compact(items), func(item string) bool { return !u.uses(item) || texts[item]+u.file(item) == "" })
}

// overlaid compiles the model with texts in place of its items.
func (u *user) overlaid(texts map[string]string, o render.Overlay) (*setup.Model, error) {
	o.Subject, o.Texts = u.Subject, texts
	if subject, ok := texts[subjectItem(u.Name)]; ok {
		o.Subject = subject
	}
	return u.Overlaid(o, texts[contentItem(u.Name)])
}
