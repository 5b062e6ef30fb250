package webhook

import (
	"context"
	"slices"

	"github.com/mailpool/mailpool/internal/config"
	"github.com/mailpool/mailpool/internal/store"
)

// backlogSample bounds how many events are read for one count. Any beyond those are all counted.
const backlogSample = 1000

// countUnread counts the events after a position, except for those that the webhook does not take.
func countUnread(ctx context.Context, s store.Store, hook config.Webhook, after int64) (int64, error) {
	events, newest, err := s.EventsAfter(ctx, after, backlogSample)
	if err != nil {
		return 0, err
	}
	count := newest - after
	for _, e := range events {
		othersModel := len(hook.Models) > 0 && e.Model != "" && !slices.Contains(hook.Models, e.Model)
		if e.Type != "" && (othersModel || !config.WebhookTakes(hook, e.Type)) {
			count--
		}
	}
	return count, nil
}
