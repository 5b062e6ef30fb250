package event

import (
	"slices"
	"testing"

	"github.com/mailpool/mailpool/internal/config"
	"github.com/mailpool/mailpool/internal/store"
)

func TestAWebhookCanAskForEveryTypeOfEvent(t *testing.T) {
	recorded := []string{
		store.RecipientBounced, store.RecipientComplained, store.RecipientUnsubscribed, store.RecipientResubscribed,
		store.RecipientDelivered, store.ServerUnhealthy, store.ServerHealthy,
	}
	for _, state := range store.States {
		if state.Final() {
			recorded = append(recorded, store.Outcome+string(state))
		}
	}
	slices.Sort(recorded)
	if offered := slices.Sorted(slices.Values(config.EventTypes)); !slices.Equal(offered, recorded) {
		t.Errorf("a config can name %q, but the store records %q", offered, recorded)
	}
}
