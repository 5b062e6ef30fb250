package content

import (
	"cmp"
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/mailpool/mailpool/internal/template/render"
)

// A Fault is what is wrong with a text, and where.
type Fault struct {
	Model  string `json:"model,omitempty"`
	Locale string `json:"locale,omitempty"`
	File   string `json:"file,omitempty"` // an item's name
	Line   int    `json:"line,omitempty"`
	// Kind lets the dashboard say it in plain words, and About is the name that those need.
	Kind    string `json:"kind,omitempty"`
	About   string `json:"about,omitempty"`
	Message string `json:"message,omitempty"`
}

func (f *Fault) Error() string {
	text := f.Message
	if f.File != "" {
		text = fmt.Sprintf("%s:%d: %s", f.File, f.Line, text)
	}
	if f.Locale != "" {
		text += ", in " + f.Locale
	}
	if f.Model != "" {
		text += ", for the model " + f.Model
	}
	return text
}

// A localeError arose in one locale, or in the model's own if that is empty.
type localeError struct {
	locale string
	error
}

func (e *localeError) Unwrap() error { return e.error }

const (
	kindEmpty          = "empty"
	kindMissingMessage = "missing_message"
	kindNoImage        = "no_image"
	kindUnclosed       = "unclosed"
)

// kinds know both languages' errors. A group captures what one is about.
var kinds = []struct {
	name    string
	message *regexp.Regexp
}{
	{kindMissingMessage, regexp.MustCompile(`has the key (\S+)|^msg\(["']([^"']+).*has this key`)},
	{
		"missing_param",
		regexp.MustCompile(`^(.+?): (?:is null or missing|the value is missing or null)|` +
			`at <\$?\.?([^>]*)>: (?:map has no entry|nil pointer)`),
	},
	{"unattached", unattached},
	{kindNoImage, regexp.MustCompile(`(\S+): it is not a PNG`)},
	{"missing_image", regexp.MustCompile(`(?:the image|the brand's logo:) (\S+): `)},
	{"front_matter", regexp.MustCompile(`neither subject: nor|between the --- lines|is given twice|no second ---`)},
	{"missing_file", regexp.MustCompile(`no such file under|leads outside|file does not exist|not a path under`)},
	{"missing_function", regexp.MustCompile(`^([\pL\pN_]+).*functions define this|function "([^"]+)" not defined`)},
	{"no_body", regexp.MustCompile(`never prints the body|body would be empty`)},
	{"endless", regexp.MustCompile(`limit exceeded`)},
	{"encoding", regexp.MustCompile(`cannot hold the character '(.+)'`)},
	{
		kindUnclosed,
		regexp.MustCompile(`unclosed|unterminated|not closed|has no (?:\{\{end|</|-->)|[>\]] is missing|` +
			`end of the text|EOF`),
	},
}

// fault finds the item and line in an error. Of several, the innermost comes last.
func (w *Workspace) fault(u *usage, dr *draft, err error) *Fault {
	f := &Fault{Model: u.Name, Message: err.Error()}
	if in, ok := errors.AsType[*localeError](err); ok {
		f.Locale = in.locale
	}
	if located, ok := errors.AsType[*Fault](err); ok {
		f.File, f.Line, f.Message = located.File, located.Line, located.Message
		f.Kind, f.About = located.Kind, located.About
	}
	if f.Kind != "" {
		return f
	}
	items := u.items(dr.texts)
	known := map[string]string{"subject": subjectItem(u.Name), samplePath(u.Name): samplePath(u.Name)}
	known[render.ContentFile] = contentItem(u.Name)
	for _, other := range append(w.mine(w.users), u) {
		for _, item := range other.items(dr.texts) {
			known[render.Name(item)] = item
		}
	}
	text, last := f.Message, -1
	for name, item := range known {
		position := regexp.MustCompile(`(?:^|: |template:)` + regexp.QuoteMeta(name) + `:(\d+)(?::\d+)?:? *`)
		for _, at := range position.FindAllStringSubmatchIndex(text, -1) {
			if at[0] > last {
				f.Line, _ = strconv.Atoi(text[at[2]:at[3]])
				f.File, f.Message, last = item, text[at[1]:], at[0]
			}
		}
	}
	changed := slices.DeleteFunc(slices.Clone(dr.changed), func(item string) bool { return !u.uses(item) })
	if f.File == "" && len(changed) > 0 {
		f.File, f.Line = changed[0], 1
	}
	for _, kind := range kinds {
		if m := kind.message.FindStringSubmatch(f.Message); m != nil {
			f.Kind, f.About = kind.name, strings.Join(m[1:], "")
			break
		}
	}
	if f.Kind == "" || f.Kind == kindUnclosed {
		f.blameOpenParam(dr.texts[f.File])
	}
	if f.Kind == kindMissingMessage {
		w.blameMessages(f, dr, slices.DeleteFunc(items, func(item string) bool { return !render.IsMessages(item) }))
	}
	return f
}

// openParam captures a param whose brace is not closed before the next one opens, or its line ends.
var openParam = regexp.MustCompile(`(?m)(\$\{[\w.]*)[^{}\n]*(?:\$\{|$)`)

// blameOpenParam finds the cause of a syntax error. The parser reads on past a missing brace,
// and complains of whatever it meets there.
func (f *Fault) blameOpenParam(text string) {
	at := openParam.FindStringSubmatchIndex(text)
	if at != nil && lineAt(text, at[0]) <= f.Line {
		f.Kind, f.About, f.Line = kindUnclosed, text[at[2]:at[3]], lineAt(text, at[0])
		f.Message = f.About + " has no closing }"
	}
}

var messageKey = regexp.MustCompile(`^\s*([^\s=:#!][^\s=:]*)`)

// blameMessages moves a missing key's fault from the template to the line that
// misspells it, if a translation or the text in use shows that the template is right.
func (w *Workspace) blameMessages(f *Fault, dr *draft, files []string) {
	keys := func(text string) (keys []string) {
		for line := range strings.Lines(text) {
			keys = append(keys, strings.TrimSpace(messageKey.FindString(line)))
		}
		return keys
	}
	var right []string
	for _, file := range files {
		if had := keys(w.text(file)); slices.Contains(had, f.About) {
			right = append(right, had...)
		}
	}
	closest := -1
	for _, file := range files {
		has := keys(cmp.Or(dr.texts[file], w.usersOf(file)[0].fileText(file)))
		for i, key := range has {
			alike := likeness(key, f.About)
			if right != nil &&
				key != "" &&
				!slices.Contains(right, key) &&
				!slices.Contains(has, f.About) &&
				alike > closest {
				f.File, f.Line, closest = file, i+1, alike
			}
		}
	}
}

// likeness counts the bytes that two texts share at their starts and ends.
func likeness(a, b string) (n int) {
	for n < min(len(a), len(b)) && a[n] == b[n] {
		n++
	}
	for i := 1; n < min(len(a), len(b)) && a[len(a)-i] == b[len(b)-i]; i++ {
		n++
	}
	return n
}
