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

func resolve(cfg Config, faults *report) (Config, error) {
	cfg = asGiven(cfg)
	check(cfg, faults)
	if err := faults.err(); err != nil {
		return Config{}, err
	}
	dir, err := filepath.Abs(cfg.Dir)
	if err != nil {
		return Config{}, err
	}
	cfg.Dir = dir

	if !Durable(cfg) {
		cfg.Store = StoreMemory
	} else if path, ok := sqlitePath(cfg.Store); ok && !notes.Of(&cfg).Unset.Holds(cfg.Store) {
		cfg.Store = "sqlite:" + pathIn(cfg, path)
	}
	cfg.Retention = cmp.Or(cfg.Retention, 72*time.Hour)
	cfg.HTTP.Listen = cmp.Or(cfg.HTTP.Listen, "127.0.0.1:8025")
	if cfg.Submission != nil {
		sub := cfg.Submission
		sub.Listen = cmp.Or(sub.Listen, DefaultSubmission)
		sub.TLS = strings.ToLower(sub.TLS)
		sub.CertFile = pathIn(cfg, sub.CertFile)
		sub.KeyFile = pathIn(cfg, sub.KeyFile)
	}
	if cfg.Unsubscribe != nil {
		cfg.Unsubscribe.URL = strings.TrimRight(cfg.Unsubscribe.URL, "/")
	}
	for i := range cfg.Feedback {
		mailbox := &cfg.Feedback[i]
		mailbox.CAFile = pathIn(cfg, mailbox.CAFile)
		if !notes.Of(mailbox).Unset.Holds(mailbox.PasswordFile) {
			mailbox.PasswordFile = pathIn(cfg, mailbox.PasswordFile)
		}
	}
	for i, given := range cfg.Servers {
		server := resolveServer(cfg, given)
		notes.Of(&server).Derived = derivedIn(given, cloneServer(server))
		cfg.Servers[i] = server
	}
	for i, given := range cfg.Models {
		model := resolveModel(cfg, given)
		notes.Of(&model).Derived = derivedIn(given, cloneModel(model))
		cfg.Models[i] = model
	}
	notes.Of(&cfg).Private = union(notes.Of(&cfg).Private, secretFiles(cfg))
	return cfg, nil
}

// pathIn returns a file's path, where a relative name starts at c.Dir.
func pathIn(c Config, name string) string {
	if name == "" || filepath.IsAbs(name) {
		return name
	}
	return filepath.Join(c.Dir, name)
}

func resolveServer(cfg Config, server Server) Server {
	server = withPreset(server)
	server.Endpoint = strings.TrimRight(server.Endpoint, "/")
	server.CAFile = pathIn(cfg, server.CAFile)
	server.TLSServerName = strings.Trim(server.TLSServerName, "[]")
	server.TLSFingerprint = normalFingerprint(server.TLSFingerprint)
	if !notes.Of(&server).Unset.Holds(server.PasswordFile) {
		server.PasswordFile = pathIn(cfg, server.PasswordFile)
	}
	server.Timeout = cmp.Or(server.Timeout, 30*time.Second)
	server.IdleTimeout = cmp.Or(server.IdleTimeout, 30*time.Second)
	server.Window = cmp.Or(server.Window, 1)
	if server.Transport != TransportSMTP {
		return server
	}
	server.Host = strings.Trim(server.Host, "[]")
	server.Port = cmp.Or(server.Port, 587)
	server.Security = cmp.Or(strings.ToLower(server.Security), securityFor(server.Port))
	server.Auth = strings.ToLower(server.Auth)
	if server.OAuth2 != nil {
		server.Auth = AuthXOAuth2
	}
	server.Pipelining = orDefault(server.Pipelining, true)
	return server
}

func securityFor(port int) string {
	if port == 465 || port == 994 {
		return SecurityTLS
	}
	return SecurityStartTLS
}

func resolveModel(cfg Config, model Model) Model {
	model, _ = withDefaults(cfg, model)
	if len(model.Servers) == 0 {
		model.Servers = []string{cfg.Servers[0].Name}
	}
	sender, _ := address.Parse(cmp.Or(model.EnvelopeFrom, model.From))
	model.EnvelopeFrom = sender.Addr

	notes.Of(&model).OwnBrand = keysSetIn(model.Brand)
	model.Brand = brandOf(model.Brand, cfg.Brand)
	model.Engine = engineOf(model)
	model.ContentType = contentTypeOf(model)
	model.Encoding = cmp.Or(model.Encoding, "UTF-8")
	model.Escape = orDefault(model.Escape, true)
	model.TextPart = cmp.Or(strings.ToLower(model.TextPart), TextPartAuto)
	model.Locale = cmp.Or(LocaleTag(model.Locale), "en-US")

	model.Workers = cmp.Or(model.Workers, 4)
	model.Queue = orDefault(model.Queue, 10_000)
	model.Scheduled = orDefault(model.Scheduled, 1_000_000)
	if *model.Queue == 0 || Durable(cfg) || notes.Of(&cfg).MimicsDurable {
		model.QueueBytes = orDefault(model.QueueBytes, 0)
	} else {
		model.QueueBytes = orDefault(model.QueueBytes, 1<<30)
	}
	model.Retry.Attempts = cmp.Or(model.Retry.Attempts, 20)
	// If only one end of the range was set, the default for the other end must not cross it.
	model.Retry.MaxBackoff = cmp.Or(model.Retry.MaxBackoff, max(30*time.Minute, model.Retry.Backoff))
	model.Retry.Backoff = cmp.Or(model.Retry.Backoff, min(5*time.Second, model.Retry.MaxBackoff))
	model.Expire = cmp.Or(model.Expire, 72*time.Hour)
	model.InDoubt = cmp.Or(strings.ToLower(model.InDoubt), InDoubtRetry)
	if model.DKIM != nil {
		model.DKIM.KeyFile = pathIn(cfg, model.DKIM.KeyFile)
		model.DKIM.KeyDir = pathIn(cfg, model.DKIM.KeyDir)
	}
	return model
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

// contentTypeOf returns the media type of a model's body, or "" if its content_type cannot be parsed.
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
