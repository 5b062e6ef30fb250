package render

import (
	"cmp"
	"errors"
	"fmt"
	htmltemplate "html/template"
	"slices"
	"strings"

	"github.com/mailpool/mailpool/freemarker"
	"github.com/mailpool/mailpool/internal/store"
	"github.com/mailpool/mailpool/internal/template/markdown"
)

// An encloser marks a value that a Markdown template prints. See [markdown.Enclose].
type encloser func(html string, trusted bool) (string, error)

func enclose(html string, trusted bool) (string, error) { return markdown.Enclose(html, trusted), nil }

// A markdownMail makes a whole HTML mail from Markdown, in one locale.
type markdownMail struct {
	version *version
	locale  locale
	// Any of these may be nil. The body is nil where the Markdown is a message's content.
	body, preview, footer, layout template
	// sources holds the texts of the body and the footer, for finding their images and the line of an error.
	sources []part

	reads     []string
	converter *markdown.Converter
	files     map[string]store.Attachment // by CID
	logo      markdown.Image
}

// compileMarkdown returns the mail, and the subject that its file gives. The name is empty for a message's content.
func (v *version) compileMarkdown(name string, loc locale) (mail *markdownMail, subject template, err error) {
	mail = &markdownMail{
		version:   v,
		locale:    loc,
		converter: &markdown.Converter{Images: map[string]markdown.Image{}, Cache: name != ""},
		files:     map[string]store.Attachment{},
	}
	if name != "" {
		subject, err = mail.compileBody(name)
		if err != nil {
			return nil, nil, err
		}
	}
	if name != "" && v.layout != "" {
		mail.layout, err = v.compileMarkdownLayout(loc)
	} else {
		err = mail.compileFrame()
	}
	if err != nil {
		return nil, nil, err
	}
	mail.reads, err = variablesOf(mail.body, mail.preview, mail.footer, mail.layout)
	if err != nil {
		return nil, nil, err
	}
	// Only now have all the includes been read.
	return mail, subject, mail.loadImages()
}

func (m *markdownMail) compileBody(name string) (subject template, _ error) {
	owner := m.version
	found, text, err := owner.files.find(name, m.locale)
	if err != nil {
		return nil, err
	}
	front, err := splitFrontMatter(found, text)
	if err != nil {
		return nil, err
	}
	body := part{name: found, text: front.body, inFreeMarker: owner.freeMarker, enclose: enclose}
	m.sources = append(m.sources, body)
	var errs [3]error
	plain := func(text string) part { return part{name: found, text: text, inFreeMarker: owner.freeMarker} }
	subject, errs[0] = owner.compileText(plain(front.subject), m.locale)
	m.preview, errs[1] = owner.compileText(plain(front.preview), m.locale)
	m.body, errs[2] = owner.compileText(body, m.locale)
	err = cmp.Or(errs[:]...)
	if err != nil || subject == nil {
		return nil, err
	}
	reads, err := subject.variables()
	return markdownSubject{subject, owner.brand, reads}, err
}

// A markdownSubject can print the brand's name, as the body can.
type markdownSubject struct {
	template
	brand brand
	reads []string
}

func (s markdownSubject) variables() ([]string, error) {
	return slices.DeleteFunc(slices.Clone(s.reads), func(name string) bool { return name == brandParam }), nil
}

func (s markdownSubject) execute(r *run) error {
	if slices.Contains(s.reads, brandParam) {
		b, err := s.brand.overruledBy(r.params, markdown.Image{})
		if err != nil {
			return err
		}
		r.setParam(brandParam, brandAsParam(b, r.params))
	}
	return s.template.execute(r)
}

// compileFrame reads the brand's files. Models in both languages may share a footer, so its tags tell which it is in.
func (m *markdownMail) compileFrame() (err error) {
	owner := m.version
	if owner.brand.logoFile != "" {
		m.logo, err = m.loadImage(owner.brand.logoFile)
		if err != nil {
			return fmt.Errorf("the brand's logo: %s: %w", owner.brand.logoFile, err)
		}
	}
	if owner.brand.footer == "" {
		return nil
	}
	found, text, err := owner.files.find(owner.brand.footer, m.locale)
	if err != nil {
		return err
	}
	footer := part{name: found, text: text, inFreeMarker: isSurelyNotGo(text), enclose: enclose}
	m.sources = append(m.sources, footer)
	m.footer, err = owner.compileText(footer, m.locale)
	return err
}

// compileMarkdownLayout compiles a layout that gets the body's HTML as the param content.
func (v *version) compileMarkdownLayout(loc locale) (template, error) {
	_, text, err := v.files.find(v.layout, loc)
	if err != nil {
		return nil, err
	}
	if hasFreeMarkerExtension(v.layout) || isSurelyNotGo(text) {
		return v.loadFreeMarker(part{name: v.layout, html: true, escape: true}, loc)
	}
	return v.compileGo(part{name: v.body, text: "{{.content}}", layout: v.layout, html: true, escape: true}, loc)
}

