package config

// This file is the schema: every key, the field that it fills, and whether it
// is a credential or a secret.

func configKeys(c *Config) keys {
	return keys{
		"servers":       sections("server", &c.Servers, serverKeys, reader.server),
		"models":        sections("model", &c.Models, modelKeys, reader.model),
		"defaults":      defaults(&c.Defaults),
		"template_root": text(&c.TemplateRoot),
		"brand":         object(brandKeys(&c.Brand)),
		"store":         storeAddress(&c.Store),
		"retention":     scalar(&c.Retention, parseDuration),
		"sandbox":       optionalObject(&c.Sandbox, sandboxKeys),
		"submission":    optionalObject(&c.Submission, submissionKeys),
		"events":        scalar(&c.Events, parseBool),
		"webhooks":      sections("webhook", &c.Webhooks, webhookKeys, reader.webhook),
		"unsubscribe":   optionalObject(&c.Unsubscribe, unsubscribeKeys),
		"feedback":      sections("feedback", &c.Feedback, mailboxKeys, reader.mailbox),
		"http":          object(httpKeys(&c.HTTP)),
	}
}

func webhookKeys(w *Webhook) keys {
	return keys{
		"name":   text(&w.Name),
		"url":    secret(&w.URL),
		"secret": secret(&w.Secret),
		"events": commaList(&w.Events),
		"models": texts("model", &w.Models),
	}
}

func unsubscribeKeys(u *Unsubscribe) keys {
	return keys{
		"url":         text(&u.URL),
		"secret":      secret(&u.Secret),
		"old_secrets": secretList("old_secret", &u.OldSecrets),
	}
}

func mailboxKeys(m *Mailbox) keys {
	return keys{
		"name":            text(&m.Name),
		"imap":            text(&m.IMAP),
		"folder":          text(&m.Folder),
		"security":        text(&m.Security),
		"ca_file":         text(&m.CAFile),
		"tls_server_name": text(&m.TLSServerName),
		"tls_fingerprint": text(&m.TLSFingerprint),
		"proxy":           secret(&m.Proxy),
		"username":        credential(&m.Username),
		"password":        secret(&m.Password),
		"password_file":   secretFile(credential, &m.PasswordFile),
		"oauth2":          optionalObject(&m.OAuth2, oauth2Keys),
	}
}

func sandboxKeys(s *Sandbox) keys {
	return keys{
		"allow":       commaList(&s.Allow),
		"redirect_to": text(&s.RedirectTo),
	}
}

func submissionKeys(s *Submission) keys {
	return keys{
		"listen":    text(&s.Listen),
		"cert_file": text(&s.CertFile),
		"key_file":  secretFile(text, &s.KeyFile),
		"tls":       text(&s.TLS),
		"model":     text(&s.Model),
		"networks":  mayBeEmpty(&s.Networks),
		"aliases":   mapping("alias", "root", "ops@example.com", &s.Aliases),
	}
}

func serverKeys(s *Server) keys {
	return keys{
		"name":                    text(&s.Name),
		"provider":                text(&s.Provider),
		"transport":               text(&s.Transport),
		"endpoint":                text(&s.Endpoint),
		"region":                  text(&s.Region),
		"access_key_id":           credential(&s.AccessKeyID),
		"secret_access_key":       secret(&s.SecretAccessKey),
		"configuration_set":       text(&s.ConfigurationSet),
		"sns_topic":               text(&s.SNSTopic),
		"hook_secret":             secret(&s.HookSecret),
		"proxy":                   secret(&s.Proxy),
		"host":                    text(&s.Host),
		"port":                    scalar(&s.Port, atLeast(1)),
		"security":                text(&s.Security),
		"ca_file":                 text(&s.CAFile),
		"tls_server_name":         text(&s.TLSServerName),
		"tls_fingerprint":         text(&s.TLSFingerprint),
		"tls_legacy":              scalar(&s.TLSLegacy, parseBool),
		"reply_encoding":          text(&s.ReplyEncoding),
		"helo":                    text(&s.Helo),
		"username":                credential(&s.Username),
		"password":                secret(&s.Password),
		"password_file":           secretFile(credential, &s.PasswordFile),
		"auth":                    text(&s.Auth),
		"insecure_auth":           scalar(&s.InsecureAuth, parseBool),
		"oauth2":                  optionalObject(&s.OAuth2, oauth2Keys),
		"connections":             scalar(&s.Connections, parseCap),
		"rate":                    rates(&s.Rate),
		"recipient_rate":          rates(&s.RecipientRate),
		"max_recipients":          scalar(&s.MaxRecipients, parseCap),
		"messages_per_connection": scalar(&s.MessagesPerConnection, parseCap),
		"timeout":                 scalar(&s.Timeout, parseDuration),
		"idle_timeout":            scalar(&s.IdleTimeout, parseDuration),
		"pipelining":              scalar(&s.Pipelining, pointer(parseBool)),
		"window":                  scalar(&s.Window, atLeast(1)),
	}
}

