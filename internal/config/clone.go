package config

import (
	"maps"
	"slices"
)

// Clone returns a copy that can be changed without touching c. What unexported
// fields refer to is shared, since it is never changed in place.
func Clone(c Config) Config {
	c.Servers, c.Models, c.HTTP = each(c.Servers, Server.clone), each(c.Models, Model.clone), c.HTTP.clone()
	if c.Sandbox = copyOf(c.Sandbox); c.Sandbox != nil {
		c.Sandbox.Allow = slices.Clone(c.Sandbox.Allow)
	}
	if c.Submission = copyOf(c.Submission); c.Submission != nil {
		c.Submission.Networks, c.Submission.Aliases = slices.Clone(c.Submission.Networks), maps.Clone(c.Submission.Aliases)
	}
	c.Webhooks, c.Feedback = each(c.Webhooks, Webhook.clone), each(c.Feedback, Mailbox.clone)
	if c.Unsubscribe != nil {
		c.Unsubscribe = new(c.Unsubscribe.clone())
	}
	return c
}

func (w Webhook) clone() Webhook {
	w.Events, w.Models = slices.Clone(w.Events), slices.Clone(w.Models)
	return w
}

func (u Unsubscribe) clone() Unsubscribe {
	u.OldSecrets = slices.Clone(u.OldSecrets)
	return u
}

func (m Mailbox) clone() Mailbox {
	if m.OAuth2 != nil {
		m.OAuth2 = new(m.OAuth2.clone())
	}
	return m
}

func (s Server) clone() Server {
	s.Rate, s.RecipientRate, s.Pipelining = slices.Clone(s.Rate), slices.Clone(s.RecipientRate), copyOf(s.Pipelining)
	if s.OAuth2 != nil {
		s.OAuth2 = new(s.OAuth2.clone())
	}
	return s
}

func (o OAuth2) clone() OAuth2 {
	o.Scopes = slices.Clone(o.Scopes)
	return o
}

func (m Model) clone() Model {
	m.Servers, m.Bcc, m.Rate, m.Headers = slices.Clone(m.Servers), slices.Clone(m.Bcc), slices.Clone(m.Rate), maps.Clone(m.Headers)
	m.Params, _ = cloneParam(m.Params, 0).(map[string]any)
	m.Senders, m.DateParams, m.HTMLParams = slices.Clone(m.Senders), slices.Clone(m.DateParams), slices.Clone(m.HTMLParams)
	m.AutoImport, m.AutoInclude = slices.Clone(m.AutoImport), slices.Clone(m.AutoInclude)
	m.Escape, m.Queue, m.QueueBytes, m.DKIM = copyOf(m.Escape), copyOf(m.Queue), copyOf(m.QueueBytes), copyOf(m.DKIM)
	return m
}

func (h HTTP) clone() HTTP {
	h.Tokens = each(h.Tokens, Token.clone)
	return h
}

func (t Token) clone() Token {
	t.Models, t.TestTo = slices.Clone(t.Models), slices.Clone(t.TestTo)
	return t
}

// each returns a new list, of what f makes of each item.
func each[T any](list []T, f func(T) T) []T {
	list = slices.Clone(list)
	for i, item := range list {
		list[i] = f(item)
	}
	return list
}

func copyOf[T any](p *T) *T {
	if p == nil {
		return nil
	}
	return new(*p)
}
