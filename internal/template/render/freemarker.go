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
func (e *version) newFreeMarker(p part) (*freemarker.Engine, error) {
	c := e.dialect
	c.FS, c.EscapeHTML, c.NoEscape, c.KeepBOM = e.files, p.escape, !p.html, e.keepBOM
	if p.enclose != nil {
		c.Enclose, c.Disclose = p.enclose, markdown.Literal
	}
	c.Warn = func(warning *freemarker.Error) { e.warnings.add(warning.Error()) }
	return freemarker.New(c)
}

// bareSubject is a subject without what auto_include prints, which is meant for a body.
type bareSubject struct {
	freeMarkerTemplate
	prelude template
}

func (e *version) withoutPrelude(subject freeMarkerTemplate, l locale) (template, error) {
	prelude, err := e.parseFreeMarker(part{name: subjectName}, l)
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

func (e *version) loadFreeMarker(p part, l locale) (template, error) {
	if p.layout != "" {
		return e.wrapFreeMarker(p, l)
	}
	engine, err := e.newFreeMarker(p)
	if err != nil {
		return nil, err
	}
	t, err := engine.Template(p.name, string(l))
	return freeMarkerTemplate{t}, err
}

func (e *version) parseFreeMarker(p part, l locale) (template, error) {
	engine, err := e.newFreeMarker(p)
	if err != nil {
		return nil, err
	}
	t, err := engine.Parse(p.name, p.text, string(l))
	return freeMarkerTemplate{t}, err
}

// wrapFreeMarker runs the body first and then the layout, which sees the
// body's output as ${content}, and its variables too.
func (e *version) wrapFreeMarker(p part, l locale) (template, error) {
	if _, _, err := e.files.find(p.layout, l); err != nil {
		return nil, err
	}
	p.text = fmt.Sprintf(`<#assign content><#include r"/%s"></#assign><#include r"/%s">`, p.name, p.layout)
	if p.html {
		p.text = `<#ftl output_format="HTML">` + p.text
	} else {
		p.text = "<#ftl>" + p.text // whatever the tag_syntax
	}
	p.name = "layout"
	return e.parseFreeMarker(p, l)
}

// checkFreeMarkerEdit returns the syntax error that an edit brought into a
// file. The file may be no template at all, so it must parse only if it did before.
func (e *version) checkFreeMarkerEdit(name, before, after string) error {
	parse := func(text string) error {
		_, err := e.parseFreeMarker(part{name: name, text: text, html: e.html, escape: e.escape}, e.locale)
		return err
	}
	if parse(before) == nil {
		return parse(after)
	}
	return nil
}
