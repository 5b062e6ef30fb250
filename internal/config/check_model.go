package config

import (
	"maps"
	"path"
	"slices"
	"strings"
	"time"

	"golang.org/x/text/language"

	"github.com/mailpool/mailpool/internal/mime/address"
	"github.com/mailpool/mailpool/internal/mime/charset"
	"github.com/mailpool/mailpool/internal/mime/header"
	"github.com/mailpool/mailpool/queue"
)

// maxWorkers is far above what any server allows. It keeps a typing mistake from
// starting millions of goroutines.
const maxWorkers = 10_000

// maxArchives is the most addresses that a model's bcc may list.
const maxArchives = 100

func (s *section) checkModel(model Model) {
	s.checkEnvelope(model)
	s.checkPatterns("senders", model.Senders)
	s.checkBody(model)
	s.checkAttachments(model.Attachments)
	s.checkBrand(model.Brand)
	s.checkTemplates(model)
	s.checkParams(model)
	s.checkFreeMarker(model)
	s.checkDelivery(model)
}

func (s *section) checkEnvelope(model Model) {
	_, err := address.Parse(model.From)
	if model.From == "" && !s.isDefaults {
		s.fail("from", "is required")
	} else if model.From != "" && err != nil {
		s.fail("from", "%v", err)
	}
	if _, err := address.ParseList(model.ReplyTo); err != nil {
		s.fail("reply_to", "%v", err)
	}
	archives, err := address.ParseList(strings.Join(model.Bcc, ";"))
	if err != nil {
		s.fail("bcc", "%v", err)
	} else if len(archives) > maxArchives {
		s.fail("bcc", "has more than %d addresses", maxArchives)
	}
	if model.EnvelopeFrom != "" {
		if _, err := address.Parse(model.EnvelopeFrom); err != nil {
			s.fail("envelope_from", "%v", err)
		}
	}
	seen := map[string]string{}
	for _, name := range slices.Sorted(maps.Keys(model.Headers)) {
		err := header.CheckCustom(name, model.Headers[name])
		if err != nil {
			s.fail("headers."+name, "%v", err)
		} else if other, again := seen[strings.ToLower(name)]; again {
			s.fail("headers."+name, "is the same header as %s", other)
		}
		seen[strings.ToLower(name)] = name
	}
	if model.DKIM != nil {
		s.checkDKIM(*model.DKIM)
	}
}

func (s *section) checkDKIM(dkim DKIM) {
	checkLabel := func(key, value string) {
		if value == "" {
			s.fail(key, "is required")
		} else if !hostPattern.MatchString(value) {
			s.fail(key, "%q cannot be part of a DNS name", value)
		}
	}
	hasOwnKey := dkim.KeyDir == "" || dkim.KeyFile != ""
	if hasOwnKey {
		checkLabel("dkim.domain", dkim.Domain)
	} else if dkim.Domain != "" {
		s.failNoEffect("dkim.domain", "has no effect without key_file: each key in key_dir signs for its own domain")
	}
	checkLabel("dkim.selector", dkim.Selector)
	if dkim.KeyFile == "" && dkim.KeyDir == "" {
		s.fail("dkim.key_file", "is required, unless key_dir is set")
	}
}

func (s *section) checkBody(model Model) {
	s.oneOf("text_part", model.TextPart, TextPartAuto, TextPartNone)
	contentType := contentTypeOf(model)
	if !strings.HasPrefix(contentType, "text/") {
		s.fail("content_type", "%q is not a type of text, such as text/html or text/plain", model.ContentType)
		return
	}
	if contentType == Markdown && model.Escape != nil && !*model.Escape {
		s.failNoEffect("escape",
			"cannot be false for Markdown, where a param is always text: list trusted ones in html_params")
	}
	sendsHTML := contentType == "text/html" || contentType == Markdown
	if model.InlineCSS && !sendsHTML {
		s.failNoEffect("inline_css", "has no effect where the body is %s", contentType)
	}
	switch {
	case model.TextTemplate == "":
	case !sendsHTML:
		s.failNoEffect("text_template", "has no effect where the body is %s", contentType)
	case strings.EqualFold(model.TextPart, TextPartNone):
		s.failNoEffect("text_template", "has no effect where text_part is none")
	}
}

