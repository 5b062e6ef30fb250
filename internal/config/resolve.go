package config

import (
	"cmp"
	"mime"
	"path/filepath"
	"strings"
	"time"

	"github.com/mailpool/mailpool/internal/config/notes"
	"github.com/mailpool/mailpool/internal/mime/address"
)

// Resolve checks c, and returns a deep copy with provider presets and defaults
// filled in. Paths become absolute, except those of templates, which may lie in
// an fs.FS. Resolving the result again changes nothing; if it was edited, its
// defaults are derived anew.
func Resolve(c Config) (Config, error) { return resolve(c, newReport("")) }

// ResolveForRehearsal is [Resolve] for a config that is then given to [Redirect], and so may lack its secrets.
func ResolveForRehearsal(c Config) (Config, error) {
	faults := newReport("")
	faults.rehearsal = true
	return resolve(c, faults)
}

func resolve(c Config, faults *report) (Config, error) {
	c = asGiven(c)
	check(c, faults)
	if err := faults.err(); err != nil {
		return Config{}, err
	}
	dir, err := filepath.Abs(c.Dir)
	if err != nil {
		return Config{}, err
	}
	c.Dir = dir

	if !Durable(c) {
		c.Store = StoreMemory
	} else if path, ok := sqlitePath(c.Store); ok && !notes.Of(&c).Unset.Holds(c.Store) {
		c.Store = "sqlite:" + pathIn(c, path)
	}
	c.Retention = cmp.Or(c.Retention, 72*time.Hour)
	c.HTTP.Listen = cmp.Or(c.HTTP.Listen, "127.0.0.1:8025")
	if sub := c.Submission; sub != nil {
		sub.Listen, sub.TLS = cmp.Or(sub.Listen, DefaultSubmission), strings.ToLower(sub.TLS)
		sub.CertFile, sub.KeyFile = pathIn(c, sub.CertFile), pathIn(c, sub.KeyFile)
	}
	if u := c.Unsubscribe; u != nil {
		u.URL = strings.TrimRight(u.URL, "/")
	}
	for i := range c.Feedback {
		m := &c.Feedback[i]
		m.CAFile = pathIn(c, m.CAFile)
		if !notes.Of(m).Unset.Holds(m.PasswordFile) {
			m.PasswordFile = pathIn(c, m.PasswordFile)
		}
	}
	for i, given := range c.Servers {
		s := resolveServer(c, given)
		notes.Of(&s).Derived = derivedIn(given, cloneServer(s))
		c.Servers[i] = s
	}
	for i, given := range c.Models {
		m := resolveModel(c, given)
		notes.Of(&m).Derived = derivedIn(given, cloneModel(m))
		c.Models[i] = m
	}
	notes.Of(&c).Private = union(notes.Of(&c).Private, secretFiles(c))
	return c, nil
}

// pathIn returns a file's path, where a relative name starts at c.Dir.
func pathIn(c Config, name string) string {
	if name == "" || filepath.IsAbs(name) {
		return name
	}
	return filepath.Join(c.Dir, name)
}

func resolveServer(c Config, s Server) Server {
	s = withPreset(s)
	s.Endpoint = strings.TrimRight(s.Endpoint, "/")
	s.CAFile = pathIn(c, s.CAFile)
	s.TLSServerName = strings.Trim(s.TLSServerName, "[]")
	s.TLSFingerprint = normalFingerprint(s.TLSFingerprint)
	if !notes.Of(&s).Unset.Holds(s.PasswordFile) {
		s.PasswordFile = pathIn(c, s.PasswordFile)
	}
	s.Timeout = cmp.Or(s.Timeout, 30*time.Second)
	s.IdleTimeout = cmp.Or(s.IdleTimeout, 30*time.Second)
	s.Window = cmp.Or(s.Window, 1)
	if s.Transport != TransportSMTP {
		return s
	}
	s.Host = strings.Trim(s.Host, "[]")
	s.Port = cmp.Or(s.Port, 587)
	s.Security = cmp.Or(strings.ToLower(s.Security), securityFor(s.Port))
	s.Auth = strings.ToLower(s.Auth)
	if s.OAuth2 != nil {
		s.Auth = AuthXOAuth2
	}
	s.Pipelining = orDefault(s.Pipelining, true)
	return s
}

func securityFor(port int) string {
	if port == 465 || port == 994 {
		return SecurityTLS
	}
	return SecurityStartTLS
}

func resolveModel(c Config, m Model) Model {
	m, _ = withDefaults(c, m)
	if len(m.Servers) == 0 {
		m.Servers = []string{c.Servers[0].Name}
	}
	sender, _ := address.Parse(cmp.Or(m.EnvelopeFrom, m.From))
	m.EnvelopeFrom = sender.Addr

	notes.Of(&m).OwnBrand = keysSetIn(m.Brand)
	m.Brand = brandOf(m.Brand, c.Brand)
	m.Engine = engineOf(m)
	m.ContentType = contentTypeOf(m)
	m.Encoding = cmp.Or(m.Encoding, "UTF-8")
	m.Escape = orDefault(m.Escape, true)
	m.TextPart = cmp.Or(strings.ToLower(m.TextPart), TextPartAuto)
	m.Locale = cmp.Or(LocaleTag(m.Locale), "en-US")

	m.Workers = cmp.Or(m.Workers, 4)
	m.Queue = orDefault(m.Queue, 10_000)
	m.Scheduled = orDefault(m.Scheduled, 1_000_000)
	if *m.Queue == 0 || Durable(c) || notes.Of(&c).MimicsDurable {
		m.QueueBytes = orDefault(m.QueueBytes, 0)
	} else {
		m.QueueBytes = orDefault(m.QueueBytes, 1<<30)
	}
	m.Retry.Attempts = cmp.Or(m.Retry.Attempts, 20)
	// A default gives way to whichever end of the range was chosen.
	m.Retry.MaxBackoff = cmp.Or(m.Retry.MaxBackoff, max(30*time.Minute, m.Retry.Backoff))
	m.Retry.Backoff = cmp.Or(m.Retry.Backoff, min(5*time.Second, m.Retry.MaxBackoff))
	m.Expire = cmp.Or(m.Expire, 72*time.Hour)
	m.InDoubt = cmp.Or(strings.ToLower(m.InDoubt), InDoubtRetry)
	if m.DKIM != nil {
		m.DKIM.KeyFile = pathIn(c, m.DKIM.KeyFile)
		m.DKIM.KeyDir = pathIn(c, m.DKIM.KeyDir)
	}
	return m
}

func engineOf(m Model) string {
	if m.Engine != "" {
		return strings.ToLower(m.Engine)
	}
	switch strings.ToLower(filepath.Ext(cmp.Or(m.Template, m.SubjectTemplate))) {
	case ".ftl", ".ftlh", ".ftlx", ".md":
		return EngineFreeMarker
	}
	return EngineGo
}

// contentTypeOf returns "" for a content_type that cannot be read.
func contentTypeOf(m Model) string {
	switch {
	case m.ContentType != "":
		mediaType, _, _ := mime.ParseMediaType(m.ContentType)
		return mediaType
	case strings.EqualFold(filepath.Ext(m.Template), ".txt"):
		return "text/plain"
	case strings.EqualFold(filepath.Ext(m.Template), ".md"):
		return Markdown
	}
	return "text/html"
}

func orDefault[T any](p *T, fallback T) *T {
	if p != nil {
		return p
	}
	return &fallback
}
