package intake

import (
	"context"
	"errors"
	"fmt"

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

// redraft returns old's mail, for the recipients that it did not reach.
func (in *Intake) redraft(ctx context.Context, old *queue.Entry) (*Draft, error) {
	model, err := in.setup.Load().Model(old.Model)
	if err != nil {
		return nil, err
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
	d := newDraft(model)
	e := d.Entry
	e.Subject, e.MaybeDuplicate, e.To, e.Cc, e.Mail = old.Subject, old.MaybeDuplicate, old.To, old.Cc, &mail
	if in.dispatcher.Store().Retries != nil {
		e.RetryOf = old.ID
	}
	for _, recipient := range old.Recipients {
		if recipient.State != queue.Sent {
			e.Recipients = append(e.Recipients, queue.Recipient{Address: recipient.Address, State: queue.Queued})
		}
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
