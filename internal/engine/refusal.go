package engine

import (
	"errors"

	"github.com/mailpool/mailpool/internal/engine/intake"
	"github.com/mailpool/mailpool/internal/engine/setup"
	"github.com/mailpool/mailpool/internal/store"
)

const causeQueueFull = "queue_full"

// refusals are the errors with which a model's mail is turned away, under the HTTP API's names for them.
var refusals = []struct {
	err   error
	cause string
}{
	{store.ErrFull, causeQueueFull},
	{store.ErrRateLimited, "rate_limited"},
	{store.ErrKeyConflict, "key_conflict"},
	{setup.ErrTemplate, "template_error"},
	{intake.ErrTooLarge, "too_large"},
	{intake.ErrInvalid, "invalid_message"},
}

// RefusalCauses lists the causes by which refusals are counted.
func RefusalCauses() (causes []string) {
	for _, r := range refusals {
		causes = append(causes, r.cause)
	}
	return causes
}

// countRefusal notes a send's error, if it is a refusal of a model's mail.
func (e *Engine) countRefusal(model string, err error) {
	for _, r := range refusals {
		if errors.Is(err, r.err) && e.dispatcher.Has(model) {
			e.dispatcher.CountRefusal(model, r.cause)
			return
		}
	}
}
