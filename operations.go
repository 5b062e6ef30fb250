package mailpool

import (
	"context"
	"time"

	"github.com/mailpool/mailpool/internal/engine"
)

// Pause stops a model from sending until [Mailer.Resume]. The model still accepts mail, and
// waiting mail still expires. Only what is already on the wire goes out. On a durable store,
// the pause reaches every process within two seconds, and outlasts a restart.
func (m *Mailer) Pause(ctx context.Context, model string) error {
	return m.engine().Pause(ctx, model, "")
}

// Resume undoes [Mailer.Pause]. To do either twice is no error.
func (m *Mailer) Resume(ctx context.Context, model string) error {
	return m.engine().Resume(ctx, model)
}

// Wake ends a server's back-off, in every process that shares the store, so
// that it is tried again at once. A message that was deferred keeps its own wait.
func (m *Mailer) Wake(ctx context.Context, server string) error { return m.engine().Wake(ctx, server) }

// Filter selects the messages for [Mailer.RetryAll] or [Mailer.CancelAll]. At least one of Model,
// State, Tag, Key, Since and Until must be set, or the call fails with [ErrInvalidFilter].
type Filter struct {
	Model string
	State State
	Tag   string
	Key   string
	// Since and Until bound QueuedAt. Since is within the range, and Until is not.
	Since, Until time.Time
	// DryRun counts the messages that match, and changes nothing.
	DryRun bool
	// IncludeInDoubt makes RetryAll also retry mail that may have arrived. Some people may then get it twice.
	IncludeInDoubt bool
}

// BulkResult is what [Mailer.RetryAll] or [Mailer.CancelAll] did. It is valid even if the call returns an error.
type BulkResult struct {
	// Count is how many were retried or cancelled or, in a dry run, how many match.
	Count int `json:"count"`
	// Remaining is how many the call did not get to. Repeat it, with Until no
	// later than the first call, until this is 0.
	Remaining int `json:"remaining"`
	// Skipped is how many cannot be retried now: their content or model is
	// gone, their own ExpiresAt has passed, or per_recipient is spent.
	Skipped int `json:"skipped,omitempty"`
	// InDoubt is how many RetryAll passed over, because an attempt at them may have arrived.
	InDoubt int `json:"in_doubt,omitempty"`
	// Sending is how many CancelAll has missed, because they are being sent. If a server defers one, it goes later.
	Sending int `json:"sending,omitempty"`
}

// RetryAll retries the failed and partial messages that match, oldest first, or
// the unknown or expired ones if State names that. It passes over what has been
// retried or dismissed, so to call it twice sends nothing twice. It also passes
// over mail that may have arrived, unless IncludeInDoubt is set or State is
// unknown. It stops at a full queue, or after 20 seconds.
func (m *Mailer) RetryAll(ctx context.Context, f Filter) (BulkResult, error) {
	result, err := m.engine().RetryAll(ctx, engine.Selection(f), nil)
	return BulkResult(result), err
}

// CancelAll cancels the queued messages that match, oldest first. It stops after 20 seconds.
func (m *Mailer) CancelAll(ctx context.Context, f Filter) (BulkResult, error) {
	result, err := m.engine().CancelAll(ctx, engine.Selection(f), nil)
	return BulkResult(result), err
}

// Erase removes a person's data, given their address in any letter case. It cancels the mail
// that is waiting for the address, and waits for any that is being sent. In every message to
// the address, it drops the content, and blanks the address, the subject, the server's replies
// and the metadata. It returns the number of those messages.
//
// A tag that contains an address is removed, and a key that contains one becomes a hash.
// Each message keeps its id and its state, so that a repeated send mails nobody. A suppression
// of the address also stays, as a keyed hash.
// docs/reference/queue.md in the repository lists what else it cannot reach.
func (m *Mailer) Erase(ctx context.Context, address string) (count int, err error) {
	return m.engine().Erase(ctx, address, false)
}
