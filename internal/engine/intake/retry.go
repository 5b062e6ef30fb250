package intake

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"strings"
	"time"

	"github.com/mailpool/mailpool/internal/deliver/dispatch"
	"github.com/mailpool/mailpool/internal/engine/setup"
	"github.com/mailpool/mailpool/internal/mime/address"
	"github.com/mailpool/mailpool/internal/store"
	"github.com/mailpool/mailpool/internal/txscope"
	"github.com/mailpool/mailpool/queue"
)

// ErrNotRetryable is the root package's.
var ErrNotRetryable = errors.New("message cannot be retried")

// Retry follows a message's chain of retries to the latest, and adds another
// unless that one is sent or on its way.
func (in *Intake) Retry(ctx context.Context, id string) (string, error) {
	latest, err := in.dispatcher.Entry(ctx, id)
	if err != nil {
		return "", err
	}
	if !latest.State.Retryable() && latest.RetriedAs == "" {
		return "", fmt.Errorf("%w: it is %s", ErrNotRetryable, latest.State)
	}
	for latest.RetriedAs != "" {
		if latest, err = in.dispatcher.Entry(ctx, latest.RetriedAs); err != nil {
			return "", err
		}
	}
	if !latest.State.Final() || latest.State == queue.Sent {
		return latest.ID, nil
	}
	d, err := in.redraft(ctx, latest)
	if err != nil {
		return "", err
	}
	return in.Admit(ctx, d, false)
}

// RetryEach retries final entries that have no retry yet, in their order and in
// few commits. It skips those that cannot be, and gives up at a full queue.
func (in *Intake) RetryEach(ctx context.Context, entries []*queue.Entry) (retried, skipped int, failure error) {
	var sends txscope.Group
	for i := 0; i < len(entries) && failure == nil; i++ {
		sends.Go(ctx, func(add txscope.Add) {
			var id, newID string
			d, err := in.redraft(ctx, entries[i])
			if err == nil {
				newID = d.Entry.ID
				id, err = in.Admit(txscope.With(ctx, add), d, false)
			}
			switch {
			case err == nil && id == newID:
				retried++
			case err == nil, errors.Is(err, queue.ErrNotFound): // someone else was quicker, or retention was
			case errors.Is(err, ErrNotRetryable), errors.Is(err, setup.ErrUnknownModel), errors.Is(err, queue.ErrRateLimited), errors.Is(err, store.ErrDamaged):
				skipped++
			default:
				failure = cmp.Or(failure, err)
			}
		})
	}
	sends.Flush(ctx)
	return retried, skipped, failure
}

// redraft returns old's mail, for the recipients that it did not reach.
func (in *Intake) redraft(ctx context.Context, old *queue.Entry) (*Draft, error) {
	s := in.setup.Load()
	model, err := s.Model(old.Model)
	if err != nil {
		return nil, err
	}
	if old.Erased {
		return nil, fmt.Errorf("%w: it has been erased", ErrNotRetryable)
	}
	stored, err := in.content(ctx, old)
	if errors.Is(err, queue.ErrNotFound) {
		return nil, fmt.Errorf("%w: its content is no longer kept", ErrNotRetryable)
	} else if err != nil {
		return nil, err
	}

	// The sender is today's: a wrong one is a common reason to have failed.
	mail := *stored
	mail.From, mail.EnvelopeFrom = model.Fixed.From, model.Fixed.EnvelopeFrom
	if from, err := address.Parse(stored.From); err == nil && stored.OwnName {
		mail.From = model.FromAs(from.Name)
	}
	d := newDraft(model)
	if stored.OwnExpiry {
		if d.expiresAt = old.ExpiresAt; !d.expiresAt.After(time.Now()) {
			return nil, fmt.Errorf("%w: its expires_at has passed", ErrNotRetryable)
		}
	}
	e := d.Entry
	if e.Tags, e.Metadata = old.Tags, old.Metadata; old.MessageID != "" && !strings.HasPrefix(old.MessageID, "<"+old.ID+"@") {
		e.MessageID = old.MessageID // the caller's own
	}
	e.Subject, e.MaybeDuplicate, e.To, e.Cc, e.Mail = old.Subject, old.MaybeDuplicate, old.To, old.Cc, &mail
	if former, _ := address.Parse(stored.From); stored.Raw {
		if _, err := d.setRaw(s, stored.Body, former.Addr); err != nil {
			return nil, fmt.Errorf("%w: %w", ErrNotRetryable, err)
		}
		e.Mail.Trace, e.Mail.OwnExpiry, e.Mail.Unsubscribe = stored.Trace, stored.OwnExpiry, stored.Unsubscribe
	}
	if in.dispatcher.Store().Retries != nil {
		e.RetryOf = old.ID
	}
	for i, recipient := range old.Recipients {
		if dispatch.Missed(recipient) {
			e.Recipients = append(e.Recipients, queue.Recipient{Address: recipient.Address, State: queue.Queued})
			if i >= len(store.Named(&old.Status)) {
				e.Archives++
			}
		}
	}
	if len(e.Recipients) == 0 {
		return nil, fmt.Errorf("%w: its recipients are suppressed", ErrNotRetryable)
	}
	return d, nil
}

// content goes back along the chain for the mail, since a retry that was
// cancelled or expired has lost its own.
func (in *Intake) content(ctx context.Context, e *queue.Entry) (*queue.Mail, error) {
	for {
		mail, err := in.dispatcher.Store().Load(ctx, e.ID)
		if !errors.Is(err, queue.ErrNotFound) || e.RetryOf == "" {
			return mail, err
		}
		if e, err = in.dispatcher.Entry(ctx, e.RetryOf); err != nil {
			return nil, err
		}
	}
}
