package config

import "slices"

// This file is the schema: every key, and the field that it fills.

// isCredential reports whether only some runs need a key's value, so that an
// unset variable in it is no fault until then.
func isCredential(key string) bool {
	return slices.Contains([]string{
		"username", "password", "password_file", "token", "store",
		"oauth2.token_url", "oauth2.client_id", "oauth2.client_secret", "oauth2.scopes", "oauth2.refresh_token",
	}, key)
}

// isSecret reports whether no part of a key's value may be shown.
func isSecret(name string) bool {
	return slices.Contains([]string{"password", "client_secret", "refresh_token", "token", "store"}, name)
}

func (r reader) config(n *node, c *Config) {
	r.unset = &c.unset
	r.line = n.line
	r.object(n, keys{
		"servers": list("server", func(r reader, n *node) {
			c.Servers = append(c.Servers, r.enter("server", len(c.Servers), n).server(n))
		}),
		"models": list("model", func(r reader, n *node) {
			c.Models = append(c.Models, r.enter("model", len(c.Models), n).model(n))
		}),
		"template_root": text(&c.TemplateRoot),
		"store":         text(&c.Store),
		"retention":     scalar(&c.Retention, parseDuration),
		"http": object(keys{
			"listen": text(&c.HTTP.Listen),
			"tokens": list("token", func(r reader, n *node) {
				c.HTTP.Tokens = append(c.HTTP.Tokens, r.enter("token", len(c.HTTP.Tokens), n).token(n))
			}),
		}),
	})
}

func (r reader) server(n *node) (s Server) {
	r.unset = &s.unset
	r.object(n, keys{
		"name":            text(&s.Name),
		"provider":        text(&s.Provider),
		"host":            text(&s.Host),
		"port":            scalar(&s.Port, atLeast(1)),
		"security":        text(&s.Security),
		"ca_file":         text(&s.CAFile),
		"tls_server_name": text(&s.TLSServerName),
		"tls_fingerprint": text(&s.TLSFingerprint),
		"tls_legacy":      scalar(&s.TLSLegacy, parseBool),
		"reply_encoding":  text(&s.ReplyEncoding),
		"helo":            text(&s.Helo),
		"username":        text(&s.Username),
		"password":        text(&s.Password),
		"password_file":   text(&s.PasswordFile),
		"auth":            text(&s.Auth),
		"insecure_auth":   scalar(&s.InsecureAuth, parseBool),
		"oauth2": optionalObject(&s.OAuth2, func(o *OAuth2) keys {
			return keys{
				"token_url":     text(&o.TokenURL),
				"client_id":     text(&o.ClientID),
				"client_secret": text(&o.ClientSecret),
				"scopes":        texts("scope", &o.Scopes),
				"refresh_token": text(&o.RefreshToken),
			}
		}),
		"connections":             scalar(&s.Connections, parseCap),
		"rate":                    rates(&s.Rate),
		"recipient_rate":          rates(&s.RecipientRate),
		"max_recipients":          scalar(&s.MaxRecipients, parseCap),
		"messages_per_connection": scalar(&s.MessagesPerConnection, parseCap),
		"timeout":                 scalar(&s.Timeout, parseDuration),
		"idle_timeout":            scalar(&s.IdleTimeout, parseDuration),
		"pipelining":              scalar(&s.Pipelining, pointer(parseBool)),
		"window":                  scalar(&s.Window, atLeast(1)),
	})
	return s
}

func (r reader) model(n *node) (m Model) {
	r.object(n, keys{
		"name":             text(&m.Name),
		"server":           texts("server", &m.Servers),
		"from":             text(&m.From),
		"reply_to":         text(&m.ReplyTo),
		"envelope_from":    text(&m.EnvelopeFrom),
		"headers":          headers(&m.Headers),
		"subject":          literal(&m.Subject),
		"template":         text(&m.Template),
		"text_template":    text(&m.TextTemplate),
		"subject_template": text(&m.SubjectTemplate),
		"layout":           text(&m.Layout),
		"content":          literal(&m.Content),
		"content_type":     text(&m.ContentType),
		"engine":           text(&m.Engine),
		"encoding":         text(&m.Encoding),
		"escape":           scalar(&m.Escape, pointer(parseBool)),
		"text_part":        text(&m.TextPart),
		"inline_css":       scalar(&m.InlineCSS, parseBool),
		"locale":           text(&m.Locale),
		"time_zone":        text(&m.TimeZone),
		"number_format":    text(&m.NumberFormat),
		"date_format":      text(&m.DateFormat),
		"time_format":      text(&m.TimeFormat),
		"datetime_format":  text(&m.DatetimeFormat),
		"workers":          scalar(&m.Workers, atLeast(1)),
		"queue":            scalar(&m.Queue, pointer(atLeast(0))),
		"queue_bytes":      scalar(&m.QueueBytes, pointer(parseSize)),
		"rate":             rates(&m.Rate),
		"per_recipient":    scalar(&m.PerRecipient, parseRate),
		"priority":         scalar(&m.Priority, parseInt),
		"retry": object(keys{
			"attempts":    scalar(&m.Retry.Attempts, atLeast(1)),
			"backoff":     scalar(&m.Retry.Backoff, parseDuration),
			"max_backoff": scalar(&m.Retry.MaxBackoff, parseDuration),
		}),
		"expire":   scalar(&m.Expire, parseDuration),
		"in_doubt": text(&m.InDoubt),
		"dkim": optionalObject(&m.DKIM, func(d *DKIM) keys {
			return keys{"domain": text(&d.Domain), "selector": text(&d.Selector), "key_file": text(&d.KeyFile)}
		}),
	})
	return m
}

func (r reader) token(n *node) (t Token) {
	var unset pending
	r.unset = &unset
	r.object(n, keys{
		"name":   text(&t.Name),
		"token":  text(&t.Token),
		"models": texts("model", &t.Models),
		"admin":  scalar(&t.Admin, parseBool),
	})
	if len(unset) > 0 {
		// "${NAME}" must never be a token that lets anyone in.
		t.Token, t.unset = "", unset[0].fault
	}
	return t
}
