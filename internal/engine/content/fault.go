package content

import (
	"cmp"
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/mailpool/mailpool/internal/lazyregexp"
	"github.com/mailpool/mailpool/internal/template/render"
)

// A Fault is what is wrong with a text, and where.
type Fault struct {
	Model  string `json:"model,omitempty"`
	Locale string `json:"locale,omitempty"`
	File   string `json:"file,omitempty"` // an item's name
	Line   int    `json:"line,omitempty"`
	// Kind lets the dashboard explain the fault in plain words. About is the name that it mentions, such as a param's.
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

// A localeError is an error from rendering in one locale. An empty locale is the model's own.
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

// faultKinds recognises the error messages of both template languages. A group captures what the error is about.
var faultKinds = []struct {
	name    string
	message func() *regexp.Regexp
}{
	{kindMissingMessage, lazyregexp.New(`has the key (\S+)|^msg\(["']([^"']+).*has this key`)},
	{
		"missing_param",
		lazyregexp.New(`^(.+?): (?:is null or missing|the value is missing or null)|` +
			`at <\$?\.?([^>]*)>: (?:map has no entry|nil pointer)`),
	},
	{"unattached", unattached},
	{kindNoImage, lazyregexp.New(`(\S+): it is not a PNG`)},
	{"missing_image", lazyregexp.New(`(?:the image|the brand's logo:) (\S+): `)},
	{"front_matter", lazyregexp.New(`neither subject: nor|between the --- lines|is given twice|no second ---`)},
	{"missing_file", lazyregexp.New(`no such file under|leads outside|file does not exist|not a path under`)},
	{"missing_function", lazyregexp.New(`^([\pL\pN_]+).*functions define this|function "([^"]+)" not defined`)},
	{"no_body", lazyregexp.New(`never prints the body|body would be empty`)},
	{"endless", lazyregexp.New(`limit exceeded`)},
	{"encoding", lazyregexp.New(`cannot hold the character '(.+)'`)},
	{
		kindUnclosed,
		lazyregexp.New(`unclosed|unterminated|not closed|has no (?:\{\{end|</|-->)|[>\]] is missing|` +
			`end of the text|EOF`),
	},
}

// fault turns an error into a Fault, by finding the item and line that it names. If it names several, the last is
// used, since that is the innermost.
func (w *Workspace) fault(usage *modelUsage, dr *draft, err error) *Fault {
	fault := &Fault{Model: usage.Name, Message: err.Error()}
	if in, ok := errors.AsType[*localeError](err); ok {
		fault.Locale = in.locale
	}
	if located, ok := errors.AsType[*Fault](err); ok {
		fault.File = located.File
		fault.Line = located.Line
		fault.Message = located.Message
		fault.Kind = located.Kind
		fault.About = located.About
	}
	if fault.Kind != "" {
		return fault
	}
	items := usage.items(dr.texts)
	known := map[string]string{"subject": subjectItem(usage.Name), samplePath(usage.Name): samplePath(usage.Name)}
	known[render.ContentFile] = contentItem(usage.Name)
	for _, other := range append(w.callersModels(w.users), usage) {
		for _, item := range other.items(dr.texts) {
			known[render.Name(item)] = item
		}
	}
	text := fault.Message
	last := -1
	for name, item := range known {
		position := regexp.MustCompile(`(?:^|: |template:)` + regexp.QuoteMeta(name) + `:(\d+)(?::\d+)?:? *`)
		for _, at := range position.FindAllStringSubmatchIndex(text, -1) {
			if at[0] > last {
				fault.Line, _ = strconv.Atoi(text[at[2]:at[3]])
				fault.File = item
				fault.Message = text[at[1]:]
				last = at[0]
			}
		}
	}
	changed := slices.DeleteFunc(slices.Clone(dr.changed), func(item string) bool { return !usage.uses(item) })
	if fault.File == "" && len(changed) > 0 {
		fault.File = changed[0]
		fault.Line = 1
	}
	for _, kind := range faultKinds {
		match := kind.message().FindStringSubmatch(fault.Message)
		if match != nil {
			fault.Kind = kind.name
			fault.About = strings.Join(match[1:], "")
			break
		}
	}
	if fault.Kind == "" || fault.Kind == kindUnclosed {
		fault.blameOpenParam(dr.texts[fault.File])
	}
	if fault.Kind == kindMissingMessage {
		w.blameMessages(fault, dr, slices.DeleteFunc(items, func(item string) bool { return !render.IsMessages(item) }))
	}
	return fault
}

// openParam captures a param whose brace is not closed before the next one opens, or its line ends.
var openParam = lazyregexp.New(`(?m)(\$\{[\w.]*)[^{}\n]*(?:\$\{|$)`)

// blameOpenParam finds the cause of a syntax error. The parser reads on past a missing brace,
// and complains of whatever it meets there.
func (f *Fault) blameOpenParam(text string) {
	at := openParam().FindStringSubmatchIndex(text)
	if at != nil && lineAt(text, at[0]) <= f.Line {
		f.Kind = kindUnclosed
		f.About = text[at[2]:at[3]]
		f.Line = lineAt(text, at[0])
		f.Message = f.About + " has no closing }"
	}
}

var messageKey = lazyregexp.New(`^\s*([^\s=:#!][^\s=:]*)`)

// blameMessages moves a missing key's fault from the template to the line that
// misspells it, if a translation or the text in use shows that the template is right.
func (w *Workspace) blameMessages(fault *Fault, dr *draft, files []string) {
	keys := func(text string) (keys []string) {
		for line := range strings.Lines(text) {
			keys = append(keys, strings.TrimSpace(messageKey().FindString(line)))
		}
		return keys
	}
	var correctKeys []string
	for _, file := range files {
		keysInUse := keys(w.text(file))
		if slices.Contains(keysInUse, fault.About) {
			correctKeys = append(correctKeys, keysInUse...)
		}
	}
	bestScore := -1
	for _, file := range files {
		draftKeys := keys(cmp.Or(dr.texts[file], w.usersOf(file)[0].fileText(file)))
		for i, key := range draftKeys {
			score := likeness(key, fault.About)
			isMisspelling := correctKeys != nil && key != "" && !slices.Contains(correctKeys, key) &&
				!slices.Contains(draftKeys, fault.About)
			if isMisspelling && score > bestScore {
				fault.File = file
				fault.Line = i + 1
				bestScore = score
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
