package render

import (
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strings"

	"github.com/mailpool/mailpool/internal/lazyregexp"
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

// IsInFile is false of a mistake in the subject or the content that the config gives a model.
func (m Mistake) IsInFile() bool { return m.File != ContentFile && m.File != subjectName }

// ContentFile stands for a file's name in mistakes in the model's content.
const ContentFile = "content"

// KindLookAlike is the Kind for text such as {code}, which was meant to print a param.
const KindLookAlike = "look_alike"

// KindApostrophe is the Kind for a message such as d'{0}, whose apostrophe hides the argument.
const KindApostrophe = "apostrophe"

const (
	kindBadLink  = "bad_link"
	kindOpenLink = "open_link"
	kindOpenTag  = "open_tag"
)

// Mistakes searches the templates' source, and so finds what is in a branch that no sample takes.
// content is the model's, and params are the names that its callers send.
func (r *Renderer) Mistakes(content string, params []string) (found []Mistake) {
	current := r.current.Load()
	params = slices.Concat(params, current.variables)
	search := func(name, text string, isHTML, isMarkdown bool) {
		file := r.cache.tree.path(name)
		isGo := current.isGo(name)
		finder := mistakeSearch{file: file, text: withoutCode(text, isGo)}
		if isMarkdown {
			finder.text = withoutCodeSamples(finder.text)
		}
		if name != ContentFile {
			finder.findLookAlikes(params, isGo)
		}
		if isMarkdown {
			finder.text = withoutPlainText(finder.text)
		}
		if isHTML {
			finder.findInTags(isMarkdown)
		}
		if isMarkdown {
			finder.findInMarkdownLinks()
			finder.findInLinkDefinitions()
		}
		found = append(found, finder.found...)
	}
	search(ContentFile, content, current.html, current.markdown)
	search(subjectName, current.subject, false, false)
	for _, name := range slices.Sorted(maps.Keys(current.loaded)) {
		original := Original(name)
		if IsMessages(name) {
			found = append(found, current.messageMistakes(name, r.cache.tree.path(name))...)
			continue
		}
		isHTML := current.html && original != current.text && original != current.subjectFile
		isMarkdown := isHTML && current.markdown && (hasExtension(name, ".md") || original == current.body)
		search(name, current.loaded[name].text, isHTML, isMarkdown)
	}
	return found
}

// outputMask replaces a template's code in the text that is searched. It stands for whatever the code may print.
const outputMask = "\x00"

var (
	freeMarkerCode = lazyregexp.New(`[$#]\{(?:"[^"\n]*"|'[^'\n]*'|\{[^{}]*\}|[^{}])*\}|\[=[^\]\n]*\]|` +
		`</?[#@](?:"[^"]*"|'[^']*'|\((?:[^()]|\([^()]*\))*\)|[^>])*>|\[/?[#@][a-zA-Z](?:"[^"]*"|'[^']*'|[^\]])*\]`)
	rawText = lazyregexp.New(`(?is)<style\b[^<>]*>.*?</style>|<script\b[^<>]*>.*?</script>`)
)

func (v *version) isGo(name string) bool {
	_, wasParsedAsGo := v.goFiles.Load(name)
	return wasParsedAsGo || name == subjectName && !v.freeMarker
}

// masked returns the replacement for a piece of code. It keeps the line breaks, so that lines keep their numbers.
func masked(code string) string { return outputMask + strings.Repeat("\n", strings.Count(code, "\n")) }

// withoutCode masks a template's code, comments, styles and scripts. What is left reaches the reader as it is written.
func withoutCode(text string, isGo bool) string {
	code := freeMarkerCode()
	if isGo {
		code = goAction
	}
	for _, pattern := range []*regexp.Regexp{commentOrLiteral, code, rawText()} {
		text = pattern.ReplaceAllStringFunc(text, masked)
	}
	return text
}

// withoutCodeSamples takes out Markdown that only speaks of a tag or a link. A one-time code stays,
// since it may be a look-alike.
func withoutCodeSamples(text string) string {
	return codeOrEscapedImage.ReplaceAllStringFunc(text, func(code string) string {
		if strings.ContainsAny(code, "<[") {
			return masked(code)
		}
		return code
	})
}

var markdownEscape = lazyregexp.New(`\\[\\\[\]()<>!]`)

// withoutPlainText takes out what cannot be a link or a tag: the subject, the preview, and marks after a backslash.
func withoutPlainText(text string) string {
	front, err := splitFrontMatter("", text)
	if err == nil { // an included file may start with a rule, which is no front matter
		text = front.body
	}
	return markdownEscape().ReplaceAllString(text, "_")
}

// A mistakeSearch looks for mistakes in one file, whose code has been masked.
type mistakeSearch struct {
	file, text string
	found      []Mistake
}

func (s *mistakeSearch) report(offset int, kind, about, format string) {
	about = fmt.Sprintf("%.60s", strings.ReplaceAll(about, outputMask, "…"))
	s.found = append(s.found, Mistake{s.file, lineAt(s.text, offset), kind, about, fmt.Sprintf(format, about)})
}

var (
	tagStart = lazyregexp.New(`</?[a-zA-Z][a-zA-Z\d:-]*`)
	// commonTag matches only well-known tags, since in Markdown something like "a <b" is text.
	commonTag = lazyregexp.New(`(?i)^</?(?:a|p|div|span|img|br|strong|em|table|tr|td|h[1-6])[\s/]`)
	// tagAttribute captures a name, and its value in whichever quotes it has.
	tagAttribute = lazyregexp.New(`([\w:-]+)\s*=\s*(?:"([^"]*)"|'([^']*)'|([^\s>]+))`)
	// tagRest is lenient about an attribute that follows another's quote, as browsers are.
	tagRest = lazyregexp.New(`^(?:=\s*"[^"]*"|=\s*'[^']*'|[^<>"])*>`)
)

func (s *mistakeSearch) findInTags(isMarkdown bool) {
	end := 0
	for _, at := range tagStart().FindAllStringIndex(s.text, -1) {
		if at[0] < end || isMarkdown && !commonTag().MatchString(s.text[at[0]:]) {
			continue
		}
		rest := tagRest().FindString(s.text[at[1]:])
		if rest == "" {
			s.report(at[0], kindOpenTag, s.text[at[0]:at[1]], "the tag %s has a quote that is not closed, or no >")
			continue
		}
		end = at[1] + len(rest)
		for _, m := range tagAttribute().FindAllStringSubmatch(rest, -1) {
			if strings.EqualFold(m[1], "href") || strings.EqualFold(m[1], "src") {
				s.checkLink(at[0], m[2]+m[3]+m[4])
			}
		}
	}
}

// wholeLink matches the start of a link that leads somewhere from a mail.
var wholeLink = lazyregexp.New(`(?i)^(?:\x00|#|\{\{|//[^/]|[a-z][a-z\d+-]*:[^/]|[a-z][a-z\d+.-]*://[^/])`)

// mistypedLink matches what passes for a whole link, but has a web scheme without its slashes, or a stray quote or
// angle bracket. An apostrophe within a word, as in /wiki/L’été, is part of the address.
var mistypedLink = lazyregexp.New(`(?i)^https?:[^/\x00]|[“”‘<>]|’(?:\PL|$)`)

func (s *mistakeSearch) checkLink(offset int, link string) {
	link = strings.TrimSpace(link)
	if !wholeLink().MatchString(link) || mistypedLink().MatchString(link) && !strings.HasPrefix(link, "data:") {
		s.report(offset, kindBadLink, link, "the link %q leads nowhere: write all of it, "+
			"as in https://example.com, with no curly quotes")
	}
}

var (
	// bracketOrBlankLine matches the marks around a link's words, and the end of a paragraph, which no link crosses.
	bracketOrBlankLine = lazyregexp.New(`[\[\]]|\n[ \t]*\n`)
	// linkTarget captures a link from its opening bracket to its closing one, past any title.
	linkTarget = lazyregexp.New(`^\(\s*(?:<([^<>\n]*)>|((?:[^\s()]|\([^\s()]*\))*))` + linkTitle + `\s*\)`)
	linkLabel  = lazyregexp.New(`\[[^\[\]\n]+\]`)
	// linkDefinition captures the label and the address in a line such as "[shop]: https://example.com".
	linkDefinition = lazyregexp.New(`(?m)^[ \t]*(\[[^\[\]\n]+\]):[ \t]*<?([^\s<>]+)>?` + linkTitle + `[ \t]*$`)
)

const linkTitle = `(?:\s+(?:"[^"]*"|'[^']*'|\([^()]*\)))?`

// findInMarkdownLinks pairs the square brackets, since a link's words may hold more of them, as an image does.
func (s *mistakeSearch) findInMarkdownLinks() {
	var open []int
	for _, at := range bracketOrBlankLine().FindAllStringIndex(s.text, -1) {
		mark := s.text[at[0]]
		switch {
		case mark == '[':
			open = append(open, at[0])
		case mark == ']' && len(open) > 0:
			s.checkMarkdownLink(open[len(open)-1], at[1])
			open = open[:len(open)-1]
		default:
			open = nil
		}
	}
}

// checkMarkdownLink checks the address, if any, that follows the bracketed words from start to end.
func (s *mistakeSearch) checkMarkdownLink(start, end int) {
	rest := s.text[end:]
	afterWideBracket, isWide := strings.CutPrefix(rest, "（")
	isMeantAsLink := strings.HasPrefix(rest, "(") || isWide && wholeLink().MatchString(afterWideBracket)
	if !isMeantAsLink {
		return
	}
	isImage := strings.HasSuffix(s.text[:start], "!")
	target := linkTarget().FindStringSubmatch(rest)
	switch {
	case target == nil:
		s.report(start, kindOpenLink, s.text[start:end],
			"the link %s needs its address between ( and ), with no spaces")
	case !isImage || !IsImage(target[1]+target[2]): // loading has found each image that is a file
		s.checkLink(start, target[1]+target[2])
	}
}

// findInLinkDefinitions passes over a label that nothing refers to, since that makes no link.
func (s *mistakeSearch) findInLinkDefinitions() {
	uses := map[string]int{}
	for _, label := range linkLabel().FindAllString(s.text, -1) {
		uses[strings.ToLower(label)]++
	}
	for _, at := range linkDefinition().FindAllStringSubmatchIndex(s.text, -1) {
		label, link := s.text[at[2]:at[3]], s.text[at[4]:at[5]]
		if uses[strings.ToLower(label)] > 1 && !IsImage(link) {
			s.checkLink(at[0], link)
		}
	}
}

// lookAlike captures the name in what people write who misremember how a param is printed.
var lookAlike = lazyregexp.New(`(?:[$＄] ?)?[{｛]{1,2} ?[.$]?([\pL_][\pL\pN_]*)[\w.]* ?[}｝]{1,2}|` +
	`[$＄][(（]?([a-zA-Z_]\w*)[)）]?`)

func (s *mistakeSearch) findLookAlikes(params []string, isGo bool) {
	for _, at := range lookAlike().FindAllStringIndex(s.text, -1) {
		match := lookAlike().FindStringSubmatch(s.text[at[0]:at[1]])
		name := match[1] + match[2]
		if !slices.Contains(params, name) {
			continue
		}
		right := "${" + name + "}"
		if isGo {
			right = "{{." + name + "}}"
		}
		s.report(at[0], KindLookAlike, match[0], "%s is sent as it is: to print the param, write "+right)
	}
}
