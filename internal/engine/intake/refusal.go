package intake

import (
	"errors"

	"github.com/mailpool/mailpool/internal/engine/setup"
	"github.com/mailpool/mailpool/queue"
)

// refusals are the errors with which a model's mail is turned away, under the HTTP API's names for them.
var refusals = []struct {
	err   error
	cause string
}{
	{queue.ErrFull, "queue_full"},
	{queue.ErrRateLimited, "rate_limited"},
	{queue.ErrKeyConflict, "key_conflict"},
	{setup.ErrTemplate, "template_error"},
	{ErrTooLarge, "too_large"},
	{ErrInvalid, "invalid_message"},
}

// Causes lists what [Intake.CountRefusal] counts.
func Causes() (causes []string) {
	for _, r := range refusals {
		causes = append(causes, r.cause)
	}
	return causes
}

// CountRefusal notes a send's error, if it is a refusal of a model's mail.
func (in *Intake) CountRefusal(model string, err error) {
	for _, r := range refusals {
		if errors.Is(err, r.err) && in.dispatcher.Has(model) {
			in.dispatcher.CountRefusal(model, r.cause)
			return
		}
	}
}
