package render

import (
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strings"

	"github.com/mailpool/mailpool/internal/lazyregexp"
)

// A Inspection describes a model's templates.
type Inspection struct {
	Variables []string // the params that they read, sorted
	Locales   []string // those that have files of their own, such as "zh-CN"
	Warnings  []string // what loads but is probably a mistake, and edits that do not load
}

// goSyntax matches what is surely an action of a Go template.
var goSyntax = lazyregexp.New(`\{\{-?\s*(?:(?:if|range|with) )?\.[\pL_][^}\n]*\}\}`)

var (
	velocitySyntax = lazyregexp.New(`#(?:if|foreach|set) ?\( ?!?\$\w+`)
	jinjaSyntax    = lazyregexp.New(`\{%-? ?(?:if|for|block|extends|include) `)
)

var thymeleafSyntax = lazyregexp.New(`\b(xmlns:th|(th:|data-th-)[a-z]+)\s*=`)

// Inspect describes the templates in use.
func (r *Renderer) Inspect() Inspection {
	current := r.current.Load()
	report := Inspection{
		Variables: slices.Clone(current.variables),
		Warnings:  append(r.refusedEdits(), current.warnings.list()...),
	}
	for _, loc := range current.locales {
		report.Locales = append(report.Locales, loc.tag())
	}
	report.Warnings = append(report.Warnings, current.loadedWarnings()...)
	warning := current.subjectWarning()
	if warning != "" {
		report.Warnings = append(report.Warnings, warning)
	}
	if current.hasContent {
		if _, err := r.Subject(nil, ""); err != nil {
			report.Warnings = append(report.Warnings, fmt.Sprintf(
				"the model has content, but its subject needs params, which SendFixed and SendContent do not pass: %v",
				err))
		}
	}
	return report
}

// SharedFiles warns of each file that another model reads in another encoding.
// Even if it is all ASCII today, the first other character would be garbled in one of them.
func (r *Renderer) SharedFiles(otherModel string, other *Renderer) (warnings []string) {
	ours, theirs := r.current.Load(), other.current.Load()
	if ours.encoding == theirs.encoding {
		return nil
	}
	for _, name := range slices.Sorted(maps.Keys(ours.loaded)) {
		if _, shared := theirs.loaded[name]; !shared || namesItsEncoding(name, ours.loaded[name].raw) {
			continue
		}
		if r.cache.tree.fullPath(name) == other.cache.tree.fullPath(name) {
			warnings = append(warnings, fmt.Sprintf(
				`%s is read as %s here, and as %s by the model %s: `+
					`give both one encoding, or save the file with a byte order mark`,
				name, ours.encodingName, theirs.encodingName, otherModel))
		}
	}
	return warnings
}

func (v *version) inspectFiles() (warnings []string) {
	for _, name := range slices.Sorted(maps.Keys(v.loaded)) {
		warnings = append(warnings, v.fileWarnings(name)...)
	}
	return warnings
}

func (v *version) fileWarnings(name string) []string {
	var warnings []string
	src := v.loaded[name]
	if src.looksLikeUTF8() {
		warnings = append(warnings, fmt.Sprintf(
			"%s looks like UTF-8, but the model's encoding is %s: its text will be garbled", name, v.encodingName))
	}
	_, isGo := v.goFiles.Load(name)
	if isGo {
		open := leftOpen(name, src.text)
		isEscapedHTML := v.escape && name != v.text
		if open != nil && isEscapedHTML && strings.HasSuffix(open.Error(), "-->") {
			warnings = append(warnings, open.Error()+", so what follows it is dropped")
		}
		at := freeMarkerSyntax.FindStringIndex(src.text)
		if at != nil {
			warnings = append(warnings, fmt.Sprintf(
				"%s:%d: %s is FreeMarker syntax, which a Go template prints as it is: "+
					"set engine to freemarker, or name the file .ftlh",
				name, lineAt(src.text, at[0]), src.text[at[0]:at[1]]))
		}
	}
	warnOf := func(language string, syntax *regexp.Regexp) {
		at := syntax.FindStringIndex(src.text)
		if at != nil {
			warnings = append(warnings, fmt.Sprintf("%s:%d: %s is %s syntax, which this template prints as it is",
				name, lineAt(src.text, at[0]), src.text[at[0]:at[1]], language))
		}
	}
	if v.freeMarker && !isGo {
		warnOf("Go", goSyntax())
	}
	if mayBeThymeleaf(src.text) {
		warnOf("Thymeleaf", thymeleafSyntax())
	}
	warnOf("Velocity", velocitySyntax())
	warnOf("Jinja or Liquid", jinjaSyntax())
	return warnings
}

// subjectWarning returns a warning if the config's subject has syntax that will be sent as it is, or else "".
func (v *version) subjectWarning() string {
	inFreeMarker := freeMarkerSyntax.FindString(v.subject)
	inGo := goSyntax().FindString(v.subject)
	switch {
	case v.subjectFile != "":
	case v.body == "" && inFreeMarker+inGo != "":
		return fmt.Sprintf("subject: %s is sent as it is, because a model with no template has a literal subject",
			strings.TrimSpace(inFreeMarker+" "+inGo))
	case v.freeMarker && inGo != "":
		return fmt.Sprintf("subject: %s is Go syntax, but the model's templates are FreeMarker: write ${name}", inGo)
	case !v.freeMarker && inFreeMarker != "":
		return fmt.Sprintf("subject: %s is FreeMarker syntax, but the model's templates are Go's: write {{.name}}",
			inFreeMarker)
	}
	return ""
}

// contentID captures the id of a cid: link that is written out, and not made from a param.
var contentID = lazyregexp.New(`(?i)[=(]\s*(?:"cid:([^"<>{}]+)"|'cid:([^'<>{}]+)'|cid:([^\s"'<>(){}]+)[\s>)])`)

// UnattachedImages warns of each cid: link in the templates, and in the model's content, to a file that the model
// does not attach. No sample shows whether a send will.
func (r *Renderer) UnattachedImages(content string) (warnings []string) {
	current := r.current.Load()
	if !current.html {
		return nil
	}
	texts := map[string]string{"content": content}
	for name, src := range current.loaded {
		texts[name] = withoutMatches(commentOrLiteral, src.text)
	}
	seen := map[string]bool{}
	for _, name := range slices.Sorted(maps.Keys(texts)) {
		text := texts[name]
		for _, match := range contentID().FindAllStringSubmatch(text, -1) {
			id := match[1] + match[2] + match[3]
			if seen[id] || current.attaches(id) {
				continue
			}
			seen[id] = true
			warnings = append(warnings, fmt.Sprintf(
				"%s:%d: nothing in the model attaches cid:%s, so the image is broken unless each send attaches it",
				name, lineAt(text, strings.Index(text, match[0])), id))
		}
	}
	return warnings
}
