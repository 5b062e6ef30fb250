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

// ErrNotResendable is the root package's.
var ErrNotResendable = errors.New("message cannot be resent")

// resendKeyPrefix keeps a support desk's keys from using up an application's.
const resendKeyPrefix = "resend:"

// ResendOptions is the root package's, which documents the fields, and can be converted to this.
type ResendOptions struct {
	To  string
	Key string
}

// BuildResend makes a new message with the content of an old one, which must have its Mail.
func BuildResend(s *setup.Setup, old *store.Entry, opts ResendOptions) (*Draft, error) {
	model, err := s.Model(old.Model)
	if err != nil {
		return nil, err
	}
	request := &Request{Key: opts.Key}
	if err := request.check(); err != nil {
		return nil, err
	}
	d := newDraft(s, model)
	e := d.Entry
	e.ResendOf = old.ID
	e.Tags, e.Metadata = old.Tags, old.Metadata
	e.Subject, e.To, e.Cc = old.Subject, old.To, old.Cc

	anew := *old
	compose.DropIdentity(&anew)
	if err := d.takeMail(s, anew.Mail); err != nil {
		return nil, fmt.Errorf("%w: %w", ErrNotResendable, err)
	}
	e.Mail.Trace, e.Mail.OwnExpiry = "", false
	if opts.To == "" {
		d.takeRecipients(old, func(queue.Recipient) bool { return true })
	} else if err := d.redirect(s.Links, opts.To); err != nil {
		return nil, err
	}
	d.takeFormerAddresses(old)
	s.Plan.Sandbox.Confine(e)
	// A failure that is resent to all whom it missed needs no decision, and a bulk retry must not send it again.
	isForAll := (opts.To == "" || len(store.Named(&old.Status)) == 1) && len(e.Route().Barred) == 0
	if isForAll && old.State.Retryable() && !old.Dismissed {
		e.Reroute(func(r *store.Routing) { r.DismissesOriginal = true })
	}
	if request.Key != "" {
		request.Key = resendKeyPrefix + request.Key
	}
	d.setKey(request)
	return d, nil
}

// redirect addresses a resend to one recipient, who must not be able to unsubscribe those who had it before.
func (d *Draft) redirect(links *unsubscribe.Links, text string) error {
	to, err := address.Parse(text)
	if err != nil {
		return Invalid("to: %w", err)
	}
	e := d.Entry
	e.Recipients = []queue.Recipient{{Address: to.Addr, State: queue.Queued}}
	compose.AddressTo(e, to)
	compose.DropCallersUnsubscribe(e)
	compose.ReplaceToken(e, d.resealed(links))
	return nil
}

// resealed returns the token of a resend's own recipient, for the list that the mail was sent to.
func (d *Draft) resealed(links *unsubscribe.Links) string {
	ticket, _ := links.Open(d.Entry.Mail.Unsubscribe) // its secret may have been retired
	ticket.List = cmp.Or(ticket.List, d.Model.List)
	if links == nil || ticket.List == "" {
		return unsubscribe.Dead
	}
	ticket.Message, ticket.Model, ticket.Address = d.Entry.ID, d.Model.Name, d.Entry.Recipients[0].Address
	return links.Seal(ticket)
}
