package intake

import (
	"cmp"
	"errors"
	"fmt"

	"github.com/mailpool/mailpool/internal/engine/setup"
	"github.com/mailpool/mailpool/internal/feedback/unsubscribe"
	"github.com/mailpool/mailpool/internal/mime/address"
	"github.com/mailpool/mailpool/internal/mime/compose"
	"github.com/mailpool/mailpool/internal/store"
	"github.com/mailpool/mailpool/queue"
)

// ErrNotResendable is exported and documented by the root package.
var ErrNotResendable = errors.New("message cannot be resent")

// resendKeyPrefix keeps a support desk's keys from using up an application's.
const resendKeyPrefix = "resend:"

// ResendOptions mirrors the root package's type, which documents the fields and is converted to this one.
type ResendOptions struct {
	To  string
	Key string
}

// BuildResend makes a new message with the content of an old one, which must have its Mail.
func BuildResend(current *setup.Setup, old *store.Entry, opts ResendOptions) (*Draft, error) {
	model, err := current.Model(old.Model)
	if err != nil {
		return nil, err
	}
	request := &Request{Key: opts.Key}
	if err := request.check(); err != nil {
		return nil, err
	}
	draft := newDraft(current, model)
	entry := draft.Entry
	entry.ResendOf = old.ID
	entry.Tags = old.Tags
	entry.Metadata = old.Metadata
	entry.Subject = old.Subject
	entry.To = old.To
	entry.Cc = old.Cc

	copied := *old
	compose.DropIdentity(&copied)
	if err := draft.takeMail(current, copied.Mail); err != nil {
		return nil, fmt.Errorf("%w: %w", ErrNotResendable, err)
	}
	entry.Mail.Trace = ""
	entry.Mail.OwnExpiry = false
	if opts.To == "" {
		draft.takeRecipients(old, func(queue.Recipient) bool { return true })
	} else {
		if err := draft.redirect(current.Links, opts.To); err != nil {
			return nil, err
		}
	}
	draft.takeFormerAddresses(old)
	current.Plan.Sandbox.Apply(entry)
	// A failure that is resent to all whom it missed needs no decision, and a bulk retry must not send it again.
	isForAll := (opts.To == "" || len(store.Named(&old.Status)) == 1) && len(entry.Route().Barred) == 0
	if isForAll && old.State.Retryable() && !old.Dismissed {
		entry.Reroute(func(r *store.Routing) { r.DismissesOriginal = true })
	}
	if request.Key != "" {
		request.Key = resendKeyPrefix + request.Key
	}
	draft.setKey(request)
	return draft, nil
}

// redirect addresses a resend to one recipient, who must not be able to unsubscribe those who had it before.
func (d *Draft) redirect(links *unsubscribe.Links, text string) error {
	to, err := address.Parse(text)
	if err != nil {
		return Invalid("to: %w", err)
	}
	entry := d.Entry
	entry.Recipients = []queue.Recipient{{Address: to.Addr, State: queue.Queued}}
	compose.AddressTo(entry, to)
	compose.DropCallersUnsubscribe(entry)
	compose.ReplaceToken(entry, d.resendToken(links))
	return nil
}

// resendToken returns an unsubscribe token for a resend's own recipient, and the list that the mail was sent to.
func (d *Draft) resendToken(links *unsubscribe.Links) string {
	ticket, _ := links.Open(d.Entry.Mail.Unsubscribe) // its secret may have been retired
	ticket.List = cmp.Or(ticket.List, d.Model.List)
	if links == nil || ticket.List == "" {
		return unsubscribe.TestToken
	}
	ticket.Message = d.Entry.ID
	ticket.Model = d.Model.Name
	ticket.Address = d.Entry.Recipients[0].Address
	return links.Seal(ticket)
}
