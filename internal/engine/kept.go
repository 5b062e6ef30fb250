package engine

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/mailpool/mailpool/internal/engine/intake"
	"github.com/mailpool/mailpool/internal/feedback/unsubscribe"
	"github.com/mailpool/mailpool/internal/mime/compose"
	"github.com/mailpool/mailpool/internal/store"
	"github.com/mailpool/mailpool/queue"
)

// ErrNotKept is exported and documented by the root package. It is also a [store.ErrNotFound].
var ErrNotKept error = notKeptError{}

type notKeptError struct{}

func (notKeptError) Error() string { return "the message's content is not kept" }
func (notKeptError) Unwrap() error { return store.ErrNotFound }

// KeptMail is the content of a message, with unsubscribe links that do not work.
type KeptMail struct{ entry *store.Entry }

// KeptMail returns the content of a message whose model had keep.
func (e *Engine) KeptMail(ctx context.Context, id string) (KeptMail, error) {
	message, err := e.loadKept(ctx, id)
	if err != nil {
		return KeptMail{}, err
	}
	compose.ReplaceToken(message, unsubscribe.TestToken)
	compose.DropCallersUnsubscribe(message)
	compose.DropSignatures(message)
	return KeptMail{message}, nil
}

// Subject returns the subject, decoded.
func (k KeptMail) Subject() string { return k.entry.Subject }

// Read returns what the recipients saw.
func (k KeptMail) Read() (compose.Readable, error) { return compose.Read(k.entry) }

// MIME returns the whole message, as it was handed to a server, but without a signature.
func (k KeptMail) MIME() ([]byte, error) {
	return compose.Bytes(k.entry, compose.Options{EightBit: true})
}

// loadKept returns an entry with its Mail.
func (e *Engine) loadKept(ctx context.Context, id string) (*store.Entry, error) {
	message, err := e.dispatcher.Entry(ctx, id)
	switch {
	case err != nil:
		return nil, err
	case message.Erased:
		return nil, fmt.Errorf("%w: it has been erased", ErrNotKept)
	case message.Keep == 0:
		return nil, fmt.Errorf("%w: its model had no keep when it was queued", ErrNotKept)
	case !message.IsKept(time.Now()):
		return nil, fmt.Errorf("%w: its keep is over", ErrNotKept)
	}
	message.Mail, err = e.store.Load(ctx, id)
	if errors.Is(err, store.ErrNotFound) {
		return nil, ErrNotKept
	}
	return message, err
}

// Resend queues a new message with the content that is kept of a final one, and returns its id.
func (e *Engine) Resend(ctx context.Context, id string, opts intake.ResendOptions) (string, error) {
	old, err := e.loadKept(ctx, id)
	if errors.Is(err, ErrNotKept) {
		return "", fmt.Errorf("%w: %w", intake.ErrNotResendable, err)
	}
	if err != nil {
		return "", err
	}
	if !old.State.Final() {
		return "", fmt.Errorf("%w: it is still %s", intake.ErrNotResendable, old.State)
	}
	if old.Reason == queue.ReasonReplaced {
		return "", fmt.Errorf("%w: %s took its place before it was sent", intake.ErrNotResendable, old.ReplacedBy)
	}
	draft, err := intake.BuildResend(e.Setup(), old, opts)
	if err != nil {
		return "", err
	}
	if err := e.checkNotSuppressed(ctx, draft, intake.ErrNotResendable); err != nil {
		// The mail from an earlier request with this key may be what has bounced. A repeat still gets its id.
		return e.repeatedOr(ctx, draft, err)
	}
	e.add(ctx, draft)
	if draft.Err != nil {
		return "", draft.Err
	}
	if draft.ID == draft.Entry.ID && draft.Entry.Route().DismissesOriginal {
		if err := e.store.Dismiss(ctx, id); err != nil {
			e.opts.Logger.Error("cannot mark a failure as dealt with by its resend", "id", id, "error", err)
		}
	}
	return draft.ID, nil
}

// repeatedOr returns the id of the message whose request a draft repeats, or else refusal.
func (e *Engine) repeatedOr(ctx context.Context, draft *Draft, refusal error) (string, error) {
	if draft.Entry.Key == "" {
		return "", refusal
	}
	holders, err := e.keyHolders(ctx, []*Draft{draft}, func(key string) string { return key })
	if err != nil {
		return "", err
	}
	if holders[draft] == nil || !draft.Repeats(holders[draft]) {
		return "", refusal
	}
	return holders[draft].ID, nil
}