// compileText compiles a piece of a file, as plain text unless it has an encloser. An empty piece gives nil.
func (v *version) compileText(spec part, loc locale) (template, error) {
	switch {
	case spec.text == "":
		return nil, nil
	case !spec.inFreeMarker:
		return v.compileGo(spec, loc)
	}
	spec.html, spec.escape = spec.enclose != nil, spec.enclose != nil
	t, err := v.parseFreeMarker(spec, loc)
	if err != nil || spec.html || len(v.dialect.AutoInclude) == 0 {
		return t, err
	}
	return v.withoutPrelude(t.(freeMarkerTemplate), loc)
}

// variables lists the params that the mail reads, without those that mailpool itself gives.
func (m *markdownMail) variables() ([]string, error) {
	isOurs := func(name string) bool { return name == brandParam || name == contentName && m.layout != nil }
	return slices.DeleteFunc(slices.Clone(m.reads), isOurs), nil
}

func (m *markdownMail) execute(r *run) error { return m.write(r, frontMatter{}) }

// write renders the mail into the run's output, and notes there the files that the mail shows. content is the
// Markdown for a mail that has no body template.
func (m *markdownMail) write(r *run, content frontMatter) (err error) {
	mail := markdown.Mail{Language: m.locale.tag(), Unframed: m.layout != nil}
	mail.Brand, err = m.version.brand.overruledBy(r.params, m.logo)
	if err != nil {
		return err
	}
	if slices.Contains(m.reads, brandParam) {
		r.setParam(brandParam, brandAsParam(mail.Brand, r.params))
	}
	link := m.version.unsubscribeParam
	if link != "" && !slices.Contains(m.reads, link) {
		mail.Unsubscribe, _ = memberOf(r.params, link).(string)
	}
	var errs [3]error
	if m.body != nil {
		mail.Body, errs[0] = r.execute(m.body)
		mail.Preview, errs[1] = r.execute(m.preview)
	} else {
		mail.Body = markdown.Literal(content.body)
		mail.Preview = content.preview
	}
	mail.Footer, errs[2] = r.execute(m.footer)
	if err := cmp.Or(errs[:]...); err != nil {
		return err
	}
	mail.Preview = strings.Join(strings.Fields(mail.Preview), " ")
	r.onlyFrame = strings.TrimSpace(mail.Body) == ""

	var shown []string
	r.output, shown, err = m.converter.Append(r.output[:0], mail)
	if err != nil {
		return m.locateError(r, err)
	}
	for _, cid := range shown {
		r.files = append(r.files, m.files[cid])
	}
	if m.layout == nil {
		return nil
	}
	r.setParam(contentName, htmltemplate.HTML(r.output))
	_, err = r.execute(m.layout) // which leaves the whole page in r.output
	return err
}

// locateError adds the author's file to an error of the converter and, if the error is about a param, its line.
// Only the template engines know lines, so the templates run again, and fail as they print that param.
func (m *markdownMail) locateError(r *run, err error) error {
	if errors.Is(err, markdown.ErrLimit) {
		err = fmt.Errorf("%w: %w", freemarker.ErrLimit, err)
	}
	if refusal, ok := errors.AsType[*markdown.ParamError](err); ok {
		for _, source := range m.sources {
			source.enclose = func(html string, _ bool) (string, error) {
				if html == refusal.HTML {
					return "", refusal
				}
				return html, nil
			}
			again, _ := m.version.compileText(source, m.locale) // it has compiled before
			if _, located := r.execute(again); located != nil {
				return located
			}
		}
	}
	if m.body == nil {
		return fmt.Errorf("content: %w", err)
	}
	return fmt.Errorf("%s: %w", m.sources[0].name, err)
}

// Content makes a mail of Markdown that is no template. Params are for the brand and its footer.
// The subject is empty unless the Markdown gives one.
func (r *Renderer) Content(source string, params any, locale string) (Output, error) {
	if r.framing != nil {
		framing, err := r.framing()
		if err != nil {
			return Output{}, err
		}
		if r.zone != nil {
			framing, err = framing.InZone(r.zone.String())
			if err != nil {
				return Output{}, err
			}
		}
		return framing.Content(source, params, locale)
	}
	t, run, err := r.start(params, locale)
	if err != nil {
		return Output{}, err
	}
	defer run.finish()
	mail, err := t.content()
	if err != nil {
		return Output{}, err
	}
	content, err := splitFrontMatter("content", source)
	if err != nil {
		return Output{}, err
	}
	err = mail.write(run, content)
	if err != nil {
		return Output{}, err
	}
	return Output{Subject: strings.TrimSpace(content.subject), Body: string(run.output), Files: run.files}, nil
}
