package render

import (
	"maps"
	"slices"
	"strings"

	"github.com/mailpool/mailpool/internal/lazyregexp"
)

// A messageLine is one entry of a message file.
type messageLine struct {
	number    int
	key, text string
	// isStray is true of words with no key and = before them, as when a sentence is broken over two lines.
	isStray bool
}

var messageSyntax = lazyregexp.New(`^((?:\\.|[^\s=:\\])+)\s*[=:]\s*(.*)`)

func messageLines(source string) (lines []messageLine) {
	continues := false
	for i, line := range strings.Split(strings.TrimPrefix(source, "\uFEFF"), "\n") {
		line = strings.TrimSpace(line)
		match := messageSyntax().FindStringSubmatch(line)
		switch {
		case continues:
			lines[len(lines)-1].text += line
		case line == "" || line[0] == '#' || line[0] == '!':
			continue
		case match != nil:
			lines = append(lines, messageLine{number: i + 1, key: match[1], text: match[2]})
		default:
			lines = append(lines, messageLine{number: i + 1, key: strings.Fields(line)[0], text: line, isStray: true})
		}
		continues = (len(line)-len(strings.TrimRight(line, `\`)))%2 == 1
	}
	return lines
}

func hasKey(lines []messageLine, key string) bool {
	return slices.ContainsFunc(lines, func(line messageLine) bool { return line.key == key })
}

// elision matches French's l'{0}, in which the apostrophe quotes the argument.
var elision = lazyregexp.New(`\pL'\{\d+\}?`)

func (v *version) messageMistakes(name, file string) (found []Mistake) {
	originals := messageLines(v.loaded[Original(name)].text)
	isTranslation := name != Original(name) && len(originals) > 0
	for _, line := range messageLines(v.loaded[name].text) {
		report := func(kind, about, message string) {
			found = append(found, Mistake{file, line.number, kind, about, message})
		}
		isKnown := v.mentionsKey(line.key) || isTranslation && hasKey(originals, line.key)
		switch {
		case line.isStray && !isKnown:
			report("stray_line", "", `this line has no key and =, so it is not sent: `+
				`join it to the line above, or end that one with \`)
		case isTranslation && !isKnown:
			report("unknown_key", line.key, Original(name)+" has no key "+line.key+", so this text is never sent")
		case elision().MatchString(line.text):
			quoted := elision().FindString(line.text)
			report(KindApostrophe, quoted, "in "+quoted+", the apostrophe hides the argument: write two")
		}
	}
	return found
}

// mentionsKey reports whether any template has a message's key between quotes, and so probably uses that message.
func (v *version) mentionsKey(key string) bool {
	has := func(text string) bool {
		return strings.Contains(text, `"`+key+`"`) || strings.Contains(text, "'"+key+"'")
	}
	for name, src := range v.loaded {
		if !IsMessages(name) && has(src.text) {
			return true
		}
	}
	return has(v.subject)
}

// Untranslated is what the readers of one locale get in the model's own language.
type Untranslated struct {
	Subject bool     `json:"subject,omitempty"` // the config's
	Files   []string `json:"files,omitempty"`
	Keys    []string `json:"keys,omitempty"`
}

var (
	notWords = lazyregexp.New(`<[^<>]*>|&\w+;|\]\([^()]*\)`)
	word     = lazyregexp.New(`\pL{2}`)
)

// hasWords reports whether a template has words of its own, apart from its code and markup.
func (v *version) hasWords(name, template string) bool {
	return word().MatchString(notWords().ReplaceAllString(withoutCode(template, v.isGo(name)), ""))
}

// Untranslated returns what is not translated for a locale. It leaves out a file that has no words of its own.
func (r *Renderer) Untranslated(tag string) (missing Untranslated) {
	current := r.current.Load()
	language := func(loc locale) string { return strings.Split(string(loc), "_")[0] }
	loc, err := parseLocale(tag)
	if err != nil || language(loc) == language(current.locale) {
		return missing
	}
	missing.Subject = current.subjectFile == "" && !current.hasOwnSubject(loc) &&
		current.hasWords(subjectName, current.subject)
	for _, name := range slices.Sorted(maps.Keys(current.loaded)) {
		if name != Original(name) {
			continue
		}
		var translations []string
		for _, candidate := range loc.candidates(name) {
			if src, ok := current.loaded[candidate]; ok && candidate != name {
				translations = append(translations, src.text)
			}
		}
		if IsMessages(name) {
			translated := messageLines(strings.Join(translations, "\n\n"))
			for _, line := range messageLines(current.loaded[name].text) {
				if current.mentionsKey(line.key) && !hasKey(translated, line.key) {
					missing.Keys = append(missing.Keys, line.key)
				}
			}
		} else if translations == nil && current.hasWords(name, current.loaded[name].text) {
			missing.Files = append(missing.Files, r.cache.tree.path(name))
		}
	}
	return missing
}

// hasOwnSubject reports whether the Markdown file of a locale gives the subject.
func (v *version) hasOwnSubject(loc locale) bool {
	if !v.markdown || v.body == "" {
		return false
	}
	found, text, err := v.files.find(v.body, loc)
	if err != nil {
		return false
	}
	front, _ := splitFrontMatter(found, text) // it has compiled
	return front.subject != ""
}

// OverrulesSubject reports whether the Markdown gives the subject in every locale, so that the model's has no effect.
func (r *Renderer) OverrulesSubject() bool {
	current := r.current.Load()
	lacks := func(loc locale) bool { return !current.hasOwnSubject(loc) }
	return !lacks(current.locale) && !slices.ContainsFunc(current.locales, lacks)
}

// VariablesIn returns the params that the mail of one locale reads. An empty tag is the model's locale.
func (r *Renderer) VariablesIn(tag string) []string {
	t, err := r.current.Load().translation(tag)
	if err != nil {
		return nil
	}
	names, _ := t.variables() // rendering reports such an error
	return names
}
