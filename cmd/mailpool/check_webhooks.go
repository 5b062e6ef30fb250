package main

import (
	"fmt"

	"github.com/mailpool/mailpool/internal/config"
)

// shortestWebhookKey is the least that Standard Webhooks allows, in bytes.
const shortestWebhookKey = 24

// checkWebhookKeys warns of each key that is short enough to be guessed, and counts the warnings.
func (a *app) checkWebhookKeys(hooks []config.Webhook) (warnings int) {
	for _, hook := range hooks {
		key, err := config.WebhookKey(hook)
		if err != nil || len(key) >= shortestWebhookKey { // check prints a separate note for a missing secret
			continue
		}
		fmt.Fprintln(a.stdout, "webhook", hook.Name)
		warning := fmt.Sprintf("the key in its secret has %d bytes, and Standard Webhooks asks for %d or more; "+
			"`openssl rand -base64 32` makes one", len(key), shortestWebhookKey)
		a.field("warning", warning)
		warnings++
	}
	return warnings
}
