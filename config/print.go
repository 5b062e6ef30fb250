package config

import (
	"fmt"
	"log/slog"
	"strings"

	"github.com/mailpool/mailpool/internal/config/notes"
)

// The types that hold secrets print and log as copies without them. A copy is cleaned at every depth,
// because slog's JSON handler calls LogValue only on the outermost value. It also loses its placeholders,
// which may hold part of a secret.
//
// The tests of internal/config fail if a key that is declared secret there is not hidden here.

const hidden = "[hidden]"

// hide leaves an empty secret empty, so that a reader can tell that none was given.
func hide(secret string) string {
	if secret == "" {
		return ""
	}
	return hidden
}

// each returns a new list, of what f makes of each item.
func each[T any](list []T, f func(T) T) []T {
	if list == nil {
		return nil
	}
	results := make([]T, len(list))
	for i, item := range list {
		results[i] = f(item)
	}
	return results
}

// optional returns a new pointer, to what f makes of *p, or nil if p is nil.
func optional[T any](p *T, f func(T) T) *T {
	if p == nil {
		return nil
	}
	return new(f(*p))
}

func (c Config) redacted() Config {
	// The address of a database server may hold a password.
	if !strings.EqualFold(c.Store, "memory") && !strings.HasPrefix(c.Store, "sqlite:") {
		c.Store = hide(c.Store)
	}
	c.Servers = each(c.Servers, Server.redacted)
	c.HTTP = c.HTTP.redacted()
	c.Webhooks = each(c.Webhooks, Webhook.redacted)
	c.Unsubscribe = optional(c.Unsubscribe, Unsubscribe.redacted)
	c.Feedback = each(c.Feedback, Mailbox.redacted)
	notes.Of(&c).Unset = nil
	return c
}

func (s Server) redacted() Server {
	s.SecretAccessKey = hide(s.SecretAccessKey)
	s.HookSecret = hide(s.HookSecret)
	s.Proxy = hide(s.Proxy)
	s.Password = hide(s.Password)
	s.OAuth2 = optional(s.OAuth2, OAuth2.redacted)
	notes.Of(&s).Unset = nil
	return s
}

func (o OAuth2) redacted() OAuth2 {
	o.ClientSecret = hide(o.ClientSecret)
	o.RefreshToken = hide(o.RefreshToken)
	return o
}

func (h HTTP) redacted() HTTP {
	h.Tokens = each(h.Tokens, Token.redacted)
	return h
}

func (t Token) redacted() Token {
	t.Token = hide(t.Token)
	notes.Of(&t).Fault = nil
	return t
}

func (w Webhook) redacted() Webhook {
	w.URL = hide(w.URL)
	w.Secret = hide(w.Secret)
	notes.Of(&w).Unset = nil
	return w
}

func (u Unsubscribe) redacted() Unsubscribe {
	u.Secret = hide(u.Secret)
	u.OldSecrets = each(u.OldSecrets, hide)
	return u
}

func (m Mailbox) redacted() Mailbox {
	m.Proxy = hide(m.Proxy)
	m.Password = hide(m.Password)
	m.OAuth2 = optional(m.OAuth2, OAuth2.redacted)
	notes.Of(&m).Unset = nil
	return m
}

// A copy is printed as one of these types, which lack the methods below. Otherwise printing would never end.
type (
	plainConfig      Config
	plainServer      Server
	plainOAuth2      OAuth2
	plainHTTP        HTTP
	plainToken       Token
	plainWebhook     Webhook
	plainUnsubscribe Unsubscribe
	plainMailbox     Mailbox
)

// String returns the fields as text, with secrets hidden.
func (c Config) String() string { return fmt.Sprintf("%+v", plainConfig(c.redacted())) }

// GoString is String, so that the verb %#v hides secrets too.
func (c Config) GoString() string { return c.String() }

// LogValue returns the fields for a log, with secrets hidden.
func (c Config) LogValue() slog.Value { return slog.AnyValue(plainConfig(c.redacted())) }

// String returns the fields as text, with secrets hidden.
func (s Server) String() string { return fmt.Sprintf("%+v", plainServer(s.redacted())) }

// GoString is String, so that the verb %#v hides secrets too.
func (s Server) GoString() string { return s.String() }

// LogValue returns the fields for a log, with secrets hidden.
func (s Server) LogValue() slog.Value { return slog.AnyValue(plainServer(s.redacted())) }

// String returns the fields as text, with secrets hidden.
func (o OAuth2) String() string { return fmt.Sprintf("%+v", plainOAuth2(o.redacted())) }

// GoString is String, so that the verb %#v hides secrets too.
func (o OAuth2) GoString() string { return o.String() }

// LogValue returns the fields for a log, with secrets hidden.
func (o OAuth2) LogValue() slog.Value { return slog.AnyValue(plainOAuth2(o.redacted())) }

// LogValue returns the fields for a log, with secrets hidden.
func (h HTTP) LogValue() slog.Value { return slog.AnyValue(plainHTTP(h.redacted())) }

// String returns the fields as text, with secrets hidden.
func (t Token) String() string { return fmt.Sprintf("%+v", plainToken(t.redacted())) }

// GoString is String, so that the verb %#v hides secrets too.
func (t Token) GoString() string { return t.String() }

// LogValue returns the fields for a log, with secrets hidden.
func (t Token) LogValue() slog.Value { return slog.AnyValue(plainToken(t.redacted())) }

// String returns the fields as text, with secrets hidden.
func (w Webhook) String() string { return fmt.Sprintf("%+v", plainWebhook(w.redacted())) }

// GoString is String, so that the verb %#v hides secrets too.
func (w Webhook) GoString() string { return w.String() }

// LogValue returns the fields for a log, with secrets hidden.
func (w Webhook) LogValue() slog.Value { return slog.AnyValue(plainWebhook(w.redacted())) }

// String returns the fields as text, with secrets hidden.
func (u Unsubscribe) String() string { return fmt.Sprintf("%+v", plainUnsubscribe(u.redacted())) }

// GoString is String, so that the verb %#v hides secrets too.
func (u Unsubscribe) GoString() string { return u.String() }

// LogValue returns the fields for a log, with secrets hidden.
func (u Unsubscribe) LogValue() slog.Value { return slog.AnyValue(plainUnsubscribe(u.redacted())) }

// String returns the fields as text, with secrets hidden.
func (m Mailbox) String() string { return fmt.Sprintf("%+v", plainMailbox(m.redacted())) }

// GoString is String, so that the verb %#v hides secrets too.
func (m Mailbox) GoString() string { return m.String() }

// LogValue returns the fields for a log, with secrets hidden.
func (m Mailbox) LogValue() slog.Value { return slog.AnyValue(plainMailbox(m.redacted())) }
