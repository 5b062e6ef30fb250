package render

import (
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strings"
)

// A Mistake is something in a template that renders, but not as its author meant.
type Mistake struct {
	File string // its path from the root, or [ContentFile]
	Line int
	// Kind lets the dashboard say it in plain words, and About is the text that those quote.
	Kind, About string
	Message     string
}

func (m Mistake) String() string { return fmt.Sprintf("%s:%d: %s", m.File, m.Line, m.Message) }

// Breaks is true of a mistake that surely loses text or a link.
func (m Mistake) Breaks() bool {
	return m.Kind == kindBadLink || m.Kind == kindOpenLink || m.Kind == kindOpenTag
}

// ContentFile stands for a file's name in mistakes in the model's content.
const ContentFile = "content"

// KindLookAlike is that of text such as {code}, which was meant to print a param.
const KindLookAlike = "look_alike"

const (
	kindBadLink  = "bad_link"
	kindOpenLink = "open_link"
	kindOpenTag  = "open_tag"
)

// Mistakes searches the templates' source, and so finds what is in a branch that no sample takes.
// content is the model's, and params are the names that its callers send.
func (r *Renderer) Mistakes(content string, params []string) (found []Mistake) {
	e := r.current.Load()
	params = slices.Concat(params, e.variables)
	search := func(name, text string, isHTML, isMarkdown bool) {
		file, isGo := r.library.tree.path(name), e.isGo(name)
		s := mistakeSearch{file: file, text: withoutCode(text, isGo)}
		if isMarkdown {
			s.text = withoutCodeSamples(s.text)
		}
		if isHTML {
			s.findInTags(isMarkdown)
		}
		if isMarkdown {
			s.findInMarkdownLinks()
		}
		if name != ContentFile {
			s.findLookAlikes(params, isGo)
		}
		found = append(found, s.found...)
	}
	search(ContentFile, content, e.html, e.markdown)
	search(subjectName, e.subject, false, false)
	for _, name := range slices.Sorted(maps.Keys(e.loaded)) {
		original := Original(name)
		if IsMessages(name) {
			found = append(found, e.messageMistakes(name, r.library.tree.path(name))...)
			continue
		}
		isHTML := e.html && original != e.text && original != e.subjectFile
		isMarkdown := isHTML && e.markdown && (hasExtension(name, ".md") || original == e.body)
		search(name, e.loaded[name].text, isHTML, isMarkdown)
	}
	return found
}

// printed stands where a template prints something, or may.
const printed = "\x00"

var (
	freeMarkerCode = regexp.MustCompile(`[$#]\{(?:"[^"\n]*"|'[^'\n]*'|\{[^{}]*\}|[^{}])*\}|\[=[^\]\n]*\]|` +
		`</?[#@](?:"[^"]*"|'[^']*'|\((?:[^()]|\([^()]*\))*\)|[^>])*>|\[/?[#@][a-zA-Z](?:"[^"]*"|'[^']*'|[^\]])*\]`)
	rawText = regexp.MustCompile(`(?is)<style\b[^<>]*>.*?</style>|<script\b[^<>]*>.*?</script>`)
)

func (e *version) isGo(name string) bool {
	_, wasParsedAsGo := e.goFiles.Load(name)
	return wasParsedAsGo || name == subjectName && !e.freeMarker
}

func masked(code string) string { return printed + strings.Repeat("\n", strings.Count(code, "\n")) }

// withoutCode leaves what a reader gets as it is written, on the lines that it had.
func withoutCode(text string, isGo bool) string {
	code := freeMarkerCode
	if isGo {
		code = goAction
	}
	for _, pattern := range []*regexp.Regexp{inert, code, rawText} {
		text = pattern.ReplaceAllStringFunc(text, masked)
	}
	return text
}

// withoutCodeSamples takes out Markdown that only speaks of a tag or a link. A one-time code stays,
// since it may be a look-alike.
func withoutCodeSamples(text string) string {
	return notShown.ReplaceAllStringFunc(text, func(code string) string {
		if strings.ContainsAny(code, "<[") {
			return masked(code)
		}
		return code
	})
}

// A mistakeSearch is that of one file.
type mistakeSearch struct {
	file, text string
	found      []Mistake
}

func (s *mistakeSearch) report(offset int, kind, about, format string) {
	about = fmt.Sprintf("%.60s", strings.ReplaceAll(about, printed, "…"))
	s.found = append(s.found, Mistake{s.file, lineAt(s.text, offset), kind, about, fmt.Sprintf(format, about)})
}

