package steer

import (
	"context"

	"github.com/mailpool/mailpool/internal/feedback"
	"github.com/mailpool/mailpool/internal/store"
	"github.com/mailpool/mailpool/internal/webhook"
	"github.com/mailpool/mailpool/queue"
)

// Reputation counts, of a model's messages in the store, those that a server has
// answered for, and those with a hard bounce or a complaint.
type Reputation struct {
	Offered    int `json:"offered"`
	Bounced    int `json:"bounced"`
	Complained int `json:"complained"`
}

// ReputationOf returns a model's.
func ReputationOf(model string, figures store.Figures) Reputation {
	r := Reputation{Bounced: figures.Bounced[model], Complained: figures.Complained[model]}
	for _, t := range figures.Tallies {
		if state := queue.State(t.What); t.Model == model && (state == queue.Sent || state.Retryable()) {
			r.Offered += t.Count
		}
	}
	r.Offered = max(r.Offered, r.Bounced, r.Complained) // a report can come before the outcome
	return r
}

// Connections says how the webhooks and the mailboxes are.
func (c *Controls) Connections(ctx context.Context) ([]webhook.Health, []feedback.MailboxHealth, error) {
	webhooks, err := webhook.Healths(ctx, c.Dispatcher.Store(), c.Setup.Load().Config.Webhooks)
	if err != nil {
		return nil, nil, err
	}
	mailboxes, err := c.Feedback.MailboxHealths(ctx)
	return webhooks, mailboxes, err
}