func oauth2Keys(o *OAuth2) keys {
	return keys{
		"token_url":     credential(&o.TokenURL),
		"client_id":     credential(&o.ClientID),
		"client_secret": secret(&o.ClientSecret),
		"scopes":        credentialList("scope", &o.Scopes),
		"refresh_token": secret(&o.RefreshToken),
	}
}

func modelKeys(m *Model) keys {
	return keys{
		"name":             text(&m.Name),
		"server":           texts("server", &m.Servers),
		"from":             text(&m.From),
		"reply_to":         text(&m.ReplyTo),
		"envelope_from":    text(&m.EnvelopeFrom),
		"bcc":              texts("bcc", &m.Bcc),
		"headers":          mapping("header", "X-Team", "shop", &m.Headers),
		"suppress":         scalar(&m.Suppress, parseBool),
		"list":             text(&m.List),
		"senders":          commaList(&m.Senders),
		"subject":          literal(&m.Subject),
		"template":         text(&m.Template),
		"text_template":    text(&m.TextTemplate),
		"subject_template": text(&m.SubjectTemplate),
		"layout":           text(&m.Layout),
		"brand":            object(brandKeys(&m.Brand)),
		"content":          literal(&m.Content),
		"attachments":      paths("attachment", &m.Attachments),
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

		"params":             params(&m.Params),
		"date_params":        commaList(&m.DateParams),
		"html_params":        commaList(&m.HTMLParams),
		"messages":           text(&m.Messages),
		"auto_import":        imports(&m.AutoImport),
		"auto_include":       commaList(&m.AutoInclude),
		"classic_compatible": scalar(&m.ClassicCompatible, parseBool),
		"boolean_format":     text(&m.BooleanFormat),
		"tag_syntax":         text(&m.TagSyntax),

		"workers":       scalar(&m.Workers, atLeast(1)),
		"scheduled":     scalar(&m.Scheduled, pointer(atLeast(0))),
		"queue":         scalar(&m.Queue, pointer(atLeast(0))),
		"queue_bytes":   scalar(&m.QueueBytes, pointer(parseSize)),
		"rate":          rates(&m.Rate),
		"per_recipient": scalar(&m.PerRecipient, parseRate),
		"priority":      scalar(&m.Priority, parseInt),
		"retry": object(keys{
			"attempts":    scalar(&m.Retry.Attempts, atLeast(1)),
			"backoff":     scalar(&m.Retry.Backoff, parseDuration),
			"max_backoff": scalar(&m.Retry.MaxBackoff, parseDuration),
		}),
		"expire":   scalar(&m.Expire, parseDuration),
		"keep":     scalar(&m.Keep, parseDuration),
		"in_doubt": text(&m.InDoubt),
		"dkim":     optionalObject(&m.DKIM, dkimKeys),
	}
}

func brandKeys(b *Brand) keys {
	return keys{
		"name":   text(&b.Name),
		"url":    text(&b.URL),
		"logo":   text(&b.Logo),
		"color":  text(&b.Color),
		"footer": text(&b.Footer),
	}
}

func dkimKeys(d *DKIM) keys {
	return keys{
		"domain":   text(&d.Domain),
		"selector": text(&d.Selector),
		"key_file": secretFile(text, &d.KeyFile),
		"key_dir":  secretFile(text, &d.KeyDir),
	}
}

func httpKeys(h *HTTP) keys {
	return keys{
		"listen":        text(&h.Listen),
		"public_listen": text(&h.PublicListen),
		"tokens":        sections("token", &h.Tokens, tokenKeys, reader.token),
	}
}

func tokenKeys(t *Token) keys {
	return keys{
		"name":     text(&t.Name),
		"token":    secret(&t.Token),
		"models":   texts("model", &t.Models),
		"admin":    scalar(&t.Admin, parseBool),
		"cancel":   scalar(&t.Cancel, parseBool),
		"support":  scalar(&t.Support, parseBool),
		"feedback": scalar(&t.Feedback, parseBool),
		"editor":   scalar(&t.Editor, parseBool),
		"test_to":  commaList(&t.TestTo),
		"resend":   text(&t.Resend),
	}
}
