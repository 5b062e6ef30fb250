package engine

import (
	"context"
	"slices"

	"github.com/mailpool/mailpool/internal/feedback"
	"github.com/mailpool/mailpool/internal/feedback/webhook"
	"github.com/mailpool/mailpool/internal/store"
	"github.com/mailpool/mailpool/queue"
)

// Reputation counts, of a model's messages in the store, those that a server has
// answered for, and those with a hard bounce or a complaint.
type Reputation struct {
	Offered    int `json:"offered"`
	Bounced    int `json:"bounced"`
	Complained int `json:"complained"`
}

// Reputations returns each model's reputation, or nil if the config notes no bounces or the store does not answer.
func (e *Engine) Reputations(ctx context.Context) map[string]Reputation {
	current := e.Setup()
	byModel := map[string]Reputation{}
	if !current.Plan.RecordsBounces || e.dispatcher.Readable() != nil {
		return nil
	}
	figures, err := e.store.Figures(ctx)
	if err != nil {
		return nil
	}
	for name := range current.Models {
		byModel[name] = reputationOf(name, figures)
	}
	return byModel
}

func reputationOf(model string, figures store.Figures) Reputation {
	reputation := Reputation{Bounced: figures.Bounced[model], Complained: figures.Complained[model]}
	offered := []queue.State{queue.Sent, queue.Partial, queue.Failed, queue.Unknown}
	for _, tally := range figures.Tallies {
		if tally.Model == model && slices.Contains(offered, queue.State(tally.What)) {
			reputation.Offered += tally.Count
		}
	}
	// A report can come before the outcome.
	reputation.Offered = max(reputation.Offered, reputation.Bounced, reputation.Complained)
	return reputation
}

// FeedbackHealth returns the health of the webhooks and of the feedback mailboxes.
func (e *Engine) FeedbackHealth(ctx context.Context) ([]webhook.Health, []feedback.MailboxHealth, error) {
	webhooks, err := webhook.Healths(ctx, e.store, e.Setup().Config.Webhooks)
	if err != nil {
		return nil, nil, err
	}
	mailboxes, err := e.receiver.MailboxHealths(ctx)
	return webhooks, mailboxes, err
}
