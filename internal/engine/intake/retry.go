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

// ErrNotRetryable is exported and documented by the root package.
var ErrNotRetryable = errors.New("message cannot be retried")

// BuildRetry makes a new message of an old one's mail, for the recipients that it did not reach.
func BuildRetry(current *setup.Setup, old *store.Entry, stored *store.Mail) (*Draft, error) {
	model, err := current.Model(old.Model)
	if err != nil {
		return nil, err
	}
	draft := newDraft(current, model)
	if stored.OwnExpiry {
		draft.expiresAt = old.ExpiresAt
		if !draft.expiresAt.After(time.Now()) {
			return nil, fmt.Errorf("%w: its expires_at has passed", ErrNotRetryable)
		}
	}
	entry := draft.Entry
	entry.RetryOf = old.ID
	// The retry takes the longer retention, so that a config with a shorter one cannot cut another's history.
	entry.Retention = max(entry.Retention, old.Retention)
	// The retry is kept only if its original still is. Otherwise a retry would reveal content that is not kept.
	entry.Keep = 0
	entry.Kept = old.IsKept(time.Now())
	if entry.Kept {
		entry.Keep = old.Keep
	}
	entry.ResendOf = old.ResendOf
	entry.Tags = old.Tags
	entry.Metadata = old.Metadata
	entry.Subject = old.Subject
	entry.To = old.To
	entry.Cc = old.Cc
	entry.MaybeDuplicate = old.MaybeDuplicate
	if old.MessageID != "" && !strings.HasPrefix(old.MessageID, "<"+old.ID+"@") {
		entry.MessageID = old.MessageID // the caller's own
	}
	if err := draft.takeMail(current, stored); err != nil {
		return nil, fmt.Errorf("%w: %w", ErrNotRetryable, err)
	}
	// A retry that was suppressed while it waited is still owed to all its recipients, should the suppression be
	// lifted.
	owesAll := old.RetryOf != "" && old.Reason == queue.ReasonSuppressed
	draft.takeRecipients(old, func(r queue.Recipient) bool { return owesAll || store.Missed(r) })
	if len(entry.Recipients) == 0 {
		return nil, fmt.Errorf("%w: its recipients are suppressed, or have been reached", ErrNotRetryable)
	}
	draft.takeFormerAddresses(old)
	current.Plan.Sandbox.Apply(entry)
	return draft, nil
}

// takeFormerAddresses lets an erasure of anyone who had the old message reach this one, which has its content.
func (d *Draft) takeFormerAddresses(old *store.Entry) {
	own := store.Addresses(d.Entry.Recipients)
	d.Entry.SetFormerAddresses(slices.DeleteFunc(old.IndexedAddresses(), func(addr string) bool {
		_, isOwn := slices.BinarySearch(own, addr)
		return isOwn
	}))
}

// takeRecipients copies the wanted recipients of an old message, with what its sandbox decided for each.
func (d *Draft) takeRecipients(old *store.Entry, wanted func(queue.Recipient) bool) {
	entry := d.Entry
	sandbox := old.Route()
	for i, recipient := range old.Recipients {
		if !wanted(recipient) {
			continue
		}
		index := len(entry.Recipients)
		entry.Recipients = append(entry.Recipients, queue.Recipient{Address: recipient.Address, State: queue.Queued})
		if i >= len(store.Named(&old.Status)) {
			entry.Archives++
		}
		standIn := sandbox.StandIns[i]
		if slices.Contains(sandbox.Barred, i) {
			entry.Reroute(func(r *store.Routing) { r.Barred = append(r.Barred, index) })
		} else if standIn != "" {
			entry.Reroute(func(r *store.Routing) { r.StandIns[index] = standIn })
		}
	}
}