func (s *section) checkAttachments(files []string) {
	var names []string
	for _, file := range files {
		name := path.Base(strings.ReplaceAll(file, `\`, "/"))
		switch {
		case strings.TrimSpace(file) == "" || strings.Contains(file, "://"):
			s.fail("attachments", "%q is not the path of a file", file)
		case slices.Contains(names, name):
			s.fail("attachments", "has two files named %q, which neither a reader nor cid: can tell apart", name)
		}
		names = append(names, name)
	}
}

func (s *section) checkTemplates(model Model) {
	s.oneOf("engine", model.Engine, EngineFreeMarker, EngineGo)
	if _, err := charset.Lookup(model.Encoding); err != nil {
		s.fail("encoding", "%v", err)
	}
	if model.Locale != "" {
		if _, err := language.Parse(LocaleTag(model.Locale)); err != nil {
			s.fail("locale", "%q is not a locale such as en-US or zh-CN", model.Locale)
		}
	}
	if _, err := time.LoadLocation(model.TimeZone); err != nil {
		s.fail("time_zone", "%q is not a time zone such as Asia/Shanghai or UTC", model.TimeZone)
	}
	if model.Subject != "" && model.SubjectTemplate != "" {
		s.fail("subject_template", "cannot be given together with subject")
	}

	needsTemplate := func(key, value string) {
		if value != "" && !s.faulty["template"] {
			s.failNoEffect(key, "has no effect without template")
		}
	}
	if model.Template == "" {
		needsTemplate("text_template", model.TextTemplate)
		needsTemplate("layout", model.Layout)
	}
	if model.Template == "" && model.SubjectTemplate == "" {
		needsTemplate("number_format", model.NumberFormat)
		needsTemplate("date_format", model.DateFormat)
		needsTemplate("time_format", model.TimeFormat)
		needsTemplate("datetime_format", model.DatetimeFormat)
		needsTemplate("params", strings.Join(slices.Collect(maps.Keys(model.Params)), ""))
		needsTemplate("date_params", strings.Join(model.DateParams, ""))
		needsTemplate("html_params", strings.Join(model.HTMLParams, ""))
		needsTemplate("messages", model.Messages)
	}
}

func (s *section) checkFreeMarker(model Model) {
	s.oneOf("tag_syntax", model.TagSyntax, "angle_bracket", "square_bracket", "auto_detect")
	format := model.BooleanFormat
	if format != "" && format != "c" && !strings.Contains(format, ",") {
		s.fail("boolean_format", `%q is neither c nor two words, such as "yes,no"`, format)
	}
	for _, library := range model.AutoImport {
		if !strings.Contains(library, " as ") {
			s.fail("auto_import", "%q is not a file and a name, such as lib/ui.ftl as ui", library)
		}
	}
	isFreeMarker := func(file string) bool {
		return file != "" &&
			(engineOf(model) == EngineFreeMarker || engineOf(Model{Template: file}) == EngineFreeMarker)
	}
	usesFreeMarker := slices.ContainsFunc([]string{model.Template, model.TextTemplate, model.SubjectTemplate},
		isFreeMarker)
	if usesFreeMarker || s.faulty["template"] || s.faulty["engine"] {
		return
	}
	given := map[string]bool{
		"auto_import":        len(model.AutoImport) > 0,
		"auto_include":       len(model.AutoInclude) > 0,
		"classic_compatible": model.ClassicCompatible,
		"boolean_format":     model.BooleanFormat != "",
		"tag_syntax":         model.TagSyntax != "",
	}
	for _, key := range slices.Sorted(maps.Keys(given)) {
		if given[key] {
			s.failNoEffect(key, "has no effect without a FreeMarker template")
		}
	}
}

func (s *section) checkDelivery(model Model) {
	if model.Workers < 0 || model.Workers > maxWorkers {
		s.fail("workers", "must be from 1 to %d", maxWorkers)
	}
	s.notNegative("scheduled", int64(*orDefault(model.Scheduled, 0)))
	s.notNegative("queue", int64(*orDefault(model.Queue, 0)))
	s.notNegative("queue_bytes", *orDefault(model.QueueBytes, 0))
	s.checkRates("rate", model.Rate...)
	if model.PerRecipient != (queue.Rate{}) {
		s.checkRates("per_recipient", model.PerRecipient)
	}
	s.notNegative("retry.attempts", int64(model.Retry.Attempts))
	s.notNegative("retry.backoff", int64(model.Retry.Backoff))
	s.notNegative("retry.max_backoff", int64(model.Retry.MaxBackoff))
	if model.Retry.MaxBackoff > 0 && model.Retry.MaxBackoff < model.Retry.Backoff {
		s.fail("retry.max_backoff", "is shorter than backoff")
	}
	s.notNegative("expire", int64(model.Expire))
	s.notNegative("keep", int64(model.Keep))
	s.oneOf("in_doubt", model.InDoubt, InDoubtRetry, InDoubtStop)
}
