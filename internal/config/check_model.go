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

// maxWorkers is far above what any server allows, and keeps a slip of the
// finger from starting millions of goroutines.
const maxWorkers = 10_000

const maxArchives = 100

func (s *section) checkModel(m Model) {
	s.checkEnvelope(m)
	s.checkPatterns("senders", m.Senders)
	s.checkBody(m)
	s.checkAttachments(m.Attachments)
	s.checkBrand(m.Brand)
	s.checkTemplates(m)
	s.checkParams(m)
	s.checkFreeMarker(m)
	s.checkDelivery(m)
}

func (s *section) checkEnvelope(m Model) {
	if m.From == "" && !s.isDefaults {
		s.fail("from", "is required")
	} else if _, err := address.Parse(m.From); err != nil && m.From != "" {
		s.fail("from", "%v", err)
	}
	if _, err := address.ParseList(m.ReplyTo); err != nil {
		s.fail("reply_to", "%v", err)
	}
	if archives, err := address.ParseList(strings.Join(m.Bcc, ";")); err != nil {
		s.fail("bcc", "%v", err)
	} else if len(archives) > maxArchives {
		s.fail("bcc", "has more than %d addresses", maxArchives)
	}
	if m.EnvelopeFrom != "" {
		if _, err := address.Parse(m.EnvelopeFrom); err != nil {
			s.fail("envelope_from", "%v", err)
		}
	}
	seen := map[string]string{}
	for _, name := range slices.Sorted(maps.Keys(m.Headers)) {
		if err := header.CheckCustom(name, m.Headers[name]); err != nil {
			s.fail("headers."+name, "%v", err)
		} else if other, again := seen[strings.ToLower(name)]; again {
			s.fail("headers."+name, "is the same header as %s", other)
		}
		seen[strings.ToLower(name)] = name
	}
	if m.DKIM != nil {
		s.checkDKIM(*m.DKIM)
	}
}

func (s *section) checkDKIM(d DKIM) {
	checkLabel := func(key, value string) {
		if value == "" {
			s.fail(key, "is required")
		} else if !hostPattern.MatchString(value) {
			s.fail(key, "%q cannot be part of a DNS name", value)
		}
	}
	hasOwnKey := d.KeyDir == "" || d.KeyFile != ""
	if hasOwnKey {
		checkLabel("dkim.domain", d.Domain)
	} else if d.Domain != "" {
		s.failIdle("dkim.domain", "has no effect without key_file: each key in key_dir signs for its own domain")
	}
	checkLabel("dkim.selector", d.Selector)
	if d.KeyFile == "" && d.KeyDir == "" {
		s.fail("dkim.key_file", "is required, unless key_dir is set")
	}
}

