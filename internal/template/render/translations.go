package render

import (
	"maps"
	"regexp"
	"slices"
	"strings"
)

// A messageLine is one entry of a message file.
type messageLine struct {
	number    int
	key, text string
	// isStray is true of words with no key and = before them, as when a sentence is broken over two lines.
	isStray bool
}

var messageSyntax = regexp.MustCompile(`^((?:\\.|[^\s=:\\])+)\s*[=:]\s*(.*)`)

func messageLines(source string) (lines []messageLine) {
	continues := false
	for i, line := range strings.Split(strings.TrimPrefix(source, "\uFEFF"), "\n") {
		line = strings.TrimSpace(line)
		m := messageSyntax.FindStringSubmatch(line)
		switch {
		case continues:
			lines[len(lines)-1].text += line
		case line == "" || line[0] == '#' || line[0] == '!':
			continue
		case m != nil:
			lines = append(lines, messageLine{number: i + 1, key: m[1], text: m[2]})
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
var elision = regexp.MustCompile(`\pL'\{\d+\}?`)

func (e *version) messageMistakes(name, file string) (found []Mistake) {
	originals := messageLines(e.loaded[Original(name)].text)
	isTranslation := name != Original(name) && len(originals) > 0
	for _, line := range messageLines(e.loaded[name].text) {
		report := func(kind, about, message string) {
			found = append(found, Mistake{file, line.number, kind, about, message})
		}
		isKnown := e.quotes(line.key) || isTranslation && hasKey(originals, line.key)
		switch {
		case line.isStray && !isKnown:
			report("stray_line", "", `this line has no key and =, so it is not sent: `+
				`join it to the line above, or end that one with \`)
		case isTranslation && !isKnown:
			report("unknown_key", line.key, Original(name)+" has no key "+line.key+", so this text is never sent")
		case elision.MatchString(line.text):
			quoted := elision.FindString(line.text)
			report(KindApostrophe, quoted, "in "+quoted+", the apostrophe hides the argument: write two")
		}
	}
	return found
}

// quotes reports whether a template has a text between quotes, as it has the key of a message.
func (e *version) quotes(key string) bool {
	has := func(text string) bool {
		return strings.Contains(text, `"`+key+`"`) || strings.Contains(text, "'"+key+"'")
	}
	for name, src := range e.loaded {
		if !IsMessages(name) && has(src.text) {
			return true
		}
	}
	return has(e.subject)
}

// Untranslated is what the readers of one locale get in the model's own language.
type Untranslated struct {
	Subject bool     `json:"subject,omitempty"` // the config's
	Files   []string `json:"files,omitempty"`
	Keys    []string `json:"keys,omitempty"`
}

var (
	notWords = regexp.MustCompile(`<[^<>]*>|&\w+;|\]\([^()]*\)`)
	word     = regexp.MustCompile(`\pL{2}`)
)

func (e *version) hasWords(name, template string) bool {
	return word.MatchString(notWords.ReplaceAllString(withoutCode(template, e.isGo(name)), ""))
}

// Untranslated passes over a file that has no words of its own.
func (r *Renderer) Untranslated(tag string) (u Untranslated) {
	e := r.current.Load()
	language := func(l locale) string { return strings.Split(string(l), "_")[0] }
	l, err := parseLocale(tag)
	if err != nil || language(l) == language(e.locale) {
		return u
	}
	u.Subject = e.subjectFile == "" && !e.hasOwnSubject(l) && e.hasWords(subjectName, e.subject)
	for _, name := range slices.Sorted(maps.Keys(e.loaded)) {
		if name != Original(name) {
			continue
		}
		var translations []string
		for _, candidate := range l.candidates(name) {
			if src, ok := e.loaded[candidate]; ok && candidate != name {
				translations = append(translations, src.text)
			}
		}
		if IsMessages(name) {
			translated := messageLines(strings.Join(translations, "\n\n"))
			for _, line := range messageLines(e.loaded[name].text) {
				if e.quotes(line.key) && !hasKey(translated, line.key) {
					u.Keys = append(u.Keys, line.key)
				}
			}
		} else if translations == nil && e.hasWords(name, e.loaded[name].text) {
			u.Files = append(u.Files, r.library.tree.path(name))
		}
	}
	return u
}

// hasOwnSubject reports whether the Markdown file of a locale gives the subject.
func (e *version) hasOwnSubject(l locale) bool {
	if !e.markdown || e.body == "" {
		return false
	}
	found, text, err := e.files.find(e.body, l)
	if err != nil {
		return false
	}
	front, _ := splitFrontMatter(found, text) // it has compiled
	return front.subject != ""
}

// OverrulesSubject reports whether the Markdown gives the subject in every locale, so that the model's has no effect.
func (r *Renderer) OverrulesSubject() bool {
	e := r.current.Load()
	lacks := func(l locale) bool { return !e.hasOwnSubject(l) }
	return !lacks(e.locale) && !slices.ContainsFunc(e.locales, lacks)
}

// VariablesIn returns the params that the mail of one locale reads. An empty tag is the model's locale.
func (r *Renderer) VariablesIn(tag string) []string {
	t, err := r.current.Load().translation(tag)
	if err != nil {
		return nil
	}
	names, _ := t.variables() // a rendering reports that
	return names
}
