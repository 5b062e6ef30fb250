package mailpool

import (
	"fmt"

	"github.com/mailpool/mailpool/internal/deliver/dispatch"
	"github.com/mailpool/mailpool/internal/engine"
	"github.com/mailpool/mailpool/internal/engine/intake"
	"github.com/mailpool/mailpool/internal/engine/setup"
	"github.com/mailpool/mailpool/internal/feedback/event"
	"github.com/mailpool/mailpool/internal/store"
)

// Errors to test for with [errors.Is]. A send that returns one of them has queued nothing.
var (
	// ErrUnknownModel means that the config has no model of that name.
	ErrUnknownModel = setup.ErrUnknownModel
	// ErrInvalidMessage means a bad address, header or attachment, or no body.
	ErrInvalidMessage = intake.ErrInvalid
	// ErrTooLarge means that a message is over 25 MB, or has over 1,000 recipients.
	// It is also an ErrInvalidMessage.
	ErrTooLarge = intake.ErrTooLarge
	// ErrTemplate means that rendering failed, for example because a param is missing.
	ErrTemplate = setup.ErrTemplate
	// ErrQueueFull means that the model's queue has reached its limit, queue or queue_bytes.
	ErrQueueFull = store.ErrFull
	// ErrRateLimited means that a recipient has had as much mail as the model's per_recipient allows.
	ErrRateLimited = store.ErrRateLimited
	// ErrKeyConflict means that the key was first used for a different message.
	ErrKeyConflict = store.ErrKeyConflict
	// ErrClosed means that Close has been called.
	ErrClosed = dispatch.ErrClosed
	// ErrNotFound means that no message has that id, or its retention is over.
	ErrNotFound = store.ErrNotFound
	// ErrTooLate means that the message to cancel is being sent, or is final.
	ErrTooLate = dispatch.ErrTooLate
	// ErrNotRetryable means that the message to retry is not failed, partial
	// or unknown, or that its content is no longer kept.
	ErrNotRetryable = intake.ErrNotRetryable
	// ErrNotKept means that a message's content cannot be read. It is also an ErrNotFound.
	ErrNotKept = engine.ErrNotKept
	// ErrNotResendable means that the message to resend is not final, that its
	// content is not kept, or that its recipients are suppressed.
	ErrNotResendable = intake.ErrNotResendable
	// ErrUnknownServer means that the config has no server of that name.
	ErrUnknownServer = engine.ErrUnknownServer
	// ErrInvalidFilter means that a [Filter] is empty or can match nothing, or
	// that the address to erase is not a valid address.
	ErrInvalidFilter = engine.ErrInvalidFilter
	// ErrCursorExpired means that events were deleted before a caller of [Mailer.Events] had read them.
	// The caller can start again with an empty cursor.
	ErrCursorExpired = event.ErrExpired
)

// UnsentError is returned by [Mailer.Close] when it has given up on some mail.
type UnsentError struct {
	// Count is the number of messages that were not sent.
	Count int
}

// Error says how many messages were not sent.
func (e *UnsentError) Error() string {
	if e.Count == 1 {
		return "closed with 1 message unsent"
	}
	return fmt.Sprintf("closed with %d messages unsent", e.Count)
}
