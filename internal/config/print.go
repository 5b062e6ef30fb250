package config

import (
	"fmt"
	"log/slog"
)

// The types that hold secrets print and log as copies without them. Each copy
// has a type with no methods, or printing it would never end.

func (c Config) shown() any {
	type plain Config
	c = Clone(c)
	c.keys().hideSecrets()
	c.unset = nil
	return plain(c)
}

func (s Server) shown() any {
	type plain Server
	s = s.clone()
	s.keys().hideSecrets()
	s.unset = nil
	return plain(s)
}

func (o OAuth2) shown() any {
	type plain OAuth2
	o = o.clone()
	o.keys().hideSecrets()
	return plain(o)
}

func (h HTTP) shown() any {
	type plain HTTP
	h = h.clone()
	h.keys().hideSecrets()
	return plain(h)
}

func (t Token) shown() any {
	type plain Token
	t = t.clone()
	t.keys().hideSecrets()
	t.unset = nil
	return plain(t)
}

func (w Webhook) shown() any {
	type plain Webhook
	w = w.clone()
	w.keys().hideSecrets()
	w.unset = nil
	return plain(w)
}

func (u Unsubscribe) shown() any {
	type plain Unsubscribe
	u = u.clone()
	u.keys().hideSecrets()
	return plain(u)
}

func (m Mailbox) shown() any {
	type plain Mailbox
	m = m.clone()
	m.keys().hideSecrets()
	m.unset = nil
	return plain(m)
}

// String leaves out secrets.
func (c Config) String() string { return fmt.Sprintf("%+v", c.shown()) }

// GoString leaves out secrets.
func (c Config) GoString() string { return c.String() }

// LogValue leaves out secrets.
func (c Config) LogValue() slog.Value { return slog.AnyValue(c.shown()) }

// String leaves out secrets.
func (s Server) String() string { return fmt.Sprintf("%+v", s.shown()) }

// GoString leaves out secrets.
func (s Server) GoString() string { return s.String() }

// LogValue leaves out secrets.
func (s Server) LogValue() slog.Value { return slog.AnyValue(s.shown()) }

// String leaves out secrets.
func (o OAuth2) String() string { return fmt.Sprintf("%+v", o.shown()) }

// GoString leaves out secrets.
func (o OAuth2) GoString() string { return o.String() }

// LogValue leaves out secrets.
func (o OAuth2) LogValue() slog.Value { return slog.AnyValue(o.shown()) }

// LogValue leaves out secrets.
func (h HTTP) LogValue() slog.Value { return slog.AnyValue(h.shown()) }

// String leaves out the secret.
func (t Token) String() string { return fmt.Sprintf("%+v", t.shown()) }

// GoString leaves out the secret.
func (t Token) GoString() string { return t.String() }

// LogValue leaves out the secret.
func (t Token) LogValue() slog.Value { return slog.AnyValue(t.shown()) }

// String leaves out secrets.
func (w Webhook) String() string { return fmt.Sprintf("%+v", w.shown()) }

// GoString leaves out secrets.
func (w Webhook) GoString() string { return w.String() }

// LogValue leaves out secrets.
func (w Webhook) LogValue() slog.Value { return slog.AnyValue(w.shown()) }

// String leaves out secrets.
func (u Unsubscribe) String() string { return fmt.Sprintf("%+v", u.shown()) }

// GoString leaves out secrets.
func (u Unsubscribe) GoString() string { return u.String() }

// LogValue leaves out secrets.
func (u Unsubscribe) LogValue() slog.Value { return slog.AnyValue(u.shown()) }

// String leaves out secrets.
func (m Mailbox) String() string { return fmt.Sprintf("%+v", m.shown()) }

// GoString leaves out secrets.
func (m Mailbox) GoString() string { return m.String() }

// LogValue leaves out secrets.
func (m Mailbox) LogValue() slog.Value { return slog.AnyValue(m.shown()) }
