package render

import (
	"cmp"
	"fmt"
	htmltemplate "html/template"
	"log/slog"
	"maps"
	"path"
	"strings"
	"time"

	"golang.org/x/text/encoding"

	"github.com/mailpool/mailpool/freemarker"
	"github.com/mailpool/mailpool/internal/config"
	"github.com/mailpool/mailpool/internal/html/sanitize"
	"github.com/mailpool/mailpool/internal/mime/charset"
)

// settings are a model's template keys, looked up and ready for use.
type settings struct {
	// The model's files, by their names under the root; "" where it has none.
	body, text, subjectFile, layout string
	attached                        []string

	freeMarker       bool // the language of body
	html, escape     bool // whether body is HTML, and whether it escapes params
	markdown         bool // whether body is Markdown, which comes out as HTML
	hasContent       bool
	unsubscribeParam string
	brand            brand

	encoding     encoding.Encoding
	encodingName string
	keepBOM      bool

	locale  locale
	zone    *time.Location
	formats freemarker.Config // the number and date formats, and the messages
	dialect freemarker.Config // those, and what only FreeMarker's files follow
	funcs   map[string]any
	shape   *shape

	namesMessages bool
	logger        *slog.Logger // may be nil
	// onTrial makes an error of what is surely a mistake, but has never stopped a send.
	onTrial bool
	sketch  *sketch  // set while params are being made up
	overlay *Overlay // may be nil
}

func newSettings(m config.Model, o Options) (*settings, *tree, error) {
	s := &settings{
		freeMarker:       m.Engine == config.EngineFreeMarker,
		html:             strings.Contains(m.ContentType, "html") || m.ContentType == config.Markdown,
		markdown:         m.ContentType == config.Markdown,
		unsubscribeParam: o.UnsubscribeParam,
		hasContent:       m.Content != "",
		encodingName:     cmp.Or(m.Encoding, "UTF-8"),
		zone:             time.Local,
		shape:            newShape(m),
		funcs:            map[string]any{"sanitize": sanitizeHTML},
		formats: freemarker.Config{
			NumberFormat: m.NumberFormat, DateFormat: m.DateFormat,
			TimeFormat: m.TimeFormat, DateTimeFormat: m.DatetimeFormat,
			Lenient: true, MaxOutput: maxOutput, MaxDepth: maxDepth, MaxSteps: maxSteps,
		},
	}
	maps.Copy(s.funcs, o.Funcs)
	s.escape = s.html && (m.Escape == nil || *m.Escape)

	var err error
	s.encoding, err = charset.Lookup(m.Encoding)
	if err != nil {
		return nil, nil, err
	}
	s.locale, err = parseLocale(cmp.Or(m.Locale, "en-US"))
	if err != nil {
		return nil, nil, err
	}
	if m.TimeZone != "" {
		s.zone, err = time.LoadLocation(m.TimeZone)
		if err != nil {
			return nil, nil, fmt.Errorf("time_zone: %w", err)
		}
	}

	t, err := newTree(o)
	if err != nil {
		return nil, nil, err
	}
	s.body, s.text = t.admit(m.Template), t.admit(m.TextTemplate)
	s.subjectFile, s.layout = t.admit(m.SubjectTemplate), t.admit(m.Layout)
	for _, file := range m.Attachments {
		s.attached = append(s.attached, t.admit(file))
	}
	s.brand, err = newBrand(m.Brand, t)
	if err != nil {
		return nil, nil, err
	}
	s.formats.Messages, err = t.admitMessages(m.Messages)
	if err != nil {
		return nil, nil, err
	}
	s.namesMessages = m.Messages != ""
	s.formats.Locale, s.formats.TimeZone, s.formats.Funcs = string(s.locale), s.zone, s.funcs
	s.dialect = s.formats
	s.dialect.AutoImport = m.AutoImport
	s.dialect.AutoInclude = m.AutoInclude
	s.dialect.TagSyntax = strings.ToLower(m.TagSyntax)
	s.dialect.ClassicCompatible, s.dialect.BooleanFormat = m.ClassicCompatible, m.BooleanFormat
	return s, t, nil
}

// shaped gives a message's params the model's defaults, dates and HTML.
func (s *settings) shaped(params any, zone *time.Location) (any, error) {
	params, err := s.shape.apply(params, zone)
	if err != nil {
		return nil, fmt.Errorf("params%w", err)
	}
	return params, nil
}

// sanitizeHTML takes any value, since a param may be a number, or trusted already.
func sanitizeHTML(value any) (htmltemplate.HTML, error) {
	value, err := required(value)
	if err == nil {
		_, err = single(value)
	}
	return htmltemplate.HTML(sanitize.HTML(fmt.Sprint(value))), err
}

func hasExtension(name, ext string) bool { return strings.EqualFold(path.Ext(name), ext) }

func hasFreeMarkerExtension(name string) bool {
	return hasExtension(name, ".ftl") || hasExtension(name, ".ftlh") || hasExtension(name, ".ftlx")
}
