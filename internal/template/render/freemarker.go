package render

import (
	"bytes"
	"fmt"
	"regexp"
	"strings"

	"github.com/mailpool/mailpool/freemarker"
	"github.com/mailpool/mailpool/internal/template/markdown"
)

// freeMarkerSyntax matches what is surely FreeMarker. It passes over ${{.price}},
// which is a Go template's way to write dollars.
var freeMarkerSyntax = regexp.MustCompile(`\$\{\s*[^{}\s][^}\n]*\}|[<\[][#@][a-zA-Z][\w.]*|<#--`)

// mayBeFreeMarker is false only for text that FreeMarker would print as it is.
func mayBeFreeMarker(text string) bool { return strings.ContainsAny(text, "{<[") }

type freeMarkerTemplate struct{ *freemarker.Template }

func (t freeMarkerTemplate) execute(r *run) error         { return t.Execute(r, r.params) }
func (t freeMarkerTemplate) variables() ([]string, error) { return t.Variables() }

// newFreeMarker returns an engine for one part. An engine never
// forgets a template, so each lives only as long as its translation.
func (v *version) newFreeMarker(spec part) (*freemarker.Engine, error) {
	options := v.dialect
	options.FS = v.files
	options.EscapeHTML = spec.escape
	options.NoEscape = !spec.html
	options.KeepBOM = v.keepBOM
	if spec.enclose != nil {
		options.Enclose = spec.enclose
		options.Disclose = markdown.Literal
	}
	options.Warn = func(warning *freemarker.Error) { v.warnings.add(warning.Error()) }
	return freemarker.New(options)
}

// bareSubject is a subject without what auto_include prints, which is meant for a body.
type bareSubject struct {
	freeMarkerTemplate
	prelude template
}

func (v *version) withoutPrelude(subject freeMarkerTemplate, loc locale) (template, error) {
	prelude, err := v.parseFreeMarker(part{name: subjectName}, loc)
	return bareSubject{subject, prelude}, err
}

func (s bareSubject) execute(r *run) error {
	printed, err := r.execute(s.prelude)
	r.output = r.output[:0]
	if err == nil {
		err = s.freeMarkerTemplate.execute(r)
	}
	r.output = bytes.TrimPrefix(r.output, []byte(printed))
	return err
}

func (v *version) loadFreeMarker(spec part, loc locale) (template, error) {
	if spec.layout != "" {
		return v.wrapFreeMarker(spec, loc)
	}
	engine, err := v.newFreeMarker(spec)
	if err != nil {
		return nil, err
	}
	t, err := engine.Template(spec.name, string(loc))
	return freeMarkerTemplate{t}, err
}

func (v *version) parseFreeMarker(p part, loc locale) (template, error) {
	engine, err := v.newFreeMarker(p)
	if err != nil {
		return nil, err
	}
	t, err := engine.Parse(p.name, p.text, string(loc))
	return freeMarkerTemplate{t}, err
}

// wrapFreeMarker runs the body first and then the layout, which sees the
// body's output as ${content}, and its variables too.
func (v *version) wrapFreeMarker(spec part, loc locale) (template, error) {
	if _, _, err := v.files.find(spec.layout, loc); err != nil {
		return nil, err
	}
	spec.text = fmt.Sprintf(`<#assign content><#include r"/%s"></#assign><#include r"/%s">`, spec.name, spec.layout)
	if spec.html {
		spec.text = `<#ftl output_format="HTML">` + spec.text
	} else {
		spec.text = "<#ftl>" + spec.text // whatever the tag_syntax
	}
	spec.name = "layout"
	return v.parseFreeMarker(spec, loc)
}

// checkFreeMarkerEdit returns the syntax error that an edit brought into a
// file. The file may be no template at all, so it must parse only if it did before.
func (v *version) checkFreeMarkerEdit(name, before, after string) error {
	parse := func(text string) error {
		_, err := v.parseFreeMarker(part{name: name, text: text, html: v.html, escape: v.escape}, v.locale)
		return err
	}
	if parse(before) == nil {
		return parse(after)
	}
	return nil
}