func (s *section) checkBody(m Model) {
	s.oneOf("text_part", m.TextPart, TextPartAuto, TextPartNone)
	contentType := contentTypeOf(m)
	if !strings.HasPrefix(contentType, "text/") {
		s.fail("content_type", "%q is not a type of text, such as text/html or text/plain", m.ContentType)
		return
	}
	if contentType == Markdown && m.Escape != nil && !*m.Escape {
		s.failIdle("escape",
			"cannot be false for Markdown, where a param is always text: list trusted ones in html_params")
	}
	sendsHTML := contentType == "text/html" || contentType == Markdown
	if m.InlineCSS && !sendsHTML {
		s.failIdle("inline_css", "has no effect where the body is %s", contentType)
	}
	switch {
	case m.TextTemplate == "":
	case !sendsHTML:
		s.failIdle("text_template", "has no effect where the body is %s", contentType)
	case strings.EqualFold(m.TextPart, TextPartNone):
		s.failIdle("text_template", "has no effect where text_part is none")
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

func (s *section) checkTemplates(m Model) {
	s.oneOf("engine", m.Engine, EngineFreeMarker, EngineGo)
	if _, err := charset.Lookup(m.Encoding); err != nil {
		s.fail("encoding", "%v", err)
	}
	if _, err := language.Parse(LocaleTag(m.Locale)); err != nil && m.Locale != "" {
		s.fail("locale", "%q is not a locale such as en-US or zh-CN", m.Locale)
	}
	if _, err := time.LoadLocation(m.TimeZone); err != nil {
		s.fail("time_zone", "%q is not a time zone such as Asia/Shanghai or UTC", m.TimeZone)
	}
	if m.Subject != "" && m.SubjectTemplate != "" {
		s.fail("subject_template", "cannot be given together with subject")
	}

	idle := func(key, value string) {
		if value != "" && !s.faulty["template"] {
			s.failIdle(key, "has no effect without template")
		}
	}
	if m.Template == "" {
		idle("text_template", m.TextTemplate)
		idle("layout", m.Layout)
	}
	if m.Template == "" && m.SubjectTemplate == "" {
		idle("number_format", m.NumberFormat)
		idle("date_format", m.DateFormat)
		idle("time_format", m.TimeFormat)
		idle("datetime_format", m.DatetimeFormat)
		idle("params", strings.Join(slices.Collect(maps.Keys(m.Params)), ""))
		idle("date_params", strings.Join(m.DateParams, ""))
		idle("html_params", strings.Join(m.HTMLParams, ""))
		idle("messages", m.Messages)
	}
}

func (s *section) checkFreeMarker(m Model) {
	s.oneOf("tag_syntax", m.TagSyntax, "angle_bracket", "square_bracket", "auto_detect")
	if f := m.BooleanFormat; f != "" && f != "c" && !strings.Contains(f, ",") {
		s.fail("boolean_format", `%q is neither c nor two words, such as "yes,no"`, f)
	}
	for _, library := range m.AutoImport {
		if !strings.Contains(library, " as ") {
			s.fail("auto_import", "%q is not a file and a name, such as lib/ui.ftl as ui", library)
		}
	}
	if s.faulty["template"] || s.faulty["engine"] ||
		slices.ContainsFunc([]string{m.Template, m.TextTemplate, m.SubjectTemplate}, func(file string) bool {
			return file != "" &&
				(engineOf(m) == EngineFreeMarker || engineOf(Model{Template: file}) == EngineFreeMarker)
		}) {
		return
	}
	given := map[string]bool{
		"auto_import":        len(m.AutoImport) > 0,
		"auto_include":       len(m.AutoInclude) > 0,
		"classic_compatible": m.ClassicCompatible,
		"boolean_format":     m.BooleanFormat != "",
		"tag_syntax":         m.TagSyntax != "",
	}
	for _, key := range slices.Sorted(maps.Keys(given)) {
		if given[key] {
			s.failIdle(key, "has no effect without a FreeMarker template")
		}
	}
}

func (s *section) checkDelivery(m Model) {
	if m.Workers < 0 || m.Workers > maxWorkers {
		s.fail("workers", "must be from 1 to %d", maxWorkers)
	}
	s.notNegative("scheduled", int64(*orDefault(m.Scheduled, 0)))
	s.notNegative("queue", int64(*orDefault(m.Queue, 0)))
	s.notNegative("queue_bytes", *orDefault(m.QueueBytes, 0))
	s.checkRates("rate", m.Rate...)
	if m.PerRecipient != (queue.Rate{}) {
		s.checkRates("per_recipient", m.PerRecipient)
	}
	s.notNegative("retry.attempts", int64(m.Retry.Attempts))
	s.notNegative("retry.backoff", int64(m.Retry.Backoff))
	s.notNegative("retry.max_backoff", int64(m.Retry.MaxBackoff))
	if m.Retry.MaxBackoff > 0 && m.Retry.MaxBackoff < m.Retry.Backoff {
		s.fail("retry.max_backoff", "is shorter than backoff")
	}
	s.notNegative("expire", int64(m.Expire))
	s.notNegative("keep", int64(m.Keep))
	s.oneOf("in_doubt", m.InDoubt, InDoubtRetry, InDoubtStop)
}
