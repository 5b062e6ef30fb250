package engine

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/mailpool/mailpool/internal/config"
	"github.com/mailpool/mailpool/internal/engine/intake"
	"github.com/mailpool/mailpool/internal/engine/setup"
	"github.com/mailpool/mailpool/internal/store"
	"github.com/mailpool/mailpool/queue"
)

// Retry follows a message's chain of retries to the latest, and adds another
// unless that one is sent or on its way.
func (e *Engine) Retry(ctx context.Context, id string) (string, error) {
	latest, err := e.dispatcher.Entry(ctx, id)
	if err != nil {
		return "", err
	}
	if latest.ReplacedBy != "" {
		return "", fmt.Errorf("%w: it has been replaced by %s", intake.ErrNotRetryable, latest.ReplacedBy)
	}
	if !latest.State.Retryable() && latest.RetriedAs == "" {
		return "", fmt.Errorf("%w: it is %s", intake.ErrNotRetryable, latest.State)
	}
	for latest.RetriedAs != "" {
		latest, err = e.dispatcher.Entry(ctx, latest.RetriedAs)
		if err != nil {
			return "", err
		}
	}
	if !latest.State.Final() || latest.State == queue.Sent {
		return latest.ID, nil
	}
	// This retry was cancelled, and the cancel is about to reopen the original or has failed to. A retry that was
	// added behind it would be lost from the chain.
	if store.IsAbandonedRetry(latest) {
		if err := e.store.Reopen(ctx, latest); err != nil {
			return "", err
		}
		return e.Retry(ctx, id)
	}
	draft, err := e.prepareRetry(ctx, latest)
	if err != nil {
		return "", err
	}
	e.add(ctx, draft)
	return draft.ID, draft.Err
}

// retryEach retries final entries that have no retry yet, in their order and in
// few commits. It skips those that cannot be retried, and gives up at a full queue.
func (e *Engine) retryEach(ctx context.Context, entries []*store.Entry) (retried, skipped int, failure error) {
	fail := func(err error) {
		switch {
		case errors.Is(err, store.ErrNotFound): // its retention has just passed
		case errors.Is(err, intake.ErrNotRetryable), errors.Is(err, setup.ErrUnknownModel),
			errors.Is(err, store.ErrRateLimited), errors.Is(err, store.ErrDamaged):
			skipped++
		default:
			failure = cmp.Or(failure, err)
		}
	}
	var group []*Draft
	var newIDs []string
	addGroup := func() {
		e.add(ctx, group...)
		for i, draft := range group {
			if draft.Err != nil {
				fail(draft.Err)
			} else if draft.ID == newIDs[i] { // otherwise another caller retried it first
				retried++
			}
		}
		group = nil
		newIDs = nil
	}
	for i := 0; i < len(entries) && failure == nil; i++ {
		draft, err := e.prepareRetry(ctx, entries[i])
		if err != nil {
			fail(err)
			continue
		}
		group = append(group, draft)
		newIDs = append(newIDs, draft.Entry.ID)
		if IsFullGroup(group) {
			addGroup()
		}
	}
	addGroup()
	return retried, skipped, failure
}

func (e *Engine) prepareRetry(ctx context.Context, old *store.Entry) (*Draft, error) {
	current := e.Setup()
	if _, err := current.Model(old.Model); err != nil {
		return nil, err
	}
	if old.Erased {
		return nil, fmt.Errorf("%w: it has been erased", intake.ErrNotRetryable)
	}
	mail, err := e.contentOf(ctx, old)
	if errors.Is(err, store.ErrNotFound) {
		return nil, fmt.Errorf("%w: its content is no longer kept", intake.ErrNotRetryable)
	}
	if err != nil {
		return nil, err
	}
	draft, err := intake.BuildRetry(current, old, mail)
	if err != nil {
		return nil, err
	}
	return draft, e.checkNotSuppressed(ctx, draft, intake.ErrNotRetryable)
}

// checkNotSuppressed returns refusal for a retry or a resend that could reach nobody but an archive.
// Such a message would be cancelled unsent, while whoever asked for it believed that it had been dealt with.
func (e *Engine) checkNotSuppressed(ctx context.Context, draft *Draft, refusal error) error {
	suppressed, err := e.SuppressedRecipients(ctx, &draft.Entry.Status)
	if len(suppressed) == 0 || err != nil {
		return err
	}
	recipients := store.Named(&draft.Entry.Status)
	if len(recipients) == 0 {
		recipients = draft.Entry.Recipients
	}
	mayBeMailed := func(r queue.Recipient) bool { return !slices.Contains(suppressed, r.Address) }
	if slices.ContainsFunc(recipients, mayBeMailed) {
		return nil
	}
	return fmt.Errorf("%w: its recipients are suppressed; lift that first", refusal)
}

// SuppressedRecipients returns those of a message's addresses that its model would not mail now.
func (e *Engine) SuppressedRecipients(ctx context.Context, message *queue.Status) ([]string, error) {
	model := e.Setup().Models[message.Model]
	if model == nil || !config.Suppresses(model.Model) {
		return nil, nil
	}
	addresses := make([]string, len(message.Recipients))
	for i, recipient := range message.Recipients {
		addresses[i] = recipient.Address
	}
	reasons, err := e.dispatcher.Suppressions().Check(ctx, addresses, model.List)
	var suppressed []string
	for i, reason := range reasons {
		if reason != "" {
			suppressed = append(suppressed, addresses[i])
		}
	}
	return suppressed, err
}

// contentOf returns a message's mail. A cancelled retry has lost its own copy,
// so this goes back along the chain of retries until it finds one.
func (e *Engine) contentOf(ctx context.Context, message *store.Entry) (*store.Mail, error) {
	for {
		mail, err := e.store.Load(ctx, message.ID)
		if !errors.Is(err, store.ErrNotFound) || message.RetryOf == "" {
			return mail, err
		}
		message, err = e.dispatcher.Entry(ctx, message.RetryOf)
		if err != nil {
			return nil, err
		}
	}
}