var (
	tagStart = regexp.MustCompile(`</?[a-zA-Z][a-zA-Z\d:-]*`)
	// commonTag leaves out such as "a <b", which in Markdown is text.
	commonTag = regexp.MustCompile(`(?i)^</?(?:a|p|div|span|img|br|strong|em|table|tr|td|h[1-6])[\s/]`)
	// linkAttribute captures a link in whichever quotes it has.
	linkAttribute = regexp.MustCompile(`(?i)\s(?:href|src)\s*=\s*(?:"([^"]*)"|'([^']*)'|([^\s>]+))`)
	// tagRest is lenient about an attribute that follows another's quote, as browsers are.
	tagRest = regexp.MustCompile(`^(?:=\s*"[^"]*"|=\s*'[^']*'|[^<>"])*>`)
)

func (s *mistakeSearch) findInTags(isMarkdown bool) {
	end := 0
	for _, at := range tagStart.FindAllStringIndex(s.text, -1) {
		if at[0] < end || isMarkdown && !commonTag.MatchString(s.text[at[0]:]) {
			continue
		}
		rest := tagRest.FindString(s.text[at[1]:])
		if rest == "" {
			s.report(at[0], kindOpenTag, s.text[at[0]:at[1]], "the tag %s has a quote that is not closed, or no >")
			continue
		}
		end = at[1] + len(rest)
		for _, m := range linkAttribute.FindAllStringSubmatch(rest, -1) {
			s.checkLink(at[0], m[1]+m[2]+m[3])
		}
	}
}

// wholeLink matches the start of a link that leads somewhere from a mail.
var wholeLink = regexp.MustCompile(`(?i)^(?:\x00|#|\{\{|//[^/]|[a-z][a-z\d+-]*:[^/]|[a-z][a-z\d+.-]*://[^/])`)

func (s *mistakeSearch) checkLink(offset int, link string) {
	link = strings.TrimSpace(link)
	if !wholeLink.MatchString(link) || strings.ContainsAny(link, "“”‘’<>") {
		s.report(offset, kindBadLink, link, "the link %q leads nowhere: write all of it, "+
			"as in https://example.com, with no curly quotes")
	}
}

var (
	// markdownLink captures the mark of an image, and the bracket before the address.
	markdownLink = regexp.MustCompile(`(!?)\[[^\[\]\n]*\](\(|（)`)
	// linkTarget captures a link up to its closing bracket, past any title.
	linkTarget = regexp.MustCompile(`^\s*(?:<([^<>\n]*)>|((?:[^\s()]|\([^\s()]*\))*))(?:\s+(?:"[^"]*"|'[^']*'))?\s*\)`)
)

func (s *mistakeSearch) findInMarkdownLinks() {
	for _, at := range markdownLink.FindAllStringSubmatchIndex(s.text, -1) {
		rest := s.text[at[1]:]
		isImage, isWide := at[3] > at[2], s.text[at[4]:at[5]] != "("
		if strings.HasSuffix(s.text[:at[0]], `\`) || isWide && !wholeLink.MatchString(rest) {
			continue
		}
		target := linkTarget.FindStringSubmatch(rest)
		switch {
		case target == nil || isWide:
			s.report(at[0], kindOpenLink, s.text[at[0]:at[4]],
				"the link %s needs its address between ( and ), with no spaces")
		case !isImage || !IsImage(target[1]+target[2]): // loading has found each image that is a file
			s.checkLink(at[0], target[1]+target[2])
		}
	}
}

// lookAlike captures the name in what people write who misremember how a param is printed.
var lookAlike = regexp.MustCompile(`(?:[$＄] ?)?[{｛]{1,2} ?[.$]?([\pL_][\pL\pN_]*)[\w.]* ?[}｝]{1,2}|` +
	`[$＄][(（]?([a-zA-Z_]\w*)[)）]?`)

func (s *mistakeSearch) findLookAlikes(params []string, isGo bool) {
	for _, at := range lookAlike.FindAllStringIndex(s.text, -1) {
		m := lookAlike.FindStringSubmatch(s.text[at[0]:at[1]])
		name := m[1] + m[2]
		if !slices.Contains(params, name) {
			continue
		}
		right := "${" + name + "}"
		if isGo {
			right = "{{." + name + "}}"
		}
		s.report(at[0], KindLookAlike, m[0], "%s is sent as it is: to print the param, write "+right)
	}
}
