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
	rules   *paramRules

	namesMessages bool         // the config names the message files
	logger        *slog.Logger // may be nil
	// strict is set during a check. It makes an error of what is surely a mistake, but does not stop a send.
	strict   bool
	inferred *inferredParam // set while params are being made up
	overlay  *Overlay       // may be nil
}

func newSettings(model config.Model, options Options) (*settings, *tree, error) {
	conf := &settings{
		freeMarker:       model.Engine == config.EngineFreeMarker,
		html:             strings.Contains(model.ContentType, "html") || model.ContentType == config.Markdown,
		markdown:         model.ContentType == config.Markdown,
		unsubscribeParam: options.UnsubscribeParam,
		hasContent:       model.Content != "",
		encodingName:     cmp.Or(model.Encoding, "UTF-8"),
		zone:             time.Local,
		rules:            newParamRules(model),
		funcs:            map[string]any{"sanitize": sanitizeHTML},
		formats: freemarker.Config{
			NumberFormat: model.NumberFormat, DateFormat: model.DateFormat,
			TimeFormat: model.TimeFormat, DateTimeFormat: model.DatetimeFormat,
			Lenient: true, MaxOutput: maxOutput, MaxDepth: maxDepth, MaxSteps: maxSteps,
		},
	}
	maps.Copy(conf.funcs, options.Funcs)
	conf.escape = conf.html && (model.Escape == nil || *model.Escape)

	var err error
	conf.encoding, err = charset.Lookup(model.Encoding)
	if err != nil {
		return nil, nil, err
	}
	conf.locale, err = parseLocale(cmp.Or(model.Locale, "en-US"))
	if err != nil {
		return nil, nil, err
	}
	if model.TimeZone != "" {
		conf.zone, err = time.LoadLocation(model.TimeZone)
		if err != nil {
			return nil, nil, fmt.Errorf("time_zone: %w", err)
		}
	}

	files, err := newTree(options)
	if err != nil {
		return nil, nil, err
	}
	conf.body = files.addConfigured(model.Template)
	conf.text = files.addConfigured(model.TextTemplate)
	conf.subjectFile = files.addConfigured(model.SubjectTemplate)
	conf.layout = files.addConfigured(model.Layout)
	for _, file := range model.Attachments {
		conf.attached = append(conf.attached, files.addConfigured(file))
	}
	conf.brand, err = newBrand(model.Brand, files)
	if err != nil {
		return nil, nil, err
	}
	conf.formats.Messages, err = files.addMessages(model.Messages)
	if err != nil {
		return nil, nil, err
	}
	conf.namesMessages = model.Messages != ""
	conf.formats.Locale = string(conf.locale)
	conf.formats.TimeZone = conf.zone
	conf.formats.Funcs = conf.funcs
	conf.dialect = conf.formats
	conf.dialect.AutoImport = model.AutoImport
	conf.dialect.AutoInclude = model.AutoInclude
	conf.dialect.TagSyntax = strings.ToLower(model.TagSyntax)
	conf.dialect.ClassicCompatible = model.ClassicCompatible
	conf.dialect.BooleanFormat = model.BooleanFormat
	return conf, files, nil
}

// applyRules gives a message's params the model's defaults, and converts those that it lists as dates or HTML.
func (s *settings) applyRules(params any, zone *time.Location) (any, error) {
	params, err := s.rules.apply(params, zone)
	if err != nil {
		return nil, fmt.Errorf("params%w", err)
	}
	return params, nil
}

// sanitizeHTML is the template function sanitize. It takes any value, since a param may be a number, or be
// trusted HTML already.
func sanitizeHTML(value any) (htmltemplate.HTML, error) {
	value, err := required(value)
	if err == nil {
		_, err = refuseCollection(value)
	}
	return htmltemplate.HTML(sanitize.HTML(fmt.Sprint(value))), err
}

func hasExtension(name, ext string) bool { return strings.EqualFold(path.Ext(name), ext) }

func hasFreeMarkerExtension(name string) bool {
	return hasExtension(name, ".ftl") || hasExtension(name, ".ftlh") || hasExtension(name, ".ftlx")
}
