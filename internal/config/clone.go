package config

import (
	"maps"
	"slices"
)

// Clone returns a copy that can be changed without touching c. What its
// notes refer to is shared, since it is never changed in place.
func Clone(c Config) Config {
	c.Servers = each(c.Servers, cloneServer)
	c.Models = each(c.Models, cloneModel)
	c.Defaults = cloneModel(c.Defaults)
	c.HTTP = cloneHTTP(c.HTTP)
	c.Sandbox = copyOf(c.Sandbox)
	if c.Sandbox != nil {
		c.Sandbox.Allow = slices.Clone(c.Sandbox.Allow)
	}
	c.Submission = copyOf(c.Submission)
	if c.Submission != nil {
		c.Submission.Networks = slices.Clone(c.Submission.Networks)
		c.Submission.Aliases = maps.Clone(c.Submission.Aliases)
	}
	c.Webhooks, c.Feedback = each(c.Webhooks, cloneWebhook), each(c.Feedback, cloneMailbox)
	if c.Unsubscribe != nil {
		c.Unsubscribe = new(cloneUnsubscribe(*c.Unsubscribe))
	}
	return c
}

func cloneWebhook(w Webhook) Webhook {
	w.Events, w.Models = slices.Clone(w.Events), slices.Clone(w.Models)
	return w
}

func cloneUnsubscribe(u Unsubscribe) Unsubscribe {
	u.OldSecrets = slices.Clone(u.OldSecrets)
	return u
}

func cloneMailbox(m Mailbox) Mailbox {
	if m.OAuth2 != nil {
		m.OAuth2 = new(cloneOAuth2(*m.OAuth2))
	}
	return m
}

func cloneServer(s Server) Server {
	s.Rate, s.RecipientRate, s.Pipelining = slices.Clone(s.Rate), slices.Clone(s.RecipientRate), copyOf(s.Pipelining)
	if s.OAuth2 != nil {
		s.OAuth2 = new(cloneOAuth2(*s.OAuth2))
	}
	return s
}

func cloneOAuth2(o OAuth2) OAuth2 {
	o.Scopes = slices.Clone(o.Scopes)
	return o
}

func cloneModel(m Model) Model {
	m.Servers = slices.Clone(m.Servers)
	m.Bcc = slices.Clone(m.Bcc)
	m.Attachments = slices.Clone(m.Attachments)
	m.Rate = slices.Clone(m.Rate)
	m.Headers = maps.Clone(m.Headers)
	m.Params, _ = cloneParam(m.Params, 0).(map[string]any)
	m.Senders = slices.Clone(m.Senders)
	m.DateParams = slices.Clone(m.DateParams)
	m.HTMLParams = slices.Clone(m.HTMLParams)
	m.AutoImport, m.AutoInclude = slices.Clone(m.AutoImport), slices.Clone(m.AutoInclude)
	m.Scheduled = copyOf(m.Scheduled)
	m.Escape, m.Queue, m.QueueBytes, m.DKIM = copyOf(m.Escape), copyOf(m.Queue), copyOf(m.QueueBytes), copyOf(m.DKIM)
	return m
}

func cloneHTTP(h HTTP) HTTP {
	h.Tokens = each(h.Tokens, cloneToken)
	return h
}

func cloneToken(t Token) Token {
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
