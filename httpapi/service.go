package httpapi

import (
	"context"
	"slices"

	"github.com/mailpool/mailpool"
	"github.com/mailpool/mailpool/internal/mime/address"
)

type noParams struct{}

type modelList struct {
	Models []model `json:"models" nullable:"false"`
}

type model struct {
	Name       string   `json:"name"`
	From       string   `json:"from"`
	Subject    string   `json:"subject" doc:"The subject as it is configured, before rendering."`
	Template   string   `json:"template" doc:"The template's file, or empty."`
	Engine     string   `json:"engine"`
	HasContent bool     `json:"has_content" doc:"Whether the model has a fixed body."`
	Servers    []string `json:"servers" nullable:"false"`
	Variables  []string `json:"variables" nullable:"false" doc:"The params that its templates use."`
	Locales    []string `json:"locales" nullable:"false" doc:"The locales that have a template of their own."`
	Warnings   []string `json:"warnings" nullable:"false"`
}

func (h *Handler) models(_ context.Context, c call, _ *noParams) (modelList, error) {
	list := modelList{Models: []model{}}
	for _, info := range h.mailer.Models() {
		if c.caller.Has(info.Name) {
			list.Models = append(list.Models, model{
				Name:       info.Name,
				From:       info.From,
				Subject:    info.Subject,
				Template:   info.Template,
				Engine:     info.Engine,
				HasContent: info.HasContent,
				Servers:    orEmpty(info.Servers),
				Variables:  orEmpty(info.Variables),
				Locales:    orEmpty(info.Locales),
				Warnings:   orEmpty(info.Warnings),
			})
		}
	}
	return list, nil
}

// orEmpty returns an empty list for nil, so that clients never get null where they expect a list.
func orEmpty[T any](list []T) []T {
	if list == nil {
		return []T{}
	}
	return list
}

// stats shows a caller its own models, and the servers that they use.
func (h *Handler) stats(ctx context.Context, c call, _ *noParams) (mailpool.Stats, error) {
	stats, err := h.mailer.Stats(ctx)
	if len(c.caller.Models) > 0 {
		var servers []string
		for _, m := range h.mailer.Config().Models {
			if c.caller.Has(m.Name) {
				servers = append(servers, m.Servers...)
			}
		}
		isHidden := func(m mailpool.ModelStats) bool { return !c.caller.Has(m.Name) }
		stats.Models = slices.DeleteFunc(stats.Models, isHidden)
		isUnused := func(s mailpool.ServerStats) bool { return !slices.Contains(servers, s.Name) }
		stats.Servers = slices.DeleteFunc(stats.Servers, isUnused)
		stats.Webhooks = nil
		stats.Mailboxes = nil
		for i, s := range stats.Servers {
			stats.Servers[i].Problem = address.Redact(s.Problem) // it may be about another model's mail
		}
	}
	return stats, err
}

type probeResult struct {
	Status string `json:"status" enum:"ok"`
}

func (h *Handler) alive(context.Context, call, *noParams) (probeResult, error) {
	return probeResult{"ok"}, nil
}

// ready succeeds until shutdown begins. It ignores the mail servers, since the queue accepts mail during an outage.
func (h *Handler) ready(context.Context, call, *noParams) (probeResult, error) {
	if h.stopping() {
		return probeResult{}, mailpool.ErrClosed
	}
	return probeResult{"ok"}, nil
}

func (h *Handler) stopping() bool { return h.serving.Err() != nil || h.mailer.Closing() }
