package intake

import (
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/mailpool/mailpool/internal/engine/setup"
	"github.com/mailpool/mailpool/internal/store"
	"github.com/mailpool/mailpool/queue"
)

// ErrNotRetryable is the root package's.
var ErrNotRetryable = errors.New("message cannot be retried")

// BuildRetry makes a new message of an old one's mail, for the recipients that it did not reach.
func BuildRetry(s *setup.Setup, old *store.Entry, stored *store.Mail) (*Draft, error) {
	model, err := s.Model(old.Model)
	if err != nil {
		return nil, err
	}
	d := newDraft(s, model)
	if stored.OwnExpiry {
		d.expiresAt = old.ExpiresAt
		if !d.expiresAt.After(time.Now()) {
			return nil, fmt.Errorf("%w: its expires_at has passed", ErrNotRetryable)
		}
	}
	e := d.Entry
	e.RetryOf = old.ID
	e.Retention = max(e.Retention, old.Retention) // whoever retries must not shorten another config's history
	// Nor must they bring to light what is not kept, or is so no longer.
	e.Keep, e.Kept = 0, old.IsKept(time.Now())
	if e.Kept {
		e.Keep = old.Keep
	}
	e.ResendOf = old.ResendOf
	e.Tags, e.Metadata = old.Tags, old.Metadata
	e.Subject, e.To, e.Cc = old.Subject, old.To, old.Cc
	e.MaybeDuplicate = old.MaybeDuplicate
	if old.MessageID != "" && !strings.HasPrefix(old.MessageID, "<"+old.ID+"@") {
		e.MessageID = old.MessageID // the caller's own
	}
	if err := d.takeMail(s, stored); err != nil {
		return nil, fmt.Errorf("%w: %w", ErrNotRetryable, err)
	}
	// A retry that was suppressed while it waited still owes all its recipients, should that be lifted.
	owesAll := old.RetryOf != "" && old.Reason == queue.ReasonSuppressed
	d.takeRecipients(old, func(r queue.Recipient) bool { return owesAll || store.Missed(r) })
	if len(e.Recipients) == 0 {
		return nil, fmt.Errorf("%w: its recipients are suppressed, or have been reached", ErrNotRetryable)
	}
	d.takeFormerAddresses(old)
	s.Plan.Sandbox.Confine(e)
	return d, nil
}

// takeFormerAddresses lets an erasure of anyone who had the old message reach this one, which has its content.
func (d *Draft) takeFormerAddresses(old *store.Entry) {
	own := store.Addresses(d.Entry.Recipients)
	d.Entry.SetFormerAddresses(slices.DeleteFunc(old.FiledAddresses(), func(addr string) bool {
		_, isOwn := slices.BinarySearch(own, addr)
		return isOwn
	}))
}

// takeRecipients takes those of an old message's that are wanted, with what its sandbox decided for each.
func (d *Draft) takeRecipients(old *store.Entry, wanted func(queue.Recipient) bool) {
	e, sandbox := d.Entry, old.Route()
	for i, recipient := range old.Recipients {
		if !wanted(recipient) {
			continue
		}
		index := len(e.Recipients)
		e.Recipients = append(e.Recipients, queue.Recipient{Address: recipient.Address, State: queue.Queued})
		if i >= len(store.Named(&old.Status)) {
			e.Archives++
		}
		if slices.Contains(sandbox.Barred, i) {
			e.Reroute(func(r *store.Routing) { r.Barred = append(r.Barred, index) })
		} else if standIn := sandbox.StandIns[i]; standIn != "" {
			e.Reroute(func(r *store.Routing) { r.StandIns[index] = standIn })
		}
	}
}
