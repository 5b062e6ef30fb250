package config

import (
	"maps"
	"slices"
)

// Clone returns a copy that can be changed without touching cfg. What its
// notes refer to is shared, since it is never changed in place.
func Clone(cfg Config) Config {
	cfg.Servers = mapSlice(cfg.Servers, cloneServer)
	cfg.Models = mapSlice(cfg.Models, cloneModel)
	cfg.Defaults = cloneModel(cfg.Defaults)
	cfg.HTTP = cloneHTTP(cfg.HTTP)
	cfg.Sandbox = copyOf(cfg.Sandbox)
	if cfg.Sandbox != nil {
		cfg.Sandbox.Allow = slices.Clone(cfg.Sandbox.Allow)
	}
	cfg.Submission = copyOf(cfg.Submission)
	if cfg.Submission != nil {
		cfg.Submission.Networks = slices.Clone(cfg.Submission.Networks)
		cfg.Submission.Aliases = maps.Clone(cfg.Submission.Aliases)
	}
	cfg.Webhooks = mapSlice(cfg.Webhooks, cloneWebhook)
	cfg.Feedback = mapSlice(cfg.Feedback, cloneMailbox)
	if cfg.Unsubscribe != nil {
		cfg.Unsubscribe = new(cloneUnsubscribe(*cfg.Unsubscribe))
	}
	return cfg
}

func cloneWebhook(w Webhook) Webhook {
	w.Events = slices.Clone(w.Events)
	w.Models = slices.Clone(w.Models)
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
	s.Rate = slices.Clone(s.Rate)
	s.RecipientRate = slices.Clone(s.RecipientRate)
	s.Pipelining = copyOf(s.Pipelining)
	if s.OAuth2 != nil {
		s.OAuth2 = new(cloneOAuth2(*s.OAuth2))
	}
	return s
}

func cloneOAuth2(o OAuth2) OAuth2 {
	o.Scopes = slices.Clone(o.Scopes)
	return o
}

func cloneModel(model Model) Model {
	model.Servers = slices.Clone(model.Servers)
	model.Bcc = slices.Clone(model.Bcc)
	model.Attachments = slices.Clone(model.Attachments)
	model.Rate = slices.Clone(model.Rate)
	model.Headers = maps.Clone(model.Headers)
	model.Params, _ = cloneParam(model.Params, 0).(map[string]any)
	model.Senders = slices.Clone(model.Senders)
	model.DateParams = slices.Clone(model.DateParams)
	model.HTMLParams = slices.Clone(model.HTMLParams)
	model.AutoImport = slices.Clone(model.AutoImport)
	model.AutoInclude = slices.Clone(model.AutoInclude)
	model.Scheduled = copyOf(model.Scheduled)
	model.Escape = copyOf(model.Escape)
	model.Queue = copyOf(model.Queue)
	model.QueueBytes = copyOf(model.QueueBytes)
	model.DKIM = copyOf(model.DKIM)
	return model
}

func cloneHTTP(h HTTP) HTTP {
	h.Tokens = mapSlice(h.Tokens, cloneToken)
	return h
}

func cloneToken(t Token) Token {
	t.Models = slices.Clone(t.Models)
	t.TestTo = slices.Clone(t.TestTo)
	return t
}

// mapSlice returns a new slice that holds f's result for each item. A nil slice stays nil.
func mapSlice[T any](list []T, f func(T) T) []T {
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
